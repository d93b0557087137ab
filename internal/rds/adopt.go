package rds

import (
	"cmp"
	"context"
	"errors"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds/rowfile"
)

// takeOver does the rename and the adoption that the table block asks for, if they are still to do.
func (a *tableArchive) takeOver(ctx context.Context) error {
	if !a.adopting && !a.isRenaming() {
		return nil
	}
	var adopted []ledger.Slice
	if a.adopting {
		var err error
		adopted, err = a.prepareAdoption(ctx)
		if err != nil {
			return err
		}
		a.ledger.unconfirmRestores()
		a.iceberg = a.iceberg.AdoptedAt(a.at, a.ownOriginal())
		if err := a.withdrawAwaitedErasures(ctx); err != nil {
			return err
		}
	}
	if a.isRenaming() {
		if err := a.beginRename(ctx); err != nil {
			return err
		}
	}
	events, err := a.takeOverEvents(ctx, adopted)
	if err != nil {
		return err
	}
	if err := a.mark(ctx, adopted, events...); err != nil {
		return err
	}
	a.adopting = false
	a.copiedFrom = bucket.Location{}
	return nil
}

// prepareAdoption gives the changes that catch the ledger up with the marker and the files. It deletes no file.
func (a *tableArchive) prepareAdoption(ctx context.Context) ([]ledger.Slice, error) {
	changed, err := a.slicesToAdopt(ctx)
	if err != nil || !a.isCopy() {
		return changed, err
	}
	reread, err := a.archive().ProveCopy(ctx, a.ledger.With(changed...))
	if err != nil {
		return nil, err
	}
	return append(changed, reread...), a.clearGlueForCopy(ctx)
}

// asAdopted gives a plan the archive as its adoption will leave it. Until then the ledger may list files that are long gone.
func (a *tableArchive) asAdopted(ctx context.Context) (*tableArchive, error) {
	if !a.adopting {
		return a, nil
	}
	changed, err := a.slicesToAdopt(ctx)
	if err != nil {
		return nil, err
	}
	adopted := *a
	adopted.ledger.Ledger = a.ledger.With(changed...)
	return &adopted, nil
}

func (a *tableArchive) slicesToAdopt(ctx context.Context) ([]ledger.Slice, error) {
	theirs := a.marker.ledger()
	files, err := a.archive().ListAgainst(ctx, ledger.Ledger{}, "")
	if err != nil {
		return nil, err
	}
	listed := map[ledger.SliceID]archive.File{}
	for _, f := range files.Foreign {
		if id, isRows := parseRowsPath(f.Path); isRows {
			listed[id] = f
		}
	}
	var changed []ledger.Slice
	if a.lineage() != archive.Same {
		changed = followOwner(a.ledger.Ledger, theirs, listed)
		a.ledger.Columns = rowfile.Union(a.ledger.Columns, a.marker.Files)
	}
	found, err := a.readUnknown(ctx, theirs, listed)
	if err != nil || len(found) == 0 {
		return changed, err
	}
	placed, err := a.place(ctx, a.ledger.With(changed...), found, listed)
	if err != nil {
		return nil, err
	}
	for _, slice := range placed {
		a.ledger.ranges[slice.SliceID] = ""
		if slice.State.IsOnlyCopy() || slice.State.CopiesHotRows() {
			a.ledger.ranges[slice.SliceID] = Vacated
		}
	}
	return append(changed, placed...), nil
}

// followOwner gives this ledger's slices that the last owner has since given up or frozen.
func followOwner(ours, theirs ledger.Ledger, listed map[ledger.SliceID]archive.File) []ledger.Slice {
	var changed []ledger.Slice
	for _, slice := range ours.Slices(ledger.Kept...) {
		their, _ := theirs.Slice(slice.SliceID)
		_, hasFile := listed[slice.SliceID]
		switch {
		case their.State.IsTerminal() && !hasFile, their.State == ledger.Cold && slice.State == ledger.Purged:
			changed = append(changed, slice.In(their.State))
		case their.State.IsTerminal() && slice.State == ledger.Verified:
			// The last owner may be about to delete the file, so no purge may rely on it.
			changed = append(changed, slice.In(ledger.Stranded))
		}
	}
	return changed
}

// adoptedState decides on a slice that only the last owner knew. The file is zero if S3 has none.
// Its rows are served only where this database cannot have them too. In any doubt it is set aside.
func adoptedState(theirs ledger.State, file archive.File, dayInDoubt bool) ledger.State {
	wasPurged := theirs.IsOnlyCopy() || theirs == ledger.Restored
	switch {
	case wasPurged && !dayInDoubt && (theirs == ledger.Cold || !file.Class.Readable()):
		return ledger.Cold
	case wasPurged && !dayInDoubt:
		return ledger.Purged
	case file.Path != "" || wasPurged:
		return ledger.Stranded
	case theirs.IsTerminal():
		return theirs
	}
	return ledger.Discarded
}

// readUnknown describes the slices of the marker and the listing that this ledger lacks, or has only claimed.
// Each is in the state that the marker gives it.
func (a *tableArchive) readUnknown(ctx context.Context, theirs ledger.Ledger, listed map[ledger.SliceID]archive.File) ([]ledger.Slice, error) {
	var unmarked []ledger.Slice
	for id := range listed {
		if _, inMarker := theirs.Slice(id); !inMarker {
			unmarked = append(unmarked, ledger.Slice{SliceID: id})
		}
	}

	var found []ledger.Slice
	for _, their := range theirs.With(unmarked...).Slices() {
		if ours, known := a.ledger.Slice(their.SliceID); known && ours.State != ledger.Unloading {
			continue
		}
		slice, columns, err := a.describeSlice(ctx, their.SliceID, listed[their.SliceID])
		if err != nil {
			return nil, err
		}
		if their.State == "" && len(columns) == 0 {
			continue // Nothing shows that the file is the archive's.
		}
		a.ledger.Columns = rowfile.Union(columns, a.ledger.Columns)
		found = append(found, slice.In(their.State))
	}
	return found, nil
}

// describeSlice goes by the receipt or, if that is lost, by the file. With neither, the slice has only its id.
func (a *tableArchive) describeSlice(ctx context.Context, id ledger.SliceID, file archive.File) (ledger.Slice, []rowfile.Column, error) {
	// The time orders the versions of a row, so an old file must not pass for a new one.
	bare := ledger.Slice{SliceID: id, VerifiedAt: cmp.Or(id.Run.Began(), a.Now().UTC().Truncate(time.Second))}
	r, err := a.readReceipt(ctx, a.at, id)
	if !archive.IsLost(err) {
		return r.slice(), r.Columns, err
	}
	if file.Path == "" || !file.Class.Readable() {
		return bare, nil, nil
	}
	d, err := a.download(ctx, id)
	if errors.Is(err, errDamaged) {
		return bare, nil, nil
	}
	if err != nil {
		return bare, nil, err
	}
	bare.Fingerprint = inLedger(d.fingerprint)
	bare.ColumnsDigest = columnsDigest(d.Columns)
	return archive.WithFiles(bare, []archive.File{d.object}), d.Columns, nil
}
