package rds

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
)

// Matcher is the part of a Source that finds rows by their values, whatever their time.
// The values of a ValueMatch appear in no statement's text, and in no error.
type Matcher interface {
	CountMatches(ctx context.Context, m ValueMatch) (MatchCount, error)
	// CountMatchesByDay counts the matches that are not spared. The selection must have a time or a parent.
	CountMatchesByDay(ctx context.Context, m ValueMatch) (map[period.Period]int64, error)
	// Progress calls nothing. Each of its changes commits only if mayCommit then gives no error.
	Progress(r Requests, mayCommit func(context.Context) error) Progress
	// ReadMatches sends the described columns of every match, spared or not.
	ReadMatches(ctx context.Context, m ValueMatch, receive rowfile.Receiver) error
	// MatchFile sends those rows of a file that the database itself finds to match, whatever their day.
	// The columns of the match's values must be as the file has them. The table need not exist, unless the match has its columns.
	// A named column that the file lacks is null.
	MatchFile(ctx context.Context, m ValueMatch, file *rowfile.File, receive rowfile.Receiver) error
}

// ValueMatch picks the rows that meet the selection's Where, and in which each of some columns has one of its values.
// The selection needs a time or a parent only if days are spared. Its obstacles are single references.
type ValueMatch struct {
	Selection
	// Named are the table's columns that Where reads.
	Named  []rowfile.Column
	Values []ColumnValues
	// Spared are the days whose rows stay. A row with no time is in none of them. One with no parent may be, and so stays.
	// The rows of the selection's holds count as spared too.
	Spared []period.Range
	// IsCollated also takes the similar rows, which only a column's collation takes for matches. It is for counting.
	IsCollated bool
}

// ColumnValues is a column, and the values that it may have as its Spell gives them.
type ColumnValues struct {
	Column rowfile.Column
	Values []string
	// Subjects, if set, stand in for the values.
	Subjects *Subjects
}

// MatchCount sorts the matches of a table. Each row is in one count.
type MatchCount struct {
	Free, Spared int64
	// Referred rows stay for as long as an obstacle reaches them.
	Referred int64
	// Similar rows are no matches. Only a column's collation takes their text for one of the values.
	Similar int64
}

// All counts every match.
func (c MatchCount) All() int64 { return c.Free + c.Spared + c.Referred }

// matchSlice sends the matches in a slice's file, and counts its similar rows.
func (a *tableArchive) matchSlice(ctx context.Context, m ValueMatch, slice ledger.Slice, file *rowfile.File, receive rowfile.Receiver) (similar int64, err error) {
	search := func(m ValueMatch, receive rowfile.Receiver) (rows int64, err error) {
		err = a.source.MatchFile(ctx, m, file, func(row rowfile.Row) error {
			rows++
			return receive(row)
		})
		if err != nil {
			return 0, fmt.Errorf("searching %s%s: %w", a.at, rowsPath(slice.SliceID), err)
		}
		return rows, nil
	}
	var collated int64
	if slices.ContainsFunc(m.Values, func(v ColumnValues) bool { return v.Column.Collation != "" }) {
		wider := m
		wider.IsCollated = true
		collated, err = search(wider, func(rowfile.Row) error { return nil })
		if err != nil || collated == 0 { // The wider search includes every match.
			return 0, err
		}
	}
	matches, err := search(m, receive)
	return max(0, collated-matches), err
}

func (m ValueMatch) checkDated() error {
	if m.Parent != nil || m.Time.Name != "" {
		return nil
	}
	return report.Problemf("The erasure from %s cannot tell the periods of its hot rows, which a hold, a copy or a where makes it need: its time column, or a table or column of its time_from, is gone.", m.Name)
}
