package postgres

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

type transaction struct {
	inspector
	tx pgx.Tx
}

func (s source) Begin(ctx context.Context, changes ...rds.LedgerChange) (rds.Tx, error) {
	if slices.ContainsFunc(changes, func(c rds.LedgerChange) bool { return c.OldToken == "" }) {
		if err := createLedgers(ctx, s.conn); err != nil {
			return nil, err
		}
	}
	tx, err := s.begin(ctx, changes)
	if !isUndefinedTable(err) {
		return tx, err
	}
	// Someone has dropped one of the ledger's tables.
	if err := createLedgers(ctx, s.conn); err != nil {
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
		if err := writeLedger(ctx, s.conn, change); err != nil {
			t.Rollback(ctx)
			return nil, classify(err)
		}
	}
	return t, nil
}

// Commit is where a deferred foreign key is checked.
func (t transaction) Commit(ctx context.Context) error { return classify(t.tx.Commit(ctx)) }

// Rollback has nothing to report: if it fails, the driver closes the connection.
func (t transaction) Rollback(ctx context.Context) { _ = t.tx.Rollback(ctx) }

// LockTable takes the lock that a DELETE or an INSERT would.
func (t transaction) LockTable(ctx context.Context, table sqlname.Relation, timeout time.Duration) error {
	_, err := t.conn.Exec(ctx, lockTable(table, "ROW EXCLUSIVE", timeout))
	return classify(err)
}

func (t transaction) LockRows(ctx context.Context, rows rds.Selection, parts []rds.Part) (rowfile.Fingerprint, error) {
	return t.fingerprint(ctx, selection(rows), parts, selection.lockRows)
}

func (t transaction) Delete(ctx context.Context, rows rds.Selection, parts []rds.Part) (rowfile.Fingerprint, error) {
	return t.fingerprint(ctx, selection(rows), parts, selection.delete)
}

// fingerprint runs a statement on some parts, and takes in the rows that it returns.
func (t transaction) fingerprint(ctx context.Context, rows selection, parts []rds.Part, statement func(selection, []part) string) (rowfile.Fingerprint, error) {
	located, err := locate(parts)
	if err != nil {
		return rowfile.Fingerprint{}, err
	}
	var returned rowfile.Fingerprint
	err = rows.copyRows(ctx, t.conn, statement(rows, located), returned.Add)
	return returned, classify(err)
}

func (t transaction) CreateTable(ctx context.Context, table sqlname.Relation, versions []rowfile.Column) error {
	columns, err := t.withoutGoneTypes(ctx, rowfile.Union(nil, versions))
	if err != nil {
		return err
	}
	if _, err := t.conn.Exec(ctx, createTable(table, columns)); err != nil {
		return err
	}
	return t.revokeDefaults(ctx, table)
}

// Insert goes through a temporary table, since a COPY FROM cannot return what it stored.
func (t transaction) Insert(ctx context.Context, target rds.Description, file *rowfile.File, key []string, mayRetype bool) (rowfile.Fingerprint, int64, error) {
	if err := t.Stage(ctx, file); err != nil {
		return rowfile.Fingerprint{}, 0, err
	}
	columns, err := t.fitTypes(ctx, target, file.Columns, mayRetype)
	if err != nil {
		return rowfile.Fingerprint{}, 0, err
	}
	var stored rowfile.Fingerprint
	if len(key) > 0 {
		if _, err := t.conn.PgConn().CopyTo(ctx, rowfile.Receiver(stored.Add), unstagePresent(target.Name, columns, key)); err != nil {
			return rowfile.Fingerprint{}, 0, err
		}
	}
	present := stored.Rows
	_, err = t.conn.PgConn().CopyTo(ctx, rowfile.Receiver(stored.Add), insertStaged(target, columns))
	return stored, stored.Rows - present, classify(err)
}

func (t transaction) Stage(ctx context.Context, file *rowfile.File) error {
	if _, err := t.conn.Exec(ctx, createStaging(file.Columns)); err != nil {
		return err
	}
	rows, sender := io.Pipe()
	defer rows.Close()
	go func() { sender.CloseWithError(file.WriteCopy(sender)) }()
	_, err := t.conn.PgConn().CopyFrom(ctx, rows, "COPY "+stagingTable+" FROM STDIN (FORMAT binary)")
	return err
}
