package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/rds"
)

const createRecords = "CREATE TABLE IF NOT EXISTS retention.records (kind text, name text, body text NOT NULL, PRIMARY KEY (kind, name))"

func (i inspector) hasRecords(ctx context.Context) (exists bool, err error) {
	err = i.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'retention' AND tablename = 'records')").Scan(&exists)
	return exists, err
}

func (s source) LoadRecords(ctx context.Context, kind rds.RecordKind, prefix string) ([][]byte, error) {
	exists, err := s.hasRecords(ctx)
	if err != nil || !exists {
		return nil, err
	}
	rows, _ := s.conn.Query(ctx, "SELECT body FROM retention.records WHERE kind = $1 AND starts_with(name, $2) ORDER BY name", kind, prefix)
	return pgx.CollectRows(rows, pgx.RowTo[[]byte])
}

// PutRecord sends the body as the data of a COPY, which no log has.
func (t transaction) PutRecord(ctx context.Context, kind rds.RecordKind, name string, body []byte) error {
	if err := t.createRecords(ctx); err != nil {
		return fmt.Errorf("creating table retention.records, for which this user needs USAGE and CREATE on a schema named retention, or the right to create it: %w", err)
	}
	if _, err := t.conn.Exec(ctx, "DELETE FROM retention.records WHERE kind = $1 AND name = $2", kind, name); err != nil || body == nil {
		return err
	}
	_, err := t.conn.CopyFrom(ctx, pgx.Identifier{"retention", "records"}, []string{"kind", "name", "body"}, pgx.CopyFromRows([][]any{{string(kind), name, string(body)}}))
	return withoutValues(err)
}

func (t transaction) createRecords(ctx context.Context) error {
	exists, err := t.hasRecords(ctx)
	if err != nil || exists {
		return err
	}
	_, err = t.conn.Exec(ctx, lockSchema+";"+createSchema+";"+createRecords)
	return err
}
