package archive_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// holdOn covers whole months of 2025.
func holdOn(from, through time.Month) []period.Range {
	return []period.Range{{
		From:    period.Of(period.Day, time.Date(2025, from, 1, 0, 0, 0, 0, time.UTC)),
		Through: period.Of(period.Day, time.Date(2025, through+1, 0, 0, 0, 0, 0, time.UTC)),
	}}
}

func lockFor(mode bucket.LockMode, years int) *archive.ObjectLock {
	return &archive.ObjectLock{Mode: mode, RetainFor: period.Age{Months: years * 12}}
}

// lockOn spells the retention of a month's file or, if it has none, its legal hold.
func (w *world) lockOn(month time.Month) string {
	w.t.Helper()
	head := check.Must(w.S3.HeadObject(w.t.Context(), &s3.HeadObjectInput{Bucket: &w.Bucket, Key: new(w.file(month))}))
	if head.ObjectLockRetainUntilDate == nil {
		return string(head.ObjectLockLegalHoldStatus)
	}
	return fmt.Sprint(head.ObjectLockMode, " ", head.ObjectLockRetainUntilDate.Format(time.DateOnly))
}

func TestObjectLockCountsFromTheDataAndBeatsEveryRemoval(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.lock = lockFor(bucket.Governance, 50)
		check.Error(w.t, w.apply(), "does not have Object Lock")
		w.wantHot("1", "2", "3", "4")

		w.turnOnObjectLock(nil)
		check.NoError(w.t, w.apply())
		check.Equal(w.t, "GOVERNANCE 2075-01-11", w.lockOn(time.January), "the lock that the first apply sets")

		w.lock = lockFor(bucket.Compliance, 40)
		check.Contains(w.t, w.plan().Preview, "COMPLIANCE cannot be undone")
		check.Error(w.t, w.apply(), "would shorten that")
		check.Equal(w.t, "GOVERNANCE 2075-01-11", w.lockOn(time.January), "January's lock")

		w.lock = lockFor(bucket.Compliance, 50)
		w.tiers = expireAfter(30)
		w.converge()
		check.Equal(w.t, "COMPLIANCE 2075-01-11", w.lockOn(time.January), "January's lock")

		w.lock = nil
		w.converge()
		check.Contains(w.t, w.plan().Warnings, "a hold blocks the expiry of 2025-01-10", "Object Lock (COMPLIANCE) until 2075-01-11")
		w.convergeTTL(keepFor("events", 30, ""))
		w.wantWaiting(erasing("id", "1", "4"), "a hold blocks the erasure of 2025-01-10")
		w.wantServed("1", "2", "3")
	})
}

func TestLockedObsoleteFilesStopOnlyAnErasure(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(&s3types.ObjectLockRule{DefaultRetention: &s3types.DefaultRetention{Mode: s3types.ObjectLockRetentionModeGovernance, Days: new(int32(30))}})
		w.copyOnly = true
		check.NoError(w.t, w.apply())
		w.engine.exec("INSERT INTO events VALUES (5, '2025-01-10')")
		w.engine.exec("UPDATE events SET id = 1 WHERE id = 1")
		w.copyOnly = false
		w.converge()
		w.wantHot("4")
		check.Contains(w.t, w.plan().Warnings, "Object Lock keeps", "discarded file")
		w.wantWaiting(erasing("id", "4"), "Object Lock keeps", "discarded file")
	})
}

func TestNoLockBecomesIrreversibleUnasked(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(&s3types.ObjectLockRule{DefaultRetention: &s3types.DefaultRetention{Mode: s3types.ObjectLockRetentionModeCompliance, Days: new(int32(1))}})
		check.NoError(w.t, w.apply())
		before := w.lockOn(time.January)
		w.lock = lockFor(bucket.Governance, 50)
		check.NoError(w.t, w.apply())
		check.Equal(w.t, before, w.lockOn(time.January), "January's lock")
	})
}

func TestALegalHoldProtectsItsPeriodsUntilAPlanHasShownItLifted(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(nil)
		held := slices.Concat(holdOn(time.January, time.February), holdOn(time.June, time.June))
		w.holds = held
		w.tiers = expireAfter(60)
		w.converge()
		check.Equal(w.t, "ON", w.lockOn(time.January), "January's hold")
		check.Contains(w.t, w.plan().Warnings, "a hold blocks the expiry of 2025-01-10")
		w.wantServed("1", "3", "4")

		check.NoError(w.t, w.s3().ReleaseLegalHold(w.t.Context(), w.Bucket, []string{w.file(time.January)}))
		check.Contains(w.t, w.plan().Pending, "lock the files of 2025-01-10")
		check.Equal(w.t, nil, w.run(), "the failures of a run")
		check.Equal(w.t, "ON", w.lockOn(time.January), "January's hold")

		// This configuration was planned before the holds were declared.
		w.holds = nil
		check.Contains(w.t, w.plan().Warnings, "keeps the legal hold on 2025-01-01 to 2025-02-28")
		check.NoError(w.t, w.apply())
		check.NoError(w.t, w.applyTTL(keepFor("events", 1, "")))
		x := erasing("id", "1", "4")
		w.wantWaiting(x, "the erasure of 2025-01-10", "the erasure of 1 hot row")
		w.wantServed("1", "4")

		w.seenHolds = held
		w.tiers = nil
		check.Contains(w.t, w.plan().Preview, "will lift the legal hold on 2025-01-01 to 2025-02-28", "1 archived row")
		check.Contains(w.t, w.planErasure(x).Preview, "ERASE 2 rows")
		w.converge()
		check.Equal(w.t, "OFF", w.lockOn(time.January), "January's hold")
		check.NoError(w.t, w.erase(x))
		w.wantServed()
	})
}

// declareMeanwhile starts an apply, and returns once that has ended or has stored a database's declaration, after which it waits for any run.
func (w *world) declareMeanwhile(c config) (ended <-chan error) {
	outcome := make(chan error, 1)
	declared, signal := context.WithCancel(w.t.Context())
	go func() {
		defer signal()
		outcome <- w.engine.apply(c, faulttest.AroundCalls(false, func(call *faulttest.Call, send func() error) error {
			err := send()
			if call.Name == "PutObject _declaration.json" {
				signal()
			}
			return err
		}))
	}()
	<-declared.Done()
	return outcome
}

func TestALegalHoldStopsWorkThatHasBegun(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(nil)
		w.converge()
		held := w.config
		held.holds = holdOn(time.June, time.June)
		var declared <-chan error
		err := w.applyTTLStalled(keepFor("events", 1, "id = 4"), func() { declared = w.declareMeanwhile(held) })
		check.Error(w.t, err, "gave way")
		check.NoError(w.t, <-declared)
		w.wantHot("4")

		// An erasure and an expiry read the locks of their files once they have chosen them.
		wantStopped := func(from time.Month, begin func(faulttest.Option) error) {
			w.holds = held.holds
			held.holds = holdOn(from, time.June)
			declare := sync.OnceFunc(func() { declared = w.declareMeanwhile(held) })
			err := begin(faulttest.AroundCalls(false, func(call *faulttest.Call, send func() error) error {
				err := send()
				if call.Name == "GetObjectLegalHold" {
					declare()
				}
				return err
			}))
			check.NoError(w.t, <-declared)
			w.wantServed("1", "2", "3", "4")
			check.Error(w.t, err, "gave way")
		}
		wantStopped(time.March, func(option faulttest.Option) error { return w.erase(erasing("id", "2"), option) })
		w.tiers = expireAfter(120)
		wantStopped(time.January, func(option faulttest.Option) error {
			if e, isDatabase := w.engine.(inDatabase); isDatabase {
				process, client := e.job(w.config, option)
				return process.ApplyTiers(w.t.Context(), client, *w.tiers, rds.TierCutoffs(*w.tiers, w.now))
			}
			j := w.engine.(inWarehouse).job(w.config, option)
			return j.ApplyTiers(w.t.Context(), j.table, j.tiers, j.cutoffs)
		})
	})
}

func TestANewVersionOfAHeldRowStaysHot(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(nil)
		w.key = []sqlname.Identifier{"id"}
		w.holds = holdOn(time.January, time.February)
		w.converge()
		january := w.file(time.January)
		w.engine.exec("INSERT INTO events VALUES (1, '2025-04-10'), (2, '2025-02-10')")
		w.converge()
		check.Contains(w.t, w.plan().Warnings, "a hold keeps the rows of 2025-04-10")
		w.wantHot("1", "4")
		check.Equal(w.t, january, w.file(time.January), "the held file")
		check.Equal(w.t, "ON", w.lockOn(time.February), "the hold on the file that has replaced a free row")

		w.holds, w.seenHolds = nil, w.holds
		w.converge()
		w.wantHot("4")
		w.wantServed("1", "2", "3", "4")
	})
}

func TestAHeldVersionOutlastsARestoreThatLeftItOut(t *testing.T) {
	for name, where := range map[string]string{"all rows": "", "some rows": "note <> 'newer'"} {
		t.Run(name, func(t *testing.T) {
			withHistory(t, func(w *world) {
				w.key = byID
				if where != "" {
					w.where = check.Must(condition.Parse(where))
				}
				w.rowHolds = archive.RowHolds{holdWhere("note = 'a'")}
				w.converge()
				w.insert("(1, '2025-01-10 01:00', 'newer')")
				check.NoError(w.t, w.life().applyRestore(w.config))
				w.dropRestore()
				w.converge()
				w.wantNotes("1:newer", "2:b", "3:c", "4:d")
				w.wantStranded(true)
				check.Equal(w.t, 2, w.versions(time.January), "the files of January")
				check.Equal(w.t, 1, w.versions(time.March), "the files of March, whose rows came back as they were")
			})
		})
	}
}

func TestALiftIsRecordedOnceThoughItsApplyDies(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.holds = holdOn(time.January, time.January)
		w.converge()
		w.holds, w.seenHolds = nil, w.holds
		// This apply succeeds in a warehouse, whose marker has no holds.
		_ = w.apply(faulttest.AroundCalls(false, func(call *faulttest.Call, send func() error) error {
			if call.Name == "PutObject "+archive.MarkerName {
				return context.Canceled
			}
			return send()
		}))
		w.converge()
		check.Equal(w.t, 1, len(w.eventsOf(trail.HoldLifted)), "the lifts in the trail")
	})
}

func TestTiersPlanNoMoveOfRowsThatAHoldKeepsHot(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.holds = holdOn(time.January, time.January)
		w.tiers = tierAfter(120, bucket.StandardIA)
		w.converge()
		w.insert("(1, '2025-01-10 01:00', 'A')")
		w.converge()
		w.wantHot("1", "4")
	})
}
