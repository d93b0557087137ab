package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/coverage"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

type tablesKind struct{}

type tablesModel struct {
	Warehouse         types.String                `tfsdk:"warehouse"`
	DatabaseArchive   types.String                `tfsdk:"database_archive"`
	Database          types.Object                `tfsdk:"database"`
	Pattern           types.String                `tfsdk:"pattern"`
	ExcludeTables     types.Set                   `tfsdk:"exclude_tables"`
	TimeColumns       types.List                  `tfsdk:"time_columns"`
	Tables            map[string]listedTableModel `tfsdk:"tables"`
	WithoutTimeColumn types.List                  `tfsdk:"without_time_column"`
	WithoutPolicy     types.List                  `tfsdk:"without_policy"`
}

type listedTableModel struct {
	TimeColumn         string     `tfsdk:"time_column"`
	UnsupportedColumns types.List `tfsdk:"unsupported_columns"`
	Exists             bool       `tfsdk:"exists"`
	HasArchive         bool       `tfsdk:"has_archive"`
}

type tablesQuery struct {
	coverage.Query
	// folder and database are zero for a warehouse.
	folder   bucket.Location
	database rds.Database
}

func (tablesKind) TypeName() string { return "tables" }

func (tablesKind) Schema() schema.Schema {
	names := func(description string) schema.Attribute {
		return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	return schema.Schema{
		MarkdownDescription: "Lists the tables of a schema with their time columns, and names those that have no time column or no policy. " +
			"If you use the list in `for_each`, a new table shows as a change in the next plan. It reads the catalog, and scans no table. " +
			"It leaves out views, partitions, the tables of a `table_pattern`, and the tables that a declared restore has made.",
		Attributes: map[string]schema.Attribute{
			"warehouse": warehouseArgument(),
			"database_archive": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "For a database, the `id` of its `retention_database_archive`. Leave it out for Redshift. " +
					"To fill that resource's `table` blocks from this list, write the id as text, such as `s3://bucket/acme/`. " +
					"Then also add a `database` block, so that the list can be read before the archive exists.",
			},
			"pattern": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The tables to list, as a schema and a name in which `*` stands for any characters, such as `segment.*`.",
			},
			"exclude_tables": schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "The tables to leave out, each as `schema.name` or as a pattern."},
			"time_columns": schema.ListAttribute{
				Required: true, ElementType: types.StringType,
				MarkdownDescription: "The names of the columns that may give a row its time, in order of preference. " +
					"Each table gets the first of them that it has as a date or a timestamp.",
			},
			"tables": schema.MapNestedAttribute{
				Computed: true, MarkdownDescription: "The tables that have a time column, by `schema.name`.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"time_column":         computedString("The table's time column. A table that already has an archive keeps the archive's time column."),
					"unsupported_columns": names("The table's columns whose type cannot be archived. To archive the table, name them in `exclude_columns`."),
					"exists": schema.BoolAttribute{
						Computed:            true,
						MarkdownDescription: "Whether the table exists. A dropped table stays in the list for as long as its archive is declared.",
					},
					"has_archive": schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether an archive is declared for the table."},
				}},
			},
			"without_time_column": names("The tables that have none of `time_columns`."),
			"without_policy":      names("The tables that no policy and no TTL applies to, as of the start of the plan."),
		},
		Blocks: map[string]schema.Block{"database": databaseBlock()},
	}
}

func (tablesKind) Parse(p *parser, m *tablesModel) tablesQuery {
	names := namesOf(m.DatabaseArchive)
	checkNamesOneSite(p, m.Warehouse, m.DatabaseArchive)
	if m.DatabaseArchive.IsNull() && !m.Database.IsNull() {
		p.refuse(path.Root("database_archive"), `a database's policies are in its archive: add that archive's id, such as database_archive = "s3://bucket/acme/"`)
	}
	if !m.TimeColumns.IsUnknown() && len(m.TimeColumns.Elements()) == 0 {
		p.refuse(path.Root("time_columns"), `it names no column: give those that tell a row's time, such as ["created_at"]`)
	}
	return tablesQuery{
		Query: coverage.Query{
			Pattern:     parse(p, path.Root("pattern"), m.Pattern, names.pattern),
			Except:      parseEach(p, path.Root("exclude_tables"), m.ExcludeTables, names.pattern),
			TimeColumns: parseEach(p, path.Root("time_columns"), m.TimeColumns, names.column),
		},
		folder:   parseArchiveReference(p, m.DatabaseArchive),
		database: parseDatabase(p, m.Database),
	}
}

func (names nameParsers) pattern(text string) (coverage.Pattern, error) {
	if schemaName, err := names.column(text); err == nil {
		return coverage.Pattern{}, fmt.Errorf("%q is one name: write schema.name or, for a whole schema, %s.*", text, schemaName)
	}
	name, err := names.table(text)
	if err != nil {
		return coverage.Pattern{}, err
	}
	return coverage.NewPattern(name)
}

func (tablesKind) Read(ctx context.Context, data *providerData, query tablesQuery, m *tablesModel) error {
	describe := describeWarehouseSchema
	if !m.DatabaseArchive.IsNull() {
		describe = describeDatabaseSchema
	}
	described, err := describe(ctx, data, query, m)
	if err != nil {
		return err
	}
	entries := query.List(described)
	listWhere := func(passes func(coverage.Entry) bool) types.List {
		return listOf(lists.Map(lists.Filter(entries, passes), func(e coverage.Entry) sqlname.Relation { return e.Name }))
	}
	m.WithoutTimeColumn = listWhere(func(e coverage.Entry) bool { return e.TimeColumn == "" })
	m.WithoutPolicy = listWhere(func(e coverage.Entry) bool { return e.Exists && !e.HasPolicy })
	m.Tables = map[string]listedTableModel{}
	for _, e := range entries {
		if e.TimeColumn != "" {
			m.Tables[e.Name.String()] = listedTableModel{TimeColumn: e.TimeColumn.String(), UnsupportedColumns: listOf(e.Unsupported), Exists: e.Exists, HasArchive: e.HasArchive}
		}
	}
	return nil
}

func describeWarehouseSchema(ctx context.Context, data *providerData, query tablesQuery, m *tablesModel) (coverage.Schema, error) {
	s, err := data.warehouseOfDataSource(&m.Warehouse)
	if err != nil {
		return coverage.Schema{}, err
	}
	return s.planning().engine.DescribeSchema(ctx, query.Pattern.Schema)
}

func describeDatabaseSchema(ctx context.Context, data *providerData, query tablesQuery, m *tablesModel) (coverage.Schema, error) {
	if !data.databases.isOnline() {
		return coverage.Schema{}, errUnknown
	}
	client, err := data.databases.engine.FindArchive(ctx, query.folder)
	isNew := errors.Is(err, bucket.ErrNotFound)
	if isNew && m.Database.IsNull() {
		return coverage.Schema{}, report.InputErrorf("database_archive", "nothing is declared in %s: check the id or, until the archive exists, add a database block", query.folder)
	}
	if err != nil && !isNew {
		return coverage.Schema{}, err
	}
	if !query.database.IsZero() {
		client.Database = query.database
	}
	return data.databases.engine.DescribeSchema(ctx, client, query.Pattern.Schema)
}
