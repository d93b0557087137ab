package rds

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// deduplication is the work on the uncompared slices that can be read.
type deduplication struct {
	// outdated slices lose rows, and settled ones have been compared with every newer file.
	outdated, settled []ledger.Slice
	rows              int64
	// blocked names the outdated slices that a hold keeps as they are. They are in neither list.
	blocked []report.Notice
	held    []ledger.Slice
}

// planDeduplication reads every uncompared file before any is changed, so that a key that is not unique costs no row.
func (a *tableArchive) planDeduplication(ctx context.Context) (deduplication, error) {
	uncompared := a.ledger.uncompared(a.ledger.Slices(ledger.Kept...))
	if len(uncompared) == 0 {
		return deduplication{}, nil
	}
	files, err := a.archive().List(ctx, "")
	if err != nil {
		return deduplication{}, err
	}
	var plan deduplication
	var heldVersions []ledger.Slice
	outdatedRows := map[ledger.SliceID]int64{}
	err = a.compareEach(ctx, lists.Filter(uncompared, files.IsReadable), func(compared []comparison) error {
		for _, c := range compared {
			outdatedRows[c.slice.SliceID] = int64(len(c.outdated))
			if len(c.outdated) > 0 {
				plan.outdated = append(plan.outdated, c.slice)
				held, err := a.withHeldVersions(ctx, []ledger.Slice{c.slice}, withKeyIn(a.ledger.Key, c.isOutdated))
				if err != nil {
					return err
				}
				heldVersions = append(heldVersions, held...)
			}
			if len(c.frozen) == 0 {
				plan.settled = append(plan.settled, c.slice)
			}
		}
		return nil
	})
	if err != nil {
		return deduplication{}, err
	}
	holds, err := a.holdsOn(ctx, plan.outdated)
	if err != nil {
		return deduplication{}, err
	}
	for _, slice := range heldVersions {
		holds.AddLegalHold(slice)
	}
	plan.blocked = holds.Blocking("removal of the outdated rows", plan.outdated)
	plan.held = lists.Filter(plan.outdated, holds.Has)
	plan.outdated = lists.Reject(plan.outdated, holds.Has)
	plan.settled = lists.Reject(plan.settled, holds.Has)
	for _, slice := range plan.outdated {
		plan.rows += outdatedRows[slice.SliceID]
	}
	if !slices.ContainsFunc(plan.outdated, func(s ledger.Slice) bool { return s.State.IsOnlyCopy() }) {
		return plan, nil
	}
	faults, err := a.keyFaults(ctx)
	if err != nil {
		return deduplication{}, err
	}
	if fault, repeats := lists.Find(faults, func(f KeyFault) bool { return len(f.Repeated) > 0 }); repeats {
		return deduplication{}, a.notUnique("rows of " + fault.Day.String())
	}
	return plan, nil
}

func (plan deduplication) describe(f *report.Report, table sqlname.Relation) {
	f.Warnings = append(f.Warnings, plan.blocked...)
	if len(plan.outdated) == 0 {
		return
	}
	f.AddPending("remove the rows of %s of %s that are archived twice", ledger.SpanOf(plan.outdated), table)
	f.Preview = append(f.Preview, report.Notice{
		Summary: fmt.Sprintf("will permanently DELETE %s from the archive of %s", report.Count(plan.rows, "outdated row"), table),
		Detail:  fmt.Sprintf("They are of %s. For each, a newer file has a row with the same key, which stays.", ledger.SpanOf(plan.outdated)),
		Impact:  report.Loss,
		Amount:  report.Amount{Effect: report.Destroy, Rows: plan.rows},
	})
}

// previewAdoptedDuplicates has no count, as the files are not in the ledger yet.
func (a *tableArchive) previewAdoptedDuplicates(f *report.Report) {
	if !a.adopting || len(a.ledger.Key) == 0 {
		return
	}
	f.Preview = append(f.Preview, report.Notice{
		Summary: fmt.Sprintf("will permanently DELETE any outdated rows that the adopted files of %s have", a.table.Name),
		Detail:  "Of archived rows with the same key, only the newest stays. To have them counted first, adopt with the table suspended.",
		Impact:  report.Loss,
	})
}

// deduplicate removes from the uncompared slices every row of which a newer file has a version.
func (a *tableArchive) deduplicate(ctx context.Context) error {
	plan, err := a.planDeduplication(ctx)
	if err != nil {
		return err
	}
	if err := a.settle(ctx, ledger.Without(plan.settled, plan.outdated)); err != nil {
		return err
	}
	if err := a.noteOutdated(ctx, plan); err != nil {
		return err
	}
	return a.compareEach(ctx, plan.outdated, func(compared []comparison) error {
		var rewrites []rewritten
		var settled []ledger.Slice
		for _, c := range compared {
			next, err := a.rewriteReplaced(ctx, c.slice, withKeyIn(a.ledger.Key, c.isOutdated), c.losesColumn)
			if err != nil {
				return err
			}
			rewrites = append(rewrites, next)
			if len(c.frozen) == 0 {
				settled = append(settled, c.slice)
			}
		}
		edit := func(h *head) {
			h.Uncompared = withoutRuns(h.Uncompared, settled)
			h.Outdated = withoutRuns(h.Outdated, lists.Map(rewrites, func(r rewritten) ledger.Slice { return r.old }))
		}
		if err := a.swap(ctx, rewrites, edit); err != nil {
			return err
		}
		return a.reconcile(ctx)
	})
}

// noteOutdated records the slices that a hold keeps from being deduplicated. One whose hold has ended stays on record until it is.
func (a *tableArchive) noteOutdated(ctx context.Context, plan deduplication) error {
	noted := slices.Concat(plan.held, lists.Filter(plan.outdated, a.ledger.isOutdated))
	runs := lists.Map(noted, func(s ledger.Slice) ledger.RunID { return s.Run })
	slices.Sort(runs)
	if slices.Equal(runs, a.ledger.Outdated) {
		return nil
	}
	if err := a.transact(ctx, func(h *head) { h.Outdated = runs }, nil, nil); err != nil {
		return err
	}
	return a.reconcile(ctx)
}

func (h head) isOutdated(s ledger.Slice) bool { return slices.Contains(h.Outdated, s.Run) }

// settle takes slices off the uncompared list. It also drops the entries of slices that are gone or need no comparison.
func (a *tableArchive) settle(ctx context.Context, settled []ledger.Slice) error {
	left := ledger.Without(a.ledger.uncompared(a.ledger.Slices(ledger.Kept...)), settled)
	if len(left) == len(a.ledger.Uncompared) {
		return nil
	}
	return a.transact(ctx, func(h *head) {
		h.Uncompared = nil
		h.markUncompared(left)
	}, nil, nil)
}

func withoutRuns(runs []ledger.RunID, of []ledger.Slice) []ledger.RunID {
	return lists.Reject(runs, func(run ledger.RunID) bool {
		return slices.ContainsFunc(of, func(s ledger.Slice) bool { return s.Run == run })
	})
}
