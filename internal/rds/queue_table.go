package rds

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// queueTable is the queue.Table of a table in a database.
type queueTable struct {
	site     queueSite
	listed   queue.Listed
	subjects Subjects
	// live are all the columns of the table, and column is that of the subjects.
	live    []rowfile.Column
	column  rowfile.Column
	deleter matchDeleter
}

// sparing gives the deleter of the matches outside some more days.
func (t queueTable) sparing(waiting []period.Range) matchDeleter {
	d := t.deleter
	d.match.Spared = slices.Concat(d.match.Spared, waiting)
	return d
}

func (t queueTable) Count(ctx context.Context, waiting []period.Range) (queue.HotMatches, error) {
	count, err := t.sparing(waiting).count(ctx)
	matches := queue.HotMatches{Free: count.Free, Spared: count.Spared, Referred: count.Referred, Similar: count.Similar}
	if count.All()+count.Similar > 0 {
		matches.Places = []queue.Place{placeOf(t.listed.Table, t.column)}
	}
	return matches, err
}

func (t queueTable) Delete(ctx context.Context, waiting []period.Range) (deleted int64, err error) {
	d := t.sparing(waiting)
	d.session.log.InfoContext(ctx, "deleting", "client", d.session.client.Client, "table", t.listed.Table.String())
	_, err = d.deleteAll(ctx, func(_ Tx, rows int64) error {
		deleted += rows
		return nil
	})
	return deleted, err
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
