package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/datasource"

	"terraform-provider-retention/internal/advice"
)

var adviceDataSources = []func() datasource.DataSource{
	newDataSource[largestTablesModel, largestTables](largestTablesQuestion{}),
	newDataSource[tableScansModel, advice.ScanQuestion](tableScansQuestion{}),
	newDataSource[tablePeriodsModel, advice.Division](tablePeriodsQuestion{}),
	newDataSource[costEstimateModel, advice.Proposal](costEstimateQuestion{}),
}
