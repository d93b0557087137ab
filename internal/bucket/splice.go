package bucket

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

// MinSpliceBytes is the least that S3 copies into a part that is not the last.
const MinSpliceBytes = 5 << 20

// Splice is a new object: the start of another in the same bucket, and then new bytes.
type Splice struct {
	Bucket   string
	From, To string
	// Keep is how many bytes S3 copies. It is zero, or at least MinSpliceBytes.
	Keep   int64
	End    []byte
	KMSKey string
}

// Splice writes the object, and shares it as a Scratch does. After an error, AbortUploads deletes what is left.
func (c *Client) Splice(ctx context.Context, s Splice) error {
	if err := c.splice(ctx, s); err != nil {
		return fmt.Errorf("writing %s: %w", objectURL(s.Bucket, s.To), err)
	}
	return nil
}

func (c *Client) splice(ctx context.Context, s Splice) error {
	if s.Keep == 0 {
		_, err := c.putObject(ctx, s.KMSKey, bucketOwnerACL, s.End, s3.PutObjectInput{Bucket: &s.Bucket, Key: &s.To})
		return err
	}
	// A bucket with a default retention refuses a part without a checksum, and the upload must have announced its kind.
	upload, err := c.createUpload(ctx, s.KMSKey, s3.CreateMultipartUploadInput{Bucket: &s.Bucket, Key: &s.To, ChecksumAlgorithm: types.ChecksumAlgorithmCrc32})
	if err != nil {
		return err
	}
	parts, err := c.copyParts(ctx, s, upload)
	if err != nil {
		return err
	}
	number := new(int32(len(parts) + 1))
	// Left to itself the SDK sends it as a trailer, which Object Lock is reported not to accept for a part.
	checksum := base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(s.End)))
	last, err := c.api.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: &s.Bucket, Key: &s.To, UploadId: upload, PartNumber: number, Body: bytes.NewReader(s.End), ChecksumCRC32: &checksum,
	})
	if err != nil {
		return err
	}
	parts = append(parts, types.CompletedPart{PartNumber: number, ETag: last.ETag, ChecksumCRC32: &checksum})
	_, err = c.api.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &s.Bucket, Key: &s.To, UploadId: upload, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return err
}

// copyParts makes them of equal size, so that none is too small.
func (c *Client) copyParts(ctx context.Context, s Splice, upload *string) ([]types.CompletedPart, error) {
	count := 1 + (s.Keep-1)/c.scratch.copyBytes
	var parts []types.CompletedPart
	for i := range count {
		number := new(int32(i + 1))
		out, err := c.api.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: &s.Bucket, Key: &s.To, UploadId: upload, PartNumber: number,
			CopySource:      new(httpbinding.EscapePath(s.Bucket+"/"+s.From, false)),
			CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", s.Keep*i/count, s.Keep*(i+1)/count-1)),
		})
		if err != nil {
			return nil, err
		}
		parts = append(parts, types.CompletedPart{PartNumber: number, ETag: out.CopyPartResult.ETag, ChecksumCRC32: out.CopyPartResult.ChecksumCRC32})
	}
	return parts, nil
}
