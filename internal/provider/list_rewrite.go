package provider

import "github.com/hashicorp/terraform-plugin-framework/resource"

var rewriteResources []func() resource.Resource
