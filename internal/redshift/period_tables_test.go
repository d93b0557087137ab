package redshift_test

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// usePeriodTables replaces the configuration with one for public.log_2024_01, _03 and _04, which hold events 1 to 5.
// January's table lacks the column note.
func (w *world) usePeriodTables() {
	w.t.Helper()
	*w = *w.forTable("log")
	w.table.Source.Table.Name, w.table.Source.IsPattern, w.policy.Purge = "log_{yyyy}_{mm}", true, redshift.PurgeDropTable
	w.Exec("CREATE TABLE log_2024_01 (id INTEGER, event_ts TIMESTAMP, amount DECIMAL(10,2))",
		"INSERT INTO log_2024_01 VALUES (1, '2024-01-01', 10.50), (2, '2024-01-20', 0.01)",
		"CREATE TABLE log_2024_01_backup (id INTEGER)")
	w.addPeriodTable("2024_03", events[2], events[3])
	w.addPeriodTable("2024_04", events[4])
	check.NoError(w.t, w.process().define(w.t.Context()))
	w.want = w.rows(w.view.Name)
	check.Equal(w.t, []string{"1", "2", "3", "4", "5"}, slices.Concat(w.Query("SELECT id FROM log_all ORDER BY id")...), "the ids in the view")
}

func (w *world) addPeriodTable(suffix string, rows ...string) {
	w.t.Helper()
	w.Exec("CREATE TABLE log_"+suffix+" (id INTEGER, event_ts TIMESTAMP, amount DECIMAL(10,2), note VARCHAR(20))",
		"INSERT INTO log_"+suffix+" VALUES "+strings.Join(rows, ", "))
}

func (w *world) expect(rows ...string) {
	w.want = slices.Sorted(slices.Values(append(w.want, rows...)))
}

func (w *world) wantPeriodTables(suffixes ...string) {
	w.t.Helper()
	check.Equal(w.t, suffixes,
		slices.Concat(w.Query("SELECT SUBSTRING(tablename, 5, 20) FROM pg_tables WHERE tablename LIKE 'log_2%' AND LENGTH(tablename) = 11 ORDER BY 1")...), "the table tables")
}

func periodTablesWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := emptyWorld(t)
	w.usePeriodTables()
	return w
}

func TestPeriodTablesAreDroppedAndTheViewFollowsThem(t *testing.T) {
	w := periodTablesWorld(t)
	check.Contains(w.t, w.plan().Preview, "will move 4 rows", "will DROP public.log_2024_01 and public.log_2024_03")
	check.Contains(w.t, w.told(), "purged 4 rows", "After: 0 MB")
	w.wantPeriodTables("2024_04")
	w.wantSettled()

	w.now = w.now.AddDate(0, 1, 0)
	w.converge()
	w.wantSlices("2024-01 purged", "2024-03 purged", "2024-04 purged")
	w.wantPeriodTables("2024_04") // The newest stays, empty.

	w.addPeriodTable("2025_06", "(7, '2025-06-02', 1, 'new')")
	w.addPeriodTable("2024_01", "(8, '2024-01-02', 1, 'late')")
	w.expect("7|2025-06-02 00:00:00|1.00|new", "8|2024-01-02 00:00:00|1.00|late")
	check.Contains(w.t, w.plan().Pending, "replace view public.log_all", "the late rows of 2024-01")
	check.NoError(w.t, w.applyPolicy())
	w.wantPeriodTables("2025_06")
	w.wantSettled()
}

func TestAPeriodTableStaysForARowThatIsNotArchived(t *testing.T) {
	for name, row := range map[string][2]string{
		"with no time":      {"(7, NULL, 1, 'x')", "7|" + sandboxtest.Null + "|1.00|x"},
		"of another period": {"(7, '2024-01-05', 1, 'x')", "7|2024-01-05 00:00:00|1.00|x"},
	} {
		t.Run(name, func(t *testing.T) {
			w := periodTablesWorld(t)
			w.Exec("INSERT INTO log_2024_03 VALUES " + row[0])
			w.expect(row[1])
			w.converge()
			w.wantPeriodTables("2024_03", "2024_04")
			check.Contains(w.t, w.plan().Warnings, "keeps 1 row")
		})
	}
}

func TestAPeriodTableStaysForARowThatArrivesJustBeforeTheDrop(t *testing.T) {
	w := periodTablesWorld(t)
	w.beforeSQL(`LOCK "public"."log_2024_03"`, func() error { return w.TryExec("INSERT INTO log_2024_03 VALUES (7, '2024-03-02', 1, 'late')") })
	w.expect("7|2024-03-02 00:00:00|1.00|late")
	check.NoError(w.t, w.applyPolicy())
	w.wantPeriodTables("2024_03", "2024_04")
	w.wantEachRowOnce()
	w.converge()
	w.wantPeriodTables("2024_04")
}

func TestPeriodTablesThatCannotBeArchivedOrDroppedAreNamed(t *testing.T) {
	w := periodTablesWorld(t)
	w.Exec("CREATE VIEW public.past AS SELECT id FROM log_2024_01")
	check.Error(w.t, w.applyPolicy(), "Refusing to purge public.log_2024_01 by drop_table", "view public.past is bound to it")
	w.wantSlices()

	w.Exec("CREATE TABLE log_2023_12 (id INTEGER, amount DECIMAL(10,2))")
	check.Error(w.t, w.apply(), "public.log_2023_12 has no column event_ts")
	w.Exec("DROP TABLE log_2023_12", "CREATE TABLE log_2023_12 (id VARCHAR(5), event_ts TIMESTAMP)")
	check.Error(w.t, w.apply(), "column id")
}

func TestErasureAndRestoreReachPeriodTables(t *testing.T) {
	w := periodTablesWorld(t)
	w.policy.HotFor = period.Age{Months: 15}
	w.converge()
	x := w.erasing("id", "1", "3", "5")
	check.NoError(w.t, w.erase(x))
	w.forget("1", "3", "5")
	w.wantSettled()

	check.Error(w.t, w.restore(w.restoring()), "set into to a new table")
	check.Error(w.t, w.restore(w.restoring(sqlname.Relation{Schema: "public", Name: "log_2024_02"})), "fits the pattern")
	audit := sqlname.Relation{Schema: "public", Name: "audit"}
	check.NoError(w.t, w.restore(w.restoring(audit)))
	check.Equal(w.t, w.want[:1], w.rows(audit), "the restored rows")
}

func TestSweepDropTable(t *testing.T) {
	sweep(t, operation{
		define:  (*world).usePeriodTables,
		prepare: func(w *world) { w.policy.HotFor = period.Age{Months: 15} },
		run:     (*process).applyPolicy,
		done:    func(w *world) { w.wantPeriodTables("2024_03", "2024_04") },
	})
}

func TestAPeriodTableThatOnlyLooksEmptyIsNeitherDroppedNorCalledErased(t *testing.T) {
	w := periodTablesWorld(t)
	w.Exec("CREATE TABLE log_2024_01_retention_append (LIKE log_2024_01)", "ALTER TABLE log_2024_01_retention_append APPEND FROM log_2024_01")
	check.Error(w.t, w.applyPolicy(), "The rows of public.log_2024_01 are in")
	w.wantPeriodTables("2024_01", "2024_03", "2024_04")
	check.Error(w.t, w.erase(w.erasing("id", "1")), "The rows of public.log_2024_01 are in")
}

func TestAPeriodTableIsNotDroppedByAUserWhoMayNotSeeItsRows(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	user := w.Name + "_archiver"
	w.Exec("CREATE USER "+user+" PASSWORD DISABLE", "GRANT CREATE ON DATABASE "+w.Database+" TO "+user, "GRANT ALL ON SCHEMA public TO "+user)
	for _, table := range []string{"log_2024_01", "log_2025_05"} {
		w.Exec("CREATE TABLE "+table+" (id INTEGER, event_ts TIMESTAMP)", "ALTER TABLE "+table+" OWNER TO "+user)
	}
	w.target.DBUser, w.policy.Purge = user, redshift.PurgeDropTable
	w.table.Source.Table.Name, w.table.Source.IsPattern = "log_{yyyy}_{mm}", true
	check.Error(w.t, w.apply(), "this user cannot see whether masking or row-level security applies")
	w.wantPeriodTables("2024_01", "2025_05")
}
