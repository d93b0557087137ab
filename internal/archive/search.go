package archive

import (
	"context"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
)

// SearchDepth is how much archived data may be read to count the rows that a TTL or an erasure queue matches.
type SearchDepth int

// The depths.
const (
	SearchNothing SearchDepth = iota
	// SearchReadable reads what a plan can.
	SearchReadable
	// SearchAll also reads the files that have been retrieved.
	SearchAll
)

// A Searcher counts the matching rows of slices, as an M for each.
type Searcher[M any] interface {
	Files() Archive
	// Search counts each intact slice that a plan can read. It leaves out the others.
	Search(ctx context.Context, among []ledger.Slice, files Inventory) (map[ledger.SliceID]M, error)
	// Count counts any slice whose files are not frozen, or have been retrieved.
	Count(ctx context.Context, slice ledger.Slice) (M, error)
}

// CountMatches gives note the matches of each slice that it reads. It returns those that only a deeper search reads,
// and a Thaw with those that S3 must first retrieve.
func CountMatches[M any](ctx context.Context, s Searcher[M], due []ledger.Slice, files Inventory, depth SearchDepth, note func(ledger.Slice, M)) (unread []ledger.Slice, thaw Thaw, err error) {
	var counts map[ledger.SliceID]M
	if depth != SearchNothing {
		counts, err = s.Search(ctx, due, files)
		if err != nil {
			return nil, Thaw{}, err
		}
	}
	var uncounted []ledger.Slice
	for _, slice := range due {
		matches, wasRead := counts[slice.SliceID]
		if !wasRead {
			uncounted = append(uncounted, slice)
			continue
		}
		note(slice, matches)
	}
	thaw, err = s.Files().SurveyThaw(ctx, uncounted, files)
	if err != nil {
		return nil, Thaw{}, err
	}
	if depth != SearchAll {
		return thaw.Ready, thaw, nil
	}
	ctx, end := s.Files().Track(ctx, report.Searching, thaw.Ready)
	defer end()
	for _, slice := range thaw.Ready {
		matches, err := s.Count(ctx, slice)
		if err != nil {
			return nil, Thaw{}, err
		}
		note(slice, matches)
		Advance(ctx, report.Searching, slice)
	}
	return nil, thaw, nil
}
