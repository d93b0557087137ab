package redshift

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

// sliceFilter finds and removes the archived rows that meet a condition and lie before a day, and spares those that a row hold keeps.
type sliceFilter struct {
	archive *tableArchive
	where   condition.Checked
	// columns are those that the condition names.
	columns []sqlname.Identifier
	before  period.Period
	byRun   map[ledger.RunID]redshiftsql.Filter
}

var errUnfit = errors.New("the files lack a column of the condition")

// in follows each column back through renames and retypes to what it is in a run's files.
func (f sliceFilter) in(ctx context.Context, run ledger.RunID) (redshiftsql.Filter, error) {
	if filter, known := f.byRun[run]; known {
		return filter, nil
	}
	written, err := f.archive.asWritten(ctx, run)
	if err != nil {
		return redshiftsql.Filter{}, err
	}
	filter := redshiftsql.Filter{Written: written, Where: f.where, Columns: map[sqlname.Identifier]redshiftsql.Column{}, Before: f.before}
	for _, name := range f.columns {
		i, errAmbiguous := f.archive.findStored(written.Columns, name)
		if errAmbiguous != nil || i < 0 || !f.isAlike(written.Columns[i], name) {
			return redshiftsql.Filter{}, errUnfit
		}
		filter.Columns[name] = written.Columns[i]
	}
	f.byRun[run] = filter
	return filter, nil
}

// of adds the row holds on a slice's period to the filter of its run.
func (f sliceFilter) of(ctx context.Context, slice ledger.Slice) (redshiftsql.Filter, error) {
	filter, err := f.in(ctx, slice.Run)
	if err != nil {
		return filter, err
	}
	filter.Written, err = f.archive.sparingHeldIn(ctx, filter.Written, slice.Period)
	return filter, err
}

// isAlike reports whether a condition on a hot column means the same for a stored one.
func (f sliceFilter) isAlike(stored redshiftsql.Column, name sqlname.Identifier) bool {
	hot, found := lists.Find(f.archive.source.AllColumns(), func(c redshiftsql.Column) bool { return c.Name.Folded() == name })
	return found && redshiftsql.KindOf(hot.Type.String()) == redshiftsql.KindOf(stored.Type.String())
}

// Unfit picks the slices whose files cannot say whether a row matches.
func (f sliceFilter) Unfit(ctx context.Context, among []ledger.Slice) (unfit []ledger.Slice, err error) {
	if len(f.columns) == 0 {
		return nil, nil
	}
	for _, run := range ledger.ByRun(among) {
		_, err := f.in(ctx, run[0].Run)
		switch {
		case errors.Is(err, errUnfit):
			unfit = append(unfit, run...)
		case err != nil:
			return nil, err
		}
	}
	return unfit, nil
}

// Search counts the rows that may match in each slice that Spectrum can read.
func (f sliceFilter) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]int64, error) {
	ctx, end := f.archive.files().Track(ctx, report.Searching, among)
	defer end()
	matches := map[ledger.SliceID]int64{}
	for _, run := range f.archive.table.RowHolds.Group(among) {
		filter, err := f.of(ctx, run[0])
		if err != nil {
			return nil, err
		}
		counts, err := f.archive.countMatchesInGlue(ctx, run, files, filter.CountArchived)
		if err != nil {
			return nil, err
		}
		maps.Copy(matches, counts)
		archive.Advance(ctx, report.Searching, run...)
	}
	return matches, nil
}

// Count loads a slice, and counts its matches.
func (f sliceFilter) Count(ctx context.Context, slice ledger.Slice) (int64, error) {
	filter, err := f.of(ctx, slice)
	if err != nil {
		return 0, err
	}
	rows, err := f.archive.onStage(ctx, "", slice, filter.Written, filter.CountStaged())
	if err != nil {
		return 0, err
	}
	return rows[0].Int(0)
}

// Remove replaces a slice with one that lacks the matches, unless there are more than the limit.
func (f sliceFilter) Remove(ctx context.Context, old ledger.Slice, limit int64) (ledger.Slice, error) {
	matches, err := f.Count(ctx, old)
	if err != nil || matches == 0 {
		return old, err
	}
	if matches > limit {
		return old, ttl.ErrMoreMatches
	}
	if err := f.archive.lowerTotalsByArchived(ctx, old, matches); err != nil {
		return old, err
	}
	rest, err := f.replace(ctx, old, matches, func(old, _ ledger.Slice) ledger.Slice { return old.In(ledger.Superseded) })
	if err != nil {
		return old, err
	}
	return rest, nil
}

// replace swaps a slice that has so many matches for one without them. The old one becomes what retire gives.
func (f sliceFilter) replace(ctx context.Context, old ledger.Slice, matches int64, retire func(old, rest ledger.Slice) ledger.Slice) (ledger.Slice, error) {
	a := f.archive
	a.logStep(ctx, "rewriting", a.source.Table, []period.Period{old.Period})
	filter, err := f.of(ctx, old)
	if err != nil {
		return old, err
	}
	rest, err := a.rewriteSlice(ctx, old, filter.Written, matches, filter.DeleteStaged(matches)...)
	if err != nil {
		return old, f.unlessChanged(ctx, old, matches, err)
	}
	if err := a.swap(ctx, rest.Run, []ledger.Slice{retire(old, rest), rest}, nil); err != nil {
		return old, err
	}
	return rest, a.dropWorkTables(ctx)
}

// unlessChanged tells a rewrite that a change of the subquery's result has stopped from one that has failed.
func (f sliceFilter) unlessChanged(ctx context.Context, slice ledger.Slice, counted int64, failure error) error {
	if _, hasSubquery := f.where.Subquery(redshiftsql.Dialect); !hasSubquery || errors.Is(failure, ledger.ErrOvertaken) {
		return failure
	}
	if matches, err := f.Count(ctx, slice); err == nil && matches != counted {
		return ttl.ErrMoreMatches
	}
	return failure
}

// matchCounter builds the statement that gives the partition values, the rows and the matches of some periods of a run.
type matchCounter func(run string, periods []period.Period) redshiftsql.Statement

// countMatchesInGlue believes Spectrum only where it has read every row, since it skips files and partitions with no error.
// It leaves out the other slices of the run.
func (a *tableArchive) countMatchesInGlue(ctx context.Context, run []ledger.Slice, files archive.Inventory, count matchCounter) (map[ledger.SliceID]int64, error) {
	readable := lists.Filter(run, func(slice ledger.Slice) bool { return slice.State.IsRegistered() && files.IsReadable(slice) })
	if len(readable) == 0 {
		return nil, nil
	}
	periods := ledger.PeriodsOf(readable)
	rows, err := a.queryByPeriod(ctx, count(string(run[0].Run), periods), periods)
	if _, unreadable := errors.AsType[*warehouse.StatementError](err); err != nil && !unreadable {
		return nil, err
	}
	matches := map[ledger.SliceID]int64{}
	for _, slice := range readable {
		row := rows[slice.Period]
		if row == nil || row[0] != fmt.Sprint(slice.Fingerprint.Rows) {
			continue
		}
		matches[slice.SliceID], err = row.Int(1)
		if err != nil {
			return nil, err
		}
	}
	return matches, nil
}
