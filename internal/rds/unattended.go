package rds

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/trail"
)

// Tasks turns what is declared for a client into the work of a run. Bucket rules are left to Terraform.
// A task changes no ledger once an apply has changed or withdrawn what it follows.
func (e *Engine) Tasks(ctx context.Context, folder bucket.Location, scope runner.Scope) ([]runner.Task, error) {
	client, err := e.FindArchive(ctx, folder)
	if err != nil {
		return nil, err
	}
	if err := catalog.CheckSame(client.CatalogID, e.catalogOf(client)); err != nil {
		return nil, err
	}
	// The tiers are read whatever the steps are, so that a setting from a later release stops them all.
	tiers, err := tiersDocument.read(ctx, e, folder)
	hasTiers := !errors.Is(err, bucket.ErrNotFound)
	if err != nil && hasTiers {
		return nil, err
	}
	ttls, err := e.DeclaredTTLs(ctx, client)
	if err != nil {
		return nil, err
	}
	client = archiveDocument.follow(e, client, client)

	var tiered []Table
	var restores []Restore
	var erasures []Erasure
	err = e.inSession(ctx, client, func(s *session) (err error) {
		erasures, err = s.awaitedErasures(ctx)
		if err != nil {
			return err
		}
		tiered, err = s.tieredTables(ctx)
		if err != nil || !scope.Has(runner.Restore) {
			return err
		}
		restores, err = s.restores(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}

	tasks, err := e.queueTasks(ctx, client, scope)
	if err != nil {
		return nil, err
	}
	for _, table := range client.Tables {
		checked := &repairCheck{}
		tasks = append(tasks, e.upkeepTask(client, table, checked))
		// A TTL goes before the archiving, so that its rows are not copied, and again after it, before the new files can be frozen.
		own := e.ttlTasks(client, lists.Filter(ttls, func(x TTL) bool { return x.Table == table.Name }), scope)
		tasks = append(tasks, own...)
		if scope.Archiving() != "" && !client.isLed(table) {
			tasks = append(tasks, e.archiveTask(client, table, scope, checked))
		}
		if scope.RepeatsTTLs() {
			tasks = append(tasks, own...)
		}
	}
	unarchived := lists.Reject(ttls, func(x TTL) bool {
		_, isDeclared := client.table(x.Table)
		return isDeclared
	})
	tasks = append(tasks, e.ttlTasks(client, unarchived, scope)...)
	if scope.Has(runner.Erase) {
		tasks = append(tasks, e.erasureTasks(client, erasures)...)
	}
	for _, r := range restores {
		tasks = append(tasks, runner.Task{
			Table: r.Table.String(), Step: runner.Restore,
			Inspect: func(ctx context.Context) (report.Report, error) { return e.InspectRestore(ctx, client, r) },
			Apply:   func(ctx context.Context) error { return e.ApplyRestore(ctx, client, r) },
		})
	}
	// Tiers that were applied for another database do not pass to the one that has adopted the archive.
	if hasTiers && tiers.belongsTo(client.Database.Identity()) && scope.Has(runner.Tier) {
		for _, table := range tiered {
			tasks = append(tasks, e.tierTask(tiersDocument.follow(e, client, tiers), table, TierCutoffs(tiers.Schedule, scope.AsOf), scope))
		}
	}
	return tasks, nil
}

func (e *Engine) task(client Archive, table Table, step runner.Step, inspect func(context.Context, *session, *report.Report) error, apply func(context.Context, *session) error) runner.Task {
	return runner.Task{
		Table: table.Name.String(), Step: step,
		Inspect: func(ctx context.Context) (f report.Report, err error) {
			err = e.inSession(ctx, client, func(s *session) error { return inspect(ctx, s, &f) })
			return f, err
		},
		Apply: func(ctx context.Context) error {
			if err := client.checkUnchanged(ctx); err != nil {
				return err
			}
			return e.inSession(ctx, client, func(s *session) error { return apply(ctx, s) })
		},
	}
}

// repairCheck passes from a table's upkeep task to its archiving task. It has the ledger's token from when nothing was left to repair.
type repairCheck struct {
	passed bool
	token  string
}

// repairIfChanged covers another process that had the table's lock between the two tasks, and died.
func (c repairCheck) repairIfChanged(ctx context.Context, a *tableArchive) (archive.Inventory, error) {
	if c.passed && c.token == a.ledger.Token {
		return a.archive().List(ctx, "")
	}
	return a.repair(ctx)
}

func (e *Engine) upkeepTask(client Archive, table Table, checked *repairCheck) runner.Task {
	return e.task(client, table, runner.Upkeep,
		func(ctx context.Context, s *session, f *report.Report) error {
			a, err := s.open(ctx, table)
			if err != nil {
				return err
			}
			err = a.inspectUpkeep(ctx, f)
			*checked = repairCheck{passed: err == nil && len(f.Pending)+len(f.Problems) == 0, token: a.ledger.Token}
			return err
		},
		func(ctx context.Context, s *session) error {
			ctx = trail.WithReference(ctx, table.Reference)
			return s.change(ctx, table, func(a *tableArchive) error {
				_, err := a.repair(ctx)
				*checked = repairCheck{passed: err == nil, token: a.ledger.Token}
				return err
			})
		})
}

func (e *Engine) archiveTask(client Archive, table Table, scope runner.Scope, checked *repairCheck) runner.Task {
	before := client.CutoffsAt(scope.AsOf)[table.Name]
	do := steps{copy: scope.Has(runner.Copy), purge: scope.Has(runner.Purge)}
	counted := &sharedSurvey{}
	return e.task(client, table, scope.Archiving(),
		func(ctx context.Context, s *session, f *report.Report) error {
			*counted = sharedSurvey{}
			s.sharedSurvey = counted
			a, err := s.open(ctx, table)
			if err != nil {
				return err
			}
			return a.inspectDays(ctx, f, before, do)
		},
		func(ctx context.Context, s *session) error {
			s.sharedSurvey = counted
			return s.applyTable(ctx, table, before, do, func(a *tableArchive) (archive.Inventory, error) { return checked.repairIfChanged(ctx, a) })
		})
}

func (e *Engine) tierTask(client Archive, table Table, c archive.Cutoffs, scope runner.Scope) runner.Task {
	if scope.ReadsNoArchive {
		c = c.Outlined()
	}
	// In a real run the purge has had its turn by now.
	lookAhead := scope.DryRun && scope.Archiving() == runner.Archive
	return e.task(client, table, runner.Tier,
		func(ctx context.Context, s *session, f *report.Report) error {
			return s.inspectMoves(ctx, f, []Table{table}, c, lookAhead)
		},
		func(ctx context.Context, s *session) error { return s.tier(ctx, table, c) })
}
