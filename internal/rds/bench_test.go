package rds_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
)

const benchTable = `
CREATE TABLE issuance (
	id bigint NOT NULL, created_at timestamptz NOT NULL, account_id uuid NOT NULL, status text NOT NULL, quantity integer,
	amount numeric(12,2), settled boolean, reference text, attributes jsonb);
INSERT INTO issuance SELECT n, '2025-01-01Z'::timestamptz + n * interval '28800 microseconds', md5((n %% 50000)::text)::uuid,
	(ARRAY['issued', 'redeemed', 'expired', 'void'])[1 + abs(hashint8(n)) %% 4], CASE WHEN n %% 10 > 0 THEN abs(hashint8(n + 1)) %% 1000 END,
	abs(hashint8(n + 2)) %% 1000000 / 100.0, n %% 3 = 0, md5(n::text), jsonb_build_object('channel', 'web', 'batch', n / 1000)
FROM generate_series(0::bigint, %d - 1) n;
ALTER TABLE issuance ADD PRIMARY KEY (id);
CREATE INDEX ON issuance (created_at)`

// asPartition makes the benchmark's table the one due partition of another.
const asPartition = `
ALTER TABLE issuance RENAME TO due;
CREATE TABLE issuance (LIKE due) PARTITION BY RANGE (created_at);
ALTER TABLE issuance ATTACH PARTITION due FOR VALUES FROM ('2025-01-01Z') TO ('2025-06-01Z');
CREATE TABLE newest PARTITION OF issuance FOR VALUES FROM ('2025-06-01Z') TO (MAXVALUE);
CREATE INDEX ON issuance (created_at)`

// benchRounds is the number of rounds of which each figure is the median. The things that are compared take turns.
func benchRounds(b *testing.B) int {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("RETENTION_BENCH_ROUNDS"), "3"))
	if err != nil || rounds < 1 {
		b.Fatal("ROUNDS must be a whole number above zero.")
	}
	return rounds
}

// cost is what one measured thing took.
type cost struct {
	wall, client, server time.Duration
	// s3 is the CPU time of the sandbox, and peak the most memory, of a whole job.
	s3   time.Duration
	peak int64
}

// BenchmarkPostgreSQL prints its own table, and is run by make bench-rds. It reads /proc, and so needs Linux.
func BenchmarkPostgreSQL(b *testing.B) {
	rows, err := strconv.ParseInt(cmp.Or(os.Getenv("RETENTION_BENCH_ROWS"), "3000000"), 10, 64)
	if err != nil || os.Getenv("RETENTION_BENCH_BINARY") == "" {
		b.Skip("Run this with make bench-rds, and a whole number in ROWS.")
	}
	w := newWorld(b, fmt.Sprintf(benchTable, rows), "VACUUM ANALYZE issuance", "CHECKPOINT")
	w.client.ChunkRows = rds.DefaultChunkRows

	var floors, counts, exports, bareDeletes, deletes, drops []cost
	var files []ledger.Slice
	for round := range benchRounds(b) {
		floors = append(floors, w.measurePSQL("COPY issuance TO STDOUT (FORMAT binary)"))
		count, export := w.measureExport(rows)
		counts, exports = append(counts, count), append(exports, export)
		w.inClone(func(clone *world) {
			bareDeletes = append(bareDeletes, clone.measurePSQL("COPY (DELETE FROM issuance RETURNING *) TO STDOUT (FORMAT binary)"))
		})
		w.inClone(func(clone *world) {
			deletes = append(deletes, clone.measureJob(fmt.Sprint("delete", round), rds.PurgeDelete, rows))
			files = clone.ledger().Slices(ledger.Purged)
		})
		w.inClone(func(clone *world) {
			clone.db.Exec(asPartition)
			drops = append(drops, clone.measureJob(fmt.Sprint("drop", round), rds.PurgeDropPartition, rows))
			clone.wantDropped(fmt.Sprint("due:", rows))
		})
	}

	floor := median(floors)
	fmt.Printf("\n| %s | Wall, s | Times the floor | Client CPU, s | Server CPU, s | S3 CPU, s | Peak memory, MiB |\n|---|---|---|---|---|---|---|\n", report.Count(rows, "row"))
	printCost("The floor: `COPY` by `psql`", floors, floor)
	printCost("`DELETE … RETURNING` by `psql`", bareDeletes, floor)
	printCost("Counting what is due", counts, floor)
	printCost("Export to Parquet", exports, floor)
	printCost("Whole job, `delete`", deletes, floor)
	printCost("Whole job, `drop_partition`", drops, floor)
	var mebibytes float64
	for _, slice := range files {
		mebibytes += float64(slice.Bytes) / (1 << 20)
	}
	fmt.Printf("\nThe %s took %.0f MiB, which is %.1f MiB for 500,000 rows.\n\n", report.Count(len(files), "file"), mebibytes, mebibytes*500_000/float64(rows))
	b.ReportMetric(0, "ns/op")
}

// printCost gives the median round, and the most memory of any.
func printCost(name string, rounds []cost, floor cost) {
	c := median(rounds)
	ofJob := " |"
	if peak := slices.MaxFunc(rounds, func(a, b cost) int { return cmp.Compare(a.peak, b.peak) }).peak; peak > 0 {
		ofJob = fmt.Sprintf(" %.2f | %d", c.s3.Seconds(), peak>>20)
	}
	fmt.Printf("| %s | %.2f | %.2f | %.2f | %.2f |%s |\n", name, c.wall.Seconds(), float64(c.wall)/float64(floor.wall), c.client.Seconds(), c.server.Seconds(), ofJob)
}

// inClone works on a copy of the database, which then goes.
func (w *world) inClone(work func(*world)) {
	clone := *w
	clone.client.Tables = slices.Clone(w.client.Tables)
	clone.use(w.db.Clone(w.Name + "_clone"))
	defer clone.db.Drop()
	work(&clone)
}

func (w *world) measurePSQL(statement string) cost {
	return w.measure(func() time.Duration {
		cpu, _ := w.spawn("psql", "--no-psqlrc", "-h", w.db.Host, "-p", strconv.Itoa(w.db.Port), "-U", w.db.User, "-d", w.db.Name, "-c", statement)
		return cpu
	})
}

// measureJob times the run command on a new archive, and then frees its files.
func (w *world) measureJob(client string, purge rds.Purge, rows int64) cost {
	w.client.Client = client
	w.table().Purge = purge
	check.NoError(w.t, w.process().Declare(w.t.Context(), w.client))
	var peak int64
	sandbox := ownCPU()
	job := w.measure(func() (cpu time.Duration) {
		cpu, peak = w.spawn(os.Getenv("RETENTION_BENCH_BINARY"), "run", "--location", w.Location(""), "--client", client)
		return cpu
	})
	job.s3, job.peak = ownCPU()-sandbox, peak
	check.Equal(w.t, "0", w.db.Query("SELECT count(*) FROM issuance")[0][0], "the rows that stayed")
	purged := w.ledger().Slices(ledger.Purged)
	check.Equal(w.t, rows, ledger.RowsOf(purged), "the rows that were archived")
	for _, slice := range purged {
		check.NoError(w.t, bucket.New(w.AWS).Delete(w.t.Context(), w.client.Folder(), issuance.String()+"/"+rds.RowsPath(slice.SliceID)))
	}
	return job
}

func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[len(costs)/2]
}

// measureExport makes the very files that a run would, and throws them away.
func (w *world) measureExport(want int64) (count, export cost) {
	inProcess := func(work func() error) cost {
		return w.measure(func() time.Duration {
			began := ownCPU()
			check.NoError(w.t, work())
			return ownCPU() - began
		})
	}
	var days []rds.HotDay
	count = inProcess(func() (err error) {
		days, err = w.process().DueDays(w.t.Context(), w.client, rds.DayOf(today))
		return err
	})
	var exported int64
	export = inProcess(func() (err error) {
		exported, err = w.process().ExportAndDiscard(w.t.Context(), w.client, days)
		return err
	})
	if exported != want {
		w.t.Fatalf("exported %d rows of %d", exported, want)
	}
	return count, export
}

// measure times work, which gives its own CPU time.
func (w *world) measure(work func() time.Duration) (c cost) {
	server, began := w.serverCPU(), time.Now()
	c.client = work()
	c.wall = time.Since(began)
	c.server = w.serverCPU() - server
	return c
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// serverCPU is the time of all the sessions that have ended.
func (w *world) serverCPU() (total time.Duration) {
	const childUserTicks, childSystemTicks, tick = 15, 16, 10 * time.Millisecond
	time.Sleep(200 * time.Millisecond) // A session ends just after its client does.
	lock, err := os.ReadFile(filepath.Join(w.db.Host, "data", "postmaster.pid"))
	check.NoError(w.t, err)
	stat, err := os.ReadFile("/proc/" + strings.Fields(string(lock))[0] + "/stat")
	check.NoError(w.t, err)
	for _, field := range []int{childUserTicks, childSystemTicks} {
		ticks, err := strconv.Atoi(strings.Fields(string(stat))[field])
		check.NoError(w.t, err)
		total += time.Duration(ticks) * tick
	}
	return total
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// spawn runs a program and drops its output. The peak is polled, since a child's rusage includes the memory of its parent.
func (w *world) spawn(program string, args ...string) (cpu time.Duration, peakBytes int64) {
	var log strings.Builder
	command := exec.CommandContext(w.t.Context(), program, args...)
	command.Env, command.Stderr = w.Env(), &log
	check.NoError(w.t, command.Start())
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				w.t.Fatalf("%s: %v\n%s", program, err, &log)
			}
			return command.ProcessState.UserTime() + command.ProcessState.SystemTime(), peakBytes
		case <-time.After(20 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid)) // It may just have ended.
			if match := highWater.FindSubmatch(status); match != nil {
				kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
				peakBytes = kilobytes << 10
			}
		}
	}
}
