package bucket

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"terraform-provider-retention/internal/lists"
)

// multipartFlag names the objects that stand for copies in parts, since no listing of objects shows the parts that a killed one leaves.
const multipartFlag = "_multipart"

// scratchLimits are fields so that a test needs neither gigabytes nor seconds.
type scratchLimits struct {
	// copyBytes is the most that one request copies.
	copyBytes int64
	// lock takes the place of a bucket's default retention, which would keep a copy for days or years.
	lock time.Duration
}

var defaultScratchLimits = scratchLimits{copyBytes: 5_000_000_000, lock: 10 * time.Second}

// Scratch is a folder of short-lived copies. They are in STANDARD and have no tags, so no tier moves them.
// They are shared with the bucket's account if that is allowed, since the role that reads them may be of that account.
type Scratch struct {
	client *Client
	at     Location
}

// ScratchIn calls nothing. The location must hold only copies, because Clear deletes all that is in it.
func (c *Client) ScratchIn(at Location) Scratch { return Scratch{client: c, at: at} }

// scratchWrite is where and how one copy is written.
type scratchWrite struct {
	key    string
	kmsKey string
	// lockMode and lockUntil are zero in a bucket that has no default retention.
	lockMode  types.ObjectLockMode
	lockUntil *time.Time
}

// Copy copies objects of the same bucket, each to the path that it has below from. For one that is not retrieved the error is ErrFrozen.
func (s Scratch) Copy(ctx context.Context, from Location, objects []Object, kmsKey string) error {
	locksByDefault, skew, err := s.defaultRetention(ctx)
	if err != nil {
		return err
	}
	writeOf := func(name string) scratchWrite {
		to := scratchWrite{key: s.at.Key(name), kmsKey: kmsKey}
		if locksByDefault {
			to.lockMode = types.ObjectLockModeGovernance
			to.lockUntil = new(time.Now().Add(skew + s.client.scratch.lock))
		}
		return to
	}

	// This flag is for a process that is killed as soon as it has begun an upload.
	if slices.ContainsFunc(objects, s.needsParts) {
		if err := s.putFlag(ctx, writeOf(multipartFlag)); err != nil {
			return fmt.Errorf("writing to %s: %w", s.at, err)
		}
	}
	keys := lists.Map(objects, func(o Object) string { return o.Key })
	return eachKey(ctx, "making a readable copy of", s.at.Bucket, keys, func(ctx context.Context, i int) error {
		err := s.copy(ctx, objects[i], writeOf(strings.TrimPrefix(keys[i], from.Prefix)))
		if hasCode(err, "InvalidObjectState") {
			return ErrFrozen
		}
		if hasCode(err, "NoSuchUpload") {
			return ErrCleared
		}
		return err
	})
}

// defaultRetention reports whether the bucket locks every new object, and how far S3's clock is ahead of this one.
func (s Scratch) defaultRetention(ctx context.Context) (locksByDefault bool, skew time.Duration, err error) {
	out, err := s.client.api.GetObjectLockConfiguration(ctx, &s3.GetObjectLockConfigurationInput{Bucket: &s.at.Bucket})
	if hasCode(err, noBucketLock) {
		return false, 0, nil
	}
	if err != nil {
		return false, 0, fmt.Errorf("reading the Object Lock configuration of bucket %s: %w", s.at.Bucket, err)
	}
	skew, _ = awsmiddleware.GetAttemptSkew(out.ResultMetadata)
	return out.ObjectLockConfiguration != nil && out.ObjectLockConfiguration.Rule != nil, skew, nil
}

func (s Scratch) needsParts(o Object) bool { return o.Size > s.client.scratch.copyBytes }

func (s Scratch) copySource(o Object) *string {
	return new(httpbinding.EscapePath(s.at.Bucket+"/"+o.Key, false))
}

func (s Scratch) copy(ctx context.Context, source Object, to scratchWrite) error {
	if s.needsParts(source) {
		return s.copyInParts(ctx, source, to)
	}
	return s.client.write(ctx, s.at.Bucket, to.kmsKey, bucketOwnerACL, func(e encryption, acl types.ObjectCannedACL) (encryption, error) {
		out, err := s.client.api.CopyObject(ctx, &s3.CopyObjectInput{
			Bucket: &s.at.Bucket, Key: &to.key, CopySource: s.copySource(source),
			StorageClass: types.StorageClassStandard, TaggingDirective: types.TaggingDirectiveReplace,
			ServerSideEncryption: e.algorithm, SSEKMSKeyId: e.key, ACL: acl,
			ObjectLockMode: to.lockMode, ObjectLockRetainUntilDate: to.lockUntil,
		})
		if err != nil {
			return encryption{}, err
		}
		return encryption{out.ServerSideEncryption, out.SSEKMSKeyId}, nil
	})
}

func isFlag(key string) bool { return path.Base(key) == multipartFlag }

// Count gives the number of finished copies.
func (s Scratch) Count(ctx context.Context) (int, error) {
	objects, err := s.client.List(ctx, s.at)
	return len(lists.Reject(objects, func(o Object) bool { return isFlag(o.Key) })), err
}

// Clear deletes every copy for good: all its versions, and the parts of one that was never finished.
func (s Scratch) Clear(ctx context.Context) error {
	versions := s.client.VersionsIn(s.at)
	keys, err := versions.Keys(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(keys, isFlag) {
		if err := s.client.AbortUploads(ctx, s.at); err != nil {
			return err
		}
	}
	isLocked, err := versions.LockedKeys(ctx, keys)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(keys, func(key string) bool { return isLocked[key] }) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(s.client.scratch.lock + time.Second): // S3 keeps dates to the second.
		}
	}
	return versions.Erase(ctx, keys)
}
