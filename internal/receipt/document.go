// Package receipt is what every archive keeps in S3 to account for itself: versioned documents, lists of files and their digests.
package receipt

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
)

// MarkerName is the document at the top of every managed archive, by which others know to keep out.
const MarkerName = "_archive.json"

// Read reads a JSON document that has a format_version, and refuses one that is newer than version.
func Read[T any](ctx context.Context, client *bucket.Client, at bucket.Location, name string, version int) (doc T, etag string, err error) {
	body, etag, err := client.Get(ctx, at.Bucket, at.Key(name))
	if err != nil {
		return doc, "", err
	}
	var header struct {
		Version int `json:"format_version"`
	}
	if err = json.Unmarshal(body, &header); err == nil && header.Version > version {
		return doc, "", fmt.Errorf("%s%s has format version %d and this release reads version %d: upgrade the provider", at, name, header.Version, version)
	}
	if err := json.Unmarshal(body, &doc); err != nil || header.Version < 1 {
		return doc, "", finding.Problemf("%s%s is damaged. Bring back an earlier version of it, or delete it and plan again.", at, name)
	}
	return doc, etag, nil
}

// Write stores a document for Read.
func Write[T any](ctx context.Context, client *bucket.Client, at bucket.Location, name string, doc T, options bucket.PutOptions) (etag string, err error) {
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

// NewRunID gives an id that no other run has.
func NewRunID(now time.Time) ledger.RunID {
	return ledger.RunID(now.UTC().Format("20060102t150405") + "-" + strings.ToLower(rand.Text()[:10]))
}
