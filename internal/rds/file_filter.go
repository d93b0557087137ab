package rds

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

// Remover is the part of a Source that removes rows by a condition, with no copy.
type Remover interface {
	// ReadSubquery sums up the result of a condition's subquery, which reads the other table.
	ReadSubquery(ctx context.Context, where condition.Checked, other sqlname.Relation) (archive.Subquery, error)
	// Matching sends those rows of a file that the database itself finds to match, so that a condition means what it does in the table.
	Matching(ctx context.Context, m Filter, file *rowfile.File, receive rowfile.Receiver) error
	// SharingRows lists the other tables that have some of a table's rows: its partitions, and the tables that it is a partition of.
	SharingRows(ctx context.Context, table sqlname.Relation) ([]sqlname.Relation, error)
	// BeginUnrecorded starts a transaction on a table that has no ledger.
	BeginUnrecorded(ctx context.Context) (Tx, error)
}

// Filter picks the selected rows of some days.
type Filter struct {
	Selection
	From, Before period.Period
	// Named are the table's columns that it reads: the time, and those of the condition.
	Named []rowfile.Column
}

func newFilter(rows Selection, where condition.Condition, from, before period.Period) Filter {
	named := lists.Filter(rows.Columns, func(c rowfile.Column) bool {
		return c.Name == rows.Time.Name || slices.Contains(where.Columns(), sqlname.Identifier(c.Name))
	})
	rows.Holds = nil // In a file, heldIn tells the held rows.
	return Filter{Selection: rows, From: from, Before: before, Named: named}
}

// fits reports whether a file with these columns has all that the filter reads, with values that compare as the table's do.
func (m Filter) fits(columns []rowfile.Column) bool {
	return !slices.ContainsFunc(m.Named, func(hot rowfile.Column) bool {
		i := rowfile.Index(columns, hot.Name)
		return i < 0 || !comparesAlike(columns[i], hot)
	})
}

func comparesAlike(stored, hot rowfile.Column) bool {
	return stored.Type == hot.Type ||
		stored.Form == hot.Form && hot.Form != rowfile.Printed ||
		stored.IsInteger() && hot.IsInteger()
}

// fileFilter finds and removes the archived rows that match, and spares those that a row hold keeps.
type fileFilter struct {
	archive *tableArchive
	match   Filter
}

// Unfit picks the slices whose file cannot say whether a row matches, or whose day is that of another time column or table.
func (f fileFilter) Unfit(ctx context.Context, among []ledger.Slice) (unfit []ledger.Slice, err error) {
	for _, slice := range among {
		r, err := f.archive.readReceipt(ctx, f.archive.at, slice.SliceID)
		if err != nil && !archive.IsLost(err) {
			return nil, err
		}
		// The archive's upkeep writes a lost receipt again.
		if err != nil || string(r.TimeColumn) != f.match.Time.Name || len(r.TimeFrom) > 0 || !f.match.fits(r.Columns) {
			unfit = append(unfit, slice)
		}
	}
	return unfit, nil
}

// Search counts the matches of each slice whose file is not frozen.
func (f fileFilter) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]int64, error) {
	matches := map[ledger.SliceID]int64{}
	readable := lists.Filter(among, files.IsReadable)
	ctx, end := f.archive.archive().Track(ctx, report.Searching, readable)
	defer end()
	for _, slice := range readable {
		rows, err := f.Count(ctx, slice)
		if err != nil {
			return nil, err
		}
		matches[slice.SliceID] = rows
		archive.Advance(ctx, report.Searching, slice)
	}
	return matches, nil
}

// Count downloads a slice, and counts its matches.
func (f fileFilter) Count(ctx context.Context, slice ledger.Slice) (int64, error) {
	var matches int64
	err := f.each(ctx, slice, func(rowfile.Row) error {
		matches++
		return nil
	})
	return matches, err
}

func (f fileFilter) each(ctx context.Context, slice ledger.Slice, receive rowfile.Receiver) error {
	a := f.archive
	file, isHeld, err := a.fetchWithHeld(ctx, slice)
	if err != nil {
		return err
	}
	err = a.source.Matching(ctx, f.match, file, func(row rowfile.Row) error {
		if isHeld(row) {
			return nil
		}
		return receive(row)
	})
	if err != nil {
		return fmt.Errorf("searching %s%s: %w", a.at, rowsPath(slice.SliceID), err)
	}
	return nil
}

// Remove replaces a slice with one that lacks the matches, unless there are more than the limit.
func (f fileFilter) Remove(ctx context.Context, old ledger.Slice, limit int64) (ledger.Slice, error) {
	done, err := f.archive.rewriteWithout(ctx, old, limit, func(receive rowfile.Receiver) error { return f.each(ctx, old, receive) })
	if err != nil || done.removed.Rows == 0 {
		return old, err
	}
	if err := f.archive.swap(ctx, []rewritten{done}, done.uncount); err != nil {
		return old, err
	}
	return done.next, nil
}

// rewriteWithout uploads a slice's rows, less those that find sends. It does nothing if there are none, or more than the limit.
// Equal rows match alike, so the matches are known by their values.
func (a *tableArchive) rewriteWithout(ctx context.Context, old ledger.Slice, limit int64, find func(rowfile.Receiver) error) (rewritten, error) {
	var matches rowfile.Fingerprint
	isMatch := map[[sha256.Size]byte]bool{}
	err := find(func(row rowfile.Row) error {
		isMatch[sha256.Sum256(row)] = true
		return matches.Add(row)
	})
	if err != nil || matches.Rows == 0 {
		return rewritten{}, err
	}
	if matches.Rows > limit {
		return rewritten{}, ttl.ErrMoreMatches
	}
	done, err := a.rewrite(ctx, old, func([]rowfile.Column) func(rowfile.Row) bool {
		return func(row rowfile.Row) bool { return isMatch[sha256.Sum256(row)] }
	})
	if err != nil {
		return rewritten{}, err
	}
	if done.removed != matches {
		return rewritten{}, fmt.Errorf("refusing to replace %s%s: the rows that it would lose are not those that match", a.at, rowsPath(old.SliceID))
	}
	if done.next.Run == "" {
		return done, nil
	}
	return done, a.checkReplacementWillLast(ctx, done.next)
}

// checkReplacementWillLast comes before a swap, after which the new file is all that is left of its rows.
func (a *tableArchive) checkReplacementWillLast(ctx context.Context, next ledger.Slice) error {
	files, err := a.listDay(ctx, next.Period)
	if err != nil {
		return err
	}
	return a.archive().CheckWillLast(ctx, "replace", []ledger.Slice{next}, files)
}
