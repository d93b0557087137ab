package archive

import (
	"context"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
)

// Remains is what may still have erased rows once the old files are deleted.
type Remains struct {
	// LockedFiles are discarded, and Object Lock keeps them.
	LockedFiles int
	// Hidden slices are kept, and have files behind delete markers.
	Hidden []ledger.Slice
}

// SweepErased deletes the files that an erasure has replaced, and every readable copy. It gives way if the ledger has moved on,
// since rows may then have gone from the table to a slice that was not searched.
func (a Archive) SweepErased(ctx context.Context) (Remains, error) {
	erasedAt := a.Ledger.Current().Token
	drift, hidden, err := a.Sweep(ctx)
	if err != nil {
		return Remains{}, err
	}
	if a.Ledger.Current().Token != erasedAt {
		return Remains{}, ledger.ErrOvertaken
	}
	// This follows the sweep, after which no process can copy the old files again.
	if err := a.DeleteReadableCopies(ctx); err != nil {
		return Remains{}, err
	}
	foreign, err := a.Iceberg.Publisher().ForeignVersions(ctx)
	if err != nil {
		return Remains{}, err
	}
	if len(foreign) > 0 {
		return Remains{}, report.Problem(describeForeignIcebergData(foreign))
	}
	return Remains{LockedFiles: drift.LockedFiles(), Hidden: hidden}, nil
}
