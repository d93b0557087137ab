package archive

import (
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/phrase"
	"terraform-provider-retention/internal/receipt"
)

// ObjectLock keeps every file until its data has reached an age.
type ObjectLock struct {
	Mode      bucket.LockMode `json:"mode"`
	RetainFor period.Age      `json:"retain_for"`
}

const irreversible = "COMPLIANCE cannot be undone: until then nobody, not even the account's root user, can delete these files or shorten the lock, and no erasure can reach them."

func (t Table) hasHolds() bool { return t.Lock != nil || len(t.LegalHolds) > 0 }

func inAny(ranges []period.Range, p period.Period) bool {
	return slices.ContainsFunc(ranges, func(r period.Range) bool { return r.Contains(p) })
}

// checkGrain refuses a range that is not in the table's periods.
func (t Table) checkGrain(argument finding.Argument, r period.Range) error {
	for _, p := range []period.Period{r.From, r.Through} {
		if _, err := period.ParseAs(t.Source.Grain, p.String()); err != nil || p.Grain() != t.Source.Grain {
			return finding.Blame(argument, "the table's periods are %ss, and %s is a %s: write it in the table's grain, in quotes (an unquoted 2024-01 arrives as 2023)", t.Source.Grain, p, p.Grain())
		}
	}
	return nil
}

// declaredLock is the lock that the table's settings give a period today.
func (a *archive) declaredLock(p period.Period) bucket.Lock {
	lock := bucket.Lock{LegalHold: inAny(a.table.LegalHolds, p)}
	if retention := a.table.Lock; retention != nil {
		until := a.source.Time.Calendar.End(p).AddDate(0, retention.RetainFor.Months, retention.RetainFor.Days)
		if until.After(a.Now()) {
			lock.Mode, lock.Until = retention.Mode, until.UTC()
		}
	}
	return lock
}

// unlocked finds the slices that lack their lock. A slice's last file is locked last, so it speaks for the rest.
func (a *archive) unlocked(ctx context.Context, files inventory) ([]ledger.Slice, error) {
	var held []ledger.Slice
	var last []receipt.File
	for _, slice := range a.ledger.Slices(ledger.Kept...) {
		if found := files.bySlice[slice.SliceID]; len(found) > 0 && a.declaredLock(slice.Period).Holds(a.Now()) {
			held, last = append(held, slice), append(last, found[len(found)-1])
		}
	}
	locks, err := a.Bucket.Locks(ctx, a.table.Location.Bucket, a.keysOf(last))
	var lacking []ledger.Slice
	for i, slice := range held {
		if !locks[i].Covers(a.declaredLock(slice.Period)) {
			lacking = append(lacking, slice)
		}
	}
	return lacking, err
}

func (a *archive) checkHolds(ctx context.Context) error {
	if !a.table.hasHolds() {
		return nil
	}
	for _, hold := range a.table.LegalHolds {
		if err := a.table.checkGrain(ArgLegalHold, hold); err != nil {
			return err
		}
	}
	can, err := a.Bucket.CanLock(ctx, a.table.Location.Bucket)
	if err == nil && !can {
		err = finding.Blame(ArgLocation, "bucket %s does not have Object Lock, which object_lock and legal_hold need: turn it on, which cannot be undone, or remove those blocks", a.table.Location.Bucket)
	}
	return err
}

func (a *archive) describeHolds(ctx context.Context, f *finding.Report, files inventory) error {
	had, err := ledger.DeclaredOrZero(ctx, a.store, a.table)
	if err == nil {
		err = a.checkHolds(ctx)
	}
	if err != nil {
		return err
	}
	if released := a.released(had); len(released) > 0 {
		f.Preview = append(f.Preview, finding.Notice{Summary: "will lift the legal hold on " + ledger.SpanOf(released), Detail: "Expiry and erasure can then reach these periods."})
	}
	lacking, err := a.unlocked(ctx, files)
	if len(lacking) > 0 {
		f.Pend("lock the files of %s", ledger.SpanOf(lacking))
	}
	if lock := a.table.Lock; lock != nil && lock.Mode == bucket.Compliance && (len(lacking) > 0 || had.Lock == nil || *had.Lock != *lock) {
		f.Preview = append(f.Preview, lock.notice())
	}
	return err
}

func (l ObjectLock) notice() finding.Notice {
	return finding.Notice{Summary: fmt.Sprintf("will lock archived files in COMPLIANCE mode until their data is %s old", l.RetainFor), Detail: irreversible}
}

// released lists the slices that an earlier declaration held and the table no longer does.
func (a *archive) released(had Table) []ledger.Slice {
	return lists.Filter(a.ledger.Slices(), func(s ledger.Slice) bool {
		return inAny(had.LegalHolds, s.Period) && !inAny(a.table.LegalHolds, s.Period)
	})
}

// releaseHolds must finish before the new declaration replaces the only record of what was held.
func (a *archive) releaseHolds(ctx context.Context) error {
	had, err := ledger.DeclaredOrZero(ctx, a.store, a.table)
	if err != nil || len(a.released(had)) == 0 {
		return err
	}
	files, err := a.list(ctx, "")
	if err != nil {
		return err
	}
	// The last files go first, so that a hold that is put back after a crash is seen to be incomplete.
	var last []receipt.File
	for _, slice := range a.released(had) {
		found := files.bySlice[slice.SliceID]
		last = append(last, found[max(len(found)-1, 0):]...)
	}
	if err := a.Bucket.ReleaseLegalHold(ctx, a.table.Location.Bucket, a.keysOf(last)); err != nil {
		return err
	}
	return a.Bucket.ReleaseLegalHold(ctx, a.table.Location.Bucket, a.keysOf(files.of(a.released(had))))
}

func (a *archive) lockFiles(ctx context.Context, files inventory) error {
	lacking, err := a.unlocked(ctx, files)
	if err != nil {
		return err
	}
	for _, slice := range lacking {
		keys := a.keysOf(files.bySlice[slice.SliceID])
		for _, part := range [][]string{keys[:len(keys)-1], keys[len(keys)-1:]} {
			if err := a.Bucket.Lock(ctx, a.table.Location.Bucket, part, a.declaredLock(slice.Period)); err != nil {
				return err
			}
		}
	}
	return nil
}

// locksOf reads what S3 enforces on files, whoever set it. Free files are left out.
func (a *archive) locksOf(ctx context.Context, files []receipt.File) (map[string]bucket.Lock, error) {
	if len(files) == 0 {
		return nil, nil
	}
	if can, err := a.Bucket.CanLock(ctx, a.table.Location.Bucket); err != nil || !can {
		return nil, err
	}
	locks, err := a.Bucket.Locks(ctx, a.table.Location.Bucket, a.keysOf(files))
	inForce := map[string]bucket.Lock{}
	for i, lock := range locks {
		if lock.Holds(a.Now()) {
			inForce[files[i].Path] = lock
		}
	}
	return inForce, err
}

// holds names what keeps each slice from being deleted. Free slices are left out.
type holds map[ledger.SliceID]string

func (h holds) has(slice ledger.Slice) bool { return h[slice.SliceID] != "" }

func (a *archive) holdsOn(ctx context.Context, candidates []ledger.Slice, files inventory) (holds, error) {
	had, err := ledger.DeclaredOrZero(ctx, a.store, a.table)
	if err != nil {
		return nil, err
	}
	held := holds{}
	note := func(slice ledger.Slice, lock bucket.Lock) {
		if lock.LegalHold {
			held[slice.SliceID] = "a legal hold"
		} else if lock.Holds(a.Now()) && !held.has(slice) {
			held[slice.SliceID] = fmt.Sprintf("Object Lock (%s) until %s", lock.Mode, lock.Until.UTC().Format(time.DateOnly))
		}
	}
	for _, slice := range candidates {
		note(slice, a.declaredLock(slice.Period))
	}
	undeclared := lists.Reject(candidates, held.has)
	locks, err := a.locksOf(ctx, files.of(undeclared))
	for _, slice := range undeclared {
		for _, f := range files.bySlice[slice.SliceID] {
			lock := locks[f.Path]
			// A plan must count on the lifting of a hold that the same apply lifts first.
			lock.LegalHold = lock.LegalHold && !inAny(had.LegalHolds, slice.Period)
			note(slice, lock)
		}
	}
	return held, err
}

// blocking says which of these slices a hold keeps from an action. It is nil if none.
func (h holds) blocking(action string, candidates []ledger.Slice) []finding.Notice {
	blocked := lists.Filter(candidates, h.has)
	if len(blocked) == 0 {
		return nil
	}
	return []finding.Notice{{
		Summary: fmt.Sprintf("a hold blocks the %s of %s", action, ledger.SpanOf(blocked)),
		Detail:  phrase.Brief(lists.Map(blocked, func(s ledger.Slice) string { return s.Period.String() + " is under " + h[s.SliceID] })) + ". The first apply after the hold ends does the rest.",
	}}
}
