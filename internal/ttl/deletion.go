package ttl

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// deletion carries out a pass's work.
type deletion struct {
	pass Pass
	work work
}

func (d *deletion) run(ctx context.Context) error {
	ctx = trail.WithCause(ctx, trail.TTL, d.pass.Rule.Reference)
	w := d.work
	if err := d.recordSearched(ctx, w.clean); err != nil {
		return err
	}
	copiedRest, err := d.removeFrom(ctx, lists.Filter(w.whole, isCopy), lists.Filter(w.matching, isCopy))
	if err != nil {
		return err
	}
	errHot := d.deleteHot(ctx)
	if d.pass.Archive == nil || !report.IsSettled(errHot) {
		return errHot
	}
	rest, err := d.removeFrom(ctx, lists.Reject(w.whole, isCopy), lists.Reject(w.matching, isCopy))
	if err != nil {
		return err
	}
	if err := d.deleteOldFiles(ctx); err != nil {
		return err
	}
	if err := d.recordSearched(ctx, slices.Concat(copiedRest, rest)); err != nil {
		return err
	}
	if err := w.thaw.Request(ctx, d.pass.Archive.Files().Bucket, d.pass.Rule.Retrieval); err != nil {
		return err
	}
	return errHot
}

func (d *deletion) deleteHot(ctx context.Context) error {
	if len(d.work.days) == 0 {
		return nil
	}
	due := report.Stage{Step: report.Deleting, Rows: map[period.Period]int64{}}
	for _, day := range d.work.days {
		due.Rows[day.Period] = day.Rows
	}
	ctx, end := report.Track(ctx, d.pass.Rule.Table.String(), due)
	defer end()
	_, err := d.pass.Table.Delete(ctx, d.work.days)
	return err
}

// removeFrom expires the whole slices and rewrites the matching ones. It gives the slices that have the other rows.
func (d *deletion) removeFrom(ctx context.Context, whole, matching []ledger.Slice) ([]ledger.Slice, error) {
	if len(whole) > 0 {
		if err := d.pass.Archive.Files().Ledger.Commit(ctx, ledger.AllIn(ledger.Expired, whole)); err != nil {
			return nil, err
		}
	}
	if len(matching) == 0 {
		return nil, nil
	}
	ctx, end := d.pass.Archive.Files().Track(ctx, report.Rewriting, matching)
	defer end()
	var kept []ledger.Slice
	for _, slice := range matching {
		rest, err := d.pass.Archive.Remove(ctx, slice, d.work.matches[slice.SliceID])
		if err != nil {
			return nil, err
		}
		archive.Advance(ctx, report.Rewriting, slice)
		if slices.Contains(ledger.Kept, rest.State) {
			kept = append(kept, rest)
		}
	}
	return kept, nil
}

// deleteOldFiles deletes every version of the files that had the matches, and any copy that was made to read them.
func (d *deletion) deleteOldFiles(ctx context.Context) error {
	if len(d.work.whole)+len(d.work.matching) == 0 {
		return nil
	}
	files := d.pass.Archive.Files()
	drift, _, err := files.Sweep(ctx)
	if err != nil {
		return err
	}
	if locked := drift.LockedFiles(); locked > 0 {
		report.Notify(ctx, report.Notice{
			Summary: "Object Lock keeps " + report.Count(locked, "discarded file") + " of " + files.Table,
			Detail:  "They may hold deleted rows, and no reader sees them. The first apply after their lock ends deletes them.",
		})
	}
	return files.DeleteReadableCopies(ctx)
}

// recordSearched adds marks, unless the subquery's result has changed, since the slices may then have been searched for other rows.
func (d *deletion) recordSearched(ctx context.Context, more []ledger.Slice) error {
	if len(more) == 0 {
		return nil
	}
	now, err := d.pass.readSubquery(ctx)
	if err != nil || now != d.work.subquery {
		return err
	}
	if err := d.pass.Archive.Files().CheckSameRowsHeld(ctx); err != nil {
		return err
	}
	d.work.searched = slices.Concat(d.work.searched, more)
	return d.pass.Archive.SetSearched(ctx, lists.Map(d.work.searched, d.work.marker.of))
}
