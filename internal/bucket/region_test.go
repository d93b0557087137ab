package bucket

import (
	"strings"
	"testing"
)

func TestABucketInAnotherRegionIsNamedAndCanBeReached(t *testing.T) {
	w := newWorld(t)
	elsewhere := w.In("eu-west-1")
	if _, _, err := elsewhere.Get(t.Context(), testBucket, "absent"); err == nil || !strings.Contains(err.Error(), "the bucket is in us-east-1: use one in eu-west-1") {
		t.Errorf("got %v", err)
	}
	if _, err := elsewhere.In("us-east-1").List(t.Context(), events); err != nil {
		t.Error(err)
	}
}
