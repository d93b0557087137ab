package provider

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/trail"
)

// referenced is the argument of everything whose work the audit trail records.
type referenced struct {
	Reference types.String `tfsdk:"reference"`
}

// referenceAttribute takes the events that it goes with, as in "each purge".
func referenceAttribute(events string) schema.StringAttribute {
	return schema.StringAttribute{
		Optional: true,
		MarkdownDescription: fmt.Sprintf("One line of up to %d bytes, such as a ticket, that the [audit trail](../guides/audit-trail.md) records with %s. "+
			"It is kept for good, so leave personal data out. A change affects only later events.", trail.MaxReference, events),
	}
}

func (m referenced) trailReference(p *parser, at func(string) path.Path) trail.Reference {
	return parse(p, at("reference"), m.Reference, trail.ParseReference)
}

func referencedBy(reference trail.Reference) referenced { return referenced{stringOrNull(reference)} }

func parseHoldReferences(p *parser, at path.Path, values types.List, parseWhere whereParser) (refs archive.HoldReferences) {
	for i, m := range blocks[legalHoldModel](p, values) {
		at := at.AtListIndex(i)
		if reference := m.trailReference(p, at.AtName); reference != "" {
			refs = append(refs, archive.HoldReference{Periods: m.periods(p, at.AtName), Where: parseWhere(p, at.AtName("where"), m.Where), Reference: reference})
		}
	}
	return refs
}
