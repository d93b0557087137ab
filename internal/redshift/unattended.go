package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Tasks turns the warehouse's declarations into the work of a run. Definitions and grants are left to Terraform.
func (e *Engine) Tasks(ctx context.Context, scope runner.Scope) ([]runner.Task, error) {
	archives, err := e.Archives(ctx)
	if err != nil {
		return nil, err
	}
	erasures, errErasures := store.AllDeclared[awaitedErasure](ctx, e.store)
	restores, errRestores := e.StandingRestores(ctx)
	policies, errPolicies := store.AllDeclared[Policy](ctx, e.store)
	tiers, errTiers := store.AllDeclared[Tiers](ctx, e.store)
	ttls, errTTLs := e.TTLs(ctx)
	queues, errQueues := store.AllDeclared[Queue](ctx, e.store)
	// A run applies no schema and no view, but a setting of theirs that this release does not know must stop it.
	_, errSchemas := store.AllDeclared[external.Schema](ctx, e.store)
	_, errViews := store.AllDeclared[createdView](ctx, e.store)
	list := taskList{engine: e, scope: scope, tables: map[sqlname.Relation]Table{}, links: linksOf(archives)}
	for _, t := range archives {
		if err := catalog.CheckSame(t.CatalogID, e.CatalogID); err != nil {
			return nil, fmt.Errorf("refusing to work on %s: %w", t.Name, err)
		}
		list.tables[t.Name] = t
	}
	for _, t := range archives {
		list.add(runner.Upkeep, t.Name, t, (*Engine).inspectUpkeep, (*Engine).maintainTable)
	}
	// Restores go before policies, and erasures before tiers, since each needs files that the other would take away.
	for _, x := range erasures {
		list.addErasure(x)
	}
	for _, x := range queues {
		list.addQueue(x)
	}
	for _, r := range restores {
		list.addRestore(r)
	}
	// A TTL goes before the policy, so that its rows are not copied, and again after it, before the new slices can be frozen.
	for _, x := range ttls {
		list.addTTL(x)
	}
	for _, p := range policies {
		list.addPolicy(p)
		for _, x := range lists.Filter(ttls, func(x TTL) bool { return scope.RepeatsTTLs() && x.Table == list.tables[p.Table].sourceTable() }) {
			list.addTTL(x)
		}
	}
	// A parent's tiers wait for those of its children.
	slices.SortStableFunc(tiers, func(a, b Tiers) int { return list.depthOf(b) - list.depthOf(a) })
	for _, t := range tiers {
		list.addTiers(t)
	}
	return list.tasks, errors.Join(errErasures, errRestores, errPolicies, errTiers, errTTLs, errQueues, errSchemas, errViews)
}

type taskList struct {
	engine *Engine
	scope  runner.Scope
	tables map[sqlname.Relation]Table
	links  family.Links
	tasks  []runner.Task
}

// rootOf is empty for a table in a cycle, whose tasks report that.
func (l *taskList) rootOf(t Table) string {
	root, err := l.links.Root(t.Source.Table)
	if err != nil || root == t.Source.Table {
		return ""
	}
	return root.String()
}

func (l *taskList) depthOf(tiers Tiers) int {
	chain, _ := l.links.Chain(l.tables[tiers.Table].sourceTable())
	return len(chain)
}

// add gives the task an engine that changes no ledger once the object or its table has been changed or destroyed.
func (l *taskList) add(step runner.Step, name sqlname.Relation, object store.Declarable,
	inspect func(*Engine, context.Context, Table) (report.Report, error), apply func(*Engine, context.Context, Table) error,
) {
	t, declared := l.tables[name]
	if !declared {
		return
	}
	e := l.engine.withStore(l.engine.store.Following(t, object))
	inspector := e
	if l.scope.DryRun {
		inspector = e.Planning()
	}
	l.tasks = append(l.tasks, runner.Task{
		Table: t.Source.String(), Alias: t.Name.String(), Root: l.rootOf(t), Step: step,
		Inspect: func(ctx context.Context) (report.Report, error) {
			return inspect(inspector, ctx, t)
		},
		Apply: func(ctx context.Context) error {
			if err := e.store.CheckFollowed(ctx); err != nil {
				return err
			}
			return apply(e, ctx, t)
		},
	})
}

func (l *taskList) addErasure(x awaitedErasure) {
	if !l.scope.Has(runner.Erase) {
		return
	}
	l.add(runner.Erase, x.Table, x,
		func(e *Engine, ctx context.Context, t Table) (report.Report, error) {
			return e.InspectErasure(ctx, t, x.Erasure)
		},
		func(e *Engine, ctx context.Context, t Table) error { return e.ApplyErasure(ctx, t, x.Erasure) })
}

func (l *taskList) addRestore(r Restore) {
	if !l.scope.Has(runner.Restore) {
		return
	}
	l.add(runner.Restore, r.Table, r,
		func(e *Engine, ctx context.Context, t Table) (report.Report, error) {
			// Whoever dropped a restored table is done with it. Only an apply, whose plan says so, loads it again.
			_, err := store.Declared(ctx, e.store, r.loadedTable())
			if !errors.Is(err, store.ErrNotDeclared) {
				return report.Report{}, err
			}
			return e.InspectRestore(ctx, t, r)
		},
		func(e *Engine, ctx context.Context, t Table) error { return e.ApplyRestore(ctx, t, r) })
}

func (l *taskList) addPolicy(p Policy) {
	step := l.scope.Archiving()
	if step == "" {
		return
	}
	before, err := p.Cutoff(l.tables[p.Table], l.scope.AsOf)
	scope := policyScope{before: before, step: step}
	l.add(step, p.Table, p,
		func(e *Engine, ctx context.Context, t Table) (report.Report, error) {
			if err != nil {
				return report.Report{}, err
			}
			return e.inspectPolicy(ctx, t, p, scope)
		},
		func(e *Engine, ctx context.Context, t Table) error { return e.applyPolicy(ctx, t, p, scope) })
}

func (l *taskList) addTiers(tiers Tiers) {
	if !l.scope.Has(runner.Tier) {
		return
	}
	cutoffs, err := tiers.Cutoffs(l.tables[tiers.Table], l.scope.AsOf)
	if l.scope.ReadsNoArchive {
		cutoffs = cutoffs.Outlined()
	}
	// In a real run the policy has had its turn by now.
	lookAhead := l.scope.DryRun && l.scope.Archiving() == runner.Archive
	l.add(runner.Tier, tiers.Table, tiers,
		func(e *Engine, ctx context.Context, t Table) (report.Report, error) {
			if err != nil {
				return report.Report{}, err
			}
			return e.inspectTiers(ctx, t, tiers, cutoffs, lookAhead)
		},
		func(e *Engine, ctx context.Context, t Table) error { return e.ApplyTiers(ctx, t, tiers, cutoffs) })
}

// maintainTable is ApplyTable without what follows from a change of settings. It never lifts a hold.
func (e *Engine) maintainTable(ctx context.Context, t Table) error {
	ctx = trail.WithReference(ctx, t.Reference)
	a, err := e.openWithSourceIfAny(ctx, t)
	if err != nil {
		return err
	}
	if err := a.followColumns(ctx); err != nil {
		return err
	}
	if err := a.repair(ctx); err != nil {
		return err
	}
	return a.removeOutdated(ctx)
}
