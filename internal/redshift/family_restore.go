package redshift

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

// openFamilyRestoration gives the restore of a table and, if it is into the hot table, those of its descendants. Each comes after its parent,
// whose rows must be back before its own have a time.
func (e *Engine) openFamilyRestoration(ctx context.Context, t Table, r Restore) (restorations, error) {
	own, err := e.openRestoration(ctx, t, r)
	if err != nil || !r.InPlace() {
		return restorations{own}, err
	}
	related, err := e.relativesOf(ctx, t)
	if err != nil {
		return nil, err
	}
	if !own.done {
		if err := e.checkParentsAreHot(ctx, t, r, related.ancestors); err != nil {
			return nil, err
		}
	}
	jobs := restorations{own}
	for _, table := range related.descendants {
		child, err := e.openRestoration(ctx, table, r.of(table))
		if err != nil {
			return nil, asFamilyError(err, t, table)
		}
		child.done = len(child.todo) == 0
		jobs = append(jobs, child)
	}
	return jobs, nil
}

// of gives a descendant's share of a restore. It is never declared.
func (r Restore) of(descendant Table) Restore {
	r.Table = descendant.Name
	return r
}

func (e *Engine) checkParentsAreHot(ctx context.Context, t Table, r Restore, ancestors []Table) error {
	for _, table := range slices.Backward(ancestors) {
		ancestor, err := e.open(ctx, table)
		if err != nil {
			return err
		}
		isInRange := func(s ledger.Slice) bool { return r.Periods.Contains(s.Period) }
		if archived := lists.Filter(ancestor.ledger.Slices(ledger.Purged, ledger.Cold), isInRange); len(archived) > 0 {
			return report.InputErrorf(ArgExternalTable, "the rows of %s would have no parents, since %s of %s is archived: restore external table %s, which brings back its children too, or set into",
				t.Source, ledger.SpanOf(archived), table.Source, table.Name)
		}
	}
	return nil
}

// restorations are the parts of one restore. The first is that of its own table.
type restorations []*restoration

func (jobs restorations) unfinished() restorations {
	return lists.Reject(jobs, func(job *restoration) bool { return job.done })
}

func (jobs restorations) hasRows() bool {
	return slices.ContainsFunc(jobs, func(job *restoration) bool { return len(job.todo) > 0 })
}

// dropKeyRecords clears away what a restore keeps for each table with a key that it loads.
func (e *Engine) dropKeyRecords(ctx context.Context, t Table, r Restore) error {
	if t.Source == nil {
		return nil
	}
	tables := []Table{t}
	if r.InPlace() {
		related, err := e.relativesOf(ctx, t)
		if err := report.IgnoreInputError(err); err != nil {
			return err
		}
		tables = append(tables, related.descendants...)
	}
	for _, table := range tables {
		if len(table.Source.Key) == 0 {
			continue
		}
		errDrop := e.warehouse.Exec(ctx, redshiftsql.DropTable(r.of(table).keyTable(e.store)))
		errWithdraw := e.store.Withdraw(ctx, vacancy{Restore: r.of(table).Name()})
		if err := errors.Join(errDrop, errWithdraw); err != nil {
			return err
		}
	}
	return nil
}

// requestAll asks for the frozen files of every table before it reports that it must wait for one's.
func (e *Engine) requestAll(ctx context.Context, thaws []archive.Thaw, retrieval archive.Retrieval) error {
	var awaited error
	for _, frozen := range thaws {
		err := frozen.Request(ctx, e.Bucket, retrieval)
		if _, waits := errors.AsType[report.Incomplete](err); err != nil && !waits {
			return err
		}
		awaited = cmp.Or(awaited, err)
	}
	return awaited
}
