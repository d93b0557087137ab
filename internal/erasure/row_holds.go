package erasure

import (
	"context"
	"maps"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
)

// Sparing is what a record keeps of a cold slice whose matches are all held, so that it is not retrieved again until the holds change.
type Sparing struct {
	Rows  int64        `json:"rows"`
	Holds archive.Mark `json:"holds"`
}

// withSparing takes a Sparing of no rows for a slice that has no held match.
func (r Record) withSparing(slice ledger.Slice, s Sparing) Record {
	spared := map[string]Sparing{}
	maps.Copy(spared, r.Spared)
	spared[clearedMark(slice)] = s
	maps.DeleteFunc(spared, func(_ string, s Sparing) bool { return s.Rows == 0 })
	r.Spared = spared
	return r
}

func (p *Pass) holdsMark(holds archive.CheckedHolds, slice ledger.Slice) archive.Mark {
	return archive.NewMark(append(holds.Meaning(slice.Period), p.Archive.Files().Sieve.Renames())...)
}

// recallSpared gives the slices that an earlier pass has left with only held matches, under the same holds.
func (p *Pass) recallSpared(among []ledger.Slice, holds archive.CheckedHolds) archive.Spared {
	spared := archive.Spared{}
	for _, slice := range among {
		if s, found := p.Record.Spared[clearedMark(slice)]; found && s.Holds == p.holdsMark(holds, slice) {
			spared[slice.SliceID] = s.Rows
		}
	}
	return spared
}

// searchSpared notes the matches that a plan knows to be held. An apply may find more.
func (p *Pass) searchSpared(ctx context.Context, s search, files archive.Inventory) error {
	covered := lists.Filter(lists.Reject(s.matching, s.held.Has), p.Archive.Files().RowHolds.Cover)
	if len(covered) == 0 {
		return nil
	}
	free, err := p.Archive.SearchFree(ctx, covered, files)
	for id, rows := range free {
		s.spared[id] = s.Matches[id] - rows
	}
	return err
}

// spareHeld gives how many of a slice's matches are free, and notes the others in the search and, if the slice is cold, in the record.
func (p *Pass) spareHeld(ctx context.Context, s search, slice ledger.Slice, matches int64) (free int64, err error) {
	switch {
	case !p.Archive.Files().RowHolds.Cover(slice):
		free = matches
	case matches > s.spared[slice.SliceID]:
		free, err = p.Archive.CountFree(ctx, slice)
		if err != nil {
			return 0, err
		}
	}
	s.spared[slice.SliceID] = matches - free
	if slice.State != ledger.Cold {
		return free, nil
	}
	p.Record = p.Record.withSparing(slice, Sparing{Rows: matches - free, Holds: p.holdsMark(s.rowHolds, slice)})
	return free, p.Archive.Files().CheckSameRowsHeld(ctx)
}
