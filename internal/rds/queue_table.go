package rds

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// queueTable is the queue.Table of a table in a database.
type queueTable struct {
	site     queueSite
	listed   queue.Listed
	subjects Subjects
	column   rowfile.Column
	deleter  matchDeleter
}

// sparing gives the deleter of the matches outside some more days.
func (t queueTable) sparing(waiting []period.Range) matchDeleter {
	d := t.deleter
	d.match.Spared = slices.Concat(d.match.Spared, waiting)
	return d
}

func (t queueTable) Count(ctx context.Context, waiting []period.Range) (queue.HotMatches, error) {
	count, err := t.sparing(waiting).count(ctx)
	matches := queue.HotMatches{Free: count.Free, Spared: count.Spared, Referred: count.Referred}
	if count.All() > 0 {
		matches.Places = []queue.Place{placeOf(t.listed.Table, t.column)}
	}
	return matches, err
}

// CheckMayDelete has nothing to add to the checks of newMatchDeleter.
func (queueTable) CheckMayDelete(context.Context) error { return nil }

func (t queueTable) Delete(ctx context.Context, waiting []period.Range) (deleted int64, err error) {
	d := t.sparing(waiting)
	d.session.log.InfoContext(ctx, "deleting", "client", d.session.client.Client, "table", t.listed.Table.String())
	if err := d.lowerTotals(ctx); err != nil {
		return 0, err
	}
	_, err = d.deleteAll(ctx, func(_ Tx, rows int64) error {
		deleted += rows
		return nil
	})
	return deleted, err
}

func (d matchDeleter) countByDay(ctx context.Context) (map[period.Period]int64, error) {
	if err := d.match.checkDated(); err != nil {
		return nil, err
	}
	return d.session.source.CountMatchesByDay(ctx, d.match)
}

func (m ValueMatch) checkDated() error {
	if m.Parent != nil || m.Time.Name != "" {
		return nil
	}
	return report.Problemf("The erasure from %s cannot tell the periods of its hot rows, which a hold or a copy makes it need: its time column, or a table or column of its time_from, is gone.", m.Name)
}

// lowerTotals comes before the delete, since a total that is too low only costs a comparison.
func (d matchDeleter) lowerTotals(ctx context.Context) error {
	if d.archive == nil || len(d.archive.ledger.Totals) == 0 {
		return nil
	}
	byDay, err := d.countByDay(ctx)
	if err != nil {
		return err
	}
	return d.archive.transact(ctx, func(h *head) { h.Totals = h.Totals.Less(byDay) }, nil, nil)
}

func (t queueTable) Elsewhere(ctx context.Context) (found []queue.Unreached, err error) {
	a := t.deleter.archive
	if a == nil {
		return nil, nil
	}
	for _, r := range a.ledger.Restores {
		isCounted := slices.ContainsFunc(found, func(u queue.Unreached) bool { return u.Table == r.Into })
		if r.GoesBack() || isCounted || t.site.queue.Lists(r.Into) {
			continue
		}
		other, err := t.countElsewhere(ctx, r.Into)
		if err != nil {
			return nil, err
		}
		if other.Rows > 0 {
			found = append(found, other)
		}
	}
	return found, nil
}

// countElsewhere finds no match in a table that is gone, or that lacks the column.
func (t queueTable) countElsewhere(ctx context.Context, name sqlname.Relation) (queue.Unreached, error) {
	source := t.site.session.source
	live, err := source.Describe(ctx, name)
	column, found := t.columnAmong(live.Columns)
	if err != nil || !found || KindOf(column) == 0 {
		return queue.Unreached{}, err
	}
	count, err := source.CountMatches(ctx, ValueMatch{Selection: Selection{Description: live}, Values: []ColumnValues{{Column: column, Subjects: &t.subjects}}})
	return queue.Unreached{Place: placeOf(name, column), Rows: count.All(), Remedy: erasure.RestoredRemedy}, err
}

// columnAmong finds the subject column by its name, or else by a former one.
func (t queueTable) columnAmong(columns []rowfile.Column) (rowfile.Column, bool) {
	for _, name := range append([]sqlname.Identifier{t.listed.Column}, t.listed.Previous...) {
		if i := rowfile.Index(columns, string(name)); i >= 0 {
			return columns[i], true
		}
	}
	return rowfile.Column{}, false
}

// queueArchive is the queue.Archive of a table in a database.
type queueArchive struct {
	table   queueTable
	archive *tableArchive
}

func (q queueArchive) Files() archive.Archive { return q.archive.archive() }

func (q queueArchive) Renames() string { return fmt.Sprintf("%q", q.table.listed.Previous) }

func (q queueArchive) PrepareSweep(ctx context.Context) error { return q.archive.saveMarker(ctx) }

// Fit cannot tell a renamed column from a new one. So files that lack it are unfit if they have one that the table has lost,
// unless the configuration says what the column was called.
func (q queueArchive) Fit(ctx context.Context, slice ledger.Slice) (queue.Fit, error) {
	a := q.archive
	r, err := a.readReceipt(ctx, a.at, slice.SliceID)
	if archive.IsLost(err) { // The archive's upkeep writes it again.
		return queue.Unfit, nil
	}
	if err != nil {
		return queue.Unfit, err
	}
	listed := q.table.listed
	column, found := q.table.columnAmong(r.Columns)
	isLost := func(name sqlname.Identifier) bool {
		return rowfile.Index(q.table.deleter.match.Columns, string(name)) < 0
	}
	candidates := slices.Concat(identifiersOf(lists.Filter(r.Columns, func(c rowfile.Column) bool { return KindOf(c) != 0 })), a.ledger.Excluded)
	switch {
	case found && KindOf(column) != 0:
		return queue.HasColumn, nil
	case found, a.ledger.Excluded.Has(listed.Column), slices.ContainsFunc(listed.Previous, a.ledger.Excluded.Has):
		return queue.Unfit, nil
	case listed.Previous == nil && slices.ContainsFunc(candidates, isLost):
		return queue.Unfit, nil
	}
	return queue.PredatesColumn, nil
}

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
	err = a.source.MatchFile(ctx, q.matchIn(file), file, func(row rowfile.Row) error {
		if isHeld(row) {
			matches.Held++
			return nil
		}
		matches.Free++
		return receive(row)
	})
	if err != nil {
		return matches, fmt.Errorf("searching %s%s: %w", a.at, rowsPath(slice.SliceID), err)
	}
	return matches, nil
}

func (q queueArchive) Count(ctx context.Context, slice ledger.Slice) (queue.Matches, error) {
	return q.each(ctx, slice, func(rowfile.Row) error { return nil })
}

func (q queueArchive) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]queue.Matches, error) {
	found := map[ledger.SliceID]queue.Matches{}
	for _, slice := range lists.Filter(among, files.IsReadable) {
		matches, err := q.Count(ctx, slice)
		if err != nil {
			return nil, err
		}
		found[slice.SliceID] = matches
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
