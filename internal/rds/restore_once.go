package rds

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
)

// What keeps a restore from bringing back a row twice, in an outdated version, or not at all.

// surveyTarget counts the table's rows of a restore's days. It finds none if the table or its time column is gone.
func (a *tableArchive) surveyTarget(ctx context.Context, r Restore) (map[period.Period]hotDay, error) {
	rows, err := a.readAllDated(ctx, r.Table, a.ledger.TimeFrom)
	if err != nil {
		return nil, err
	}
	archived := lists.Filter(a.ledger.Slices(ledger.Kept...), func(s ledger.Slice) bool { return r.Days.Contains(s.Period) })
	if rows == nil || len(archived) == 0 {
		return nil, nil
	}
	a.selection = *rows
	a.selection.Description = rows.excluding(a.table.Excluded)
	return a.survey(ctx, archived[0].Period, archived[len(archived)-1].Period.Next())
}

// checkComplete refuses a new restore that would pass over the rows of a day which left the table after their copy.
func (a *tableArchive) checkComplete(ctx context.Context, r Restore) error {
	copies := lists.Filter(a.ledger.Slices(ledger.Verified, ledger.Stranded), func(s ledger.Slice) bool { return r.Days.Contains(s.Period) })
	if _, begun := a.ledger.restore(r.Name()); begun || r.IncludeStranded || len(copies) == 0 {
		return nil
	}
	var hot map[period.Period]hotDay
	if r.GoesBack() {
		var err error
		hot, err = a.surveyTarget(ctx, r)
		if err != nil {
			return err
		}
	}
	missed := lists.Filter(copies, func(s ledger.Slice) bool {
		if s.State == ledger.Verified {
			return r.GoesBack() && hot[s.Period].rows < ledger.RowsOf(a.ledger.slicesOf(s.Period, ledger.Verified))
		}
		return hot[s.Period].rows == 0 && len(a.ledger.slicesOf(s.Period, ledger.Verified, ledger.Purged, ledger.Cold, ledger.Restored)) == 0
	})
	if len(missed) == 0 {
		return nil
	}
	return report.InputErrorf("from", "rows of %s left %s by other means than a purge, and this restore would leave them out: "+
		"set into and include_stranded to get them, or choose other days", ledger.SpanOf(missed), r.Table)
}

// warnOfUnloaded tells of the stranded copies that a restore passes over.
func (a *tableArchive) warnOfUnloaded(f *report.Report, r Restore) {
	stranded := lists.Filter(a.ledger.Slices(ledger.Stranded), func(s ledger.Slice) bool { return r.Days.Contains(s.Period) })
	if len(stranded) == 0 || r.IncludeStranded {
		return
	}
	f.Warnings = append(f.Warnings, report.Notice{
		Summary: "leaves out the stranded copies of " + ledger.SpanOf(stranded),
		Detail:  "They may hold rows that exist nowhere else. A restore with into and include_stranded loads them.",
	})
}

// loadPlan is what a restore does with the slices that can be read.
type loadPlan struct {
	toLoad []ledger.Slice
	// reloaded days have all their rows in the table already.
	reloaded []period.Period
}

// planLoads compares the days that have rows in a table with no key. Such a day waits until all its files can be read.
func (a *tableArchive) planLoads(ctx context.Context, r Restore, ready []ledger.Slice) (loadPlan, error) {
	if !r.GoesBack() || len(ready) == 0 {
		return loadPlan{toLoad: ready}, nil
	}
	hot, err := a.surveyTarget(ctx, r)
	if err != nil {
		return loadPlan{}, err
	}
	var plan loadPlan
	var inDoubt []period.Period
	for _, day := range slices.Compact(ledger.PeriodsOf(ready)) {
		ofDay := lists.Filter(ready, func(s ledger.Slice) bool { return s.Period == day })
		if hot[day].rows == 0 {
			plan.toLoad = append(plan.toLoad, ofDay...)
			continue
		}
		verdict, err := a.verdictOn(ctx, hot[day], ofDay)
		switch {
		case errors.Is(err, bucket.ErrFrozen) && len(ofDay) < len(a.ledger.slicesOf(day, ledger.Purged, ledger.Cold)):
		case errors.Is(err, bucket.ErrFrozen):
			inDoubt = append(inDoubt, day)
		case err != nil:
			return loadPlan{}, err
		case verdict == archive.Reloaded:
			plan.reloaded = append(plan.reloaded, day)
		case verdict == archive.Ambiguous && a.table.LateRows != KeepBoth:
			inDoubt = append(inDoubt, day)
		default:
			plan.toLoad = append(plan.toLoad, ofDay...)
		}
	}
	if len(inDoubt) > 0 {
		return loadPlan{}, report.Problemf("Nothing is restored: %s has rows of %s that may be new versions of archived rows. Set key in its table block, "+
			`and those are not loaded; or late_rows = "keep_both", if they are all new rows; or restore into another table.`, r.Table, report.Span(inDoubt))
	}
	return plan, nil
}

// loadAll loads the slices that can be read. It gives the frozen ones that must first be compared with some of them.
func (a *tableArchive) loadAll(ctx context.Context, l *restoreRecord, plan loadPlan) (awaited []ledger.Slice, err error) {
	ctx, end := a.archive().Track(ctx, report.Restoring, plan.toLoad)
	defer end()
	for _, day := range plan.reloaded {
		if err := a.callRestored(ctx, day); err != nil {
			return nil, err
		}
	}
	uncompared := a.ledger.uncompared(plan.toLoad)
	if err := a.loadEach(ctx, l, ledger.Without(plan.toLoad, uncompared)); err != nil {
		return nil, err
	}
	err = a.compareEach(ctx, uncompared, func(compared []comparison) error {
		for _, c := range compared {
			if len(c.frozen) > 0 {
				awaited = append(ledger.Without(awaited, c.frozen), c.frozen...)
				continue
			}
			if err := a.load(ctx, l, c.slice, c.outdated); err != nil {
				return err
			}
		}
		return nil
	})
	return awaited, err
}

// fetchCurrent gives a slice's rows, less those with an outdated key, and their fingerprint.
func (a *tableArchive) fetchCurrent(ctx context.Context, slice ledger.Slice, outdated map[rowfile.Hash]bool) (*rowfile.File, ledger.Fingerprint, error) {
	file, _, err := a.fetch(ctx, slice)
	if err != nil || len(outdated) == 0 {
		return file, slice.Fingerprint, err
	}
	rest, err := without(file, withKeyIn(a.ledger.Key, func(key rowfile.Hash) bool { return outdated[key] }))
	if err != nil {
		return nil, ledger.Fingerprint{}, err
	}
	file, err = rowfile.Open(bytes.NewReader(rest.body), int64(len(rest.body)))
	return file, inLedger(rest.fingerprint), err
}

// requestThaw asks S3 for the frozen files of some slices, and returns Incomplete if there are any.
func (a *tableArchive) requestThaw(ctx context.Context, awaited []ledger.Slice, how archive.Retrieval) error {
	if len(awaited) == 0 {
		return nil
	}
	files, err := a.archive().List(ctx, "")
	if err != nil {
		return err
	}
	thaw, err := a.archive().SurveyThaw(ctx, awaited, files)
	if err != nil {
		return err
	}
	return thaw.Request(ctx, a.bucket, how)
}
