package redshift

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

func (a *tableArchive) checkHolds(ctx context.Context) error {
	for _, hold := range a.table.LegalHolds {
		if err := a.table.checkGrain(ArgLegalHold, hold); err != nil {
			return err
		}
	}
	for _, hold := range a.table.RowHolds {
		_, err := a.checkRowHold(ctx, hold)
		if fault, isInput := errors.AsType[*report.InputError](err); isInput {
			return &report.InputError{Argument: ArgLegalHold, Err: hold.Misfit(fault.Err)}
		}
		if err != nil {
			return err
		}
	}
	return a.files().CheckCanLock(ctx)
}

// heedDeclaredHolds adds the legal holds that another apply has declared since this one read its configuration.
// If the table, or any of the other objects, is declared anew later still, this archive's next commit gives way.
func (a *tableArchive) heedDeclaredHolds(ctx context.Context, others ...store.Key) error {
	latest, err := store.DeclaredOrZero(ctx, a.store, a.table)
	if err != nil {
		return err
	}
	own := a.table.LegalHolds
	a.table.LegalHolds = slices.Concat(own, lists.Reject(latest.LegalHolds, func(r period.Range) bool { return slices.Contains(own, r) }))
	a.table.RowHolds = a.table.RowHolds.With(latest.RowHolds)
	a.store, err = a.store.Guarding(ctx, append(others, a.table.Key())...)
	return err
}

// Holds gives the table's legal holds of both kinds.
func (t Table) Holds() archive.HoldSet {
	return archive.HoldSet{Periods: t.LegalHolds, Rows: t.RowHolds}
}

// DeclaredHolds gives the legal holds that the warehouse has for a table, with those that an earlier archive of its source has left.
func (e *Engine) DeclaredHolds(ctx context.Context, t Table) (archive.HoldSet, error) {
	declared, err := store.DeclaredOrZero(ctx, e.store, t)
	if err != nil || t.Source == nil {
		return declared.Holds(), err
	}
	retained, err := e.holdsRetainedFor(ctx, *t.Source)
	holds := declared.Holds()
	for _, r := range retained {
		holds = holds.With(r.Holds)
	}
	return holds, err
}

// declareTable stores the table, and lifts only the holds that its plan has seen.
func (a *tableArchive) declareTable(ctx context.Context) error {
	holds, err := a.files().HoldsToDeclare(ctx)
	if err != nil {
		return err
	}
	a.table.LegalHolds = holds.Periods
	a.table.RowHolds = holds.Rows
	declare := func() error {
		events, err := a.protectionEvents(ctx)
		if err != nil {
			return err
		}
		if err := a.store.Recording(events...).Replace(ctx, a.table); err != nil {
			return err
		}
		return a.forgetRetainedHolds(ctx)
	}
	if err := a.files().ReleaseHolds(ctx, declare); err != nil {
		return err
	}
	if len(holds.Rows) == 0 {
		if err := (warehouseSieve{a}).SetMarks(ctx, nil); err != nil {
			return err
		}
	}
	if holds.IsZero() {
		return nil
	}
	// A transaction that has begun cannot see the holds, and must not outlast this apply.
	if err := a.store.AwaitChanges(ctx, a.layout.Source); err != nil {
		return err
	}
	return a.outdateSnapshots(ctx)
}

// outdateSnapshots moves the ledger on. A snapshot that lacks the holds is then behind the marker, and removes nothing until it is adopted.
func (a *tableArchive) outdateSnapshots(ctx context.Context) error {
	err := a.commitWith(ctx, nil)
	if errors.Is(err, ledger.ErrOvertaken) { // Another process has just done the same.
		return a.reload(ctx)
	}
	return err
}

// checkDropsOnlyOwnHolds refuses to withdraw a table that has been given other holds, which the plan of a destroy does not show.
// The holds that a clone has protect nothing.
func (e *Engine) checkDropsOnlyOwnHolds(ctx context.Context, t Table) error {
	declared, err := store.DeclaredOrZero(ctx, e.store, t)
	if err != nil {
		return err
	}
	others := declared.Holds().Without(t.Holds())
	if others.IsZero() {
		return nil
	}
	isOwner, err := e.mayDismantle(ctx, t.Location)
	if err != nil || !isOwner {
		return err
	}
	return report.Problemf("Refusing to destroy or replace %s: that would lift the legal hold on %s, which another apply declared and the plan did not show. "+
		"Apply this resource in place first: with a legal_hold block to keep the hold, or with none to lift it.", t.Name, others)
}
