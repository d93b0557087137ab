package provider

import "github.com/hashicorp/terraform-plugin-framework/resource"

var databaseResources []func() resource.Resource
