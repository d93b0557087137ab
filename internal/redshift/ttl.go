package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

// TTL deletes a table's old rows, also from its archive if it has one.
type TTL struct {
	ttl.Rule
	AcceptRisks []redshiftsql.Risk `json:"accept_risks,omitempty"`
}

func (x TTL) Key() store.Key { return store.Key{Kind: store.KindTTL, Name: x.ID()} }

// StopsFirstRelease is true, since a run of that release would pass over the TTL and report success.
func (TTL) StopsFirstRelease() bool { return true }

// TTLs lists those that the warehouse declares.
func (e *Engine) TTLs(ctx context.Context) ([]TTL, error) {
	return store.AllDeclared[TTL](ctx, e.store)
}

// InspectTTL counts the rows that are due before a day. The planned tables stand in for those that the warehouse has.
func (e *Engine) InspectTTL(ctx context.Context, x TTL, before period.Period, planned ...Table) (report.Report, error) {
	return e.inspectTTL(ctx, x, before, planned, ttl.Pass.Inspect)
}

func (e *Engine) inspectTTL(ctx context.Context, x TTL, before period.Period, planned []Table, inspect ttl.Inspection) (report.Report, error) {
	findings, err := e.store.InspectDeclaration(ctx, x)
	if err != nil || x.Suspended {
		return findings, err
	}
	t, err := e.archiveOf(ctx, x.Table, planned)
	if err != nil {
		return findings, err
	}
	hot, err := e.openTTL(ctx, x, t, planned...)
	if err != nil {
		return findings.WithProblem(err)
	}
	if err := hot.warnOfUndeclaredArchive(ctx, &findings); err != nil {
		return findings.WithProblem(err)
	}
	if hot.archive != nil && hot.archive.adopting {
		hot.archive.describeRedeclaring(&findings)
		findings.Preview = append(findings.Preview, x.AdoptionNotice())
	}
	hot, err = hot.sparingHeld(ctx)
	if err != nil {
		return findings.WithProblem(err)
	}
	err = inspect(hot.pass(before), ctx, &findings)
	return findings.WithProblem(err)
}

// archiveOf gives the zero value for a table that has no archive.
func (e *Engine) archiveOf(ctx context.Context, table sqlname.Relation, planned []Table) (Table, error) {
	declared, err := e.Archives(ctx)
	t, _ := lists.Find(slices.Concat(planned, declared), func(t Table) bool { return t.Source != nil && t.Source.includes(table) })
	return t, err
}

// ApplyTTL deletes the rows that are due before a day, and never passes it.
//
// A new TTL is declared as suspended until its first pass has succeeded. Terraform keeps no state for a create that failed,
// so nothing could withdraw it, and a run would go on with it.
func (e *Engine) ApplyTTL(ctx context.Context, x TTL, before period.Period) error {
	if x.Suspended {
		return e.stopTTL(ctx, x, e.store.Declare)
	}
	if err := x.CheckDue(before, e.Now()); err != nil {
		return err
	}
	stored, err := store.DeclaredOrZero(ctx, e.store, x)
	if err != nil {
		return err
	}
	starting := x
	starting.Suspended = stored.Suspended || stored.Table != x.Table
	if err := e.store.Declare(ctx, starting); err != nil {
		return err
	}

	following := e.withStore(e.store.Following(starting))
	outcome := following.deleteDue(ctx, x, before, e.takeTurnToRemove)
	if !report.IsSettled(outcome) {
		return outcome
	}
	if starting.Suspended {
		if err := following.store.CheckFollowed(ctx); err != nil {
			return err
		}
		if err := e.store.Replace(ctx, x); err != nil {
			return err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.approvedTTLs = append(e.approvedTTLs, approvedTTL{rule: x, before: before})
	return outcome
}

// approvedTTL is a TTL that this apply has run.
type approvedTTL struct {
	rule   TTL
	before period.Period
}

// repeatTTLs lets the TTLs of this apply search what its policy has archived after them. The caller has the table's turn.
func (a *tableArchive) repeatTTLs(ctx context.Context) error {
	e := a.engine
	e.mu.Lock()
	approved := lists.Filter(e.approvedTTLs, func(x approvedTTL) bool { return x.rule.Table == a.table.Source.Table })
	e.mu.Unlock()
	for _, x := range approved {
		err := e.withStore(e.store.Following(x.rule)).deleteDueIn(ctx, x.rule, a.table, x.before)
		if !report.IsSettled(err) {
			return err
		}
	}
	if len(approved) == 0 {
		return nil
	}
	return a.reload(ctx)
}

var errArchiveBegun = fmt.Errorf("the table was given an archive meanwhile: %w", ledger.ErrOvertaken)

type turnTaker func(ctx context.Context, table sqlname.Relation) (release func(), err error)

// deleteDue starts again if the table gets an archive, as it may in the same apply.
func (e *Engine) deleteDue(ctx context.Context, x TTL, before period.Period, takeTurn turnTaker) error {
	t, err := e.archiveOf(ctx, x.Table, nil)
	if err != nil {
		return err
	}
	if t.Source == nil {
		if err := e.deleteDueIn(ctx, x, t, before); !errors.Is(err, errArchiveBegun) {
			return err
		}
		e.store.ForgetDeclarations()
		t, err = e.archiveOf(ctx, x.Table, nil)
		if err != nil {
			return err
		}
	}
	release, err := takeTurn(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	// The same apply may have changed the external table while this waited.
	t, err = e.archiveOf(ctx, x.Table, nil)
	if err != nil {
		return err
	}
	return e.deleteDueIn(ctx, x, t, before)
}

func (e *Engine) deleteDueIn(ctx context.Context, x TTL, t Table, before period.Period) error {
	hot, err := e.openTTL(ctx, x, t)
	if err != nil {
		return err
	}
	a := hot.archive
	if a == nil {
		return hot.pass(before).Apply(ctx)
	}
	if err := a.heedDeclaredHolds(ctx); err != nil {
		return err
	}
	if err := a.followColumns(ctx); err != nil {
		return err
	}
	if err := a.takeOver(ctx); err != nil {
		return err
	}
	hot, err = hot.sparingHeld(ctx)
	if err != nil {
		return err
	}
	return a.afterRewrites(ctx, hot.pass(before).Apply(ctx))
}

// afterRewrites clears away what a failed rewrite has left, and passes its outcome on.
func (a *tableArchive) afterRewrites(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, ledger.ErrOvertaken):
		return errors.Join(err, a.giveWay(ctx))
	case err != nil && len(a.ledger.Slices(ledger.Unloading)) > 0:
		return errors.Join(err, a.cleanUp(ctx))
	}
	return err
}

// DropTTL stops the deleting.
func (e *Engine) DropTTL(ctx context.Context, x TTL) error {
	if err := e.stopTTL(ctx, x, e.store.Withdraw); err != nil {
		return err
	}
	return e.setSearched(ctx, x.ID(), nil)
}

// stopTTL changes a declaration, and waits for a delete that began under the old one, so that no row goes once a TTL is seen to have stopped.
func (e *Engine) stopTTL(ctx context.Context, x TTL, change func(context.Context, store.Declarable) error) error {
	if err := change(ctx, x); err != nil {
		return err
	}
	t, err := e.archiveOf(ctx, x.Table, nil)
	if err != nil {
		return err
	}
	if t.Source == nil {
		return e.store.AwaitUnrecorded(ctx)
	}
	return e.outlastPurge(ctx, t)
}

func (l *taskList) addTTL(x TTL) {
	if !l.scope.Has(runner.TTL) {
		return
	}
	e := l.engine.withStore(l.engine.store.Following(x))
	inspector := e
	if l.scope.DryRun {
		inspector = e.Planning()
	}
	before, errCutoff := x.Cutoff(l.scope.AsOf)
	l.tasks = append(l.tasks, runner.Task{
		Table: x.Table.String(), Step: runner.TTL,
		Inspect: func(ctx context.Context) (report.Report, error) {
			if errCutoff != nil {
				return report.Report{}, errCutoff
			}
			return inspector.inspectTTL(ctx, x, before, nil, ttl.InspectionFor(l.scope))
		},
		Apply: func(ctx context.Context) error {
			if err := x.CheckDue(before, e.Now()); err != nil {
				return err
			}
			if err := e.store.CheckFollowed(ctx); err != nil {
				return err
			}
			return e.deleteDue(ctx, x, before, e.takeTurn)
		},
	})
}

func rulesOf(ttls []TTL) []ttl.Rule {
	return lists.Map(ttls, func(x TTL) ttl.Rule { return x.Rule })
}
