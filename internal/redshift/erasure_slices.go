package redshift

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// sliceEraser is the erasure.Archive of a table in a warehouse.
type sliceEraser struct{ *eraser }

func (r sliceEraser) Files() archive.Archive { return r.archive.files() }

func (r sliceEraser) PrepareSweep(ctx context.Context) error { return r.archive.dropWorkTables(ctx) }

// runMatch is a run's columns, and the match in terms of its files. The match is nil if no row of them can meet it.
type runMatch struct {
	redshiftsql.Source
	match       redshiftsql.Match
	lacksColumn bool
}

// stagedWithHolds is for counting and deleting the free matches. Staged alone has no holds, since what is unloaded must include the held rows.
func (m runMatch) stagedWithHolds() redshiftsql.Source {
	staged := m.Staged()
	staged.Holds = m.Holds
	return staged
}

// matchIn follows each column back through renames and retypes to the name and type that it has in a run's files.
func (r *eraser) matchIn(ctx context.Context, run ledger.RunID) (runMatch, error) {
	written, err := r.archive.asWritten(ctx, run)
	if err != nil {
		return runMatch{}, err
	}
	var match redshiftsql.Match
	stored := written.Staged().Columns
	for _, name := range slices.Sorted(maps.Keys(r.erasure.Match)) {
		i, err := r.archive.findStored(stored, name)
		if err != nil {
			return runMatch{}, err
		}
		if i < 0 {
			return runMatch{Source: written, lacksColumn: true}, nil
		}
		stored[i].Type = written.Columns[i].Type
		condition, err := redshiftsql.NewCondition(stored[i], r.values[name])
		if errors.Is(err, redshiftsql.ErrUnmatchable) {
			return runMatch{}, report.InputErrorf(ArgMatch, "in the files of run %s, %w", run, err)
		}
		// Any other error is about a value that the run's older type could not hold, and that the condition leaves out.
		if condition.IsEmpty() {
			return runMatch{Source: written}, nil
		}
		match = append(match, condition)
	}
	return runMatch{Source: written, match: match}, nil
}

// findStored gives the position of a column among a run's, or -1. A dropped one stands only for itself.
func (a *tableArchive) findStored(stored []redshiftsql.Column, name sqlname.Identifier) (int, error) {
	source := a.table.Source
	isNamed := func(c redshiftsql.Column) bool {
		return strings.EqualFold(string(cmp.Or(source.Renamed[c.StoredAs], c.StoredAs)), string(name))
	}
	isLive := func(c redshiftsql.Column) bool { return isNamed(c) && !slices.Contains(source.Dropped, c.StoredAs) }
	if i := slices.IndexFunc(stored, isLive); i >= 0 {
		if j := slices.IndexFunc(stored[i+1:], isLive); j >= 0 {
			return -1, report.InputErrorf(ArgMatch, "some files have both %s and %s, which now share the name %s: add the one that was replaced to dropped_columns",
				stored[i].StoredAs, stored[i+1+j].StoredAs, name)
		}
		return i, nil
	}
	i := slices.IndexFunc(stored, isNamed)
	if i >= 0 && slices.ContainsFunc(a.source.Columns, func(c redshiftsql.Column) bool { return c.Name.Folded() == name }) {
		return -1, report.InputErrorf(ArgMatch, `some files have only a dropped column that was also named %[1]s, and it may mean something else. `+
			`Give that one its own name with renamed_columns = { %[2]q = "%[1]s_old" }, and erase by each name in turn`, name, string(stored[i].StoredAs))
	}
	return i, nil
}

// Search reads what Spectrum can.
func (r sliceEraser) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (erasure.Found, error) {
	ctx, end := r.archive.files().Track(ctx, report.Searching, among)
	defer end()
	found := erasure.Found{Matches: map[ledger.SliceID]int64{}}
	for _, run := range ledger.ByRun(among) {
		written, err := r.matchIn(ctx, run[0].Run)
		if err != nil {
			return found, err
		}
		r.written[run[0].Run] = written
		switch {
		case written.lacksColumn:
			found.Lacking = append(found.Lacking, run...)
		case written.match != nil:
			if err := r.searchRun(ctx, &found, run, files); err != nil {
				return found, err
			}
		}
		archive.Advance(ctx, report.Searching, run...)
	}
	r.unread = found.Unread
	return found, r.checkFindable(found.Lacking)
}

func (r sliceEraser) searchRun(ctx context.Context, found *erasure.Found, run []ledger.Slice, files archive.Inventory) error {
	written := r.written[run[0].Run]
	counts, err := r.archive.countMatchesInGlue(ctx, run, files, func(run string, periods []period.Period) redshiftsql.Statement {
		return written.CountArchivedMatches(written.match, run, periods)
	})
	if err != nil {
		return err
	}
	for _, slice := range run {
		switch matches, wasRead := counts[slice.SliceID]; {
		case !wasRead:
			found.Unread = append(found.Unread, slice)
		case matches > 0:
			found.Matches[slice.SliceID] = matches
		}
	}
	return nil
}

// Count loads the slice.
func (r sliceEraser) Count(ctx context.Context, slice ledger.Slice) (erasure.SliceCount, error) {
	written := r.written[slice.Run]
	rows, err := r.archive.onStage(ctx, "", slice, written.Source, written.Staged().CountMatches(written.match, nil))
	if err != nil {
		return erasure.SliceCount{}, err
	}
	matches, err := rows[0].Int(0)
	return erasure.SliceCount{Matches: matches}, err
}

func (r sliceEraser) sparingHeldIn(ctx context.Context, slice ledger.Slice) (written runMatch, err error) {
	written = r.written[slice.Run]
	written.Source, err = r.archive.sparingHeldIn(ctx, written.Source, slice.Period)
	return written, err
}

func (r sliceEraser) SearchFree(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]int64, error) {
	free := map[ledger.SliceID]int64{}
	for _, group := range r.archive.table.RowHolds.Group(among) {
		written, err := r.sparingHeldIn(ctx, group[0])
		if err != nil {
			return nil, err
		}
		counts, err := r.archive.countMatchesInGlue(ctx, group, files, func(run string, periods []period.Period) redshiftsql.Statement {
			return written.CountArchivedFreeMatches(written.match, run, periods)
		})
		if err != nil {
			return nil, err
		}
		maps.Copy(free, counts)
	}
	return free, nil
}

// CountFree loads the slice.
func (r sliceEraser) CountFree(ctx context.Context, slice ledger.Slice) (int64, error) {
	written, err := r.sparingHeldIn(ctx, slice)
	if err != nil {
		return 0, err
	}
	rows, err := r.archive.onStage(ctx, "", slice, written.Source, written.stagedWithHolds().CountMatches(written.match, nil))
	if err != nil {
		return 0, err
	}
	return rows[0].Int(1)
}

func (r sliceEraser) Remove(ctx context.Context, old ledger.Slice, matches int64, record *erasure.Record) error {
	written, err := r.sparingHeldIn(ctx, old)
	if err != nil {
		return err
	}
	r.archive.logStep(ctx, "erasing", r.archive.source.Table, []period.Period{old.Period})
	replacement, err := r.archive.rewriteSlice(ctx, old, written.Source, matches, written.stagedWithHolds().DeleteMatches(written.match, nil, matches)...)
	if err != nil {
		return err
	}
	if err := r.archive.lowerTotalsByArchived(ctx, old, matches); err != nil {
		return err
	}
	*record = record.AfterRewrite(old, replacement, matches)
	return r.archive.swap(ctx, replacement.Run, []ledger.Slice{old.In(ledger.Superseded), replacement}, ErasureRecord{*record})
}
