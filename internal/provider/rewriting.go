package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/sqlname"
)

// rewriting is the arguments that compactions and snapshot loads share.
type rewriting struct {
	Table         types.String `tfsdk:"table"`
	Method        types.String `tfsdk:"method"`
	AllowTruncate types.Bool   `tfsdk:"allow_truncate"`
}

func rewritingAttributes(methods string) map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"warehouse": warehouseAttribute(),
		"table":     schema.StringAttribute{Required: true, MarkdownDescription: "The table, as `schema.name`. It must be a local table that exists."},
		"method": schema.StringAttribute{
			Optional: true, Computed: true, Default: stringdefault.StaticString(string(rewrite.Auto)),
			MarkdownDescription: methods + " Defaults to `auto`, which takes the first of these methods that the table allows. The plan says which it takes, and why.",
		},
		"allow_truncate": schema.BoolAttribute{
			Optional: true, Computed: true, Default: booldefault.StaticBool(false),
			MarkdownDescription: "Whether `auto` may choose `truncate_append`, which leaves the table empty for a moment. Defaults to `false`.",
		},
	}
}

func (m rewriting) parseTable(p *parser, warehouse types.String) (resourceID, sqlname.Relation) {
	table := parse(p, path.Root("table"), m.Table, redshiftsql.ParseRelation)
	return idInWarehouse(p, warehouse, stringOrNull(table)), table
}

func loadRewriting(set setter, table sqlname.Relation, method rewrite.Method, allowTruncate bool) {
	set("table", table.String())
	set("method", string(method))
	set("allow_truncate", allowTruncate)
}
