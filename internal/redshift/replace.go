package redshift

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/trail"
)

// replacement is the rows of a purged slice that have a successor.
type replacement struct {
	slice ledger.Slice
	// byLabel counts them by their successor's label.
	byLabel map[string]int64
}

func (r replacement) rows() (total int64) {
	for _, n := range r.byLabel {
		total += n
	}
	return total
}

func slicesOf(replacements []replacement) []ledger.Slice {
	return lists.Map(replacements, func(r replacement) ledger.Slice { return r.slice })
}

// replaceable lists the purged slices that may have older versions of the rows of some periods.
func (a *tableArchive) replaceable(periods []period.Period) []ledger.Slice {
	return lists.Filter(a.ledger.Slices(ledger.Purged), func(s ledger.Slice) bool {
		return !a.table.Source.keyFixesPeriod() || slices.Contains(periods, s.Period)
	})
}

// findReplaced reads the key of every purged row, since an update may have moved a row to another period.
// If the time is part of the key, it reads only the successors' periods.
func (a *tableArchive) findReplaced(ctx context.Context, by redshiftsql.Successors, periods []period.Period) ([]replacement, error) {
	candidates := a.replaceable(periods)
	if !a.table.Source.keyFixesPeriod() {
		periods = nil
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	rows, err := a.warehouse.Query(ctx, a.versions().CountReplaced(by, periods))
	if err != nil {
		return nil, a.files().UnlessOvertaken(ctx, fmt.Errorf("looking for older versions of the rows of %s: %w", a.table.Source, err))
	}
	counts := map[string]map[string]int64{}
	for _, row := range rows {
		id := row[1] + "/" + row[0]
		if counts[id] == nil {
			counts[id] = map[string]int64{}
		}
		counts[id][row[2]], err = row.Int(3)
		if err != nil {
			return nil, err
		}
	}
	var found []replacement
	for _, slice := range lists.Reject(candidates, a.isDamageAccepted) {
		r := replacement{slice: slice, byLabel: counts[slice.String()]}
		if r.rows() != slice.Fingerprint.Rows {
			return nil, a.files().UnlessOvertaken(ctx, shortRead([]ledger.Slice{slice}))
		}
		delete(r.byLabel, "") // Those with no successor.
		if r.rows() > 0 {
			found = append(found, r)
		}
	}
	return found, nil
}

// holdsOn finds what keeps any of these slices from being rewritten.
func (a *tableArchive) holdsOn(ctx context.Context, candidates []ledger.Slice) (archive.Holds, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	files, err := a.files().List(ctx, "")
	if err != nil {
		return nil, err
	}
	return a.files().HoldsOn(ctx, candidates, files)
}

// holdsOnReplaced adds the slices in which a row that a row hold keeps has a successor.
func (a *tableArchive) holdsOnReplaced(ctx context.Context, candidates []ledger.Slice, successorsOf func(ledger.Slice) redshiftsql.Successors) (archive.Holds, error) {
	held, err := a.holdsOn(ctx, candidates)
	if err != nil {
		return nil, err
	}
	for _, slice := range lists.Reject(candidates, held.Has) {
		labels, err := a.findHeldVersions(ctx, slice, successorsOf(slice))
		if err != nil {
			return nil, err
		}
		if len(labels) > 0 {
			held.AddLegalHold(slice)
		}
	}
	return held, nil
}

// findHeldVersions gives the labels of the successors that would replace a held row of a purged slice.
func (a *tableArchive) findHeldVersions(ctx context.Context, slice ledger.Slice, by redshiftsql.Successors) ([]string, error) {
	if !a.table.RowHolds.Cover(slice) {
		return nil, nil
	}
	filter, err := warehouseSieve{a}.freeRows().of(ctx, slice)
	if err != nil {
		return nil, err
	}
	rows, err := a.warehouse.Query(ctx, a.versions().SelectReplacingHeld(filter.Written, slice.SliceID, by))
	if err != nil {
		return nil, a.files().UnlessOvertaken(ctx, fmt.Errorf("looking for held versions of the rows of %s: %w", a.table.Source, err))
	}
	return lists.Map(rows, func(row warehouse.Row) string { return row[0] }), nil
}

// forecastReplacements counts the archived rows that the hot rows of each period replace. A period that would replace a held row stays hot.
func (a *tableArchive) forecastReplacements(ctx context.Context, periods []period.Period, where condition.Checked, late lateRows) error {
	for _, run := range a.cutIntoRuns(periods, nil) {
		successors := a.versions().InPeriods(a.selectionOf(run[0], where), run)
		found, err := a.findReplaced(ctx, successors, run)
		if err != nil {
			return err
		}
		held, err := a.holdsOn(ctx, slicesOf(found))
		if err != nil {
			return err
		}
		for _, r := range found {
			replacingHeld, err := a.findHeldVersions(ctx, r.slice, successors)
			if err != nil {
				return err
			}
			for _, p := range run {
				late.replaced[p] += r.byLabel[p.String()]
				if held.Has(r.slice) && r.byLabel[p.String()] > 0 || slices.Contains(replacingHeld, p.String()) {
					late.obstacles.add(heldVersion, p)
				}
			}
		}
	}
	return nil
}

// replaceOlderVersions comes between the proof and the purge. No row leaves the archive before its successor is safe
// in S3, and until the purge the view shows the hot row in place of both. The Glue table gets the successor last.
func (a *attempt) replaceOlderVersions(ctx context.Context, where condition.Checked, proved proof) (proof, error) {
	unidentified, err := a.archive.withUnidentifiedRows(ctx, ledger.PeriodsOf(proved.slices), where)
	if err != nil {
		return proof{}, err
	}
	a.unsettled = append(a.unsettled, unidentified...)
	newer := lists.Reject(proved.slices, func(s ledger.Slice) bool { return slices.Contains(unidentified, s.Period) })
	if len(newer) == 0 {
		return proof{}, nil
	}
	if err := a.archive.noteUnchecked(ctx, a.archive.ledger.Slices(ledger.Cold)); err != nil {
		return proof{}, err
	}
	withheld, err := a.archive.withheldAmong(ctx, newer)
	if err != nil {
		return proof{}, err
	}
	external := a.archive.source.External
	if len(withheld) > 0 {
		external = stagingTable(external, newer[0].Run)
	}
	periods := ledger.PeriodsOf(newer)
	successors := a.archive.versions().InRun(external, newer[0].Run, periods)
	found, err := a.archive.findReplaced(ctx, successors, periods)
	if err != nil {
		return proof{}, err
	}
	if len(found) == 0 {
		return proof{newer}, a.archive.release(ctx, withheld)
	}
	if err := a.archive.heedDeclaredHolds(ctx); err != nil {
		return proof{}, err
	}
	held, err := a.archive.holdsOnReplaced(ctx, slicesOf(found), func(ledger.Slice) redshiftsql.Successors { return successors })
	if err != nil {
		return proof{}, err
	}
	if len(held) > 0 {
		a.unsettled = append(a.unsettled, periods...)
		return proof{}, nil
	}
	for _, r := range found {
		if err := a.archive.removeVersions(ctx, r.slice, successors, r.rows()); err != nil {
			return proof{}, err
		}
	}
	return proof{newer}, a.archive.release(ctx, withheld)
}

// removeVersions swaps a slice for one without the rows that have a successor, of which it must have so many.
func (a *tableArchive) removeVersions(ctx context.Context, old ledger.Slice, by redshiftsql.Successors, rows int64) error {
	written, err := a.asWritten(ctx, old.Run)
	if err != nil {
		return err
	}
	a.logStep(ctx, "replacing", a.layout.Source, []period.Period{old.Period})
	rest, err := a.rewriteSlice(ctx, old, written, rows,
		a.versions().DeleteStaged(written, by), redshiftsql.GuardRows(written.Staged().Table, old.Fingerprint.Rows-rows))
	if err != nil {
		return err
	}
	retired := ledger.Superseded
	if a.table.Source.hasDroppedAny(written.Columns) || a.table.Source.hasExcludedAny(written.Columns) { // The successors lack those values.
		retired = ledger.Stranded
	}
	// An erasure or a TTL may have come here by way of the upkeep.
	ctx = trail.WithReference(ctx, trail.CauseOf(ctx).Reference)
	return a.swap(ctx, rest.Run, []ledger.Slice{old.In(retired), rest}, nil)
}
