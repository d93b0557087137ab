package provider

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// The choices of age_from.
const (
	ageFromData   = "data"
	ageFromUpload = "upload"
)

type lifecycleTiersKind struct{}

var _ scheduled[lifecycleTiersModel, tiersSpec, tiersSite] = lifecycleTiersKind{}

type lifecycleTiersModel struct {
	common
	referenced
	ExternalTable     types.String `tfsdk:"external_table"`
	DatabaseArchive   types.String `tfsdk:"database_archive"`
	Location          types.String `tfsdk:"location"`
	AgeFrom           types.String `tfsdk:"age_from"`
	ExpireAfter       types.String `tfsdk:"expire_after"`
	ManageBucketRules types.Bool   `tfsdk:"manage_bucket_rules"`
	Tiers             types.List   `tfsdk:"tier"`
	MovedBefore       types.Map    `tfsdk:"moved_before"`
	ExpiredBefore     types.String `tfsdk:"expired_before"`
	QueryableFrom     types.String `tfsdk:"queryable_from"`
	Rules             types.List   `tfsdk:"rules"`
	HoldChanges       types.List   `tfsdk:"hold_changes"`
}

// tiersSpec is a schedule, and the files that it applies to. One of table, location and databaseArchive is set.
type tiersSpec struct {
	schedule        archive.Schedule
	table           sqlname.Relation
	location        bucket.Location
	databaseArchive bucket.Location
	// database is set for a destroy, to the one that the archive had at the last apply.
	database string
}

// tiersSite is a site that can have tiers. Warehouses and databases both can.
type tiersSite interface {
	site
	// loadTiers sets the arguments that say which files the imported tiers apply to, and returns their schedule.
	loadTiers(ctx context.Context, name string, set setter) (archive.Schedule, error)
	scheduleTiers(ctx context.Context, spec tiersSpec, now time.Time) (archive.Cutoffs, []bucket.Rule, error)
	inspectTiers(ctx context.Context, spec tiersSpec, m *lifecycleTiersModel) (report.Report, error)
	applyTiers(ctx context.Context, spec tiersSpec, m *lifecycleTiersModel) error
	dropTiers(ctx context.Context, spec tiersSpec) error
}

type tierModel struct {
	After        types.String `tfsdk:"after"`
	StorageClass types.String `tfsdk:"storage_class"`
}

func (lifecycleTiersKind) TypeName() string { return "lifecycle_tiers" }

func (lifecycleTiersKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Moves files to colder storage classes as they age, and deletes them at the end. The bucket's other lifecycle rules are kept. " +
			"Destroying it removes its rules, and leaves each file in the class that it has reached. Periods that S3 has not yet frozen can be queried again.",
		Attributes: map[string]schema.Attribute{
			"external_table": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The `id` of a `retention_external_table` that has a source. Ages count from the end of each period, whenever it was archived.",
			},
			"database_archive": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The `id` of a `retention_database_archive`, for the files of all its tables. Ages count from the end of each day.",
			},
			"location": schema.StringAttribute{
				Optional: true, MarkdownDescription: "With `age_from = \"upload\"`, any folder that holds no managed archive. It gets a plain prefix rule.",
			},
			"age_from": stringWithDefault(ageFromData, "What ages count from: the `data`, with `external_table` or `database_archive`; or each file's `upload`, with `location`."),
			"warehouse": schema.StringAttribute{
				Optional: true, Computed: true, MarkdownDescription: "With `location`, the warehouse in which these settings are recorded. Optional when there is only one.",
			},
			"expire_after": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The age at which files are deleted for good, such as `7 years`. If unset they never are. " +
					"An archive's files go with their old versions, and the age includes `hot_for`, so it cannot be shorter. By upload age, an old version is kept this long from when it became one.",
			},
			"manage_bucket_rules": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(true),
				MarkdownDescription: "Set to `false` if something else owns the bucket's lifecycle configuration, and give it `rules`. A missing rule is then drift. Defaults to `true`.",
			},
			"moved_before": schema.MapAttribute{
				Computed: true, ElementType: types.StringType, MarkdownDescription: "For each storage class, the date before which data is tagged for it. The apply never passes these.",
			},
			"expired_before": schema.StringAttribute{Computed: true, MarkdownDescription: "The date before which data is deleted. The apply never passes it."},
			"queryable_from": schema.StringAttribute{
				Computed: true, MarkdownDescription: "The date before which these tiers take archived rows out of the union view, or null if they take none.",
			},
			"rules":        rulesAttribute(),
			"reference":    referenceAttribute("each move and expiry"),
			"hold_changes": holdChangesAttribute(),
		},
		Blocks: map[string]schema.Block{"tier": schema.ListNestedBlock{
			MarkdownDescription: "One step down. Each must be colder than the one before, and leave it its minimum storage duration.",
			NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
				"after": schema.StringAttribute{Required: true, MarkdownDescription: "The age at which files move, such as `3 years`."},
				"storage_class": schema.StringAttribute{
					Required: true,
					MarkdownDescription: "`STANDARD_IA`, `INTELLIGENT_TIERING`, `ONEZONE_IA`, `GLACIER_IR`, `GLACIER` or `DEEP_ARCHIVE`. " +
						"Spectrum cannot read the last two, so their periods leave the view first.",
				},
			}},
		}},
	}
}

func (lifecycleTiersKind) Parse(p *parser, m *lifecycleTiersModel) (resourceID, tiersSpec) {
	table := parseTableReference(p, m.ExternalTable)
	byUpload := parse(p, path.Root("age_from"), m.AgeFrom, oneOf(ageFromData, ageFromUpload)) == ageFromUpload
	spec := tiersSpec{
		table:           table.name,
		databaseArchive: parseArchiveReference(p, m.DatabaseArchive),
		location:        parseLocation(p, m.Location),
		schedule: archive.Schedule{
			Steps:        parseSteps(p, m.Tiers),
			ExpireAfter:  parse(p, path.Root("expire_after"), m.ExpireAfter, parseLimit),
			ForeignRules: p.has(m.ManageBucketRules) && !m.ManageBucketRules.ValueBool(),
			Reference:    m.trailReference(p, path.Root),
		},
	}
	locationID := idInWarehouse(p, m.Warehouse, stringOrNull(spec.location))
	targets := slices.DeleteFunc([]types.String{m.ExternalTable, m.DatabaseArchive, m.Location}, types.String.IsNull)
	switch {
	case p.unknown || p.diags.HasError():
		// The checks below need every value.
	case len(targets) != 1:
		p.refuse(path.Root("external_table"), `tiers apply to one archive or one folder: set external_table, database_archive, or location with age_from = "upload"`)
	case !m.DatabaseArchive.IsNull() && !m.Warehouse.IsNull():
		p.refuse(path.Root("warehouse"), "a database archive has no warehouse: remove this argument")
	case byUpload && m.Location.IsNull():
		p.refuse(path.Root("age_from"), "a rule by upload age would move or delete an archive's files behind the ledger's back: remove age_from")
	case byUpload && spec.schedule.Reference != "":
		p.refuse(path.Root("reference"), "S3 moves and deletes these files by itself, so the audit trail has no event for them: remove this argument")
	case !byUpload && !m.Location.IsNull():
		p.refuse(path.Root("age_from"), `files at a location have no data age: set age_from = "upload", or set external_table or database_archive instead`)
	case !m.ExternalTable.IsNull() && locationID.warehouse != "" && locationID.warehouse != table.warehouse:
		p.refuse(path.Root("warehouse"), "the external table is in warehouse %s: remove this argument", table.warehouse)
	case len(spec.schedule.Steps) == 0 && spec.schedule.ExpireAfter.IsZero():
		p.refuse(path.Root("tier"), "these tiers do nothing: add a tier block or expire_after")
	default:
		addError(p.diags, "", spec.schedule.Validate())
	}

	switch {
	case !m.DatabaseArchive.IsNull():
		return idInFolder(spec.databaseArchive, ""), spec
	case !m.ExternalTable.IsNull():
		return table.id(), spec
	}
	return locationID, spec
}

func parseSteps(p *parser, tiers types.List) (steps []archive.Step) {
	for i, step := range blocks[tierModel](p, tiers) {
		at := path.Root("tier").AtListIndex(i)
		steps = append(steps, archive.Step{
			After: parse(p, at.AtName("after"), step.After, period.ParseAge),
			Class: parse(p, at.AtName("storage_class"), step.StorageClass, bucket.ParseStorageClass),
		})
	}
	slices.SortStableFunc(steps, func(a, b archive.Step) int { return cmp.Compare(a.After.ApproxDays(), b.After.ApproxDays()) })
	return steps
}

func (lifecycleTiersKind) Load(ctx context.Context, s tiersSite, name string, set setter) error {
	schedule, err := s.loadTiers(ctx, name, set)
	if err != nil {
		return err
	}
	tiers := make([]tierModel, len(schedule.Steps))
	for i, step := range schedule.Steps {
		tiers[i] = tierModel{After: types.StringValue(step.After.String()), StorageClass: stringOrNull(step.Class)}
	}
	set("tier", tiers)
	set("reference", stringOrNull(schedule.Reference))
	set("expire_after", stringOrNull(schedule.ExpireAfter))
	set("manage_bucket_rules", !schedule.ForeignRules)
	return nil
}

func (lifecycleTiersKind) Schedule(ctx context.Context, s tiersSite, spec tiersSpec, now time.Time, m *lifecycleTiersModel) error {
	cutoffs, rules, err := s.scheduleTiers(ctx, spec, now)
	if err != nil {
		return err
	}
	moved := map[string]attr.Value{}
	for class, cutoff := range cutoffs.Classes {
		moved[string(class)] = dayOf(cutoff)
	}
	m.MovedBefore = types.MapValueMust(types.StringType, moved)
	m.ExpiredBefore = dayOf(cutoffs.Expiry)
	m.QueryableFrom = dayOf(cutoffs.Reach())
	m.Rules = rulesValue(rules)
	return nil
}

func (lifecycleTiersKind) Unschedule(m *lifecycleTiersModel) {
	m.MovedBefore = types.MapUnknown(types.StringType)
	m.ExpiredBefore = types.StringUnknown()
	m.QueryableFrom = types.StringUnknown()
	m.Rules = types.ListUnknown(ruleType)
}

// cutoffs reads back what Schedule wrote. The read function turns a date into a period of the archive's grain.
func (m *lifecycleTiersModel) cutoffs(now time.Time, read func(day types.String) (period.Period, error)) (archive.Cutoffs, error) {
	classes := map[bucket.StorageClass]period.Period{}
	for class, day := range m.MovedBefore.Elements() {
		cutoff, err := read(day.(types.String))
		if err != nil {
			return archive.Cutoffs{}, err
		}
		classes[bucket.StorageClass(class)] = cutoff
	}
	expiry, err := read(m.ExpiredBefore)
	if err != nil {
		return archive.Cutoffs{}, err
	}
	return archive.Cutoffs{Classes: classes, Expiry: expiry, At: now}, nil
}

func (lifecycleTiersKind) Inspect(ctx context.Context, s tiersSite, spec tiersSpec, m *lifecycleTiersModel) (report.Report, error) {
	return s.inspectTiers(ctx, spec, m)
}

func (lifecycleTiersKind) Apply(ctx context.Context, s tiersSite, spec tiersSpec, m *lifecycleTiersModel) error {
	return s.applyTiers(ctx, spec, m)
}

func (lifecycleTiersKind) Drop(ctx context.Context, s tiersSite, spec tiersSpec) error {
	return s.dropTiers(ctx, spec)
}
