package archive_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
)

func TestAQueueErasesEachSubjectFromEveryTableAndAgainIfTheyComeBack(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		w.keepVersions()
		w.exec("CREATE TABLE profiles (id INTEGER, person CHAR(12))",
			"INSERT INTO profiles VALUES (1, '"+ann+"'), (2, '"+bob+"'), (3, ''), (4, NULL), (5, '0"+cyd+"')", "INSERT INTO events VALUES (33, '2025-05-10', "+cyd+")")
		w.list("profiles", "person")
		w.converge()
		w.convergeQueue()

		w.request(ann, ann, "", "  ", "0"+cyd, cyd+".0", "99999999999999999999999", "o''brien", strings.Repeat("7", 1025))
		w.exec("INSERT INTO requests VALUES (NULL)")
		w.ResetHistory()
		plan := w.planQueue()
		check.Contains(w.t, plan.Preview, "ERASE 6 rows", "5 new subjects", "1 hot, 3 archived", "2 hot")
		check.Contains(w.t, plan.Warnings, "ignores 4 rows of public.requests", "can find no row of 3 new subjects in public.events")
		check.NoError(w.t, w.erase())
		w.wantNoSubjectIn(append(w.Statements(), fmt.Sprint(plan))...)
		w.wantServed("1", "2", "3", "4", "21", "24", "33")
		w.wantIDs("profiles", "2", "3", "4")
		w.wantFiles(2)
		w.exec("DELETE FROM requests WHERE who <> '" + ann + "'")
		w.wantStanding(status.Waiting, "1 complete", "forget the subjects")
		check.Equal(w.t, 0, w.archiveReads(func() { check.Equal(w.t, nil, w.run(), "the run's failures") }), "the reads of a run with no new request")
		w.wantProgress(ann, "")
		w.wantStanding(status.OnTime, "Each who in public.requests is erased from public.events and public.profiles")

		// A sync brings Ann back, and the policy archives one of the rows before the queue has run.
		w.exec("INSERT INTO events VALUES (15, '2025-02-10', "+ann+"), (5, '2025-02-10', NULL), (16, NULL, "+ann+")", "INSERT INTO profiles VALUES (6, '"+ann+"')")
		w.converge()
		january := w.file(time.January)
		w.ResetHistory()
		check.Equal(w.t, nil, w.run(), "the run's failures")
		check.Equal(w.t, false, slices.ContainsFunc(w.Calls(), func(c sandbox.Call) bool { return c.Operation == "GetObject" && c.Key == january }), "whether January was read again")
		w.wantServed("1", "2", "3", "4", "5", "21", "24", "33")
		w.wantIDs("profiles", "2", "3", "4")
		w.wantIdle()

		w.request(bob)
		w.rule.Suspended = true
		check.NoError(w.t, w.erase())
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.rule.Suspended = false
		check.NoError(w.t, w.queues.destroyQueue(w.config, w.rule))
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantHot("4", "24")
		w.wantProgress("", "")
	})
}

func TestAQueueErasesOnlySubjectsThatWereCountedAndAreStillRequested(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		w.converge()
		w.request(ann, bob)
		w.rule.MaxSubjects = 1
		w.wantRefusal("has 2 new subjects", "set max_subjects = 2")
		check.Error(w.t, w.erase(), "max_subjects")
		w.rule.MaxSubjects = 2
		w.exec("DELETE FROM requests")
		check.Equal(w.t, nil, w.run(), "the failures of a run after a create that failed")

		w.request(cyd)
		saved := w.bound()
		w.request(ann)
		check.Error(w.t, w.queues.applyQueue(w.config, w.rule, saved, quiet), "2 subjects is not complete", "have arrived since they were counted")
		w.wantHot("4", "14", "24")

		// Ann's request is withdrawn, and Bob's arrives, once the hot rows are about to go.
		err := w.eraseStalled("deleting", func() {
			w.exec("DELETE FROM requests WHERE who = '" + ann + "'")
			w.request(bob)
		})
		check.Error(w.t, err, "1 subject is not complete")
		w.wantProgress(cyd, "")
		w.wantServed("1", "2", "3", "4", "11", "12", "13", "21", "24")

		// A plan that has counted one new subject does not take another in its place.
		saved = w.bound()
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.request(ann)
		check.Error(w.t, w.queues.applyQueue(w.config, w.rule, saved, quiet), "1 subject is not complete")
		w.wantServed("1", "2", "3", "4", "11", "12", "13")

		// The number of a batch that was emptied is not given again, or its marks would pass for those of the next.
		w.exec("DELETE FROM requests")
		w.convergeQueue()
		w.request(ann)
		w.convergeQueue()
		w.wantServed("1", "2", "3", "4")
	})
}

func TestAQueueIsOverdueOnlyIfNothingHasLookedAtItsRequests(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		w.suspended = true
		w.converge()
		w.convergeQueue()
		w.wantProgress("", "") // The table is there to be granted, and belongs to the user of the apply.

		w.now = today.AddDate(0, 0, 31)
		w.request(ann)
		w.wantStanding(status.Overdue, "1 waiting")
		w.exec("UPDATE requests SET who = NULL")
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.request(ann)
		w.wantStanding(status.Waiting, "1 waiting", "queue ignores 1 request")
	})
}

func TestAQueueRefusesAKeyThatTiesARequestToItsSubjectsRow(t *testing.T) {
	forEachEngine(t, func(box *world) {
		w := newQueueWorld(box)
		w.converge()
		w.exec("CREATE TABLE people (id INTEGER PRIMARY KEY)", "DROP TABLE requests", "CREATE TABLE requests (who INTEGER REFERENCES people (id))")
		w.rule.Tables = []queue.Listed{{Table: public("people"), Column: "id"}}
		w.wantRefusal("a request must outlast the row of its subject", "drop that key")
	})
}

func TestFrozenSlicesAreRetrievedTogetherAndOnlySoOften(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		w.letSmallFilesFreeze()
		w.tiers = tierAfter(120, bucket.DeepArchive)
		w.converge()
		freeze := func() { w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 30), w.Bucket) }
		freeze()
		w.request(ann)
		check.Contains(w.t, w.planQueue().Preview, "ERASE up to 6 rows", "needs the files of 2025-01-10 of public.events back from Glacier")
		check.Error(w.t, w.erase(), "waits for S3, which is retrieving 2025-01-10")
		w.wantProgress("", ann)
		w.wantIdle()
		w.S3Server().FinishRestores(w.Bucket)
		w.convergeQueue()

		freeze()
		w.request(bob)
		w.ResetHistory()
		check.Error(w.t, w.erase(), "waits for the next retrieval of 2025-01-10", "retrieve_every is 7 days")
		check.Equal(w.t, 0, w.Count(sandbox.S3, "RestoreObject"), "the retrievals")
		w.wantProgress(ann, bob)
		w.wantIdle()
		w.wantStanding(status.Waiting, "1 complete, 1 waiting", "waits for the next retrieval")

		w.now = today.AddDate(0, 0, 31)
		w.wantStanding(status.Overdue, "older than 30 days")
		check.Error(w.t, w.erase(), "waits for S3")
		w.S3Server().FinishRestores(w.Bucket)
		w.convergeQueue()
		w.wantProgress(ann+" "+bob, "")
		check.Equal(w.t, 1, w.versions(time.January), "the files of January")
	})
}

func TestACopyLosesItsMatchesWithTheTableAndIsNeverStranded(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		w.copyOnly = true
		w.key = []sqlname.Identifier{"id"}
		w.converge()
		w.exec("UPDATE events SET person = " + ann + " WHERE id = 2")
		w.request(ann)
		check.Error(w.t, w.erase(), "waits to erase 2 hot rows", "2025-03-10")
		w.wantHot("1", "2", "3", "4", "12", "21", "24")
		w.wantProgress("", ann)

		w.converge()
		w.convergeQueue()
		w.copyOnly = false
		w.converge()
		w.wantStranded(false)
		w.wantServed("1", "3", "4", "21", "24")
		w.wantFiles(1)
	})
}

// A total that kept the erased rows would hide the reload of as many.
func TestDeletingForGoodLowersTheTotalsOfAPolicyWithACondition(t *testing.T) {
	forEachEngine(t, func(box *world) {
		w := newQueueWorld(box)
		// Each month has a row that is to come back, one that stays hot, and one to delete: archived or hot, by the queue, an erasure or a TTL.
		var rows []string
		for month, note := range []string{"closed", "open", "closed", "open"} {
			rows = append(rows, fmt.Sprintf("(1%[1]d, '2025-0%[1]d-10', 'closed'), (2%[1]d, '2025-0%[1]d-10', 'open'), (3%[1]d, '2025-0%[1]d-10', '%[2]s')", month+1, note))
		}
		rows = append(rows, "(15, '2024-11-10', 'closed'), (25, '2024-11-10', 'open'), (35, '2024-11-10', 'closed')",
			"(16, '2024-12-10', 'closed'), (26, '2024-12-10', 'open'), (36, '2024-12-10', 'open')")
		w.reload(keyedNotes, strings.Join(rows, ", "))
		w.setWhere("note = 'closed'")
		w.converge()
		w.rule.Tables[0].Column = "id"
		w.request("31", "32")
		w.convergeQueue()
		check.NoError(w.t, box.erase(erasing("id", "33", "34")))
		w.convergeTTL(keepFor("events", 1, "id IN (35, 36)"))

		w.insert("(15, '2024-11-10', 'reopened'), (16, '2024-12-10', 'reopened')")
		check.Contains(w.t, w.plan().Problems, "2024-11-10", "2024-12-10")
		w.exec("DELETE FROM events WHERE note = 'reopened'")
		w.insert("(11, '2025-01-10', 'reopened'), (12, '2025-02-10', 'reopened'), (13, '2025-03-10', 'reopened'), (14, '2025-04-10', 'reopened')")
		check.Contains(w.t, w.plan().Problems, "2025-01-10", "2025-02-10", "2025-03-10", "2025-04-10", "set key")
	})
}

func TestAQueueTakesChildrenFirstAndLeavesNoOrphan(t *testing.T) {
	forEachEngine(t, func(box *world) {
		family := newFamilyWorld(box)
		family.members = family.members[:2]
		w := newQueueWorld(box)
		w.exec("ALTER TABLE orders ADD COLUMN person BIGINT", "ALTER TABLE lines ADD COLUMN person BIGINT",
			"UPDATE orders SET person = "+ann+" WHERE id IN (1, 4)", "UPDATE lines SET person = "+ann+" WHERE order_id = 1",
			"CREATE TABLE accounts (id INTEGER PRIMARY KEY)", "CREATE TABLE visits (id INTEGER, person INTEGER REFERENCES accounts (id))",
			"INSERT INTO accounts VALUES ("+ann+"), (5)", "INSERT INTO visits VALUES (1, "+ann+"), (2, 5)")
		family.converge()
		w.request(ann)
		w.rule.Tables = nil
		w.list("accounts", "id")
		w.list("orders", "person")
		w.list("visits", "person")
		w.wantRefusal("the rows of public.lines take their time from public.orders")

		w.list("lines", "person")
		check.Contains(w.t, w.planQueue().Preview, "ERASE 5 rows")
		check.Error(w.t, w.erase(), "other rows refer to 1 hot row of public.orders")
		family.wantServed("2 3 4 21 31 32 41")
		w.wantIDs("accounts", "5")
		w.wantProgress("", ann)
		w.wantIdle()

		w.exec("UPDATE lines SET person = " + ann + " WHERE id = 41")
		check.Contains(w.t, w.planQueue().Preview, "ERASE 2 rows")
		w.convergeQueue()
		family.converge()
		family.wantServed("2 3 21 31 32")
	})
}

// The policy would copy such a row again, and the queue rewrite that copy, in every run.
func TestACopyKeepsTheRowsThatOthersReferToForAsLongAsTheTable(t *testing.T) {
	box, _ := inDatabaseOnly(t)
	w := newQueueWorld(box)
	w.reload("CREATE TABLE events (id INTEGER PRIMARY KEY, happened_at TIMESTAMP)", "(1, '2025-01-10'), (2, '2025-01-10'), (3, '2025-01-10')")
	w.exec("CREATE TABLE carts (event INTEGER REFERENCES events)", "INSERT INTO carts VALUES (1)")
	w.copyOnly = true
	w.converge()
	w.rule.Tables[0].Column = "id"
	w.request("1", "2")
	check.Error(t, w.erase(), "other rows refer to 1 hot row")
	check.Equal(t, nil, w.run(), "the run's failures")
	w.wantProgress("2", "1")
	if !sandboxtest.OnlyMySQL() {
		check.Equal(t, nil, w.queues.column("SELECT tablename FROM pg_stats WHERE attname = 'subject'"), "the tables whose statistics have subjects")
	}
	w.wantIdle()
	check.Equal(t, nil, w.plan().Pending, "the policy's plan")

	w.exec("DELETE FROM carts")
	w.convergeQueue()
	w.copyOnly = false
	w.converge()
	w.wantStranded(false)
	w.wantServed("3")
}

func TestAQueueTakesAllTheTablesOfAPatternAndEndsWithAnAdoption(t *testing.T) {
	t.Parallel()
	box := sandboxtest.New(t)
	e := newWarehouse(t, box).(inWarehouse)
	w := newQueueWorld(&world{World: box, t: t, config: config{now: today}, engine: e})
	w.exec("CREATE TABLE log_2025_01_10 (id INTEGER, happened_at TIMESTAMP)", "INSERT INTO log_2025_01_10 VALUES (1, '2025-01-10'), (11, '2025-01-10')",
		"CREATE TABLE log_2025_06_10 (LIKE log_2025_01_10)", "INSERT INTO log_2025_06_10 VALUES (2, '2025-06-10'), (11, '2025-06-10')",
		"CREATE TABLE log_2025_06_11 (LIKE log_2025_01_10)", "INSERT INTO log_2025_06_11 VALUES (11, '2025-06-11')")
	pattern := public("log_{yyyy}_{mm}_{dd}")
	archiveIn := func(e inWarehouse, adopt string) error {
		j := e.job(config{now: today, renamed: pattern, adopt: adopt})
		j.table.Source.IsPattern = true
		j.policy.Purge = redshift.PurgeDropTable
		check.NoError(t, j.External().ApplySchema(t.Context(), j.schema))
		if err := j.ApplyTable(t.Context(), j.table); err != nil {
			return err
		}
		return errors.Join(j.ApplyView(t.Context(), j.table, j.view), j.ApplyPolicy(t.Context(), j.table, j.policy, j.before))
	}
	check.NoError(t, archiveIn(e, ""))
	w.request("11")
	w.rule.Tables = []queue.Listed{{Table: public("log_2025_06_10"), Column: "id"}}
	w.wantRefusal("list that pattern in its place")
	w.rule.Tables[0].Table = pattern

	// A compaction has stopped between its TRUNCATE and its APPEND.
	const staging = "log_2025_06_11_retention_append"
	w.exec("CREATE TABLE "+staging+" AS SELECT * FROM log_2025_06_11", "DELETE FROM log_2025_06_11")
	check.Error(t, w.erase(), "The rows of public.log_2025_06_11 are in public."+staging)
	w.wantProgress("", "11")
	w.exec("INSERT INTO log_2025_06_11 SELECT * FROM "+staging, "DROP TABLE "+staging)
	w.convergeQueue()
	w.wantServed("1", "2")

	clone := e.clone().(inWarehouse)
	check.NoError(t, archiveIn(clone, firstMatch(t, `adopt = "(\w+)"`, archiveIn(clone, ""))))
	w.engine = clone
	w.request("2")
	check.Equal(t, nil, w.run(), "the run's failures")
	w.wantServed("1", "2")
}

// The queue takes a hot row and its copy, rewrites a purged slice, and erases from a table with no archive.
func TestSweepQueue(t *testing.T) {
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 1, func(t *testing.T, trial *faulttest.Trial) {
				w := newQueueWorld(newWorld(t, start, config{now: today.AddDate(0, -3, 0)}))
				w.keepVersions()
				w.exec(createNotes, "INSERT INTO events VALUES (1, '2025-01-10', 'a'), (11, '2025-01-10', 'zzann'), (2, '2025-03-10', 'b'), (12, '2025-03-10', 'zzbob')",
					"CREATE TABLE profiles (id INTEGER, note VARCHAR(9))", "INSERT INTO profiles VALUES (1, 'a'), (11, 'zzann')")
				check.NoError(t, w.apply())
				w.now = today
				w.copyOnly = true
				check.NoError(t, w.apply())
				w.rule.Tables[0].Column = "note"
				w.list("profiles", "note")
				w.request("zzann", "zzbob")
				versionsWithSubjects := func() []string { return slices.Concat(w.versionsWith("zzann"), w.versionsWith("zzbob")) }
				check.Contains(t, versionsWithSubjects(), ".parquet")

				overtake := w.unlessLocked(func() error { return w.erase() })
				err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.erase(option) }, overtake)
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				if w.bound().LastBatch > 0 && len(w.queues.column("SELECT subject FROM "+w.ownTables().Progress.SQL()+" WHERE completed_at IS NOT NULL")) > 0 {
					w.wantHot("2")
					check.Equal(t, nil, versionsWithSubjects(), "the versions with a subject who is complete")
				}

				// The policy goes first, so that it would find any row that seems to have vanished.
				w.copyOnly = false
				if err := w.apply(); !errors.Is(err, ledger.ErrOvertaken) {
					check.NoError(t, err)
				}
				w.converge()
				w.convergeQueue()
				w.wantServed("1", "2")
				w.wantIDs("profiles", "1")
				w.wantProgress("zzann zzbob", "")
				check.Equal(t, nil, versionsWithSubjects(), "the versions with a subject")
			})
		})
	}
}
