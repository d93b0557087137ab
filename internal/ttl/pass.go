package ttl

import (
	"context"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
)

// Pass is one plan or apply of a rule. A row matches if it has a plausible time before the cutoff, and meets the condition.
// One that a row hold keeps never does.
type Pass struct {
	Rule Rule
	// Before is the first day whose rows stay.
	Before period.Period
	Table  Table
	// Archive is nil for a table that has none.
	Archive Archive
}

// Table is an engine's hot table, with the rule's condition.
type Table interface {
	// Count gives, for each day before a cutoff, the rows that meet the condition. It also counts those that belong to no day.
	Count(ctx context.Context, before period.Period) (map[period.Period]int64, archive.Unplaced, error)
	// Subquery sums up the result of the condition's subquery. It is called only if there is one.
	Subquery(ctx context.Context) (archive.Subquery, error)
	// CheckMayDelete refuses a delete with a hazard that is not accepted.
	CheckMayDelete(ctx context.Context) error
	// Delete removes the matches of some days, in bounded transactions that each check the hazards again.
	// It takes no more rows than were counted, and returns report.Incomplete if it must leave some.
	Delete(ctx context.Context, days []Day) (int64, error)
}

// Day is the number of a day's matching hot rows.
type Day struct {
	Period period.Period
	Rows   int64
}

// Archive is an engine's archive of the table.
type Archive interface {
	Files() archive.Archive
	// Renames spells what the engine was told of renamed and dropped columns.
	Renames() string
	// Unfit picks the slices that lack the time column or a column of the condition, or have it with values of another kind.
	Unfit(ctx context.Context, among []ledger.Slice) ([]ledger.Slice, error)
	// Search gives at least the number of matches of each intact slice that a plan can read. It leaves out the others.
	Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]int64, error)
	// Count gives the number of matches of any slice whose files are not frozen, or have been retrieved.
	Count(ctx context.Context, slice ledger.Slice) (int64, error)
	// Remove replaces a slice with one that lacks the matches, once old = new + removed is proved. It gives the slice that then has
	// the rest, which is not kept if there is no rest. With more matches than the limit it changes nothing, and returns ErrMoreMatches.
	Remove(ctx context.Context, slice ledger.Slice, limit int64) (rest ledger.Slice, err error)
	// CountHot counts all the hot rows of one of the archive's periods.
	CountHot(ctx context.Context, p period.Period) (int64, error)
	// CountHeld counts the hot rows before a day that would match but for the row holds.
	CountHeld(ctx context.Context, before period.Period) (int64, error)
	// Searched reads the marks that SetSearched has stored.
	Searched(ctx context.Context) ([]archive.Mark, error)
	SetSearched(ctx context.Context, marks []archive.Mark) error
}

// ErrMoreMatches is the outcome of a removal that finds more rows than were counted.
const ErrMoreMatches = report.Incomplete("More rows match now than were counted, as rows have arrived or the subquery's result has changed. The next apply or run counts them again.")

// Inspect reports what Apply would do. It reads only those slices that have not been searched for the same rows.
func (p Pass) Inspect(ctx context.Context, f *report.Report) error {
	return p.inspect(ctx, f, archive.SearchReadable)
}

// Inspection is Pass.Inspect, or what stands for it in a run.
type Inspection func(Pass, context.Context, *report.Report) error

// InspectionFor gives the one that suits a run.
func InspectionFor(scope runner.Scope) Inspection {
	switch {
	case !scope.DryRun:
		return Pass.watch
	case scope.ReadsNoArchive:
		return Pass.outline
	}
	return Pass.Inspect
}

// outline is Inspect without reading any archived row, and so without the number of archived matches.
func (p Pass) outline(ctx context.Context, f *report.Report) error {
	return p.inspect(ctx, f, archive.SearchNothing)
}

// watch is Inspect for a real run. That also marks the rewritten slices, since an outline cannot tell them from overdue ones.
func (p Pass) watch(ctx context.Context, f *report.Report) error {
	w, err := p.findWork(ctx, archive.SearchReadable)
	if err != nil {
		return err
	}
	w.rewritten = nil
	w.describe(f)
	return p.check(ctx, w)
}

func (p Pass) inspect(ctx context.Context, f *report.Report, depth archive.SearchDepth) error {
	w, err := p.findWork(ctx, depth)
	if err != nil {
		return err
	}
	w.describe(f)
	return p.check(ctx, w)
}

func (p Pass) check(ctx context.Context, w work) error {
	if err := p.Rule.checkSize(w.rows()); err != nil {
		return err
	}
	if len(w.days) == 0 {
		return nil
	}
	return p.Table.CheckMayDelete(ctx)
}

// Apply deletes every match that it can reach. It returns report.Incomplete if it awaits files, or if rows changed under it.
func (p Pass) Apply(ctx context.Context) error {
	w, err := p.findWork(ctx, archive.SearchAll)
	if err != nil {
		return err
	}
	if err := p.check(ctx, w); err != nil {
		return err
	}
	d := deletion{pass: p, work: w}
	return d.run(ctx)
}
