package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
)

// document is a versioned JSON file that the engine keeps beside the data.
type document interface{ marker | receipt }

func readDocument[T document](ctx context.Context, e *Engine, at bucket.Location, name string, version int) (doc T, etag string, err error) {
	body, etag, err := e.Bucket.Get(ctx, at.Bucket, at.Key(name))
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

func writeDocument[T document](ctx context.Context, a *archive, name string, doc T, options bucket.PutOptions) (etag string, err error) {
	body, err := json.Marshal(doc)
	if err != nil {
		return "", err
	}
	options.KMSKey = a.table.KMSKey
	return a.Bucket.Put(ctx, a.table.Location.Bucket, a.table.Location.Key(name), body, options)
}

func digest(lines ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:16])
}
