package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
)

var (
	ruleType       = rulesAttribute().NestedObject.Type().(types.ObjectType)
	transitionType = ruleType.AttrTypes["transitions"].(types.ListType).ElemType.(types.ObjectType)
)

func rulesAttribute() schema.ListNestedAttribute {
	return schema.ListNestedAttribute{
		Computed: true, MarkdownDescription: "The S3 lifecycle rules that these tiers need. With `manage_bucket_rules = false`, pass them to whatever manages the bucket.",
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"id":     schema.StringAttribute{Computed: true, MarkdownDescription: "The rule's id."},
			"prefix": schema.StringAttribute{Computed: true, MarkdownDescription: "The prefix in the rule's filter."},
			"tags":   schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The tags in the rule's filter."},
			"transitions": schema.ListNestedAttribute{
				Computed: true, MarkdownDescription: "The rule's transitions to other storage classes.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"days":          schema.Int64Attribute{Computed: true, MarkdownDescription: "The number of days after its upload at which a file moves."},
					"storage_class": schema.StringAttribute{Computed: true, MarkdownDescription: "The storage class to which the file moves."},
				}},
			},
			"expiration_days":            schema.Int64Attribute{Computed: true, MarkdownDescription: "The number of days after its upload at which a file expires, or null."},
			"noncurrent_expiration_days": schema.Int64Attribute{Computed: true, MarkdownDescription: "The number of days after which an old object version is deleted, or null."},
		}},
	}
}

func rulesValue(rules []bucket.Rule) types.List {
	values := make([]attr.Value, len(rules))
	for i, rule := range rules {
		tags := map[string]attr.Value{}
		if rule.Tag.Key != "" {
			tags[rule.Tag.Key] = types.StringValue(rule.Tag.Value)
		}
		transitions := make([]attr.Value, len(rule.Transitions))
		for j, transition := range rule.Transitions {
			transitions[j] = types.ObjectValueMust(transitionType.AttrTypes, map[string]attr.Value{
				"days": types.Int64Value(int64(transition.Days)), "storage_class": stringOrNull(transition.Class),
			})
		}
		values[i] = types.ObjectValueMust(ruleType.AttrTypes, map[string]attr.Value{
			"id":                         types.StringValue(rule.ID),
			"prefix":                     types.StringValue(rule.Prefix),
			"tags":                       types.MapValueMust(types.StringType, tags),
			"transitions":                types.ListValueMust(transitionType, transitions),
			"expiration_days":            int64OrNull(int64(rule.ExpireDays)),
			"noncurrent_expiration_days": int64OrNull(int64(rule.NoncurrentExpireDays)),
		})
	}
	return types.ListValueMust(ruleType, values)
}
