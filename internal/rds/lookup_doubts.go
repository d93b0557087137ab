package rds

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// fileShape is a file's day and columns. It has no columns if neither the file nor its receipt could be read.
type fileShape struct {
	day     period.Period
	columns []rowfile.Column
}

// doubtsOf says where a search of these files may have missed a row that the database's = would have found.
func (e *Engine) doubtsOf(ctx context.Context, at bucket.Location, m marker, conditions []rowfile.Condition, searched []fileShape) ([]string, error) {
	var doubts []string
	for _, condition := range conditions {
		name := sqlname.Identifier(condition.Column)
		with, without := splitByColumn(searched, condition.Column)
		if column, found := lists.Find(columnsIn(with), func(c rowfile.Column) bool { return c.Name == condition.Column && !c.HasKnownEquality() }); found {
			doubts = append(doubts, fmt.Sprintf("Column %s has type %s, which matches only as the database prints it, so a row with an equal value may have been missed. "+
				"Search by another column, or restore the rows and query them.", name, column.Type))
		}
		if len(without) == 0 {
			continue
		}
		if m.Excluded.Has(name) {
			days := slices.Compact(lists.Map(without, func(s fileShape) period.Period { return s.day }))
			doubts = append(doubts, fmt.Sprintf("The files of %s have no column %s, which has been in exclude_columns. Search by another column.", report.Span(days), name))
			continue
		}
		newest, err := e.newestShape(ctx, at, m)
		if err != nil {
			return nil, err
		}
		if rowfile.Index(newest.columns, condition.Column) >= 0 {
			with = append(with, newest)
		}
		if days, others := mayBeRenamed(with, without); len(days) > 0 {
			doubts = append(doubts, fmt.Sprintf("The files of %s have no column %s, and have %s, which may be the same under another name. "+
				"Search those days by that name, with --from and --through.", report.Span(days), name, report.Brief(others)))
		}
	}
	return doubts, nil
}

func splitByColumn(shapes []fileShape, name string) (with, without []fileShape) {
	has := func(s fileShape) bool { return rowfile.Index(s.columns, name) >= 0 }
	return lists.Filter(shapes, has), lists.Reject(shapes, has)
}

// columnsIn gives each column once for each type that it has had.
func columnsIn(shapes []fileShape) []rowfile.Column {
	var all []rowfile.Column
	for _, shape := range shapes {
		all = append(all, lists.Reject(shape.columns, func(c rowfile.Column) bool { return slices.Contains(all, c) })...)
	}
	return all
}

// mayBeRenamed finds the files that lack a column, and have another that no file has beside it. A column that was only added or dropped leaves none.
func mayBeRenamed(with, without []fileShape) (days []period.Period, others []sqlname.Identifier) {
	beside := columnsIn(with)
	for _, shape := range without {
		for _, c := range shape.columns {
			if rowfile.Index(beside, c.Name) < 0 {
				days = append(days, shape.day)
				others = append(others, sqlname.Identifier(c.Name))
			}
		}
	}
	slices.Sort(others)
	return slices.Compact(days), slices.Compact(others)
}

// newestShape is that of the archive's last day, which the search may have left out. It is empty if that receipt is lost.
func (e *Engine) newestShape(ctx context.Context, at bucket.Location, m marker) (fileShape, error) {
	kept := m.ledger().Slices(ledger.Kept...)
	last := kept[len(kept)-1]
	r, err := e.readReceipt(ctx, at, last.SliceID)
	if archive.IsLost(err) {
		return fileShape{}, nil
	}
	return fileShape{day: last.Period, columns: r.Columns}, err
}
