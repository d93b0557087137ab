package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
)

const (
	selectHead   = "SELECT format_version, token, head FROM retention_archives WHERE source = ?"
	selectSlices = `SELECT day, run, state, row_count, row_sum, bytes, files_digest, columns_digest, storage_class, verified_at, row_range
		FROM retention_slices WHERE source = ?`
	listHeads = `SELECT source, JSON_UNQUOTE(JSON_EXTRACT(head, '$.location')), JSON_CONTAINS_PATH(head, 'one', '$.legal_holds', '$.row_holds')
		FROM retention_archives ORDER BY 1`
	replaceSlice = "REPLACE INTO retention_slices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
	// insertHead fails, and swapHead changes no row, unless the head is still as it was read.
	insertHead   = "INSERT INTO retention_archives VALUES (?, ?, ?, ?)"
	swapHead     = "UPDATE retention_archives SET token = ?, head = ? WHERE source = ? AND token = ?"
	renameHead   = "UPDATE retention_archives SET source = ? WHERE source = ?"
	renameSlices = "UPDATE retention_slices SET source = ? WHERE source = ?"
	// deleteUnusedHead leaves a head that has slices, which then stops the rename.
	deleteUnusedHead = "DELETE FROM retention_archives WHERE source = ? AND NOT EXISTS (SELECT 1 FROM retention_slices WHERE source = ? AND state <> 'discarded')"
	deleteDiscarded  = "DELETE FROM retention_slices WHERE source = ? AND state = 'discarded'"
)

func (s source) Begin(ctx context.Context, changes ...rds.LedgerChange) (rds.Tx, error) {
	if slices.ContainsFunc(changes, func(c rds.LedgerChange) bool { return c.OldToken == "" }) {
		if err := s.createOwnTables(ctx); err != nil {
			return nil, err
		}
	}
	tx, err := s.begin(ctx, changes)
	if !isCode(err, noSuchTable) {
		return tx, err
	}
	// Someone has dropped one of the ledger's tables.
	if err := s.createOwnTables(ctx); err != nil {
		return nil, err
	}
	return s.begin(ctx, changes)
}

func (s source) begin(ctx context.Context, changes []rds.LedgerChange) (rds.Tx, error) {
	t, err := s.beginPlain(ctx)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		if err := t.writeLedger(ctx, change); err != nil {
			t.Rollback(ctx)
			return nil, s.explainDenial(err)
		}
	}
	return t, nil
}

func (t transaction) writeLedger(ctx context.Context, change rds.LedgerChange) error {
	table := change.Table.String()
	if change.RenamedFrom != (sqlname.Relation{}) {
		if err := t.renameLedger(ctx, change.RenamedFrom.String(), table); err != nil {
			return fmt.Errorf("carrying the ledger of %s over to %s: %w", change.RenamedFrom, table, err)
		}
	}
	swapped, err := t.writeHead(ctx, change)
	if isCode(err, duplicateEntry) || err == nil && swapped != 1 {
		return ledger.ErrOvertaken
	}
	if err != nil {
		return fmt.Errorf("writing the ledger of %s: %w", table, err)
	}
	for _, s := range change.Slices {
		_, err := t.conn.exec(ctx, replaceSlice, table, s.Period.String(), string(s.Run), string(s.State), s.Fingerprint.Rows, s.Fingerprint.Sum, s.Bytes,
			s.FilesDigest, s.ColumnsDigest, string(s.Class), instant(s.VerifiedAt), string(s.Range))
		if err != nil {
			return fmt.Errorf("writing the ledger of %s: %w", table, err)
		}
	}
	return nil
}

func (t transaction) writeHead(ctx context.Context, change rds.LedgerChange) (int64, error) {
	if change.OldToken == "" {
		return t.conn.exec(ctx, insertHead, change.Table.String(), rds.LedgerVersion, change.Token, string(change.Head))
	}
	return t.conn.exec(ctx, swapHead, change.Token, string(change.Head), change.Table.String(), change.OldToken)
}

// renameLedger replaces an unused ledger that has the new name.
func (t transaction) renameLedger(ctx context.Context, from, to string) error {
	for _, step := range []struct {
		statement string
		args      []any
	}{{deleteUnusedHead, []any{to, to}}, {deleteDiscarded, []any{to}}, {renameHead, []any{to, from}}, {renameSlices, []any{to, from}}} {
		if _, err := t.conn.exec(ctx, step.statement, step.args...); err != nil {
			return err
		}
	}
	return nil
}

func (s source) LoadLedger(ctx context.Context, table sqlname.Relation) (record rds.LedgerRecord, found bool, err error) {
	existing, err := s.findOwnTables(ctx)
	if err != nil {
		return record, false, err
	}
	// The catalog leaves out a table that the user has no right to, and reading that one then fails.
	for _, name := range lists.Without([]sqlname.Identifier{headsTable, slicesTable}, existing) {
		exists, err := s.hasOwnTable(ctx, name)
		if err != nil {
			return record, false, err
		}
		if exists {
			existing = append(existing, name)
		}
	}
	if _, err := s.conn.exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return record, false, err
	}
	err = s.conn.inTransaction(ctx, func() (err error) {
		record, err = s.readLedger(ctx, table, existing)
		return err
	})
	if err != nil {
		return record, false, s.explainDenial(err)
	}
	return record, record.Head != nil || len(record.Slices) > 0, nil
}

func (s source) readLedger(ctx context.Context, table sqlname.Relation, existing []sqlname.Identifier) (rds.LedgerRecord, error) {
	var record rds.LedgerRecord
	version := rds.LedgerVersion
	if slices.Contains(existing, headsTable) {
		err := s.conn.scan(ctx, selectHead, []any{table.String()}, &version, &record.Token, &record.Head)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return record, err
		}
	}
	if err := strictjson.CheckVersion(version, rds.LedgerVersion); err != nil || !slices.Contains(existing, slicesTable) {
		return record, err
	}
	var r rds.SliceRecord
	var day time.Time
	fields := []any{(*instant)(&day), &r.Run, &r.State, &r.Fingerprint.Rows, &r.Fingerprint.Sum, &r.Bytes, &r.FilesDigest, &r.ColumnsDigest, &r.Class, (*instant)(&r.VerifiedAt), &r.Range}
	err := s.conn.each(ctx, selectSlices, []any{table.String()}, fields, func() error {
		r.Period = rds.DayOf(day)
		record.Slices = append(record.Slices, r)
		return nil
	})
	return record, err
}

func (s source) ListLedgers(ctx context.Context) ([]rds.LedgerEntry, error) {
	exists, err := s.hasOwnTable(ctx, headsTable)
	if err != nil || !exists {
		return nil, err
	}
	var entries []rds.LedgerEntry
	var entry rds.LedgerEntry
	var table string
	err = s.conn.each(ctx, listHeads, nil, []any{&table, &entry.Location, &entry.IsHeld}, func() (err error) {
		entry.Table, err = rds.ParseRelation(table)
		entries = append(entries, entry)
		return err
	})
	return entries, s.explainDenial(err)
}
