package mysql

import (
	"context"
	"errors"
	"fmt"

	client "github.com/go-sql-driver/mysql"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
)

// tableOfRecords keeps the private ones apart, so that a user who only reads the ledger need not be granted them.
func tableOfRecords(kind rds.RecordKind) sqlname.Identifier {
	if kind.IsPrivate() {
		return privateRecordsTable
	}
	return recordsTable
}

func (s source) LoadRecords(ctx context.Context, kind rds.RecordKind, prefix string) ([][]byte, error) {
	query := "SELECT body FROM " + tableOfRecords(kind).SQL() + " WHERE kind = ? AND LEFT(name, ?) = ? ORDER BY name"
	bodies, err := collect[[]byte](ctx, s.conn, query, kind, len(prefix), prefix)
	if isCode(err, noSuchTable) {
		return nil, nil
	}
	return bodies, s.explainDenial(err)
}

// PutRecord sends the body as a parameter, and drops the text of an error that may quote it.
func (t transaction) PutRecord(ctx context.Context, kind rds.RecordKind, name string, body []byte) error {
	table := tableOfRecords(kind)
	if _, err := t.conn.exec(ctx, "DELETE FROM "+table.SQL()+" WHERE kind = ? AND name = ?", kind, name); err != nil || body == nil {
		return t.explainDenial(err)
	}
	_, err := t.conn.exec(ctx, "INSERT INTO "+table.SQL()+" VALUES (?, ?, ?)", kind, name, string(body))
	if fault, fromServer := errors.AsType[*client.MySQLError](err); fromServer && !isDenied(err) && !errors.Is(err, rds.ErrLocked) {
		return fmt.Errorf("writing to %s: error %d", table, fault.Number)
	}
	return t.explainDenial(err)
}
