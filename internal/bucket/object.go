package bucket

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Object is the current version of a key. ETags in this package have no surrounding quotes.
type Object struct {
	Key      string
	Size     int64
	ETag     string
	Class    StorageClass
	Modified time.Time
}

// PutOptions are the encryption, the condition and the class of a write.
type PutOptions struct {
	KMSKey   string       // empty for the bucket's default encryption
	IfMatch  string       // write only over the object with this ETag
	IfAbsent bool         // write only if the key does not exist
	Class    StorageClass // empty for STANDARD
}

// List returns every object in the location and its folders, in key order.
func (c *Client) List(ctx context.Context, location Location) ([]Object, error) {
	var objects []Object
	pages := s3.NewListObjectsV2Paginator(c.api, &s3.ListObjectsV2Input{Bucket: &location.Bucket, Prefix: &location.Prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", location, err)
		}
		for _, entry := range page.Contents {
			objects = append(objects, Object{
				Key:      aws.ToString(entry.Key),
				Size:     aws.ToInt64(entry.Size),
				ETag:     bareETag(entry.ETag),
				Class:    cmp.Or(StorageClass(entry.StorageClass), Standard),
				Modified: aws.ToTime(entry.LastModified),
			})
		}
	}
	return objects, nil
}

// Folders returns the folders that are directly in a location, in key order.
func (c *Client) Folders(ctx context.Context, location Location) ([]Location, error) {
	var folders []Location
	pages := s3.NewListObjectsV2Paginator(c.api, &s3.ListObjectsV2Input{Bucket: &location.Bucket, Prefix: &location.Prefix, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", location, err)
		}
		for _, entry := range page.CommonPrefixes {
			folders = append(folders, Location{Bucket: location.Bucket, Prefix: aws.ToString(entry.Prefix)})
		}
	}
	return folders, nil
}

// Get reads a whole object.
func (c *Client) Get(ctx context.Context, bucket, key string) (body []byte, etag string, err error) {
	out, err := c.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return nil, "", objectReadError(bucket, key, err)
	}
	defer out.Body.Close()

	// The buffer starts at its full size, so that a large object is never copied as it grows.
	size := max(0, aws.ToInt64(out.ContentLength))
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := buffer.ReadFrom(out.Body); err != nil {
		return nil, "", objectReadError(bucket, key, err)
	}
	return buffer.Bytes(), bareETag(out.ETag), nil
}

// objectReadError turns S3's codes for an object that cannot be read into ErrNotFound and ErrFrozen.
func objectReadError(bucket, key string, err error) error {
	switch {
	case hasCode(err, "NoSuchKey"):
		err = ErrNotFound
	case hasCode(err, "InvalidObjectState"):
		err = ErrFrozen
	}
	return fmt.Errorf("reading %s: %w", objectURL(bucket, key), err)
}

// Put writes a whole object. ErrPrecondition may also be the answer to the SDK's retry of a write that succeeded,
// so a caller that must know who won reads the object back.
func (c *Client) Put(ctx context.Context, bucket, key string, body []byte, options PutOptions) (etag string, err error) {
	input := s3.PutObjectInput{Bucket: &bucket, Key: &key, StorageClass: types.StorageClass(options.Class)}
	if options.IfMatch != "" {
		input.IfMatch = new(`"` + bareETag(&options.IfMatch) + `"`)
	}
	if options.IfAbsent {
		input.IfNoneMatch = new("*")
	}
	etag, err = c.putObject(ctx, options.KMSKey, noACL, body, input)
	// S3 answers NoSuchKey to If-Match on a key that has been deleted.
	if hasCode(err, "PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey") {
		err = ErrPrecondition
	}
	if err != nil {
		return "", fmt.Errorf("writing %s: %w", objectURL(bucket, key), err)
	}
	return etag, nil
}

func (c *Client) putObject(ctx context.Context, kmsKey string, preferred types.ObjectCannedACL, body []byte, input s3.PutObjectInput) (etag string, err error) {
	input.StorageClass = cmp.Or(input.StorageClass, types.StorageClassStandard) // A bucket can have another default.
	// A bucket with a default retention refuses an upload without one, and the SDK can be told to omit it.
	input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	err = c.write(ctx, *input.Bucket, kmsKey, preferred, func(e encryption, acl types.ObjectCannedACL) (encryption, error) {
		input.ACL = acl
		input.Body = bytes.NewReader(body)
		input.ServerSideEncryption = e.algorithm
		input.SSEKMSKeyId = e.key
		out, err := c.api.PutObject(ctx, &input)
		if err != nil {
			return encryption{}, err
		}
		etag = bareETag(out.ETag)
		return encryption{out.ServerSideEncryption, out.SSEKMSKeyId}, nil
	})
	return etag, err
}

func bareETag(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func objectURL(bucket, key string) string { return Location{Bucket: bucket}.URL(key) }
