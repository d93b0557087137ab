package archive_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/trail"
)

const freePlan = "tenant IN (SELECT id FROM public.tenants WHERE plan = 'free')"

// addTenants makes tenant 1 free, and gives it row 11, 12 or 13 in each day that is archived, and row 14 in the hot one.
func (w *world) addTenants() {
	w.engine.exec("CREATE TABLE tenants (id INTEGER, plan VARCHAR(16))")
	w.engine.exec("INSERT INTO tenants VALUES (1, 'free'), (2, 'paid')")
	w.engine.exec("ALTER TABLE events ADD COLUMN tenant INTEGER")
	w.engine.exec("UPDATE events SET tenant = 2")
	w.engine.exec("INSERT INTO events VALUES (11, '2025-01-10', 1), (12, '2025-03-10', 1), (13, '2025-05-10', 1), (14, '2025-06-10', 1)")
}

func TestATTLDeletesOnlyWhatIsDueAndOnlyWhileItIsDeclared(t *testing.T) {
	forEachEngine(t, func(w *world) {
		check.NoError(w.t, w.ttls().prepareTTL(w.config))
		w.engine.exec("CREATE TABLE logs (id INTEGER, happened_at TIMESTAMP, level VARCHAR(8))")
		w.engine.exec(`INSERT INTO logs VALUES (1, '2025-01-10', 'debug'), (2, '2025-05-15 23:59:59.999999', 'debug'), (3, '2025-05-16', 'debug'),
			(4, NULL, 'debug'), (5, '0001-01-01', 'debug'), (6, '2025-01-10', NULL), (7, '2025-01-10', 'error')`)
		rule := keepFor("logs", 30, "level <> 'error'")

		rule.MaxPurgeRows = 1
		check.Contains(w.t, w.planTTL(rule).Problems, "max_purge_rows")
		check.Error(w.t, w.applyTTL(rule), "max_purge_rows")
		w.engine.exec("DELETE FROM logs WHERE id = 1")
		check.Equal(w.t, nil, w.run(), "the failures of a run after a failed create")
		w.wantIDs("logs", "2", "3", "4", "5", "6", "7")

		plan := w.planTTL(rule)
		check.Contains(w.t, plan.Preview, "will permanently DELETE 1 row of public.logs, and NO COPY IS KEPT", "before 2025-05-16")
		check.Contains(w.t, plan.Warnings, "keeps 1 row with no time", "keeps 1 row with an implausible time")
		w.convergeTTL(rule)
		w.wantIDs("logs", "3", "4", "5", "6", "7")

		w.now = today.AddDate(0, 0, 1)
		rule.Suspended = true
		w.convergeTTL(rule)
		w.run()
		w.wantIDs("logs", "3", "4", "5", "6", "7")

		rule.Suspended = false
		w.now = today
		w.convergeTTL(rule)
		w.now = today.AddDate(0, 0, 1)
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantIDs("logs", "4", "5", "6", "7")

		w.engine.exec("INSERT INTO logs VALUES (8, '2025-01-10', 'debug')")
		tasks := check.Must(w.tasks())
		check.NoError(w.t, w.ttls().destroyTTL(w.config, rule))
		check.Error(w.t, tasks[0].Apply(w.t.Context()), ledger.ErrRedeclared.Error())
		w.run()
		w.wantIDs("logs", "4", "5", "6", "7", "8")
		check.Equal(w.t, nil, lists.Filter(w.Objects(""), func(key string) bool { return key != "acme/_declaration.json" }), "the bucket's objects")
	})
}

func TestATTLChecksAgainInsideItsTransaction(t *testing.T) {
	forEachEngine(t, func(w *world) {
		check.NoError(w.t, w.ttls().prepareTTL(w.config))
		w.addTenants()
		w.engine.exec("CREATE TABLE logs AS SELECT * FROM events")
		all := w.ttls().idsIn("logs")
		rule := keepFor("logs", 30, "tenant NOT IN (SELECT id FROM public.tenants WHERE plan = 'paid')")

		risk := sandboxtest.ForSuite("materialized_views", "delete_triggers")
		hazard := sandboxtest.ForSuite("CREATE MATERIALIZED VIEW totals AS SELECT COUNT(*) AS n FROM logs", "CREATE TRIGGER totals AFTER DELETE ON logs FOR EACH ROW SET @n = 1")
		err := w.applyTTLStalled(rule, func() { w.engine.exec(hazard) })
		check.Error(w.t, err, "totals", `accept_risks = ["`+risk+`"]`)
		w.wantIDs("logs", all...)
		w.acceptRisks = []string{risk}

		check.NoError(w.t, w.applyTTLStalled(rule, func() { w.engine.exec("DELETE FROM tenants") }))
		check.Contains(w.t, w.planTTL(rule).Warnings, "deletes nothing while public.tenants is empty")
		w.wantIDs("logs", all...)
		w.engine.exec("INSERT INTO tenants VALUES (2, 'paid')")

		err = w.applyTTLStalled(rule, func() { check.NoError(w.t, w.ttls().destroyTTL(w.config, rule)) })
		check.Error(w.t, err, ledger.ErrRedeclared.Error())
		w.wantIDs("logs", all...)

		// However many rows match by now, no more go than the three that were counted.
		_ = w.applyTTLStalled(rule, func() { w.engine.exec("UPDATE tenants SET plan = 'free'") })
		if left := w.ttls().idsIn("logs"); len(left) < len(all)-3 {
			w.t.Errorf("only %v are left", left)
		}
	})
}

func TestASliceThatSomethingElseRewritesIsNoDriftOfATTL(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.engine.exec("INSERT INTO events VALUES (11, '2025-01-10')")
		w.converge()
		rule := keepFor("events", 60, "id = 0")
		w.convergeTTL(rule)

		check.NoError(w.t, w.erase(erasing("id", "11")))
		check.Equal(w.t, nil, w.planTTL(rule).Pending, "the plan")
		check.Contains(w.t, w.overdue(), "search the archive of 2025-01-10")
		check.Equal(w.t, nil, w.run(), "the run's failures")
		check.Equal(w.t, nil, w.overdue(), "the overdue work")
		check.Equal(w.t, 0, w.archiveReads(func() { w.planTTL(rule) }), "the reads of a plan after the next run")
	})
}

func TestATTLRewritesOnlySlicesWithAMatchAndLooksAgainOnlyAfterAChange(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(nil)
		w.addTenants()
		w.engine.exec("DELETE FROM events WHERE id = 12")
		w.converge()
		march := w.file(time.March)
		rule := keepFor("events", 60, freePlan)

		check.Contains(w.t, w.planTTL(rule).Preview, "DELETE 1 row of public.events, and NO COPY IS KEPT", "1 row of 2025-01-10")
		w.convergeTTL(rule)
		w.wantServed("1", "2", "3", "4", "13", "14")
		check.Equal(w.t, march, w.file(time.March), "the file with no match")
		check.Equal(w.t, 1, w.versions(time.January), "the versions of January's files")

		w.now = today.AddDate(0, 0, 1)
		w.engine.exec("INSERT INTO tenants VALUES (3, 'paid')")
		check.Equal(w.t, 0, w.archiveReads(func() {
			check.Equal(w.t, nil, w.planTTL(rule).Pending, "the plan")
			check.Equal(w.t, nil, w.run(), "the run's failures")
		}), "the reads of a quiet plan and run")

		rule.Suspended = true
		w.convergeTTL(rule)
		w.engine.exec("INSERT INTO events VALUES (15, '2025-03-10 01:00', 1)")
		w.converge()
		rule.Suspended = false
		check.Contains(w.t, w.planTTL(rule).Pending, "DELETE archived rows of 2025-03-10")
		w.convergeTTL(rule)
		w.wantServed("1", "2", "3", "4", "13", "14")

		w.engine.exec("UPDATE tenants SET plan = CASE WHEN id = 2 THEN 'free' ELSE 'paid' END")
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantServed("3", "4", "13", "14")
		check.Equal(w.t, 0, w.versions(time.January)+w.versions(time.March), "the versions of the emptied files")

		rule = keepFor("events", 30, "id = 0")
		w.convergeTTL(rule)
		w.convergeTTL(keepFor("events", 30, "id = 13"))
		w.wantServed("3", "4", "14")
		w.converge()
	})
}

func TestATTLLeavesNoStrandedCopy(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.engine.exec("DROP TABLE events")
		w.engine.exec("CREATE TABLE events (id INTEGER NOT NULL PRIMARY KEY, happened_at TIMESTAMP)")
		w.engine.exec(fillEvents)
		w.addTenants()
		w.copyOnly = true
		w.converge()
		// The copy of row 2 has another tenant, so it would not go with the row.
		w.engine.exec("UPDATE events SET tenant = 1 WHERE id = 2")
		rule := keepFor("events", 60, freePlan)

		plan := w.planTTL(rule)
		check.Contains(w.t, plan.Warnings, "waits to delete 2 hot rows")
		// The policy of the same apply may copy them again, and they then go.
		check.Contains(w.t, plan.Preview, "DELETE up to 3 rows")
		w.convergeTTL(rule)
		w.wantHot("1", "2", "3", "4", "12", "13", "14")
		w.converge()
		w.convergeTTL(rule)
		w.wantHot("1", "3", "4", "13", "14")

		w.copyOnly = false
		w.converge()
		w.wantServed("1", "3", "4", "13", "14")
		check.Equal(w.t, false, strings.Contains(fmt.Sprint(w.plan().Warnings), "stranded"), "whether a copy is stranded")
		check.Equal(w.t, 0, w.versions(time.March), "the files of March")
		w.wantTrail("public.events ttl hot 3", "public.events purge hot 3")
	})
}

func TestATTLReachesAStrandedCopy(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addTenants()
		w.copyOnly = true
		w.converge()
		w.engine.exec("DELETE FROM events WHERE id IN (1, 11)")
		w.converge()
		check.Contains(w.t, w.plan().Warnings, "stranded")
		stranded := w.file(time.January)

		w.convergeTTL(keepFor("events", 120, freePlan))
		if w.file(time.January) == stranded {
			w.t.Error("the stranded copy was not rewritten")
		}
		w.convergeTTL(keepFor("events", 120, "id = 1"))
		w.wantTrail("public.events ttl stranded 2")
		check.Equal(w.t, 0, w.versions(time.January), "the files of January")
	})
}

func TestATTLDoesNotGuessAColumnThatAFileLacks(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.converge()
		w.engine.exec("ALTER TABLE events ADD COLUMN note VARCHAR(16)")
		w.engine.exec("INSERT INTO events VALUES (5, '2025-02-10', NULL), (6, '2025-02-10', 'keep')")
		w.converge()
		rule := keepFor("events", 30, "note IS NULL")

		w.convergeTTL(rule)
		check.Contains(w.t, w.planTTL(rule).Warnings, "keeps the archived rows of 2025-01-10, 2025-03-10 and 2025-05-10")
		w.wantServed("1", "2", "3", "4", "6")

		rule.Zone = "Europe/Berlin"
		check.Error(w.t, w.applyTTL(rule), `time_zone = "UTC"`)
	})
}

func TestATTLRetrievesOnlyFilesThatItMustReadAndReportsLockedOnes(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(nil)
		w.addTenants()
		w.letSmallFilesFreeze()
		w.tiers = tierAfter(60, bucket.DeepArchive)
		w.converge()
		w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)
		check.Must(w.S3.PutObjectLegalHold(w.t.Context(), &s3.PutObjectLegalHoldInput{
			Bucket: &w.Bucket, Key: new(w.file(time.May)), LegalHold: &s3types.ObjectLockLegalHold{Status: s3types.ObjectLockLegalHoldStatusOn},
		}))

		w.convergeTTL(keepFor("events", 120, ""))
		check.Equal(w.t, 0, w.versions(time.January)+w.Count(sandbox.S3, "RestoreObject"), "January's files, and retrievals")

		rule := keepFor("events", 30, freePlan)
		plan := w.planTTL(rule)
		check.Contains(w.t, plan.Preview, "DELETE up to 2 rows", "needs the files of 2025-03-10 back from Glacier")
		check.Contains(w.t, plan.Warnings, "a hold blocks the deletion of 2025-05-10", "will need files back from Glacier")
		check.Error(w.t, w.applyTTL(rule), "S3 is retrieving 2025-03-10")
		frozen := w.file(time.March)
		w.S3Server().FinishRestores(w.Bucket)
		check.Equal(w.t, nil, w.run(), "the run's failures")
		check.Equal(w.t, nil, w.planTTL(rule).Pending, "the plan")
		if w.file(time.March) == frozen {
			w.t.Error("the retrieved file was not rewritten")
		}
		check.Equal(w.t, []bucket.Tag{archive.ClassTag(bucket.DeepArchive)}, w.tagsOf(w.file(time.March)), "the tags of the new file")
		w.wantServed("3", "4", "13", "14")
	})
}

// The TTL takes a hot row and its copy, and rewrites a purged slice.
func TestSweepTTL(t *testing.T) {
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 2, func(t *testing.T, trial *faulttest.Trial) {
				w := newWorld(t, start, config{now: today.AddDate(0, -3, 0)})
				w.engine.exec(createEvents)
				w.engine.exec("INSERT INTO events VALUES (1, '2025-01-10'), (11, '2025-01-10'), (2, '2025-03-10'), (12, '2025-03-10')")
				check.NoError(t, w.apply())
				w.now = today
				w.copyOnly = true
				check.NoError(t, w.apply())
				rule := keepFor("events", 30, "id > 10")

				overtake := w.unlessLocked(func() error { return w.applyTTL(rule) })
				err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.applyTTL(rule, option) }, overtake)
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				check.Equal(t, true, slices.Contains(w.engine.hot(), "2"), "whether the row that stays is hot")

				// The policy goes first, so that it would find any row that seems to have vanished.
				w.copyOnly = false
				if err := w.apply(); !errors.Is(err, ledger.ErrOvertaken) {
					check.NoError(t, err)
				}
				w.converge()
				w.convergeTTL(rule)
				w.wantServed("1", "2")
				check.Equal(t, 2, w.storedFiles(time.January)+w.storedFiles(time.March), "the files")
				// The policy may purge a row before the TTL takes it, so its place differs between faults.
				check.Equal(t, int64(2), w.rowsOf(trail.TTL), "the rows that the trail has for the TTL")
			})
		})
	}
}
