package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/rds"
)

// listScope is where a list block searches: the database archives of a location or, if that is zero, the warehouses.
// An empty name stands for all.
type listScope struct {
	warehouse string
	location  bucket.Location
	client    string
}

func parseListScope(p *parser, config tfsdk.Config) listScope {
	// An argument that this list resource lacks is null.
	argument := func(name string) (value types.String) {
		if _, has := config.Schema.GetAttributes()[name]; has {
			p.diags.Append(config.GetAttribute(p.ctx, path.Root(name), &value)...)
		}
		return value
	}
	warehouse := argument("warehouse")
	location := argument("location")
	client := argument("client")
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
		names, err := findInWarehouse(ctx, s, finder)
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

func findInWarehouse(ctx context.Context, s *warehouseSite, finder warehouseFinder) ([]string, error) {
	if !s.isOnline() {
		return nil, errUnknown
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
