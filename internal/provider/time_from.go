package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/sqlname"
)

type timeFromModel struct {
	Table types.String `tfsdk:"table"`
	On    types.Map    `tfsdk:"on"`
}

var timeFromTypes = map[string]attr.Type{"table": types.StringType, "on": types.MapType{ElemType: types.StringType}}

func timeFromBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Takes each row's time from one row of another table, such as a date dimension, or the order of an order line. " +
			"`time_column` is then a column of that table, or of the table from which that one takes its own time. " +
			"If the other table is archived too, the rows of both leave together, under the other table's policy. " +
			"A row that joins no row of the other table, or several, stays in the hot table and is reported. See [Families](../guides/families.md).",
		Attributes: map[string]schema.Attribute{
			"table": schema.StringAttribute{Optional: true, MarkdownDescription: "The other table, as `schema.name`. It is required in this block."},
			"on": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The columns that join the two tables, such as `{ order_id = \"id\" }`. " +
					"Each key is a column of this table, and its value is the column of the other table that it equals. It is required in this block.",
			},
		},
	}
}

func parseTimeFrom(p *parser, at path.Path, value types.Object, names nameParsers) family.Link {
	m := block[timeFromModel](p, value)
	if m == nil {
		return family.Link{}
	}
	if m.Table.IsNull() {
		p.refuse(at.AtName("table"), `the time_from block names no table: add table = "schema.name"`)
	}
	on := at.AtName("on")
	if !m.On.IsUnknown() && len(m.On.Elements()) == 0 {
		p.refuse(on, `the time_from block does not say how the tables join: add on = { this_column = "that_column" }`)
	}
	link := family.Link{Parent: parse(p, at.AtName("table"), m.Table, names.table), On: map[sqlname.Identifier]sqlname.Identifier{}}
	if !p.has(m.On) {
		return link
	}
	for key, parents := range m.On.Elements() {
		own := parse(p, on, types.StringValue(key), names.column)
		if _, isRepeated := link.On[own]; isRepeated || parents.IsNull() {
			p.refuse(on, "each column of this table equals one column of the other: correct the entry for %q", key)
		}
		link.On[own] = parse(p, on, parents.(types.String), names.column)
	}
	return link
}

func timeFromValueOf(link family.Link) types.Object {
	if link.IsZero() {
		return types.ObjectNull(timeFromTypes)
	}
	on := map[string]attr.Value{}
	for own, parents := range link.On {
		on[own.String()] = stringOrNull(parents)
	}
	return types.ObjectValueMust(timeFromTypes, map[string]attr.Value{"table": stringOrNull(link.Parent), "on": types.MapValueMust(types.StringType, on)})
}
