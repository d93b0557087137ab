package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/strictjson"
)

// MarkerName is the document at the top of every managed archive, by which others know to keep out.
const MarkerName = "_archive.json"

// Engine names what keeps an archive. A Redshift marker names none.
type Engine string

// The engines.
const (
	Redshift   Engine = ""
	PostgreSQL Engine = "postgresql"
	MySQL      Engine = "mysql"
)

func (e Engine) product() string {
	switch e {
	case Redshift:
		return "Redshift"
	case PostgreSQL:
		return "PostgreSQL"
	case MySQL:
		return "MySQL"
	}
	return string(e)
}

// Occupies is the problem of another engine that finds this one's archive at its location.
func (e Engine) Occupies(at bucket.Location) error {
	return report.Problemf("%s holds the archive of a %s table. Choose another location.", at, e.product())
}

// header is what can be read of a document of any engine and any release.
type header struct {
	Version int    `json:"format_version"`
	Engine  Engine `json:"engine"`
}

// ReadDocument reads a JSON document that has a format_version. One that is damaged is a Problem, and one from a newer release is strictjson.ErrNewer.
func ReadDocument[T any](ctx context.Context, client *bucket.Client, at bucket.Location, name string, newest int) (T, error) {
	var doc T
	body, _, err := client.Get(ctx, at.Bucket, at.Key(name))
	if err != nil {
		return doc, err
	}
	h, err := headerOf(body, at, name)
	if err != nil {
		return doc, err
	}
	if err := cmp.Or(strictjson.CheckVersion(h.Version, newest), strictjson.Unmarshal(body, &doc)); err != nil {
		return doc, fmt.Errorf("reading %s%s: %w", at, name, err)
	}
	return doc, nil
}

// ReadMarker is ReadDocument for a marker, and refuses that of another engine. The ETag is empty if there is none.
func ReadMarker[T any](ctx context.Context, client *bucket.Client, at bucket.Location, newest int, engines ...Engine) (marker T, etag string, err error) {
	body, etag, err := client.Get(ctx, at.Bucket, at.Key(MarkerName))
	if errors.Is(err, bucket.ErrNotFound) {
		return marker, "", nil
	}
	if err != nil {
		return marker, "", err
	}
	h, err := headerOf(body, at, MarkerName)
	if err != nil {
		return marker, "", err
	}
	if !slices.Contains(engines, h.Engine) {
		return marker, "", h.Engine.Occupies(at)
	}
	if err := cmp.Or(strictjson.CheckVersion(h.Version, newest), strictjson.Unmarshal(body, &marker)); err != nil {
		return marker, "", fmt.Errorf("reading %s%s: %w", at, MarkerName, err)
	}
	return marker, etag, nil
}

func headerOf(body []byte, at bucket.Location, name string) (header, error) {
	var h header
	if err := json.Unmarshal(body, &h); err != nil || h.Version < 1 {
		return h, report.Problemf("%s%s is damaged. Bring back an earlier version of it, or delete it and plan again.", at, name)
	}
	return h, nil
}

// WriteDocument stores a document for Read.
func WriteDocument[T any](ctx context.Context, client *bucket.Client, at bucket.Location, name string, doc T, options bucket.PutOptions) (etag string, err error) {
	body, err := json.Marshal(doc)
	if err != nil {
		return "", err
	}
	return client.Put(ctx, at.Bucket, at.Key(name), body, options)
}

// Digest gives 32 hexadecimal digits that stand for the lines.
func Digest(lines ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:16])
}

// IsLost reports whether an error of ReadDocument means that the document is missing or damaged.
func IsLost(err error) bool {
	_, damaged := errors.AsType[report.Problem](err)
	return damaged || errors.Is(err, bucket.ErrNotFound)
}
