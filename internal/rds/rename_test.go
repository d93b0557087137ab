package rds_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

var grants = sqlname.Relation{Schema: "public", Name: "grants"}

func TestARenamedTableBeginsNoSecondArchive(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.later("INSERT INTO issuance VALUES (6, '2025-05-02', 'f')", "ALTER TABLE issuance RENAME TO grants")
	w.table().Name = grants
	const remedy = `add previous_table = "public.issuance"`
	check.Contains(t, w.report().Problems, remedy)
	check.Error(t, w.apply(), remedy)
	check.SameItems(t, nil, w.Objects("acme/public.grants/"), "the objects under the new name")

	w.table().Previous = issuance
	check.NoError(t, w.apply())
	check.SameItems(t, []string{"5:e"}, w.hot("grants"), "the table's rows")
}

func TestATableThatWasRenamedAndRebuiltBeginsNoSecondArchive(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.later("CREATE TABLE grants AS SELECT *, 7 AS extra FROM issuance", "INSERT INTO grants VALUES (4, '2025-05-31 23:59:59.999999Z', 'd', 7)")
	w.table().Name = grants
	check.Equal(t, false, strings.Contains(fmt.Sprint(w.report()), "previous_table"), "a hint while the other table is there")

	w.later("DROP TABLE issuance")
	const remedy = `add previous_table = "public.issuance"`
	check.Contains(t, w.report().Problems, remedy)
	check.Error(t, w.apply(), remedy)
	check.SameItems(t, nil, w.Objects("acme/public.grants/"), "the objects under the new name")

	w.table().Previous = issuance
	check.NoError(t, w.apply())
	check.SameItems(t, []string{"5:e"}, w.hot("grants"), "the table's rows")
	check.Equal(t, 4, ledger.RowsOf(w.ledger().Slices(ledger.Purged)), "the archived rows")
}

func TestATableThatOnlyResemblesOneThatIsGoneGetsItsOwnArchiveOnRequest(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.later("CREATE TABLE grants (LIKE issuance)", "INSERT INTO grants VALUES (1, '2025-05-01', 'other')", "DROP TABLE issuance")
	w.table().Name = grants
	w.takeAdoptionCode()
	check.NoError(t, w.apply())
	check.SameItems(t, nil, w.hot("grants"), "the table's rows")

	w.table().Adopt = ""
	check.Equal(t, nil, w.report().Problems, "the problems")
}

// takeAdoptionCode sets adopt as the plan's problem says.
func (w *world) takeAdoptionCode() {
	w.t.Helper()
	problems := w.report().Problems
	check.Contains(w.t, problems, `adopt = "`)
	_, offer, _ := strings.Cut(problems[0], `adopt = "`)
	w.table().Adopt, _, _ = strings.Cut(offer, `"`)
}
