package queue

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// work is what a pass finds in one table. After an apply it is what is left there.
type work struct {
	Listed
	kind       Kind
	isAdopting bool
	hot        HotMatches
	// waiting periods keep their hot matches until their copies can lose them too.
	waiting []period.Range
	// freesReferred is set if the plan erases rows that may be all that refers to the referred ones.
	freesReferred bool
	// unfinished says why a delete has left free rows.
	unfinished error
	elsewhere  []Unreached
	// archived is nil for a table that has no archive.
	archived *search
	// lockedFiles are discarded, and Object Lock keeps them.
	lockedFiles int
}

func findWork(ctx context.Context, table Listed, target Target, through Batch, stored notes, depth archive.SearchDepth) (work, error) {
	w := work{Listed: table, kind: target.Kind, isAdopting: target.IsAdopting}
	var err error
	w.hot, err = target.Table.Count(ctx, nil)
	if err != nil {
		return w, err
	}
	if target.Archive != nil {
		w.archived, err = searchArchive(ctx, target.Archive, w, through, stored, depth)
		if err != nil {
			return w, err
		}
	}
	if w.archived != nil && w.hot.Free+w.hot.Referred > 0 {
		w.waiting, err = w.archived.waitingPeriods(ctx)
		if err != nil {
			return w, err
		}
	}
	if len(w.waiting) > 0 {
		w.hot, err = target.Table.Count(ctx, w.waiting)
		if err != nil {
			return w, err
		}
	}
	w.elsewhere, err = target.Table.Elsewhere(ctx)
	return w, err
}

// hotRows counts those that are to go.
func (w work) hotRows() int64 {
	if w.freesReferred {
		return w.hot.Free + w.hot.Referred
	}
	return w.hot.Free
}

// archivedRows counts those that are known to go. A copy of hot rows does not count again.
func (w work) archivedRows() (rows int64) {
	if w.archived == nil {
		return 0
	}
	for _, slice := range lists.Reject(w.archived.losing(), isCopy) {
		rows += w.archived.markOf(slice).Free
	}
	return rows
}

// completionOf sums up what is left in all the tables.
func completionOf(all []work, through Batch) Completion {
	c := Completion{Searched: through, Clean: through}
	for _, w := range all {
		c.Places = slices.Concat(c.Places, w.hot.Places, lists.Map(w.elsewhere, func(u Unreached) Place { return u.Place }))
		c.HasOldFiles = c.HasOldFiles || w.lockedFiles > 0
		if w.archived != nil {
			c.Clean = min(c.Clean, w.archived.cleanThrough())
			c.Slices = append(c.Slices, lists.Map(w.archived.keeping(), w.archived.keyOf)...)
		}
	}
	return c
}

// isTotal reports whether no subject has a row left.
func (c Completion) isTotal() bool {
	return c.Completes() == c.Searched && len(c.Slices)+len(c.Places) == 0
}
