package redshift

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

// warehouseSieve is the archive.Sieve of a table in Redshift.
type warehouseSieve struct{ of *tableArchive }

func (s warehouseSieve) Holds(ctx context.Context) (archive.CheckedHolds, error) {
	return s.of.checkedHolds(ctx)
}

func (s warehouseSieve) ReadSubquery(ctx context.Context, hold archive.CheckedHold) (archive.Subquery, error) {
	other, _ := hold.Where.OtherTable()
	return s.of.engine.readSubquery(ctx, hold.Checked, other)
}

func (s warehouseSieve) Renames() string {
	return fmt.Sprintf("%q %q", s.of.table.Source.Renamed, s.of.table.Source.Dropped)
}

// freeRows has no condition of its own, so it matches every row that is not held.
func (s warehouseSieve) freeRows() sliceFilter {
	return sliceFilter{archive: s.of, byRun: map[ledger.RunID]redshiftsql.Filter{}}
}

func (s warehouseSieve) Unfit(ctx context.Context, among []ledger.Slice) (unfit []ledger.Slice, err error) {
	free := s.freeRows()
	for _, slice := range among {
		filter, err := free.of(ctx, slice)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(filter.Written.Holds, func(h redshiftsql.Hold) bool { return h.Where.IsZero() }) {
			unfit = append(unfit, slice)
		}
	}
	return unfit, nil
}

// Search leaves to a load the slices that seem to have no held row, but would if trailing blanks counted otherwise.
func (s warehouseSieve) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]int64, error) {
	free := s.freeRows()
	counts, err := free.Search(ctx, among, files)
	if err != nil {
		return nil, err
	}
	allFree := lists.Filter(among, func(slice ledger.Slice) bool { return counts[slice.SliceID] == slice.Fingerprint.Rows })
	for _, group := range s.of.table.RowHolds.Group(allFree) {
		filter, err := free.of(ctx, group[0])
		if err != nil {
			return nil, err
		}
		if !filter.Written.MayMisjudgeHolds() {
			continue
		}
		held, err := s.of.countMatchesInGlue(ctx, group, files, filter.Written.CountArchivedHeld)
		if err != nil {
			return nil, err
		}
		for _, slice := range group {
			if rows, wasRead := held[slice.SliceID]; rows > 0 || !wasRead {
				delete(counts, slice.SliceID)
			}
		}
	}
	return counts, nil
}

func (s warehouseSieve) Count(ctx context.Context, slice ledger.Slice) (int64, error) {
	return s.freeRows().Count(ctx, slice)
}

func (s warehouseSieve) Expire(ctx context.Context, old ledger.Slice, free int64) (ledger.Slice, error) {
	a := s.of
	if err := a.followColumns(ctx); err != nil {
		return old, err
	}
	held, err := s.freeRows().replace(ctx, old, free, archive.ExpiredPart)
	return held, a.afterRewrites(ctx, err)
}

// marksOwner has the form of no TTL's id, so the marks of both are stored alike.
func (s warehouseSieve) marksOwner() string { return s.of.table.Name.String() + "/held" }

func (s warehouseSieve) Marks(ctx context.Context) ([]archive.Mark, error) {
	return s.of.engine.searched(ctx, s.marksOwner())
}

func (s warehouseSieve) SetMarks(ctx context.Context, marks []archive.Mark) error {
	return s.of.engine.setSearched(ctx, s.marksOwner(), marks)
}
