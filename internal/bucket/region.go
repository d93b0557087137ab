package bucket

import (
	"context"
	"errors"
	"fmt"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// In gives a client for the buckets of another region or, for none, the same client.
func (c *Client) In(region string) *Client {
	if region == "" {
		return c
	}
	return newClient(s3.New(c.api.Options(), func(o *s3.Options) { o.Region = region }))
}

// nameRegion adds a bucket's region to the error for a call that went to another. S3 gives it only in a header, and the SDK does not follow it.
func nameRegion(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("NameRegion", func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
		middleware.InitializeOutput, middleware.Metadata, error,
	) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		if refusal, answered := errors.AsType[*smithyhttp.ResponseError](err); answered && refusal.Response != nil && refusal.Response.Response != nil {
			if actual, asked := refusal.Response.Header.Get("X-Amz-Bucket-Region"), awsmiddleware.GetRegion(ctx); actual != "" && actual != asked {
				err = fmt.Errorf("the bucket is in %s: use one in %s, or change the region: %w", actual, asked, err)
			}
		}
		return out, metadata, err
	}), middleware.After)
}
