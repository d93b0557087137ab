package provider

import (
	"cmp"
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

const (
	defaultFileSizeMB = 256
	// UNLOAD rounds the size of a Parquet file down to a multiple of 32 MB.
	minFileSizeMB = 32
	maxFileSizeMB = 6200
)

type externalTableKind struct{}

var _ parent[redshift.Table, *warehouseSite] = externalTableKind{}

type externalTableModel struct {
	common
	referenced
	ArchiveSchema   types.String `tfsdk:"archive_schema"`
	Name            types.String `tfsdk:"name"`
	Location        types.String `tfsdk:"location"`
	KMSKeyID        types.String `tfsdk:"kms_key_id"`
	MaxFileSizeMB   types.Int64  `tfsdk:"max_file_size_mb"`
	Adopt           types.String `tfsdk:"adopt"`
	AcceptDamage    types.Set    `tfsdk:"accept_damage"`
	AcceptRisks     types.Set    `tfsdk:"accept_risks"`
	IsolateProblems types.Bool   `tfsdk:"isolate_problems"`
	Source          types.Object `tfsdk:"source"`
	ObjectLock      types.Object `tfsdk:"object_lock"`
	LegalHolds      types.List   `tfsdk:"legal_hold"`
	Columns         types.List   `tfsdk:"column"`
	PartitionKeys   types.List   `tfsdk:"partition_key"`
}

type columnModel struct {
	Name types.String `tfsdk:"name"`
	Type types.String `tfsdk:"type"`
}

func (externalTableKind) TypeName() string { return "external_table" }

func (externalTableKind) Schema() schema.Schema {
	column := schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
		"name": schema.StringAttribute{Required: true, MarkdownDescription: "The name of the column."},
		"type": schema.StringAttribute{
			Required: true,
			MarkdownDescription: "The type of the column, in Redshift's spelling or Glue's, such as `varchar(32)`. `float` means Glue's type, which has 4 bytes. " +
				"Spectrum reads only 16,383 bytes of a `string` or `text`, so declare longer values as `varchar(65535)`.",
		},
	}}
	return schema.Schema{
		MarkdownDescription: "Creates an external table, through which Redshift reads Parquet files in S3. " +
			"With a `source` block, it is the archive of a hot table, which is the local table whose old rows you want to move. " +
			"Its columns then follow the hot table, and each plan checks its partitions and files against the [ledger](../guides/concepts.md). " +
			"Without a `source` block, it describes files that already exist. " +
			"Destroying the resource removes only the Glue table, and creating it again brings the archived rows back.",
		Attributes: map[string]schema.Attribute{
			"archive_schema": schema.StringAttribute{Required: true, MarkdownDescription: "The `id` of a `retention_archive_schema`."},
			"name":           schema.StringAttribute{Required: true, MarkdownDescription: "The name of the external table in that schema."},
			"location": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "The S3 folder of the files, such as `s3://bucket/fact_events/`. Each archive needs a folder of its own. " +
					"Once the folder has data, you can change this only to a copy of the whole folder, and only with `adopt`.",
			},
			"kms_key_id": kmsKeyAttribute(),
			"max_file_size_mb": schema.Int64Attribute{
				Optional: true, Computed: true, Default: int64default.StaticInt64(defaultFileSizeMB),
				MarkdownDescription: "The size in MB at which Redshift starts a new file, from 32 to 6200. Defaults to 256.",
			},
			"adopt": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A code that makes this warehouse the owner of an existing archive. " +
					"The plan gives the code when the archive belongs to another warehouse, when the warehouse was restored from a snapshot or has lost its ledger, or " +
					"when the archive was copied to a new location. Each code works once.",
			},
			"reference":        referenceAttribute("each adoption, rename, hold and lock of the table"),
			"isolate_problems": isolateProblemsArgument(),
			"accept_risks": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The risks that you accept for the subqueries of `legal_hold` blocks. " +
					"By default each of them stops the hold from being applied. " +
					"`masking` and `row_level_security` allow a subquery although that protection applies to its table, or cannot be ruled out. " +
					"Either can hide rows from the subquery, and so lift a part of the hold.",
			},
			"accept_damage": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The slices whose files are lost or changed for good, each as the entry in `problems` names it. " +
					"The provider stops reporting them, and deletes nothing.",
			},
		},
		Blocks: map[string]schema.Block{
			"source":      sourceBlock(),
			"object_lock": objectLockBlock(),
			"legal_hold":  legalHoldBlock(),
			"column":      schema.ListNestedBlock{NestedObject: column, MarkdownDescription: "A column of files that already exist. It cannot be combined with `source`."},
			"partition_key": schema.ListNestedBlock{NestedObject: column, MarkdownDescription: "A partition column of files that already exist. " +
				"It cannot be combined with `source`."},
		},
	}
}

func (externalTableKind) Parse(p *parser, m *externalTableModel) (resourceID, redshift.Table) {
	schemaRef := parseReference(p, "archive_schema", m.ArchiveSchema, redshiftsql.ParseIdentifier, "retention_archive_schema")
	taken := map[string]bool{}
	holds := parseLegalHolds(p, path.Root("legal_hold"), m.LegalHolds, parseWarehouseWhere)
	t := redshift.Table{
		Name:          sqlname.Relation{Schema: schemaRef.name, Name: parse(p, path.Root("name"), m.Name, redshiftsql.ParseIdentifier)},
		Location:      parseLocation(p, m.Location),
		KMSKey:        p.text(m.KMSKeyID),
		MaxFileSizeMB: int(p.number(path.Root("max_file_size_mb"), m.MaxFileSizeMB, minFileSizeMB, maxFileSizeMB)),
		Adopt:         strings.ToLower(p.text(m.Adopt)),
		AcceptDamage:  parseAcceptDamage(p, path.Root("accept_damage"), m.AcceptDamage),
		Source:        parseSource(p, m.Source),
		Lock:          parseObjectLock(p, path.Root("object_lock"), m.ObjectLock),
		LegalHolds:    holds.Periods,
		RowHolds:      holds.Rows,
		AcceptRisks:   parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(redshiftsql.Protections...)),
		Reference:     m.trailReference(p, path.Root),
		Columns:       parseColumns(p, "column", m.Columns, taken),
		PartitionKeys: parseColumns(p, "partition_key", m.PartitionKeys, taken),
	}
	t.HoldReferences = parseHoldReferences(p, path.Root("legal_hold"), m.LegalHolds, parseWarehouseWhere)
	switch {
	case t.Source != nil && len(t.Columns)+len(t.PartitionKeys) > 0:
		p.refuse(path.Root("source"), "the columns come from the source: remove the column and partition_key blocks")
	case m.Source.IsNull() && (t.Lock != nil || !holds.IsZero()):
		p.refuse(path.Root("source"), "holds apply to the periods of an archive: add a source block, or remove object_lock and legal_hold")
	case m.Source.IsNull() && !m.Columns.IsUnknown() && len(m.Columns.Elements()) == 0:
		p.refuse(path.Root("source"), "the table has no columns: add a source block or, for files that already exist, column blocks")
	}
	if t.Name.Name == "" {
		return warehouseID{}, t
	}
	return schemaRef.idOf(stringOrNull(t.Name)), t
}

// parseColumns adds each name to taken, because columns and partition keys share one set of names.
func parseColumns(p *parser, name string, values types.List, taken map[string]bool) (columns []catalog.Column) {
	for i, m := range blocks[columnModel](p, values) {
		at := path.Root(name).AtListIndex(i)
		column := catalog.Column{
			Name: strings.ToLower(string(parse(p, at.AtName("name"), m.Name, redshiftsql.ParseIdentifier))),
			Type: parse(p, at.AtName("type"), m.Type, redshiftsql.ParseGlueType),
		}
		if column.Name != "" && taken[column.Name] {
			p.refuse(at.AtName("name"), "the table already has a column or partition key named %q: remove or rename one", column.Name)
		}
		taken[column.Name] = true
		columns = append(columns, column)
	}
	return columns
}

// Share also refuses a table that clashes with another table of this plan.
func (externalTableKind) Share(s *warehouseSite, name string, spec *redshift.Table) error {
	relation, err := redshiftsql.ParseRelation(name)
	if err != nil {
		return err
	}
	s.planTable(relation, spec)
	if spec == nil {
		return nil
	}
	for _, other := range s.plannedTables() {
		if other.Name == relation {
			continue
		}
		if err := spec.CheckApart(other); err != nil {
			return err
		}
	}
	return nil
}

func (externalTableKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	relation, err := redshiftsql.ParseRelation(name)
	if err != nil {
		return err
	}
	t, err := s.engine.FindTable(ctx, relation)
	if err != nil {
		return err
	}
	set("archive_schema", warehouseID{s.name, relation.Schema.String()}.String())
	set("name", stringOrNull(relation.Name))
	set("location", stringOrNull(t.Location))
	set("kms_key_id", stringOrNull(t.KMSKey))
	set("max_file_size_mb", cmp.Or(t.MaxFileSizeMB, defaultFileSizeMB))
	set("accept_damage", setOrNull(t.AcceptDamage))
	set("reference", stringOrNull(t.Reference))
	set("source", sourceModelOf(t.Source))
	loadHolds(t, set)
	set("column", columnModelsOf(t.Columns))
	set("partition_key", columnModelsOf(t.PartitionKeys))
	return nil
}

func columnModelsOf(columns []catalog.Column) []columnModel {
	return lists.Map(columns, func(column catalog.Column) columnModel {
		return columnModel{Name: stringOrNull(sqlname.Identifier(column.Name)), Type: stringOrNull(column.Type)}
	})
}

func (externalTableKind) Inspect(ctx context.Context, s *warehouseSite, spec redshift.Table, _ *externalTableModel) (report.Report, error) {
	if err := s.checkSchemaOf(ctx, spec.Name); err != nil {
		return report.Report{}, err
	}
	return s.engine.InspectTable(ctx, spec, s.plannedSchemas()...)
}

func (externalTableKind) Apply(ctx context.Context, s *warehouseSite, spec redshift.Table, _ *externalTableModel) error {
	defer s.families.release(spec.Name)
	return s.engine.ApplyTable(ctx, spec)
}

func (externalTableKind) Drop(ctx context.Context, s *warehouseSite, spec redshift.Table) error {
	return s.engine.DropTable(ctx, spec)
}
