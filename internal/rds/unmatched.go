package rds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// What keeps the rows that a where leaves in the table from being taken for vanished, late or reloaded ones.
// A row that is still referred to, or whose parent stays, counts as one that does not match.

// unconditional selects every row of a day.
func (s Selection) unconditional() Selection {
	s.Where = condition.Checked{}
	s.Obstacles = nil
	s.Skipped = nil
	if s.Parent != nil {
		parent := s.Parent.Rows.unconditional()
		s.Parent = &Parent{Link: s.Parent.Link, Rows: &parent}
	}
	return s
}

func (s Selection) isConditional() bool {
	return !s.Where.IsZero() || len(s.Obstacles)+len(s.Skipped) > 0 || s.Parent != nil && s.Parent.Rows.isConditional()
}

// whole is the day with its rows that do not match. It is read with an unconditional selection.
func (h hotDay) whole() hotDay {
	if h.unmatched == 0 {
		return h
	}
	return hotDay{day: h.day, rows: h.rows + h.unmatched, ranges: h.everyRange}
}

// addUnmatched completes a survey of the rows that match.
func (a *tableArchive) addUnmatched(ctx context.Context, days map[period.Period]hotDay, from, before period.Period) error {
	if !a.selection.isConditional() {
		return nil
	}
	counts, err := a.source.Survey(ctx, a.selection.unconditional(), from, before)
	if err != nil {
		return fmt.Errorf("counting the rows of %s before %s: %w", a.table.Name, before, err)
	}
	all := map[period.Period]int64{}
	for _, count := range counts {
		all[count.Day] += count.Rows
		hot := days[count.Day]
		hot.day = count.Day
		hot.everyRange = append(hot.everyRange, count)
		hot.unmatched = max(0, all[count.Day]-hot.rows)
		days[count.Day] = hot
	}
	return nil
}

func unmatchedIn(days []hotDay) (rows int64) {
	for _, hot := range days {
		rows += hot.unmatched
	}
	return rows
}

// unmatched leaves out the rows that stay only because they are referred to.
func (t triage) unmatched() int64 { return max(0, unmatchedIn(t.surveyed)-t.referred) }

// isIdle reports whether a day has only rows that do not match, and no copy of them to withdraw.
func (a *tableArchive) isIdle(hot hotDay) bool {
	return hot.unmatched > 0 && hot.rows == 0 && a.matchesCopies(hot)
}

func (l storedLedger) stayedIn(day period.Period) int64 {
	total, isRecorded := l.Totals[day]
	if !isRecorded {
		return 0
	}
	return archive.Totals{day: total}.Stayed(l.Ledger)[day]
}

// gained is how many more rows a day has than those that stayed.
func (a *tableArchive) gained(hot hotDay) int64 { return hot.whole().rows - a.ledger.stayedIn(hot.day) }

// mayHaveArchivedRows reports whether the rows that do not match may include archived ones, with no key to settle that later.
func (a *tableArchive) mayHaveArchivedRows(hot hotDay) bool {
	return hot.unmatched > 0 && len(a.ledger.Key) == 0 && a.gained(hot) != 0
}

// needsNoComparison is true of a frozen day whose rows have only come to match. Should one be a version of a frozen row after all, the key settles that later.
func (a *tableArchive) needsNoComparison(hot hotDay) bool {
	return len(a.ledger.Key) > 0 && a.gained(hot) <= 0
}

// recordTotals comes before any purge. A reloaded day counts as it will once its files are called copies.
func (a *tableArchive) recordTotals(ctx context.Context, due triage, before period.Period) error {
	l := a.ledger.Ledger
	for _, hot := range due.days[reloaded] {
		l = l.With(ledger.AllIn(ledger.Restored, a.ledger.slicesOf(hot.day, ledger.Purged, ledger.Cold))...)
	}
	judged := map[period.Period]int64{}
	for _, hot := range slices.Concat(due.days[archivable], due.days[reloaded]) {
		if hot.unmatched > 0 && (hot.rows > 0 || len(a.ledger.slicesOf(hot.day, ledger.Purged, ledger.Cold)) > 0) {
			judged[hot.day] = hot.whole().rows
		}
	}
	hasRows := map[period.Period]bool{}
	for _, hot := range due.surveyed {
		hasRows[hot.day] = hot.whole().rows > 0
	}
	totals := a.ledger.Totals.Updated(l, judged, func(day period.Period) bool { return day.Before(before) && !hasRows[day] && !a.keepsHot(day) })
	return a.setTotals(ctx, totals)
}

func (a *tableArchive) setTotals(ctx context.Context, totals archive.Totals) error {
	if maps.Equal(totals, a.ledger.Totals) {
		return nil
	}
	return a.transact(ctx, func(h *head) { h.Totals = totals }, nil, nil)
}

// withLoweredTotals takes the rows that a deletion is expected to remove off their days' totals, and afterwards puts back those
// that it says have stayed. It lowers them first because a total that a crash leaves too low only costs a comparison,
// whereas one that is too high hides rows that are loaded again.
func (a *tableArchive) withLoweredTotals(ctx context.Context, going map[period.Period]int64, deletion func() (stayed map[period.Period]int64, err error)) error {
	totals := a.ledger.Totals
	if err := a.setTotals(ctx, totals.Less(going)); err != nil {
		return err
	}
	stayed, err := deletion()
	if len(stayed) == 0 {
		return err
	}
	gone := archive.Totals(going).Less(stayed)
	return cmp.Or(a.setTotals(ctx, totals.Less(gone)), err)
}

// unsettledCopies lists a day's stranded copies that have not been compared with the table since they were set aside.
func (l storedLedger) unsettledCopies(day period.Period) []ledger.Slice {
	return lists.Reject(l.slicesOf(day, ledger.Stranded), func(s ledger.Slice) bool { return l.isAdopted(s) || l.ranges[s.SliceID] == Vacated })
}

// releaseStillHot discards the outdated copies whose rows have not vanished, but only stopped matching.
func (a *tableArchive) releaseStillHot(ctx context.Context, hot hotDay) error {
	outdated := a.ledger.unsettledCopies(hot.day)
	if !a.selection.isConditional() || len(outdated) == 0 {
		return nil
	}
	// The rows may have changed since the day's survey, which is why the copies are outdated.
	days, err := a.survey(ctx, hot.day, hot.day.Next())
	if err != nil {
		return err
	}
	now := days[hot.day].whole()
	var inTable rowfile.Fingerprint
	if err := a.readDay(ctx, a.selection.unconditional(), now, inTable.Add); err != nil {
		return err
	}
	if inTable == sumOf(outdated) { // This needs no file, which may be frozen.
		return a.discardReplaced(ctx, outdated)
	}
	byColumns := map[string][]ledger.Slice{}
	for _, old := range outdated {
		byColumns[old.ColumnsDigest] = append(byColumns[old.ColumnsDigest], old)
	}
	for _, alike := range byColumns {
		for _, batch := range inBatches(alike) {
			redundant, err := a.findStillHot(ctx, batch, now)
			if err != nil && !errors.Is(err, errDamaged) && !errors.Is(err, bucket.ErrFrozen) {
				return err
			}
			if err := a.discardReplaced(ctx, redundant); err != nil {
				return err
			}
		}
	}
	return nil
}

// findStillHot lists the copies, which have the same columns, whose rows all have a counterpart in the table, or in a file that was purged from it since.
func (a *tableArchive) findStillHot(ctx context.Context, copies []ledger.Slice, whole hotDay) ([]ledger.Slice, error) {
	file, _, err := a.fetch(ctx, copies[0])
	if err != nil || slices.ContainsFunc(file.Columns, func(c rowfile.Column) bool { return !slices.Contains(a.selection.Columns, c) }) {
		return nil, err // The copies may be all that is left of a column.
	}
	identity, err := a.identityAmong(ctx, file.Columns)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(copies, a.mayHaveHeldVersions) {
		identity = namesOf(file.Columns)
	}
	wanted := map[ledger.SliceID][]rowfile.Hash{}
	counterparts := map[rowfile.Hash]int{}
	for _, old := range copies {
		err := a.eachHash(ctx, old, identity, func(row rowfile.Hash) {
			wanted[old.SliceID] = append(wanted[old.SliceID], row)
			counterparts[row] = 0
		})
		if err != nil {
			return nil, err
		}
	}
	count := func(row rowfile.Hash) {
		if _, isWanted := counterparts[row]; isWanted {
			counterparts[row]++
		}
	}
	if err := a.readDay(ctx, a.selection.unconditional(), whole, hashed(a.selection.Columns, identity, count)); err != nil {
		return nil, err
	}
	newest := slices.MaxFunc(copies, func(x, y ledger.Slice) int { return x.VerifiedAt.Compare(y.VerifiedAt) })
	for _, purged := range notOlderThan(newest, a.ledger.slicesOf(newest.Period, ledger.Purged)) {
		if purged.ColumnsDigest != newest.ColumnsDigest {
			continue
		}
		if err := a.eachHash(ctx, purged, identity, count); err != nil {
			return nil, err
		}
	}
	return lists.Filter(copies, func(old ledger.Slice) bool {
		return int64(len(wanted[old.SliceID])) == old.Fingerprint.Rows && isWithin(wanted[old.SliceID], counterparts)
	}), nil
}

// identityAmong gives the columns by which a row is known after an update.
func (a *tableArchive) identityAmong(ctx context.Context, columns []rowfile.Column) ([]string, error) {
	key, err := a.identity(ctx)
	if err != nil || len(key) > 0 && rowfile.HasAll(columns, key) {
		return key, err
	}
	names := identifiersOf(columns)
	kept := archive.IdentityWithout(a.table.Where, names, a.table.TimeColumn)
	return lists.Map(kept, func(name sqlname.Identifier) string { return string(name) }), nil
}

// previewUnmatched says nothing in a plan that has no work, since rows that do not match are no fault.
func (a *tableArchive) previewUnmatched(f *report.Report, due triage, toWithdraw []hotDay, before period.Period) {
	if len(toWithdraw) > 0 {
		reason := "none of whose hot rows match where"
		if a.table.Where.IsZero() {
			reason = "all of whose hot rows must stay"
		}
		f.AddPending("withdraw the copy of %s of %s, %s", report.Span(daysOf(toWithdraw)), a.table.Name, reason)
	}
	if unmatched := due.unmatched(); unmatched > 0 && !a.table.Where.IsZero() && len(f.Pending) > 0 {
		f.Preview = append(f.Preview, archive.UnmatchedNotice(a.table.Name.String(), a.table.Where, rowsOf(due.surveyed), unmatched, before))
	}
}
