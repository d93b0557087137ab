package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

type restoreKind struct{}

var _ observed[restoreModel, redshift.Restore, *warehouseSite] = restoreKind{}

type restoreModel struct {
	common
	referenced
	retrieving
	rangeModel
	Into     types.String `tfsdk:"into"`
	Where    types.String `tfsdk:"where"`
	Complete types.Bool   `tfsdk:"complete"`
}

func (restoreKind) TypeName() string { return "restore" }

func (restoreKind) Schema() schema.Schema {
	attributes := withRetrieval(rangeAttributes())
	attributes["into"] = schema.StringAttribute{
		Optional: true,
		MarkdownDescription: "A new table to create and load, as `schema.name`, in a schema that exists. " +
			"By default the rows go back into the hot table, and their periods are not archived again until you remove this resource.",
	}
	attributes["where"] = restoreWhereAttribute()
	attributes["reference"] = referenceAttribute("each load")
	attributes["complete"] = restoreCompleteAttribute()
	return schema.Schema{
		MarkdownDescription: "Loads archived periods back into Redshift. Each load is checked against the fingerprint of the archived rows before it commits. " +
			"If files are in Glacier or Deep Archive, one apply requests them, and a later apply or `run` loads them. " +
			"Destroying the resource never drops restored rows. See [Restores](../guides/restores.md).",
		Attributes: attributes,
	}
}

func (restoreKind) Parse(p *parser, m *restoreModel) (resourceID, redshift.Restore) {
	table := parseTableReference(p, m.ExternalTable)
	r := redshift.Restore{
		Table:     table.name,
		Periods:   m.periods(p, path.Root),
		Retrieval: m.retrieval(p),
		Reference: m.trailReference(p, path.Root),
		Into:      parse(p, path.Root("into"), m.Into, redshiftsql.ParseRelation),
		Where:     parseWarehouseWhere(p, path.Root("where"), m.Where),
	}
	checkRestoreWhere(p, r.Where, m.Into, r.Into)
	if r.Periods.From.IsZero() || m.Into.IsUnknown() {
		return warehouseID{}, r
	}
	return table.idOf(types.StringValue(r.Name())), r
}

func (restoreKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	r, err := s.engine.FindRestore(ctx, name)
	if err != nil {
		return err
	}
	set("external_table", warehouseID{s.name, r.Table.String()}.String())
	set("from", stringOrNull(r.Periods.From))
	set("through", stringOrNull(r.Periods.Through))
	set("into", stringOrNull(r.Into))
	set("where", stringOrNull(r.Where))
	set("reference", stringOrNull(r.Reference))
	set("retrieval_tier", stringOrNull(r.Retrieval.Tier))
	set("retrieval_days", r.Retrieval.Days)
	return nil
}

func (restoreKind) Observe(ctx context.Context, s *warehouseSite, spec redshift.Restore, m *restoreModel) error {
	table, err := s.table(ctx, spec.Table)
	if err != nil {
		return err
	}
	complete, err := s.engine.IsRestored(ctx, table, spec)
	m.Complete = types.BoolValue(complete)
	return err
}

func (restoreKind) Expect(m, same *restoreModel) {
	if same == nil {
		m.Complete = types.BoolUnknown()
		return
	}
	m.Complete = same.Complete
}

func (restoreKind) Inspect(ctx context.Context, s *warehouseSite, spec redshift.Restore, _ *restoreModel) (report.Report, error) {
	table, err := s.table(ctx, spec.Table)
	if err != nil {
		return report.Report{}, err
	}
	findings, err := s.engine.InspectRestore(ctx, table, spec, s.plannedSchemas()...)
	return s.restoreTargets.excuse(spec.Where, findings, err)
}

func (restoreKind) Apply(ctx context.Context, s *warehouseSite, spec redshift.Restore, _ *restoreModel) error {
	table, err := s.table(ctx, spec.Table)
	if err != nil {
		return err
	}
	return s.engine.ApplyRestore(ctx, table, spec)
}

func (restoreKind) Drop(ctx context.Context, s *warehouseSite, spec redshift.Restore) error {
	return s.engine.DropRestore(ctx, spec)
}
