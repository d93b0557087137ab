package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform-provider-retention/internal/rds"
)

var databaseResources = []func() resource.Resource{
	newResource[databaseArchiveModel, rds.Archive](databaseArchiveKind{}),
	newResource[databaseRestoreModel, databaseRestore](databaseRestoreKind{}),
}
