package ttl

import (
	"context"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// work is what a pass has to do. A plan shows it, and an apply finds it afresh under the plan's cutoff.
type work struct {
	rule     Rule
	before   period.Period
	subquery archive.Subquery
	unplaced archive.Unplaced

	// days have hot rows to delete.
	days []Day
	// heldDays and waitingDays have matches that stay, for a legal hold and for a copy that must lose them first.
	heldDays, waitingDays []Day
	// rowHolds keep heldRows hot rows that would match, and any such archived ones.
	rowHolds archive.RowHolds
	heldRows int64

	archived
}

// archived is the work in an archive. Each slice that may have a match is in one of its lists, or in matches.
type archived struct {
	marker marker
	// searched slices have a mark, and clean ones were found to have no match just now.
	searched, clean []ledger.Slice
	// rewritten periods had a slice with a mark, which something else has replaced.
	rewritten []period.Period
	// whole slices match in every row, so they go unread.
	whole    []ledger.Slice
	matching []ledger.Slice
	matches  map[ledger.SliceID]int64
	// unread slices are left to an apply, and thaw has those that S3 must first retrieve.
	unread []ledger.Slice
	thaw   archive.Thaw

	held           []ledger.Slice
	holds          archive.Holds
	unfit, damaged []ledger.Slice
	// freezesFirst is set if the tiers send files to Glacier before their rows are due.
	freezesFirst bool
}

// rows counts all that is known to go. A copy of hot rows does not count again.
func (w work) rows() int64 {
	rows := rowsOf(w.days)
	for _, slice := range lists.Reject(slices.Concat(w.whole, w.matching), isCopy) {
		rows += w.matches[slice.SliceID]
	}
	return rows
}

func rowsOf(days []Day) (rows int64) {
	for _, day := range days {
		rows += day.Rows
	}
	return rows
}

func periodsOf(days []Day) []period.Period {
	return lists.Map(days, func(d Day) period.Period { return d.Period })
}

func isCopy(slice ledger.Slice) bool { return slice.State.CopiesHotRows() }

func (p Pass) findWork(ctx context.Context, depth archive.SearchDepth) (work, error) {
	w := work{rule: p.Rule, before: p.Before}
	var err error
	w.subquery, err = p.readSubquery(ctx)
	if err != nil {
		return w, err
	}
	w.days, w.unplaced, err = p.countHot(ctx)
	if err != nil {
		return w, err
	}
	if p.Archive == nil {
		return w, nil
	}
	w.archived, err = p.searchArchive(ctx, w.subquery, depth)
	if err != nil {
		return w, err
	}
	w.rowHolds = p.Archive.Files().RowHolds
	if len(w.rowHolds) > 0 {
		w.heldRows, err = p.Archive.CountHeld(ctx, p.Before)
		if err != nil {
			return w, err
		}
	}
	err = p.spareDays(ctx, &w)
	return w, err
}

func (p Pass) readSubquery(ctx context.Context) (archive.Subquery, error) {
	if _, hasSubquery := p.Rule.Where.OtherTable(); !hasSubquery {
		return archive.Subquery{}, nil
	}
	return p.Table.Subquery(ctx)
}

// isPlausible is false of a period so early that its rows can only have a placeholder for their time.
func (p Pass) isPlausible(of period.Period) bool {
	return !of.Before(p.Rule.TimeFormat.First(of.Grain()))
}

func (p Pass) countHot(ctx context.Context) ([]Day, archive.Unplaced, error) {
	rows, unplaced, err := p.Table.Count(ctx, p.Before)
	if err != nil {
		return nil, unplaced, err
	}
	var days []Day
	for _, day := range slices.SortedFunc(maps.Keys(rows), period.Period.Compare) {
		if !p.isPlausible(day) {
			unplaced.Implausible += rows[day]
			continue
		}
		days = append(days, Day{Period: day, Rows: rows[day]})
	}
	if len(days) > 0 || unplaced.LikelyFormat == "" || !p.Rule.Where.IsZero() || p.Archive != nil && len(p.Archive.Files().RowHolds) > 0 {
		return days, unplaced, nil
	}
	return days, unplaced, p.checkFormatFits(ctx, unplaced.LikelyFormat)
}

// checkFormatFits refuses a time_format that fits no row, while another fits some.
func (p Pass) checkFormatFits(ctx context.Context, likely string) error {
	all, _, err := p.Table.Count(ctx, period.Horizon(period.Day))
	if err != nil || len(all) > 0 {
		return err
	}
	return report.Problemf("No row of %s has a plausible time as %s, so none would ever be deleted. Set time_format = %q.", p.Rule.Table, p.Rule.TimeFormat, likely)
}

// spareDays takes out of the work the hot rows that a hold keeps, and those whose copy would be left with them.
func (p Pass) spareDays(ctx context.Context, w *work) error {
	files := p.Archive.Files()
	inArchive := func(day Day) period.Period { return period.Of(files.Calendar.Grain, day.Period.FirstDay()) }
	isHeld := func(day Day) bool { return period.InAny(files.LegalHolds, inArchive(day)) }
	w.heldDays = lists.Filter(w.days, isHeld)
	w.days = lists.Reject(w.days, isHeld)

	hotMatches := map[period.Period]int64{}
	for _, day := range w.days {
		hotMatches[inArchive(day)] += day.Rows
	}
	copies := map[period.Period][]ledger.Slice{}
	for _, slice := range lists.Filter(files.Ledger.Current().Slices(), isCopy) {
		copies[slice.Period] = append(copies[slice.Period], slice)
	}
	mustWait := map[period.Period]bool{}
	for _, due := range slices.SortedFunc(maps.Keys(hotMatches), period.Period.Compare) {
		var err error
		mustWait[due], err = p.wouldStrand(ctx, w.archived, copies[due], hotMatches[due])
		if err != nil {
			return err
		}
	}
	isWaiting := func(day Day) bool { return mustWait[inArchive(day)] }
	w.waitingDays = lists.Filter(w.days, isWaiting)
	w.days = lists.Reject(w.days, isWaiting)
	return nil
}

// wouldStrand reports whether a period's copies would keep more rows than the table, which its policy would take for vanished ones.
// That is so if a copy cannot be rewritten now, or if rows came to match after they were copied.
func (p Pass) wouldStrand(ctx context.Context, a archived, copies []ledger.Slice, hotMatches int64) (bool, error) {
	if len(ledger.Without(copies, slices.Concat(a.held, a.unfit, a.damaged, a.thaw.Awaited))) < len(copies) {
		return true, nil
	}
	var copiedRest int64
	for _, slice := range ledger.Without(copies, a.unread) {
		copiedRest += slice.Fingerprint.Rows - a.matches[slice.SliceID]
	}
	if copiedRest == 0 {
		return false, nil
	}
	hot, err := p.Archive.CountHot(ctx, copies[0].Period)
	return copiedRest > hot-hotMatches, err
}
