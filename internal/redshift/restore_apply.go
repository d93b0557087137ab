package redshift

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// ApplyRestore loads the periods once all their files can be read. Until then it returns Incomplete.
func (e *Engine) ApplyRestore(ctx context.Context, t Table, r Restore) error {
	ctx = trail.WithReference(ctx, r.Reference)
	release, err := e.takeFamilyTurns(ctx, t)
	if err != nil {
		return err
	}
	defer release()
	return e.concludeRestore(ctx, r, e.restore(ctx, t, r))
}

func (e *Engine) restore(ctx context.Context, t Table, r Restore) error {
	jobs, err := e.openFamilyRestoration(ctx, t, r)
	if err != nil {
		return err
	}
	if !jobs[0].done && !jobs.hasRows() {
		return report.InputErrorf(ArgFrom, "the archive has no rows of %s: check from and through or, if a policy archives them in this apply, add it to depends_on", r.Periods)
	}
	loads := map[*restoration][]load{}
	var thaws []archive.Thaw
	for _, job := range jobs.unfinished() {
		if err := e.checkRestoreScope(ctx, job.archive.table, job.restore, nil); err != nil {
			return err
		}
		own, frozen, err := job.survey(ctx)
		if err != nil {
			return err
		}
		loads[job] = own
		thaws = append(thaws, frozen)
	}
	// The declaration comes before the rows, or a policy could archive them again at once.
	if err := e.declareRestore(ctx, r); err != nil {
		return err
	}
	for _, job := range jobs.unfinished() {
		if err := job.begin(ctx); err != nil {
			return err
		}
	}
	if err := e.requestAll(ctx, thaws, r.Retrieval); err != nil {
		return err
	}
	for _, job := range jobs {
		if err := job.loadAll(ctx, loads[job]); err != nil {
			return err
		}
	}
	return nil
}

func (r *restoration) loadAll(ctx context.Context, loads []load) error {
	ctx, end := r.track(ctx, loads)
	defer end()
	if r.restore.InPlace() {
		return r.withFrozenKeys(ctx, func() error { return r.loadInPlace(ctx, loads) })
	}
	if r.done {
		return nil
	}
	if r.choice.isAwaited {
		return r.filter().AwaitedTable()
	}
	err := r.withFrozenKeys(ctx, func() error { return r.loadNewTable(ctx, loads) })
	if err != nil && !errors.Is(err, ledger.ErrOvertaken) {
		// No erasure would reach the rows in a half-filled table. If this fails too, the next try drops it.
		_ = r.archive.commitWith(ctx, nil, redshiftsql.DropTable(r.restore.workTable()))
	}
	return err
}

// begin keeps the slices from expiring. It moves the ledger on, which stops an expiry that looked before the restore was declared.
func (r *restoration) begin(ctx context.Context) error {
	if !r.restore.InPlace() {
		// The record of an earlier load outlives a table that was dropped. If another apply has just loaded the table, this commit fails, and its record stays.
		defer r.archive.store.ForgetDeclarations()
		return r.archive.commitWith(ctx, nil, r.archive.store.WithdrawStatements(r.restore.loadedTable())...)
	}
	if len(r.missing.Lost) == 0 {
		return r.archive.commitWith(ctx, nil)
	}
	if r.archive.hasKey() {
		if err := r.archive.noteUnchecked(ctx, r.missing.Lost); err != nil {
			return err
		}
	}
	// The view has these rows again from here on, however far the load gets.
	if err := r.archive.commit(ctx, r.missing.Archived()); err != nil {
		return err
	}
	_, err := r.archive.files().Reconcile(ctx)
	return err
}

// DropRestore lets a policy archive the periods again. The restored rows stay where they are.
func (e *Engine) DropRestore(ctx context.Context, r Restore) error {
	t, err := store.DeclaredOrZero(ctx, e.store, Table{Name: r.Table})
	if err != nil {
		return err
	}
	if err := e.dropKeyRecords(ctx, t, r); err != nil {
		return err
	}
	if !r.InPlace() {
		errDrop := e.warehouse.Exec(ctx, redshiftsql.DropTable(r.workTable()))
		errWithdraw := e.store.Withdraw(ctx, r.loadedTable())
		if err := errors.Join(errDrop, errWithdraw); err != nil {
			return err
		}
	}
	if err := e.store.Withdraw(ctx, r); err != nil {
		return err
	}
	return e.unmarkRestore(ctx, r)
}
