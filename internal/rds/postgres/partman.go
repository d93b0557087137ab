package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// partmanConfigQuery finds the settings of pg_partman, which may be in any schema, if this user can read them.
const partmanConfigQuery = `SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relname = 'part_config' AND relkind = 'r' AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)
	AND 2 = (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attname IN ('parent_table', 'retention') AND atttypid = 'text'::regtype)`

// warnOfPartman tells of a retention that takes partitions away whether or not they are archived.
func (s source) warnOfPartman(ctx context.Context, table sqlname.Relation) ([]report.Notice, error) {
	var config sqlname.Relation
	var retention string
	err := s.conn.QueryRow(ctx, partmanConfigQuery).Scan(&config.Schema, &config.Name)
	if err == nil {
		query := "SELECT retention FROM " + config.SQL() + " WHERE parent_table = $1 AND retention IS NOT NULL"
		err = s.conn.QueryRow(ctx, query, string(table.Schema)+"."+string(table.Name)).Scan(&retention)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the settings of pg_partman: %w", err)
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("pg_partman also removes the partitions of %s, after %s", table, retention),
		Detail:  fmt.Sprintf("It does so whether or not their rows are archived. Set retention to NULL for this table in %s.", config),
		Impact:  report.SideEffect,
	}}, nil
}
