package redshift

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sqlname"
)

// keyTable holds, while a restore runs, the keys of rows that it does not load: those of frozen slices, and those that its condition leaves out.
func (r Restore) keyTable(records *store.Store) sqlname.Relation {
	return records.Relation(sqlname.Identifier("restoring_keys_" + archive.Digest(r.Name())[:12]))
}

// findNewerFrozen lists the frozen slices outside the restore that may have a newer version of one of its rows.
// A row that moved to another period left its old version behind if that was frozen at the time.
func (r *restoration) findNewerFrozen(ctx context.Context) ([]ledger.Slice, error) {
	a := r.archive
	if a.key() == nil || a.table.Source.keyFixesPeriod() {
		return nil, nil
	}
	check, err := a.findKeyCheck(ctx)
	if err != nil {
		return nil, err
	}
	unchecked := lists.Filter(r.todo, func(s ledger.Slice) bool { return check.isMissing() || period.InAny(check.Unchecked, s.Period) })
	unchecked = append(unchecked, r.missing.Lost...)
	return lists.Filter(ledger.Without(a.ledger.Slices(ledger.Cold), r.todo), func(frozen ledger.Slice) bool {
		return slices.ContainsFunc(unchecked, func(s ledger.Slice) bool { return frozen.VerifiedAt.After(s.VerifiedAt) })
	}), nil
}

// readFrozenKeys loads each newer frozen slice in turn, since Spectrum cannot read one even once it is retrieved. Then it goes on.
func (r *restoration) readFrozenKeys(ctx context.Context, then func() error) error {
	a := r.archive
	table := r.restore.keyTable(r.archive.store)
	if err := a.createClosed(ctx, table, a.key().CreateTable(table)); err != nil {
		return err
	}
	for _, slice := range r.newerFrozen {
		written, err := a.asWritten(ctx, slice.Run)
		if err != nil {
			return err
		}
		if _, err := a.onStage(ctx, "", slice, written, a.key().InsertStaged(table, written, slice), redshiftsql.GuardNotEmpty(table)); err != nil {
			return err
		}
	}
	return then()
}

// withFrozenKeys runs the loads of a restore. It drops the keys whatever the outcome, since no erasure would reach them.
func (r *restoration) withFrozenKeys(ctx context.Context, loadAll func() error) error {
	if len(r.newerFrozen) == 0 && !r.listsKeys() {
		return loadAll()
	}
	err := r.readFrozenKeys(ctx, loadAll)
	if errors.Is(err, ledger.ErrOvertaken) { // The table may now be the other apply's.
		return err
	}
	return errors.Join(err, r.archive.commitWith(ctx, nil, redshiftsql.DropTable(r.restore.keyTable(r.archive.store))))
}
