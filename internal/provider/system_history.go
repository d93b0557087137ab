package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/history"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

type systemHistoryKind struct{}

var _ scheduled[systemHistoryModel, history.History, *warehouseSite] = systemHistoryKind{}

type systemHistoryModel struct {
	common
	Schema        types.String `tfsdk:"schema"`
	Every         types.String `tfsdk:"every"`
	Views         types.Set    `tfsdk:"views"`
	KeepFor       types.String `tfsdk:"keep_for"`
	AcceptReaders types.Set    `tfsdk:"accept_readers"`
	TrimmedBefore types.String `tfsdk:"trimmed_before"`
	Tables        types.Map    `tfsdk:"tables"`
}

func (systemHistoryKind) TypeName() string { return "system_history" }

func (systemHistoryKind) Schema() schema.Schema {
	defaults := func(onlySys bool) string {
		views := lists.Map(history.DefaultViews(onlySys), func(view sqlname.Identifier) string { return "`" + view.String() + "`" })
		return english.WordSeries(views, "and")
	}
	return schema.Schema{
		MarkdownDescription: "Copies Redshift's system views, which keep only about 7 days, into tables named `dba_<view>`. Each row is copied exactly once. " +
			"A copy has all the columns of its view, including those that Redshift adds later. " +
			"It also has `dba_time`, which is when the row's query ended or its event happened, in UTC. " +
			"Destroying the resource stops the collection, and keeps the copies. See [System history](../guides/system-history.md).\n\n" +
			"!> `keep_for` deletes old rows from the copies for good.",
		Attributes: map[string]schema.Attribute{
			"warehouse": warehouseAttribute(),
			"schema":    schema.StringAttribute{Required: true, MarkdownDescription: "The local schema for the copies, which is created if it does not exist."},
			"every": stringWithDefault("1 day",
				"How often the views are collected, from `5 minutes` to `3 days`. The intervals are fixed in UTC, so a day begins at midnight."),
			"views": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: fmt.Sprintf("The STL, SVL, SVCS or SYS views to copy. Of `svv_table_info` and STV views, each collection takes a snapshot. "+
					"Defaults to %s on a provisioned cluster, and to %s on Serverless.", defaults(false), defaults(true)),
			},
			"keep_for": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "How long copied rows are kept, such as `2 years`, and at least `1 day`. " +
					"Each collection **deletes** older rows, by whole days in UTC. " +
					"A copy that is the source of a `retention_external_table` is left to its policy. By default nothing is deleted.",
			},
			"accept_readers": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The users and roles who may come to read a new copy through a scoped permission (`FOR TABLES IN`). " +
					"The argument only accepts that, and grants nothing. See [Readers](../guides/readers.md).",
			},
			"trimmed_before": schema.StringAttribute{
				Computed: true, MarkdownDescription: "The cutoff of `keep_for`, as a date, or null. The plan shows it, and the apply deletes no row from that day on." + cutoffFollowsApply,
			},
			"tables": schema.MapAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The name of each view's copy, as `schema.name`, by view. " +
					"An entry is known once its table exists, so one apply can create both a copy and its archive.",
			},
		},
	}
}

func (systemHistoryKind) Parse(p *parser, m *systemHistoryModel) (resourceID, history.History) {
	h := history.History{
		Schema:        parse(p, path.Root("schema"), m.Schema, redshiftsql.ParseIdentifier),
		Every:         parse(p, path.Root("every"), m.Every, history.ParseInterval),
		Views:         parseSet(p, path.Root("views"), m.Views, history.ParseView),
		KeepFor:       parse(p, path.Root("keep_for"), m.KeepFor, parseLimit),
		AcceptReaders: parseSet(p, path.Root("accept_readers"), m.AcceptReaders, redshiftsql.ParseIdentity),
	}
	if p.has(m.Views) && len(h.Views) == 0 {
		p.refuse(path.Root("views"), "the list is empty: name a view, or remove views to get the defaults")
	}
	return idInWarehouse(p, m.Warehouse, stringOrNull(h.Schema)), h
}

func (systemHistoryKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	schemaName, err := redshiftsql.ParseIdentifier(name)
	if err != nil {
		return err
	}
	h, err := s.histories().Find(ctx, schemaName)
	if err != nil {
		return err
	}
	set("schema", stringOrNull(h.Schema))
	set("every", stringOrNull(h.Every))
	set("views", setOrNull(h.Views))
	set("keep_for", stringOrNull(h.KeepFor))
	set("accept_readers", setOrNull(h.AcceptReaders))
	return nil
}

func (systemHistoryKind) Schedule(ctx context.Context, s *warehouseSite, spec history.History, now time.Time, m *systemHistoryModel) error {
	if !s.isOnline() {
		return errUnknown
	}
	m.TrimmedBefore = dayOf(spec.BoundsAt(now).TrimBefore)
	return m.findTables(ctx, s, spec)
}

func (systemHistoryKind) Unschedule(m *systemHistoryModel) {
	m.TrimmedBefore = types.StringUnknown()
	m.Tables = types.MapUnknown(types.StringType)
}

// findTables sets the tables attribute. A copy that does not exist yet is unknown, so that what refers to it waits for the apply.
func (m *systemHistoryModel) findTables(ctx context.Context, s *warehouseSite, spec history.History) error {
	views, err := s.histories().Views(ctx, spec)
	if err != nil {
		return err
	}
	state, err := s.histories().ReadState(ctx, spec.Schema)
	if err != nil {
		return err
	}
	tables := map[string]attr.Value{}
	for _, view := range views {
		tables[view.String()] = types.StringUnknown()
		if state.HasCopy(view) {
			tables[view.String()] = stringOrNull(state.Copy(view))
		}
	}
	m.Tables = types.MapValueMust(types.StringType, tables)
	return nil
}

func (m *systemHistoryModel) bounds(s *warehouseSite) (history.Bounds, error) {
	trimBefore, err := plannedDay(m.TrimmedBefore)
	return history.Bounds{Now: s.now(), TrimBefore: trimBefore}, err
}

func (systemHistoryKind) Inspect(ctx context.Context, s *warehouseSite, spec history.History, m *systemHistoryModel) (report.Report, error) {
	bounds, err := m.bounds(s)
	if err != nil {
		return report.Report{}, err
	}
	return s.histories().Inspect(ctx, spec, bounds)
}

func (systemHistoryKind) Apply(ctx context.Context, s *warehouseSite, spec history.History, m *systemHistoryModel) error {
	bounds, err := m.bounds(s)
	if err != nil {
		return err
	}
	if err := s.histories().Apply(ctx, spec, bounds); err != nil {
		return err
	}
	return m.findTables(ctx, s, spec)
}

func (systemHistoryKind) Drop(ctx context.Context, s *warehouseSite, spec history.History) error {
	return s.histories().Drop(ctx, spec)
}
