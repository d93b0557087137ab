package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// strand sets outdated copies aside. It reconciles at once, so that a reader of the Glue table does not see a row in both its old and its new file.
func (a *tableArchive) strand(ctx context.Context, outdated []ledger.Slice) error {
	if len(outdated) == 0 {
		return nil
	}
	if err := a.transact(ctx, a.noteUnpurged(outdated), ledger.AllIn(ledger.Stranded, outdated), nil); err != nil {
		return err
	}
	return a.reconcile(ctx)
}

func (l storedLedger) isAdopted(s ledger.Slice) bool { return l.ranges[s.SliceID] == "" }

// strandedToDiscard lists the stranded copies that vanished_rows discards.
func (a *tableArchive) strandedToDiscard() []ledger.Slice {
	if a.table.Suspended {
		return nil
	}
	return lists.Filter(a.ledger.Slices(ledger.Stranded), func(s ledger.Slice) bool { return !a.ledger.isAdopted(s) && a.discardsVanished(s.Period) })
}

// discardsVanished is false under a legal hold, since a stranded copy may have rows that exist nowhere else.
func (a *tableArchive) discardsVanished(day period.Period) bool {
	return a.table.DiscardVanished && !a.archive().IsUnderHold(day)
}

// mayHaveHeldVersions reports whether a stranded copy was purged once and is under a legal hold. Only equal rows can then take the place of its own.
func (a *tableArchive) mayHaveHeldVersions(stranded ledger.Slice) bool {
	return !slices.Contains(a.ledger.Unpurged, stranded.Run) && a.archive().IsUnderHold(stranded.Period)
}

func (a *tableArchive) previewGivenUp(f *report.Report) {
	givenUp := a.strandedToDiscard()
	if len(givenUp) == 0 {
		return
	}
	f.AddPending("discard the stranded copies of %s of %s", ledger.SpanOf(givenUp), a.table.Name)
	f.Preview = append(f.Preview, report.Notice{
		Summary: fmt.Sprintf("will permanently DELETE stranded copies of %s of %s", report.Count(ledger.RowsOf(givenUp), "row"), a.table.Name),
		Detail:  fmt.Sprintf(`They are of %s, and vanished_rows is "discard".`, ledger.SpanOf(givenUp)),
		Impact:  report.Loss,
		Amount:  report.Amount{Effect: report.Destroy, Rows: ledger.RowsOf(givenUp)},
	})
}

func (a *tableArchive) warnOfStranded(f *report.Report) {
	kept := ledger.Without(a.ledger.Slices(ledger.Stranded), a.strandedToDiscard())
	if len(kept) == 0 {
		return
	}
	f.Warnings = append(f.Warnings, report.Notice{
		Summary: fmt.Sprintf("keeps stranded copies of %s of %s", report.Count(ledger.RowsOf(kept), "row"), a.table.Name),
		Detail: fmt.Sprintf("They are of %s, and may hold rows that exist nowhere else: rows were deleted after their copy, or changed in a table with no primary key, or they have a column that the table has dropped, or the archive was adopted. "+
			"They are not in Glue. The lookup command finds their rows, and a restore with include_stranded loads them.", ledger.SpanOf(kept)),
	})
}

// release discards those of a day's stranded copies whose every row is in a newer file. The fresh copies are those just made.
func (a *tableArchive) release(ctx context.Context, day period.Period, fresh []ledger.Slice) error {
	stranded := slices.DeleteFunc(a.ledger.slicesOf(day, ledger.Stranded), a.ledger.isAdopted)
	if len(stranded) == 0 {
		return nil
	}
	sum := sumOf(stranded)
	if sum == sumOf(fresh) || sum == sumOf(a.ledger.slicesOf(day, ledger.Verified)) || a.discardsVanished(day) && len(fresh) > 0 {
		return a.discardReplaced(ctx, stranded)
	}
	if a.discardsVanished(day) {
		return a.commit(ctx, ledger.AllIn(ledger.Discarded, stranded)...)
	}
	files, err := a.listDay(ctx, day)
	if err != nil {
		return err
	}
	key, err := a.identity(ctx)
	if err != nil {
		return err
	}
	kept := lists.Filter(a.ledger.slicesOf(day, ledger.Verified, ledger.Purged), files.IsUsable)
	for rest := lists.Filter(stranded, files.IsUsable); len(rest) > 0 && len(kept) > 0; {
		newer := notOlderThan(rest[0], kept)
		isAlike := func(s ledger.Slice) bool {
			return s.ColumnsDigest == rest[0].ColumnsDigest && slices.Equal(notOlderThan(s, kept), newer)
		}
		alike := 1
		for alike < len(rest) && isAlike(rest[alike]) && ledger.RowsOf(rest[:alike+1]) <= comparedAtOnce {
			alike++
		}
		redundant, err := a.findRedundant(ctx, rest[:alike], newer, key)
		if err != nil && !errors.Is(err, errDamaged) {
			return err
		}
		if err := a.discardReplaced(ctx, redundant); err != nil {
			return err
		}
		rest = rest[alike:]
	}
	return nil
}

// discardReplaced is for outdated copies, whose place newer ones or the hot rows have taken. That is no event of the audit trail.
func (a *tableArchive) discardReplaced(ctx context.Context, outdated []ledger.Slice) error {
	return a.commit(trail.AsRedundant(ctx), ledger.AllIn(ledger.Discarded, outdated)...)
}

// notOlderThan leaves out the files that were purged and are older than a stranded copy. They cannot have a later version of its rows.
func notOlderThan(stranded ledger.Slice, kept []ledger.Slice) []ledger.Slice {
	return lists.Reject(kept, func(s ledger.Slice) bool { return s.State == ledger.Purged && s.VerifiedAt.Before(stranded.VerifiedAt) })
}

// vacate records that a day's stranded copies no longer stand for any hot row. Every hot row of the day must be in a good copy.
func (a *tableArchive) vacate(ctx context.Context, day period.Period) error {
	placed := a.ledger.unsettledCopies(day)
	for _, slice := range placed {
		a.ledger.ranges[slice.SliceID] = Vacated
	}
	return a.commit(ctx, placed...)
}

func sumOf(of []ledger.Slice) (total rowfile.Fingerprint) {
	for _, slice := range of {
		sum, _ := strconv.ParseUint(slice.Fingerprint.Sum, 10, 64) // One that is no number equals no other.
		total.Rows += slice.Fingerprint.Rows
		total.Sum += sum
	}
	return total
}

// findRedundant lists the old slices, which have the same columns, whose rows all have a counterpart in a kept one.
// That is a row with the same primary key or, where there is none, with the same values.
func (a *tableArchive) findRedundant(ctx context.Context, old, kept []ledger.Slice, key []string) (redundant []ledger.Slice, err error) {
	if slices.ContainsFunc(old, a.mayHaveHeldVersions) {
		key = nil
	}
	var columns []rowfile.Column
	hashes := make([][]uint64, len(old))
	counterparts := map[uint64]int{}
	for i, slice := range old {
		file, _, err := a.fetch(ctx, slice)
		if err != nil {
			return nil, err
		}
		columns = a.columnsToKeep(old, file.Columns)
		if len(key) == 0 || slices.ContainsFunc(key, func(name string) bool { return rowfile.Index(columns, name) < 0 }) {
			key = namesOf(columns)
		}
		if err := file.EachHash(key, func(hash uint64) {
			hashes[i] = append(hashes[i], hash)
			counterparts[hash] = 0
		}); err != nil {
			return nil, err
		}
	}
	for _, slice := range kept {
		file, _, err := a.fetch(ctx, slice)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(columns, func(c rowfile.Column) bool { return !slices.Contains(file.Columns, c) }) {
			continue // The old files may be all that is left of a column.
		}
		if err := file.EachHash(key, func(hash uint64) {
			if count, wanted := counterparts[hash]; wanted {
				counterparts[hash] = count + 1
			}
		}); err != nil {
			return nil, err
		}
	}
	for i, slice := range old {
		if isWithin(hashes[i], counterparts) {
			redundant = append(redundant, slice)
		}
	}
	return redundant, nil
}

// isWithin reports whether no hash occurs more often than it is available.
func isWithin[H comparable](hashes []H, available map[H]int) bool {
	taken := map[H]int{}
	for _, hash := range hashes {
		taken[hash]++
		if taken[hash] > available[hash] {
			return false
		}
	}
	return true
}
