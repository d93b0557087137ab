package provider

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// icebergTableKind is the Iceberg table of an archive in a warehouse or in a database.
type icebergTableKind struct{}

type icebergTableModel struct {
	common
	ExternalTable   types.String `tfsdk:"external_table"`
	DatabaseArchive types.String `tfsdk:"database_archive"`
	Table           types.String `tfsdk:"table"`
	GlueDatabase    types.String `tfsdk:"glue_database"`
	Name            types.String `tfsdk:"name"`
	Location        types.String `tfsdk:"location"`
}

type icebergSpec struct {
	table iceberg.Table
	// of is an external table or, if there is a folder, a table of that database archive.
	of     sqlname.Relation
	folder bucket.Location
}

// icebergSite is what either kind of site does for an Iceberg table.
type icebergSite interface {
	site
	// loadIceberg sets the arguments that name the archive. The table is zero if that has none.
	loadIceberg(ctx context.Context, archiveName string, set setter) (iceberg.Table, error)
	inspectIceberg(ctx context.Context, spec icebergSpec) (report.Report, error)
	applyIceberg(ctx context.Context, spec icebergSpec) error
	dropIceberg(ctx context.Context, spec icebergSpec) error
}

var (
	_ icebergSite = (*warehouseSite)(nil)
	_ icebergSite = (*databaseSite)(nil)
)

const icebergIDEnding = "/iceberg"

func icebergName(of sqlname.Relation) string { return of.String() + icebergIDEnding }

func (icebergTableKind) TypeName() string { return "iceberg_table" }

func (icebergTableKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Publishes an archive as a read-only Apache Iceberg table in Glue, for Athena, Trino, Spark and other query engines. " +
			"Every apply and `run` keeps the table up to date. " +
			"Files that were archived before the table existed are rewritten once, and the plan says how many bytes that is. " +
			"Destroying the resource removes only the Glue entry. See [Reading an archive as Iceberg](../guides/iceberg.md).",
		Attributes: map[string]schema.Attribute{
			"id": schema.StringAttribute{
				Computed: true,
				MarkdownDescription: "The id is that of the external table, or the archive's folder and `table`, followed by `/iceberg`. " +
					"An archive has only one Iceberg table. The id is known at plan, and is also the import id.",
			},
			"external_table":   schema.StringAttribute{Optional: true, MarkdownDescription: externalTableDescription},
			"database_archive": schema.StringAttribute{Optional: true, MarkdownDescription: databaseArchiveDescription},
			"table":            schema.StringAttribute{Optional: true, MarkdownDescription: archivedTableDescription},
			"glue_database": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "The name of the Glue database, which is created if it does not exist. " +
					"Whoever may read its tables and the archive's files can read every archived row.",
			},
			"name": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The name of the Iceberg table in Glue. Use up to 255 letters, digits and `_`. Glue keeps the name in lower case.",
			},
			"location": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "An empty S3 folder for the table's metadata, such as `s3://acme-lake/orders/`. " +
					"It must be neither inside nor above the archive's folder, because a `DROP TABLE` in a query engine can delete everything in it.",
			},
		},
	}
}

func (icebergTableKind) Parse(p *parser, m *icebergTableModel) (resourceID, icebergSpec) {
	spec := icebergSpec{table: iceberg.Table{
		Database: parse(p, path.Root("glue_database"), m.GlueDatabase, parseGlueDatabase),
		Name:     parse(p, path.Root("name"), m.Name, parseGlueTable),
		Location: parseAmbiguous(p, path.Root("location"), m.Location, parseIcebergLocation, bucket.LocationAmbiguity),
	}}
	checkNamesOneTable(p, m.ExternalTable, m.DatabaseArchive, m.Table)
	if m.DatabaseArchive.IsNull() {
		external := parseTableReference(p, m.ExternalTable)
		spec.of = external.name
		return external.idOf(types.StringValue(icebergName(spec.of))), spec
	}
	spec.folder = parseArchiveReference(p, m.DatabaseArchive)
	spec.of = parse(p, path.Root("table"), m.Table, rds.ParseRelation)
	if spec.of.Name == "" {
		return folderID(""), spec
	}
	return idInFolder(spec.folder, icebergName(spec.of)), spec
}

var (
	glueDatabaseName = regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]{0,251}$`)
	glueTableName    = regexp.MustCompile(`^[a-z0-9_]{1,255}$`)
)

func parseGlueDatabase(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !glueDatabaseName.MatchString(name) {
		return "", fmt.Errorf("%q cannot name a database that query engines read: use up to 252 letters, digits, _ and -", text)
	}
	return name, nil
}

func parseGlueTable(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if database, table, isQualified := strings.Cut(name, "."); isQualified {
		return "", fmt.Errorf("%q has a database in it: write glue_database = %q and name = %q", text, database, table)
	}
	if !glueTableName.MatchString(name) {
		return "", fmt.Errorf("%q cannot name a table that query engines read: use up to 255 letters, digits and _", text)
	}
	return name, nil
}

func parseIcebergLocation(text string) (bucket.Location, error) {
	location, err := bucket.ParseLocation(text)
	if err == nil && location.Prefix == "" {
		return location, fmt.Errorf("%q is a whole bucket, all of which another engine's DROP TABLE could delete: add a folder", text)
	}
	return location, err
}

func (icebergTableKind) Load(ctx context.Context, s icebergSite, name string, set setter) error {
	archiveName, isID := strings.CutSuffix(strings.TrimSpace(name), icebergIDEnding)
	if !isID {
		return fmt.Errorf(`the id of an Iceberg table ends in %s, as in "core/archive.orders/iceberg" or "s3://bucket/acme/public.orders/iceberg"`, icebergIDEnding)
	}
	table, err := s.loadIceberg(ctx, archiveName, set)
	if err != nil {
		return err
	}
	if table == (iceberg.Table{}) {
		return fmt.Errorf("%s has no Iceberg table: apply the resource in place of importing it", archiveName)
	}
	set("glue_database", table.Database)
	set("name", table.Name)
	set("location", table.Location.String())
	return nil
}

func (icebergTableKind) Inspect(ctx context.Context, s icebergSite, spec icebergSpec, _ *icebergTableModel) (report.Report, error) {
	return s.inspectIceberg(ctx, spec)
}

func (icebergTableKind) Apply(ctx context.Context, s icebergSite, spec icebergSpec, _ *icebergTableModel) error {
	return s.applyIceberg(ctx, spec)
}

func (icebergTableKind) Drop(ctx context.Context, s icebergSite, spec icebergSpec) error {
	return s.dropIceberg(ctx, spec)
}

func (s *warehouseSite) loadIceberg(ctx context.Context, archiveName string, set setter) (iceberg.Table, error) {
	name, err := redshiftsql.ParseRelation(archiveName)
	if err != nil {
		return iceberg.Table{}, err
	}
	t, err := s.table(ctx, name)
	if err != nil {
		return iceberg.Table{}, err
	}
	set("external_table", warehouseID{warehouse: s.name, name: name.String()}.String())
	return s.engine.FindIceberg(ctx, t)
}

func (s *warehouseSite) inspectIceberg(ctx context.Context, spec icebergSpec) (report.Report, error) {
	t, err := s.table(ctx, spec.of)
	if err != nil {
		return report.Report{}, err
	}
	for _, other := range lists.Filter(s.plannedTables(), func(other redshift.Table) bool { return other.Source != nil }) {
		if err := archive.CheckIcebergApart(spec.table, other.Location); err != nil {
			return report.Report{}, err
		}
	}
	return s.engine.InspectIceberg(ctx, t, spec.table, s.plannedSchemas()...)
}

func (s *warehouseSite) applyIceberg(ctx context.Context, spec icebergSpec) error {
	t, err := s.table(ctx, spec.of)
	if err != nil {
		return err
	}
	return s.engine.ApplyIceberg(ctx, t, spec.table)
}

func (s *warehouseSite) dropIceberg(ctx context.Context, spec icebergSpec) error {
	t, err := s.table(ctx, spec.of)
	if err != nil {
		return archive.LeaveIcebergTable(ctx, spec.table, err)
	}
	return s.engine.DropIceberg(ctx, t, spec.table)
}

// tableInFolder cuts at the last slash that is outside the quotes of a name.
var tableInFolder = regexp.MustCompile(`^(.*?/)((?:"[^"]*"|[^/"])+)$`)

func (s *databaseSite) loadIceberg(ctx context.Context, archiveName string, set setter) (iceberg.Table, error) {
	parts := tableInFolder.FindStringSubmatch(archiveName)
	if parts == nil {
		return iceberg.Table{}, fmt.Errorf(`%q is not a folder and a table, such as "s3://bucket/acme/public.orders"`, archiveName)
	}
	folder, errFolder := rds.ParseFolder(parts[1])
	name, errName := rds.ParseRelation(parts[2])
	if err := cmp.Or(errFolder, errName); err != nil {
		return iceberg.Table{}, err
	}
	set("database_archive", folder.String())
	set("table", name.String())
	return s.engine.FindIceberg(ctx, folder, name)
}

func (s *databaseSite) inspectIceberg(ctx context.Context, spec icebergSpec) (report.Report, error) {
	client, err := s.archive(ctx, spec.folder)
	if err != nil {
		return report.Report{}, err
	}
	return s.engine.InspectIceberg(ctx, client, spec.of, spec.table)
}

func (s *databaseSite) applyIceberg(ctx context.Context, spec icebergSpec) error {
	client, err := s.archive(ctx, spec.folder)
	if err != nil {
		return err
	}
	return s.engine.ApplyIceberg(ctx, client, spec.of, spec.table)
}

func (s *databaseSite) dropIceberg(ctx context.Context, spec icebergSpec) error {
	client, err := s.archive(ctx, spec.folder)
	if err != nil {
		return archive.LeaveIcebergTable(ctx, spec.table, err)
	}
	return s.engine.DropIceberg(ctx, client, spec.of, spec.table)
}
