package mysql

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
)

// columnsQuery also gives the names of the table and its database, which the catalog may compare without regard to letter case.
const columnsQuery = `SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, COALESCE(COLLATION_NAME, ''),
	COALESCE(NUMERIC_PRECISION, 0), COALESCE(NUMERIC_SCALE, 0), COALESCE(GENERATION_EXPRESSION, '') <> '',
	IS_NULLABLE = 'NO' AND COLUMN_DEFAULT IS NULL, COALESCE(EXTRA, ''), TABLE_SCHEMA, TABLE_NAME
FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION`

// Describe gives invisible columns too.
func (i inspector) Describe(ctx context.Context, table sqlname.Relation) (rds.Description, error) {
	d := rds.Description{Name: table}
	var c catalogColumn
	var isGenerated, lacksDefault bool
	var extra string
	var found sqlname.Relation
	fields := []any{&c.name, &c.dataType, &c.columnType, &c.collation, &c.precision, &c.scale, &isGenerated, &lacksDefault, &extra, &found.Schema, &found.Name}
	err := i.conn.each(ctx, columnsQuery, []any{string(table.Schema), string(table.Name)}, fields, func() error {
		if found != table {
			return nil
		}
		d.Columns = append(d.Columns, c.column())
		switch {
		case isGenerated:
			d.Generated = append(d.Generated, c.name)
		case lacksDefault && !strings.Contains(extra, "auto_increment"):
			d.Required = append(d.Required, c.name)
		}
		return nil
	})
	if err != nil {
		return d, fmt.Errorf("reading the columns of %s: %w", table, err)
	}
	return d, nil
}
