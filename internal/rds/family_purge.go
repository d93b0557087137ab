package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	smithytime "github.com/aws/smithy-go/time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// purgeDays deletes the batches of some days, and lists the days that are not done. Rows that changed after their copy are copied again, a few times.
func (f *familyArchive) purgeDays(ctx context.Context, days []period.Period, before period.Period) (unsettled []period.Period, err error) {
	for attempt := 1; ; attempt++ {
		left, outdated, err := f.purgeBatches(ctx, days)
		if err != nil {
			return nil, err
		}
		if len(left) == 0 || attempt == purgeAttempts {
			return append(unsettled, left...), nil
		}
		if len(outdated) == 0 {
			continue
		}
		if err := f.skipReferred(ctx, before); err != nil {
			return nil, err
		}
		for _, day := range left {
			isCopied, err := f.copyAgain(ctx, day)
			if err != nil {
				return nil, err
			}
			if !isCopied {
				unsettled = append(unsettled, day)
			}
		}
		days = lists.Without(days, unsettled)
	}
}

// purgeBatches tries each batch of some days once, after those that refer to it. It lists the days that have a batch left which was ready
// to go, and the root's slices of the batches that differ from their rows.
func (f *familyArchive) purgeBatches(ctx context.Context, days []period.Period) (left []period.Period, outdated []ledger.Slice, err error) {
	root := f.root()
	batches := lists.Filter(root.ledger.Slices(ledger.Verified), func(s ledger.Slice) bool { return slices.Contains(days, s.Period) })
	if !slices.ContainsFunc(batches, root.hasWaited) {
		return nil, nil, nil
	}
	referrers, err := f.findReferrers(ctx, batches)
	if err != nil {
		return nil, nil, err
	}
	for _, m := range f.members {
		if err := m.saveMarker(ctx); err != nil {
			return nil, nil, err
		}
	}

	report.Begin(ctx, report.Purging)
	waiting, failed := map[int]bool{}, map[int]bool{}
	for _, group := range purgeOrder(referrers) {
		together := lists.Map(group, func(i int) ledger.Slice { return batches[i] })
		if isAnyReferredBy(group, referrers, waiting) || len(lists.Filter(together, root.hasWaited)) < len(together) {
			markAll(waiting, group)
			continue
		}
		err := ErrReferenced
		if !isAnyReferredBy(group, referrers, failed) {
			err = f.purgeTogether(ctx, together)
		}
		switch {
		case err == nil:
			continue
		case errors.Is(err, ErrRowsChanged), errors.Is(err, errDamaged):
			outdated = append(outdated, together...)
		case !errors.Is(err, ErrLocked) && !errors.Is(err, ErrReferenced):
			return nil, nil, fmt.Errorf("purging %s of %s: %w", ledger.SpanOf(together), root.table.Name, err)
		}
		markAll(failed, group)
		left = append(left, ledger.PeriodsOf(together)...)
	}
	slices.SortFunc(left, period.Period.Compare)
	return slices.Compact(left), outdated, nil
}

// findReferrers lists, for each batch, those with a row that refers to one of its rows.
func (f *familyArchive) findReferrers(ctx context.Context, batches []ledger.Slice) ([][]int, error) {
	referrers := make([][]int, len(batches))
	if len(f.crossings) == 0 {
		return referrers, nil
	}
	root := f.root()
	dependencies, err := root.source.FindDependencies(ctx, root.selection, f.crossings, lists.Map(batches, root.partOf))
	if err != nil {
		return nil, fmt.Errorf("following the foreign keys of %s: %w", root.table.Name, err)
	}
	for _, d := range dependencies {
		referrers[d.To] = append(referrers[d.To], d.From)
	}
	return referrers, nil
}

// purgeTogether deletes the rows of some batches from every table, in one transaction.
func (f *familyArchive) purgeTogether(ctx context.Context, batches []ledger.Slice) error {
	root := f.root()
	var removals []removal
	for _, m := range f.members {
		copies := batches
		if m != root {
			copies = nil
			for _, batch := range batches {
				copies = append(copies, m.copiesIn(batch.Period, root.batchOf(batch))...)
			}
		}
		if err := m.checkMayPurge(ctx, copies); err != nil {
			return err
		}
		removals = append(removals, m.removalOf(copies))
	}
	if err := f.checkPurgeSize(lists.Map(removals, func(r removal) int64 { return r.of.purgedRows + r.archived.Rows })); err != nil {
		return err
	}
	if err := deleteExactly(ctx, removals...); err != nil {
		return err
	}
	for _, r := range removals {
		r.of.purgedRows += r.archived.Rows
		root.log.InfoContext(ctx, "deleted", "client", root.client.Client, "table", r.of.table.Name.String(), "day", ledger.SpanOf(batches), "rows", r.archived.Rows)
	}
	return smithytime.SleepWithContext(ctx, root.client.Pause)
}

func (f *familyArchive) checkPlannedPurge(do steps) error {
	return f.checkPurgeSize(lists.Map(f.members, func(m *member) int64 { return rowsOf(m.planDays(m.due.toArchive, do, m.files).toPurge) }))
}

// checkPurgeSize takes each member's rows. The root's limit is on their sum, and a child's on its own.
func (f *familyArchive) checkPurgeSize(rows []int64) error {
	var sum int64
	for i, m := range f.members {
		if err := m.table.checkPurgeSize(rows[i]); err != nil {
			return err
		}
		sum += rows[i]
	}
	return f.root().table.checkPurgeSize(sum)
}

func (a *tableArchive) copiesIn(day period.Period, batch Range) []ledger.Slice {
	return lists.Filter(a.ledger.slicesOf(day, ledger.Verified), func(s ledger.Slice) bool { return a.batchOf(s) == batch })
}

// hasWaited reports whether a copy has waited long enough, and so has every other of its batch.
func (a *tableArchive) hasWaited(slice ledger.Slice) bool {
	mustWait := func(s ledger.Slice) bool { return a.table.MustWait(s, a.Now()) }
	if a.table.PurgeAfter.IsZero() || len(a.relatives) == 0 {
		return !mustWait(slice)
	}
	return !slices.ContainsFunc(a.relatives, func(other *tableArchive) bool {
		return slices.ContainsFunc(other.copiesIn(slice.Period, a.batchOf(slice)), mustWait)
	})
}

// checkMayPurge makes sure that some copies are read back, and will last.
func (a *tableArchive) checkMayPurge(ctx context.Context, copies []ledger.Slice) error {
	for _, day := range slices.Compact(ledger.PeriodsOf(copies)) {
		ofDay := lists.Filter(copies, func(s ledger.Slice) bool { return s.Period == day })
		files, err := a.listDay(ctx, day)
		if err != nil {
			return err
		}
		if err := a.archive().CheckWillLast(ctx, "purge", ofDay, files); err != nil {
			return err
		}
		for _, slice := range ofDay {
			if err := a.checkProved(ctx, slice, files); err != nil {
				return err
			}
		}
	}
	return nil
}
