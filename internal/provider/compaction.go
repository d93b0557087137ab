package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/float64default"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

const defaultMaxGhostPercent = 20

type compactionKind struct{}

type compactionModel struct {
	common
	rewriting
	MaxGhostPercent types.Float64 `tfsdk:"max_ghost_percent"`
}

func (compactionKind) TypeName() string { return "compaction" }

func (compactionKind) Schema() schema.Schema {
	attributes := rewritingAttributes("How the space is given back. `deep_copy` swaps in a new table. " +
		"`truncate_append` empties this table and moves a copy of its rows back. `vacuum` works in place.")
	attributes["max_ghost_percent"] = schema.Float64Attribute{
		Optional: true, Computed: true, Default: float64default.StaticFloat64(defaultMaxGhostPercent),
		MarkdownDescription: "The percentage of the table's stored rows that may be ghost rows before the table is compacted, from 0 to below 100. Defaults to 20.",
	}
	return schema.Schema{
		MarkdownDescription: "Gives back the space of ghost rows, which are rows that were deleted from a Redshift table and are still stored. " +
			"When `SVV_TABLE_INFO` shows more of them than `max_ghost_percent`, a plan shows an update and the apply removes them. " +
			"The table keeps its live rows, owner, grants, keys and comments. Destroying the resource changes no data. " +
			"See [Giving space back](../guides/bloat.md).",
		Attributes: attributes,
	}
}

func (compactionKind) Parse(p *parser, m *compactionModel) (resourceID, rewrite.Compaction) {
	id, table := m.parseTable(p, m.Warehouse)
	limit := m.MaxGhostPercent.ValueFloat64()
	if p.has(m.MaxGhostPercent) && (limit < 0 || limit >= 100) {
		p.refuse(path.Root("max_ghost_percent"), "%g is out of range: choose a percentage from 0 to below 100, such as 20", limit)
	}
	return id, rewrite.Compaction{
		Table:           table,
		MaxGhostPercent: limit,
		AllowTruncate:   p.flag(m.AllowTruncate),
		Method:          parse(p, path.Root("method"), m.Method, oneOf(rewrite.Auto, rewrite.ByVacuum, rewrite.ByDeepCopy, rewrite.ByTruncateAppend)),
	}
}

func (compactionKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	table, err := redshiftsql.ParseRelation(name)
	if err != nil {
		return err
	}
	c, err := store.Declared(ctx, s.store, rewrite.Compaction{Table: table})
	if err != nil {
		return err
	}
	loadRewriting(set, c.Table, c.Method, c.AllowTruncate)
	set("max_ghost_percent", c.MaxGhostPercent)
	return nil
}

func (compactionKind) Inspect(ctx context.Context, s *warehouseSite, spec rewrite.Compaction, _ *compactionModel) (report.Report, error) {
	return s.rewriter().InspectCompaction(ctx, spec)
}

func (compactionKind) Apply(ctx context.Context, s *warehouseSite, spec rewrite.Compaction, _ *compactionModel) error {
	return s.rewriter().ApplyCompaction(ctx, spec)
}

func (compactionKind) Drop(ctx context.Context, s *warehouseSite, spec rewrite.Compaction) error {
	return s.rewriter().DropCompaction(ctx, spec)
}
