package redshift_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

// lockableWorld has a bucket with Object Lock.
func lockableWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t)
	w.TurnOnObjectLock()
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

func TestAnApplyHonoursALegalHoldThatCameAfterItBegan(t *testing.T) {
	w := lockableWorld(t)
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

func TestALegalHoldOutlastsAnErasureThatCannotSeeIt(t *testing.T) {
	w := lockableWorld(t)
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

func TestAnApplyGivesWayToAHoldThatCameAfterItReadTheTable(t *testing.T) {
	w := lockableWorld(t)
	w.converge()
	late, resized := w.process(), w.table
	resized.MaxFileSizeMB = 64
	check.NoError(t, late.define(t.Context()))

	w.table.LegalHolds = []period.Range{monthsOf2024(1, 4)}
	check.NoError(t, w.process().define(t.Context()))
	check.Error(t, late.ApplyTable(t.Context(), resized), "gave way")
	check.Equal(t, "[2024-01 to 2024-04]", fmt.Sprint(check.Must(w.process().DeclaredHolds(t.Context(), w.table)).Periods), "the declared holds")
}

func TestALiftedHoldStaysLiftedBesideAProcessThatStillHasIt(t *testing.T) {
	for _, lockerIsLast := range []bool{false, true} {
		t.Run(fmt.Sprint("the other process is last: ", lockerIsLast), func(t *testing.T) {
			w := lockableWorld(t)
			free := w.table
			w.table.LegalHolds = []period.Range{monthsOf2024(1, 1)}
			free.SeenHolds = w.table.Holds()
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
	w := lockableWorld(t)
	w.converge()
	held := w.table
	held.LegalHolds = []period.Range{monthsOf2024(4, 4)}
	check.NoError(t, w.process().ApplyTable(t.Context(), held))

	check.Error(t, w.process().DropTable(t.Context(), w.table), "would lift the legal hold on 2024-04")
	w.wantIncomplete(w.erase(w.erasing("id", "5")), "the erasure of 1 hot row")
	w.wantEachRowOnce()
	check.NoError(t, w.process().DropTable(t.Context(), held))

	// No file has the hot rows of April, so Object Lock does not keep them.
	check.Error(t, w.process().applyTTL(w.keepingFor(1, "")), "was destroyed with a legal hold on 2024-04")
	check.NoError(t, w.process().ApplyTable(t.Context(), w.table))
	check.Equal(t, "2024-04", check.Must(w.process().DeclaredHolds(t.Context(), w.table)).String(), "the holds of the next external table")
}

func TestTheHoldOfADestroyedPatternKeepsEachOfItsTables(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.usePeriodTables()
	w.table.LegalHolds = []period.Range{monthsOf2024(3, 3)}
	check.NoError(t, w.process().ApplyTable(t.Context(), w.table))
	check.NoError(t, w.process().DropTable(t.Context(), w.table))

	x := w.keepingFor(1, "")
	x.Table.Name = "log_2024_03"
	check.Error(t, w.process().applyTTL(x), "was destroyed with a legal hold on 2024-03")
}
