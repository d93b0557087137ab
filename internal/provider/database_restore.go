package provider

import (
	"context"
	"errors"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
)

type databaseRestoreKind struct{}

var _ observed[databaseRestoreModel, databaseRestore, *databaseSite] = databaseRestoreKind{}

type databaseRestoreModel struct {
	common
	referenced
	retrievalModel
	rangeModel
	DatabaseArchive types.String `tfsdk:"database_archive"`
	Table           types.String `tfsdk:"table"`
	Into            types.String `tfsdk:"into"`
	Where           types.String `tfsdk:"where"`
	IncludeStranded types.Bool   `tfsdk:"include_stranded"`
	AcceptRisks     types.Set    `tfsdk:"accept_risks"`
	Complete        types.Bool   `tfsdk:"complete"`
}

// databaseRestore is a restore, and the folder of the archive that it reads.
type databaseRestore struct {
	folder bucket.Location
	rds.Restore
}

func (databaseRestoreKind) TypeName() string { return "database_restore" }

func (databaseRestoreKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Loads archived days of a `retention_database_archive` back into its database. " +
			"Each load is checked against the fingerprint of the archived rows before it commits. " +
			"If files are in Glacier or Deep Archive, one apply requests them, and a later apply or `run` loads them. " +
			"Destroying the resource never drops restored rows. See [Restores](../guides/restores.md).",
		Attributes: withoutWarehouse("The id is made of the archive's folder, the table, the days and any `into`.", withRetrievalSettings(map[string]schema.Attribute{
			"database_archive": schema.StringAttribute{Required: true, MarkdownDescription: "The `id` of a `retention_database_archive`."},
			"table":            schema.StringAttribute{Required: true, MarkdownDescription: "The archived table, as `schema.name`."},
			"from":             schema.StringAttribute{Required: true, MarkdownDescription: "The first day to restore, in quotes, such as `\"2024-01-01\"`."},
			"through":          schema.StringAttribute{Required: true, MarkdownDescription: "The last day to restore. It is included."},
			"into": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A new or empty table to load, as `schema.name`, in a schema that exists. " +
					"By default the rows go back into their own table, and their days are not archived again until you remove this resource.",
			},
			"where": restoreWhereAttribute(),
			"include_stranded": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(false),
				MarkdownDescription: "Whether to load stranded copies too. " +
					"These are copies of rows that something else deleted, and they may repeat the rows of other files. It needs `into`. Defaults to `false`.",
			},
			"accept_risks": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The risks that you accept for this restore. " +
					"The only choice is `insert_triggers`, which allows the restore although the target's triggers fire for every restored row. " +
					"By default such a trigger stops the restore.",
			},
			"reference": referenceAttribute("each load"),
			"complete":  restoreCompleteAttribute(),
		})),
	}
}

func (databaseRestoreKind) Parse(p *parser, m *databaseRestoreModel) (resourceID, databaseRestore) {
	r := databaseRestore{folder: parseArchiveReference(p, m.DatabaseArchive)}
	r.Restore = rds.Restore{
		Table:           parse(p, path.Root("table"), m.Table, rds.ParseRelation),
		Into:            parse(p, path.Root("into"), m.Into, rds.ParseRelation),
		Days:            m.periods(p, path.Root),
		IncludeStranded: p.flag(m.IncludeStranded),
		Retrieval:       m.retrieval(p),
		Reference:       m.trailReference(p, path.Root),
		AcceptTriggers:  len(parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(rds.InsertTriggers))) > 0,
		Where:           parseDatabaseWhere(p, path.Root("where"), m.Where),
	}
	checkRestoreWhere(p, r.Where, m.Into, r.Into)
	from := r.Days.From
	switch {
	case from.IsZero() || r.Table.Name == "" || m.Into.IsUnknown():
		return folderID(""), r
	case from.Grain() != period.Day:
		p.refuse(path.Root("from"), "%s is a %s: write days, in quotes, such as %q", from, from.Grain(), period.Of(period.Day, from.FirstDay()))
	case r.Into == r.Table:
		p.refuse(path.Root("into"), "rows go back into their own table by default: remove this argument")
	case r.IncludeStranded && m.Into.IsNull():
		p.refuse(path.Root("include_stranded"), "stranded copies may repeat rows that the table has: set into")
	}
	return idInFolder(r.folder, r.Name()), r
}

// databaseRestoreID splits an id into the folder of the archive and the name of the restore.
var databaseRestoreID = regexp.MustCompile(`^(.*/)([^/]+/[\d-]{10}\.\.[\d-]{10}(?:/[^/]+)?)$`)

func (databaseRestoreKind) Load(ctx context.Context, s *databaseSite, name string, set setter) error {
	parts := databaseRestoreID.FindStringSubmatch(name)
	if parts == nil {
		return errors.New("this is not the id of a database restore, such as s3://bucket/acme/public.issuance/2024-01-01..2024-01-31")
	}
	folder, err := rds.ParseFolder(parts[1])
	if err != nil {
		return err
	}
	declared, err := s.archive(ctx, folder)
	if err != nil {
		return err
	}
	r, err := s.engine.FindRestore(ctx, declared, parts[2])
	if err != nil {
		return err
	}
	set("database_archive", folder.String())
	set("table", stringOrNull(r.Table))
	set("from", stringOrNull(r.Days.From))
	set("through", stringOrNull(r.Days.Through))
	set("into", stringOrNull(r.Into))
	set("where", stringOrNull(r.Where))
	set("include_stranded", r.IncludeStranded)
	if r.AcceptTriggers {
		set("accept_risks", setOrNull([]rds.Risk{rds.InsertTriggers}))
	}
	set("reference", stringOrNull(r.Reference))
	set("retrieval_tier", stringOrNull(r.Retrieval.Tier))
	set("retrieval_days", r.Retrieval.Days)
	return nil
}

func (databaseRestoreKind) Observe(ctx context.Context, s *databaseSite, spec databaseRestore, m *databaseRestoreModel) error {
	declared, err := s.archive(ctx, spec.folder)
	if err != nil {
		return err
	}
	complete, err := s.engine.IsRestored(ctx, declared, spec.Restore)
	m.Complete = types.BoolValue(complete)
	return err
}

func (databaseRestoreKind) Expect(m, same *databaseRestoreModel) {
	if same == nil {
		m.Complete = types.BoolUnknown()
		return
	}
	m.Complete = same.Complete
}

func (databaseRestoreKind) Inspect(ctx context.Context, s *databaseSite, spec databaseRestore, _ *databaseRestoreModel) (report.Report, error) {
	declared, err := s.archive(ctx, spec.folder)
	if err != nil {
		return report.Report{}, err
	}
	findings, err := s.engine.InspectRestore(ctx, declared, spec.Restore)
	return s.restoreTargets.excuse(spec.Where, findings, err)
}

func (databaseRestoreKind) Apply(ctx context.Context, s *databaseSite, spec databaseRestore, _ *databaseRestoreModel) error {
	declared, err := s.archive(ctx, spec.folder)
	if err != nil {
		return err
	}
	return s.engine.ApplyRestore(ctx, declared, spec.Restore)
}

func (databaseRestoreKind) Drop(ctx context.Context, s *databaseSite, spec databaseRestore) error {
	declared, err := s.archive(ctx, spec.folder)
	if isInputError(err) {
		// The archive was destroyed first, so its database is not known and the record of the restore stays.
		// That record only keeps the restored rows in their table.
		return nil
	}
	if err != nil {
		return err
	}
	return s.engine.DropRestore(ctx, declared, spec.Restore)
}
