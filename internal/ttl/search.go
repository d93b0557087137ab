package ttl

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
)

// searchArchive sorts the slices that begin before the cutoff. If they all have a mark, it reads neither a file nor a listing.
func (p Pass) searchArchive(ctx context.Context, subquery archive.Subquery, depth archive.SearchDepth) (archived, error) {
	files := p.Archive.Files()
	holds, err := files.CheckedHolds(ctx)
	if err != nil {
		return archived{}, err
	}
	a := archived{marker: newMarker(p.Rule, p.Before, subquery, p.Archive.Renames(), holds), matches: map[ledger.SliceID]int64{}}
	declared, err := files.Ledger.Declared(ctx)
	if err != nil {
		return a, err
	}
	a.freezesFirst = p.Rule.isFrozenFirst(declared.Schedule)

	due, err := p.unsearched(ctx, &a)
	if err != nil || len(due) == 0 {
		return a, err
	}
	inventory, err := files.List(ctx, "")
	if err != nil {
		return a, err
	}
	// A slice whose files are all gone has no row left to delete.
	due = lists.Filter(due, func(s ledger.Slice) bool { return len(inventory.BySlice[s.SliceID]) > 0 })

	a.holds, err = files.HoldsOn(ctx, due, inventory)
	if err != nil {
		return a, err
	}
	a.held = lists.Filter(due, a.holds.Has)
	due = ledger.Without(due, a.held)

	a.unfit, err = p.Archive.Unfit(ctx, due)
	if err != nil {
		return a, err
	}
	due = ledger.Without(due, a.unfit)

	a.whole = lists.Filter(due, func(s ledger.Slice) bool { return p.takesWhole(s, declared.Restores) })
	for _, slice := range a.whole {
		a.matches[slice.SliceID] = slice.Fingerprint.Rows
	}
	due = ledger.Without(due, a.whole)

	a.damaged = lists.Reject(due, inventory.IsIntact)
	due = lists.Filter(due, inventory.IsIntact)
	if depth == archive.SearchNothing {
		a.unread = due
		return a, nil
	}
	a.unread, a.thaw, err = archive.CountMatches(ctx, p.Archive, due, inventory, depth, a.note)
	return a, err
}

// unsearched gives the slices that may have a match, and notes those that have a mark.
func (p Pass) unsearched(ctx context.Context, a *archived) ([]ledger.Slice, error) {
	all := p.Archive.Files().Ledger.Current()
	old := lists.Filter(all.Slices(ledger.Kept...), func(s ledger.Slice) bool {
		return s.Period.FirstDay().Before(p.Before.FirstDay()) && p.isPlausible(s.Period)
	})
	if len(old) == 0 {
		return nil, nil
	}
	marks, err := p.Archive.Searched(ctx)
	if err != nil {
		return nil, err
	}
	isMark := map[archive.Mark]bool{}
	for _, mark := range marks {
		isMark[mark] = true
	}
	a.searched = lists.Filter(old, func(s ledger.Slice) bool { return isMark[a.marker.of(s)] })
	a.rewritten = ledger.PeriodsOf(lists.Filter(all.Slices(), func(s ledger.Slice) bool { return s.State.IsTerminal() && isMark[a.marker.of(s)] }))
	return ledger.Without(old, a.searched), nil
}

// takesWhole is false of a slice that a restore is still to load, since only a rewrite tells the restore what became of it.
func (p Pass) takesWhole(slice ledger.Slice, restores []archive.Restore) bool {
	isNeeded := slices.ContainsFunc(restores, func(r archive.Restore) bool { return r.Needs(slice) })
	return p.Rule.Where.IsZero() && isWhollyBefore(slice.Period, p.Before) && !isNeeded && !p.Archive.Files().RowHolds.Cover(slice)
}

func (a *archived) note(slice ledger.Slice, matches int64) {
	if matches == 0 {
		a.clean = append(a.clean, slice)
		return
	}
	a.matching = append(a.matching, slice)
	a.matches[slice.SliceID] = matches
}

// isFrozenFirst reports whether a rule with a condition will have to read files that a schedule has sent to Glacier.
// A subquery can send it back to any period.
func (r Rule) isFrozenFirst(schedule archive.Schedule) bool {
	_, hasSubquery := r.Where.OtherTable()
	return !r.Where.IsZero() && slices.ContainsFunc(schedule.Steps, func(step archive.Step) bool {
		return !step.Class.Readable() && (hasSubquery || step.After.ApproxDays() < r.KeepFor.ApproxDays())
	})
}
