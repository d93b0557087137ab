package s3

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const nvmePolynomial = 0x9a6c9329ac4bc9b5

// checksums are the headers that vouch for a request's body.
var checksums = map[string]func() hash.Hash{
	"Content-Md5":              md5.New,
	"X-Amz-Checksum-Crc32":     func() hash.Hash { return crc32.NewIEEE() },
	"X-Amz-Checksum-Crc32c":    func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
	"X-Amz-Checksum-Crc64nvme": func() hash.Hash { return crc64.New(crc64.MakeTable(nvmePolynomial)) },
	"X-Amz-Checksum-Sha1":      sha1.New,
	"X-Amz-Checksum-Sha256":    sha256.New,
}

var errIncompleteBody = refuse(http.StatusBadRequest, "IncompleteBody", "You did not provide the number of bytes specified by the Content-Length HTTP header.")

// readBody returns the request's payload, unframed and checked.
func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, errIncompleteBody
	}
	if strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") {
		if body, err = unchunk(body, r.Header); err != nil {
			return nil, err
		}
	}
	if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
		return body, nil // here a checksum describes the assembled object
	}
	for name, newHash := range checksums {
		if want := r.Header.Get(name); want != "" && want != base64.StdEncoding.EncodeToString(digest(newHash(), body)) {
			return nil, refuse(http.StatusBadRequest, "BadDigest", "The "+name+" you specified did not match what we received.")
		}
	}
	return body, nil
}

// unchunk removes aws-chunked framing, and moves its trailers into header.
func unchunk(framed []byte, header http.Header) ([]byte, error) {
	var payload []byte
	for {
		line, rest, _ := bytes.Cut(framed, []byte("\r\n"))
		digits, _, _ := strings.Cut(string(line), ";")
		size, err := strconv.ParseUint(digits, 16, 31)
		if err != nil || int(size) > len(rest) {
			return nil, errIncompleteBody
		}
		payload = append(payload, rest[:size]...)
		framed = bytes.TrimPrefix(rest[size:], []byte("\r\n"))
		if size == 0 {
			break
		}
	}
	for trailer := range strings.Lines(string(framed)) {
		if name, value, ok := strings.Cut(trailer, ":"); ok {
			header.Set(name, strings.TrimSpace(value))
		}
	}
	if header.Get("X-Amz-Decoded-Content-Length") != strconv.Itoa(len(payload)) {
		return nil, errIncompleteBody
	}
	return payload, nil
}

func digest(h hash.Hash, data []byte) []byte {
	h.Write(data)
	return h.Sum(nil)
}

func md5Of(data []byte) []byte { return digest(md5.New(), data) }

func hasChecksum(header http.Header) bool {
	for name := range checksums {
		if header.Get(name) != "" {
			return true
		}
	}
	return false
}
