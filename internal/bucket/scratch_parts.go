package bucket

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func (s Scratch) putFlag(ctx context.Context, to scratchWrite) error {
	_, err := s.client.putObject(ctx, to.kmsKey, noACL, nil, s3.PutObjectInput{
		Bucket: &s.at.Bucket, Key: &to.key, ObjectLockMode: to.lockMode, ObjectLockRetainUntilDate: to.lockUntil,
	})
	return err
}

// copyInParts leaves a failed upload for Clear to abort.
func (s Scratch) copyInParts(ctx context.Context, source Object, to scratchWrite) error {
	upload, err := s.client.createUpload(ctx, to.kmsKey, s3.CreateMultipartUploadInput{
		Bucket: &s.at.Bucket, Key: &to.key, ObjectLockMode: to.lockMode, ObjectLockRetainUntilDate: to.lockUntil,
	})
	if err != nil {
		return err
	}
	// Another process may have cleared the first flag. To clear this one, it must first have listed it, and will then abort the upload.
	flag := to
	flag.key = s.at.Key(rand.Text() + "/" + multipartFlag)
	if err := s.putFlag(ctx, flag); err != nil {
		return err
	}

	var parts []types.CompletedPart
	partBytes := s.client.scratch.copyBytes
	for start := int64(0); start < source.Size; start += partBytes {
		number := new(int32(len(parts) + 1))
		out, err := s.client.api.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: &s.at.Bucket, Key: &to.key, UploadId: upload, PartNumber: number, CopySource: s.copySource(source),
			CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", start, min(start+partBytes, source.Size)-1)),
		})
		if err != nil {
			return err
		}
		parts = append(parts, types.CompletedPart{PartNumber: number, ETag: out.CopyPartResult.ETag})
	}
	_, err = s.client.api.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &s.at.Bucket, Key: &to.key, UploadId: upload, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return err
}

func (c *Client) createUpload(ctx context.Context, kmsKey string, input s3.CreateMultipartUploadInput) (id *string, err error) {
	input.StorageClass = types.StorageClassStandard
	err = c.write(ctx, *input.Bucket, kmsKey, bucketOwnerACL, func(e encryption, acl types.ObjectCannedACL) (encryption, error) {
		input.ACL = acl
		input.ServerSideEncryption = e.algorithm
		input.SSEKMSKeyId = e.key
		out, err := c.api.CreateMultipartUpload(ctx, &input)
		if err != nil {
			return encryption{}, err
		}
		id = out.UploadId
		return encryption{out.ServerSideEncryption, out.SSEKMSKeyId}, nil
	})
	return id, err
}

// AbortUploads deletes the parts of every unfinished upload in a location.
func (c *Client) AbortUploads(ctx context.Context, at Location) error {
	pages := s3.NewListMultipartUploadsPaginator(c.api, &s3.ListMultipartUploadsInput{Bucket: &at.Bucket, Prefix: &at.Prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("listing the unfinished uploads in %s: %w", at, err)
		}
		for _, upload := range page.Uploads {
			_, err := c.api.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &at.Bucket, Key: upload.Key, UploadId: upload.UploadId})
			if err != nil && !hasCode(err, "NoSuchUpload") {
				return fmt.Errorf("aborting an unfinished upload in %s: %w", at, err)
			}
		}
	}
	return nil
}
