package bucket

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// unnamedRule stands in for a missing id, since an empty answer would mean that the objects are safe.
const unnamedRule = "(unnamed)"

var expirationRuleID = regexp.MustCompile(`rule-id="(.*)"`)

// Needed is an object that must stay, and stay out of the archival classes that it is not bound for.
type Needed struct {
	Key  string
	Size int64
	// Tag is one that the object has, or is about to be given. Its other tags are read if a rule asks for them.
	Tag      Tag
	BoundFor StorageClass
}

// ExpiringRule returns the id of a lifecycle rule that will delete or freeze any of these objects. It is "" if none will.
func (c *Client) ExpiringRule(ctx context.Context, bucket string, objects []Needed) (ruleID string, err error) {
	if len(objects) == 0 {
		return "", nil
	}
	config, err := c.readRules(ctx, bucket, 1)
	if err != nil {
		return "", err
	}
	for _, rule := range config.rules {
		exposed := lists.Filter(objects, func(o Needed) bool { return o.mayBeHarmedBy(rule) })
		covered, err := c.anyHasTags(ctx, bucket, exposed, filterOf(rule).tags)
		if err != nil {
			return "", err
		}
		if covered {
			return cmp.Or(aws.ToString(rule.ID), unnamedRule), nil
		}
	}
	if c.cache != nil { // A plan removes nothing, and the next one sees a rule that this read was too early for.
		return "", nil
	}
	// That read may have been stale, so also ask what S3 has scheduled for one of the objects.
	return c.scheduledExpiry(ctx, bucket, objects[0].Key)
}

// mayBeHarmedBy goes by all that is known of the object without a call.
func (o Needed) mayBeHarmedBy(rule types.LifecycleRule) bool {
	f := filterOf(rule)
	hasOtherValue := func(t types.Tag) bool { return tagOf(t).Key == o.Tag.Key && tagOf(t) != o.Tag }
	freezes := func(t types.Transition) bool {
		class := StorageClass(t.StorageClass)
		return !class.Readable() && class.ColderThan(o.BoundFor)
	}
	switch {
	case rule.Status != types.ExpirationStatusEnabled, !strings.HasPrefix(o.Key, f.prefix), slices.ContainsFunc(f.tags, hasOtherValue):
		return false
	case f.largerThan > 0 && o.Size <= f.largerThan, f.smallerThan > 0 && o.Size >= f.smallerThan:
		return false
	}
	return expiresObjects(rule) || slices.ContainsFunc(rule.Transitions, freezes)
}

func (c *Client) anyHasTags(ctx context.Context, bucket string, objects []Needed, wanted []types.Tag) (bool, error) {
	lacks := func(has []Tag) bool {
		return slices.ContainsFunc(wanted, func(t types.Tag) bool { return !slices.Contains(has, tagOf(t)) })
	}
	if slices.ContainsFunc(objects, func(o Needed) bool { return !lacks([]Tag{o.Tag}) }) {
		return true, nil
	}
	stored, err := c.Tags(ctx, bucket, lists.Map(objects, func(o Needed) string { return o.Key }))
	if err != nil {
		return false, err
	}
	for i, object := range objects {
		if !lacks(append(stored[i], object.Tag)) {
			return true, nil
		}
	}
	return false, nil
}

func expiresObjects(rule types.LifecycleRule) bool {
	e := rule.Expiration
	return rule.Status == types.ExpirationStatusEnabled && e != nil && (aws.ToInt32(e.Days) > 0 || e.Date != nil)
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
