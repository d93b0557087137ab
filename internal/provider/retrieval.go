package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
)

const (
	defaultRetrievalDays = 7
	maxRetrievalDays     = 365
)

// retrieving is the arguments that a restore and an erasure share. Both may have to retrieve a table's files from Glacier.
type retrieving struct {
	ExternalTable types.String `tfsdk:"external_table"`
	retrievalModel
}

type retrievalModel struct {
	RetrievalTier types.String `tfsdk:"retrieval_tier"`
	RetrievalDays types.Int64  `tfsdk:"retrieval_days"`
}

func withRetrieval(attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["external_table"] = externalTableAttribute()
	return withRetrievalSettings(attributes)
}

func withRetrievalSettings(attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["retrieval_tier"] = stringWithDefault(string(bucket.StandardRetrieval),
		"How fast S3 retrieves files from Glacier or Deep Archive: `bulk`, `standard` or `expedited`. Deep Archive does not offer `expedited`.")
	attributes["retrieval_days"] = schema.Int64Attribute{
		Optional: true, Computed: true, Default: int64default.StaticInt64(defaultRetrievalDays),
		MarkdownDescription: "How many days retrieved files stay readable, from 1 to 365. The work needs another apply or `run` within that time. Defaults to 7.",
	}
	return attributes
}

func (m *retrievalModel) retrieval(p *parser) archive.Retrieval {
	return archive.Retrieval{
		Tier: parse(p, path.Root("retrieval_tier"), m.RetrievalTier, oneOf(bucket.BulkRetrieval, bucket.StandardRetrieval, bucket.ExpeditedRetrieval)),
		Days: int32(p.number(path.Root("retrieval_days"), m.RetrievalDays, 1, maxRetrievalDays)),
	}
}
