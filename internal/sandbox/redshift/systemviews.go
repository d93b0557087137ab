package redshift

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/sandbox/lake"
	"terraform-provider-retention/internal/sandbox/redshift/dialect"
	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

const maxShownLocation = 128

var informationSchema = syntax.Words("columns schemata table_privileges tables views")

// systemRelation resolves the name of a system table or view, and reports whether it is one.
func (p *plan) systemRelation(name dialect.Name) (source string, isSystem bool, err error) {
	inCatalog := name.Schema == "" || name.Schema == "pg_catalog"
	switch {
	case name.Schema == "information_schema" && informationSchema[name.Table]:
		p.systemViews, p.leaderOnly = true, true
		return name.SQL(), true, nil
	case inCatalog && p.engine.systemViews[name.Table]:
		p.systemViews = true
		return p.systemView(name.Table), true, nil
	case name.Schema == "information_schema", name.Schema == "pg_catalog", inCatalog && strings.HasPrefix(name.Table, "pg_"):
		return "", true, fmt.Errorf("relation %q does not exist, or the sandbox lacks it", name)
	}
	p.scanned = append(p.scanned, name)
	return "", false, nil
}

func (p *plan) systemView(name string) string {
	switch {
	case isLogView(name):
		return p.logView(name)
	case name == "pg_views", strings.HasSuffix(name, "_columns"):
		p.leaderOnly = true
	case strings.HasPrefix(name, "svv_"):
		p.computeNodes = true
	}
	if name == "svv_rls_attached_policy" {
		p.requireSecurityAdmin(name)
	}
	view := dialect.Shims + "." + name
	var more func(context.Context) ([][]string, error)
	switch name {
	case "svv_columns":
		more = func(ctx context.Context) ([][]string, error) {
			rows, err := p.fromGlue(p.externalColumnRows)(ctx)
			return append(rows, p.lateBindingColumns(ctx)...), err
		}
	case "svv_external_tables":
		more = p.fromGlue(p.externalTableRows)
	case "svv_external_columns":
		more = p.fromGlue(p.hiveColumnRows)
	case "svv_external_partitions":
		more = p.fromGlue(p.partitionRows)
	default:
		return view
	}
	added := p.temporary("TABLE", func(ctx context.Context, c *conn, table string) error {
		rows, err := more(ctx)
		if err != nil {
			return err
		}
		return p.load(ctx, c, table, "LIKE "+view, bytes.NewReader(lines(rows)))
	})
	return fmt.Sprintf("(SELECT * FROM %s UNION ALL SELECT * FROM %s)", view, added)
}

// requireSecurityAdmin refuses a view to a user who lacks sys:secadmin.
func (p *plan) requireSecurityAdmin(view string) {
	p.steps = append(p.steps, func(ctx context.Context, c *conn) error {
		allowed, err := c.rows(ctx, "SELECT WHERE "+dialect.Shims+".is_security_admin()")
		if err == nil && len(allowed) == 0 {
			return fmt.Errorf("permission denied for relation %s", view)
		}
		return err
	})
}

// lines encodes rows in which an empty value is NULL.
func lines(rows [][]string) []byte {
	var data []byte
	for _, row := range rows {
		values := make(lake.Row, len(row))
		for i, value := range row {
			values[i] = append(values[i], value...)
		}
		data = appendRow(data, values)
	}
	return data
}

type tableRows func(ctx context.Context, schema string, table lake.Table) ([][]string, error)

// fromGlue returns a source of rows about each external table that the user can reach.
func (p *plan) fromGlue(describe tableRows) func(context.Context) ([][]string, error) {
	return func(ctx context.Context) ([][]string, error) {
		var all [][]string
		for _, schema := range p.readCatalog(ctx, "SELECT schemaname, databasename FROM pg_redshift.svv_external_schemas") {
			tables, err := p.engine.lake.Tables(ctx, schema[1])
			if err != nil && !errors.Is(err, lake.ErrNotFound) {
				return nil, err
			}
			for _, table := range tables {
				rows, err := describe(ctx, schema[0], table)
				if err != nil {
					return nil, err
				}
				all = append(all, rows...)
			}
		}
		return all, p.Err()
	}
}

func (p *plan) externalTableRows(_ context.Context, schema string, t lake.Table) ([][]string, error) {
	parameters, err := json.Marshal(t.Parameters)
	return [][]string{{p.Database, schema, t.Name, "TABLE", t.Location, t.InputFormat, t.OutputFormat, t.SerDe, "{}", "0", string(parameters)}}, err
}

func (p *plan) hiveColumnRows(_ context.Context, schema string, t lake.Table) ([][]string, error) {
	var rows [][]string
	for i, column := range slices.Concat(t.Columns, t.PartitionKeys) {
		key := max(0, i+1-len(t.Columns))
		rows = append(rows, []string{p.Database, schema, t.Name, column.Name, column.Type.Hive(), strconv.Itoa(i + 1), strconv.Itoa(key), "true"})
	}
	return rows, nil
}

func (p *plan) partitionRows(ctx context.Context, schema string, t lake.Table) ([][]string, error) {
	if len(t.PartitionKeys) == 0 {
		return nil, nil
	}
	partitions, err := p.engine.lake.Partitions(ctx, t)
	var rows [][]string
	for _, partition := range partitions {
		values, _ := json.Marshal(partition.Values) // Strings always encode.
		location := fmt.Sprintf("%.*s", maxShownLocation, strings.TrimSuffix(partition.Location, "/"))
		rows = append(rows, []string{schema, t.Name, string(values), location, partition.InputFormat, partition.OutputFormat, partition.SerDe, "{}", "0", "{}"})
	}
	return rows, err
}

func (p *plan) externalColumnRows(_ context.Context, schema string, t lake.Table) ([][]string, error) {
	return p.columnRows(dialect.Name{Schema: schema, Table: t.Name}, slices.Concat(t.Columns, t.PartitionKeys)), nil
}

func (p *plan) columnRows(table dialect.Name, columns []lake.Column) [][]string {
	var rows [][]string
	for i, column := range columns {
		var length, precision, scale string
		if t := column.Type; t.Precision > 0 {
			precision, scale = strconv.Itoa(t.Precision), strconv.Itoa(t.Scale)
		} else if t.Length > 0 {
			length = strconv.Itoa(t.Length)
		}
		rows = append(rows, []string{
			p.Database, table.Schema, table.Table, column.Name, strconv.Itoa(i + 1), "", "", string(column.Type.Kind), length, precision, scale, "",
		})
	}
	return rows
}

// lateBindingColumns binds each late-binding view as its owner. One that cannot be bound has no columns.
func (p *plan) lateBindingColumns(ctx context.Context) [][]string {
	var rows [][]string
	for _, view := range p.readCatalog(ctx, `SELECT nspname, relname, pg_get_userbyid(relowner)
		FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'v' AND relnatts = 0`) {
		name := dialect.Name{Schema: view[0], Table: view[1]}
		if columns, err := p.describeAs(ctx, view[2], name); err == nil {
			rows = append(rows, p.columnRows(name, columns)...)
		}
	}
	return rows
}

// describeAs uses a session of its own, as a failure would abort the asking one's transaction.
func (p *plan) describeAs(ctx context.Context, user string, view dialect.Name) ([]lake.Column, error) {
	target := p.target
	target.User = user
	session, err := p.engine.Connect(ctx, target)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if err := session.assume(ctx, session.conn); err != nil {
		return nil, err
	}
	binding := (&statement{Session: session, Cursor: syntax.NewCursor(nil), Naming: p.Naming}).newPlan()
	binding.describeOnly, binding.impatient = true, true
	source, err := binding.resolve(ctx, reader{user: user}, dialect.Reference{Name: view})
	binding.Fail(err)
	var columns []lake.Column
	err = binding.run(ctx, session.conn, func() (err error) {
		columns, err = session.describe(ctx, session.conn, "SELECT * FROM "+source+" AS late")
		return err
	})
	return columns, err
}
