package s3

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// A restoration is the temporary, readable copy of an archived object. The object's class never changes.
type restoration struct {
	pendingDays int // not zero while the restore runs
	expires     time.Time
}

type restoreStatus struct {
	IsRestoreInProgress bool
	RestoreExpiryDate   *time.Time
}

// FinishRestores completes the restores in progress in the named buckets, or in all. On AWS they take hours.
func (s *Server) FinishRestores(buckets ...string) {
	now := s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.named(buckets) {
		for _, versions := range b.objects {
			for _, v := range versions {
				if v.restore.pendingDays > 0 {
					v.restore = restoration{expires: daysAfter(now, v.restore.pendingDays)}
				}
			}
		}
	}
}

func restoreObject(c *call) error {
	v, err := c.target()
	if err != nil {
		return err
	}
	var request struct {
		Days int
		Tier string `xml:"GlacierJobParameters>Tier"`
	}
	if c.decode(&request) != nil || !slices.Contains([]string{"", "Standard", "Bulk", "Expedited"}, request.Tier) {
		return errMalformedXML
	}
	switch {
	case !v.class.archived():
		return refuse(http.StatusForbidden, "InvalidObjectState", "Restore is not allowed for the object's current storage class")
	case request.Days < 1:
		return invalidArgument("Restoration days should be at least 1")
	case request.Tier == "Expedited" && v.class == deepArchive:
		return invalidArgument("Invalid Tier for DEEP_ARCHIVE: expedited retrievals are not available")
	case v.restore.pendingDays > 0:
		return refuse(http.StatusConflict, "RestoreAlreadyInProgress", "Object restore is already in progress")
	case v.readable(c.now):
		v.restore.expires = daysAfter(c.now, request.Days)
	default:
		v.restore, c.status = restoration{pendingDays: request.Days}, http.StatusAccepted
	}
	return nil
}

func (v *version) readable(now time.Time) bool {
	return !v.class.archived() || now.Before(v.restore.expires)
}

// status is nil when there is no copy and none is on its way.
func (r restoration) status(now time.Time) *restoreStatus {
	switch {
	case r.pendingDays > 0:
		return &restoreStatus{IsRestoreInProgress: true}
	case now.Before(r.expires):
		return &restoreStatus{RestoreExpiryDate: &r.expires}
	default:
		return nil
	}
}

func (r restoration) header(now time.Time) string {
	switch status := r.status(now); {
	case status == nil:
		return ""
	case status.IsRestoreInProgress:
		return `ongoing-request="true"`
	default:
		return fmt.Sprintf(`ongoing-request="false", expiry-date=%q`, r.expires.Format(http.TimeFormat))
	}
}
