package cli

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/history"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sqlname"
)

// warehouseSite is a warehouse, and the engine of its archives.
type warehouseSite struct {
	engine *redshift.Engine
	client *warehouse.Client
	store  *store.Store
}

var errNoArchive = errors.New("this database declares no archive: check the cluster or workgroup, and --database")

// archives returns the archives that --table names, or all of them if it names none.
// It refuses a warehouse that has none, because an empty report would pass for a clean one.
func (s warehouseSite) archives(ctx context.Context, names []string) ([]redshift.Table, error) {
	all, err := s.engine.Archives(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, errNoArchive
	}
	namesOf := func(t redshift.Table) []sqlname.Relation { return []sqlname.Relation{t.Source.Table, t.Name} }
	return chooseTables(all, namesOf, names, redshiftsql.ParseRelation)
}

// tasks lists the tasks of all that is declared in the warehouse.
// It refuses a warehouse that was never set up, because every run there would succeed and do nothing.
func (s warehouseSite) tasks(ctx context.Context, scope runner.Scope) ([]runner.Task, error) {
	used, err := s.store.WasEverUsed(ctx)
	if err != nil {
		return nil, err
	}
	if !used {
		return nil, errors.New("nothing was ever declared in this database: check the cluster or workgroup, and --database, or run terraform apply first")
	}
	var all []runner.Task
	for _, list := range []func(context.Context, runner.Scope) ([]runner.Task, error){s.collections, s.engine.Tasks, s.compactions} {
		tasks, err := list(ctx, scope)
		if err != nil {
			return nil, err
		}
		all = append(all, tasks...)
	}
	return all, nil
}

func (s warehouseSite) collections(ctx context.Context, scope runner.Scope) (tasks []runner.Task, err error) {
	if !scope.Has(runner.History) {
		return nil, nil
	}
	declared, err := store.AllDeclared[history.History](ctx, s.store)
	if err != nil {
		return nil, err
	}
	for _, h := range declared {
		engine := history.New(s.client, s.store.Following(h), s.engine.Log)
		bounds := h.BoundsAt(scope.AsOf)
		tasks = append(tasks, runner.Task{
			Table:   h.Key().Name,
			Step:    runner.History,
			Inspect: func(ctx context.Context) (report.Report, error) { return engine.Inspect(ctx, h, bounds) },
			Apply:   func(ctx context.Context) error { return engine.Apply(ctx, h, bounds) },
		})
	}
	return tasks, nil
}

func (s warehouseSite) compactions(ctx context.Context, scope runner.Scope) (tasks []runner.Task, err error) {
	if !scope.Has(runner.Compact) {
		return nil, nil
	}
	declared, err := store.AllDeclared[rewrite.Compaction](ctx, s.store)
	if err != nil {
		return nil, err
	}
	for _, c := range declared {
		engine := rewrite.New(s.client, s.store.Following(c), s.engine.Bucket)
		tasks = append(tasks, runner.Task{
			Table:   c.Table.String(),
			Step:    runner.Compact,
			Inspect: func(ctx context.Context) (report.Report, error) { return engine.InspectCompaction(ctx, c) },
			Apply:   func(ctx context.Context) error { return engine.ApplyCompaction(ctx, c) },
		})
	}
	return tasks, nil
}
