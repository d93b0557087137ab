package external

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Table is a Glue table of Parquet files, under its name in Redshift.
type Table struct {
	Name          sqlname.Relation
	Location      bucket.Location
	Columns       []catalog.Column
	PartitionKeys []catalog.Column
	Parameters    map[string]string
}

// IsAt reports whether a live Glue table describes the files at a location.
func IsAt(live catalog.Table, location bucket.Location) bool {
	return live.Location == location.String() || live.Location+"/" == location.String()
}

// IsAbsent reports whether an error means that Glue lacks a table or a partition, or that its schema does not exist.
func IsAbsent(err error) bool {
	return errors.Is(err, catalog.ErrNotFound) || errors.Is(err, store.ErrNotDeclared)
}

// GlueName gives the name that Glue has for an external table.
func (e *Engine) GlueName(ctx context.Context, table sqlname.Relation) (catalog.TableName, error) {
	schema, err := e.FindSchema(ctx, table.Schema)
	if err != nil {
		return catalog.TableName{}, err
	}
	return catalog.TableName{Database: schema.GlueDatabase, Name: string(table.Name)}, nil
}

// FindTable reads a table from Glue.
func (e *Engine) FindTable(ctx context.Context, table sqlname.Relation) (catalog.Table, error) {
	name, err := e.GlueName(ctx, table)
	if err != nil {
		return catalog.Table{}, err
	}
	return e.catalog.FindTable(ctx, name)
}

// FindOwnTable reads a table from Glue. It refuses to take over one that describes other files, or is of another kind.
func (e *Engine) FindOwnTable(ctx context.Context, t Table) (live catalog.Table, exists bool, err error) {
	live, err = e.FindTable(ctx, t.Name)
	if IsAbsent(err) {
		return catalog.Table{}, false, nil
	}
	if err != nil {
		return catalog.Table{}, false, err
	}
	if err := e.checkOwn(ctx, t, live); err != nil {
		return catalog.Table{}, false, err
	}
	return live, true, nil
}

func (e *Engine) checkOwn(ctx context.Context, t Table, live catalog.Table) error {
	declared, err := e.tables.DeclaredTables(ctx)
	if err != nil {
		return err
	}
	isOwn := slices.Contains(declared, t.Name)
	if kind := live.OtherKind(catalog.Table{Parameters: t.Parameters}, isOwn); kind != "" {
		return report.InputErrorf(ArgName, "Glue table %s exists and is %s: choose another name or Glue database, or drop that table", live.Name, kind)
	}
	if !isOwn && !IsAt(live, t.Location) {
		return report.InputErrorf(ArgName, "Glue table %s exists and describes %s: choose another name or Glue database, or give that location", live.Name, live.Location)
	}
	return nil
}

// InspectTable adds to the findings what PutTable would change.
func (e *Engine) InspectTable(ctx context.Context, findings *report.Report, t Table) error {
	live, exists, err := e.FindOwnTable(ctx, t)
	if err != nil {
		return err
	}
	if !exists {
		findings.AddPending("create Glue table %s", t.Name.Name)
		return nil
	}
	var differing []string
	for _, column := range t.Columns {
		if !slices.Contains(live.Columns, column) {
			differing = append(differing, column.Name)
		}
	}
	switch {
	case len(differing) > 0:
		findings.AddPending("add or update column %s in Glue", report.Brief(differing))
	case !slices.Equal(live.Columns, t.Columns) || !slices.Equal(live.PartitionKeys, t.PartitionKeys) || !live.Parquet || !IsAt(live, t.Location):
		findings.AddPending("reset the Glue table, whose columns, partition keys, format or location were changed")
	}
	return nil
}

// PutTable creates or updates a table in Glue. The checks are those of catalog.Client.PutTable.
func (e *Engine) PutTable(ctx context.Context, t Table, checks ...func(context.Context) error) error {
	name, err := e.GlueName(ctx, t.Name)
	if err != nil {
		return err
	}
	table := catalog.Table{Name: name, Location: t.Location.String(), Columns: t.Columns, PartitionKeys: t.PartitionKeys, Parameters: t.Parameters}
	return e.catalog.PutOwnTable(ctx, table, func(live catalog.Table) error { return e.checkOwn(ctx, t, live) }, checks...)
}
