package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// commit changes slices of which only those of one period need to change together.
func (a *tableArchive) commit(ctx context.Context, changed []ledger.Slice) error {
	for _, batch := range ledger.Batches(changed, store.MaxChange) {
		if err := a.commitWith(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// commitWith changes slices and runs the statements, all or nothing.
func (a *tableArchive) commitWith(ctx context.Context, changed []ledger.Slice, statements ...redshiftsql.Statement) error {
	return a.commitThrough(ctx, a.store, changed, statements...)
}

// commitLocking is commitWith in a transaction that locks a table before it takes its snapshot.
func (a *tableArchive) commitLocking(ctx context.Context, table sqlname.Relation, changed []ledger.Slice, statements ...redshiftsql.Statement) error {
	return a.commitThrough(ctx, a.store.Locking(table), changed, statements...)
}

// commitWriting is commitDeclaring for statements that write to a table which loaders may be using.
// The effect goes into the audit trail, so a guard among the statements must hold them to its rows.
func (a *tableArchive) commitWriting(ctx context.Context, table sqlname.Relation, effect trail.Event, object store.Declarable, changed []ledger.Slice, statements ...redshiftsql.Statement) error {
	through := a.store.Writing(table).Recording(effect)
	if object == nil {
		return a.commitThrough(ctx, through, changed, statements...)
	}
	declare, err := a.store.DeclareStatements(object)
	if err != nil {
		return err
	}
	defer a.store.ForgetDeclarations()
	return a.commitThrough(ctx, through, changed, append(statements, declare...)...)
}

func (a *tableArchive) commitThrough(ctx context.Context, through *store.Store, changed []ledger.Slice, statements ...redshiftsql.Statement) error {
	if err := a.checkMayCommit(); err != nil {
		return err
	}
	sameRowsHeld := a.guardSameRowsHeld(through, changed)
	next, err := through.Commit(ctx, a.ledger, changed, slices.Concat(sameRowsHeld, statements)...)
	if refused, guarded := errors.AsType[*store.GuardError](err); guarded && slices.Contains(sameRowsHeld, refused.Guard) {
		return archive.ErrHeldRowsChanged
	}
	if err != nil {
		return err
	}
	trail.NotifyChange(ctx, a.layout.Source, a.ledger.Ledger, changed)
	a.ledger = next
	return a.saveMarker(ctx)
}

func (a *tableArchive) checkMayCommit() error {
	if a.adopting || a.isRenaming() {
		return fmt.Errorf("refusing to change the archive at %s before its external table has adopted it", a.table.Location)
	}
	return nil
}

// commitDeclaring changes slices and stores an object, if there is one, all or nothing.
func (a *tableArchive) commitDeclaring(ctx context.Context, object store.Declarable, changed []ledger.Slice) error {
	return a.commitWriting(ctx, sqlname.Relation{}, trail.Event{}, object, changed)
}

// createClosed makes afresh a table for archived rows, which is granted to no one.
func (a *tableArchive) createClosed(ctx context.Context, table sqlname.Relation, create redshiftsql.Statement) error {
	closing, err := a.warehouse.Closing(ctx, a.layout.Source, table)
	if err != nil {
		return err
	}
	return a.commitWith(ctx, nil, append([]redshiftsql.Statement{redshiftsql.DropTable(table), create}, closing...)...)
}
