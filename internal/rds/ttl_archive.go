package rds

import (
	"cmp"
	"context"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/ttl"
)

// ttlArchive is the ttl.Archive of a table in a database.
type ttlArchive struct {
	fileFilter
	rule ttl.Rule
}

func (t ttlArchive) Files() archive.Archive { return t.archive.archive() }

// Renames is empty, as a database's archive knows a column only by its name.
func (ttlArchive) Renames() string { return "" }

func (t ttlArchive) CountHot(ctx context.Context, day period.Period) (int64, error) {
	all := t.match.Selection
	all.Where = condition.Checked{}
	return t.countHot(ctx, all, day, day.Next())
}

func (t ttlArchive) CountHeld(ctx context.Context, before period.Period) (int64, error) {
	free, err := t.archive.sparingHeld(ctx, t.match.Selection)
	if err != nil {
		return 0, err
	}
	freeRows, errFree := t.countHot(ctx, free, FirstDay, before)
	allRows, errAll := t.countHot(ctx, t.match.Selection, FirstDay, before)
	return max(allRows-freeRows, 0), cmp.Or(errFree, errAll)
}

func (t ttlArchive) countHot(ctx context.Context, selected Selection, from, before period.Period) (rows int64, err error) {
	counts, err := t.archive.source.Survey(ctx, selected, from, before)
	for _, count := range counts {
		rows += count.Rows
	}
	return rows, err
}

func (t ttlArchive) Searched(ctx context.Context) ([]archive.Mark, error) {
	stored, err := searchedDocument(t.rule).read(ctx, t.archive.Engine, t.archive.client.Folder())
	if archive.IsLost(err) {
		return nil, nil
	}
	return stored.Marks, err
}

func (t ttlArchive) SetSearched(ctx context.Context, marks []archive.Mark) error {
	return searchedDocument(t.rule).write(ctx, t.archive.Engine, t.archive.client, searchedMarks{Marks: marks})
}
