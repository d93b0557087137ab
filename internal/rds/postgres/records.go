package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
)

// recordTable is where the records of a kind are. Only its owner can read the private one.
func recordTable(kind rds.RecordKind) sqlname.Relation {
	if kind.IsPrivate() {
		return sqlname.Relation{Schema: "retention", Name: "private_records"}
	}
	return sqlname.Relation{Schema: "retention", Name: "records"}
}

// hasTable needs no right to the schema.
func (i inspector) hasTable(ctx context.Context, table sqlname.Relation) (exists bool, err error) {
	err = i.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2)", string(table.Schema), string(table.Name)).Scan(&exists)
	return exists, err
}

func (s source) LoadRecords(ctx context.Context, kind rds.RecordKind, prefix string) ([][]byte, error) {
	table := recordTable(kind)
	exists, err := s.hasTable(ctx, table)
	if err != nil || !exists {
		return nil, err
	}
	rows, _ := s.conn.Query(ctx, "SELECT body FROM "+table.SQL()+" WHERE kind = $1 AND starts_with(name, $2) ORDER BY name", kind, prefix)
	bodies, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	return bodies, explainDenial(err, table)
}

// PutRecord sends the body as the data of a COPY, which no log has.
func (t transaction) PutRecord(ctx context.Context, kind rds.RecordKind, name string, body []byte) error {
	table := recordTable(kind)
	if err := t.createRecords(ctx, kind); err != nil {
		return fmt.Errorf("creating table %s, for which this user needs USAGE and CREATE on a schema named retention, or the right to create it: %w", table, err)
	}
	if _, err := t.conn.Exec(ctx, "DELETE FROM "+table.SQL()+" WHERE kind = $1 AND name = $2", kind, name); err != nil || body == nil {
		return explainDenial(err, table)
	}
	row := pgx.CopyFromRows([][]any{{string(kind), name, string(body)}})
	_, err := t.conn.CopyFrom(ctx, pgx.Identifier{string(table.Schema), string(table.Name)}, []string{"kind", "name", "body"}, row)
	return withoutValues(err)
}

func (t transaction) createRecords(ctx context.Context, kind rds.RecordKind) error {
	table := recordTable(kind)
	exists, err := t.hasTable(ctx, table)
	if err != nil || exists {
		return err
	}
	create := "CREATE TABLE IF NOT EXISTS " + table.SQL() + " (kind text, name text, body text NOT NULL, PRIMARY KEY (kind, name))"
	if _, err := t.conn.Exec(ctx, lockSchema+";"+createSchema+";"+create); err != nil || !kind.IsPrivate() {
		return err
	}
	return t.revokeDefaults(ctx, table)
}

func explainDenial(err error, table sqlname.Relation) error {
	if fault, fromServer := errors.AsType[*pgconn.PgError](err); fromServer && fault.Code == insufficientPrivilege {
		return fmt.Errorf("%w: as its owner, grant this user SELECT, INSERT and DELETE on %s", err, table)
	}
	return err
}
