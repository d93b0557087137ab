package provider

import (
	"context"
	"maps"
	"math"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

type policyKind struct{}

var _ scheduled[policyModel, redshift.Policy, *warehouseSite] = policyKind{}

type policyModel struct {
	common
	archiving
	HotFor     types.String `tfsdk:"hot_for"`
	Where      types.String `tfsdk:"where"`
	Suspended  types.Bool   `tfsdk:"suspended"`
	PurgeAfter types.String `tfsdk:"purge_after"`
	MaxPeriods types.Int64  `tfsdk:"max_periods_per_apply"`
}

func (policyKind) TypeName() string { return "policy" }

func (policyKind) Schema() schema.Schema {
	attributes := map[string]schema.Attribute{
		"hot_for": schema.StringAttribute{
			Required:            true,
			MarkdownDescription: "How long rows stay in the hot table, such as `90 days` or `13 months`. A period is archived once its end is this old.",
		},
		"purge":       schema.StringAttribute{Required: true, MarkdownDescription: purgeDescription},
		"where":       whereAttribute(policyWhereEffect),
		"suspended":   suspendedAttribute("no row of the table is copied, deleted, expired or reported as due, and `archived_before` is null"),
		"purge_after": purgeAfterAttribute(),
		"max_periods_per_apply": schema.Int64Attribute{
			Optional: true,
			MarkdownDescription: "The largest number of periods that one apply archives, at least 1. It takes the oldest first, and the others stay pending. " +
				"By default there is no limit.",
		},
	}
	maps.Copy(attributes, archivingAttributes())
	return schema.Schema{
		MarkdownDescription: "Archives every period of a Redshift table that is older than `hot_for`. " +
			"Each apply unloads the periods that are due, reads them back through Spectrum, and compares them with the rows of the hot table. " +
			"Only then does it purge those rows, which means that it removes them from the hot table. A table has one policy. " +
			"Destroying the resource stops the archiving, and changes no data.\n\n" +
			"!> With any `purge` but `none`, archived rows leave the hot table, so the files become the only copy. " +
			"The values of the source's `exclude_columns` are lost for good.",
		Attributes: attributes,
	}
}

func (policyKind) Parse(p *parser, m *policyModel) (resourceID, redshift.Policy) {
	table, policy := m.parse(p)
	policy.HotFor = parse(p, path.Root("hot_for"), m.HotFor, period.ParseAge)
	policy.Suspended = p.flag(m.Suspended)
	policy.PurgeAfter = parse(p, path.Root("purge_after"), m.PurgeAfter, period.ParseAge)
	policy.MaxPeriods = int(p.number(path.Root("max_periods_per_apply"), m.MaxPeriods, 1, math.MaxInt32))
	policy.Where = parseWarehouseWhere(p, path.Root("where"), m.Where)
	if policy.HoldLateRows && !policy.Where.IsZero() {
		p.refuse(path.Root("late_rows"), "%s", archive.ErrHoldsLateRows)
	}
	return table.id(), policy
}

func (policyKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	table, err := redshiftsql.ParseRelation(name)
	if err != nil {
		return err
	}
	policy, err := s.engine.FindPolicy(ctx, table, period.Period{})
	if err != nil {
		return err
	}
	loadArchiving(s, policy, set)
	set("hot_for", policy.HotFor.String())
	set("where", stringOrNull(policy.Where))
	set("suspended", policy.Suspended)
	set("purge_after", stringOrNull(policy.PurgeAfter))
	set("max_periods_per_apply", int64OrNull(int64(policy.MaxPeriods)))
	return nil
}

func (policyKind) Schedule(ctx context.Context, s *warehouseSite, spec redshift.Policy, now time.Time, m *policyModel) error {
	if spec.Suspended {
		m.ArchivedBefore = types.StringNull()
		return nil
	}
	return m.schedule(ctx, s, spec, now)
}

func (policyKind) Unschedule(m *policyModel) { m.ArchivedBefore = types.StringUnknown() }

func (policyKind) Inspect(ctx context.Context, s *warehouseSite, spec redshift.Policy, m *policyModel) (report.Report, error) {
	return m.inspect(ctx, s, spec)
}

func (policyKind) Apply(ctx context.Context, s *warehouseSite, spec redshift.Policy, m *policyModel) error {
	return m.apply(ctx, s, spec)
}

func (policyKind) Drop(ctx context.Context, s *warehouseSite, spec redshift.Policy) error {
	return s.engine.DropPolicy(ctx, spec)
}
