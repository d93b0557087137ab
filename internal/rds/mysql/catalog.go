package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
)

// The catalog may compare names without regard to letter case, so each is compared again here.

// catalogTable is a row of information_schema.TABLES.
type catalogTable struct {
	name         sqlname.Relation
	kind, engine string
	// rows is an estimate.
	rows, bytes int64
}

func (t catalogTable) isView() bool { return strings.HasSuffix(t.kind, "VIEW") }

const tablesQuery = `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, COALESCE(ENGINE, ''), COALESCE(TABLE_ROWS, 0), COALESCE(DATA_LENGTH + INDEX_LENGTH, 0)
FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?`

// readTable gives the zero value for a table that does not exist.
func (i inspector) readTable(ctx context.Context, table sqlname.Relation) (catalogTable, error) {
	var found, t catalogTable
	err := i.conn.each(ctx, tablesQuery, nameArgs(table), []any{&t.name.Schema, &t.name.Name, &t.kind, &t.engine, &t.rows, &t.bytes}, func() error {
		if t.name == table {
			found = t
		}
		return nil
	})
	if err != nil {
		return found, fmt.Errorf("looking up %s: %w", table, err)
	}
	return found, nil
}

func nameArgs(table sqlname.Relation) []any { return []any{string(table.Schema), string(table.Name)} }

// relations reads a query that gives the names of a database and a table.
func (i inspector) relations(ctx context.Context, query string, args ...any) ([]sqlname.Relation, error) {
	var all []sqlname.Relation
	var r sqlname.Relation
	err := i.conn.each(ctx, query, args, []any{&r.Schema, &r.Name}, func() error {
		all = append(all, r)
		return nil
	})
	return all, err
}

func (i inspector) HasRows(ctx context.Context, table sqlname.Relation) (hasRows bool, err error) {
	err = i.conn.scan(ctx, "SELECT EXISTS (SELECT 1 FROM "+table.SQL()+")", nil, &hasRows)
	return hasRows, err
}

// ListTables leaves out the ledger's.
func (s source) ListTables(ctx context.Context, schema sqlname.Identifier) ([]sqlname.Relation, bool, error) {
	schemas, err := collect[sqlname.Identifier](ctx, s.conn, "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = ?", string(schema))
	if err != nil || !slices.Contains(schemas, schema) {
		return nil, false, err
	}
	const query = "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')"
	tables, err := s.relations(ctx, query, string(schema))
	if err != nil {
		return nil, false, fmt.Errorf("listing the tables of database %s: %w", schema, err)
	}
	return lists.Reject(tables, isOwnTable), true, nil
}

func (s source) Size(ctx context.Context, table sqlname.Relation) (int64, error) {
	t, err := s.readTable(ctx, table)
	return t.bytes, err
}

func (s source) ExplainMissing(ctx context.Context, table sqlname.Relation) string {
	missing := fmt.Sprintf("the server has no table %s that this user may see", table)
	const query = "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE LOWER(TABLE_NAME) = LOWER(?) ORDER BY TABLE_SCHEMA <> DATABASE(), 1, 2"
	namesakes, err := s.relations(ctx, query, string(table.Name))
	if err != nil || len(namesakes) == 0 {
		return fmt.Sprintf("%s: write it as database.table, such as %s, and check the user's grants", missing, sqlname.Relation{Schema: s.conn.database, Name: table.Name})
	}
	return missing + ": there is one written " + namesakes[0].String()
}

type index struct {
	name     sqlname.Identifier
	columns  []string
	isUnique bool
	// isUsable is set for a B-tree that the optimizer may use, and isIgnored for one that it may not.
	isUsable, isIgnored bool
}

// readIndexes gives the primary key first.
func (i inspector) readIndexes(ctx context.Context, table sqlname.Relation) (indexes, error) {
	isVisible := "IS_VISIBLE = 'YES'"
	if i.conn.isMariaDB {
		isVisible = "IGNORED = 'NO'"
	}
	query := "SELECT INDEX_NAME, COALESCE(COLUMN_NAME, ''), NON_UNIQUE = 0, INDEX_TYPE = 'BTREE' AND " + isVisible + ", INDEX_TYPE = 'BTREE' AND NOT " + isVisible +
		" FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX"
	var all []index
	var x index
	var column string
	err := i.conn.each(ctx, query, nameArgs(table), []any{&x.name, &column, &x.isUnique, &x.isUsable, &x.isIgnored}, func() error {
		if len(all) == 0 || all[len(all)-1].name != x.name {
			all = append(all, x)
		}
		last := &all[len(all)-1]
		last.columns = append(last.columns, column)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the indexes of %s: %w", table, err)
	}
	return all, nil
}

const primaryIndex sqlname.Identifier = "PRIMARY"

type indexes []index

func (all indexes) primaryKey() []string {
	if len(all) == 0 || all[0].name != primaryIndex {
		return nil
	}
	return all[0].columns
}

// startingWith names the best index that starts with one of some columns: the primary key, or else the shortest. It is empty if there is none.
func (all indexes) startingWith(columns []string) sqlname.Identifier {
	fitting := lists.Filter(all, func(x index) bool { return x.isUsable && slices.Contains(columns, x.columns[0]) })
	if len(fitting) == 0 {
		return ""
	}
	if fitting[0].name == primaryIndex {
		return primaryIndex
	}
	return slices.MinFunc(fitting, func(a, b index) int { return len(a.columns) - len(b.columns) }).name
}

func (i inspector) PrimaryKey(ctx context.Context, table sqlname.Relation) ([]string, error) {
	all, err := i.readIndexes(ctx, table)
	return all.primaryKey(), err
}

// viewsQuery finds a table's name in the text that the server keeps of each view. A user sees that text only with SHOW VIEW.
const viewsQuery = "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.VIEWS WHERE LOCATE(?, VIEW_DEFINITION) > 0 OR LOCATE(?, VIEW_DEFINITION) > 0"

func (s source) Views(ctx context.Context, table sqlname.Relation) ([]string, error) {
	found := []sqlname.Relation{table}
	for i := 0; i < len(found); i++ {
		readers, err := s.relations(ctx, viewsQuery, backticked(found[i].Schema)+"."+backticked(found[i].Name), found[i].SQL())
		if err != nil {
			return nil, fmt.Errorf("listing the views over %s: %w", table, err)
		}
		found = append(found, lists.Without(readers, found)...)
	}
	return slices.Sorted(slices.Values(lists.Map(found[1:], sqlname.Relation.String))), nil
}
