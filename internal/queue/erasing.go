package queue

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// erasing carries out the work of one table.
type erasing struct {
	progress Progress
	notes    notes
	target   Target
	work     *work
}

// run takes the copies first. If it is killed then, the policy copies the hot rows again, whereas it would keep a copy of rows that have gone.
func (e erasing) run(ctx context.Context) error {
	s := e.work.archived
	if s == nil {
		return e.deleteHot(ctx)
	}
	losing := s.losing()
	if err := e.recordSearch(ctx, ledger.Without(s.found, losing)); err != nil {
		return err
	}
	copiedRest, err := e.rewrite(ctx, lists.Filter(losing, isCopy))
	if err != nil {
		return err
	}
	if err := e.deleteHot(ctx); err != nil {
		return err
	}
	rest, err := e.rewrite(ctx, lists.Reject(losing, isCopy))
	if err != nil {
		return err
	}
	if err := e.deleteOldFiles(ctx); err != nil {
		return err
	}
	return e.recordSearch(ctx, slices.Concat(copiedRest, rest))
}

// errWithdrawn stops the work on a table before it erases someone who no longer asks for it.
var errWithdrawn = errors.New("a request was withdrawn")

func (e erasing) checkNoneWithdrawn(ctx context.Context) error {
	census, err := e.progress.Census(ctx)
	if err != nil {
		return err
	}
	if census.Withdrawn > 0 {
		return errWithdrawn
	}
	return nil
}

func (e erasing) deleteHot(ctx context.Context) error {
	if e.work.hot.Free == 0 {
		return nil
	}
	if err := e.checkNoneWithdrawn(ctx); err != nil {
		return err
	}
	defer report.Busy(ctx, e.work.Table.String(), report.Deleting)()
	_, err := e.target.Table.Delete(ctx, e.work.waiting)
	if !report.IsSettled(err) {
		return err
	}
	e.work.unfinished = err
	e.work.hot, err = e.target.Table.Count(ctx, e.work.waiting)
	return err
}

// rewrite gives the slices that have the other rows.
func (e erasing) rewrite(ctx context.Context, losing []ledger.Slice) (kept []ledger.Slice, err error) {
	s := e.work.archived
	ctx, end := s.archive.Files().Track(ctx, report.Rewriting, losing)
	defer end()
	for _, slice := range losing {
		if err := e.checkNoneWithdrawn(ctx); err != nil {
			return nil, err
		}
		matches := s.markOf(slice).Matches
		rest, err := s.archive.Remove(ctx, slice, matches.Free)
		if err != nil {
			return nil, err
		}
		archive.Advance(ctx, report.Rewriting, slice)
		if slices.Contains(ledger.Kept, rest.State) {
			s.note(rest, Matches{Held: matches.Held, Similar: matches.Similar})
			kept = append(kept, rest)
		}
	}
	return kept, nil
}

// deleteOldFiles runs even if this pass has rewritten nothing, since a killed one may have.
func (e erasing) deleteOldFiles(ctx context.Context) error {
	s := e.work.archived
	if err := s.archive.PrepareSweep(ctx); err != nil {
		return err
	}
	remains, err := s.archive.Files().SweepErased(ctx)
	if err != nil {
		return err
	}
	e.work.lockedFiles = remains.LockedFiles
	// A slice that seemed lost still has its rows, behind delete markers.
	behindMarkers := ledger.Without(s.lost, ledger.Without(s.lost, remains.Hidden))
	s.lost = ledger.Without(s.lost, behindMarkers)
	s.damaged = append(s.damaged, behindMarkers...)
	return nil
}

// recordSearch stores the marks of all the slices but those that are still to be rewritten. The given ones are new.
func (e erasing) recordSearch(ctx context.Context, fresh []ledger.Slice) error {
	if len(fresh) == 0 {
		return nil
	}
	s := e.work.archived
	for _, slice := range lists.Reject(fresh, func(slice ledger.Slice) bool { return s.markOf(slice).isClean() }) {
		if err := s.archive.RecordKept(ctx, slice, s.keyOf(slice)); err != nil {
			return err
		}
	}
	if err := s.archive.Files().CheckSameRowsHeld(ctx); err != nil {
		return err
	}
	marks := lists.Map(ledger.Without(s.kept(), s.losing()), s.markOf)
	return e.notes.setMarks(ctx, e.work.Table, lists.Filter(marks, func(m mark) bool { return m.Through > 0 }))
}
