package provider

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/sources"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
)

type providerModel struct {
	awsModel
	AsOf       types.String `tfsdk:"as_of"`
	Warehouses types.List   `tfsdk:"warehouse"`
}

type warehouseModel struct {
	Name              types.String `tfsdk:"name"`
	Database          types.String `tfsdk:"database"`
	ClusterIdentifier types.String `tfsdk:"cluster_identifier"`
	WorkgroupName     types.String `tfsdk:"workgroup_name"`
	DBUser            types.String `tfsdk:"db_user"`
	SecretARN         types.String `tfsdk:"secret_arn"`
	MaxConcurrency    types.Int64  `tfsdk:"max_concurrency"`
}

// configure calls AWS only to check the account, if asked to. A site whose settings are unknown stays offline, and is planned without AWS.
func configure(ctx context.Context, m providerModel, version string, diags *diag.Diagnostics) *providerData {
	// Each part has its own parser, so that an unknown value in one does not take the others offline.
	newParser := func() *parser { return &parser{ctx: ctx, diags: diags} }

	data := &providerData{
		warehouses:  map[string]*warehouseSite{},
		asOf:        parse(newParser(), path.Root("as_of"), m.AsOf, period.ParseInstant),
		asOfUnknown: m.AsOf.IsUnknown(),
		transfers:   newTransfers(),
	}
	data.databases = newDatabaseSite(data.now)

	awsParser := newParser()
	options := m.options(awsParser)
	settings, online := loadAWS(awsParser, options, version)
	var services redshift.Services
	if online {
		settings = warehouse.WithinQuotas(settings)
		services = redshift.NewServices(settings, slog.New(terraformLog{}))
		services.CatalogID = options.CatalogID
		data.databases.engine = rds.New(settings, services.Bucket, sources.All, services.Log)
		data.databases.engine.CatalogID = options.CatalogID
	}

	listParser := newParser()
	warehouses := blocks[warehouseModel](listParser, m.Warehouses)
	data.namesUnknown = listParser.unknown
	for i, w := range warehouses {
		p := newParser()
		at := path.Root("warehouse").AtListIndex(i)
		name := parse(p, at.AtName("name"), w.Name, parseWarehouseName)
		if p.unknown {
			data.namesUnknown = true
			continue
		}
		if data.warehouses[name] != nil {
			p.refuse(at.AtName("name"), "two warehouse blocks are named %q: give each its own name", name)
		}
		s := newWarehouseSite(name, data.now)
		data.warehouses[name] = s

		target := parseTarget(p, at, w)
		concurrency := cmp.Or(p.number(at.AtName("max_concurrency"), w.MaxConcurrency, 1, warehouse.MaxConcurrency), warehouse.DefaultConcurrency)
		if online && !p.unknown {
			s.connect(services, warehouse.New(settings, target, int(concurrency)))
		}
	}
	return data
}

// attributeName spells an argument as Terraform does.
func attributeName(argument report.Argument) string { return string(argument) }

func parseTarget(p *parser, at path.Path, m warehouseModel) warehouse.Target {
	target, malformed := warehouse.ParseTarget(warehouse.Target{
		ClusterIdentifier: p.text(m.ClusterIdentifier),
		WorkgroupName:     p.text(m.WorkgroupName),
		Database:          p.text(m.Database),
		DBUser:            p.text(m.DBUser),
		SecretARN:         p.text(m.SecretARN),
	})
	for _, input := range malformed {
		p.refuse(at.AtName(string(input.Argument)), "%s", input)
	}
	if p.unknown || len(malformed) > 0 {
		return target
	}
	err := target.Check(attributeName)
	if input, isInput := errors.AsType[*report.InputError](err); isInput {
		p.refuse(at.AtName(string(input.Argument)), "%s", input)
	}
	return target
}
