package rds_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/postgres"
	"terraform-provider-retention/internal/rds/sources"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const addPartitionedKey = "ALTER TABLE issuance ADD PRIMARY KEY (id, created_at)"

// Each change comes after the partition was chosen and counted, and before its transaction.
func TestAChangeBeforeADropIsNeverLost(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	t.Parallel()
	for name, c := range map[string]struct {
		change, says  string
		rows, dropped []string
	}{
		"an update": {
			change: "UPDATE issuance SET note = 'new' WHERE id = 1", rows: []string{"1:new", "2:null", "3:", "4:d", "5:e"}, dropped: []string{"april:0", "may:0"},
		},
		"a row in another day": {
			change: "INSERT INTO issuance VALUES (6, '2025-05-20Z', 'late')", rows: append(allRows, "6:late"), dropped: []string{"april:0"},
		},
		"a new view": {change: "CREATE VIEW of_may AS TABLE may", says: "still has 1 empty partition", rows: allRows, dropped: []string{"april:0"}},
		"a new foreign key": {
			change: "CREATE TABLE claims (id int, at timestamptz, FOREIGN KEY (id, at) REFERENCES issuance); INSERT INTO claims VALUES (1, '2025-05-01Z')",
			says:   "still referred to", rows: allRows,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := partitionedWorld(t, slices.Concat(byMonth, []string{addPartitionedKey})...)
			err := w.apply(before("GetBucketLifecycleConfiguration", func() { w.db.Exec(c.change) }))
			if c.says == "" {
				check.NoError(t, err)
			} else {
				check.Error(t, err, c.says)
			}
			w.wantEachRowOnce(c.rows...)
			w.wantDropped(c.dropped...)
		})
	}
}

// The rows are as they were copied, so their fingerprint shows nothing.
func TestARowThatLeftTheSelectionAfterItsCopyKeepsItsPartition(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	t.Parallel()
	t.Run("where", func(t *testing.T) {
		w := partitionedWorld(t, slices.Concat(byMonth, []string{"CREATE TABLE closed AS SELECT id FROM issuance"})...)
		w.table().Where = check.Must(condition.Parse("id IN (SELECT id FROM public.closed)"))
		check.NoError(t, w.apply(before("GetBucketLifecycleConfiguration", func() { w.db.Exec("DELETE FROM closed WHERE id = 3") })))
		w.wantHot("3:", "5:e")
		w.wantEachRowOnce(allRows...)

		w.db.Exec("INSERT INTO closed VALUES (3)")
		w.converge()
		w.wantDropped("april:0", "may:1")
	})
	t.Run("key", func(t *testing.T) {
		w := partitionedWorld(t, byMonth...)
		w.table().Key = byID
		w.copy()
		w.db.Exec("INSERT INTO issuance VALUES (3, '2025-06-02Z', 'twin')")
		check.Error(t, w.purge(), "is null or not unique")
		w.wantHot("3:", "3:twin", "5:e")
	})
}

func TestADropReadsBackTheFilesOfAnEarlierRun(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	w.copy()
	w.rotLastOfMay()
	check.NoError(t, w.purge())
	w.wantDropped("april:0", "may:0")
	w.wantEachRowOnce(allRows...)
}

// That is what pg_partman's own retention does by default.
func TestAPartitionThatWasDetachedMeanwhileIsLeftAlone(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	check.NoError(t, w.apply(before("GetBucketLifecycleConfiguration", func() { w.db.Exec("ALTER TABLE issuance DETACH PARTITION may") })))
	check.SameItems(t, dueRows, w.hot("may"))
}

func TestAnUpdateThatCommitsUnderTheDropSurvives(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, slices.Concat(byMonth, []string{addPartitionedKey})...)
	w.copy()
	check.NoError(t, w.purgeAgainst("UPDATE issuance SET note = 'new' WHERE id = 2"))
	w.wantEachRowOnce("1:a", "2:new", "3:", "4:d", "5:e")
}

// A drop is not MVCC-safe, as the guide says. No write of such a transaction can be lost unseen.
func TestATransactionWithAnOlderSnapshotSeesThePartitionGone(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	old := w.db.Connect()
	check.NoError(t, old.Exec(t.Context(), "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").Close())
	w.converge()
	updated := check.Must(old.Exec(t.Context(), "UPDATE issuance SET note = 'new' WHERE id = 1").ReadAll())
	check.Equal(t, int64(0), updated[0].CommandTag.RowsAffected())
	check.Error(t, old.Exec(t.Context(), "INSERT INTO issuance VALUES (6, '2025-05-01Z', 'late')").Close(), "no partition of relation")
	w.wantEachRowOnce(allRows...)
}

func TestALongReaderMakesADropFallBackToDeletes(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	w.client.LockTimeout = 50 * time.Millisecond
	reader := w.db.Connect()
	check.NoError(t, reader.Exec(t.Context(), "BEGIN; TABLE issuance").Close())
	check.Error(t, w.apply(), "public.issuance still has 2 empty partitions", "public.april and public.may", "The next run tries again")
	w.wantHot("5:e")

	check.NoError(t, reader.Exec(t.Context(), "COMMIT").Close())
	w.converge()
	w.wantDropped("april:0", "may:0")
	w.wantEachRowOnce(allRows...)
}

func TestALongReaderIsNotWaitedForByEveryEmptyPartition(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, createPartitioned)
	for month := 1; month <= 6; month++ {
		w.db.Exec(partition(fmt.Sprint("month", month), fmt.Sprintf("2025-%02d-01Z", month), fmt.Sprintf("2025-%02d-01Z", month+1)))
	}
	w.client.LockTimeout = 50 * time.Millisecond
	check.NoError(t, w.db.Connect().Exec(t.Context(), "BEGIN; TABLE issuance").Close())
	var log strings.Builder
	e := rds.New(w.AWS, bucket.New(w.AWS), sources.All, slog.New(slog.NewTextHandler(&log, nil)))
	check.Error(t, e.ApplyArchive(t.Context(), w.client, w.client.CutoffsAt(today)), "still has 5 empty partitions")
	check.Equal(t, 3, strings.Count(log.String(), "not dropped"), "the tries")
}

func TestADropKeepsNoOneWaiting(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	ctx := t.Context()
	source := check.Must(postgres.Open(ctx, func(ctx context.Context) (rds.Login, error) { return w.client.Database.Login(ctx, w.AWS) }))
	defer source.Close(ctx)
	live := check.Must(source.Describe(ctx, issuance))
	ledgerTx := check.Must(source.BeginUnrecorded(ctx))
	tx := ledgerTx.(rds.PartitionTx)
	may := check.Must(tx.Partitions(ctx, rds.Selection{Description: live, Time: rds.TimeColumn{Column: live.Columns[1]}}))[1]
	check.NoError(t, ledgerTx.LockTable(ctx, issuance, time.Minute))
	check.NoError(t, tx.LockPartition(ctx, may, time.Minute))
	check.Equal(t, int64(4), check.Must(tx.FingerprintPartition(ctx, may, rds.Selection{Description: live})).Rows)
	w.db.Exec("SET lock_timeout = '1s'", "TABLE issuance", "INSERT INTO issuance VALUES (6, '2025-06-02Z', 'recent')")

	writer := w.db.Connect()
	var update errgroup.Group
	update.Go(func() error { return writer.Exec(ctx, "UPDATE issuance SET note = 'new' WHERE id = 5").Close() })
	w.db.Exec(`DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = 'may'::regclass AND mode = 'RowExclusiveLock'
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$`)
	_, errRead := tx.FingerprintPartition(ctx, may, rds.Selection{Description: live})
	for _, err := range []error{errRead, tx.DropPartition(ctx, may, time.Second)} {
		check.Error(t, err, "another session waits")
		check.Equal(t, true, errors.Is(err, rds.ErrLocked))
	}
	ledgerTx.Rollback(ctx)
	check.NoError(t, update.Wait())
}

func TestSweepDropPartition(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	sweep(t, operation{
		writeSample: 2, run: (*world).apply, always: eachRowOnce,
		prepare: func(w *world) {
			w.db.Exec(slices.Concat([]string{"DROP TABLE issuance"}, byMonth)...)
			w.table().Purge = rds.PurgeDropPartition
			w.client.ChunkRows = 3
		},
		done: func(w *world) { w.wantDropped("april:0", "may:4") },
	})
}

func TestADropWhoseCommitFailsLeavesThePartitionAndTheLedger(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	w.copy()
	w.db.Exec("CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END'",
		"CREATE CONSTRAINT TRIGGER trap AFTER INSERT ON retention.trail INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION die()")
	check.Error(t, w.apply(), "dropping partition public.may")
	w.wantHot(allRows...)
	w.wantEachRowOnce(allRows...)

	w.db.Exec("DROP TRIGGER trap ON retention.trail")
	w.converge()
	w.wantDropped("april:0", "may:4")
	w.wantEachRowOnce(allRows...)
}
