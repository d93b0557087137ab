package bucket

import (
	"context"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// GetRange reads some bytes of an object, which must have them all. For a frozen object the error is ErrFrozen.
func (c *Client) GetRange(ctx context.Context, bucket, key string, start, length int64) ([]byte, error) {
	byteRange := fmt.Sprintf("bytes=%d-%d", start, start+length-1)
	out, err := c.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key, Range: &byteRange})
	if err != nil {
		return nil, objectReadError(bucket, key, err)
	}
	defer out.Body.Close()

	body := make([]byte, length)
	if _, err := io.ReadFull(out.Body, body); err != nil {
		return nil, objectReadError(bucket, key, err)
	}
	return body, nil
}
