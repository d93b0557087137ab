package bucket

import (
	"context"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// GetRange reads some bytes of an object, which must have them all. For a frozen object the error is ErrFrozen.
func (c *Client) GetRange(ctx context.Context, bucket, key string, start, length int64) ([]byte, error) {
	out, err := c.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key, Range: new(fmt.Sprintf("bytes=%d-%d", start, start+length-1))})
	body := make([]byte, length)
	switch {
	case hasCode(err, "NoSuchKey"):
		err = ErrNotFound
	case hasCode(err, "InvalidObjectState"):
		err = ErrFrozen
	case err == nil:
		defer out.Body.Close()
		_, err = io.ReadFull(out.Body, body)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", objectURL(bucket, key), err)
	}
	return body, nil
}
