package archive_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

var (
	firstQuarter = period.Range{From: check.Must(period.Parse("2025-01-01")), Through: check.Must(period.Parse("2025-03-31"))}
	retrieval    = archive.Retrieval{Tier: bucket.StandardRetrieval, Days: 7}
)

// longLived is what an engine does for the tests of a table's later life.
type longLived interface {
	planRestore(c config) (report.Report, error)
	applyRestore(c config, options ...faulttest.Option) error
	dropTiers(ctx context.Context, c config) error
	// retire removes what archives the table, and leaves the archive and its tiers.
	retire(c config) error
	planTiers(c config) (report.Report, error)
}

func (w *world) life() longLived { return w.engine.(longLived) }

func (j warehouseJob) restore() redshift.Restore {
	return redshift.Restore{Table: j.table.Name, Periods: firstQuarter, Retrieval: retrieval}
}

func (e inWarehouse) planRestore(c config) (report.Report, error) {
	j := e.job(c)
	return j.InspectRestore(e.t.Context(), j.table, j.restore())
}

func (e inWarehouse) applyRestore(c config, options ...faulttest.Option) error {
	j := e.job(c, options...)
	return j.ApplyRestore(e.t.Context(), j.table, j.restore())
}

func (e inWarehouse) dropTiers(ctx context.Context, c config) error {
	j := e.job(c)
	return j.DropTiers(ctx, j.table, j.tiers)
}

func (e inWarehouse) retire(c config) error {
	j := e.job(c)
	return errors.Join(j.DropPolicy(e.t.Context(), j.policy), j.DropView(e.t.Context(), j.view.Name))
}

func (e inWarehouse) planTiers(c config) (report.Report, error) {
	j := e.job(c)
	return j.InspectTiers(e.t.Context(), j.table, j.tiers, j.cutoffs)
}

var databaseRestore = rds.Restore{Table: events, Days: firstQuarter, Retrieval: retrieval}

func (e inDatabase) planRestore(c config) (report.Report, error) {
	process, client := e.job(c)
	return process.InspectRestore(e.t.Context(), client, databaseRestore)
}

func (e inDatabase) applyRestore(c config, options ...faulttest.Option) error {
	process, client := e.job(c, options...)
	return process.ApplyRestore(e.t.Context(), client, databaseRestore)
}

func (e inDatabase) dropTiers(ctx context.Context, c config) error {
	process, client := e.job(c)
	return process.DropTiers(ctx, client.Folder(), *c.tiers, client.Database.Identity())
}

func (e inDatabase) retire(c config) error {
	process, client := e.job(c)
	client.Tables = nil
	return process.ApplyArchive(e.t.Context(), client, nil)
}

func (e inDatabase) planTiers(c config) (report.Report, error) {
	process, client := e.job(c)
	client.Tables = nil
	return process.InspectTiers(e.t.Context(), client, *c.tiers, rds.TierCutoffs(*c.tiers, c.now))
}

func (w *world) restoreAndRebuild() {
	w.converge()
	check.NoError(w.t, w.life().applyRestore(w.config))
	w.engine.exec("DROP TABLE events")
	w.engine.exec(createEvents)
	w.engine.exec("INSERT INTO events VALUES (2, '2025-03-10'), (4, '2025-06-10')")
}

func TestAStandingRestoreBringsBackRowsThatLeftTheTable(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.restoreAndRebuild()
		plan := check.Must(w.life().planRestore(w.config))
		check.Contains(w.t, plan.Pending, "into public.events")
		check.Contains(w.t, plan.Preview, "will restore 1 row")
		check.Contains(w.t, plan.Warnings, "the restored rows of 2025-01-10 have left public.events")

		check.NoError(w.t, w.life().applyRestore(w.config))
		w.wantHot("1", "2", "4")
		w.wantServed("1", "2", "3", "4")
		check.Equal(w.t, report.Report{}, check.Must(w.life().planRestore(w.config)), "the restore's plan")
		w.converge()
	})
}

func TestAStandingRestoreLeavesADeleteOfSomeRowsAlone(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.engine.exec("INSERT INTO events VALUES (5, '2025-01-10')")
		w.converge()
		check.NoError(w.t, w.life().applyRestore(w.config))
		w.engine.exec("DELETE FROM events WHERE id = 5")

		plan := check.Must(w.life().planRestore(w.config))
		check.Equal(w.t, nil, plan.Pending)
		check.Contains(w.t, plan.Warnings, "has 1 row fewer in 2025-01-10")
		check.NoError(w.t, w.life().applyRestore(w.config))
		w.wantHot("1", "2", "4")
	})
}

func TestSweepRestoringRowsAgain(t *testing.T) {
	t.Parallel()
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 1, func(t *testing.T, trial *faulttest.Trial) {
				w := newWorld(t, start, config{now: today})
				w.engine.exec(createEvents)
				w.engine.exec(fillEvents)
				w.restoreAndRebuild()
				restore := func() error { return w.life().applyRestore(w.config) }

				err := trial.Strike(t, w.World, func(fault faulttest.Option) error { return w.life().applyRestore(w.config, fault) }, w.unlessLocked(restore))
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				if err := restore(); err != nil { // A dead process's transaction may commit under it, once.
					check.Error(t, err, ledger.ErrOvertaken.Error())
					check.NoError(t, restore())
				}
				w.converge()
				w.wantHot("1", "2", "4")
				w.wantServed("1", "2", "3", "4")
			})
		})
	}
}

func (w *world) letSmallFilesFreeze() {
	check.Must(w.S3.PutBucketLifecycleConfiguration(w.t.Context(), &s3.PutBucketLifecycleConfigurationInput{
		Bucket: &w.Bucket, TransitionDefaultMinimumObjectSize: s3types.TransitionDefaultMinimumObjectSizeVariesByStorageClass,
		LifecycleConfiguration: &s3types.BucketLifecycleConfiguration{Rules: []s3types.LifecycleRule{{
			ID: new("scratch"), Status: s3types.ExpirationStatusEnabled, Filter: &s3types.LifecycleRuleFilter{Prefix: new("scratch/")},
			Expiration: &s3types.LifecycleExpiration{Days: new(int32(1))},
		}}},
	}))
}

func TestRemovingTiersServesWhatS3HasNotFrozen(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.letSmallFilesFreeze()
		w.tiers = tierAfter(120, bucket.DeepArchive)
		w.converge()
		w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)
		w.tiers = tierAfter(20, bucket.DeepArchive)
		w.converge()
		w.wantServed("4")

		ctx, notices := report.Collect(w.t.Context())
		check.NoError(w.t, w.life().dropTiers(ctx, w.config))
		w.wantServed("2", "3", "4")
		check.Contains(w.t, notices(), "cannot bring 2025-01-10 back")
		check.Equal(w.t, []bucket.Tag{archive.ClassTag(bucket.Standard)}, w.tagsOf(w.file(time.March)), "March's tags")
		w.tiers = nil
		w.converge()
	})
}

func TestColdRowsWithNoTiersAreDrift(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.tiers = tierAfter(20, bucket.DeepArchive)
		w.converge()
		// A destroy of tiers with no frozen class does not look, and so leaves what a killed one would.
		w.tiers = &archive.Schedule{}
		check.NoError(w.t, w.life().dropTiers(w.t.Context(), w.config))
		w.tiers = nil
		w.wantServed("4")

		check.Contains(w.t, w.plan().Pending, "as no tier wants it frozen")
		w.converge()
		w.wantServed("1", "2", "3", "4")
	})
}

func TestLateRowsOfAPeriodThatIsWarmedGoOnlyOnceAPlanHasCountedThem(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.tiers = tierAfter(20, bucket.DeepArchive)
		w.converge()
		w.tiers = &archive.Schedule{}
		check.NoError(w.t, w.life().dropTiers(w.t.Context(), w.config))
		w.tiers = nil
		w.engine.exec("INSERT INTO events VALUES (5, '2025-01-10 01:00')")

		if w.isWarehouse() { // Its plan cannot compare them with a cold slice, where a database's reads the file.
			check.Equal(w.t, nil, w.plan().Preview, "the first plan's counts")
			check.NoError(w.t, w.apply())
			w.wantHot("4", "5")
		}
		check.Contains(w.t, w.plan().Preview, "move 1 row")
		w.converge()
		w.wantHot("4")
	})
}

func TestAWarmedPeriodThatThePlanCountedKeepsItsPlaceUnderALimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today, keepBoth: true})
	w.exec(createEvents, fillEvents)
	w.tiers = tierAfter(20, bucket.DeepArchive)
	w.converge()
	w.tiers = &archive.Schedule{}
	check.NoError(t, w.life().dropTiers(t.Context(), w.config))
	w.tiers = nil
	w.exec("INSERT INTO events VALUES (5, '2025-01-10 01:00'), (6, '2025-02-01'), (7, '2025-02-01')")

	for _, staying := range [][]string{{"4", "5", "6", "7"}, {"4", "6", "7"}} {
		j := w.engine.(inWarehouse).job(w.config)
		j.policy.MaxPeriods = 1
		check.Contains(t, check.Must(j.InspectPolicy(t.Context(), j.table, j.policy, j.before)).Preview, "move 1 row")
		check.NoError(t, j.ApplyTable(t.Context(), j.table))
		check.NoError(t, j.ApplyPolicy(t.Context(), j.table, j.policy, j.before))
		w.wantHot(staying...)
	}
}

func TestANewPolicyLeavesTheLateRowsOfAWarmedChildToTheNextPlan(t *testing.T) {
	t.Parallel()
	w := newFamilyWorld(newWorld(t, newWarehouse, config{now: today}))
	w.members[1].tiers = tierAfter(20, bucket.DeepArchive)
	w.converge()
	w.members[1].tiers = &archive.Schedule{}
	jobs := w.engine.(inWarehouse).memberJobs(w.familyConfig())
	check.NoError(t, jobs[1].DropTiers(t.Context(), jobs[1].table, jobs[1].tiers))
	check.NoError(t, jobs[0].DropPolicy(t.Context(), jobs[0].policy))
	w.members[1].tiers = nil
	purged := w.all(w.family.ids)
	w.exec("INSERT INTO orders VALUES (5, '2025-03-10 05:00', 'closed')", "INSERT INTO lines VALUES (51, 5, NULL)")
	late := w.all(w.family.ids)

	check.Equal(t, nil, w.plan().Preview, "the first plan's counts")
	check.NoError(t, w.apply())
	check.SameItems(t, late, w.all(w.family.ids), "the hot rows")
	check.Contains(t, w.plan().Preview, "move 1 row")
	w.converge()
	check.SameItems(t, purged, w.all(w.family.ids), "the hot rows")
}

func TestCopiesExpireOnceTheirRowsAndTheirPolicyAreGone(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		w.tiers = expireAfter(200)
		w.converge()
		check.NoError(w.t, w.life().retire(w.config))
		w.now = today.AddDate(0, 0, 120)
		check.Equal(w.t, nil, check.Must(w.life().planTiers(w.config)).Pending, "the plan while the rows are hot")

		w.engine.exec("DELETE FROM events WHERE id = 1")
		check.Contains(w.t, check.Must(w.life().planTiers(w.config)).Preview, "permanently DELETE 1 archived row")
		w.engine.exec("DROP TABLE events")
		check.Contains(w.t, check.Must(w.life().planTiers(w.config)).Preview, "permanently DELETE 2 archived rows")
		check.Equal(w.t, nil, w.run(), "the run's failures")
		check.Equal(w.t, []int{0, 0, 1}, []int{w.versions(time.January), w.versions(time.March), w.versions(time.May)}, "the files of each month")
	})
}
