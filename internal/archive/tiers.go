package archive

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// PlanMoves is PlanTiers, less what something keeps from expiring and what S3 has frozen already.
// The forecast is the slices that the same apply is about to purge, so that its plan names them too.
func (a Archive) PlanMoves(ctx context.Context, c Cutoffs, forecast ...ledger.Slice) (TierPlan, error) {
	abandoned, err := a.abandonedCopies(ctx, c)
	if err != nil {
		return TierPlan{}, err
	}
	m := PlanTiers(a.Ledger.Current().With(slices.Concat(forecast, ledger.AllIn(ledger.Stranded, abandoned))...), c)
	if len(m.ToExpire)+len(m.ToWarm) == 0 {
		return m, nil
	}
	files, err := a.List(ctx, "")
	if err != nil {
		return TierPlan{}, err
	}
	due := m.ToExpire
	free, warnings, err := a.freeToExpire(ctx, due, files)
	if err != nil {
		return TierPlan{}, err
	}
	held, free, err := a.planHeldExpiry(ctx, free, files, c)
	if err != nil {
		return TierPlan{}, err
	}
	m.ToExpire = free
	m.Held = []HeldExpiry{held}
	m.Warnings = append(m.Warnings, warnings...)
	m.ToWarm = append(m.ToWarm, lists.Filter(ledger.Without(due, slices.Concat(m.ToExpire, held.losing())), c.isUntiered)...)
	if frozen := lists.Reject(m.ToWarm, files.IsReadable); len(frozen) > 0 {
		m.Warnings = append(m.Warnings, a.frozenNotice(frozen))
	}
	m.ToWarm = lists.Filter(m.ToWarm, files.IsReadable)
	return m, nil
}

// abandonedCopies finds the copies that are past their expiry, and that no policy will ever call stranded.
func (a Archive) abandonedCopies(ctx context.Context, c Cutoffs) ([]ledger.Slice, error) {
	copies := CopiesPastExpiry(a.Ledger.Current(), c)
	if len(copies) == 0 {
		return nil, nil
	}
	return a.Ledger.Abandoned(ctx, copies)
}

// freeToExpire leaves out what a hold, a restore or a suspension keeps, and says so.
func (a Archive) freeToExpire(ctx context.Context, due []ledger.Slice, files Inventory) ([]ledger.Slice, []report.Notice, error) {
	if len(due) == 0 {
		return nil, nil, nil
	}
	held, err := a.HoldsOn(ctx, due, files)
	if err != nil {
		return nil, nil, err
	}
	declared, err := a.Ledger.Declared(ctx)
	if err != nil {
		return nil, nil, err
	}

	warnings := held.Blocking("expiry", due)
	for i := range warnings {
		warnings[i].Summary = a.ofTable(warnings[i].Summary)
	}
	free := lists.Reject(due, held.Has)
	if declared.Suspended && len(free) > 0 {
		return nil, append(warnings, report.Notice{
			Summary: "will permanently DELETE " + ledger.SpanOf(free) + " of " + a.Table + " once it is no longer suspended",
			Detail:  "It is past expire_after. Its files go with the first apply that finds the suspension lifted, which may be this one.",
			Impact:  report.Loss,
		}), nil
	}
	for _, restore := range declared.Restores {
		if awaited := lists.Filter(free, restore.Needs); len(awaited) > 0 {
			warnings = append(warnings, report.Notice{
				Summary: "will permanently DELETE " + ledger.SpanOf(awaited) + " once a restore no longer waits for it",
				Detail:  "It is past expire_after. Its files go with the first apply that finds restore " + restore.Name + " complete or destroyed, which may be this one.",
				Impact:  report.Loss,
			})
		}
		free = lists.Reject(free, restore.Needs)
	}
	return free, warnings, nil
}

// Tier takes slices out of the served states and the catalog first, and only then lets their files freeze or go.
func (a Archive) Tier(ctx context.Context, c Cutoffs) error {
	ctx = trail.WithReference(ctx, c.Reference)
	// With no slice to give the columns, a marker would be written that has none.
	if a.Ledger.Current().IsUnused() {
		return nil
	}
	m, err := a.PlanMoves(ctx, c)
	if err != nil {
		return err
	}
	if err := a.warm(ctx, m.Returning()); err != nil {
		return err
	}
	if err := a.Ledger.Commit(ctx, m.Leaving()); err != nil {
		return err
	}

	for _, held := range m.Held {
		if err := a.expireFreeRows(ctx, held); err != nil {
			return err
		}
		if err := a.warmHeld(ctx, held, c); err != nil {
			return err
		}
	}
	var d Drift
	if m.Expires() {
		d, _, err = a.Sweep(ctx)
	} else {
		d, err = a.Reconcile(ctx)
	}
	if err != nil {
		return err
	}

	var moved []ledger.Slice
	for class, due := range PlanTiers(a.Ledger.Current(), c).ToTag {
		// Another apply may have purged more meanwhile. Those slices are still served, and wait for the next.
		isServed := func(s ledger.Slice) bool { return s.State == ledger.Purged && !class.Readable() }
		moved = append(moved, Tagged(class, lists.Reject(due, isServed))...)
	}
	return a.move(ctx, moved, d.Inventory)
}

// warmHeld serves again the held rows that an expiry has left of cold slices, if no tier wants them frozen.
func (a Archive) warmHeld(ctx context.Context, held HeldExpiry, c Cutoffs) error {
	if !slices.ContainsFunc(held.losing(), c.isUntiered) {
		return nil
	}
	m, err := a.PlanMoves(ctx, c)
	if err != nil {
		return err
	}
	return a.warm(ctx, m.Returning())
}

// warm takes the tag off first, so that no served file is bound for a class that queries cannot read.
func (a Archive) warm(ctx context.Context, returning []ledger.Slice) error {
	if len(returning) == 0 {
		return nil
	}
	files, err := a.List(ctx, "")
	if err != nil {
		return err
	}
	if err := a.Tag(ctx, files.Of(returning), bucket.Standard); err != nil {
		return err
	}
	if err := a.Publish(ctx, returning); err != nil {
		return err
	}
	return a.Ledger.Commit(ctx, returning)
}
