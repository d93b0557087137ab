package s3

import (
	"encoding/base64"
	"encoding/xml"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxPageKeys = 1000

// A page is what the three listings share.
type page struct {
	Name           string
	Prefix         string
	Delimiter      string `xml:",omitempty"`
	EncodingType   string `xml:",omitempty"`
	MaxKeys        int
	IsTruncated    bool
	Entries        []entry
	CommonPrefixes []commonPrefix

	lastKey, lastVersion string
}

type commonPrefix struct{ Prefix string }

type entry struct {
	XMLName       xml.Name
	Key           string
	VersionID     string `xml:"VersionId,omitempty"`
	IsLatest      *bool
	LastModified  time.Time
	ETag          string `xml:",omitempty"`
	Size          *int
	StorageClass  storageClass `xml:",omitempty"`
	RestoreStatus *restoreStatus
}

func listObjects(c *call) error {
	v2 := c.query.Get("list-type") == "2"
	after := c.query.Get("marker")
	if v2 {
		after = c.query.Get("start-after")
	}
	if c.query.Has("continuation-token") {
		key, err := base64.URLEncoding.DecodeString(c.query.Get("continuation-token"))
		if err != nil || len(key) == 0 {
			return invalidArgument("The continuation token provided is incorrect")
		}
		after = string(key)
	}
	p, err := c.fillPage(after, func(key string) []entry {
		if v := c.bucket.current(key); v != nil && key > after {
			return []entry{c.entry("Contents", key, v)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	result := struct {
		XMLName xml.Name `xml:"ListBucketResult"`
		*page
		KeyCount              int
		NextMarker            string `xml:",omitempty"`
		NextContinuationToken string `xml:",omitempty"`
	}{page: p, KeyCount: p.size()}
	if p.IsTruncated && v2 {
		result.NextContinuationToken = base64.URLEncoding.EncodeToString([]byte(p.lastKey))
	} else if p.IsTruncated && p.Delimiter != "" {
		result.NextMarker = c.encodeKey(p.lastKey)
	}
	return c.reply(result)
}

func listObjectVersions(c *call) error {
	afterKey, afterVersion := c.query.Get("key-marker"), c.query.Get("version-id-marker")
	p, err := c.fillPage(afterKey, func(key string) []entry {
		if key < afterKey || key == afterKey && afterVersion == "" {
			return nil
		}
		entries := c.versionEntries(key)
		if key == afterKey {
			// A client may delete each page before asking for the next; then all that is left is still to list.
			return entries[1+slices.IndexFunc(entries, func(e entry) bool { return e.VersionID == afterVersion }):]
		}
		return entries
	})
	if err != nil {
		return err
	}
	result := struct {
		XMLName xml.Name `xml:"ListVersionsResult"`
		*page
		NextKeyMarker       string `xml:",omitempty"`
		NextVersionIDMarker string `xml:"NextVersionIdMarker,omitempty"`
	}{page: p}
	if p.IsTruncated {
		result.NextKeyMarker, result.NextVersionIDMarker = c.encodeKey(p.lastKey), p.lastVersion
	}
	return c.reply(result)
}

func (c *call) versionEntries(key string) []entry {
	var entries []entry
	for i, v := range c.bucket.objects[key] {
		e := entry{XMLName: xml.Name{Local: "DeleteMarker"}, Key: c.encodeKey(key), LastModified: v.modified}
		if !v.marker {
			e = c.entry("Version", key, v)
		}
		e.VersionID, e.IsLatest = v.id, new(i == 0)
		entries = append(entries, e)
	}
	return entries
}

func (c *call) entry(element, key string, v *version) entry {
	e := entry{
		XMLName: xml.Name{Local: element}, Key: c.encodeKey(key),
		LastModified: v.modified, ETag: v.etag, Size: new(len(v.data)), StorageClass: v.class,
	}
	if strings.Contains(c.header.Get("X-Amz-Optional-Object-Attributes"), "RestoreStatus") {
		e.RestoreStatus = v.restore.status(c.now)
	}
	return e
}

// fillPage lists the entries of each key in order, folding keys at the delimiter into folders later than after.
func (c *call) fillPage(after string, entriesOf func(key string) []entry) (*page, error) {
	prefix, delimiter := c.query.Get("prefix"), c.query.Get("delimiter")
	p := &page{
		Name: c.bucketName, Prefix: c.encodeKey(prefix), Delimiter: c.encodeKey(delimiter),
		EncodingType: c.query.Get("encoding-type"), MaxKeys: maxPageKeys,
	}
	if c.query.Has("max-keys") {
		limit, err := strconv.Atoi(c.query.Get("max-keys"))
		if err != nil || limit < 0 {
			return nil, invalidArgument("Provided max-keys not an integer or within integer range")
		}
		p.MaxKeys = min(limit, maxPageKeys)
	}
	for _, key := range c.bucket.keys(prefix) {
		name, _, folded := strings.Cut(key[len(prefix):], delimiter)
		folded = folded && delimiter != ""
		folder := prefix + name + delimiter
		for _, e := range entriesOf(key) {
			switch {
			case folded && (folder == after || folder == p.lastKey):
				continue
			case p.size() == p.MaxKeys:
				p.IsTruncated = p.MaxKeys > 0
				return p, nil
			case folded:
				p.CommonPrefixes = append(p.CommonPrefixes, commonPrefix{c.encodeKey(folder)})
				p.lastKey, p.lastVersion = folder, ""
			default:
				p.Entries = append(p.Entries, e)
				p.lastKey, p.lastVersion = key, e.VersionID
			}
		}
	}
	return p, nil
}

func (p *page) size() int { return len(p.Entries) + len(p.CommonPrefixes) }

func (c *call) encodeKey(key string) string {
	if c.query.Get("encoding-type") != "url" {
		return key
	}
	return strings.ReplaceAll(url.QueryEscape(key), "%2F", "/")
}
