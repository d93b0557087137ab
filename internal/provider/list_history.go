package provider

import "github.com/hashicorp/terraform-plugin-framework/resource"

var historyResources = []func() resource.Resource{newResource(systemHistoryKind{})}
