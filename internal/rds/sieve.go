package rds

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/ttl"
)

// databaseSieve is the archive.Sieve of a table in a database.
type databaseSieve struct{ of *tableArchive }

func (s databaseSieve) Holds(ctx context.Context) (archive.CheckedHolds, error) {
	return s.of.checkedHolds(ctx)
}

func (s databaseSieve) ReadSubquery(ctx context.Context, hold archive.CheckedHold) (archive.Subquery, error) {
	other, hasSubquery := hold.Where.OtherTable()
	if !hasSubquery || hold.Checked.IsZero() {
		return archive.Subquery{}, nil
	}
	subquery, err := s.of.source.ReadSubquery(ctx, hold.Checked, other)
	if err != nil {
		return subquery, fmt.Errorf("reading %s for the subquery of a legal hold: %w", other, err)
	}
	return subquery, nil
}

// Renames is empty, as a database's archive knows a column only by its name.
func (databaseSieve) Renames() string { return "" }

// Unfit reads the columns from the receipts. A slice that has lost its own is left to heldIn.
func (s databaseSieve) Unfit(ctx context.Context, among []ledger.Slice) (unfit []ledger.Slice, err error) {
	a := s.of
	holds, err := a.checkedHolds(ctx)
	if err != nil {
		return nil, err
	}
	today := columnsDigest(a.held.table.excluding(a.table.Excluded).Columns)
	for _, slice := range lists.Reject(among, func(slice ledger.Slice) bool { return slice.ColumnsDigest == today }) {
		r, err := a.readReceipt(ctx, a.at, slice.SliceID)
		if archive.IsLost(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(holds.In(slice.Period), func(h archive.CheckedHold) bool { return !a.canJudge(h, r.Columns) }) {
			unfit = append(unfit, slice)
		}
	}
	return unfit, nil
}

// Search counts the free rows of each slice whose file is not frozen.
func (s databaseSieve) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]int64, error) {
	free := map[ledger.SliceID]int64{}
	for _, slice := range lists.Filter(among, files.IsReadable) {
		rows, err := s.Count(ctx, slice)
		if err != nil {
			return nil, err
		}
		free[slice.SliceID] = rows
	}
	return free, nil
}

func (s databaseSieve) Count(ctx context.Context, slice ledger.Slice) (free int64, err error) {
	file, isHeld, err := s.of.fetchWithHeld(ctx, slice)
	if err != nil {
		return 0, err
	}
	err = file.Each(func(row rowfile.Row) error {
		if !isHeld(row) {
			free++
		}
		return nil
	})
	return free, err
}

// fetchWithHeld downloads a slice, and gives its heldIn.
func (a *tableArchive) fetchWithHeld(ctx context.Context, slice ledger.Slice) (*rowfile.File, func(rowfile.Row) bool, error) {
	file, _, err := a.fetch(ctx, slice)
	if err != nil {
		return nil, nil, a.archive().UnlessOvertaken(ctx, err)
	}
	isHeld, err := a.heldIn(ctx, slice, file)
	return file, isHeld, err
}

func (s databaseSieve) Expire(ctx context.Context, old ledger.Slice, free int64) (ledger.Slice, error) {
	a := s.of
	_, isHeld, err := a.fetchWithHeld(ctx, old)
	if err != nil {
		return old, err
	}
	done, err := a.rewrite(ctx, old, rowFilter(func([]rowfile.Column) func(rowfile.Row) bool { return isHeld }).except)
	if err != nil {
		return old, err
	}
	if done.removed.Rows != free {
		return old, archive.ErrHeldRowsChanged
	}
	if err := a.checkReplacementWillLast(ctx, done.next); err != nil {
		return old, err
	}
	done.expires = true
	return done.next, a.swap(ctx, []rewritten{done}, func(*head) {})
}

// marksDocument lies beside the marks of the table's TTLs, under a name that none of them can have.
func (s databaseSieve) marksDocument() document[searchedMarks] {
	return searchedDocument(ttl.Rule{Table: s.of.table.Name, Name: "_held"})
}

func (s databaseSieve) Marks(ctx context.Context) ([]archive.Mark, error) {
	stored, err := s.marksDocument().read(ctx, s.of.Engine, s.of.client.Folder())
	if archive.IsLost(err) {
		return nil, nil
	}
	return stored.Marks, err
}

func (s databaseSieve) SetMarks(ctx context.Context, marks []archive.Mark) error {
	return s.marksDocument().write(ctx, s.of.Engine, s.of.client, searchedMarks{Marks: marks})
}
