package provider_test

import (
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func (w *world) usePolicy(body string) {
	w.t.Helper()
	w.configure(job{policy: body}.String())
}

const copyPolicy = `
  hot_for = "13 months"
  purge   = "none"
`

func TestACopyComesFirstThenAWaitThenThePurge(t *testing.T) {
	w := newWorld(t)
	w.usePolicy(copyPolicy)
	w.converge().says("will copy 3 rows before 2024-05-01").omits("will move")
	w.wantHot(1, 2, 3, 4, 5)
	w.wantIDs("archive.events", 1, 2, 3)
	files := w.files("")

	w.usePolicy(deletePolicy + `purge_after = "7 days"`)
	w.converge().says("waits to delete 3 rows in 2024-01 and 2024-03").omits("will move")
	w.wantHot(1, 2, 3, 4, 5)

	w.usePolicy(deletePolicy)
	w.converge().says("will move 3 rows")
	w.wantHot(4, 5)
	check.Equal(t, files, w.files(""), "the files")
}

func TestSuspendingAndLimitingAPolicy(t *testing.T) {
	w := newWorld(t)
	w.usePolicy(deletePolicy + "suspended = true")
	w.converge().omits("DELETE", "archived_before")
	check.Equal(t, nil, w.files(""), "the files while suspended")

	w.usePolicy(deletePolicy + "max_purge_rows = 2")
	w.apply(exitError).says("has a problem that will fail the apply", "Refusing to purge more than max_purge_rows, which is 2 rows")
	w.wantHot(1, 2, 3, 4, 5)

	w.usePolicy(deletePolicy + "max_purge_rows = 2\nmax_periods_per_apply = 1")
	w.apply(exitOK).says("move 2 rows", "leaves 2024-03 to later applies")
	w.wantHot(3, 4, 5)
	w.converge().says("archive and delete 2024-03")
	w.wantHot(4, 5)
}

func TestLateRowsAreArchivedOrHeld(t *testing.T) {
	w := archivedWorld(t)
	w.insert(event(6, "2024-01-20"))
	w.converge().says("archive and delete the late rows of 2024-01", "includes 1 late row of 2024-01")
	w.wantHot(4, 5)

	w.insert(event(7, "2024-03-20"))
	w.usePolicy(deletePolicy + `late_rows = "hold"`)
	w.apply(exitOK).omits("will move")
	w.plan(exitOK).says("holds 1 late row in 2024-03")
	w.wantHot(4, 5, 7)
}

func TestACopyOfVanishedRowsIsKeptUntilItIsGivenUp(t *testing.T) {
	w := newWorld(t)
	w.usePolicy(copyPolicy)
	w.apply(exitOK)
	march := w.files("event_month=3/")

	w.Exec("DELETE FROM public.events WHERE id = 3")
	w.apply(exitOK).says("set aside the copy of 2024-03")
	w.plan(exitOK).says("keeps a copy of 2024-03 with rows that vanished", `vanished_rows = "discard"`)
	check.Equal(t, march, w.files("event_month=3/"), "the files of March")

	w.usePolicy(copyPolicy + `vanished_rows = "discard"`)
	w.converge().says("will DELETE the copy of 2024-03")
	check.Equal(t, nil, w.files("event_month=3/"), "the files of March")
	w.wantIDs("public.events_all", 1, 2, 4, 5)
}

func TestMaskingBlocksAPurgeUntilItIsAcceptedByName(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	w.Exec("CREATE MASKING POLICY hide WITH (note VARCHAR(32)) USING (LEFT(note, 1) || '***')",
		"ATTACH MASKING POLICY hide ON public.events (note) TO "+w.user("intern"),
		"CREATE MATERIALIZED VIEW public.totals AS SELECT SUM(amount) AS total FROM public.events")
	w.usePolicy(deletePolicy + `accept_risks = ["row_level_security"]`)
	w.apply(exitError).says(`add "masking" to accept_risks`, "public.totals will lose history")
	w.wantHot(1, 2, 3, 4, 5)

	w.usePolicy(deletePolicy + `accept_risks = ["masking", "materialized_views"]`)
	w.converge()
	w.wantHot(4, 5)
}

func TestEachPurgeMethodGivesTheSpaceBack(t *testing.T) {
	for method, more := range map[string]string{"Rebuild": "", "delete": "vacuum = true"} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t)
			w.configure(job{policy: replace(t, deletePolicy, `"delete"`, `"`+method+`"`) + more}.String())
			w.apply(exitOK).says("public.events: moved 3 rows", "2 live rows and 0 ghost rows")
			w.wantHot(4, 5)
			w.plan(exitOK)
		})
	}
}

func TestDropTableTakesAPattern(t *testing.T) {
	w := newWorld(t)
	for _, month := range []string{"2024_01", "2024_03", "2024_05", "2025_06"} {
		w.Exec("CREATE TABLE events_"+month+" (LIKE events)", "INSERT INTO events_"+month+" SELECT * FROM events WHERE TO_CHAR(event_ts, 'YYYY_MM') = '"+month+"'")
	}
	single := job{policy: replace(t, deletePolicy, `"delete"`, `"drop_table"`)}.String()
	w.configure(single)
	w.plan(exitError).says("give its source block a table_pattern")
	w.configure(replace(t, single, `table       = "public.events"`, `table_pattern = "public.events_{yyyy}"`))
	w.plan(exitError).says(`set grain = "year"`)

	w.configure(replace(t, single, `table       = "public.events"`, `table_pattern = "Public.Events_{YYYY}_{MM}"`))
	w.converge().says("will DROP public.events_2024_01 and public.events_2024_03")
	w.wantEachRowOnce()
	w.binary(exitOK, "status").says("public.events_{yyyy}_{mm}", "warm 2024-01 and 2024-03 3")
}
