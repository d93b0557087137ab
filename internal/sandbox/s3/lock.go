package s3

import (
	"encoding/xml"
	"net/http"
	"strings"
	"time"
)

const (
	governance = "GOVERNANCE"
	compliance = "COMPLIANCE"
	holdOn     = "ON"
	holdOff    = "OFF"

	lockModeHeader  = "X-Amz-Object-Lock-Mode"
	lockUntilHeader = "X-Amz-Object-Lock-Retain-Until-Date"
	legalHoldHeader = "X-Amz-Object-Lock-Legal-Hold"
)

var (
	errNoBucketLock = invalidRequest("Bucket is missing Object Lock Configuration")
	errNoObjectLock = refuse(http.StatusNotFound, "NoSuchObjectLockConfiguration", "The specified object does not have a ObjectLock configuration")
)

type lockConfiguration struct {
	XMLName           xml.Name `xml:"ObjectLockConfiguration"`
	ObjectLockEnabled string
	Rule              *struct {
		DefaultRetention struct {
			Mode        string
			Days, Years int `xml:",omitempty"`
		}
	}
}

type retention struct {
	XMLName         xml.Name `xml:"Retention"`
	Mode            string
	RetainUntilDate time.Time
}

type legalHold struct {
	XMLName xml.Name `xml:"LegalHold"`
	Status  string
}

func isLockMode(mode string) bool { return mode == governance || mode == compliance }

func (r *retention) binds(now time.Time, bypass bool) bool {
	return r != nil && now.Before(r.RetainUntilDate) && (r.Mode == compliance || !bypass)
}

func (r *retention) check(now time.Time) error {
	if !isLockMode(r.Mode) {
		return errMalformedXML
	}
	if !r.RetainUntilDate.After(now) {
		return invalidArgument("The retain until date must be in the future!")
	}
	return nil
}

// locked reports whether the version may not be destroyed. A delete marker can still hide it.
func (v *version) locked(now time.Time, bypass bool) bool {
	return v.legalHold == holdOn || v.retention.binds(now, bypass)
}

func (c *call) bypassesGovernance() bool {
	return strings.EqualFold(c.header.Get("X-Amz-Bypass-Governance-Retention"), "true")
}

func getLockConfiguration(c *call) error {
	if c.bucket.lock == nil {
		return refuse(http.StatusNotFound, "ObjectLockConfigurationNotFoundError", "Object Lock configuration does not exist for this bucket")
	}
	return c.reply(c.bucket.lock)
}

func putLockConfiguration(c *call) error {
	var configuration lockConfiguration
	if err := c.decodeChecked(&configuration); err != nil {
		return err
	}
	if configuration.ObjectLockEnabled != enabled {
		return errMalformedXML
	}
	if configuration.Rule != nil {
		if d := configuration.Rule.DefaultRetention; !isLockMode(d.Mode) || min(d.Days, d.Years) != 0 || d.Days == d.Years {
			return errMalformedXML
		}
	}
	if c.bucket.versioning != enabled {
		return refuse(http.StatusConflict, "InvalidBucketState", "Versioning must be 'Enabled' on the bucket to apply a Object Lock configuration")
	}
	c.bucket.lock = &configuration
	return nil
}

// applyLockHeaders gives a new object the lock that the request asks for, or else the bucket's default.
func (c *call) applyLockHeaders(v *version) error {
	mode, until := c.header.Get(lockModeHeader), c.header.Get(lockUntilHeader)
	v.legalHold = c.header.Get(legalHoldHeader)
	switch lock := c.bucket.lock; {
	case lock == nil && mode+until+v.legalHold != "":
		return errNoBucketLock
	case v.legalHold != "" && v.legalHold != holdOn && v.legalHold != holdOff:
		return invalidArgument("Legal Hold must be either of 'ON' or 'OFF'")
	case mode+until != "":
		date, err := time.Parse(time.RFC3339, until)
		if err != nil || mode == "" {
			return invalidArgument("x-amz-object-lock-retain-until-date and x-amz-object-lock-mode must both be supplied")
		}
		v.retention = &retention{Mode: mode, RetainUntilDate: date}
		return v.retention.check(c.now)
	case lock != nil && lock.Rule != nil:
		d := lock.Rule.DefaultRetention
		v.retention = &retention{Mode: d.Mode, RetainUntilDate: c.now.AddDate(d.Years, 0, d.Days)}
	}
	return nil
}

func (c *call) describeLock(v *version) {
	c.setHeader(legalHoldHeader, v.legalHold)
	if v.retention != nil {
		c.setHeader(lockModeHeader, v.retention.Mode)
		c.setHeader(lockUntilHeader, v.retention.RetainUntilDate.UTC().Format(time.RFC3339))
	}
}

func (c *call) lockableTarget() (*version, error) {
	if c.bucket.lock == nil {
		return nil, errNoBucketLock
	}
	return c.target()
}

func getRetention(c *call) error {
	v, err := c.lockableTarget()
	if err != nil {
		return err
	}
	if v.retention == nil {
		return errNoObjectLock
	}
	return c.reply(v.retention)
}

func putRetention(c *call) error {
	v, err := c.lockableTarget()
	if err != nil {
		return err
	}
	next := &retention{}
	if err := c.decodeChecked(next); err != nil {
		return err
	}
	if old := v.retention; old.binds(c.now, c.bypassesGovernance()) && (next.Mode != old.Mode || next.RetainUntilDate.Before(old.RetainUntilDate)) {
		return errLocked
	}
	if next.Mode == "" && next.RetainUntilDate.IsZero() {
		next = nil
	} else if err := next.check(c.now); err != nil {
		return err
	}
	v.retention = next
	return nil
}

func getLegalHold(c *call) error {
	v, err := c.lockableTarget()
	if err != nil {
		return err
	}
	if v.legalHold == "" {
		return errNoObjectLock
	}
	return c.reply(legalHold{Status: v.legalHold})
}

func putLegalHold(c *call) error {
	v, err := c.lockableTarget()
	if err != nil {
		return err
	}
	var hold legalHold
	if err := c.decodeChecked(&hold); err != nil {
		return err
	}
	if hold.Status != holdOn && hold.Status != holdOff {
		return errMalformedXML
	}
	v.legalHold = hold.Status
	return nil
}
