package redshift

import (
	"context"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/status"
)

// Queue erases the subjects of a request table from other tables, and from their archives.
type Queue struct {
	queue.Rule
	AcceptRisks []redshiftsql.Risk `json:"accept_risks,omitempty"`
}

func (x Queue) Key() store.Key { return store.Key{Kind: store.KindQueue, Name: x.ID()} }

// StopsFirstRelease is true, since a run of that release would pass over the queue and report success.
func (Queue) StopsFirstRelease() bool { return true }

// queuePass takes the tables that stand in for those that the warehouse has. The queue's own engine follows its declaration.
func (e *Engine) queuePass(ctx context.Context, x Queue, now time.Time, takeTurn turnTaker, planned []Table) (queue.Pass, error) {
	progress, err := e.openProgress(ctx, x)
	site := queueSite{engine: e, queue: x, progress: progress, planned: planned, takeTurn: takeTurn}
	return queue.Pass{Rule: x.Rule, Site: site, Progress: progress, Now: now}, err
}

// QueueBound gives how far a plan that is made now sees.
func (e *Engine) QueueBound(ctx context.Context, x Queue) (queue.Bound, error) {
	pass, err := e.queuePass(ctx, x, e.Now(), nil, nil)
	if err != nil {
		return queue.Bound{}, err
	}
	return pass.ReadBound(ctx)
}

// InspectQueue counts the subjects' rows. The planned tables stand in for those that the warehouse has.
func (e *Engine) InspectQueue(ctx context.Context, x Queue, now time.Time, planned ...Table) (report.Report, error) {
	findings, err := e.store.InspectDeclaration(ctx, x)
	if err != nil || x.Suspended {
		return findings, err
	}
	pass, err := e.queuePass(ctx, x, now, nil, planned)
	if err != nil {
		return findings.WithProblem(err)
	}
	err = pass.Inspect(ctx, &findings)
	return findings.WithProblem(err)
}

// ApplyQueue erases the subjects that a plan has counted. Like a TTL, a new queue is declared as suspended until its first pass has succeeded.
func (e *Engine) ApplyQueue(ctx context.Context, x Queue, planned queue.Bound) error {
	stored, err := store.DeclaredOrZero(ctx, e.store, x)
	if err != nil {
		return err
	}
	if x.Suspended {
		return e.stopQueue(ctx, x, stored, e.store.Declare)
	}
	starting := x
	starting.Suspended = stored.Suspended || stored.Requests != x.Requests
	if err := e.store.Declare(ctx, starting); err != nil {
		return err
	}
	following := e.withStore(e.store.Following(starting))
	pass, err := following.queuePass(ctx, x, e.Now(), e.takeTurnToRemove, nil)
	if err != nil {
		return err
	}
	outcome := pass.Apply(ctx, planned)
	if !report.IsSettled(outcome) || !starting.Suspended {
		return outcome
	}
	if err := following.store.CheckFollowed(ctx); err != nil {
		return err
	}
	if err := e.store.Replace(ctx, x); err != nil {
		return err
	}
	return outcome
}

// DropQueue stops the erasing, and forgets the subjects, since nothing would do so later.
func (e *Engine) DropQueue(ctx context.Context, x Queue) error {
	if err := e.stopQueue(ctx, x, x, e.store.Withdraw); err != nil {
		return err
	}
	statements := queueStatements(x.Rule)
	err := e.store.CommitLocking(ctx, statements.Progress, statements.Clear()...)
	if warehouse.IsMissing(err) {
		return nil
	}
	return err
}

// stopQueue changes a declaration, and waits for any delete that began under the old one.
func (e *Engine) stopQueue(ctx context.Context, x, old Queue, change func(context.Context, store.Declarable) error) error {
	if err := change(ctx, x); err != nil {
		return err
	}
	for _, name := range old.Names() {
		t, err := e.archiveOf(ctx, name, nil)
		if err != nil {
			return err
		}
		if err := e.outlastPurge(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (l *taskList) addQueue(x Queue) {
	e := l.engine.withStore(l.engine.store.Following(x))
	inspector := e
	if l.scope.DryRun {
		inspector = e.Planning()
	}
	opener := func(engine *Engine, now func() time.Time) queue.Opener {
		return func(ctx context.Context, work func(queue.Pass) error) error {
			if err := engine.store.CheckFollowed(ctx); err != nil {
				return err
			}
			pass, err := engine.queuePass(ctx, x, now(), engine.takeTurn, nil)
			if err != nil {
				return err
			}
			return work(pass)
		}
	}
	asOf := func() time.Time { return l.scope.AsOf }
	l.tasks = append(l.tasks, queue.Tasks(x.Rule, l.scope, opener(inspector, asOf), opener(e, e.Now))...)
}

// queuesAt gives the warehouse's queues, for a status.
func (e *Engine) queuesAt(ctx context.Context, now time.Time) ([]status.Queue, error) {
	declared, err := store.AllDeclared[Queue](ctx, e.store)
	return lists.Map(declared, func(x Queue) status.Queue {
		return status.Queue{Rule: x.Rule, Open: func(ctx context.Context, work func(queue.Pass) error) error {
			pass, err := e.Planning().queuePass(ctx, x, now, nil, nil)
			if err != nil {
				return err
			}
			return work(pass)
		}}
	}), err
}
