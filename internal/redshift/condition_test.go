package redshift_test

import (
	"strings"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sandbox/check"
)

func (w *world) setWhere(text string) { w.policy.Where = check.Must(redshiftsql.ParseCondition(text)) }

func TestARebuildKeepsTheRowsForWhichWhereIsFalseOrNull(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Exec("CREATE TABLE kept (id INTEGER)", "INSERT INTO kept VALUES (4)")
	w.setWhere(`Note <> 'a\b''c' AND id NOT IN (SELECT id FROM public.kept)`)
	w.policy.Purge = redshift.PurgeRebuild
	w.converge()
	w.wantHot("2", "4", "5", "6")
	check.Equal(t, [][]string{{"2"}}, w.Query("SELECT format_version FROM retention.declarations WHERE kind = 'policy'"), "the version, at which the first release stops")

	before := len(w.Statements())
	w.wantSettled()
	check.Equal(t, nil, lists.Filter(w.Statements()[before:], func(sql string) bool { return strings.Contains(sql, "measures") }), "the comparisons of a quiet plan")
}

func TestAPeriodTableIsDroppedOnlyOnceAllItsRowsHaveMatched(t *testing.T) {
	w := periodTablesWorld(t)
	w.setWhere("note = 'x'")
	check.Error(t, w.applyPolicy(), "public.log_2024_01 has no column note")

	w.setWhere("amount > 1")
	check.Contains(t, w.plan().Preview, "will DROP public.log_2024_03 ")
	w.converge()
	w.wantPeriodTables("2024_01", "2024_04")

	w.setWhere("amount > 0")
	w.converge()
	w.wantPeriodTables("2024_04")
}

func TestASubqueryThatMayMissValuesIsRefused(t *testing.T) {
	t.Parallel()
	for protection, statements := range protections {
		t.Run(string(protection), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Exec("CREATE TABLE kept (id INTEGER, note VARCHAR(20))", "INSERT INTO kept VALUES (4, '')", "CREATE VIEW kept_ids AS SELECT id FROM kept")
			w.Exec(lists.Map(statements, strings.NewReplacer("events", "kept").Replace)...)

			w.setWhere("id NOT IN (SELECT id FROM public.kept_ids)")
			check.Error(t, w.applyPolicy(), "public.kept_ids is a view", "has "+string(protection))
			check.Error(t, w.process().applyTTL(w.keepingFor(30, "id IN (SELECT id FROM public.kept_ids)")), "public.kept_ids is a view", "has "+string(protection))
			w.setWhere("id NOT IN (SELECT id FROM public.kept)")
			check.Error(t, w.process().applyTTL(w.keepingFor(30, w.policy.Where.String())), "public.kept has "+string(protection))
			check.Error(t, w.applyPolicy(), "public.kept has "+string(protection), "accept_risks")
			check.Equal(t, nil, w.files(".parquet"), "the files")

			w.policy.AcceptRisks = []redshiftsql.Risk{protection}
			w.converge()
			w.wantHot("4", "5", "6")
		})
	}
}

func TestARowThatWhereLeavesHotHidesNoChangedCopyFromAnErasure(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Exec("INSERT INTO events VALUES (7, '2024-01-01 00:00:00', -1, 'open')")
	w.setWhere("amount > 0")
	w.policy.Purge = redshift.PurgeNone
	check.NoError(t, w.apply())
	w.Exec("UPDATE events SET note = 'renamed' WHERE id = 1")

	check.Error(t, w.erase(w.erasing("note", "renamed")), "the copy would keep 1 matching row under the old value")
	check.NoError(t, w.erase(w.erasing("id", "1", "7")))
	w.wantHot("2", "3", "4", "5", "6")
}
