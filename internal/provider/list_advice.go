package provider

import "github.com/hashicorp/terraform-plugin-framework/datasource"

var adviceDataSources []func() datasource.DataSource
