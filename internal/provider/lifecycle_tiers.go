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
		MarkdownDescription: "Moves archived files to colder S3 storage classes as they age, and can delete them at the end. " +
			"Set one of `external_table`, `database_archive` and `location`. The bucket's other lifecycle rules are kept. " +
			"Destroying the resource removes its rules, and leaves each file in the class that it has reached. " +
			"Periods that S3 has not yet moved to Glacier or Deep Archive can then be queried again.\n\n" +
			"!> `expire_after` deletes files for good. They are usually the only copy of their rows.",
		Attributes: map[string]schema.Attribute{
			"external_table": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "For a Redshift table, the `id` of its `retention_external_table`, which must have a `source` block. " +
					"Ages count from the end of each period, whenever it was archived.",
			},
			"database_archive": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "For a database, the `id` of its `retention_database_archive`. The tiers apply to the files of all its tables. " +
					"Ages count from the end of each day.",
			},
			"location": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "Any S3 folder in which this provider keeps no archive. The folder gets a plain lifecycle rule by prefix. " +
					"It needs `age_from = \"upload\"`.",
			},
			"age_from": stringWithDefault(ageFromData, "The moment from which ages count. "+
				"`data` counts from the end of a file's period, and goes with `external_table` or `database_archive`. "+
				"`upload` counts from a file's upload, and goes with `location`."),
			"warehouse": schema.StringAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "With `location`, the `name` of the provider's `warehouse` block in which these settings are recorded. " +
					"You can leave it out if the provider has only one.",
			},
			"expire_after": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The age at which files are **deleted for good**, such as `7 years`, and at least `1 day`. " +
					"For an archive, the age includes the time that the rows spent in the hot table, so it cannot be shorter than `hot_for`. " +
					"An archive's files are deleted with their old object versions. " +
					"With `age_from = \"upload\"`, an old version is kept for this long after it became one. By default files are never deleted.",
			},
			"manage_bucket_rules": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(true),
				MarkdownDescription: "Whether the provider writes the bucket's lifecycle rules. " +
					"Set it to `false` if something else manages them, and pass `rules` to that. A missing rule then shows as drift. Defaults to `true`.",
			},
			"moved_before": schema.MapAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The cutoff of each storage class, as a date. Older data is tagged to move to that class. " +
					"The plan shows the cutoffs, and the apply does not pass them." + cutoffFollowsApply,
			},
			"expired_before": schema.StringAttribute{
				Computed:            true,
				MarkdownDescription: "The cutoff of `expire_after`, as a date. Older data is deleted. The plan shows the cutoff, and the apply does not pass it." + cutoffFollowsApply,
			},
			"queryable_from": schema.StringAttribute{
				Computed: true, MarkdownDescription: "The date before which these tiers take archived rows out of the union view, or null if they take none." + cutoffFollowsApply,
			},
			"rules":        rulesAttribute(),
			"reference":    referenceAttribute("each move and expiry"),
			"hold_changes": holdChangesAttribute(),
		},
		Blocks: map[string]schema.Block{"tier": schema.ListNestedBlock{
			MarkdownDescription: "One move to a colder storage class. " +
				"Each tier must be colder than the one before it, and must leave files in that one for S3's minimum storage duration.",
			NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
				"after": schema.StringAttribute{Required: true, MarkdownDescription: "The age at which files move, such as `3 years`."},
				"storage_class": schema.StringAttribute{
					Required: true,
					MarkdownDescription: "The storage class to which files move: " +
						"`STANDARD_IA`, `INTELLIGENT_TIERING`, `ONEZONE_IA`, `GLACIER_IR`, `GLACIER` or `DEEP_ARCHIVE`. " +
						"Spectrum cannot read `GLACIER` or `DEEP_ARCHIVE`, so a period leaves the union view before it moves there.",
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

var _ abridged[lifecycleTiersModel] = lifecycleTiersKind{}

// Abridge leaves out an archive's rules, which only repeat the tiers, unless the user has to put them on the bucket.
func (lifecycleTiersKind) Abridge(m *lifecycleTiersModel) {
	if m.ManageBucketRules.ValueBool() && m.Location.IsNull() {
		m.Rules = types.ListUnknown(ruleType)
	}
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
	if m.Rules.IsUnknown() {
		_, rules, err := s.scheduleTiers(ctx, spec, time.Now()) // The rules do not depend on the time.
		if err != nil {
			return err
		}
		m.Rules = rulesValue(rules)
	}
	return s.applyTiers(ctx, spec, m)
}

func (lifecycleTiersKind) Drop(ctx context.Context, s tiersSite, spec tiersSpec) error {
	return s.dropTiers(ctx, spec)
}
