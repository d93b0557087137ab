package redshift_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
)

const (
	// Event 1 moves from January to March, and event 3 changes in place.
	movedEvent   = "(1, '2024-03-09 00:00:00', 1.00, 'moved')"
	changedEvent = "(3, '2024-03-05 08:30:00', 7.00, 'changed')"
)

func (w *world) useKey(columns ...sqlname.Identifier) {
	source := *w.table.Source
	source.Key = columns
	w.table.Source = &source
}

// archivedByID is a world that has archived its events with id as the key.
func archivedByID(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t)
	w.useKey("id")
	check.NoError(t, w.apply())
	return w
}

// upsert brings a new version of a row an hour later, and expects only that one in the view.
func (w *world) upsert(rows ...string) {
	w.t.Helper()
	w.now = w.now.Add(time.Hour)
	for _, row := range rows {
		id, _, _ := strings.Cut(row[1:], ",")
		w.want = lists.Reject(w.want, func(old string) bool { return strings.HasPrefix(old, id+"|") })
	}
	w.insert(rows...)
}

// reload fills the hot table with all the events again, which changes nothing that the view should show.
func (w *world) reload() {
	w.Exec("DROP TABLE events")
	w.createEvents()
	w.Exec("INSERT INTO events VALUES " + strings.Join(events, ", "))
}

// archiveTwice archives new versions beside the old, as the first release did.
func (w *world) archiveTwice(rows ...string) {
	w.t.Helper()
	w.policy.KeepBoth = true
	check.NoError(w.t, w.applyPolicy())
	w.upsert(rows...)
	check.NoError(w.t, w.applyPolicy())
	w.policy.KeepBoth = false
	check.NoError(w.t, w.applyPolicy())
}

func (w *world) archivedTwice() int64 {
	return check.Must(w.process().Audit(w.t.Context(), w.table)).ArchivedTwice
}

func TestAnUnchangedReloadIsPurgedWithNoNewFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check.NoError(t, w.applyPolicy())
	files := w.files("")
	w.reload()
	w.converge()
	w.wantHot("5", "6")
	check.Equal(t, files, w.files(""), "the files")
}

func TestAReloadHealsWhereNothingIsPurged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check.NoError(t, w.applyPolicy())
	w.reload()
	w.policy.Purge = redshift.PurgeNone
	w.policy.HotFor = period.Age{Months: 15} // March is no longer due.
	w.converge()
	w.wantSlices("2024-01 verified", "2024-03 verified")
}

func TestRowsThatChangeAfterTheComparisonStayHot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check.NoError(t, w.applyPolicy())
	w.insert("(7, '2024-01-21', 1.00, 'late')")
	w.beforeSQL("UNLOAD", func() error { return w.TryExec("INSERT INTO events VALUES " + events[0] + ", " + events[1]) })
	check.Error(t, w.applyPolicy(), "2024-01", "changed after they were compared")
	w.converge()
	w.wantHot("5", "6")
}

func TestTheViewHasTheNewestVersionAtOnceAndAHoldKeepsTheOld(t *testing.T) {
	w := lockableWorld(t)
	w.useKey("id")
	check.NoError(t, w.apply())
	w.upsert(movedEvent)
	w.wantEachRowOnce()
	check.Contains(t, w.plan().Preview, "will permanently REPLACE 1 archived row")

	w.table.LegalHolds = []period.Range{monthsOf2024(1, 1)}
	check.Contains(t, check.Must(w.process().InspectPolicy(t.Context(), w.table, w.policy, monthsOf2024(4, 4).From)).Warnings, "a hold keeps the rows of 2024-03 hot")
	check.NoError(t, w.applyPolicy())
	w.wantHot("1", "5", "6")
	w.wantEachRowOnce()
}

func TestVerifyFindsRowsArchivedTwiceAndAKeyMendsThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.archiveTwice(events[1], changedEvent)
	check.Equal(t, 1, w.archivedTwice(), "the rows that are the same in every value")

	w.useKey("id")
	check.Equal(t, 2, w.archivedTwice(), "the rows with the same key")
	check.Contains(t, w.plan().Preview, "will permanently DELETE 2 outdated rows")
	w.converge()
	check.Equal(t, 0, w.archivedTwice(), "the rows that are left twice")
	check.Contains(t, string(w.ReadObject("events/_archive.json")), `"format_version":2`)
}

func TestAKeyThatIdentifiesNoRowIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.insert("(7, '2024-01-21', 1.00, 'first')")
	check.NoError(t, w.applyPolicy())
	w.useKey("note")
	check.Error(t, w.apply(), "its key, note, is not unique among archived rows of 2024-01")
	w.wantEachRowOnce()
}

func TestARestoreLeavesOutOutdatedVersions(t *testing.T) {
	w := archivedByID(t)
	w.upsert("(1, '2025-05-01 00:00:00', 1.00, 'young')")
	check.NoError(t, w.restore(w.restoring(restoredTable)))
	check.Equal(t, [][]string{{"2"}, {"3"}, {"4"}}, w.Query("SELECT id FROM restored ORDER BY id"), "the restored ids")
	check.NoError(t, w.restore(w.restoring()))
	w.wantHot("1", "2", "3", "4", "5", "6")
	w.wantEachRowOnce()
}

func TestARestoreThatLoadsNoRowOfAPeriodIsDone(t *testing.T) {
	w := archivedByID(t)
	w.upsert("(1, '2025-05-01 00:00:00', 1.00, 'young')", "(2, '2025-05-02 00:00:00', 1.00, 'young')")
	check.NoError(t, w.restore(w.restoring()))
	w.wantEachRowOnce()
	f := check.Must(w.process().InspectRestore(t.Context(), w.table, w.restoring()))
	check.Equal(t, nil, f.Pending, "the plan")
	check.Equal(t, nil, f.Warnings, "the warnings")

	w.Exec("DELETE FROM events WHERE id IN (3, 4)")
	f = check.Must(w.process().InspectRestore(t.Context(), w.table, w.restoring()))
	check.Contains(t, f.Warnings, "the restored rows of 2024-03 have left")
}

func TestARestoreAfterAReloadDoublesNoRow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check.NoError(t, w.applyPolicy())
	w.reload()
	w.Exec("UPDATE events SET note = 'changed' WHERE id = 3")
	check.Error(t, w.restore(w.restoring()), "Refusing to restore 2024-03", "set key")
	w.Exec("UPDATE events SET note = '' WHERE id = 3")
	check.NoError(t, w.restore(w.restoring()))
	w.wantEachRowOnce()
}

func TestAFrozenSliceKeepsLateRowsHotAndGivesBackNoOutdatedRow(t *testing.T) {
	w := archivedByID(t)
	w.freezeJanuary()
	w.upsert(movedEvent, "(7, '2024-01-21', 1.00, 'late')")
	check.Error(t, w.applyPolicy(), "The rows of 2024-01", "frozen")
	w.wantHot("5", "6", "7")

	// The newer version freezes too.
	w.Exec("DELETE FROM events WHERE id = 7")
	w.tiers.Steps[0].After = period.Age{Months: 13}
	check.NoError(t, w.apply())
	w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)
	january := w.restoring()
	january.Periods = monthsOf2024(1, 1)
	w.wantIncomplete(w.restore(january))
	w.S3Server().FinishRestores(w.Bucket)
	check.NoError(t, w.restore(january))
	w.wantHot("2", "5", "6")
}

func TestSweepReplace(t *testing.T) {
	sweepKey(t, operation{
		prepare: func(w *world) {
			w.useKey("id")
			check.NoError(w.t, w.apply())
			w.upsert(movedEvent, changedEvent)
		},
		run: (*process).applyPolicy,
		always: func(w *world) {
			w.wantEachRowOnce()
			w.wantNoRowTwiceInGlue()
		},
		done: func(w *world) { w.wantHot("5", "6") },
	})
}

// A reload doubles the view until each of its periods is healed, so only the end is checked.
func TestSweepReload(t *testing.T) {
	faulttest.Sweep(t, keySample, func(t *testing.T, r *faulttest.Trial) {
		w := newWorld(t)
		check.NoError(t, w.applyPolicy())
		w.reload()
		w.insert("(7, '2024-01-21', 1.00, 'late')")
		w.want = w.rows(w.table.Source.Table)
		if err := w.strike(r, (*process).applyPolicy); r.IsHarmless() {
			check.NoError(t, err)
		}
		w.convergeDespiteStragglers()
		w.wantHot("5", "6")
	})
}

func TestSweepMend(t *testing.T) {
	faulttest.Sweep(t, keySample, func(t *testing.T, r *faulttest.Trial) {
		w := newWorld(t)
		w.archiveTwice(movedEvent)
		w.useKey("id")
		if err := w.strike(r, (*process).define); r.IsHarmless() {
			check.NoError(t, err)
		}
		w.convergeDespiteStragglers()
	})
}

func TestAMendThatGivesWayLeavesNoStagingTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.archiveTwice(movedEvent)
	w.useKey("id")
	check.Error(t, w.strike(&faulttest.Trial{At: "CreateTable 1", Fault: faulttest.Stall}, (*process).define), "gave way")
	check.Equal(t, nil, w.stagingTables(), "the staging tables")
}

// keySample is small because each trial archives twice.
const keySample = 2

func sweepKey(t *testing.T, op operation) { faulttest.Sweep(t, keySample, op.try) }

func TestTheViewHidesAnOutdatedRowThatAHoldKeeps(t *testing.T) {
	w := lockableWorld(t)
	w.archiveTwice(movedEvent)
	w.useKey("id")
	w.table.LegalHolds = []period.Range{monthsOf2024(1, 1)}
	check.NoError(t, w.apply())
	w.wantEachRowOnce()
	check.Equal(t, nil, w.plan().Pending, "the plan")

	w.table.LegalHolds = nil
	w.converge()
	check.Equal(t, 0, w.archivedTwice(), "the rows that are left twice")
}

func TestAColdSliceThatReturnsNeverShowsAnOutdatedRow(t *testing.T) {
	w := archivedByID(t)
	w.tiers = &redshift.Tiers{Table: w.table.Name, Schedule: archive.Schedule{Steps: []archive.Step{{After: period.Age{Months: 15}, Class: bucket.DeepArchive}}}}
	check.NoError(t, w.apply())
	w.upsert(movedEvent)
	check.NoError(t, w.apply())

	w.tiers.Steps[0].After = period.Age{Months: 60}
	var meanwhile []string
	w.beforeSQL("UNLOAD", func() (err error) {
		meanwhile, err = w.tryRows(w.view.Name)
		return err
	})
	w.converge()
	check.Equal(t, w.want, meanwhile, "the view before the outdated row is removed")
}

func TestAKeyKeepsEveryRowInTheViewWhenTheLedgerIsLost(t *testing.T) {
	w := archivedByID(t)
	w.upsert(changedEvent)
	ledger := store.Table(w.table.Source.Table).String()
	w.Exec("DROP TABLE " + ledger + ", " + ledger + "_head")
	w.table.Adopt = regexp.MustCompile(`adopt = "(\w+)"`).FindStringSubmatch(w.plan().Problems[0])[1]
	w.converge()
	w.wantHot("5", "6")
}

func TestAPeriodThatWasRestoredTwiceIsArchivedAgainInOneApply(t *testing.T) {
	w := archivedByID(t)
	check.NoError(t, w.restore(w.restoring()))
	w.Exec("DELETE FROM events WHERE id IN (3, 4)")
	check.NoError(t, w.restore(w.restoring()))
	check.NoError(t, w.process().DropRestore(t.Context(), w.restoring()))
	w.converge()
	w.wantHot("5", "6")
}
