package s3

import (
	"encoding/xml"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

const defaultRegion = "us-east-1"

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

func (c *call) addBucket() error {
	if !bucketName.MatchString(c.bucketName) || strings.Contains(c.bucketName, "..") {
		return refuse(http.StatusBadRequest, "InvalidBucketName", "The specified bucket is not valid.")
	}
	c.bucket = &bucket{region: c.signedRegion(), created: c.now, objects: map[string][]*version{}, uploads: map[string]*upload{}}
	c.server.buckets[c.bucketName] = c.bucket
	return nil
}

func createBucket(c *call) error {
	if existing := c.server.buckets[c.bucketName]; existing != nil {
		if existing.region == defaultRegion {
			return nil // the one region where creating your own bucket again succeeds
		}
		return refuse(http.StatusConflict, "BucketAlreadyOwnedByYou", "Your previous request to create the named bucket succeeded and you already own it.")
	}
	if err := c.addBucket(); err != nil {
		return err
	}
	c.bucket.regional = true
	if strings.EqualFold(c.header.Get("X-Amz-Bucket-Object-Lock-Enabled"), "true") {
		c.bucket.versioning = enabled
		c.bucket.lock = &lockConfiguration{ObjectLockEnabled: enabled}
	}
	c.setHeader("Location", "/"+c.bucketName)
	return nil
}

func headBucket(c *call) error { //nolint:unparam // every route has this signature
	c.setHeader("X-Amz-Bucket-Region", c.bucket.region)
	return nil
}

func deleteBucket(c *call) error {
	if len(c.bucket.objects) > 0 {
		return refuse(http.StatusConflict, "BucketNotEmpty", "The bucket you tried to delete is not empty")
	}
	delete(c.server.buckets, c.bucketName)
	c.status = http.StatusNoContent
	return nil
}

func listBuckets(c *call) error {
	type entry struct {
		Name         string
		CreationDate time.Time
	}
	var result struct {
		XMLName xml.Name `xml:"ListAllMyBucketsResult"`
		Buckets []entry  `xml:"Buckets>Bucket"`
	}
	for _, name := range slices.Sorted(maps.Keys(c.server.buckets)) {
		result.Buckets = append(result.Buckets, entry{name, c.server.buckets[name].created})
	}
	return c.reply(result)
}

func getBucketLocation(c *call) error {
	var result struct {
		XMLName xml.Name `xml:"LocationConstraint"`
		Region  string   `xml:",chardata"`
	}
	if c.bucket.region != defaultRegion {
		result.Region = c.bucket.region
	}
	return c.reply(result)
}

type versioningConfiguration struct {
	XMLName xml.Name `xml:"VersioningConfiguration"`
	Status  string   `xml:",omitempty"`
}

func getBucketVersioning(c *call) error {
	return c.reply(versioningConfiguration{Status: c.bucket.versioning})
}

func putBucketVersioning(c *call) error {
	var configuration versioningConfiguration
	if err := c.decode(&configuration); err != nil {
		return err
	}
	switch {
	case configuration.Status != enabled && configuration.Status != suspended:
		return errMalformedXML
	case configuration.Status == suspended && c.bucket.lock != nil:
		return refuse(http.StatusConflict, "InvalidBucketState", "An Object Lock configuration is present on this bucket, so the versioning state cannot be changed.")
	}
	c.bucket.versioning = configuration.Status
	return nil
}
