package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform-provider-retention/internal/history"
)

var historyResources = []func() resource.Resource{newResource[systemHistoryModel, history.History](systemHistoryKind{})}
