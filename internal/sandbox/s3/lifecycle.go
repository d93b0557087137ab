package s3

import (
	"cmp"
	"crypto/rand"
	"encoding/xml"
	"net/http"
	"time"
)

const (
	minimumSizeHeader = "X-Amz-Transition-Default-Minimum-Object-Size"
	minimumForAll     = "all_storage_classes_128K"
	minimumByClass    = "varies_by_storage_class"
)

// lifecycleState is a bucket's configuration, and the one before it for stale reads. Nil is none.
type lifecycleState struct {
	current, previous *lifecycle
	reads             int // since the last change
}

type lifecycle struct {
	XMLName     xml.Name `xml:"LifecycleConfiguration"`
	Rules       []rule   `xml:"Rule"`
	minimumSize string
}

type rule struct {
	ID                             string
	Prefix                         *string // the deprecated form of Filter
	Filter                         *filter
	Status                         string
	Transition                     []transition
	Expiration                     *expiration
	NoncurrentVersionTransition    []noncurrentTransition
	NoncurrentVersionExpiration    *noncurrentAge
	AbortIncompleteMultipartUpload *struct{ DaysAfterInitiation int }
}

type filter struct {
	predicates
	And *predicates
}

type predicates struct {
	Prefix                                    *string
	Tag                                       []tag
	ObjectSizeGreaterThan, ObjectSizeLessThan *int
}

// A schedule is an age or a date.
type schedule struct {
	Days *int
	Date *time.Time
}

type transition struct {
	schedule
	StorageClass storageClass
}

type expiration struct {
	schedule
	ExpiredObjectDeleteMarker *bool
}

type noncurrentAge struct {
	NoncurrentDays          int
	NewerNoncurrentVersions *int
}

type noncurrentTransition struct {
	noncurrentAge
	StorageClass storageClass
}

// StaleLifecycleReads makes the first n reads after each change of a bucket's lifecycle configuration
// alternate between the old one and the new, old first, as S3's do for half a minute or so.
// It applies to the named buckets, or else to all that it was never given by name.
func (s *Server) StaleLifecycleReads(n int, buckets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(buckets) == 0 {
		s.staleReads[""] = n
	}
	for _, name := range buckets {
		s.staleReads[name] = n
	}
}

func (s *lifecycleState) replace(next *lifecycle) {
	*s = lifecycleState{current: next, previous: s.current}
}

func getLifecycle(c *call) error {
	state := &c.bucket.lifecycle
	seen := state.current
	stale, named := c.server.staleReads[c.bucketName]
	if !named {
		stale = c.server.staleReads[""]
	}
	if state.reads < stale && state.reads%2 == 0 {
		seen = state.previous
	}
	state.reads++
	if seen == nil {
		return refuse(http.StatusNotFound, "NoSuchLifecycleConfiguration", "The lifecycle configuration does not exist")
	}
	c.setHeader(minimumSizeHeader, seen.minimumSize)
	return c.reply(seen)
}

// putLifecycle replaces everything, the minimum-size setting too when the request leaves it out.
func putLifecycle(c *call) error {
	next := &lifecycle{minimumSize: cmp.Or(c.header.Get(minimumSizeHeader), minimumForAll)}
	if err := c.decodeChecked(next); err != nil {
		return err
	}
	for i := range next.Rules {
		next.Rules[i].ID = cmp.Or(next.Rules[i].ID, rand.Text())
	}
	if err := next.check(); err != nil {
		return err
	}
	c.bucket.lifecycle.replace(next)
	c.setHeader(minimumSizeHeader, next.minimumSize)
	return nil
}

func deleteLifecycle(c *call) error { //nolint:unparam // every route has this signature
	c.bucket.lifecycle.replace(nil)
	c.status = http.StatusNoContent
	return nil
}

// scope returns the rule's predicates, whichever of the three ways they were written.
func (r rule) scope() predicates {
	switch {
	case r.Filter == nil:
		return predicates{Prefix: r.Prefix}
	case r.Filter.And != nil:
		return *r.Filter.And
	default:
		return r.Filter.predicates
	}
}

func (p predicates) limitsSize() bool {
	return p.ObjectSizeGreaterThan != nil || p.ObjectSizeLessThan != nil
}

func (s schedule) isSet() bool { return s.Days != nil || s.Date != nil }
