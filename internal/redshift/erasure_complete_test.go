package redshift_test

import (
	"strings"
	"testing"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

func TestNoErrorQuotesAnErasuresValue(t *testing.T) {
	t.Parallel()
	for _, columnType := range []string{"integer", "boolean", "date", "varchar(9)"} {
		column := redshiftsql.Column{Name: "c", Type: check.Must(redshiftsql.ParseType(columnType))}
		_, err := redshiftsql.NewCondition(column, []string{"secret\x00"})
		check.Error(t, err, "a value")
		check.Equal(t, false, strings.Contains(err.Error(), "secret"), "the value in", err.Error())
	}
}

func TestErasureIsIncompleteWhileAnotherTableShowsAMatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Exec("CREATE TABLE legacy (event_ts TIMESTAMP, id INTEGER)", "INSERT INTO legacy VALUES ('2019-01-01', 1), ('2019-01-01', 9)",
		"CREATE TABLE anonymous (event_ts TIMESTAMP)")
	w.view.ExtraTables = []sqlname.Relation{{Schema: "public", Name: "legacy"}, {Schema: "public", Name: "anonymous"}}
	check.NoError(t, w.apply())
	check.NoError(t, w.restore(w.restoring(restoredTable)))

	x := w.erasing("id", "1")
	inLegacy := "does not reach 1 matching row in public.legacy"
	inRestored := "does not reach 1 matching row in public.restored"
	check.Contains(t, w.planErasure(x).Warnings, inLegacy, inRestored)
	w.wantIncomplete(w.erase(x), inLegacy, inRestored)
	w.Exec("DROP TABLE restored")
	w.wantIncomplete(w.erase(x), inLegacy)
	w.wantErased(x, "0 hot, 1 archived, complete: false")

	w.Exec("DELETE FROM legacy WHERE id = 1")
	check.NoError(t, w.erase(x))
	w.wantErased(x, "0 hot, 1 archived, complete: true")
}

func TestAnUnfinishedErasureOfTheFirstReleaseIsFoundByItsMatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.freezeJanuary()
	x := w.erasing("id", "1", "5")
	identified := func(x redshift.Erasure) string {
		x.ID = check.Must(w.process().IdentifyErasure(t.Context(), x))
		return x.Name()
	}

	w.wantIncomplete(w.erase(x), "retrieving 2024-01")
	check.Equal(t, x.Name(), identified(x), "the name while it is unfinished")

	check.NoError(t, w.process().DropErasure(t.Context(), x))
	check.Equal(t, false, identified(x) == x.Name(), "a destroyed erasure is found by its match")
	check.Equal(t, "1", w.Value("SELECT COUNT(*) FROM retention.declarations WHERE kind LIKE '%erasure'"), "the records")
}

func TestADroppedColumnThatTheTableHasIsRefusedAtTheFirstPlan(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.createEvents()
	w.table.Source.Dropped = []sqlname.Identifier{"note"}
	_, err := w.process().InspectTable(t.Context(), w.table)
	check.Error(t, err, "column note is in dropped_columns, and public.events has it", "take it off the list")
}

func TestRedshiftsOwnErrorQuotesNoValueOfAnErasure(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.Exec("CREATE TABLE events (id INTEGER, event_ts TIMESTAMP, born DATE)", "CREATE TABLE legacy (event_ts TIMESTAMP, born DATE)")
	w.view.ExtraTables = []sqlname.Relation{{Schema: "public", Name: "legacy"}}
	check.NoError(t, w.apply())
	w.Exec("DROP TABLE legacy", "CREATE TABLE legacy (event_ts TIMESTAMP, born INTEGER)")

	err := w.erase(w.erasing("born", "1971-03-04"))
	check.Error(t, err, "counting the matching rows of public.legacy", "invalid input syntax")
	check.Equal(t, false, strings.Contains(err.Error(), "1971"), "the value in", err.Error())
}
