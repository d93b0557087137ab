package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/smithy-go"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
)

// checkBucket tries the caller's S3 actions. The check that it returns has passed if files can be written and removed again.
func (e *exam) checkBucket(ctx context.Context) Check {
	files := e.setup.Services.Bucket
	folder := e.scratch.Folder
	key := folder.Key("privileges")
	optional := func(name, features string, needs ...Check) step {
		return step{group: Privileges, name: name, needs: needs, onlyFor: features}
	}

	e.try(ctx, privilege("s3:ListBucket"), func() error { return errorOf(files.List(ctx, folder)) })
	listed := e.try(ctx, privilege("s3:ListBucketVersions"), func() error { return errorOf(files.VersionsIn(folder).Keys(ctx)) })
	unlocked := e.try(ctx, privilege("s3:GetBucketObjectLockConfiguration"), func() error { return e.checkNoDefaultRetention(ctx) })
	apart := e.try(ctx, privilege("a location outside every archive"), func() error {
		return archive.CheckNotNested(ctx, files, archive.Site{Location: folder})
	})
	written := e.try(ctx, privilege("s3:PutObject", listed, unlocked, apart), func() error {
		e.willRemove("the folder "+folder.String(), e.emptyFolder)
		if _, err := files.Put(ctx, folder.Bucket, key, []byte("doctor\n"), bucket.PutOptions{KMSKey: e.setup.KMSKey, IfAbsent: true}); err != nil {
			return err
		}
		return e.followDefaultKey(ctx)
	})
	read := e.try(ctx, privilege("s3:GetObject", written), func() error {
		_, _, err := files.Get(ctx, folder.Bucket, key)
		return err
	})
	e.try(ctx, privilege("s3:GetLifecycleConfiguration", read), func() error {
		return errorOf(files.ExpiringRule(ctx, folder.Bucket, []bucket.Needed{{Key: key}}))
	})

	keys := []string{key}
	tagsRead := e.try(ctx, optional("s3:GetObjectTagging", "tiers, and buckets with a rule that goes by tags,", written), func() error {
		return errorOf(files.Tags(ctx, folder.Bucket, keys))
	})
	e.try(ctx, optional("s3:PutObjectTagging", "tiers", tagsRead), func() error {
		return files.Tag(ctx, folder.Bucket, keys, bucket.Tag{Key: "retention-doctor", Value: "scratch"})
	})
	e.try(ctx, optional("s3:RestoreObject", "restores and erasures of files in Glacier", written), func() error {
		err := files.Retrieve(ctx, folder.Bucket, keys, bucket.BulkRetrieval, 1)
		// S3 checks the privilege before it finds that the file is not in Glacier.
		if refusal, is := errors.AsType[smithy.APIError](err); is && slices.Contains(notInGlacier, refusal.ErrorCode()) {
			return nil
		}
		return err
	})
	e.try(ctx, optional("s3:GetIntelligentTieringConfiguration", "files in INTELLIGENT_TIERING", written), func() error {
		return errorOf(files.ArchivingConfiguration(ctx, folder.Bucket, []bucket.Needed{{Key: key}}))
	})
	e.try(ctx, optional("s3:PutLifecycleConfiguration", "tiers"), func() error {
		return untried{errors.New("only tiers need it, and trying it would rewrite the bucket's rules")}
	})
	e.try(ctx, optional("the four actions of Object Lock on files", "holds"), func() error {
		return untried{errors.New("only holds need them, and a locked file could not be removed")}
	})
	return e.try(ctx, privilege("s3:DeleteObject, s3:DeleteObjectVersion", written), func() error { return e.emptyFolder(ctx) })
}

// followDefaultKey has the probes unload under the key that an archive would use.
func (e *exam) followDefaultKey(ctx context.Context) (err error) {
	if e.scratch.KMSKey != "" {
		return nil
	}
	e.scratch.KMSKey, err = e.setup.Services.Bucket.DefaultKMSKey(ctx, e.setup.Location.Bucket)
	return err
}

var notInGlacier = []string{"InvalidObjectState", "ObjectAlreadyInActiveTierError"}

func (e *exam) checkNoDefaultRetention(ctx context.Context) error {
	locks, err := e.setup.Services.Bucket.LocksNewFiles(ctx, e.setup.Location.Bucket)
	if err != nil || !locks {
		return err
	}
	return untried{remediable{
		cause:  "the bucket has a default retention period, so scratch files could not be removed",
		remedy: "Give a --location in a bucket without one.",
	}}
}

func (e *exam) emptyFolder(ctx context.Context) error {
	versions := e.setup.Services.Bucket.VersionsIn(e.scratch.Folder)
	keys, err := versions.Keys(ctx)
	if err != nil {
		return err
	}
	return versions.Erase(ctx, keys)
}

// errorOf is for a call that is made only to see whether it is allowed.
func errorOf[T any](_ T, err error) error { return err }
