package erasure

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// search is where the archived matches are, as far as a plan can tell.
type search struct {
	Found
	intact, matching []ledger.Slice
	// thaw sorts the unread slices that are not held.
	thaw    archive.Thaw
	held    archive.Holds
	damaged []ledger.Slice
	// spared counts the matches that rowHolds keep in the slices that are not held whole.
	rowHolds archive.CheckedHolds
	spared   archive.Spared
}

// locate sorts the slices by what a plan finds in them.
func (p *Pass) locate(ctx context.Context) (s search, files archive.Inventory, err error) {
	if p.Archive == nil {
		return s, files, nil
	}
	stored := p.Archive.Files()
	files, err = stored.List(ctx, "")
	if err != nil {
		return s, files, err
	}
	kept := stored.Ledger.Current().Slices(ledger.Kept...)
	candidates := lists.Reject(kept, func(slice ledger.Slice) bool {
		return p.Record.hasCleared(slice) || len(files.BySlice[slice.SliceID]) == 0
	})
	s.rowHolds, err = stored.CheckedHolds(ctx)
	if err != nil {
		return s, files, err
	}
	s.spared = p.recallSpared(candidates, s.rowHolds)
	candidates = lists.Reject(candidates, func(slice ledger.Slice) bool { return s.spared[slice.SliceID] > 0 })
	s.damaged = lists.Reject(candidates, files.IsIntact)
	s.intact = lists.Filter(candidates, files.IsIntact)
	s.Found, err = p.Archive.Search(ctx, s.intact, files)
	s.Similar = p.Record.recallSimilar(kept, s.Similar)
	s.matching = lists.Filter(s.intact, func(slice ledger.Slice) bool { return s.Matches[slice.SliceID] > 0 })
	return s, files, err
}

// search also refuses a match that would leave a copy behind, and finds what is held or frozen.
func (p *Pass) search(ctx context.Context) (search, error) {
	s, files, err := p.locate(ctx)
	if err != nil || p.Archive == nil {
		return s, err
	}
	if err := p.checkCopiesCanFollow(ctx, copiesAmong(s.Lacking)); err != nil {
		return s, err
	}
	if err := p.checkCopiesAgree(ctx, ledger.Without(copiesAmong(s.intact), slices.Concat(s.Lacking, s.Unread))); err != nil {
		return s, err
	}
	stored := p.Archive.Files()
	s.held, err = stored.HoldsOn(ctx, slices.Concat(s.matching, s.Unread), files)
	if err != nil {
		return s, err
	}
	if err := p.searchSpared(ctx, s, files); err != nil {
		return s, err
	}
	s.thaw, err = stored.SurveyThaw(ctx, lists.Reject(s.Unread, s.held.Has), files)
	return s, err
}

func (s search) blocked() []report.Notice {
	blocked := s.held.Blocking("erasure", slices.Concat(s.matching, s.Unread))
	blocked = append(blocked, s.spared.Blocking("erasure")...)
	if len(s.damaged) > 0 {
		blocked = append(blocked, report.Notice{
			Summary: "damage blocks the erasure of " + ledger.SpanOf(s.damaged),
			Detail:  "Files are missing or changed, so these slices cannot be searched. Put the files back as they were, or delete every version of all of them.",
		})
	}
	return blocked
}
