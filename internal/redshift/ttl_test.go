package redshift_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

// keepingFor gives a TTL whose cutoff, on the world's day, is 21 March 2024 with 420 days and 15 April 2025 with 30.
func (w *world) keepingFor(days int, where string) redshift.TTL {
	rule := ttl.Rule{Table: w.table.Source.Table, TimeColumn: "event_ts", Zone: "UTC", KeepFor: period.Age{Days: days}}
	if where != "" {
		rule.Where = check.Must(redshiftsql.ParseCondition(where))
	}
	return redshift.TTL{Rule: rule}
}

func (p *process) applyTTL(x redshift.TTL) error {
	return p.ApplyTTL(p.w.t.Context(), x, check.Must(x.Cutoff(p.w.now)))
}

func (w *world) planTTL(x redshift.TTL) report.Report {
	return check.Must(w.process().InspectTTL(w.t.Context(), x, check.Must(x.Cutoff(w.now))))
}

func (w *world) wantInView(ids ...string) {
	w.t.Helper()
	check.SameItems(w.t, ids, slices.Concat(w.Query("SELECT id FROM events_all")...), "the view's rows")
}

func TestATTLCutsInsideAPeriodAndFollowsARenamedColumn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	w.Exec("ALTER TABLE events RENAME COLUMN note TO remark", "ALTER TABLE events ADD COLUMN note VARCHAR(20)")
	w.table.Source.Renamed = map[sqlname.Identifier]sqlname.Identifier{"note": "remark", "note_2": "note"}
	check.NoError(t, w.process().define(t.Context()))

	// The files have a column that is named note, and it is another one.
	check.NoError(t, w.process().applyTTL(w.keepingFor(420, "note = 'first'")))
	w.wantInView("1", "2", "3", "4", "5", "6")

	x := w.keepingFor(420, "remark <> 'first'")
	check.NoError(t, w.process().applyTTL(x))
	w.wantInView("1", "2", "4", "5", "6")
	check.Equal(t, nil, w.planTTL(x).Pending, "the plan")

	w.now = w.now.AddDate(0, 0, 11)
	check.Equal(t, []string{"DELETE archived rows of 2024-03, with no copy"}, w.planTTL(x).Pending, "the plan once the cutoff has moved")
	check.NoError(t, w.process().applyTTL(x))
	w.wantInView("1", "2", "5", "6")
}

func TestALegalHoldBeatsATTL(t *testing.T) {
	w := lockableWorld(t)
	w.converge()
	x := w.keepingFor(30, "")
	held := w.table
	held.LegalHolds = []period.Range{monthsOf2024(3, 4)}
	hold := sync.OnceValue(func() error { return w.process().ApplyTable(t.Context(), held) })

	err := w.process(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if strings.Contains(c.SQL, "UPDATE "+w.ledgerHead()) {
			check.NoError(t, hold())
		}
		return send()
	})).applyTTL(x)
	check.Error(t, err, "gave way")
	w.wantEachRowOnce()

	check.NoError(t, w.process().applyTTL(x))
	w.wantInView("3", "4", "5", "6")
	plan := w.planTTL(x)
	check.Equal(t, nil, plan.Pending, "the plan")
	check.Contains(t, plan.Warnings, "a hold blocks the deletion of 1 hot row", "2024-03 is under a legal hold")

	w.Exec("ALTER TABLE events RENAME TO visits")
	x.Table.Name = "visits"
	check.Error(t, w.process().applyTTL(x), "public.events has a legal hold and no longer exists")
}

func TestATTLHeedsAnArchiveThatBeginsWhileItRuns(t *testing.T) {
	w := lockableWorld(t).forTable("logs")
	w.createEvents()
	w.Exec("INSERT INTO logs VALUES " + strings.Join(events, ", "))
	w.table.LegalHolds = []period.Range{monthsOf2024(3, 3)}
	hold := sync.OnceValue(func() error { return w.process().ApplyTable(t.Context(), w.table) })

	check.NoError(t, w.process(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if strings.Contains(c.SQL, "MD5(body)") {
			check.NoError(t, hold())
		}
		return send()
	})).applyTTL(w.keepingFor(30, "")))
	check.SameItems(t, []string{"3", "4", "6"}, slices.Concat(w.Query("SELECT id FROM logs")...), "the hot rows")
}

func TestATTLReachesRestoredRowsAndTheirFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	restore := redshift.Restore{Table: w.table.Name, Periods: monthsOf2024(1, 1)}
	check.NoError(t, w.process().ApplyRestore(t.Context(), w.table, restore))

	x := w.keepingFor(420, "id = 1")
	check.Contains(t, w.planTTL(x).Preview, "DELETE 1 row of public.events", "up to 2 rows of 2024-01")
	check.NoError(t, w.process().applyTTL(x))
	check.NoError(t, w.process().ApplyRestore(t.Context(), w.table, restore))
	w.wantInView("2", "3", "4", "5", "6")

	check.NoError(t, w.process().DropRestore(t.Context(), restore))
	check.NoError(t, w.apply())
	w.wantSlices("2024-01 purged", "2024-01 superseded", "2024-03 purged")
	w.wantInView("2", "3", "4", "5", "6")
}

func TestATTLOrphansNoRowUnasked(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.Exec("CREATE TABLE events (id INTEGER NOT NULL PRIMARY KEY, event_ts TIMESTAMP)", "INSERT INTO events VALUES (1, '2024-01-01')",
		"CREATE TABLE lines (event INTEGER REFERENCES events (id))")
	x := w.keepingFor(30, "")
	check.Error(t, w.process().applyTTL(x), "of public.lines refers to it", `accept_risks = ["foreign_keys"]`)

	x.AcceptRisks = []redshiftsql.Risk{redshiftsql.ForeignKeys}
	lines := w.forTable("lines")
	lines.table.Source.TimeFrom = family.Link{Parent: x.Table, On: map[sqlname.Identifier]sqlname.Identifier{"event": "id"}}
	check.NoError(t, lines.process().define(t.Context()))
	check.Error(t, w.process().applyTTL(x), "the rows of public.lines take their time from public.events")
	check.Equal(t, "1", w.Value("SELECT COUNT(*) FROM events"), "the hot rows")
}

func TestATTLTakesNoPurgedRowForOneThatDoesNotExist(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Exec("CREATE TABLE visits (id INTEGER, event_ts TIMESTAMP)", "INSERT INTO visits VALUES (1, '2024-01-01'), (5, '2024-01-01')")
	deleteWhere := func(where string) error {
		x := w.keepingFor(30, where)
		x.Table.Name = "visits"
		return w.process().applyTTL(x)
	}
	const ofNoEvent = "id NOT IN (SELECT id FROM public.events)"
	const refusal = "public.events loses its old rows"
	w.policy.Suspended = true
	check.NoError(t, w.applyPolicy())
	check.Error(t, deleteWhere(ofNoEvent), refusal)

	w.policy.Suspended = false
	check.NoError(t, w.applyPolicy())
	w.destroy()
	check.Error(t, deleteWhere(ofNoEvent), refusal)

	check.NoError(t, deleteWhere("id IN (SELECT id FROM public.events)"))
	check.Equal(t, [][]string{{"1"}}, w.Query("SELECT id FROM visits"), "the visits")

	w.Exec("CREATE TABLE clicks (LIKE visits)")
	ofNoVisit := w.keepingFor(30, "id NOT IN (SELECT id FROM public.visits)")
	ofNoVisit.Table.Name = "clicks"
	check.Error(t, w.process().applyTTL(ofNoVisit), "public.visits has a TTL of its own")
}
