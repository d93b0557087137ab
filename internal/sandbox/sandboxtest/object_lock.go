package sandboxtest

import (
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/sandbox/check"
)

// TurnOnObjectLock cannot be undone, so it runs only in the sandbox.
func (w *World) TurnOnObjectLock() {
	w.Sandbox()
	check.Must(w.S3.PutBucketVersioning(w.t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &w.Bucket, VersioningConfiguration: &s3types.VersioningConfiguration{Status: s3types.BucketVersioningStatusEnabled},
	}))
	check.Must(w.S3.PutObjectLockConfiguration(w.t.Context(), &s3.PutObjectLockConfigurationInput{
		Bucket: &w.Bucket, ObjectLockConfiguration: &s3types.ObjectLockConfiguration{ObjectLockEnabled: s3types.ObjectLockEnabledEnabled},
	}))
}
