package archive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Holds names what keeps each slice from being deleted. Free slices are left out.
type Holds map[ledger.SliceID]string

// Has reports whether anything holds the slice.
func (h Holds) Has(slice ledger.Slice) bool { return h[slice.SliceID] != "" }

// AddLegalHold notes that a legal hold keeps a slice.
func (h Holds) AddLegalHold(slice ledger.Slice) { h[slice.SliceID] = "a legal hold" }

// HoldsOn finds the declared holds on some slices, and the locks that anyone has put on their files.
// A row hold counts only where it keeps a whole slice for doubt. In the other slices the caller must spare its rows.
func (a Archive) HoldsOn(ctx context.Context, candidates []ledger.Slice, files Inventory) (Holds, error) {
	declared, err := a.Ledger.Declared(ctx)
	if err != nil {
		return nil, err
	}
	held := Holds{}
	for _, slice := range candidates {
		held.note(slice, a.wantedLock(slice.Period), a.Now())
	}

	undeclared := lists.Reject(candidates, held.Has)
	locks, err := a.locksOf(ctx, files.Of(undeclared))
	if err != nil {
		return nil, err
	}
	for _, slice := range undeclared {
		for _, f := range files.BySlice[slice.SliceID] {
			lock := locks[f.Path]
			// A plan must count on the lifting of a hold that the same apply lifts first.
			lock.LegalHold = lock.LegalHold && !period.InAny(declared.Holds.Periods, slice.Period)
			held.note(slice, lock, a.Now())
		}
	}
	return held, a.holdDoubtful(ctx, held, lists.Reject(candidates, held.Has), files)
}

func (h Holds) note(slice ledger.Slice, lock bucket.Lock, now time.Time) {
	switch {
	case lock.LegalHold:
		h.AddLegalHold(slice)
	case lock.IsInForce(now) && !h.Has(slice):
		h[slice.SliceID] = fmt.Sprintf("Object Lock (%s) until %s", lock.Mode, lock.Until.UTC().Format(time.DateOnly))
	}
}

// Blocking says which of these slices a hold keeps from an action. It is nil if none.
func (h Holds) Blocking(action string, candidates []ledger.Slice) []report.Notice {
	blocked := lists.Filter(candidates, h.Has)
	if len(blocked) == 0 {
		return nil
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("a hold blocks the %s of %s", action, ledger.SpanOf(blocked)),
		Detail:  h.Explain(blocked) + ". The first apply after the hold ends does the rest.",
	}}
}

// Explain says what keeps some slices, naming each hold once. One that is not held whole has rows that a hold by condition keeps.
func (h Holds) Explain(kept []ledger.Slice) string {
	var holds []string
	under := map[string][]ledger.Slice{}
	for _, slice := range kept {
		hold := cmp.Or(h[slice.SliceID], "a legal hold by condition")
		if under[hold] == nil {
			holds = append(holds, hold)
		}
		under[hold] = append(under[hold], slice)
	}
	return report.Brief(lists.Map(holds, func(hold string) string {
		if len(slices.Compact(ledger.PeriodsOf(under[hold]))) > 1 {
			return ledger.SpanOf(under[hold]) + " are under " + hold
		}
		return ledger.SpanOf(under[hold]) + " is under " + hold
	}))
}

// locksOf reads what S3 enforces on files, by path, whoever set it. Free files are left out.
func (a Archive) locksOf(ctx context.Context, files []File) (map[string]bucket.Lock, error) {
	if len(files) == 0 {
		return nil, nil
	}
	if can, err := a.Bucket.CanLock(ctx, a.Location.Bucket); err != nil || !can {
		return nil, err
	}
	locks, err := a.Bucket.Locks(ctx, a.Location.Bucket, Keys(a.Location, files))
	if err != nil {
		return nil, err
	}
	inForce := map[string]bucket.Lock{}
	for i, lock := range locks {
		if lock.IsInForce(a.Now()) {
			inForce[files[i].Path] = lock
		}
	}
	return inForce, nil
}

// released lists the slices that an earlier declaration held and the settings no longer do.
func (a Archive) released(ctx context.Context) ([]ledger.Slice, error) {
	declared, err := a.Ledger.Declared(ctx)
	if err != nil {
		return nil, err
	}
	return lists.Filter(a.Ledger.Current().Slices(), func(s ledger.Slice) bool {
		return period.InAny(declared.Holds.Periods, s.Period) && !period.InAny(a.LegalHolds, s.Period)
	}), nil
}

// ReleaseHolds lifts the holds that the settings no longer have, and has the settings declared. It lifts them before,
// since the old declaration is the only record of what was held, and after, since a run may have put one back.
func (a Archive) ReleaseHolds(ctx context.Context, declare func() error) error {
	released, err := a.released(ctx)
	if err != nil {
		return err
	}
	if err := a.release(ctx, released); err != nil {
		return err
	}
	if err := declare(); err != nil {
		return err
	}
	return a.release(ctx, released)
}

func (a Archive) release(ctx context.Context, released []ledger.Slice) error {
	if len(released) == 0 {
		return nil
	}
	if can, err := a.Bucket.CanLock(ctx, a.Location.Bucket); err != nil || !can {
		return err
	}
	files, err := a.List(ctx, "")
	if err != nil {
		return err
	}
	// The last files go first, so that a hold that is put back after a crash is seen to be incomplete.
	var last []File
	for _, slice := range released {
		found := files.BySlice[slice.SliceID]
		last = append(last, found[max(len(found)-1, 0):]...)
	}
	if err := a.Bucket.ReleaseLegalHold(ctx, a.Location.Bucket, Keys(a.Location, last)); err != nil {
		return err
	}
	return a.Bucket.ReleaseLegalHold(ctx, a.Location.Bucket, Keys(a.Location, files.Of(released)))
}
