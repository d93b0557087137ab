package rds

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/coverage"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// DescribeSchema reads a schema's tables, and what a client declares for them. It scans none.
// A client that is not declared yet has only its Database.
func (e *Engine) DescribeSchema(ctx context.Context, client Archive, name sqlname.Identifier) (coverage.Schema, error) {
	schema := coverage.Schema{Archives: map[sqlname.Relation]sqlname.Identifier{}}
	for _, t := range client.Tables {
		schema.Archives[t.Name] = t.TimeColumn
		schema.Governed = append(schema.Governed, t.Name)
	}
	if client.Client != "" {
		ttls, err := e.DeclaredTTLs(ctx, client)
		if err != nil {
			return coverage.Schema{}, err
		}
		schema.Governed = append(schema.Governed, lists.Map(ttls, func(x TTL) sqlname.Relation { return x.Table })...)
	}
	err := e.inSession(ctx, client, func(s *session) (err error) {
		schema.Tables, err = s.listTables(ctx, name)
		return err
	})
	return schema, err
}

// listTables leaves out the tables that a restore has filled, whose rows are archived already.
func (s *session) listTables(ctx context.Context, schema sqlname.Identifier) ([]coverage.Table, error) {
	names, found, err := s.source.ListTables(ctx, schema)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, report.InputErrorf("pattern", "the database has no schema %s: check its spelling, and name in the database block", schema)
	}
	restores, err := s.restores(ctx)
	if err != nil {
		return nil, err
	}
	var tables []coverage.Table
	for _, name := range names {
		if slices.ContainsFunc(restores, func(r Restore) bool { return r.Into == name }) {
			continue
		}
		live, err := s.source.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		table := coverage.Table{Name: name}
		for _, column := range lists.Filter(live.Columns, isTime) {
			table.Times = append(table.Times, sqlname.Identifier(column.Name))
		}
		tables = append(tables, table)
	}
	return tables, nil
}
