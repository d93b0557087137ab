package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

// whereAttribute is a where argument. The effect is a sentence that says what becomes of the rows.
func whereAttribute(effect string) schema.StringAttribute {
	return schema.StringAttribute{
		Optional:            true,
		MarkdownDescription: "A [condition](../guides/conditions.md) on the table's columns, such as `status = 'closed'`. " + effect,
	}
}

// parseWarehouseWhere reads a condition on a table in Redshift, where letter case never matters in a name.
func parseWarehouseWhere(p *parser, at path.Path, value types.String) condition.Condition {
	return parse(p, at, value, redshiftsql.ParseCondition)
}

// parseDatabaseWhere reads a condition on a table in a database, where a quoted name keeps its letter case.
func parseDatabaseWhere(p *parser, at path.Path, value types.String) condition.Condition {
	return parse(p, at, value, condition.Parse)
}

const policyWhereEffect = "Only the rows that match it are archived. " +
	"The others stay in the hot table whatever their age, and are archived once they match. By default every row matches."
