package rds_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// mysqlBenchRows has the columns of the PostgreSQL table. Like a real table, it goes on with rows that are not due: half as many.
const mysqlBenchRows = `
SET cte_max_recursion_depth = 4294967295;
CREATE TABLE seed (
	id BIGINT PRIMARY KEY, created_at DATETIME(6) NOT NULL, account_id BINARY(16) NOT NULL, status VARCHAR(16) NOT NULL, quantity INT,
	amount DECIMAL(12,2), settled BOOL, reference VARCHAR(64), attributes JSON, KEY (created_at));
INSERT INTO seed WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %[1]d * 1.5)
SELECT n, IF(n <= %[1]d, '2025-01-01', '2025-06-02') + INTERVAL n * 28800 MICROSECOND, UNHEX(LEFT(SHA2(n %% 50000, 256), 32)), ELT(1 + CRC32(n) %% 4, 'issued', 'redeemed', 'expired', 'void'),
	IF(n %% 10 > 0, CRC32(n + 1) %% 1000, NULL), CRC32(n + 2) %% 1000000 / 100, n %% 3 = 0, LEFT(SHA2(n, 256), 32), JSON_OBJECT('channel', 'web', 'batch', n DIV 1000) FROM numbers`

// mysqlBenchOptions log rows as RDS does, and keep the table in memory.
func mysqlBenchOptions(rows int64) []string {
	const bytesPerRow = 800
	pool := fmt.Sprint("--innodb-buffer-pool-size=", max(2<<30, rows*bytesPerRow))
	return []string{"--log-bin=binlog", pool, "--innodb-redo-log-capacity=1G", "--innodb-file-per-table=ON", "--innodb-stats-persistent=ON"}
}

// BenchmarkMySQL prints its own table, and is run by make bench-rds. It reads /proc, and so needs Linux.
func BenchmarkMySQL(b *testing.B) {
	rows, err := strconv.ParseInt(cmp.Or(os.Getenv("RETENTION_BENCH_ROWS"), "1000000"), 10, 64)
	if err != nil || os.Getenv("RETENTION_BENCH_BINARY") == "" {
		b.Skip("Run this with make bench-rds, and a whole number in ROWS.")
	}
	w := worldOn(b, sandboxtest.NewMySQLInstance(b, mysqlBenchOptions(rows)...), fmt.Sprintf(mysqlBenchRows, rows))
	w.client.ChunkRows = rds.DefaultChunkRows
	var peers, jobs []cost
	for round := range benchRounds(b) {
		peers = append(peers, w.measurePTArchiver(rows))
		jobs = append(jobs, w.measureMySQLJob(fmt.Sprint("round", round), rows))
	}
	peer := median(peers)
	fmt.Printf("\n| MySQL, %s | Wall, s | Times as fast | Client CPU, s | Server CPU, s | S3 CPU, s | Peak memory, MiB |\n|---|---|---|---|---|---|---|\n", report.Count(rows, "row"))
	for i, rounds := range [][]cost{peers, jobs} {
		c := median(rounds)
		peak := slices.MaxFunc(rounds, func(a, b cost) int { return cmp.Compare(a.peak, b.peak) }).peak
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.2f | %.2f | %d |\n", []string{"`pt-archiver` to a local file", "Whole job, `delete`"}[i],
			c.wall.Seconds(), float64(peer.wall)/float64(c.wall), c.client.Seconds(), c.server.Seconds(), c.s3.Seconds(), peak>>20)
	}
	b.ReportMetric(0, "ns/op")
}

// measurePTArchiver gives it --for-update, without which --bulk-delete takes rows that it has not written.
func (w *world) measurePTArchiver(rows int64) cost {
	file := filepath.Join(w.t.TempDir(), "rows.txt")
	c := w.measureOnMySQL("pt-archiver", "--no-version-check", "--source", fmt.Sprintf("S=%s,u=%s,D=%s,t=issuance", w.db.Host, w.db.User, w.db.Name),
		"--where", "created_at < '2025-06-01'", "--file", file, "--no-check-charset", "--for-update", "--bulk-delete", "--commit-each", "--buffer", "--limit", "50000")
	check.Equal(w.t, rows, int64(bytes.Count(check.Must(os.ReadFile(file)), []byte(`"web"}`+"\n"))), "the rows that pt-archiver wrote")
	check.NoError(w.t, os.Remove(file))
	return c
}

func (w *world) measureMySQLJob(client string, rows int64) cost {
	w.client.Client = client
	w.db.Exec("DROP TABLE IF EXISTS retention_archives, retention_slices")
	check.NoError(w.t, w.process().Declare(w.t.Context(), w.client))
	c := w.measureOnMySQL(os.Getenv("RETENTION_BENCH_BINARY"), "run", "--location", w.Location(""), "--client", client, "--as-of", today.Format(time.DateOnly))
	check.Equal(w.t, rows, ledger.RowsOf(w.ledger().Slices(ledger.Purged)), "the rows that were archived")
	return c
}

// measureOnMySQL runs a program on a fresh copy of the table. The server's time takes in its clean-up after the deletes, and the wall's does not.
func (w *world) measureOnMySQL(program string, args ...string) (c cost) {
	w.db.Exec("SET sql_log_bin = 0", "DROP TABLE IF EXISTS issuance", "CREATE TABLE issuance LIKE seed", "INSERT INTO issuance SELECT * FROM seed",
		"ANALYZE TABLE issuance", "RESET BINARY LOGS AND GTIDS")
	server := w.idleMySQLCPU()
	sandbox, began := ownCPU(), time.Now()
	c.client, c.peak = w.spawn(program, args...)
	c.wall, c.s3 = time.Since(began), ownCPU()-sandbox
	c.server = w.idleMySQLCPU() - server
	check.Equal(w.t, "0", w.db.Query("SELECT COUNT(*) FROM issuance WHERE created_at < '2025-06-01'")[0][0], "the due rows that stayed")
	return c
}

// idleMySQLCPU waits for the server to come to rest, and gives all the time that it has used.
func (w *world) idleMySQLCPU() time.Duration {
	const userTicks, systemTicks, tick = 13, 14, 10 * time.Millisecond
	pid := strings.TrimSpace(string(check.Must(os.ReadFile(w.db.Query("SELECT @@pid_file")[0][0]))))
	for last := -time.Hour; ; time.Sleep(time.Second) {
		stat := strings.Fields(string(check.Must(os.ReadFile("/proc/" + pid + "/stat"))))
		used := time.Duration(check.Must(strconv.Atoi(stat[userTicks]))+check.Must(strconv.Atoi(stat[systemTicks]))) * tick
		if used-last <= 3*tick {
			return used
		}
		last = used
	}
}
