package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
)

// listScope is where a list block searches: the database archives of a location or, if that is zero, the warehouses.
// An empty name stands for all.
type listScope struct {
	warehouse string
	location  bucket.Location
	client    string
	// allowsOutdated lets a warehouse be listed although its declarations may be those of a snapshot.
	allowsOutdated bool
}

// listArgument is null for an argument that this list resource lacks.
func listArgument[T attr.Value](p *parser, config tfsdk.Config, name string) (value T) {
	if _, has := config.Schema.GetAttributes()[name]; has {
		p.diags.Append(config.GetAttribute(p.ctx, path.Root(name), &value)...)
	}
	return value
}

func parseListScope(p *parser, config tfsdk.Config) listScope {
	warehouse := listArgument[types.String](p, config, "warehouse")
	location := listArgument[types.String](p, config, "location")
	client := listArgument[types.String](p, config, "client")
	switch {
	case p.has(warehouse) && p.has(location):
		p.refuse(path.Root("location"), "a list block searches warehouses or database archives: write one block with warehouse, and another with location")
	case p.has(client) && location.IsNull():
		p.refuse(path.Root("client"), "a client is a folder in a location: set location too")
	}
	return listScope{
		warehouse: parse(p, path.Root("warehouse"), warehouse, parseWarehouseName),
		location:  parse(p, path.Root("location"), location, bucket.ParseLocation),
		client:    parse(p, path.Root("client"), client, rds.ParseClient),

		allowsOutdated: listArgument[types.Bool](p, config, "allow_outdated").ValueBool(),
	}
}

// find gives the ids in a stable order. It refuses a place where nothing at all is declared, since a misspelt
// database or folder would otherwise pass for one that has no such resource.
func (scope listScope) find(ctx context.Context, data *providerData, f finders) ([]resourceID, error) {
	if data == nil {
		return nil, errUnknown
	}
	if scope.location == (bucket.Location{}) {
		return scope.findInWarehouses(ctx, data, f.inWarehouse)
	}
	return scope.findInDatabases(ctx, data.databases, f.inDatabase)
}

func (scope listScope) findInWarehouses(ctx context.Context, data *providerData, finder warehouseFinder) ([]resourceID, error) {
	sites, err := scope.warehouses(data)
	if err != nil {
		return nil, err
	}
	var ids []resourceID
	for _, s := range sites {
		names, err := scope.findInWarehouse(ctx, s, finder)
		if err != nil {
			return nil, fmt.Errorf("in warehouse %s: %w", s.name, err)
		}
		for _, name := range names {
			ids = append(ids, warehouseID{warehouse: s.name, name: name})
		}
	}
	return ids, nil
}

func (scope listScope) warehouses(data *providerData) ([]*warehouseSite, error) {
	switch {
	case scope.warehouse != "":
		s, err := data.warehouse(scope.warehouse)
		return []*warehouseSite{s}, err
	case data.namesUnknown:
		return nil, errUnknown
	case len(data.warehouses) == 0:
		return nil, errors.New("the provider has no warehouse block: add one or, for the resources of database archives, set location in the list block's config")
	}
	var sites []*warehouseSite
	for _, name := range slices.Sorted(maps.Keys(data.warehouses)) {
		sites = append(sites, data.warehouses[name])
	}
	return sites, nil
}

// checkCurrent refuses declarations that may be those of a snapshot. An adoption withdraws them for that reason,
// and a configuration that was generated from them would declare them again in the same apply.
func checkCurrent(ctx context.Context, s *warehouseSite) error {
	err := s.planning().engine.CheckOwnsArchives(ctx)
	if !errors.As(err, new(report.Problem)) && !isInputError(err) {
		return err
	}
	return fmt.Errorf("its declarations may be outdated, since it cannot open one of its archives. Those of a clone or a snapshot lack any newer legal hold, "+
		"and have any policy, expiry or grant that was removed since. Query the warehouse that owns the archives or, if there is none, "+
		"set allow_outdated = true in the list block's config and review each result before you adopt.\n\nA plan would say this of %s", err.Error())
}

func (scope listScope) findInWarehouse(ctx context.Context, s *warehouseSite, finder warehouseFinder) ([]string, error) {
	if !s.isOnline() {
		return nil, errUnknown
	}
	if !scope.allowsOutdated {
		if err := checkCurrent(ctx, s); err != nil {
			return nil, err
		}
	}
	names, err := finder.FindInWarehouse(ctx, s)
	if err != nil || len(names) > 0 {
		return names, err
	}
	used, err := s.store.WasEverUsed(ctx)
	if err != nil || used {
		return nil, err
	}
	return nil, errors.New("nothing was ever declared in its database: check the cluster or workgroup and the database in its warehouse block, or remove the block")
}

func (scope listScope) findInDatabases(ctx context.Context, s *databaseSite, finder databaseFinder) ([]resourceID, error) {
	if !s.isOnline() {
		return nil, errUnknown
	}
	clients, err := scope.clients(ctx, s.engine)
	if err != nil {
		return nil, err
	}
	var ids []resourceID
	for _, client := range clients {
		names, err := finder.FindInDatabase(ctx, s.engine, client)
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", client.Folder(), err)
		}
		for _, name := range names {
			ids = append(ids, idInFolder(client.Folder(), name))
		}
	}
	return ids, nil
}

func (scope listScope) clients(ctx context.Context, engine *rds.Engine) ([]rds.Archive, error) {
	if scope.client != "" {
		client, err := engine.FindArchive(ctx, scope.location.Sub(scope.client))
		return []rds.Archive{client}, err
	}
	clients, err := engine.FindArchives(ctx, scope.location)
	if err == nil && len(clients) == 0 {
		return nil, fmt.Errorf("no retention_database_archive is declared with the location %s: give the folder that has the clients' folders directly in it", scope.location)
	}
	return clients, err
}
