package rds

import (
	"context"
	"fmt"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
)

// queueArchive is the queue.Archive of a table in a database.
type queueArchive struct {
	table   queueTable
	archive *tableArchive
}

func (q queueArchive) Files() archive.Archive { return q.archive.archive() }

func (q queueArchive) Renames() string { return fmt.Sprintf("%q", q.table.listed.Previous) }

func (q queueArchive) PrepareSweep(ctx context.Context) error { return q.archive.saveMarker(ctx) }

func (q queueArchive) matchIn(file *rowfile.File) ValueMatch {
	column, _ := q.table.columnAmong(file.Columns)
	return ValueMatch{Selection: Selection{Description: q.table.deleter.match.Description}, Values: []ColumnValues{{Column: column, Subjects: &q.table.subjects}}}
}

// each downloads a slice, sends its free matches and counts them all.
func (q queueArchive) each(ctx context.Context, slice ledger.Slice, receive rowfile.Receiver) (matches queue.Matches, err error) {
	a := q.archive
	file, isHeld, err := a.fetchWithHeld(ctx, slice)
	if err != nil {
		return matches, err
	}
	matches.Similar, err = a.matchSlice(ctx, q.matchIn(file), slice, file, func(row rowfile.Row) error {
		if isHeld(row) {
			matches.Held++
			return nil
		}
		matches.Free++
		return receive(row)
	})
	return matches, err
}

func (q queueArchive) Count(ctx context.Context, slice ledger.Slice) (queue.Matches, error) {
	return q.each(ctx, slice, func(rowfile.Row) error { return nil })
}

func (q queueArchive) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]queue.Matches, error) {
	found := map[ledger.SliceID]queue.Matches{}
	readable := lists.Filter(among, files.IsReadable)
	ctx, end := q.archive.archive().Track(ctx, report.Searching, readable)
	defer end()
	for _, slice := range readable {
		matches, err := q.Count(ctx, slice)
		if err != nil {
			return nil, err
		}
		found[slice.SliceID] = matches
		archive.Advance(ctx, report.Searching, slice)
	}
	return found, nil
}

func (q queueArchive) Remove(ctx context.Context, old ledger.Slice, free int64) (ledger.Slice, error) {
	a := q.archive
	a.log.InfoContext(ctx, "rewriting", "client", a.client.Client, "table", a.table.Name.String(), "day", old.Period.String())
	done, err := a.rewriteWithout(ctx, old, free, func(receive rowfile.Receiver) error {
		matches, err := q.each(ctx, old, receive)
		if err == nil && matches.Free != free {
			return queue.ErrRequestsChanged
		}
		return err
	})
	if err != nil {
		return old, err
	}
	return done.next, a.swap(ctx, []rewritten{done}, done.uncount)
}

func (q queueArchive) RecordKept(ctx context.Context, slice ledger.Slice, key queue.SliceKey) error {
	file, _, err := q.archive.fetch(ctx, slice)
	if err != nil {
		return q.Files().UnlessOvertaken(ctx, err)
	}
	return q.table.site.progress.RecordKept(ctx, key, q.matchIn(file), file)
}

func (q queueArchive) CountByPeriod(ctx context.Context) (map[period.Period]int64, error) {
	return q.table.deleter.countByDay(ctx)
}

func (q queueArchive) CountHot(ctx context.Context, day period.Period) (rows int64, err error) {
	all := q.table.deleter.match.Selection
	all.Holds = nil
	all.Obstacles = nil
	counts, err := q.archive.source.Survey(ctx, all, day, day.Next())
	for _, count := range counts {
		rows += count.Rows
	}
	return rows, err
}
