package provider

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/ttl"
)

// ttlKind is a TTL on a table of a warehouse or of a database.
type ttlKind struct{}

var (
	_ scheduled[ttlModel, ttlSpec, site] = ttlKind{}
	_ destructive[ttlModel]              = ttlKind{}
	_ nameable                           = ttlKind{}
)

type ttlModel struct {
	common
	referenced
	retrievalModel
	DatabaseArchive types.String `tfsdk:"database_archive"`
	Table           types.String `tfsdk:"table"`
	Name            types.String `tfsdk:"name"`
	TimeColumn      types.String `tfsdk:"time_column"`
	TimeFormat      types.String `tfsdk:"time_format"`
	TimeZone        types.String `tfsdk:"time_zone"`
	KeepFor         types.String `tfsdk:"keep_for"`
	Where           types.String `tfsdk:"where"`
	MaxPurgeRows    types.Int64  `tfsdk:"max_purge_rows"`
	Suspended       types.Bool   `tfsdk:"suspended"`
	AcceptRisks     types.Set    `tfsdk:"accept_risks"`
	DeletedBefore   types.String `tfsdk:"deleted_before"`
	HoldChanges     types.List   `tfsdk:"hold_changes"`
}

// ttlSpec has the risks of only one engine, and a folder only for a database.
type ttlSpec struct {
	ttl.Rule
	warehouseRisks []redshiftsql.Risk
	databaseRisks  []rds.Risk
	folder         bucket.Location
}

func (s ttlSpec) inWarehouse() redshift.TTL {
	return redshift.TTL{Rule: s.Rule, AcceptRisks: s.warehouseRisks}
}

func (s ttlSpec) inDatabase() rds.TTL { return rds.TTL{Rule: s.Rule, AcceptRisks: s.databaseRisks} }

func (ttlKind) TypeName() string { return "ttl" }

func (ttlKind) NameArgument() string { return "name" }

func (ttlKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Deletes the rows of a table once they are older than `keep_for`. " +
			"It works on a Redshift table or, with `database_archive`, on a database table. " +
			"If the table has an archive, the rows are deleted from the archive too. Destroying the resource stops the deleting. " +
			"See [Deleting with no copy](../guides/ttl.md).\n\n" +
			"!> Deleted rows are gone for good. No copy is kept, and destroying the resource brings nothing back.",
		Attributes: withRetrievalSettings(map[string]schema.Attribute{
			"id": schema.StringAttribute{
				Computed: true,
				MarkdownDescription: "The id is made of the warehouse or the archive's folder, the table, `/ttl` and any `name`, as in `core/app.activity/ttl/free`. " +
					"It is known at plan, and is also the import id.",
			},
			"warehouse": warehouseAttribute(),
			"database_archive": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "For a database table, the `id` of the database's `retention_database_archive`, which need not archive the table. " +
					"Leave it out for Redshift.",
			},
			"table": schema.StringAttribute{Required: true, MarkdownDescription: "The table to delete from, as `schema.name`. It must exist."},
			"name": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A name that tells several TTLs of one table apart, such as `free`. Use up to 63 letters, digits, `-` and `_`. " +
					"One TTL of a table can go without a name.",
			},
			"time_column": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "The column that gives a row its age. A row whose time is NULL or implausible is never deleted. " +
					"If the table has an archive, `time_column`, `time_format` and `time_zone` must be the same as the archive's.",
			},
			"time_format": schema.StringAttribute{Optional: true, MarkdownDescription: timeFormatDescription},
			"time_zone":   stringWithDefault("UTC", "The IANA time zone in which days begin, such as `Europe/Berlin`."),
			"keep_for": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "How long rows are kept, such as `90 days` or `1 year`, and at least `1 day`. " +
					"The rows of a day are deleted once its end is this old.",
			},
			"where":          whereAttribute("Only the rows that match it are deleted. By default every row matches."),
			"max_purge_rows": maxPurgeRowsAttribute("The rows of the hot table and of its archive count together."),
			"suspended":      suspendedAttribute("no row is deleted or reported as due, and `deleted_before` is null"),
			"accept_risks": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The risks that you accept for this table. " +
					"By default each of them stops the deletion, with an error that names the choice to add. " +
					"The choices are those of `retention_policy` in Redshift. " +
					"In a database they are those of `retention_database_archive`, except `event_triggers`.",
			},
			"deleted_before": schema.StringAttribute{
				Computed: true, MarkdownDescription: "The cutoff, as a date in `time_zone`. The plan shows it, and the apply touches no row from that day on." + cutoffFollowsApply,
			},
			"reference":    referenceAttribute("each deletion"),
			"hold_changes": holdChangesAttribute(),
		}),
	}
}

func (ttlKind) Parse(p *parser, m *ttlModel) (resourceID, ttlSpec) {
	spec := ttlSpec{Rule: ttl.Rule{
		Name:         parse(p, path.Root("name"), m.Name, ttl.ParseName),
		TimeFormat:   parse(p, path.Root("time_format"), m.TimeFormat, oneOf(period.TimeFormats...)),
		Zone:         parseAmbiguous(p, path.Root("time_zone"), m.TimeZone, parseZoneName, period.ZoneAmbiguity),
		KeepFor:      parse(p, path.Root("keep_for"), m.KeepFor, parseKeepFor),
		Suspended:    p.flag(m.Suspended),
		MaxPurgeRows: p.number(path.Root("max_purge_rows"), m.MaxPurgeRows, 1, math.MaxInt64),
		Retrieval:    m.retrieval(p),
		Reference:    m.trailReference(p, path.Root),
	}}
	if m.DatabaseArchive.IsNull() {
		spec.Table = parse(p, path.Root("table"), m.Table, redshiftsql.ParseRelation)
		spec.TimeColumn = parse(p, path.Root("time_column"), m.TimeColumn, redshiftsql.ParseIdentifier)
		spec.Where = parseWarehouseWhere(p, path.Root("where"), m.Where)
		spec.warehouseRisks = parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(redshiftsql.Risks...))
		return idInWarehouse(p, m.Warehouse, m.localName(spec.Rule)), spec
	}
	checkNamesOneSite(p, m.Warehouse, m.DatabaseArchive)
	spec.folder = parseArchiveReference(p, m.DatabaseArchive)
	spec.Table = parse(p, path.Root("table"), m.Table, rds.ParseRelation)
	spec.TimeColumn = parse(p, path.Root("time_column"), m.TimeColumn, rds.ParseIdentifier)
	spec.Where = parseDatabaseWhere(p, path.Root("where"), m.Where)
	spec.databaseRisks = parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(rds.ArchiveRisks...))
	if m.localName(spec.Rule).IsNull() {
		return folderID(""), spec
	}
	return idInFolder(spec.folder, spec.ID()), spec
}

// localName is null until the table and the name are known.
func (m *ttlModel) localName(rule ttl.Rule) types.String {
	if rule.Table.Name == "" || m.Name.IsUnknown() {
		return types.StringNull()
	}
	return types.StringValue(rule.ID())
}

// parseKeepFor refuses no time at all, which is how some tools spell "for ever".
func parseKeepFor(text string) (period.Age, error) {
	age, err := period.ParseAge(text)
	if err == nil && age.IsZero() {
		return age, fmt.Errorf("%q would keep nothing: give at least 1 day or, to keep the rows for ever, remove the resource", text)
	}
	return age, err
}

func (ttlKind) Load(ctx context.Context, s site, name string, set setter) error {
	spec, err := findTTL(ctx, s, name)
	if err != nil {
		return err
	}
	set("database_archive", stringOrNull(spec.folder))
	set("table", spec.Table.String())
	set("name", stringOrNull(spec.Name))
	set("time_column", spec.TimeColumn.String())
	set("time_format", stringOrNull(spec.TimeFormat))
	set("time_zone", spec.Zone)
	set("keep_for", spec.KeepFor.String())
	set("where", stringOrNull(spec.Where.String()))
	set("max_purge_rows", int64OrNull(spec.MaxPurgeRows))
	set("suspended", spec.Suspended)
	set("reference", stringOrNull(spec.Reference))
	set("retrieval_tier", string(spec.Retrieval.Tier))
	set("retrieval_days", int64(spec.Retrieval.Days))
	set("accept_risks", setOrNull(spec.warehouseRisks))
	if len(spec.databaseRisks) > 0 {
		set("accept_risks", setOrNull(spec.databaseRisks))
	}
	return nil
}

func findTTL(ctx context.Context, s site, name string) (ttlSpec, error) {
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		rule, err := ttl.ParseID(name, redshiftsql.ParseRelation)
		if err != nil {
			return ttlSpec{}, err
		}
		x, err := store.Declared(ctx, w.store, redshift.TTL{Rule: rule})
		return ttlSpec{Rule: x.Rule, warehouseRisks: x.AcceptRisks}, err
	}
	folder, rule, err := rds.ParseTTLID(name)
	if err != nil {
		return ttlSpec{}, err
	}
	x, err := s.(*databaseSite).engine.FindTTL(ctx, folder, rule)
	return ttlSpec{Rule: x.Rule, databaseRisks: x.AcceptRisks, folder: folder}, err
}

func (ttlKind) Schedule(_ context.Context, _ site, spec ttlSpec, now time.Time, m *ttlModel) error {
	if spec.Suspended {
		m.DeletedBefore = types.StringNull()
		return nil
	}
	cutoff, err := spec.Cutoff(now)
	m.DeletedBefore = dayOf(cutoff)
	return err
}

func (ttlKind) Unschedule(m *ttlModel) { m.DeletedBefore = types.StringUnknown() }

// cutoff reads back what Schedule wrote.
func (m *ttlModel) cutoff() (period.Period, error) {
	if m.DeletedBefore.IsNull() {
		return period.Period{}, nil
	}
	return plannedDay(m.DeletedBefore)
}

func (ttlKind) Targets(p *parser, m *ttlModel) []resourceID {
	if !m.DatabaseArchive.IsNull() {
		return []resourceID{idOfArchive(p, m.DatabaseArchive)}
	}
	id := idInWarehouse(p, m.Warehouse, types.StringNull())
	if table := parse(p, path.Root("table"), m.Table, redshiftsql.ParseRelation); table.Name != "" {
		return []resourceID{idOfHotTable(id.warehouse, table)}
	}
	return []resourceID{id}
}

func (ttlKind) HoldChanges(m *ttlModel) *types.List { return &m.HoldChanges }

func (ttlKind) Inspect(ctx context.Context, s site, spec ttlSpec, m *ttlModel) (report.Report, error) {
	before, err := m.cutoff()
	if err != nil {
		return report.Report{}, err
	}
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		return w.engine.InspectTTL(ctx, spec.inWarehouse(), before, w.plannedTables()...)
	}
	databases := s.(*databaseSite)
	client, err := databases.archive(ctx, spec.folder)
	if err != nil {
		return report.Report{}, err
	}
	return databases.engine.InspectTTL(ctx, client, spec.inDatabase(), before)
}

func (ttlKind) Apply(ctx context.Context, s site, spec ttlSpec, m *ttlModel) error {
	before, err := m.cutoff()
	if err != nil {
		return err
	}
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		return w.engine.ApplyTTL(ctx, spec.inWarehouse(), before)
	}
	databases := s.(*databaseSite)
	client, err := databases.archive(ctx, spec.folder)
	if err != nil {
		return err
	}
	return databases.engine.ApplyTTL(ctx, client, spec.inDatabase(), before)
}

func (ttlKind) Drop(ctx context.Context, s site, spec ttlSpec) error {
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		return w.engine.DropTTL(ctx, spec.inWarehouse())
	}
	return s.(*databaseSite).engine.DropTTL(ctx, spec.folder, spec.Rule)
}
