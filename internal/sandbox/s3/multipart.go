package s3

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxParts     = 10000
	minPartBytes = 5 << 20
)

// An upload is a multipart upload in progress. Its object is dated from the start, not the completion.
type upload struct {
	key    string
	object *version
	parts  map[int][]byte
	// wantsCRC32 is set if the upload announced that checksum, which each part must then have. No other is imitated.
	wantsCRC32 bool
}

func createUpload(c *call) error {
	v, err := c.describedVersion()
	if err != nil {
		return err
	}
	c.copyHeaders(v.encryption)
	id := rand.Text()
	c.bucket.uploads[id] = &upload{key: c.key, object: v, parts: map[int][]byte{}, wantsCRC32: c.header.Get("X-Amz-Checksum-Algorithm") == "CRC32"}
	return c.reply(struct {
		XMLName     xml.Name `xml:"InitiateMultipartUploadResult"`
		Bucket, Key string
		UploadID    string `xml:"UploadId"`
	}{Bucket: c.bucketName, Key: c.key, UploadID: id})
}

func (c *call) upload() (*upload, error) {
	if u := c.bucket.uploads[c.query.Get("uploadId")]; u != nil && u.key == c.key {
		return u, nil
	}
	return nil, refuse(http.StatusNotFound, "NoSuchUpload", "The specified upload does not exist.")
}

func uploadPart(c *call) error {
	u, err := c.upload()
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(c.query.Get("partNumber"))
	if err != nil || number < 1 || number > maxParts {
		return invalidArgument("Part number must be an integer between 1 and %d, inclusive", maxParts)
	}
	if c.header.Get(copySourceHeader) == "" {
		if err := u.checkPart(c.header); err != nil {
			return err
		}
		u.parts[number] = c.body
		c.setHeader("ETag", etagOf(c.body))
		return nil
	}
	source, err := c.copySource()
	if err != nil {
		return err
	}
	data := source.data
	if span := c.header.Get("X-Amz-Copy-Source-Range"); span != "" {
		start, end, ok := parseRange(span, len(data))
		if !ok || start >= end {
			return invalidArgument("Range specified is not valid for source object of size: %d", len(data))
		}
		data = data[start:end]
	}
	u.parts[number] = data
	return c.reply(struct {
		XMLName       xml.Name `xml:"CopyPartResult"`
		ETag          string
		LastModified  time.Time
		ChecksumCRC32 string `xml:",omitempty"`
	}{ETag: etagOf(data), LastModified: c.now, ChecksumCRC32: u.checksumOf(data)})
}

func (u *upload) checkPart(header http.Header) error {
	switch {
	case u.wantsCRC32 && header.Get("X-Amz-Checksum-Crc32") == "":
		return invalidRequest("Checksum Type mismatch occurred, expected checksum Type: crc32, actual checksum Type: null")
	case u.object.retention != nil && (!hasChecksum(header) || header.Get("X-Amz-Trailer") != ""):
		return invalidRequest("Content-MD5 OR x-amz-checksum- HTTP header is required for Put Part requests with Object Lock parameters")
	}
	return nil
}

// checksumOf is empty for an upload that announced none.
func (u *upload) checksumOf(part []byte) string {
	if !u.wantsCRC32 {
		return ""
	}
	return base64.StdEncoding.EncodeToString(digest(crc32.NewIEEE(), part))
}

type completedPart struct {
	PartNumber    int
	ETag          string
	ChecksumCRC32 string
}

func completeUpload(c *call) error {
	u, err := c.upload()
	if err != nil {
		return err
	}
	var request struct{ Part []completedPart }
	if c.decode(&request) != nil || len(request.Part) == 0 {
		return errMalformedXML
	}
	if err := u.assemble(request.Part); err != nil {
		return err
	}
	if err := c.store(u.object); err != nil {
		return err
	}
	delete(c.bucket.uploads, c.query.Get("uploadId"))
	return c.reply(struct {
		XMLName           xml.Name `xml:"CompleteMultipartUploadResult"`
		Bucket, Key, ETag string
	}{Bucket: c.bucketName, Key: c.key, ETag: u.object.etag})
}

func (u *upload) assemble(parts []completedPart) error {
	var data, digests []byte
	for i, part := range parts {
		content, ok := u.parts[part.PartNumber]
		sum := md5Of(content)
		switch {
		case !ok || strings.Trim(part.ETag, `"`) != fmt.Sprintf("%x", sum):
			return refuse(http.StatusBadRequest, "InvalidPart", "One or more of the specified parts could not be found.")
		case u.wantsCRC32 && part.ChecksumCRC32 != u.checksumOf(content):
			return invalidRequest("The upload was created using a crc32 checksum. The complete request must include the checksum for each part.")
		case i > 0 && part.PartNumber <= parts[i-1].PartNumber:
			return refuse(http.StatusBadRequest, "InvalidPartOrder", "The list of parts was not in ascending order.")
		case i < len(parts)-1 && len(content) < minPartBytes:
			return refuse(http.StatusBadRequest, "EntityTooSmall", "Your proposed upload is smaller than the minimum allowed size")
		}
		data, digests = append(data, content...), append(digests, sum...)
	}
	u.object.data, u.object.etag = data, fmt.Sprintf(`"%x-%d"`, md5Of(digests), len(parts))
	return nil
}

func abortUpload(c *call) error {
	if _, err := c.upload(); err != nil {
		return err
	}
	delete(c.bucket.uploads, c.query.Get("uploadId"))
	c.status = http.StatusNoContent
	return nil
}

func listMultipartUploads(c *call) error {
	type pending struct {
		Key       string
		UploadID  string `xml:"UploadId"`
		Initiated time.Time
	}
	var result struct {
		XMLName     xml.Name `xml:"ListMultipartUploadsResult"`
		IsTruncated bool
		Upload      []pending
	}
	for id, u := range c.bucket.uploads {
		if strings.HasPrefix(u.key, c.query.Get("prefix")) {
			result.Upload = append(result.Upload, pending{u.key, id, u.object.modified})
		}
	}
	slices.SortFunc(result.Upload, func(a, b pending) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), a.Initiated.Compare(b.Initiated))
	})
	return c.reply(result)
}
