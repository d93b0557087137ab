package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
)

var _ holder[databaseArchiveModel, rds.Archive, *databaseSite] = databaseArchiveKind{}

// parseDatabaseHolds reads the legal_hold blocks of a table block.
func parseDatabaseHolds(p *parser, at path.Path, values types.List) archive.HoldSet {
	for i, m := range blocks[legalHoldModel](p, values) {
		from, err := period.Parse(m.From.ValueString())
		if err == nil && from.Grain() != period.Day {
			p.refuse(at.AtListIndex(i).AtName("from"), "%s is a %s: write days, in quotes, such as %q", from, from.Grain(), period.Of(period.Day, from.FirstDay()))
		}
	}
	return parseLegalHolds(p, at, values, parseDatabaseWhere)
}

func objectLockValueOf(ctx context.Context, lock *archive.ObjectLock) types.Object {
	attributes := objectLockBlock().Type().(types.ObjectType).AttrTypes
	if lock == nil {
		return types.ObjectNull(attributes)
	}
	value, _ := types.ObjectValueFrom(ctx, attributes, objectLockModelOf(*lock)) // The model is that of the block.
	return value
}

func legalHoldsValueOf(ctx context.Context, holds archive.HoldSet, refs archive.HoldReferences) types.List {
	value, _ := types.ListValueFrom(ctx, legalHoldBlock().Type().(types.ListType).ElemType, legalHoldModelsOf(holds, refs)) // The model is that of the block.
	return value
}

func (databaseArchiveKind) Refresh(ctx context.Context, s *databaseSite, spec rds.Archive, m *databaseArchiveModel) (report.Report, tableHolds, error) {
	cutoffs, err := m.cutoffs(spec)
	if err != nil {
		return report.Report{}, nil, err
	}
	findings, recorded, err := s.engine.RefreshArchive(ctx, spec, cutoffs)
	seen := tableHolds{}
	for table, holds := range recorded {
		seen[table.String()] = holds
	}
	return findings, seen, err
}

// Holds takes a table block that is unknown as a whole to have none. If it turns out to have one, hold_changes differs at apply, and Terraform stops.
func (databaseArchiveKind) Holds(spec rds.Archive, m *databaseArchiveModel) (tableHolds, bool) {
	holds := tableHolds{}
	for _, table := range spec.Tables {
		if slices.Contains(table.LegalHolds, period.Range{}) || table.Name.Name == "" && !table.Holds().IsZero() {
			return nil, false
		}
		holds[table.Name.String()] = table.Holds()
	}
	hasUnknownHolds := func(block attr.Value) bool {
		blocks, isKnown := block.(types.Object).Attributes()["legal_hold"]
		return isKnown && blocks.IsUnknown()
	}
	return holds, !slices.ContainsFunc(m.Tables.Elements(), hasUnknownHolds)
}

func (databaseArchiveKind) Seeing(spec rds.Archive, seen tableHolds) rds.Archive {
	spec.SeenHolds = rds.HoldsByTable{}
	for name, holds := range seen {
		if table, err := rds.ParseRelation(name); err == nil {
			spec.SeenHolds[table] = holds
		}
	}
	return spec
}

// idOfArchive is the id to which a database_archive argument refers.
func idOfArchive(p *parser, reference types.String) folderID {
	return idInFolder(parseArchiveReference(p, reference), "")
}
