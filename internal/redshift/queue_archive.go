package redshift

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// queueArchive is the queue.Archive of a table in Redshift.
type queueArchive struct {
	table   *queueTable
	archive *tableArchive
	written map[ledger.RunID]redshiftsql.Source
}

func (q queueArchive) Files() archive.Archive { return q.archive.files() }

func (q queueArchive) Renames() string { return warehouseSieve{q.archive}.Renames() }

func (q queueArchive) PrepareSweep(ctx context.Context) error { return q.archive.dropWorkTables(ctx) }

// columnIn follows the subject column back through renames and retypes to what it is in a run's files.
func (q queueArchive) columnIn(ctx context.Context, run ledger.RunID) (redshiftsql.Column, queue.Fit, error) {
	if _, known := q.written[run]; !known {
		written, err := q.archive.asWritten(ctx, run)
		if err != nil {
			return redshiftsql.Column{}, queue.Unfit, err
		}
		q.written[run] = written
	}
	columns := q.written[run].Columns
	i, errAmbiguous := q.archive.findStored(columns, q.table.listed.Column)
	switch {
	case errAmbiguous != nil, i < 0 && q.mayHaveBeenExcluded(), i >= 0 && !columns[i].Type.NamesSubjects():
		return redshiftsql.Column{}, queue.Unfit, nil
	case i < 0:
		return redshiftsql.Column{}, queue.PredatesColumn, nil
	}
	return columns[i], queue.HasColumn, nil
}

// mayHaveBeenExcluded is also true if a column that was excluded has gone, as it may have become the subject column.
func (q queueArchive) mayHaveBeenExcluded() bool {
	a := q.archive
	return slices.ContainsFunc(a.everExcluded(), func(was sqlname.Identifier) bool {
		return cmp.Or(a.table.Source.Renamed[was], was) == q.table.listed.Column || a.mayHaveBeenRenamed(was)
	})
}

func (q queueArchive) Fit(ctx context.Context, slice ledger.Slice) (queue.Fit, error) {
	_, fit, err := q.columnIn(ctx, slice.Run)
	return fit, err
}

// matchIn is for a slice that has the column.
func (q queueArchive) matchIn(ctx context.Context, slice ledger.Slice) (redshiftsql.SubjectMatch, error) {
	column, _, err := q.columnIn(ctx, slice.Run)
	if err != nil {
		return redshiftsql.SubjectMatch{}, err
	}
	written, err := q.archive.sparingHeldIn(ctx, q.written[slice.Run], slice.Period)
	return redshiftsql.SubjectMatch{Source: written, Column: column.StoredAs, IsText: column.Type.IsText(), Subjects: q.table.subjects}, err
}

// Search reads a run through Spectrum once, and again only where a hold may keep a match.
func (q queueArchive) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]queue.Matches, error) {
	ctx, end := q.archive.files().Track(ctx, report.Searching, among)
	defer end()
	found := map[ledger.SliceID]queue.Matches{}
	for _, run := range q.archive.table.RowHolds.Group(among) {
		m, err := q.matchIn(ctx, run[0])
		if err != nil {
			return nil, err
		}
		all, err := q.archive.countMatchesInGlue(ctx, run, files, m.CountArchived)
		if err != nil {
			return nil, err
		}
		free, err := q.countFree(ctx, m, run, files, all)
		if err != nil {
			return nil, err
		}
		for id, rows := range free {
			found[id] = queue.Matches{Free: rows, Held: all[id] - rows}
		}
		archive.Advance(ctx, report.Searching, run...)
	}
	return found, nil
}

// countFree leaves out a slice with matches that Spectrum may judge otherwise than Redshift.
func (q queueArchive) countFree(ctx context.Context, m redshiftsql.SubjectMatch, run []ledger.Slice, files archive.Inventory, all map[ledger.SliceID]int64) (map[ledger.SliceID]int64, error) {
	if len(m.Holds) == 0 {
		return all, nil
	}
	free := maps.Clone(all)
	maps.DeleteFunc(free, func(_ ledger.SliceID, rows int64) bool { return rows > 0 })
	if m.MayMisjudgeHolds() {
		return free, nil
	}
	matching := lists.Filter(run, func(slice ledger.Slice) bool { return all[slice.SliceID] > 0 })
	counts, err := q.archive.countMatchesInGlue(ctx, matching, files, m.CountArchivedFree)
	maps.Copy(free, counts)
	return free, err
}

func (q queueArchive) Count(ctx context.Context, slice ledger.Slice) (queue.Matches, error) {
	m, err := q.matchIn(ctx, slice)
	if err != nil {
		return queue.Matches{}, err
	}
	rows, err := q.archive.onStage(ctx, "", slice, m.Source, redshiftsql.CountSubjectRows([]redshiftsql.SubjectMatch{m.OnStage()}))
	if err != nil {
		return queue.Matches{}, err
	}
	count, err := matchesOf(rows[0])
	return queue.Matches{Free: count.Free, Held: count.Spared}, err
}

func (q queueArchive) Remove(ctx context.Context, old ledger.Slice, free int64) (ledger.Slice, error) {
	a := q.archive
	a.logStep(ctx, "rewriting", a.source.Table, []period.Period{old.Period})
	m, err := q.matchIn(ctx, old)
	if err != nil {
		return old, err
	}
	sameRows, deletion := m.OnStage().Delete(free)
	rest, err := a.rewriteSlice(ctx, old, m.Source, free, sameRows, deletion)
	if err != nil {
		return old, q.unlessChanged(ctx, old, free, err)
	}
	totals, err := a.totalsWithoutArchived(ctx, old, free)
	if err != nil {
		return old, err
	}
	return rest, a.swap(ctx, rest.Run, []ledger.Slice{old.In(ledger.Superseded), rest}, totals)
}

// unlessChanged tells a rewrite that another pass has stopped, by forgetting a subject, from one that has failed.
func (q queueArchive) unlessChanged(ctx context.Context, slice ledger.Slice, counted int64, failure error) error {
	if errors.Is(failure, ledger.ErrOvertaken) {
		return failure
	}
	// If the slice cannot be counted either, the first error is the one to show.
	if now, err := q.Count(ctx, slice); err == nil && now.Free != counted {
		return queue.ErrRequestsChanged
	}
	return failure
}

func (q queueArchive) RecordKept(ctx context.Context, slice ledger.Slice, key queue.SliceKey) error {
	m, err := q.matchIn(ctx, slice)
	if err != nil {
		return err
	}
	record := q.table.site.progress.statements.RecordKept(string(key), redshiftsql.SubjectColumn{Table: m.OnStage().Table, Column: m.Column, IsText: m.IsText})
	return warehouse.RetryConflicts(ctx, func() error {
		_, err := q.archive.onStage(ctx, "", slice, m.Source, record...)
		return err
	})
}

func (q queueArchive) CountByPeriod(ctx context.Context) (map[period.Period]int64, error) {
	total := map[period.Period]int64{}
	for _, m := range q.table.hot {
		counts, err := q.archive.surveyMatches(ctx, m.Source, m.SurveyUnspared)
		if err != nil {
			return nil, err
		}
		for p, rows := range counts {
			total[p] += rows
		}
	}
	return total, nil
}

func (q queueArchive) CountHot(ctx context.Context, p period.Period) (int64, error) {
	return q.archive.countHotIn(ctx, p)
}
