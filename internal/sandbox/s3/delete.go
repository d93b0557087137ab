package s3

import (
	"encoding/xml"
	"errors"
	"net/http"
)

const maxDeleteKeys = 1000

// A deletion is one key of a delete, and then its outcome.
type deletion struct {
	Key                   string
	VersionID             string `xml:"VersionId,omitempty"`
	ETag                  string `xml:",omitempty"`
	DeleteMarker          bool   `xml:",omitempty"`
	DeleteMarkerVersionID string `xml:"DeleteMarkerVersionId,omitempty"`
	Code                  string `xml:",omitempty"`
	Message               string `xml:",omitempty"`
}

func deleteObject(c *call) error {
	d := deletion{Key: c.key, VersionID: c.query.Get("versionId"), ETag: c.header.Get("If-Match")}
	if err := c.delete(&d); err != nil {
		return err
	}
	c.setHeader("X-Amz-Version-Id", d.VersionID)
	if d.DeleteMarker {
		c.setHeader("X-Amz-Delete-Marker", "true")
		c.setHeader("X-Amz-Version-Id", d.DeleteMarkerVersionID)
	}
	c.status = http.StatusNoContent
	return nil
}

// deleteObjects succeeds as a call even when every key fails.
func deleteObjects(c *call) error {
	var request struct {
		Object []deletion
		Quiet  bool
	}
	if err := c.decodeChecked(&request); err != nil {
		return err
	}
	if len(request.Object) == 0 || len(request.Object) > maxDeleteKeys {
		return errMalformedXML
	}
	var result struct {
		XMLName        xml.Name `xml:"DeleteResult"`
		Deleted, Error []deletion
	}
	for _, d := range request.Object {
		if refusal, failed := errors.AsType[*apiError](c.delete(&d)); failed {
			d.Code, d.Message = refusal.Code, refusal.Message
			result.Error = append(result.Error, d)
		} else if !request.Quiet {
			result.Deleted = append(result.Deleted, d)
		}
	}
	return c.reply(result)
}

// delete counts what is already missing as deleted.
func (c *call) delete(d *deletion) error {
	if err := c.bucket.requireETag(d.Key, d.ETag); err != nil {
		return err
	}
	var affected *version
	if d.VersionID == "" {
		affected = c.bucket.remove(d.Key, c.now)
	} else if affected = c.bucket.byID(d.Key, d.VersionID); affected != nil {
		if affected.locked(c.now, c.bypassesGovernance()) {
			return errLocked
		}
		c.bucket.destroy(d.Key, d.VersionID)
	}
	if affected != nil && affected.marker {
		d.DeleteMarker, d.DeleteMarkerVersionID = true, affected.id
	}
	return nil
}
