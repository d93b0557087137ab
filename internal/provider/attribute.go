package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// This file has the attributes that several resources share, so that each is described once.

func stringWithDefault(value, description string) schema.Attribute {
	return schema.StringAttribute{
		Optional: true, Computed: true, Default: stringdefault.StaticString(value), MarkdownDescription: description + " Defaults to `" + value + "`.",
	}
}

func externalTableAttribute() schema.Attribute {
	return schema.StringAttribute{Required: true, MarkdownDescription: "The `id` of a `retention_external_table`."}
}

func warehouseAttribute() schema.Attribute {
	return schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: warehouseDescription}
}

func kmsKeyAttribute() schema.Attribute {
	return schema.StringAttribute{
		Optional: true,
		MarkdownDescription: "The KMS key that encrypts new files. For a key in another account, give its ARN. " +
			"By default the bucket's own encryption setting applies.",
	}
}

// suspendedAttribute takes the end of a sentence, which says what stops.
func suspendedAttribute(effect string) schema.Attribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(false),
		MarkdownDescription: "Whether the work is paused. While it is `true`, " + effect + ". Defaults to `false`.",
	}
}

// maxPurgeRowsAttribute takes a sentence that says which rows count.
func maxPurgeRowsAttribute(counted string) schema.Attribute {
	return schema.Int64Attribute{
		Optional: true,
		MarkdownDescription: "The largest number of rows that one apply or `run` may delete, at least 1. One that would delete more is refused. " +
			counted + " By default there is no limit.",
	}
}

func purgeAfterAttribute() schema.Attribute {
	return schema.StringAttribute{
		Optional: true,
		MarkdownDescription: "How long rows stay in the table after their copy is verified, such as `7 days`. " +
			"The rows are compared with the copy again before they are purged. By default they are purged at once.",
	}
}

// keyAttribute takes a sentence that says when a row replaces its archived version.
func keyAttribute(replacement string) schema.Attribute {
	return schema.ListAttribute{
		Optional: true, ElementType: types.StringType,
		MarkdownDescription: "The columns that identify a row, for a table whose old rows can be loaded again or updated. " + replacement +
			" If the archive already has several versions of a row, only the newest stays.",
	}
}

const lateRowsDescription = "What to do with rows that arrive in a period after it was purged. " +
	"`archive` archives them, unless the table has no `key` and they may be new versions of archived rows. " +
	"`keep_both` archives those too. `hold` leaves all late rows in the table and reports them."

func restoreCompleteAttribute() schema.Attribute {
	return schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the rows are loaded. It is `false` while S3 is retrieving files."}
}

const warehouseDescription = "The `name` of one of the provider's `warehouse` blocks. You can leave it out if the provider has only one."

// withoutWarehouse replaces the descriptions of id and warehouse, for a resource whose id is an S3 folder.
func withoutWarehouse(idDescription string, attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["id"] = schema.StringAttribute{Computed: true, MarkdownDescription: idDescription + " It is known at plan, and is also the import id."}
	attributes["warehouse"] = schema.StringAttribute{Computed: true, MarkdownDescription: "This is always null, because the resource needs no warehouse."}
	return attributes
}

const cutoffFollowsApply = " Only an apply changes this attribute, so a scheduled `run` may have gone further."
