package archive_test

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/trail"
)

const inLitigation = "tenant IN (SELECT id FROM public.litigants)"

func holdWhere(text string) archive.RowHold {
	return archive.RowHold{Where: check.Must(condition.Parse(text))}
}

// addLitigants is addTenants, with a table that names tenant 1 and one that has no rows.
func (w *world) addLitigants() {
	w.addTenants()
	w.exec("CREATE TABLE litigants (id INTEGER)", "INSERT INTO litigants VALUES (1), (99)")
}

// wantFiles counts all the versions of the data files of January and March.
func (w *world) wantFiles(want int) {
	w.t.Helper()
	check.Equal(w.t, want, w.storedFiles(time.January)+w.storedFiles(time.March), "the files of January and March")
}

func (w *world) expiredRows() (rows int64) {
	for _, event := range w.eventsOf(trail.Expiry) {
		rows += event.Rows
	}
	return rows
}

func TestAnExpiryKeepsTheHeldRowsAlone(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.exec("INSERT INTO events VALUES (21, '2025-01-10', NULL), (35, '2025-02-10', 3), (36, '2025-04-10', 3)")
		inApril := holdWhere("tenant = 3")
		inApril.Periods = days("2025-04-01", "2025-04-30")
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation), inApril}
		w.converge()
		april := w.file(time.April)

		w.tiers = expireAfter(45)
		check.Contains(w.t, w.plan().Preview, "DELETE 1 archived row before 2025-05-01", "DELETE 3 archived rows of public.events", "keeps 2 rows of 2025-01-10")
		w.converge()
		w.wantServed("11", "12", "36", "3", "13", "4", "14")
		w.wantFiles(2)
		check.Equal(w.t, 0, w.versions(time.February), "the files of February")
		check.Equal(w.t, april, w.file(time.April), "the file whose rows are all held")
		check.Equal(w.t, 0, w.archiveReads(func() {
			check.Contains(w.t, w.plan().Warnings, "a legal hold keeps 3 archived rows of public.events past expire_after")
		}), "the reads of a later plan")
		check.Equal(w.t, 0, w.audit().Differences(), "the differences that verify finds")
		check.Equal(w.t, 4, w.expiredRows(), "the expired rows in the trail")
		if w.isWarehouse() {
			check.Contains(w.t, check.Must(w.planSearch(search{"found", "tenant = 1"})).Preview, "4 rows of 2025-01-10", "expired, and cannot come back")
		}

		w.exec("DELETE FROM litigants")
		w.converge()
		check.Contains(w.t, w.plan().Warnings, "keeps every row while public.litigants is empty")
		w.wantFiles(2)

		w.exec("INSERT INTO litigants VALUES (99)")
		check.Contains(w.t, w.overdue(), "that no legal hold keeps")
		check.Contains(w.t, w.plan().Preview, "DELETE 2 archived rows before 2025-05-01")
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantServed("36", "3", "13", "4", "14")
		w.wantFiles(0)
	})
}

func TestAHeldSliceThatIsConvertedIsNotReadAgain(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation)}
		w.tiers = expireAfter(45)
		w.converge()

		check.NoError(w.t, w.publish())
		check.Equal(w.t, 0, w.archiveReads(func() {
			plan := w.plan()
			check.Equal(w.t, nil, plan.Pending, "the plan")
			check.Contains(w.t, plan.Warnings, "a legal hold keeps 2 archived rows")
		}), "the reads of the next plan")
		check.Equal(w.t, nil, w.overdue(), "the overdue work")
	})
}

func TestARowThatComesToBeHeldDuringAnExpiryStays(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation)}
		w.converge()

		w.tiers = expireAfter(45)
		err := w.apply(afterCopy(func() { w.exec("INSERT INTO litigants VALUES (2)") }))
		check.Error(w.t, err, "has another result")
		w.converge()
		w.wantServed("1", "11", "2", "12", "3", "13", "4", "14")
		w.wantFiles(2)
	})
}

func TestATTLSparesHeldRowsUntilTheyAreFree(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation)}
		w.converge()

		rule := keepFor("events", 2, "")
		plan := w.planTTL(rule)
		check.Contains(w.t, plan.Preview, "DELETE 4 rows")
		check.Contains(w.t, plan.Warnings, "It keeps 1 hot row past keep_for")
		w.convergeTTL(rule)
		w.wantServed("11", "12", "13", "14")

		w.exec("DELETE FROM litigants WHERE id = 1")
		w.convergeTTL(rule)
		w.wantServed()
		w.wantFiles(0)
	})
}

func TestAFrozenSliceIsRetrievedBeforeItsFreeRowsExpire(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addTenants()
		w.letSmallFilesFreeze()
		w.rowHolds = archive.RowHolds{holdWhere("id = 11")}
		w.tiers = tierAfter(60, bucket.Glacier)
		w.converge()
		w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)

		w.now = today.AddDate(0, 3, 0)
		w.tiers.ExpireAfter = period.Age{Days: 160}
		check.Contains(w.t, w.plan().Preview, "DELETE up to 4 archived rows", "are kept until they are back from Glacier")
		check.NoError(w.t, w.apply())
		check.Contains(w.t, w.plan().Pending, "still retrieving")
		w.wantFiles(2)

		w.S3Server().FinishRestores(w.Bucket)
		w.converge()
		w.S3Server().RunLifecycle(time.Now().AddDate(20, 0, 0), w.Bucket)
		check.Contains(w.t, w.plan().Warnings, "a legal hold keeps 1 archived row")
		check.Equal(w.t, nil, w.plan().Pending, "the plan once the rest is frozen")
		w.wantFiles(1)
		check.Equal(w.t, 3, w.expiredRows(), "the expired rows in the trail")
	})
}

func TestAHeldVersionIsNotReplaced(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.rowHolds = archive.RowHolds{holdWhere("note = 'a'")}
		w.converge()

		w.insert("(1, '2025-02-10', 'newer'), (2, '2025-04-10', 'newer')")
		w.converge()
		check.Contains(w.t, w.plan().Warnings, "a hold keeps the rows of 2025-02-10")
		w.wantHot("1", "4")
		check.Equal(w.t, 1, w.versions(time.January), "the files of January")
	})
}

func TestAHeldChildKeepsItsParentsPeriod(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		w.members = w.members[:2]
		w.members[1].rowHolds = archive.RowHolds{holdWhere("id = 12")}
		w.converge()
		w.members[0].tiers = expireAfter(45)
		w.members[1].tiers = expireAfter(45)
		w.converge()
		if e, isDatabase := w.engine.(inDatabase); isDatabase {
			process, client := e.familyJob(w.familyConfig())
			check.NoError(w.t, process.ApplyTiers(w.t.Context(), client, *expireAfter(45), rds.TierCutoffs(*expireAfter(45), w.now)))
		}
		w.wantServed("1 2 12 4 41")

		w.restored = days("2025-01-10", "2025-01-10")
		w.converge()
		w.wantHot("1 2 12 4 41")

		w.members[0].rowHolds = archive.RowHolds{holdWhere("id = 1")}
		check.Contains(w.t, w.plan().Preview, "It does not keep the rows of public.lines")
	})
}

func TestSweepHeldExpiry(t *testing.T) {
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 2, func(t *testing.T, trial *faulttest.Trial) {
				w := newWorld(t, start, config{now: today})
				w.exec(createEvents, "INSERT INTO events VALUES (1, '2025-01-10'), (11, '2025-01-10'), (2, '2025-03-10')")
				w.rowHolds = archive.RowHolds{holdWhere("id > 10")}
				check.NoError(t, w.apply())
				w.tiers = expireAfter(45)

				overtake := w.unlessLocked(func() error { return w.apply() })
				err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.applyTiers(option) }, overtake)
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				if w.isWarehouse() {
					check.Equal(t, []string{"11"}, lists.Without(w.engine.served(), []string{"1", "2"}), "the held rows in the view")
				}

				w.converge()
				w.wantServed("11")
				w.wantFiles(1)
				check.Equal(t, 2, w.expiredRows(), "the expired rows in the trail")
			})
		})
	}
}

func (w *world) applyTiers(options ...faulttest.Option) error {
	if e, isWarehouse := w.engine.(inWarehouse); isWarehouse {
		j := e.job(w.config, options...)
		return j.ApplyTiers(w.t.Context(), j.table, j.tiers, j.cutoffs)
	}
	process, client := w.engine.(inDatabase).job(w.config, options...)
	return process.ApplyTiers(w.t.Context(), client, *w.tiers, rds.TierCutoffs(*w.tiers, w.now))
}
