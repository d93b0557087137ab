package s3

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
)

const (
	day = 24 * time.Hour

	minTransitionBytes = 128 << 10
)

// RunLifecycle does to the named buckets, or to all, what their rules make due at the given time.
// Delete markers are dated at that time, so what they hide expires on a later run.
func (s *Server) RunLifecycle(at time.Time, buckets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.named(buckets) {
		if b.lifecycle.current == nil {
			continue
		}
		run := lifecycleRun{b.lifecycle.current, b, at.UTC()}
		for _, key := range b.keys("") {
			run.ageNoncurrent(key)
			run.ageCurrent(key)
		}
		maps.DeleteFunc(b.uploads, func(_ string, u *upload) bool { return run.abandoned(u) })
	}
}

type lifecycleRun struct {
	*lifecycle
	bucket *bucket
	at     time.Time
}

func (l lifecycleRun) ageCurrent(key string) {
	versions := l.bucket.objects[key]
	v := versions[0]
	if v.marker {
		if len(versions) == 1 && slices.ContainsFunc(l.matching(key, v), func(r rule) bool { return l.sweeps(r, v) }) {
			l.bucket.destroy(key, v.id)
		}
		return
	}
	for _, r := range l.matching(key, v) {
		for _, t := range r.Transition {
			if l.reached(t.due(v.modified)) {
				l.move(v, r, t.StorageClass)
			}
		}
	}
	if due, _, ok := l.expiry(key, v); ok && l.reached(due) {
		l.bucket.remove(key, l.at)
	}
}

// sweeps reports whether the rule removes a delete marker that has nothing left under it.
func (l lifecycleRun) sweeps(r rule, marker *version) bool {
	e := r.Expiration
	if e == nil {
		return false
	}
	if e.ExpiredObjectDeleteMarker != nil {
		return *e.ExpiredObjectDeleteMarker
	}
	return e.Days != nil && l.reached(e.due(marker.modified))
}

func (l lifecycleRun) ageNoncurrent(key string) {
	versions := slices.Clone(l.bucket.objects[key])
	for newer, v := range versions[1:] {
		successor := versions[newer]
		due := func(age noncurrentAge) bool {
			kept := age.NewerNoncurrentVersions != nil && newer < *age.NewerNoncurrentVersions
			return !kept && l.reached(daysAfter(successor.modified, age.NoncurrentDays))
		}
		for _, r := range l.matching(key, v) {
			for _, t := range r.NoncurrentVersionTransition {
				if !v.marker && due(t.noncurrentAge) {
					l.move(v, r, t.StorageClass)
				}
			}
			if e := r.NoncurrentVersionExpiration; e != nil && due(*e) && !v.locked(l.at, false) {
				l.bucket.destroy(key, v.id)
			}
		}
	}
}

// move only ever goes colder, so among overlapping rules the cheapest class wins.
func (l lifecycleRun) move(v *version, r rule, class storageClass) {
	anySize := r.scope().limitsSize() || l.minimumSize == minimumByClass && class.archived()
	if v.class.canBecome(class) && (anySize || len(v.data) >= minTransitionBytes) {
		v.class, v.restore = class, restoration{}
	}
}

func (l lifecycleRun) abandoned(u *upload) bool {
	return slices.ContainsFunc(l.matching(u.key, u.object), func(r rule) bool {
		abort := r.AbortIncompleteMultipartUpload
		return abort != nil && l.reached(daysAfter(u.object.modified, abort.DaysAfterInitiation))
	})
}

func (l lifecycleRun) reached(due time.Time) bool { return !l.at.Before(due) }

func (l *lifecycle) matching(key string, v *version) []rule {
	return lists.Filter(l.Rules, func(r rule) bool { return r.Status == enabled && r.scope().match(key, v) })
}

func (p predicates) match(key string, v *version) bool {
	return (p.Prefix == nil || strings.HasPrefix(key, *p.Prefix)) &&
		(p.ObjectSizeGreaterThan == nil || len(v.data) > *p.ObjectSizeGreaterThan) &&
		(p.ObjectSizeLessThan == nil || len(v.data) < *p.ObjectSizeLessThan) &&
		!slices.ContainsFunc(p.Tag, func(t tag) bool { return !slices.Contains(v.tags, t) })
}

// expiry returns the earliest expiration among the rules that match; a narrower rule has no priority.
func (l *lifecycle) expiry(key string, v *version) (due time.Time, ruleID string, ok bool) {
	if l == nil {
		return time.Time{}, "", false
	}
	for _, r := range l.matching(key, v) {
		if e := r.Expiration; e != nil && e.isSet() && (!ok || e.due(v.modified).Before(due)) {
			due, ruleID, ok = e.due(v.modified), r.ID, true
		}
	}
	return due, ruleID, ok
}

func (l *lifecycle) expirationHeader(key string, v *version) string {
	due, ruleID, ok := l.expiry(key, v)
	if !ok {
		return ""
	}
	return fmt.Sprintf("expiry-date=%q, rule-id=%q", due.UTC().Format(http.TimeFormat), url.PathEscape(ruleID))
}

// due ignores the object's age when the schedule is a date: once that has passed, new objects are due at once.
func (s schedule) due(created time.Time) time.Time {
	if s.Date != nil {
		return *s.Date
	}
	return daysAfter(created, *s.Days)
}

// daysAfter adds days and rounds up to the next midnight UTC, as S3 does for every age.
func daysAfter(t time.Time, days int) time.Time {
	return t.UTC().Truncate(day).AddDate(0, 0, days+1)
}
