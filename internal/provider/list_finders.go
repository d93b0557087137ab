package provider

import (
	"context"

	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/store"
)

// A finder gives only what a run would follow. Anything else, such as a TTL that was applied for another database
// or a restore whose apply failed, would come into force with the generated configuration.

// warehouseFinder is a kind that is declared in a warehouse.
type warehouseFinder interface {
	// FindInWarehouse gives the local names of the ids.
	FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error)
}

// databaseFinder is a kind that is declared for a database archive.
type databaseFinder interface {
	// FindInDatabase gives what follows the client's folder in the ids.
	FindInDatabase(ctx context.Context, e *rds.Engine, client rds.Archive) ([]string, error)
}

// finders has nil for a type of site where a kind is never declared.
type finders struct {
	inWarehouse warehouseFinder
	inDatabase  databaseFinder
}

var (
	_ = []warehouseFinder{
		archiveSchemaKind{}, externalTableKind{}, unionViewKind{}, policyKind{}, partitionKind{}, lifecycleTiersKind{}, restoreKind{},
		queueKind{}, ttlKind{}, icebergTableKind{}, compactionKind{}, snapshotLoadKind{}, systemHistoryKind{},
	}
	_ = []databaseFinder{databaseArchiveKind{}, databaseRestoreKind{}, lifecycleTiersKind{}, queueKind{}, ttlKind{}, icebergTableKind{}}
)

func (archiveSchemaKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindSchema)
}

func (externalTableKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindTable)
}

func (unionViewKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindView)
}

func (lifecycleTiersKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindTiers)
}

func (queueKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindQueue)
}

func (ttlKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindTTL)
}

func (compactionKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindCompaction)
}

func (snapshotLoadKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindLoad)
}

func (systemHistoryKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	return s.store.Names(ctx, store.KindHistory)
}

func (policyKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	all, err := store.AllDeclared[redshift.Policy](ctx, s.store)
	return declaredNames(lists.Reject(all, isForOnePeriod)), err
}

// FindInWarehouse leaves out the partitions of files that already exist. Only Glue has those, and it does not say who registered one.
func (partitionKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	all, err := store.AllDeclared[redshift.Policy](ctx, s.store)
	return declaredNames(lists.Filter(all, isForOnePeriod)), err
}

func isForOnePeriod(p redshift.Policy) bool { return !p.Period.IsZero() }

func (restoreKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	restores, err := s.engine.StandingRestores(ctx)
	return declaredNames(restores), err
}

func declaredNames[T store.Declarable](objects []T) []string {
	return lists.Map(objects, func(object T) string { return object.Key().Name })
}

func (icebergTableKind) FindInWarehouse(ctx context.Context, s *warehouseSite) ([]string, error) {
	archives, err := s.engine.Archives(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, t := range archives {
		table, err := s.engine.FindIceberg(ctx, t)
		if err != nil {
			return nil, err
		}
		if table != (iceberg.Table{}) {
			names = append(names, icebergName(t.Name))
		}
	}
	return names, nil
}

func (icebergTableKind) FindInDatabase(ctx context.Context, e *rds.Engine, client rds.Archive) ([]string, error) {
	tables, err := e.TablesWithIceberg(ctx, client)
	return lists.Map(tables, icebergName), err
}

func (databaseArchiveKind) FindInDatabase(context.Context, *rds.Engine, rds.Archive) ([]string, error) {
	return []string{""}, nil // Its id is the folder.
}

func (lifecycleTiersKind) FindInDatabase(ctx context.Context, e *rds.Engine, client rds.Archive) ([]string, error) {
	has, err := e.HasTiers(ctx, client)
	if err != nil || !has {
		return nil, err
	}
	return []string{""}, nil // Their id is the folder.
}

func (databaseRestoreKind) FindInDatabase(ctx context.Context, e *rds.Engine, client rds.Archive) ([]string, error) {
	restores, err := e.StandingRestores(ctx, client)
	return lists.Map(restores, rds.Restore.Name), err
}

func (queueKind) FindInDatabase(ctx context.Context, e *rds.Engine, client rds.Archive) ([]string, error) {
	queues, err := e.DeclaredQueues(ctx, client)
	return lists.Map(queues, rds.Queue.ID), err
}

func (ttlKind) FindInDatabase(ctx context.Context, e *rds.Engine, client rds.Archive) ([]string, error) {
	ttls, err := e.DeclaredTTLs(ctx, client)
	return lists.Map(ttls, rds.TTL.ID), err
}
