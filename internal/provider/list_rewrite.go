package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform-provider-retention/internal/rewrite"
)

var rewriteResources = []func() resource.Resource{
	newResource[compactionModel, rewrite.Compaction](compactionKind{}),
	newResource[snapshotLoadModel, rewrite.Load](snapshotLoadKind{}),
}
