package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

type unionViewKind struct{}

type unionViewModel struct {
	common
	Name             types.String `tfsdk:"name"`
	ExternalTable    types.String `tfsdk:"external_table"`
	ExtraTables      types.List   `tfsdk:"extra_tables"`
	PartitionColumns types.Bool   `tfsdk:"partition_columns"`
	Reach            types.String `tfsdk:"reach"`
	IsolateProblems  types.Bool   `tfsdk:"isolate_problems"`
	Grant            types.Object `tfsdk:"grant"`
	AcceptReaders    types.Map    `tfsdk:"accept_readers"`
}

func (unionViewKind) TypeName() string { return "union_view" }

func (unionViewKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Creates a late-binding view over a hot table and its archive, so that one query reads both. " +
			"The view returns each row exactly once, even while rows are being archived. Its columns follow those of the hot table. " +
			"Destroying the resource drops the view, and changes no data.",
		Attributes: map[string]schema.Attribute{
			"name":           schema.StringAttribute{Required: true, MarkdownDescription: "The name of the view, as `schema.name`, in a local schema that exists."},
			"external_table": externalTableAttribute(),
			"extra_tables": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Other local or external tables that the view reads in full, such as an older archive. " +
					"Give each as `schema.name`, or as the `id` of a `retention_external_table`. " +
					"Columns are matched by name, and a column that a table lacks is NULL. " +
					"The rows of these tables must not also be in the hot table or its archive.",
			},
			"partition_columns": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(false),
				MarkdownDescription: "Whether the view has the partition columns, such as `event_year`. A filter on them keeps Spectrum from reading other periods. " +
					"Defaults to `false`.",
			},
			"reach": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "How far back the view reads the archive, such as `3 years`, and at least `1 day`. " +
					"It is counted in whole periods from the moment of each query. It does not limit the hot table or `extra_tables`. " +
					"By default there is no limit.",
			},
			"isolate_problems": isolateProblemsArgument(),
			"accept_readers":   acceptReadersAttribute("view"),
		},
		Blocks: map[string]schema.Block{"grant": grantBlock("`SELECT` on the view")},
	}
}

func (unionViewKind) Parse(p *parser, m *unionViewModel) (resourceID, redshift.View) {
	table := parseTableReference(p, m.ExternalTable)
	v := redshift.View{
		Name:             parse(p, path.Root("name"), m.Name, redshiftsql.ParseRelation),
		Table:            table.name,
		ExtraTables:      parseEach(p, path.Root("extra_tables"), m.ExtraTables, extraTableIn(table.warehouse)),
		PartitionColumns: p.flag(m.PartitionColumns),
		Reach:            parse(p, path.Root("reach"), m.Reach, parseLimit),
		Grants:           parseGrants(p, m.Grant),
		AcceptReaders:    parseAcceptReaders(p, m.AcceptReaders),
	}
	if v.Name.Schema != "" && v.Name.Schema == v.Table.Schema {
		p.refuse(path.Root("name"), "schema %s is external, and cannot hold a view: put it in a local schema, such as the hot table's", v.Name.Schema)
	}
	return table.idOf(stringOrNull(v.Name)), v
}

// extraTableIn reads a table's name, or the id of a table in the given warehouse. The warehouse is empty if it is unknown.
func extraTableIn(warehouse string) func(string) (sqlname.Relation, error) {
	return func(text string) (sqlname.Relation, error) {
		id, err := parseID(text)
		if err != nil {
			return redshiftsql.ParseRelation(text)
		}
		if warehouse != "" && id.warehouseName().ValueString() != warehouse {
			return sqlname.Relation{}, fmt.Errorf("%s is not in warehouse %s, and a view reads one warehouse: remove it", strings.TrimSpace(text), warehouse)
		}
		return redshiftsql.ParseRelation(id.localName())
	}
}

func (unionViewKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	relation, err := redshiftsql.ParseRelation(name)
	if err != nil {
		return err
	}
	v, err := s.engine.FindView(ctx, relation)
	if err != nil {
		return err
	}
	set("name", stringOrNull(v.Name))
	set("external_table", warehouseID{s.name, v.Table.String()}.String())
	if len(v.ExtraTables) > 0 {
		set("extra_tables", listOf(v.ExtraTables))
	}
	set("partition_columns", v.PartitionColumns)
	set("reach", stringOrNull(v.Reach))
	set("accept_readers", acceptReadersOf(v.AcceptReaders))
	set("grant", grantModelOf(v.Grants))
	return nil
}

func (unionViewKind) Inspect(ctx context.Context, s *warehouseSite, spec redshift.View, _ *unionViewModel) (report.Report, error) {
	for _, extra := range spec.ExtraTables {
		if s.isUnknown(extra) {
			return report.Report{}, errUnknown
		}
	}
	table, err := s.table(ctx, spec.Table)
	if err != nil {
		return report.Report{}, err
	}
	return s.engine.InspectView(ctx, table, spec, s.plannedTables()...)
}

func (unionViewKind) Apply(ctx context.Context, s *warehouseSite, spec redshift.View, _ *unionViewModel) error {
	table, err := s.table(ctx, spec.Table)
	if err != nil {
		return err
	}
	return s.engine.ApplyView(ctx, table, spec)
}

func (unionViewKind) Drop(ctx context.Context, s *warehouseSite, spec redshift.View) error {
	return s.engine.DropView(ctx, spec.Name)
}
