package s3_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func (w *world) enableLock(rule *types.ObjectLockRule) (*s3.PutObjectLockConfigurationOutput, error) {
	return w.PutObjectLockConfiguration(w.Context(), &s3.PutObjectLockConfigurationInput{
		Bucket: bucket, ObjectLockConfiguration: &types.ObjectLockConfiguration{ObjectLockEnabled: "Enabled", Rule: rule},
	})
}

func TestLockNeedsVersioningForGood(t *testing.T) {
	w := newWorld(t)
	equal(t, code(w.GetObjectLockConfiguration(t.Context(), &s3.GetObjectLockConfigurationInput{Bucket: bucket})), "ObjectLockConfigurationNotFoundError")
	equal(t, code(w.put("k", "x", s3.PutObjectInput{ObjectLockLegalHoldStatus: "ON"})), "InvalidRequest")
	equal(t, code(w.enableLock(nil)), "InvalidBucketState")
	must(w.setVersioning("Enabled"))
	must(w.enableLock(nil))
	equal(t, code(w.setVersioning("Suspended")), "InvalidBucketState")
}

func TestRetention(t *testing.T) {
	for mode, withBypass := range map[types.ObjectLockRetentionMode]string{"GOVERNANCE": "", "COMPLIANCE": "AccessDenied"} {
		w, key := newWorld(t), new("k")
		must(w.setVersioning("Enabled"))
		w.write("older", "x")
		must(w.enableLock(&types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: mode, Days: new(int32(5))}}))
		version := w.write("k", "x").VersionId
		equal(t, code(w.GetObjectRetention(t.Context(), &s3.GetObjectRetentionInput{Bucket: bucket, Key: new("older")})), "NoSuchObjectLockConfiguration")
		equal(t, *w.head("k").ObjectLockRetainUntilDate, start.AddDate(0, 0, 5))

		retain := func(until time.Time, bypass bool) string {
			return code(w.PutObjectRetention(t.Context(), &s3.PutObjectRetentionInput{
				Bucket: bucket, Key: key, BypassGovernanceRetention: &bypass, Retention: &types.ObjectLockRetention{Mode: mode, RetainUntilDate: &until},
			}))
		}
		equal(t, retain(january(25), false), "")
		equal(t, retain(january(24), false), "AccessDenied")
		equal(t, retain(january(24), true), withBypass)
		equal(t, code(w.remove("k", version)), "AccessDenied")
		w.now.Store(new(january(25)))
		equal(t, code(w.remove("k", version)), "")
	}
}

func TestHeldObjectSurvivesButCanBeHidden(t *testing.T) {
	w := newWorld(t)
	must(w.setVersioning("Enabled"))
	must(w.enableLock(nil))
	version := must(w.put("k", "x", s3.PutObjectInput{ObjectLockLegalHoldStatus: "ON"})).VersionId

	out := must(w.DeleteObjects(t.Context(), &s3.DeleteObjectsInput{Bucket: bucket, Delete: &types.Delete{
		Objects: []types.ObjectIdentifier{{Key: new("k"), VersionId: version}},
	}}))
	equal(t, *out.Errors[0].Code, "AccessDenied")

	must(w.setRules(rule("", expire(1), expireNoncurrent(1))))
	w.RunLifecycle(january(20))
	w.RunLifecycle(january(30))
	equal(t, code(w.read("k")), "NoSuchKey")
	equal(t, w.versionsAndMarkers(), [2]int{1, 1})

	must(w.PutObjectLegalHold(t.Context(), &s3.PutObjectLegalHoldInput{Bucket: bucket, Key: new("k"), VersionId: version, LegalHold: &types.ObjectLockLegalHold{Status: "OFF"}}))
	equal(t, code(w.remove("k", version)), "")
}
