package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/trail"
)

// noOwner stands in the marker during an adoption. It shuts the old owner out, and keeps the code valid after a crash.
const noOwner = "none, while it is being adopted"

// adopt catches the ledger up with the marker, whose next save makes this warehouse the owner. It deletes nothing.
func (a *tableArchive) adopt(ctx context.Context) error {
	if err := a.fence(ctx); err != nil {
		return err
	}
	if err := a.withdrawOrders(ctx); err != nil {
		return err
	}
	changed, err := a.slicesToAdopt(ctx)
	if err != nil {
		return err
	}
	if a.isCopy() {
		reread, err := a.files().ProveCopy(ctx, a.ledger.Ledger.With(changed...))
		if err != nil {
			return err
		}
		changed = append(ledger.Without(changed, reread), reread...)
	}
	if a.ledger.Exists() {
		if err := a.defineLedger(ctx); err != nil {
			return err
		}
	}
	a.ledger.Layout = a.layout
	chunks := slices.Collect(slices.Chunk(changed, store.MaxChange))
	if len(chunks) == 0 {
		chunks = [][]ledger.Slice{nil} // The ledger must pass the marker's sequence number even if no slice changes.
	}
	through, err := a.recordingAdoption(ctx, changed)
	if err != nil {
		return err
	}
	for _, chunk := range chunks {
		next, err := through.Overrule(ctx, a.ledger, max(a.ledger.Sequence, a.marker.Sequence)+1, chunk)
		if err != nil {
			return err
		}
		a.ledger = next
		through = a.store
	}
	a.adopting = false
	a.engine.adopted.Store(true)
	return nil
}

// recordingAdoption gives the store for an adoption's first commit. An apply that was killed before it saved the marker has recorded it already.
func (a *tableArchive) recordingAdoption(ctx context.Context, changed []ledger.Slice) (*store.Store, error) {
	event := trail.Adopted(a.layout.Source, a.table.Adopt, a.ledger.Ledger.With(changed...))
	isRecorded, err := trail.Reader(a.store.ReadTrail).Has(ctx, event)
	if err != nil || isRecorded {
		return a.store, err
	}
	return a.store.Recording(event), nil
}

func (a *tableArchive) fence(ctx context.Context) error {
	fenced := a.marker
	fenced.Owner = noOwner
	a.marker.Iceberg = a.marker.Iceberg.AdoptedAt(a.table.Location, a.ownOriginal())
	err := a.replaceMarker(ctx, fenced)
	if !errors.Is(err, bucket.ErrPrecondition) {
		return err
	}
	// The other writer may have been this one, whose reply was lost.
	a.marker, err = a.engine.readMarker(ctx, a.table.Location)
	if err != nil {
		return err
	}
	if a.marker.Owner != noOwner || a.marker.Token != fenced.Token {
		return ledger.ErrOvertaken
	}
	return nil
}

func (a *tableArchive) lineage() archive.Lineage {
	switch {
	case !a.ledger.Exists() || a.ledger.Sequence > a.marker.Sequence:
		return archive.Unrelated
	case a.ledger.Token == a.marker.Token:
		return archive.Same
	}
	return archive.Earlier
}

// slicesToAdopt gives the marker's slices that this ledger lacks, or should have in another state.
func (a *tableArchive) slicesToAdopt(ctx context.Context) ([]ledger.Slice, error) {
	if !a.marker.isUsed() && a.marker.Layout != a.layout {
		return nil, nil
	}
	marked, err := a.describeMarked(ctx)
	if err != nil {
		return nil, err
	}
	if a.lineage() == archive.Same {
		return ledger.Without(marked, a.ledger.Slices()), nil
	}
	hot, err := a.countHot(ctx, a.source.Time.Calendar.At(a.Now().Add(time.Hour)).Next(), period.Period{})
	if err != nil {
		return nil, err
	}
	trustsKey, err := a.mayTrustKey(ctx)
	if err != nil {
		return nil, err
	}
	stayed, err := a.stayedBesideLostLedger(ctx, marked)
	if err != nil {
		return nil, err
	}
	ended := a.endedPeriods()
	var changed, compared []ledger.Slice
	for _, slice := range marked {
		ours, _ := a.ledger.Slice(slice.SliceID)
		if slice.State == ours.State {
			continue
		}
		hasOnlyStayed := stayed[slice.Period] > 0 && hot.rows[slice.Period] <= stayed[slice.Period]
		mayBeHot := slice.State.IsOnlyCopy() && !ours.State.IsOnlyCopy() && !trustsKey && !hasOnlyStayed
		mayBeAllThatIsLeft := a.marker.Slices.of(slice.SliceID) == ledger.Verified && ended[slice.Period]
		if !mayBeHot && !mayBeAllThatIsLeft && slice.State != ledger.Restored {
			changed = append(changed, slice)
			continue
		}
		slice, err = a.besideHot(ctx, slice, hot.rows[slice.Period])
		if err != nil {
			return nil, err
		}
		compared = append(compared, slice)
	}
	copied := copiedRows(a.ledger.Ledger.With(changed...).With(compared...))
	for _, slice := range compared {
		// The rows that a snapshot brought back were archived later. If no slice has them as they are, one has them changed.
		mayBeChangedRows := a.lineage() == archive.Earlier && hot.rows[slice.Period] > copied[slice.Period] && !ended[slice.Period]
		if slice.State.IsOnlyCopy() && mayBeChangedRows {
			slice.State = ledger.Stranded
		}
		changed = append(changed, slice)
	}
	return changed, nil
}

// mayTrustKey reports whether hot rows are newer than the archived ones with their key. A warehouse that has the table's
// declaration and no ledger has lost that, whereas one that has neither may be an old snapshot.
func (a *tableArchive) mayTrustKey(ctx context.Context) (bool, error) {
	if !a.hasKey() || a.ledger.Exists() {
		return false, nil
	}
	declared, err := store.DeclaredOrZero(ctx, a.store, a.table)
	return declared.Source != nil && slices.Equal(declared.Source.Key, a.table.Source.Key), err
}

// stayedBesideLostLedger counts the rows that a where left hot in each period. A snapshot's totals would not fit the marker's slices,
// but every snapshot that has totals has a ledger too.
func (a *tableArchive) stayedBesideLostLedger(ctx context.Context, marked []ledger.Slice) (map[period.Period]int64, error) {
	if a.ledger.Exists() {
		return nil, nil
	}
	totals, err := a.findTotals(ctx)
	return totals.Stayed(ledger.Ledger{}.With(marked...)), err
}

// describeMarked gives every slice of the marker, with the details that this ledger or a receipt has, in the state that the records alone give it.
func (a *tableArchive) describeMarked(ctx context.Context) ([]ledger.Slice, error) {
	var described []ledger.Slice
	for _, run := range ledger.ByRun(a.marker.ledger().Slices()) {
		r, err := a.readReceipt(ctx, run[0].Run)
		if err != nil && !archive.IsLost(err) {
			return nil, err
		}
		for _, theirs := range run {
			ours, _ := a.ledger.Slice(theirs.SliceID)
			slice := ours
			if part, found := r.part(theirs.Period); found && ours.FilesDigest == "" {
				slice = r.slice(part)
				slice.VerifiedAt = r.rowsVerifiedAt()
			}
			slice.SliceID = theirs.SliceID
			slice.State = adoptedState(ours.State, theirs.State, slice.FilesDigest != "" && r.Replaces == "")
			described = append(described, slice)
		}
	}
	return described, nil
}

// endedPeriods finds where this ledger serves a slice that the owner has since replaced. The replacement may be all that is left.
func (a *tableArchive) endedPeriods() map[period.Period]bool {
	ended := map[period.Period]bool{}
	for _, slice := range a.ledger.Slices(ledger.Purged, ledger.Cold) {
		if theirs := a.marker.Slices.of(slice.SliceID); theirs.IsTerminal() || theirs == ledger.Stranded {
			ended[slice.Period] = true
		}
	}
	return ended
}

func copiedRows(l ledger.Ledger) map[period.Period]int64 {
	rows := map[period.Period]int64{}
	for _, slice := range l.Slices(ledger.Verified, ledger.Restored) {
		rows[slice.Period] += slice.Fingerprint.Rows
	}
	return rows
}

// adoptedState reconciles this ledger's state of a slice with the marker's, which can be one change behind.
func adoptedState(ours, theirs ledger.State, hasReceipt bool) ledger.State {
	switch {
	case ours.IsTerminal():
		return ours
	case ours.IsOnlyCopy() && (theirs == ledger.Unloading || theirs == ledger.Purged || theirs.CopiesHotRows()):
		return ours
	case theirs == ledger.Unloading && hasReceipt:
		return ledger.Verified
	}
	return theirs
}

// besideHot looks for a slice's rows in this hot table, where a snapshot may have brought them back.
// If the table has no version of any, the slice is the data. If it has them all, the slice is a copy. In any doubt it is stranded.
func (a *tableArchive) besideHot(ctx context.Context, slice ledger.Slice, hotRows int64) (ledger.Slice, error) {
	// A listing knows only the ledger's slices, and this one may not be there yet.
	files, err := a.files().ListAgainst(ctx, a.ledger.Ledger.With(slice), a.sliceFolder(slice.SliceID))
	if err != nil {
		return slice, err
	}
	served := ledger.Purged
	if slice.State == ledger.Cold || slice.State == ledger.Restored && !files.IsReadable(slice) {
		served = ledger.Cold
	}
	if hotRows == 0 && a.source.TimeFrom == nil { // Rows whose parents are gone are counted in no period.
		return slice.In(served), nil
	}
	if !files.IsUsable(slice) {
		// A receipt keeps the ETags that the files had before they were copied.
		same, err := a.files().HasItsRows(ctx, slice, files)
		if err != nil || !same {
			return slice.In(ledger.Stranded), err
		}
		slice = archive.WithFiles(slice, files.BySlice[slice.SliceID])
	}
	slice.State, err = a.compareWithHot(ctx, slice, served)
	if archive.IsLost(err) {
		return slice.In(ledger.Stranded), nil
	}
	return slice, err
}

func (a *tableArchive) compareWithHot(ctx context.Context, slice ledger.Slice, served ledger.State) (ledger.State, error) {
	written, err := a.asWritten(ctx, slice.Run)
	if err != nil {
		return "", err
	}
	shared, err := a.sharedWithHot(ctx, slice.SliceID)
	if err != nil {
		return "", err
	}
	equal, err := a.onStage(ctx, "", slice, written, shared.CountStagedInHot(slice.Period))
	switch {
	case err != nil:
		return "", err
	case equal[0][0] == fmt.Sprint(slice.Fingerprint.Rows):
		return ledger.Verified, nil
	case equal[0][0] != "0":
		return ledger.Stranded, nil
	}
	hasVersions, err := a.mayHaveHotVersions(ctx, slice, written, shared)
	switch {
	case err != nil:
		return "", err
	case hasVersions:
		return ledger.Stranded, nil
	}
	return served, nil
}

// mayHaveHotVersions pairs rows by their time, unless a key shows that they are different rows.
func (a *tableArchive) mayHaveHotVersions(ctx context.Context, slice ledger.Slice, written, shared redshiftsql.Source) (bool, error) {
	key := a.keyAmong(shared)
	// A child's rows may have lost their parents, and CompareStaged finds them only through those.
	if key == nil || shared.TimeFrom != nil {
		sameTime, err := a.onStage(ctx, "", slice, written, shared.CountStagedAtHotTimes(slice.Period))
		return err == nil && sameTime[0][0] != "0", err
	}
	c, err := a.compareSlice(ctx, slice, written, shared, key)
	return c.SameTime > 0 && c.SamePrimaryKey > 0, err
}
