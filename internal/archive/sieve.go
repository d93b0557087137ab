package archive

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Sieve tells the held rows of a slice from the free ones. It is used only for slices that a RowHold covers.
type Sieve interface {
	// Holds checks the row holds against the table and reads their subqueries, once. A hold that does not fit is a report.Problem.
	// From then on, a transaction that removes rows fails with ErrHeldRowsChanged if a subquery has another result.
	Holds(ctx context.Context) (CheckedHolds, error)
	// ReadSubquery reads afresh the subquery of a hold that has one.
	ReadSubquery(ctx context.Context, hold CheckedHold) (Subquery, error)
	// Renames spells what the engine was told of renamed and dropped columns.
	Renames() string
	// Unfit picks the slices that lack a column of a hold that covers them, or have it with values of another kind.
	Unfit(ctx context.Context, among []ledger.Slice) ([]ledger.Slice, error)
	// Search gives at least the number of free rows of each intact slice that a plan can read, and all its rows only if none is held.
	// It leaves out the other slices.
	Search(ctx context.Context, among []ledger.Slice, files Inventory) (map[ledger.SliceID]int64, error)
	// Count gives the number of free rows of any slice whose files are not frozen, or have been retrieved.
	Count(ctx context.Context, slice ledger.Slice) (int64, error)
	// Expire replaces a slice that has so many free rows with one of its held rows, once old = new + removed is proved.
	// The old one becomes what ExpiredPart gives.
	Expire(ctx context.Context, slice ledger.Slice, free int64) (held ledger.Slice, err error)
	// Marks reads what SetMarks has stored.
	Marks(ctx context.Context) ([]Mark, error)
	SetMarks(ctx context.Context, marks []Mark) error
}

// ErrHeldRowsChanged is the outcome of a removal during which other rows have come to be held.
const ErrHeldRowsChanged = report.Incomplete("The subquery of a legal hold has another result than when the rows were counted, so no more of them were removed. The next apply or run counts them again.")

// Subquery is the state of a condition's subquery.
type Subquery struct {
	// Digest changes whenever the set of its values does.
	Digest string
	// IsTableEmpty is set if the table that it reads has no row at all.
	IsTableEmpty bool
}

// Mark says that one slice has no row to remove. It is a digest of all that this depends on, so a mark that is out of date is simply not found.
type Mark string

const markLength = 12

// NewMark takes all that a mark depends on.
func NewMark(parts ...string) Mark { return Mark(Digest(parts...)[:markLength]) }

// CheckedHold is a hold that fits its table.
type CheckedHold struct {
	RowHold
	Checked condition.Checked
	// Subquery is zero if the condition has none.
	Subquery Subquery
}

// HasSubquery reports whether the held rows can change while the hold does not.
func (h CheckedHold) HasSubquery() bool {
	_, found := h.Where.OtherTable()
	return found
}

// CheckedHolds are those of one table.
type CheckedHolds []CheckedHold

// In gives those that cover a period.
func (holds CheckedHolds) In(p period.Period) CheckedHolds {
	return lists.Filter(holds, func(h CheckedHold) bool { return h.Covers(p) })
}

// Meaning spells all that decides which rows of a period are held, for a Mark. It is empty if none is.
func (holds CheckedHolds) Meaning(p period.Period) []string {
	meaning := lists.Map(holds.In(p), func(h CheckedHold) string {
		return fmt.Sprintf("%q %q %t", h.Where, h.Subquery.Digest, h.Subquery.IsTableEmpty)
	})
	slices.Sort(meaning)
	return slices.Compact(meaning)
}

// CheckedHolds is Sieve.Holds, and calls nothing for an archive with no row hold.
func (a Archive) CheckedHolds(ctx context.Context) (CheckedHolds, error) {
	if len(a.RowHolds) == 0 {
		return nil, nil
	}
	return a.Sieve.Holds(ctx)
}

// CheckSameRowsHeld returns ErrHeldRowsChanged if a subquery has another result than when its hold was checked.
// It comes before a slice is recorded as having no row to remove.
func (a Archive) CheckSameRowsHeld(ctx context.Context) error {
	holds, err := a.CheckedHolds(ctx)
	if err != nil {
		return err
	}
	for _, hold := range lists.Filter(holds, CheckedHold.HasSubquery) {
		now, err := a.Sieve.ReadSubquery(ctx, hold)
		if err != nil {
			return err
		}
		if now != hold.Subquery {
			return ErrHeldRowsChanged
		}
	}
	return nil
}

// holdDoubtful holds every row of a slice in which a row hold cannot tell the held rows from the free ones.
func (a Archive) holdDoubtful(ctx context.Context, held Holds, candidates []ledger.Slice, files Inventory) error {
	covered := lists.Filter(candidates, func(s ledger.Slice) bool { return a.RowHolds.Cover(s) && len(files.BySlice[s.SliceID]) > 0 })
	if len(covered) == 0 {
		return nil
	}
	holds, err := a.Sieve.Holds(ctx)
	if err != nil {
		return err
	}
	for _, slice := range covered {
		if hold, found := lists.Find(holds.In(slice.Period), func(h CheckedHold) bool { return h.Subquery.IsTableEmpty }); found {
			other, _ := hold.Where.OtherTable()
			held[slice.SliceID] = fmt.Sprintf("a legal hold that keeps every row while %s is empty", other)
		}
	}
	unfit, err := a.Sieve.Unfit(ctx, lists.Reject(covered, held.Has))
	for _, slice := range unfit {
		held[slice.SliceID] = "a legal hold that keeps every row, as the files lack a column of the condition or have it with another type"
	}
	return err
}

// ExpiredPart is what the ledger keeps of a slice whose held rows have moved to another. It counts only what went.
func ExpiredPart(old, held ledger.Slice) ledger.Slice {
	old.Fingerprint.Rows -= held.Fingerprint.Rows
	old.Bytes = max(old.Bytes-held.Bytes, 0)
	return old.In(ledger.Expired)
}
