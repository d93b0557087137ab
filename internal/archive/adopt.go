package archive

import (
	"context"
	"errors"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
)

// noOwner stands in the marker during an adoption. It shuts the old owner out, and keeps the code valid after a crash.
const noOwner = "none, while it is being adopted"

// adopt catches the ledger up with the marker, and makes this warehouse the owner. It deletes nothing.
func (a *archive) adopt(ctx context.Context) error {
	fenced := a.marker
	fenced.Owner = noOwner
	if err := a.replaceMarker(ctx, fenced); err != nil {
		return err
	}
	changed, err := a.slicesToAdopt(ctx)
	if err != nil {
		return err
	}
	for first := true; first || len(changed) > 0; first = false {
		chunk := changed[:min(len(changed), ledger.MaxChange)]
		if a.ledger, err = a.store.Overrule(ctx, a.ledger, max(a.ledger.Sequence, a.marker.Sequence)+1, chunk); err != nil {
			return err
		}
		changed = changed[len(chunk):]
	}
	a.adopting = false
	return a.saveMarker(ctx)
}

func (a *archive) slicesToAdopt(ctx context.Context) ([]ledger.Slice, error) {
	if a.marker.Layout != a.layout {
		return nil, nil
	}
	hot, err := a.countHot(ctx, a.source.Survey(a.source.Time.Calendar.At(a.Now().Add(time.Hour)).Next()))
	if err != nil {
		return nil, err
	}
	var changed []ledger.Slice
	for run, states := range a.marker.Slices {
		r, err := a.readReceipt(ctx, run)
		if err != nil && !errors.Is(err, bucket.ErrNotFound) {
			return nil, err
		}
		for p, theirs := range states {
			id := ledger.SliceID{Run: run, Period: p}
			ours, _ := a.ledger.Slice(id)
			slice := ours
			if i := slices.IndexFunc(r.Slices, func(s receiptSlice) bool { return s.Period == p }); i >= 0 && ours.FilesDigest == "" {
				slice = r.slice(r.Slices[i])
			}
			slice.SliceID = id
			slice.State = adoptedState(ours.State, theirs, slice.FilesDigest != "", hot.rows[p] > 0)
			if slice.State != ours.State {
				changed = append(changed, slice)
			}
		}
	}
	return changed, nil
}

// adoptedState reconciles this ledger's state of a slice with the marker's, which can be one change behind.
func adoptedState(ours, theirs ledger.State, hasReceipt, hasHotRows bool) ledger.State {
	switch {
	case ours.IsTerminal():
		return ours
	case ours.IsOnlyCopy() && theirs != ledger.Cold && theirs != ledger.Expired:
		return ours
	case ours.IsOnlyCopy():
		return theirs
	case theirs == ledger.Unloading && hasReceipt:
		return ledger.Verified
	case theirs == ledger.Purged && hasHotRows:
		// These are most likely the same rows, brought back by the restore. The policy compares them again.
		return ledger.Verified
	case theirs == ledger.Cold && hasHotRows:
		return ledger.Stranded
	}
	return theirs
}
