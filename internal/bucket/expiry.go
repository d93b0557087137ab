package bucket

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// unnamedRule stands in for a missing id, since an empty answer would mean that the objects are safe.
const unnamedRule = "(unnamed)"

var expirationRuleID = regexp.MustCompile(`rule-id="(.*)"`)

// ExpiringRule returns the id of a lifecycle rule that will delete any of these untagged objects, or move
// one where Spectrum cannot read it. It is "" if none will.
func (c *Client) ExpiringRule(ctx context.Context, bucket string, objects []Object) (ruleID string, err error) {
	if len(objects) == 0 {
		return "", nil
	}
	config, err := c.lifecycle(bucket).sharedRead(ctx, 1)
	if err != nil {
		return "", err
	}
	for _, rule := range config.rules {
		if (expiresObjects(rule) || freezesObjects(rule)) && slices.ContainsFunc(objects, filterOf(rule).coversUntagged) {
			return cmp.Or(aws.ToString(rule.ID), unnamedRule), nil
		}
	}
	// That read may have been stale, so also ask what S3 has scheduled for one of the objects.
	return c.scheduledExpiry(ctx, bucket, objects[0].Key)
}

func expiresObjects(rule types.LifecycleRule) bool {
	e := rule.Expiration
	return rule.Status == types.ExpirationStatusEnabled && e != nil && (aws.ToInt32(e.Days) > 0 || e.Date != nil)
}

func freezesObjects(rule types.LifecycleRule) bool {
	return rule.Status == types.ExpirationStatusEnabled &&
		slices.ContainsFunc(rule.Transitions, func(t types.Transition) bool { return !StorageClass(t.StorageClass).Readable() })
}

func (c *Client) scheduledExpiry(ctx context.Context, bucket, key string) (ruleID string, err error) {
	head, err := c.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return "", fmt.Errorf("checking whether %s will expire: %w", objectURL(bucket, key), err)
	}
	// Directory buckets send the header with the value NotImplemented.
	match := expirationRuleID.FindStringSubmatch(aws.ToString(head.Expiration))
	if match == nil {
		return "", nil
	}
	ruleID = match[1]
	if decoded, err := url.PathUnescape(ruleID); err == nil {
		ruleID = decoded
	}
	return cmp.Or(ruleID, unnamedRule), nil
}
