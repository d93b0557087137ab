package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/period"
)

type rangeModel struct {
	From    types.String `tfsdk:"from"`
	Through types.String `tfsdk:"through"`
}

func rangeAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"from":    schema.StringAttribute{Required: true, MarkdownDescription: "The first period to restore, in quotes and in the table's grain, such as `\"2021-01\"`."},
		"through": schema.StringAttribute{Required: true, MarkdownDescription: "The last period to restore. It is included."},
	}
}

// periods returns the zero range unless both ends are known and valid.
func (m rangeModel) periods(p *parser, at func(string) path.Path) period.Range {
	from := parse(p, at("from"), m.From, period.Parse)
	through := parse(p, at("through"), m.Through, period.Parse)
	if from.IsZero() || through.IsZero() {
		return period.Range{}
	}
	if from.Grain() != through.Grain() {
		p.refuse(at("through"), "%s is a %s and %s is a %s: write both in the table's grain, in quotes", from, from.Grain(), through, through.Grain())
		return period.Range{}
	}
	if through.Before(from) {
		p.refuse(at("through"), "%s is before %s: swap them, or put them in quotes, since an unquoted 2021-03 arrives as 2018", through, from)
		return period.Range{}
	}
	return period.Range{From: from, Through: through}
}

func rangeModelOf(r period.Range) rangeModel {
	return rangeModel{From: stringOrNull(r.From), Through: stringOrNull(r.Through)}
}
