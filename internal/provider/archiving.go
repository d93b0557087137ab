package provider

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// archiving is the attributes that a policy and a partition by period share.
type archiving struct {
	referenced
	ExternalTable  types.String `tfsdk:"external_table"`
	Purge          types.String `tfsdk:"purge"`
	Vacuum         types.Bool   `tfsdk:"vacuum"`
	MaxPurgeRows   types.Int64  `tfsdk:"max_purge_rows"`
	LateRows       types.String `tfsdk:"late_rows"`
	VanishedRows   types.String `tfsdk:"vanished_rows"`
	AcceptRisks    types.Set    `tfsdk:"accept_risks"`
	ArchivedBefore types.String `tfsdk:"archived_before"`
	JoiningTables  types.List   `tfsdk:"joining_tables"`
}

const (
	// The choices of late_rows.
	archiveLate  = "archive"
	holdLate     = "hold"
	keepBothLate = "keep_both"

	// The choices of vanished_rows.
	keepVanished    = "keep"
	discardVanished = "discard"

	purgeDescription = "What happens to the rows of the hot table once their copy in S3 is verified. `none` keeps them, and `delete` deletes them. " +
		"`rebuild` replaces the table with a copy of the rows that stay, which frees the space at once. " +
		"`drop_table` drops each table of a `table_pattern` once all its rows are archived."
)

func archivingAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"external_table": externalTableAttribute(),
		"vacuum": schema.BoolAttribute{
			Optional: true, Computed: true, Default: booldefault.StaticBool(false),
			MarkdownDescription: "Whether to run `VACUUM DELETE ONLY` and `ANALYZE` after each purge, and to report the table's size before and after. " +
				"It needs `purge = \"delete\"`. Defaults to `false`, which leaves vacuuming to Redshift.",
		},
		"max_purge_rows": maxPurgeRowsAttribute("Only the rows that leave the hot table count."),
		"late_rows":      stringWithDefault(archiveLate, lateRowsDescription),
		"vanished_rows": stringWithDefault(keepVanished,
			"What to do with a verified copy when something else has deleted some of its rows from the hot table. Such a copy is called stranded. "+
				"`keep` keeps its files, leaves them out of the union view and reports them. `discard` deletes the files."),
		"accept_risks": schema.SetAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "The risks that you accept for this table. By default each of them stops the work. " +
				"`masking` and `row_level_security` allow a copy and a purge although that protection applies to the table, or cannot be ruled out. " +
				"Either can make every check agree on a damaged copy, and neither protects the archive. " +
				"`datashares` and `materialized_views` allow a purge although those lose the purged rows too. See [Views, datashares and publications](../guides/dependents.md). " +
				"`foreign_keys` allows a purge that leaves orphans in a table with a declared foreign key to this one. See [Families](../guides/families.md).",
		},
		"reference":      referenceAttribute("each purge"),
		"joining_tables": joiningTablesAttribute(),
		"archived_before": schema.StringAttribute{
			Computed: true, MarkdownDescription: "The cutoff, as a date in the `time_zone` of the source. The plan shows it, and the apply touches no row from that day on." + cutoffFollowsApply,
		},
	}
}

func (m *archiving) parse(p *parser) (reference[sqlname.Relation], redshift.Policy) {
	table := parseTableReference(p, m.ExternalTable)
	lateRows := parse(p, path.Root("late_rows"), m.LateRows, oneOf(archiveLate, holdLate, keepBothLate))
	policy := redshift.Policy{
		Vacuum:          p.flag(m.Vacuum),
		Table:           table.name,
		Reference:       m.trailReference(p, path.Root),
		Purge:           parse(p, path.Root("purge"), m.Purge, oneOf(redshift.PurgeMethods...)),
		PurgeLimits:     archive.PurgeLimits{MaxPurgeRows: p.number(path.Root("max_purge_rows"), m.MaxPurgeRows, 1, math.MaxInt64)},
		HoldLateRows:    lateRows == holdLate,
		KeepBoth:        lateRows == keepBothLate,
		DiscardVanished: parse(p, path.Root("vanished_rows"), m.VanishedRows, oneOf(keepVanished, discardVanished)) == discardVanished,
		AcceptRisks:     parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(redshiftsql.Risks...)),
	}
	if policy.Vacuum && policy.Purge != "" && policy.Purge != redshift.PurgeDelete {
		p.refuse(path.Root("vacuum"), "purge = %q leaves nothing to vacuum: remove vacuum", policy.Purge)
	}
	return table, policy
}

func loadArchiving(s *warehouseSite, policy redshift.Policy, set setter) {
	set("external_table", warehouseID{s.name, policy.Table.String()}.String())
	set("purge", stringOrNull(policy.Purge))
	set("reference", stringOrNull(policy.Reference))
	set("vacuum", policy.Vacuum)
	set("max_purge_rows", int64OrNull(policy.MaxPurgeRows))
	set("late_rows", lateRowsOf(policy))
	set("vanished_rows", vanishedRowsOf(policy.DiscardVanished))
	set("accept_risks", setOrNull(policy.AcceptRisks))
}

func lateRowsOf(policy redshift.Policy) string {
	switch {
	case policy.HoldLateRows:
		return holdLate
	case policy.KeepBoth:
		return keepBothLate
	}
	return archiveLate
}

func vanishedRowsOf(discard bool) string {
	if discard {
		return discardVanished
	}
	return keepVanished
}

func (m *archiving) schedule(ctx context.Context, s *warehouseSite, policy redshift.Policy, now time.Time) error {
	table, err := s.table(ctx, policy.Table)
	if err != nil {
		return err
	}
	cutoff, err := policy.Cutoff(table, now)
	if err != nil {
		return err
	}
	m.ArchivedBefore = dayOf(cutoff)
	return nil
}

func (m *archiving) inspect(ctx context.Context, s *warehouseSite, policy redshift.Policy) (report.Report, error) {
	table, err := s.table(ctx, policy.Table)
	if err != nil {
		return report.Report{}, err
	}
	before, err := cutoffOf(m.ArchivedBefore, table)
	if err != nil {
		return report.Report{}, err
	}
	return s.engine.InspectPolicy(ctx, table, policy, before, s.plannedSchemas()...)
}

func (m *archiving) apply(ctx context.Context, s *warehouseSite, policy redshift.Policy) error {
	if err := m.awaitJoining(ctx, s); err != nil {
		return err
	}
	table, err := s.table(ctx, policy.Table)
	if err != nil {
		return err
	}
	before, err := cutoffOf(m.ArchivedBefore, table)
	if err != nil {
		return err
	}
	return s.engine.ApplyPolicy(ctx, table, policy, before)
}

func parseAcceptDamage(p *parser, at path.Path, value types.Set) []string {
	return parseSet(p, at, value, func(text string) (string, error) { return strings.TrimSpace(text), nil })
}
