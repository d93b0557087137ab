package redshift_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

// lockableWorld has a bucket with Object Lock, which cannot be turned off again, so it runs only in the sandbox.
func lockableWorld(t *testing.T, defaults *s3types.ObjectLockRule) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t)
	w.Sandbox()
	w.turnOnVersioning()
	_, err := w.S3.PutObjectLockConfiguration(t.Context(), &s3.PutObjectLockConfigurationInput{
		Bucket: &w.Bucket, ObjectLockConfiguration: &s3types.ObjectLockConfiguration{ObjectLockEnabled: s3types.ObjectLockEnabledEnabled, Rule: defaults},
	})
	check.NoError(w.t, err)
	return w
}

func (w *world) lockOf(month string) []string {
	w.t.Helper()
	head, err := w.S3.HeadObject(w.t.Context(), &s3.HeadObjectInput{Bucket: &w.Bucket, Key: &w.files("event_month=" + month + "/")[0]})
	check.NoError(w.t, err)
	if head.ObjectLockRetainUntilDate == nil {
		return []string{string(head.ObjectLockLegalHoldStatus)}
	}
	return []string{fmt.Sprint(head.ObjectLockMode, " ", head.ObjectLockRetainUntilDate.Format(time.DateOnly))}
}

func (w *world) expireAll() {
	w.tiers = &redshift.Tiers{Table: w.table.Name, Schedule: archive.Schedule{ExpireAfter: period.Age{Months: 13}, ForeignRules: true}}
}

func TestObjectLockCountsFromTheDataAndBeatsExpiryAndErasure(t *testing.T) {
	w := lockableWorld(t, nil)
	w.table.Lock = &archive.ObjectLock{Mode: bucket.Compliance, RetainFor: period.Age{Months: 50 * 12}}
	check.Contains(w.t, w.plan().Preview, "COMPLIANCE cannot be undone")
	w.converge()
	check.Equal(w.t, []string{"COMPLIANCE 2074-02-01"}, w.lockOf("1"), "January's lock")
	check.Equal(w.t, []string{"COMPLIANCE 2074-04-01"}, w.lockOf("3"), "March's lock")

	// What S3 enforces counts, even once the configuration no longer asks for it.
	w.table.Lock = nil
	w.expireAll()
	w.converge()
	check.Contains(w.t, w.plan().Warnings, "a hold blocks the expiry of 2024-01 and 2024-03", "Object Lock (COMPLIANCE) until 2074-02-01")

	x := w.erasing("id", "1", "5")
	check.Contains(w.t, w.planErasure(x).Warnings, "a hold blocks the erasure of 2024-01")
	w.wantIncomplete(w.erase(x), "a hold blocks the erasure of 2024-01")
	w.forget("5")
	w.wantSettled()
}

func TestAnApplyHonoursALegalHoldThatCameAfterItBegan(t *testing.T) {
	w := lockableWorld(t, nil)
	w.converge()
	w.expireAll()
	expiring, erasing, unheld := w.process(), w.process(), w.table
	check.NoError(w.t, expiring.define(t.Context()))
	check.NoError(w.t, erasing.define(t.Context()))

	w.table.LegalHolds = []period.Range{monthsOf2024(1, 4)}
	check.NoError(w.t, w.process().define(t.Context()))
	check.NoError(w.t, expiring.applyTiers(t.Context()))
	w.wantIncomplete(erasing.ApplyErasure(t.Context(), unheld, w.erasing("id", "1", "5")), "hold")
	w.wantSlices("2024-01 purged", "2024-03 purged")
	w.wantEachRowOnce()
}

func TestALegalHoldStopsWorkThatHasBegun(t *testing.T) {
	for name, begin := range map[string]func(*process, context.Context) error{
		"expiry": (*process).applyTiers,
		"erasure": func(p *process, ctx context.Context) error {
			return p.ApplyErasure(ctx, p.w.table, p.w.erasing("id", "1", "5"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := lockableWorld(t, nil)
			w.converge()
			w.expireAll()
			held := w.table
			held.LegalHolds = []period.Range{monthsOf2024(1, 4)}
			hold := sync.OnceValue(func() error { return w.process().ApplyTable(t.Context(), held) })

			err := begin(w.process(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
				if strings.Contains(c.SQL, "UPDATE "+w.ledgerHead()) {
					check.NoError(w.t, hold())
				}
				return send()
			})), t.Context())

			check.Error(w.t, err, "gave way")
			w.wantSlices("2024-01 purged", "2024-03 purged")
			w.wantEachRowOnce()
		})
	}
}

func TestALegalHoldOutlastsAnErasureThatCannotSeeIt(t *testing.T) {
	w := lockableWorld(t, nil)
	w.converge()
	deleting, release := w.holdSQL(purgeDelete)
	erased := make(chan error)
	go func() { erased <- w.erase(w.erasing("id", "5")) }()
	<-deleting
	w.beforeSQL("LOCK "+w.ledgerHead(), func() error { release(); return nil })

	held := w.table
	held.LegalHolds = []period.Range{monthsOf2024(4, 4)}
	check.NoError(w.t, w.process().ApplyTable(t.Context(), held))

	hot := w.Value("SELECT COUNT(*) FROM events")
	release()
	<-erased
	check.Equal(w.t, []string{hot}, []string{w.Value("SELECT COUNT(*) FROM events")}, "the hot rows since the hold")
}

func TestLegalHoldProtectsItsPeriodsUntilItIsLifted(t *testing.T) {
	w := lockableWorld(t, nil)
	w.converge()
	w.table.LegalHolds = []period.Range{monthsOf2024(1, 2), monthsOf2024(4, 4)}
	w.expireAll()
	check.Contains(w.t, w.plan().Warnings, "a hold blocks the expiry of 2024-01")
	w.leaveView("2024-03")
	w.converge()
	check.Equal(w.t, []string{"ON"}, w.lockOf("1"), "January's hold")

	x := w.erasing("id", "1", "5", "6")
	w.wantIncomplete(w.erase(x), "the erasure of 2024-01", "the erasure of 1 hot row")
	w.forget("6")
	w.wantSettled()

	_, err := w.S3.PutObjectLegalHold(t.Context(), &s3.PutObjectLegalHoldInput{
		Bucket: &w.Bucket, Key: &w.files("event_month=1/")[0], LegalHold: &s3types.ObjectLockLegalHold{Status: s3types.ObjectLockLegalHoldStatusOff},
	})
	check.NoError(w.t, err)
	check.Contains(w.t, w.plan().Pending, "lock the files of 2024-01")
	w.converge()

	w.table.LegalHolds, w.tiers = nil, nil
	check.Contains(w.t, w.plan().Preview, "will lift the legal hold on 2024-01")
	check.Contains(w.t, w.planErasure(x).Preview, "ERASE 2 rows")
	w.converge()
	check.Equal(w.t, []string{"OFF"}, w.lockOf("1"), "January's hold")
	check.NoError(w.t, w.erase(x))
	w.forget("1", "5")
	w.wantSettled()
}

func TestLockedObsoleteFilesDoNotStopTheArchiving(t *testing.T) {
	w := lockableWorld(t, &s3types.ObjectLockRule{DefaultRetention: &s3types.DefaultRetention{Mode: s3types.ObjectLockRetentionModeGovernance, Days: new(int32(30))}})
	w.policy.Purge = redshift.PurgeNone
	check.NoError(w.t, w.apply())
	w.insert("(7, '2024-01-09', 1, 'late')")
	w.policy.Purge = redshift.PurgeDelete
	check.NoError(w.t, w.apply())
	w.wantHot("5", "6")
	f := w.plan()
	check.Equal(w.t, nil, append(f.Pending, f.Problems...), "the plan")
	check.Contains(w.t, f.Warnings, "Object Lock keeps 1 discarded file")
	w.wantIncomplete(w.erase(w.erasing("id", "5")), "Object Lock keeps 1 discarded file")
}

func TestAnApplyGivesWayToAHoldThatCameAfterItReadTheTable(t *testing.T) {
	w := lockableWorld(t, nil)
	w.converge()
	late, resized := w.process(), w.table
	resized.MaxFileSizeMB = 64
	check.NoError(t, late.define(t.Context()))

	w.table.LegalHolds = []period.Range{monthsOf2024(1, 4)}
	check.NoError(t, w.process().define(t.Context()))
	check.Error(t, late.ApplyTable(t.Context(), resized), "gave way")
	check.Equal(t, "[2024-01 to 2024-04]", fmt.Sprint(check.Must(w.process().DeclaredHolds(t.Context(), w.table))), "the declared holds")
}

func TestALiftedHoldStaysLiftedBesideAProcessThatStillHasIt(t *testing.T) {
	for _, lockerIsLast := range []bool{false, true} {
		t.Run(fmt.Sprint("the other process is last: ", lockerIsLast), func(t *testing.T) {
			w := lockableWorld(t, nil)
			free := w.table
			w.table.LegalHolds = []period.Range{monthsOf2024(1, 1)}
			free.SeenHolds = w.table.LegalHolds
			w.converge()
			meanwhile := func(isNext func(*faulttest.Call) bool, action func() error) faulttest.Option {
				once := sync.OnceValue(action)
				return faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
					if isNext(c) {
						check.NoError(t, once())
					}
					return send()
				})
			}
			lift := func(options ...faulttest.Option) error { return w.process(options...).ApplyTable(t.Context(), free) }

			if lockerIsLast {
				check.NoError(t, bucket.New(w.AWS).ReleaseLegalHold(t.Context(), w.Bucket, w.files("event_month=1/")))
				isLock := func(c *faulttest.Call) bool { return c.Name == "PutObjectLegalHold" }
				check.NoError(t, w.process(meanwhile(isLock, func() error { return lift() })).applyPolicy(t.Context()))
			} else {
				isDeclaration := func(c *faulttest.Call) bool { return c.Writes && strings.Contains(c.SQL, "declarations") }
				check.NoError(t, lift(meanwhile(isDeclaration, w.applyPolicy)))
			}
			check.Equal(t, []string{"OFF"}, w.lockOf("1"), "January's hold")
		})
	}
}

func TestADestroyLiftsNoHoldThatItsResourceLacks(t *testing.T) {
	w := lockableWorld(t, nil)
	w.converge()
	held := w.table
	held.LegalHolds = []period.Range{monthsOf2024(4, 4)}
	check.NoError(t, w.process().ApplyTable(t.Context(), held))

	check.Error(t, w.process().DropTable(t.Context(), w.table), "would lift the legal hold on 2024-04")
	w.wantIncomplete(w.erase(w.erasing("id", "5")), "the erasure of 1 hot row")
	w.wantEachRowOnce()
	check.NoError(t, w.process().DropTable(t.Context(), held))
}
