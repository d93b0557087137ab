package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift/advice"
	"terraform-provider-retention/internal/report"
)

func (d *providerData) adviser(warehouse *types.String) (*advice.Adviser, error) {
	s, err := d.warehouseOfDataSource(warehouse)
	if err != nil {
		return nil, err
	}
	return advice.New(s.client, s.store), nil
}

// warehouseOfDataSource sets an argument that is null to the only warehouse.
func (d *providerData) warehouseOfDataSource(warehouse *types.String) (*warehouseSite, error) {
	s, err := d.warehouseOfArgument(*warehouse)
	if err != nil {
		return nil, &report.InputError{Argument: "warehouse", Err: err}
	}
	if !s.isOnline() {
		return nil, errUnknown
	}
	if warehouse.IsNull() {
		*warehouse = types.StringValue(s.name)
	}
	return s, nil
}

func (d *providerData) warehouseOfArgument(value types.String) (*warehouseSite, error) {
	if value.IsNull() {
		return d.warehouse("")
	}
	name, err := parseWarehouseName(value.ValueString())
	if err != nil {
		return nil, err
	}
	return d.warehouse(name)
}

func warehouseArgument() schema.Attribute {
	return schema.StringAttribute{
		Optional: true, Computed: true, MarkdownDescription: warehouseDescription,
	}
}

func schemasArgument() schema.Attribute {
	return schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "The schemas to look in. Defaults to all schemas."}
}
