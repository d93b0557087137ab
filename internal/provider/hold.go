package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
)

// Object Lock and legal holds are blocks of the archive, and not resources of their own.
// They are therefore in force before Terraform applies any resource that could delete files.

type objectLockModel struct {
	Mode      types.String `tfsdk:"mode"`
	RetainFor types.String `tfsdk:"retain_for"`
}

func objectLockBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Puts S3 Object Lock on every archived file. A locked file can neither expire nor have rows erased. " +
			"The bucket must have Object Lock turned on. Shortening `retain_for` or removing this block does not lift a lock.",
		Attributes: map[string]schema.Attribute{
			"mode": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The mode of the lock. A privileged user can lift a `GOVERNANCE` lock. **Nobody can undo** a `COMPLIANCE` lock. It is required in this block.",
			},
			"retain_for": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "How long files are locked, counted from the end of their period, such as `7 years`, and at least `1 day`. " +
					"It is required in this block.",
			},
		},
	}
}

type legalHoldModel struct {
	referenced
	rangeModel
	Where types.String `tfsdk:"where"`
}

func legalHoldBlock() schema.Block {
	return schema.ListNestedBlock{
		MarkdownDescription: "Protects a range of periods, or the rows that match `where`, from expiry, TTLs and erasure. " +
			"The hold applies in S3 and in the hot table. In a bucket with Object Lock, a block without `where` also puts an S3 legal hold on the files. " +
			"Removing the block lifts the hold, but destroying the resource does not. See [Holds](../guides/holds.md).",
		NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
			"from": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The first period to hold, in quotes and in the table's grain, such as `\"2021-01\"`. In a database, a period is a day. " +
					"It is required unless `where` is set.",
			},
			"reference": referenceAttribute("the placing and the lifting of this hold"),
			"through":   schema.StringAttribute{Optional: true, MarkdownDescription: "The last period to hold. It is included, and is required with `from`."},
			"where": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A [condition](../guides/conditions.md) on the table's columns, such as `customer_id = 42`. Only the rows that match it are held, " +
					"in every period unless `from` and `through` are set. Changing it lifts the old hold.",
			},
		}},
	}
}

func parseObjectLock(p *parser, at path.Path, value types.Object) *archive.ObjectLock {
	m := block[objectLockModel](p, value)
	if m == nil {
		return nil
	}
	if m.Mode.IsNull() || m.RetainFor.IsNull() {
		p.refuse(at, `the object_lock block needs both mode and retain_for, such as "GOVERNANCE" and "7 years"`)
	}
	return &archive.ObjectLock{
		Mode:      bucket.LockMode(strings.ToUpper(parse(p, at.AtName("mode"), m.Mode, oneOf("governance", "compliance")))),
		RetainFor: parse(p, at.AtName("retain_for"), m.RetainFor, parsePositiveAge),
	}
}

type whereParser func(p *parser, at path.Path, value types.String) condition.Condition

// parseLegalHolds gives the zero range for each block that is unknown or refused in any part.
func parseLegalHolds(p *parser, at path.Path, values types.List, parseWhere whereParser) (holds archive.HoldSet) {
	for i, m := range blocks[legalHoldModel](p, values) {
		at := at.AtListIndex(i)
		hold := archive.RowHold{Where: parseWhere(p, at.AtName("where"), m.Where), Periods: m.periods(p, at.AtName)}
		switch {
		case m.From.IsNull() != m.Through.IsNull():
			p.refuse(at, "the block has only one of from and through: set both or, to hold the rows of every period that match where, neither")
		case m.From.IsNull() && m.Where.IsNull():
			p.refuse(at, "the block does not say what to hold: set from and through, where, or all three")
		}
		switch {
		case m.Where.IsNull():
			holds.Periods = append(holds.Periods, hold.Periods)
		case hold.Where.IsZero() || hold.HasPeriods() == m.From.IsNull():
			holds.Periods = append(holds.Periods, period.Range{})
		default:
			holds.Rows = append(holds.Rows, hold)
		}
	}
	return holds
}

// legalHoldModelsOf is never nil, as a block list is never null.
func legalHoldModelsOf(holds archive.HoldSet, refs archive.HoldReferences) []legalHoldModel {
	models := []legalHoldModel{}
	for _, periods := range holds.Periods {
		models = append(models, legalHoldModel{referenced: referencedBy(refs.Of(periods, condition.Condition{})), rangeModel: rangeModelOf(periods)})
	}
	for _, hold := range holds.Rows {
		models = append(models, legalHoldModel{
			referenced: referencedBy(refs.Of(hold.Periods, hold.Where)), rangeModel: rangeModelOf(hold.Periods), Where: types.StringValue(hold.Where.String()),
		})
	}
	return models
}

func objectLockModelOf(lock archive.ObjectLock) objectLockModel {
	return objectLockModel{Mode: stringOrNull(lock.Mode), RetainFor: stringOrNull(lock.RetainFor)}
}

func loadHolds(t redshift.Table, set setter) {
	if t.Lock != nil {
		set("object_lock", objectLockModelOf(*t.Lock))
	}
	set("legal_hold", legalHoldModelsOf(t.Holds(), t.HoldReferences))
	set("accept_risks", setOrNull(t.AcceptRisks))
}

var _ holder[externalTableModel, redshift.Table, *warehouseSite] = externalTableKind{}

func (k externalTableKind) Refresh(ctx context.Context, s *warehouseSite, spec redshift.Table, m *externalTableModel) (report.Report, tableHolds, error) {
	declared, err := s.engine.DeclaredHolds(ctx, spec)
	if err != nil {
		return report.Report{}, nil, err
	}
	seen := tableHolds{onlyTable: declared}
	findings, err := k.Inspect(ctx, s, k.Seeing(spec, seen), m)
	return findings, seen, err
}

func (externalTableKind) Holds(spec redshift.Table, m *externalTableModel) (tableHolds, bool) {
	return tableHolds{onlyTable: spec.Holds()}, !m.LegalHolds.IsUnknown() && !slices.Contains(spec.LegalHolds, period.Range{})
}

func (externalTableKind) Seeing(spec redshift.Table, seen tableHolds) redshift.Table {
	spec.SeenHolds = seen[onlyTable]
	return spec
}

var (
	_ destructive[erasureModel]        = erasureKind{}
	_ destructive[lifecycleTiersModel] = lifecycleTiersKind{}
)

func (erasureKind) Targets(p *parser, m *erasureModel) []resourceID {
	if !m.DatabaseArchive.IsNull() {
		return []resourceID{idOfArchive(p, m.DatabaseArchive)}
	}
	return []resourceID{parseTableReference(p, m.ExternalTable).id()}
}

func (erasureKind) HoldChanges(m *erasureModel) *types.List { return &m.HoldChanges }

func (lifecycleTiersKind) Targets(p *parser, m *lifecycleTiersModel) []resourceID {
	if m.ExpireAfter.IsNull() || m.ExternalTable.IsNull() && m.DatabaseArchive.IsNull() {
		return nil
	}
	if m.ExternalTable.IsNull() {
		return []resourceID{idOfArchive(p, m.DatabaseArchive)}
	}
	return []resourceID{parseTableReference(p, m.ExternalTable).id()}
}

func (lifecycleTiersKind) HoldChanges(m *lifecycleTiersModel) *types.List { return &m.HoldChanges }
