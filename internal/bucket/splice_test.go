package bucket

import (
	"bytes"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/sandbox/check"
)

func TestSplice_CopiesInPartsThatS3TakesAlsoUnderADefaultRetention(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	check.Must(w.api.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: new(testBucket), VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	}))
	check.Must(w.api.PutObjectLockConfiguration(ctx, &s3.PutObjectLockConfigurationInput{
		Bucket: new(testBucket), ObjectLockConfiguration: &types.ObjectLockConfiguration{
			ObjectLockEnabled: types.ObjectLockEnabledEnabled,
			Rule:              &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: types.ObjectLockRetentionModeGovernance, Days: new(int32(1))}},
		},
	}))
	const key = "arn:aws:kms:us-east-1:111111111111:key/own"
	w.scratch.copyBytes = 2 * MinSpliceBytes
	source := bytes.Repeat([]byte("0123456"), 1_500_000)
	check.Must(w.Put(ctx, testBucket, "a +%é", source, PutOptions{}))

	// One byte more than a part takes would, if cut greedily, leave a part that is too small.
	for _, keep := range []int64{0, 2*MinSpliceBytes + 1} {
		check.NoError(t, w.Splice(ctx, Splice{Bucket: testBucket, From: "a +%é", To: "b", Keep: keep, End: []byte("end"), KMSKey: key}))
		spliced, _, err := w.Get(ctx, testBucket, "b")
		check.NoError(t, err)
		check.Equal(t, true, bytes.Equal(slices.Concat(source[:keep], []byte("end")), spliced), "whether the object is whole")
		check.Equal(t, key, *check.Must(w.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: new(testBucket), Key: new("b")})).SSEKMSKeyId)
	}
}
