package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
)

const (
	lockSchema = "SELECT pg_advisory_xact_lock(hashtextextended('retention', 0))"
	// IF NOT EXISTS would ask for the right to create a schema even where there is one.
	createSchema = "DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'retention') THEN CREATE SCHEMA retention; END IF; END $$"
)

const ledgerTables = `
CREATE TABLE IF NOT EXISTS retention.archives (source text PRIMARY KEY, format_version integer NOT NULL, token text NOT NULL, head jsonb NOT NULL);
CREATE TABLE IF NOT EXISTS retention.slices (
	source text NOT NULL, day date NOT NULL, run text NOT NULL, state text NOT NULL,
	row_count bigint NOT NULL, row_sum text NOT NULL, bytes bigint NOT NULL, files_digest text NOT NULL, columns_digest text NOT NULL,
	storage_class text NOT NULL, verified_at timestamptz NOT NULL, partition_oid bigint NOT NULL, first_address bigint NOT NULL, last_address bigint NOT NULL,
	PRIMARY KEY (source, day, run))`

const (
	selectHead   = "SELECT format_version, token, head FROM retention.archives WHERE source = $1"
	selectSlices = `SELECT day, run, state, row_count, row_sum, bytes, files_digest, columns_digest, storage_class, verified_at,
		partition_oid, first_address, last_address FROM retention.slices WHERE source = $1`
	deleteSlice = "DELETE FROM retention.slices WHERE source = $1 AND day = $2 AND run = $3"
	insertSlice = "INSERT INTO retention.slices VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)"
	// insertHead and swapHead change no row unless the head is still as it was read.
	insertHead   = "INSERT INTO retention.archives VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"
	swapHead     = "UPDATE retention.archives SET token = $2, head = $3 WHERE source = $1 AND token = $4"
	renameHead   = "UPDATE retention.archives SET source = $2 WHERE source = $1"
	renameSlices = "UPDATE retention.slices SET source = $2 WHERE source = $1"
	// deleteUnusedHead leaves a head that has slices, which then stops the rename.
	deleteUnusedHead = "DELETE FROM retention.archives WHERE source = $1 AND NOT EXISTS (SELECT FROM retention.slices WHERE source = $1 AND state <> 'discarded')"
	deleteDiscarded  = "DELETE FROM retention.slices WHERE source = $1 AND state = 'discarded'"
)

// ledgerParts says which of the two tables exist. They are made together, but someone may drop one.
type ledgerParts struct{ heads, slices bool }

func findLedgerParts(ctx context.Context, conn *pgx.Conn) (has ledgerParts, err error) {
	// Unlike to_regclass, this needs no right to the schema and never answers from a stale cache.
	const query = "SELECT count(*) FILTER (WHERE tablename = 'archives') > 0, count(*) FILTER (WHERE tablename = 'slices') > 0 FROM pg_tables WHERE schemaname = 'retention'"
	err = conn.QueryRow(ctx, query).Scan(&has.heads, &has.slices)
	return has, err
}

func createLedgers(ctx context.Context, conn *pgx.Conn) error {
	isThere := func() (bool, error) {
		has, err := findLedgerParts(ctx, conn)
		return has.heads && has.slices, err
	}
	return createOnce(ctx, conn, "the ledger", isThere, ledgerTables+";"+createTrail)
}

// createOnce runs statements in the schema retention, unless another process has run them.
func createOnce(ctx context.Context, conn *pgx.Conn, what string, isThere func() (bool, error), statements string) error {
	err := pgx.BeginFunc(ctx, conn, func(pgx.Tx) error {
		if _, err := conn.Exec(ctx, lockSchema); err != nil {
			return err
		}
		exists, err := isThere()
		if err != nil || exists {
			return err
		}
		_, err = conn.Exec(ctx, createSchema+";"+statements)
		return err
	})
	if err != nil {
		return fmt.Errorf("creating %s, for which this user needs USAGE and CREATE on a schema named retention, or the right to create it: %w", what, err)
	}
	return nil
}

func (s source) LoadLedger(ctx context.Context, table sqlname.Relation) (record rds.LedgerRecord, found bool, err error) {
	has, err := findLedgerParts(ctx, s.conn)
	if err != nil || has == (ledgerParts{}) {
		return record, false, err
	}
	err = pgx.BeginTxFunc(ctx, s.conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(pgx.Tx) (err error) {
		record, err = readLedger(ctx, s.conn, table, has)
		return err
	})
	if err != nil {
		return record, false, err
	}
	return record, record.Head != nil || len(record.Slices) > 0, nil
}

func readLedger(ctx context.Context, conn *pgx.Conn, table sqlname.Relation, has ledgerParts) (rds.LedgerRecord, error) {
	var record rds.LedgerRecord
	version := rds.LedgerVersion
	if has.heads {
		err := conn.QueryRow(ctx, selectHead, table.String()).Scan(&version, &record.Token, &record.Head)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return record, err
		}
	}
	if err := strictjson.CheckVersion(version, rds.LedgerVersion); err != nil || !has.slices {
		return record, err
	}
	rows, _ := conn.Query(ctx, selectSlices, table.String())
	var err error
	record.Slices, err = pgx.CollectRows(rows, scanSlice)
	return record, err
}

func scanSlice(row pgx.CollectableRow) (rds.SliceRecord, error) {
	var s ledger.Slice
	var day time.Time
	var e extent
	err := row.Scan(&day, &s.Run, &s.State, &s.Fingerprint.Rows, &s.Fingerprint.Sum, &s.Bytes, &s.FilesDigest, &s.ColumnsDigest, &s.Class, &s.VerifiedAt,
		&e.partition, &e.first, &e.last)
	if err != nil {
		return rds.SliceRecord{}, err
	}
	s.Period = period.Of(period.Day, day)
	return rds.SliceRecord{Slice: s, Range: e.asRange()}, nil
}

func (s source) ListLedgers(ctx context.Context) ([]rds.LedgerEntry, error) {
	has, err := findLedgerParts(ctx, s.conn)
	if err != nil || !has.heads {
		return nil, err
	}
	rows, _ := s.conn.Query(ctx, "SELECT source, head->>'location', coalesce(head->'legal_holds', head->'row_holds') IS NOT NULL FROM retention.archives ORDER BY 1")
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (entry rds.LedgerEntry, err error) {
		var table string
		if err := row.Scan(&table, &entry.Location, &entry.IsHeld); err != nil {
			return entry, err
		}
		entry.Table, err = rds.ParseRelation(table)
		return entry, err
	})
}

func writeLedger(ctx context.Context, conn *pgx.Conn, change rds.LedgerChange) error {
	table := change.Table.String()
	if change.RenamedFrom != (sqlname.Relation{}) {
		if err := renameLedger(ctx, conn, change.RenamedFrom, change.Table); err != nil {
			return fmt.Errorf("carrying the ledger of %s over to %s: %w", change.RenamedFrom, table, err)
		}
	}
	swapped, err := writeHead(ctx, conn, change)
	if err != nil {
		return fmt.Errorf("writing the ledger of %s: %w", table, err)
	}
	if swapped.RowsAffected() != 1 {
		return ledger.ErrOvertaken
	}
	var batch pgx.Batch
	for _, s := range change.Slices {
		e, err := parseExtent(s.Range)
		if err != nil {
			return err
		}
		batch.Queue(deleteSlice, table, s.Period.FirstDay(), s.Run)
		batch.Queue(insertSlice, table, s.Period.FirstDay(), s.Run, s.State, s.Fingerprint.Rows, s.Fingerprint.Sum, s.Bytes, s.FilesDigest, s.ColumnsDigest,
			s.Class, s.VerifiedAt, e.partition, e.first, e.last)
	}
	return conn.SendBatch(ctx, &batch).Close()
}

func writeHead(ctx context.Context, conn *pgx.Conn, change rds.LedgerChange) (pgconn.CommandTag, error) {
	if change.OldToken == "" {
		return conn.Exec(ctx, insertHead, change.Table.String(), rds.LedgerVersion, change.Token, change.Head)
	}
	return conn.Exec(ctx, swapHead, change.Table.String(), change.Token, change.Head, change.OldToken)
}

// renameLedger replaces an unused ledger that has the new name.
func renameLedger(ctx context.Context, conn *pgx.Conn, from, to sqlname.Relation) error {
	var batch pgx.Batch
	batch.Queue(deleteUnusedHead, to.String())
	batch.Queue(deleteDiscarded, to.String())
	batch.Queue(renameHead, from.String(), to.String())
	batch.Queue(renameSlices, from.String(), to.String())
	return conn.SendBatch(ctx, &batch).Close()
}
