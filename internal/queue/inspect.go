package queue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// outlook is what a pass would find.
type outlook struct {
	state
	rule   Rule
	tables []work
	frozen retrieval
	// faults are those of tables that could not be looked at.
	faults []error
	// tally is counted only if no rows are to go, since it is of the tables as they are.
	tally Tally
}

// Inspect reports what Apply would do. It reads only the slices that have not been searched for the same subjects.
// If it returns a Problem or an InputError about some tables, it has reported on the others.
func (p Pass) Inspect(ctx context.Context, f *report.Report) error {
	_, err := p.inspect(ctx, f, archive.SearchReadable)
	return err
}

// outline is Inspect without reading any archived row, and so without the number of archived matches.
func (p Pass) outline(ctx context.Context, f *report.Report) error {
	_, err := p.inspect(ctx, f, archive.SearchNothing)
	return err
}

// idleNoteEvery spares frequent runs a write each. It is far shorter than any complete_within.
const idleNoteEvery = time.Hour

// watch is outline for a real run. One that finds no work notes that, or the next request would seem to have waited since the last.
func (p Pass) watch(ctx context.Context, f *report.Report) error {
	o, err := p.inspect(ctx, f, archive.SearchNothing)
	if err != nil || len(f.Pending) > 0 {
		return err
	}
	last, err := readNote[event](o.notes, passNote)
	if err != nil || last.At.IsZero() || p.Now.Sub(last.At) < idleNoteEvery {
		return err
	}
	return p.notePass(ctx, o.notes)
}

func (p Pass) inspect(ctx context.Context, f *report.Report, depth archive.SearchDepth) (outlook, error) {
	o, err := p.look(ctx, depth)
	if err != nil {
		return o, err
	}
	o.describe(f)
	if input, found := lists.Find(o.faults, func(err error) bool { return report.IgnoreInputError(err) == nil }); found {
		return o, input
	}
	return o, report.AsProblem(lists.Map(o.faults, error.Error))
}

func (p Pass) look(ctx context.Context, depth archive.SearchDepth) (o outlook, err error) {
	o.rule = p.Rule
	o.state, err = p.readState(ctx)
	if err != nil {
		return o, err
	}
	through := o.Highest
	if o.New > 0 {
		through = o.lastBatch + 1
	}
	o.tables, o.faults, err = p.lookAtTables(ctx, through, o.notes, depth)
	if err != nil {
		return o, err
	}
	if err := p.checkSize(o.Census); err != nil {
		o.faults = append(o.faults, err)
	}
	o.frozen, err = p.retrievalOf(o.tables, o.notes)
	if err != nil || o.Highest == 0 || len(o.faults) > 0 || slices.ContainsFunc(o.tables, work.isDue) {
		return o, err
	}
	o.tally, err = p.tally(ctx, o.tables, o.Census)
	return o, err
}

func (p Pass) lookAtTables(ctx context.Context, through Batch, stored notes, depth archive.SearchDepth) (all []work, faults []error, err error) {
	tables, referrers, err := p.order(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, table := range tables {
		err := p.Site.Read(ctx, table, Subjects{AreRequested: true}, func(target Target) error {
			if through == 0 {
				all = append(all, work{Listed: table, isAdopting: target.IsAdopting})
				return nil
			}
			w, err := findWork(ctx, table, target, through, stored, depth)
			if err != nil {
				return err
			}
			w.freesReferred = slices.ContainsFunc(append(all, w), func(child work) bool {
				return child.hotRows() > 0 && slices.Contains(referrers[table.Table], child.Table)
			})
			all = append(all, w)
			return nil
		})
		switch {
		case NeedsRepair(err):
			faults = append(faults, err)
		case endsPass(ctx, err):
			return nil, nil, fmt.Errorf("counting the subjects' rows of %s: %w", table.Table, err)
		case err != nil:
			faults = append(faults, fmt.Errorf("counting the subjects' rows of %s: %w", table.Table, err))
		}
	}
	if len(lists.Reject(faults, NeedsRepair)) > 0 {
		return nil, nil, failures(faults)
	}
	return all, faults, nil
}

// tally makes no call if every subject is complete and has no row.
func (p Pass) tally(ctx context.Context, all []work, census Census) (Tally, error) {
	if census.Open == 0 && completionOf(all, census.Highest).isTotal() {
		return Tally{}, nil
	}
	for i, w := range all {
		if w.archived == nil {
			continue
		}
		var err error
		all[i].lockedFiles, err = w.archived.archive.Files().CountLockedFiles(ctx)
		if err != nil {
			return Tally{}, err
		}
	}
	return p.Progress.Tally(ctx, completionOf(all, census.Highest))
}

// blockers is empty while every request is and stays complete. A mark may then still count the held rows of one that was withdrawn.
func (o outlook) blockers() []report.Notice {
	if o.New+o.Open+o.tally.Unsettled == 0 && len(o.faults) == 0 && !slices.ContainsFunc(o.tables, work.isDue) {
		return nil
	}
	return blockersOf(o.tables)
}

// isDue reports whether an apply has something to do in the table.
func (w work) isDue() bool {
	return w.hotRows() > 0 || w.archived != nil && len(w.archived.found)+len(w.archived.unread) > 0
}
