package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-retention/internal/rds"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

type statusKind struct{}

type statusModel struct {
	ID              types.String        `tfsdk:"id"`
	ExternalTable   types.String        `tfsdk:"external_table"`
	DatabaseArchive types.String        `tfsdk:"database_archive"`
	Table           types.String        `tfsdk:"table"`
	HotRows         types.Int64         `tfsdk:"hot_rows"`
	ArchivedRows    types.Int64         `tfsdk:"archived_rows"`
	ArchivedBytes   types.Int64         `tfsdk:"archived_bytes"`
	QueryableFrom   types.String        `tfsdk:"queryable_from"`
	Problems        types.List          `tfsdk:"problems"`
	Periods         []periodStatusModel `tfsdk:"periods"`
}

type periodStatusModel struct {
	Period       string       `tfsdk:"period"`
	State        string       `tfsdk:"state"`
	Run          types.String `tfsdk:"run"`
	Rows         int64        `tfsdk:"rows"`
	Files        int64        `tfsdk:"files"`
	Bytes        int64        `tfsdk:"bytes"`
	StorageClass types.String `tfsdk:"storage_class"`
}

func (statusKind) TypeName() string { return "status" }

func (statusKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Reports where a table's rows are, period by period, for use in outputs and `check` blocks. " +
			"It counts the rows of the hot table and lists the archive's files, but reads no archived data.",
		Attributes: map[string]schema.Attribute{
			"external_table":   schema.StringAttribute{Optional: true, MarkdownDescription: externalTableDescription},
			"database_archive": schema.StringAttribute{Optional: true, MarkdownDescription: databaseArchiveDescription},
			"table":            schema.StringAttribute{Optional: true, MarkdownDescription: archivedTableDescription},
			"id":               computedString("The id of the external table, or the archive's folder followed by `table`."),
			"hot_rows":         computedInt64("The number of rows in the hot table, including those whose time is NULL or implausible."),
			"archived_rows":    computedInt64("The number of rows that are only in S3."),
			"archived_bytes":   computedInt64("The size of all the archive's Parquet files, in bytes."),
			"queryable_from":   computedString("The date after the last period that has left the union view, or null if none has."),
			"problems": schema.ListAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The problems that an apply cannot repair, each with its remedy.",
			},
			"periods": computedList("The places that have rows, oldest period first. "+
				"A period has one entry for its rows in the hot table, and one for each [slice](../guides/concepts.md) of it in S3.", map[string]schema.Attribute{
				"period": computedString("The period, such as `2024-01`."),
				"state": computedString("Where the rows are: " +
					"`hot` (in the table), `verified` (in the table, with a copy in S3), `purged` (in S3 and in the view), `cold` (in S3, but not in the view), " +
					"`restored` (back in the table), `stranded` (in a copy of rows that something else deleted) or `expired` (deleted)."),
				"run":           computedString("The run that wrote the slice, or null for hot rows."),
				"rows":          computedInt64("The number of rows."),
				"files":         computedInt64("The number of files."),
				"bytes":         computedInt64("The size of the files, in bytes."),
				"storage_class": computedString("The storage class that S3 reports for the files. It is `MIXED` if they differ, and null if there are no files."),
			}),
		},
	}
}

// statusQuery names a warehouse's external table or, with a folder, a table of a database.
type statusQuery struct {
	external reference[sqlname.Relation]
	folder   bucket.Location
	table    sqlname.Relation
}

func (statusKind) Parse(p *parser, m *statusModel) statusQuery {
	checkNamesOneTable(p, m.ExternalTable, m.DatabaseArchive, m.Table)
	return statusQuery{
		external: parseTableReference(p, m.ExternalTable),
		folder:   parseArchiveReference(p, m.DatabaseArchive),
		table:    parse(p, path.Root("table"), m.Table, rds.ParseRelation),
	}
}

func (statusKind) Read(ctx context.Context, data *providerData, query statusQuery, m *statusModel) error {
	read := data.warehouseStatus
	m.ID = stringOrNull(query.external.id())
	if m.ExternalTable.IsNull() {
		read = data.databaseStatus
		m.ID = types.StringValue(query.folder.String() + query.table.String())
	}
	status, err := read(ctx, query)
	if err != nil {
		return err
	}
	hotRows := status.Unplaced.Rows()
	var archivedRows, archivedBytes int64
	m.Periods = make([]periodStatusModel, len(status.Periods))
	for i, p := range status.Periods {
		m.Periods[i] = periodStatusModel{
			Period:       p.Period.String(),
			State:        string(p.State),
			Run:          stringOrNull(p.Run),
			Rows:         p.Rows,
			Files:        p.Files,
			Bytes:        p.Bytes,
			StorageClass: storageClassOf(p.Classes),
		}
		archivedBytes += p.Bytes
		switch {
		case p.State == archive.Hot:
			hotRows += p.Rows
		case p.State.IsOnlyCopy():
			archivedRows += p.Rows
		}
	}
	m.HotRows = types.Int64Value(hotRows)
	m.ArchivedRows = types.Int64Value(archivedRows)
	m.ArchivedBytes = types.Int64Value(archivedBytes)
	m.QueryableFrom = dayOf(status.Reach)
	m.Problems = listOf(status.Problems)
	return nil
}

func storageClassOf(classes []bucket.StorageClass) types.String {
	switch len(classes) {
	case 0:
		return types.StringNull()
	case 1:
		return stringOrNull(classes[0])
	}
	return types.StringValue("MIXED")
}

func (d *providerData) warehouseStatus(ctx context.Context, query statusQuery) (archive.Status, error) {
	s, err := d.warehouse(query.external.warehouse)
	if err != nil {
		return archive.Status{}, &report.InputError{Argument: redshift.ArgExternalTable, Err: err}
	}
	if !s.isOnline() {
		return archive.Status{}, errUnknown
	}
	table, err := s.table(ctx, query.external.name)
	if err != nil {
		return archive.Status{}, err
	}
	return s.engine.Status(ctx, table)
}

func (d *providerData) databaseStatus(ctx context.Context, query statusQuery) (archive.Status, error) {
	if !d.databases.isOnline() {
		return archive.Status{}, errUnknown
	}
	client, err := d.databases.archive(ctx, query.folder)
	if err != nil {
		return archive.Status{}, err
	}
	if !slices.ContainsFunc(client.Tables, func(t rds.Table) bool { return t.Name == query.table }) {
		return archive.Status{}, report.InputErrorf("table", "%s has no table block for %s: name a table that it archives", query.folder, query.table)
	}
	count, err := d.databases.engine.Count(ctx, client, query.table, d.now())
	return count.Status, err
}
