package redshift

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

// mayServeOutdated reports whether the purged slices of a ledger may have two versions of a row.
func (a *tableArchive) mayServeOutdated(ctx context.Context, l ledger.Ledger) (bool, error) {
	if a.key() == nil || len(l.Slices(ledger.Purged)) == 0 {
		return false, nil
	}
	check, err := a.findKeyCheck(ctx)
	return check.isDue(l), err
}

// commitReturning is commit for changes that may bring cold slices back. Their rows may have got newer versions meanwhile,
// so the views first learn to hide outdated rows.
func (a *tableArchive) commitReturning(ctx context.Context, changed []ledger.Slice) error {
	returning := lists.Filter(changed, a.isReturning)
	if len(returning) == 0 {
		return a.commit(ctx, changed)
	}
	a.engine.noteWarmed(a.table.Name, returning)
	mustHide, err := a.mayServeOutdated(ctx, a.ledger.Ledger.With(changed...))
	if err != nil {
		return err
	}
	if !mustHide {
		return a.commit(ctx, changed)
	}
	if err := a.readSource(ctx); err != nil && !errors.Is(err, errNoSource) {
		return err
	}
	if err := a.finishHandovers(ctx); err != nil {
		return err
	}
	if err := a.alterViews(ctx, func(v *redshiftsql.UnionView) { v.HidesOutdated = true }); err != nil {
		return err
	}
	return a.commit(ctx, changed)
}

func (a *tableArchive) isReturning(next ledger.Slice) bool {
	now, _ := a.ledger.Slice(next.SliceID)
	return now.State == ledger.Cold && next.State == ledger.Purged
}

// followKeyCheck records the views as they are while they hide outdated rows, and ends that once none is left.
func (a *tableArchive) followKeyCheck(ctx context.Context) error {
	if a.key() == nil || len(a.source.Columns) == 0 {
		return nil
	}
	return a.refreshViews(ctx)
}

// unhidingAfter does some work. If that has frozen or expired the last unchecked slice, the views then stop hiding outdated rows.
func (a *tableArchive) unhidingAfter(ctx context.Context, work func() error) error {
	wasDue, err := a.mayServeOutdated(ctx, a.ledger.Ledger)
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	isDue, err := a.mayServeOutdated(ctx, a.ledger.Ledger)
	if err != nil || isDue || !wasDue {
		return err
	}
	return report.IgnoreInputError(a.unhide(ctx)) // The plan of the table or the view says what is wrong with it.
}

func (a *tableArchive) unhide(ctx context.Context) error {
	if err := a.readSource(ctx); err != nil {
		return err
	}
	if err := a.followColumns(ctx); err != nil {
		return err
	}
	if err := a.finishHandovers(ctx); err != nil {
		return err
	}
	return a.followKeyCheck(ctx)
}

// searchingAfter does some work, and then searches for outdated rows if that work has purged an unchecked period.
func (a *tableArchive) searchingAfter(ctx context.Context, work func(context.Context) error) error {
	wasDue, err := a.mayServeOutdated(ctx, a.ledger.Ledger)
	if err != nil {
		return err
	}
	if err := work(ctx); err != nil {
		return err
	}
	if wasDue {
		return nil
	}
	return a.removeOutdated(ctx)
}
