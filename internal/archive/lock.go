package archive

import (
	"context"
	"fmt"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// ObjectLock keeps every file until its data has reached an age.
type ObjectLock struct {
	Mode      bucket.LockMode `json:"mode"`
	RetainFor period.Age      `json:"retain_for"`
}

// IsIrreversible is false for no lock.
func (l *ObjectLock) IsIrreversible() bool { return l != nil && l.Mode == bucket.Compliance }

// Notice warns a plan's reader of an irreversible lock.
func (l *ObjectLock) Notice() report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("will lock archived files in COMPLIANCE mode until their data is %s old", l.RetainFor),
		Detail: "COMPLIANCE cannot be undone: until then nobody, not even the account's root user, can delete these files or shorten the lock, " +
			"and no erasure can reach them.",
		Impact: report.Loss,
	}
}

// wantedLock is the lock that the settings give a period today.
func (a Archive) wantedLock(p period.Period) bucket.Lock {
	lock := bucket.Lock{LegalHold: period.InAny(a.LegalHolds, p)}
	if a.Lock == nil {
		return lock
	}
	until := a.Calendar.End(p).AddDate(0, a.Lock.RetainFor.Months, a.Lock.RetainFor.Days)
	if until.After(a.Now()) {
		lock.Mode = a.Lock.Mode
		lock.Until = until.UTC()
	}
	return lock
}

// CheckCanLock refuses a lock in a bucket that cannot enforce it.
func (a Archive) CheckCanLock(ctx context.Context) error {
	if a.Lock == nil {
		return nil
	}
	can, err := a.Bucket.CanLock(ctx, a.Location.Bucket)
	if err != nil || can {
		return err
	}
	return report.InputErrorf("location", "bucket %s does not have Object Lock, which object_lock needs: "+
		"turn it on, which cannot be undone, or remove that block", a.Location.Bucket)
}

// unlocked finds the slices that lack their lock. A slice's last file is locked last, so it speaks for the rest.
func (a Archive) unlocked(ctx context.Context, files Inventory) ([]ledger.Slice, error) {
	var held []ledger.Slice
	var last []File
	for _, slice := range a.Ledger.Current().Slices(ledger.Kept...) {
		found := files.BySlice[slice.SliceID]
		if len(found) > 0 && a.wantedLock(slice.Period).IsInForce(a.Now()) {
			held = append(held, slice)
			last = append(last, found[len(found)-1])
		}
	}
	if a.Lock == nil && len(held) > 0 { // A legal hold does without Object Lock.
		if can, err := a.Bucket.CanLock(ctx, a.Location.Bucket); err != nil || !can {
			return nil, err
		}
	}
	locks, err := a.Bucket.Locks(ctx, a.Location.Bucket, Keys(a.Location, last))
	if err != nil {
		return nil, err
	}
	var lacking []ledger.Slice
	for i, slice := range held {
		if !locks[i].Covers(a.wantedLock(slice.Period)) {
			lacking = append(lacking, slice)
		}
	}
	return lacking, nil
}

// InspectLocks reports what LockFiles would do. The earlier lock is the one that was last declared.
func (a Archive) InspectLocks(ctx context.Context, f *report.Report, files Inventory, earlier *ObjectLock) error {
	if err := a.warnOfUnenforcedHolds(ctx, f); err != nil {
		return err
	}
	lacking, err := a.unlocked(ctx, files)
	if err != nil {
		return err
	}
	if len(lacking) > 0 {
		f.AddPending("lock the files of %s", a.spanOf(lacking))
	}
	if a.Lock.IsIrreversible() && (len(lacking) > 0 || earlier == nil || *earlier != *a.Lock) {
		f.Preview = append(f.Preview, a.Lock.Notice())
	}
	return nil
}

// LockFiles gives each kept slice the lock that the settings ask for.
func (a Archive) LockFiles(ctx context.Context, files Inventory) error {
	lacking, err := a.unlocked(ctx, files)
	if err != nil {
		return err
	}
	for _, slice := range lacking {
		keys := Keys(a.Location, files.BySlice[slice.SliceID])
		for _, part := range [][]string{keys[:len(keys)-1], keys[len(keys)-1:]} {
			if err := a.Bucket.Lock(ctx, a.Location.Bucket, part, a.wantedLock(slice.Period)); err != nil {
				return err
			}
		}
	}
	return a.takeBackLifted(ctx, lacking, files)
}

// takeBackLifted undoes the legal holds that were just set if an apply has lifted them meanwhile, since nothing would know them as ours.
func (a Archive) takeBackLifted(ctx context.Context, locked []ledger.Slice, files Inventory) error {
	held := lists.Filter(locked, func(s ledger.Slice) bool { return period.InAny(a.LegalHolds, s.Period) })
	if len(held) == 0 {
		return nil
	}
	latest, err := a.Ledger.LatestHolds(ctx)
	if err != nil {
		return err
	}
	lifted := lists.Reject(held, func(s ledger.Slice) bool { return period.InAny(latest, s.Period) })
	return a.Bucket.ReleaseLegalHold(ctx, a.Location.Bucket, Keys(a.Location, files.Of(lifted)))
}
