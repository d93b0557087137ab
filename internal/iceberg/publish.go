package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/lists"
)

// Publish gives the table the contents as its only snapshot, and deletes the metadata that it has outgrown.
// Once it has returned, no publisher with an earlier reading of the ledger can succeed.
// After catalog.ErrConflict, open the table again and then read the ledger again.
func (l Live) Publish(ctx context.Context, c Contents) error {
	switch {
	case l.Conflict != "":
		return l.Conflict
	case l.Lag(c) == "":
		return l.confirm(ctx, c.Token)
	case len(c.Fields) == 0:
		return l.Drop(ctx)
	}

	earlier, err := l.readManifest(ctx)
	if err != nil {
		return err
	}
	c.Files, err = c.counted(ctx, earlier)
	if err != nil {
		return err
	}
	next := l.newGeneration(l.lastSequence() + 1)
	if err := l.write(ctx, next, c); err != nil {
		return err
	}
	// A query that has just read the pointer can finish with the last generation, if that names nothing that is about to go.
	var previous generation
	if earlier.isWithin(c.Files) {
		previous = l.published
	}
	if err := l.point(ctx, next, previous, c); err != nil {
		return err
	}
	return l.sweep(ctx, next, previous)
}

// confirm changes the entry's version although the files are the same, since a slower publisher may be about to list one that has come and gone.
func (l Live) confirm(ctx context.Context, token string) error {
	if !l.entry.Exists() {
		return nil
	}
	if l.entry.Parameters[tokenParameter] != token {
		entry := l.entry
		entry.Parameters = map[string]string{tokenParameter: token}
		if err := l.Catalog.SwapEntry(ctx, entry); err != nil {
			return err
		}
	}
	return l.sweep(ctx, l.published, l.generationOf(l.entry.Parameters[previousParameter]))
}

func (l Live) lastSequence() int64 {
	last := l.published.sequence
	for _, url := range l.urls {
		last = max(last, l.generationOf(url).sequence)
	}
	return last
}

// rowCounts has the rows of each file of a manifest, by URL. It is nil if there was none to read.
type rowCounts map[string]int64

func (r rowCounts) isWithin(files []File) bool {
	gone := maps.Clone(r)
	for _, f := range files {
		delete(gone, f.URL)
	}
	return r != nil && len(gone) == 0
}

// readManifest takes one that is lost or damaged for none.
func (l Live) readManifest(ctx context.Context) (rowCounts, error) {
	if l.published.isZero() || l.isEmpty() {
		return nil, nil
	}
	body, _, err := l.Bucket.Get(ctx, l.Location.Bucket, l.Location.Key(l.published.stem+manifestEnding))
	if errors.Is(err, bucket.ErrNotFound) || errors.Is(err, bucket.ErrFrozen) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	counts, _ := decodeManifest(body)
	return counts, nil
}

// counted gives the files, each with its rows.
func (c Contents) counted(ctx context.Context, earlier rowCounts) ([]File, error) {
	counts := rowCounts{}
	maps.Copy(counts, earlier)
	uncounted := lists.Filter(c.Files, func(f File) bool {
		_, isKnown := counts[f.URL]
		return f.Rows == Uncounted && !isKnown
	})
	if len(uncounted) > 0 {
		more, err := c.CountRows(ctx, uncounted)
		if err != nil {
			return nil, err
		}
		maps.Copy(counts, more)
	}
	return lists.Map(c.Files, func(f File) File {
		if f.Rows == Uncounted {
			f.Rows = counts[f.URL]
		}
		return f
	}), nil
}

func (l Live) write(ctx context.Context, g generation, c Contents) error {
	bodies, err := l.encode(g, c)
	if err != nil {
		return fmt.Errorf("making the metadata of Iceberg table %s: %w", l.Table, err)
	}
	for _, ending := range slices.Sorted(maps.Keys(bodies)) {
		if _, err := l.Bucket.Put(ctx, l.Location.Bucket, l.Location.Key(g.stem+ending), bodies[ending], bucket.PutOptions{KMSKey: l.KMSKey}); err != nil {
			return err
		}
	}
	return nil
}

func (l Live) point(ctx context.Context, next, previous generation, c Contents) error {
	entry := l.entry
	entry.Location = l.root()
	entry.Columns = glueColumns(c.Fields)
	entry.Parameters = map[string]string{
		typeParameter:      icebergType,
		metadataParameter:  l.urlOf(next, metadataEnding),
		previousParameter:  l.urlOf(previous, metadataEnding),
		archiveParameter:   l.Archive.String(),
		publishedParameter: l.urlOf(next, metadataEnding),
		digestParameter:    c.digest(),
		filesParameter:     strconv.Itoa(len(c.Files)),
		tokenParameter:     c.Token,
	}
	if !entry.Exists() {
		if err := l.Catalog.EnsureDatabase(ctx, l.Database); err != nil {
			return err
		}
	}
	return l.Catalog.SwapEntry(ctx, entry)
}

var glueTypes = map[field.Type]string{field.Long: "bigint", field.Timestamptz: "timestamp"}

func glueColumns(fields []field.Field) []catalog.Column {
	return lists.Map(fields, func(f field.Field) catalog.Column {
		return catalog.Column{Name: strings.ToLower(f.Name), Type: cmp.Or(glueTypes[f.Type], string(f.Type))}
	})
}

// sweep deletes, with all their versions, the provider's files that can no longer be published. One with a higher number than the current still can.
// It passes over those under Object Lock, which have no value of any row.
func (l Live) sweep(ctx context.Context, current, previous generation) error {
	isOutgrown := func(url string) bool {
		g := l.generationOf(url)
		return !g.isZero() && g.sequence <= current.sequence && g != current && g != previous
	}
	if !slices.ContainsFunc(l.urls, isOutgrown) {
		return nil
	}
	versions := l.Bucket.VersionsIn(l.Location)
	keys, err := versions.Keys(ctx)
	if err != nil {
		return err
	}
	outgrown := lists.Filter(keys, func(key string) bool { return isOutgrown(l.Location.URL(key)) })
	isLocked, err := versions.LockedKeys(ctx, outgrown)
	if err != nil {
		return err
	}
	return versions.Erase(ctx, lists.Reject(outgrown, func(key string) bool { return isLocked[key] }))
}
