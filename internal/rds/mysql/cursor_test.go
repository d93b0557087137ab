package mysql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sandbox/check"
)

var mayDay = rds.DayOf(time.Date(2025, time.May, 1, 0, 0, 0, 0, time.UTC))

type copied struct {
	rds.Range
	rowfile.Fingerprint
}

// export cuts the first of May into chunks of three rows.
func export(t *testing.T, s source, rows rds.Selection, skipped ...rds.Range) (chunks []copied) {
	t.Helper()
	cursor := s.Export(rows, time.Second)
	defer cursor.Close(t.Context())
	check.NoError(t, cursor.Seek(mayDay, check.Must(s.Survey(t.Context(), rows, mayDay, mayDay.Next())), skipped))
	for cursor.More() {
		var read rowfile.Fingerprint
		within, err := cursor.Next(t.Context(), rds.ChunkSize{Wanted: 3, Max: 3}, read.Add)
		if errors.Is(err, rds.ErrReadAgain) {
			continue
		}
		check.NoError(t, err)
		if read.Rows > 0 {
			chunks = append(chunks, copied{within, read})
		}
	}
	return chunks
}

func purge(t *testing.T, s source, rows rds.Selection, parts ...rds.Part) (taken rowfile.Fingerprint) {
	t.Helper()
	check.NoError(t, s.conn.inTransaction(t.Context(), func() (err error) {
		taken, err = transaction{s.inspector}.Delete(t.Context(), rows, parts)
		return err
	}))
	return taken
}

func TestChunksShareNoRowAndMissNone(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]struct{ definition, value string }{
		"an integer past 2^53":        {"k BIGINT UNSIGNED PRIMARY KEY", "18446744073709551600 + n"},
		"a text that ignores case":    {"k VARCHAR(9) CHARACTER SET latin1 PRIMARY KEY", "IF(n % 2, CHAR(65 + n), CHAR(97 + n))"},
		"bytes":                       {"k BINARY(2) PRIMARY KEY", "CHAR(255 - 16 * n)"},
		"the time and another column": {"k DECIMAL(30, 2), PRIMARY KEY (at, k)", "n / -4"},
		"a FLOAT":                     {"k FLOAT PRIMARY KEY", "16777200 + n"},
		"none":                        {"k POINT", "POINT(n, n)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, db := newSource(t, "CREATE TABLE t (at DATETIME(3), "+key.definition+", KEY (at))",
				fmt.Sprintf(`INSERT INTO t WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 14)
					SELECT '2025-05-01' + INTERVAL (n > 0) + (n > 8) + (n > 9) + (n > 11) SECOND, %s FROM numbers`, key.value))
			rows := selectionOf(t, s)

			chunks := export(t, s, rows)
			check.Equal(t, 5, len(chunks), "the chunks")
			again := export(t, s, rows, chunks[3].Range, chunks[0].Range, chunks[2].Range)
			check.Equal(t, []copied{chunks[1], chunks[4]}, again, "the chunks between some others")

			byIdentity := rows
			byIdentity.Skipped = map[period.Period][]rds.Range{mayDay.Next(): nil}
			for i, c := range chunks {
				check.Equal(t, c.Fingerprint, purge(t, s, []rds.Selection{rows, byIdentity}[i%2], rds.Part{Day: mayDay, Range: c.Range}))
			}
			check.Equal(t, [][]string{{"0"}}, db.Query("SELECT COUNT(*) FROM t"))
		})
	}
}

// watchedConn shows what the client sends before the server gets it.
type watchedConn struct {
	net.Conn
	watch func(packet []byte)
}

func (c watchedConn) Write(packet []byte) (int, error) {
	c.watch(packet)
	return c.Conn.Write(packet)
}

func watchedSession(t *testing.T, s source, watch func(packet []byte)) *conn {
	t.Helper()
	config := check.Must(configure(t.Context(), check.Must(s.login(t.Context()))))
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		plain, err := new(net.Dialer).DialContext(ctx, network, address)
		return watchedConn{plain, watch}, err
	}
	session := check.Must(dial(t.Context(), config))
	t.Cleanup(session.close)
	check.NoError(t, session.prepareSession(t.Context()))
	return session
}

func TestNoRowIsSentTwiceIfOthersAreDeletedDuringACut(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE t (id INT PRIMARY KEY, at DATE, KEY (at))",
		"INSERT INTO t WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 9) SELECT n, '2025-05-01' FROM numbers")
	var sent rowfile.Fingerprint
	c := cursor{rows: selection(selectionOf(t, s)), lockTimeout: time.Second}
	c.conn = watchedSession(t, s, func(packet []byte) {
		if isAboutOneTime := bytes.Contains(packet, []byte(`("at") IN (`)); isAboutOneTime && sent.Rows > 0 {
			db.Exec("DELETE FROM t WHERE id > 4")
		}
	})
	check.NoError(t, c.Seek(mayDay, []rds.RangeCount{{}}, nil))
	for c.More() {
		_, err := c.Next(t.Context(), rds.ChunkSize{Wanted: 3, Max: 3}, sent.Add)
		check.NoError(t, err)
	}
	check.Equal(t, 4, sent.Rows, "the rows that were sent")
}

func TestEqualRowsOfATableWithNoKeyStayTogether(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t, "CREATE TABLE t (at DATE, note JSON)", "INSERT INTO t VALUES ('2025-05-01', '1'), ('2025-05-01', NULL)", "INSERT INTO t SELECT * FROM t", "INSERT INTO t SELECT * FROM t")
	chunks := export(t, s, selectionOf(t, s))
	check.Equal(t, []int64{4, 4}, []int64{chunks[0].Rows, chunks[1].Rows})

	cursor := s.Export(selectionOf(t, s), time.Second)
	defer cursor.Close(t.Context())
	err := cursor.Seek(mayDay, []rds.RangeCount{{}}, nil)
	for try := 0; try < 9 && (err == nil || errors.Is(err, rds.ErrChunkFull)); try++ {
		_, err = cursor.Next(t.Context(), rds.ChunkSize{Wanted: 3, Max: 3}, func(rowfile.Row) error { return rds.ErrChunkFull })
	}
	check.Error(t, err, "more equal rows than fit in one file")
}

func TestRowsOfACounterAreReadByItsRange(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, at DATE, KEY (at))",
		`INSERT INTO t WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1500)
			SELECT 18446744073709000000 + n, IF(n % 5, '2025-05-01', '2025-06-01') FROM numbers`)
	rows := selectionOf(t, s)
	check.Equal(t, primaryIndex, check.Must(s.planScan(t.Context(), selection(rows), selection(rows).within(mayDay, extent{}))).index)
	check.Equal(t, 1200, purge(t, s, rows, rds.Part{Day: mayDay, Range: extent{}.asRange()}).Rows)
	check.Equal(t, [][]string{{"2025-06-01", "300"}}, db.Query("SELECT at, COUNT(*) FROM t GROUP BY at"))
}
