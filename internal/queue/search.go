package queue

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// search is what is known of an archive's slices.
type search struct {
	archive Archive
	// meaning covers all that decides which rows match, but for the subjects.
	meaning  string
	through  Batch
	rowHolds archive.CheckedHolds

	// marks has what is known of each slice: from an earlier pass or, for the found ones, from this.
	marks map[SliceKey]mark
	found []ledger.Slice
	// unread slices are left to an apply, and thaw has those that S3 must first retrieve.
	unread []ledger.Slice
	thaw   archive.Thaw
	holds  archive.Holds
	// referred has the hot matches of each period, if all of them must stay while others refer to them.
	referred map[period.Period]int64

	predating, unfit, damaged []ledger.Slice
	// lost slices have no file left, and so no row.
	lost []ledger.Slice
}

func (s *search) keyOf(slice ledger.Slice) SliceKey {
	return SliceKey(archive.Digest(s.meaning, slice.String())[:sliceKeyLength])
}

func (s *search) rowHoldsOn(slice ledger.Slice) archive.Mark {
	return archive.NewMark(s.rowHolds.Meaning(slice.Period)...)
}

func (s *search) markOf(slice ledger.Slice) mark { return s.marks[s.keyOf(slice)] }

func (s *search) kept() []ledger.Slice {
	return ledger.Without(s.archive.Files().Ledger.Current().Slices(ledger.Kept...), s.lost)
}

// note records a slice's matches.
func (s *search) note(slice ledger.Slice, matches Matches) {
	m := mark{Slice: s.keyOf(slice), Through: s.through, Matches: matches}
	if !m.isClean() {
		m.RowHolds = s.rowHoldsOn(slice)
	}
	s.marks[m.Slice] = m
	s.found = append(s.found, slice)
}

// isCurrent reports whether a slice's mark counts all the subjects' rows, under the holds of today.
func (s *search) isCurrent(slice ledger.Slice) bool {
	m := s.markOf(slice)
	return m.Through >= s.through && (m.isClean() || m.RowHolds == s.rowHoldsOn(slice))
}

// isDone reports whether a slice has nothing to lose, as far as its mark tells.
func (s *search) isDone(slice ledger.Slice) bool {
	free := s.markOf(slice).Free
	// The policy would at once copy again the rows that stay hot.
	copiesReferred := isCopy(slice) && free <= s.referred[slice.Period]
	return s.isCurrent(slice) && (free == 0 || s.holds.Has(slice) || copiesReferred)
}

// losing lists the slices that are to be rewritten.
func (s *search) losing() []ledger.Slice { return lists.Reject(s.found, s.isDone) }

// searchArchive sorts an archive's slices. If their marks leave nothing to do, it reads neither a file nor a listing.
func searchArchive(ctx context.Context, a Archive, table work, through Batch, stored notes, depth archive.SearchDepth) (*search, error) {
	s := &search{archive: a, meaning: fmt.Sprintf("%q %q %q", table.Table, table.Column, a.Renames()), through: through}
	var err error
	s.marks, err = stored.marksOf(table.Table)
	if err != nil {
		return nil, err
	}
	s.rowHolds, err = a.Files().CheckedHolds(ctx)
	if err != nil {
		return nil, err
	}
	if table.hot.Free == 0 && table.hot.Referred > 0 && slices.ContainsFunc(s.kept(), isCopy) {
		s.referred, err = a.CountByPeriod(ctx)
		if err != nil {
			return nil, err
		}
	}
	due := lists.Reject(s.kept(), s.isDone)
	if len(due) == 0 {
		return s, nil
	}
	files, err := a.Files().List(ctx, "")
	if err != nil {
		return nil, err
	}
	s.lost = lists.Filter(due, func(slice ledger.Slice) bool {
		hasTellingReceipt := a.Files().ReceiptsHaveValues && len(files.ByRun[slice.Run]) > 0
		return len(files.BySlice[slice.SliceID]) == 0 && !hasTellingReceipt
	})
	due = ledger.Without(due, s.lost)
	s.holds, err = a.Files().HoldsOn(ctx, due, files)
	if err != nil {
		return nil, err
	}
	due = lists.Reject(due, s.isDone)
	s.damaged = lists.Reject(due, files.IsIntact)
	due, err = s.withColumn(ctx, lists.Filter(due, files.IsIntact))
	if err != nil {
		return nil, err
	}
	s.unread, s.thaw, err = archive.CountMatches(ctx, a, due, files, depth, s.note)
	return s, err
}

// withColumn gives the slices that must be read, and notes the others.
func (s *search) withColumn(ctx context.Context, due []ledger.Slice) (fitting []ledger.Slice, err error) {
	for _, slice := range due {
		fit, err := s.archive.Fit(ctx, slice)
		if err != nil {
			return nil, err
		}
		switch fit {
		case HasColumn:
			fitting = append(fitting, slice)
		case PredatesColumn:
			s.predating = append(s.predating, slice)
			s.note(slice, Matches{})
		case Unfit:
			s.unfit = append(s.unfit, slice)
		}
	}
	return fitting, nil
}

// cleanThrough is the last batch for which every slice has been searched.
func (s *search) cleanThrough() Batch {
	clean := s.through
	for _, slice := range s.kept() {
		clean = min(clean, s.markOf(slice).Through)
	}
	return clean
}

// keeping lists the slices that are known to have a match.
func (s *search) keeping() []ledger.Slice {
	return lists.Reject(s.kept(), func(slice ledger.Slice) bool { return s.markOf(slice).isClean() })
}

func isCopy(slice ledger.Slice) bool { return slice.State.CopiesHotRows() }

// waitingPeriods gives the periods whose hot matches must stay, as their copies would be left with more rows than the table.
// The policy would take those for vanished ones, and keep them for good.
func (s *search) waitingPeriods(ctx context.Context) ([]period.Range, error) {
	copies := map[period.Period][]ledger.Slice{}
	for _, slice := range lists.Filter(s.kept(), isCopy) {
		copies[slice.Period] = append(copies[slice.Period], slice)
	}
	if len(copies) == 0 {
		return nil, nil
	}
	hotMatches, err := s.archive.CountByPeriod(ctx)
	if err != nil {
		return nil, err
	}
	var waiting []period.Period
	for _, p := range slices.SortedFunc(maps.Keys(hotMatches), period.Period.Compare) {
		mustWait, err := s.wouldStrand(ctx, copies[p], hotMatches[p])
		if err != nil {
			return nil, err
		}
		if mustWait {
			waiting = append(waiting, p)
		}
	}
	return period.Ranges(waiting), nil
}

// wouldStrand is true if a copy cannot be searched or rewritten now, or if rows came to match after they were copied.
func (s *search) wouldStrand(ctx context.Context, copies []ledger.Slice, hotMatches int64) (bool, error) {
	if len(ledger.Without(copies, slices.Concat(s.unfit, s.damaged, s.thaw.Awaited))) < len(copies) {
		return true, nil
	}
	var copiedRest int64
	for _, slice := range ledger.Without(copies, s.unread) {
		free := s.markOf(slice).Free
		if free > 0 && s.holds.Has(slice) {
			return true, nil
		}
		copiedRest += slice.Fingerprint.Rows - free
	}
	if copiedRest == 0 {
		return false, nil
	}
	hot, err := s.archive.CountHot(ctx, copies[0].Period)
	return copiedRest > hot-hotMatches, err
}
