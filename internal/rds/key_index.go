package rds

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
)

// keyIndex remembers what one piece of work has read of the files' keys. Files never change, so it is never out of date.
type keyIndex struct {
	// summaries have only the bounds of the key's columns.
	summaries map[ledger.SliceID]rowfile.Summary
	// columns lets the summaries share their lists, by digest.
	columns map[string][]rowfile.Column
	hashes  map[ledger.SliceID][]rowfile.Hash
	cached  int
	frozen  map[ledger.SliceID]bool
}

// cachedHashes bounds a keyIndex at 32 MiB.
const cachedHashes = 2 << 20

func newKeyIndex() *keyIndex {
	return &keyIndex{
		summaries: map[ledger.SliceID]rowfile.Summary{},
		columns:   map[string][]rowfile.Column{},
		hashes:    map[ledger.SliceID][]rowfile.Hash{},
		frozen:    map[ledger.SliceID]bool{},
	}
}

// summarize reads the receipts that the index lacks.
func (a *tableArchive) summarize(ctx context.Context, wanted []ledger.Slice) error {
	unread := lists.Reject(wanted, func(s ledger.Slice) bool { return a.index.summaries[s.SliceID].Columns != nil })
	for batch := range slices.Chunk(unread, concurrentSearches) {
		read := make([]rowfile.Summary, len(batch))
		group, ctx := errgroup.WithContext(ctx)
		for i, slice := range batch {
			group.Go(func() (err error) {
				read[i], err = a.readSummary(ctx, slice)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, summary := range read {
			maps.DeleteFunc(summary.Bounds, func(column string, _ [2][]byte) bool { return !slices.Contains(a.ledger.Key, column) })
			digest := columnsDigest(summary.Columns)
			if a.index.columns[digest] == nil {
				a.index.columns[digest] = summary.Columns
			}
			summary.Columns = a.index.columns[digest]
			a.index.summaries[batch[i].SliceID] = summary
		}
	}
	return nil
}

// readSummary rules nothing out for a slice whose receipt is lost or is another's.
func (a *tableArchive) readSummary(ctx context.Context, slice ledger.Slice) (rowfile.Summary, error) {
	r, err := a.readReceipt(ctx, a.at, slice.SliceID)
	if err != nil && !archive.IsLost(err) {
		return rowfile.Summary{}, err
	}
	if err != nil || inLedger(r.Fingerprint) != slice.Fingerprint || columnsDigest(r.Columns) != slice.ColumnsDigest {
		return rowfile.Summary{Columns: a.ledger.Columns}, nil
	}
	return r.Summary, nil
}

// fetchToCompare gives no file if it is damaged and the archive goes on without its rows.
func (a *tableArchive) fetchToCompare(ctx context.Context, slice ledger.Slice) (*rowfile.File, error) {
	if a.index.frozen[slice.SliceID] {
		return nil, bucket.ErrFrozen
	}
	file, _, err := a.fetch(ctx, slice)
	if errors.Is(err, bucket.ErrFrozen) {
		a.index.frozen[slice.SliceID] = true
	}
	if !errors.Is(err, errDamaged) {
		return file, err
	}
	if slice.State.IsOnlyCopy() && !slices.Contains(a.table.AcceptDamage, slice.String()) {
		damage := report.Problemf("Rows of %s cannot be compared with its archive: %s. Put the file back as it was, or add %q to accept_damage.", a.table.Name, err, slice.String())
		return nil, a.archive().UnlessOvertaken(ctx, damage)
	}
	return nil, nil
}

// openForKeys spares decoding every column of a file that is the very object that was verified.
func (a *tableArchive) openForKeys(ctx context.Context, slice ledger.Slice) (*rowfile.File, error) {
	if a.index.frozen[slice.SliceID] {
		return nil, bucket.ErrFrozen
	}
	path := rowsPath(slice.SliceID)
	body, etag, err := a.bucket.Get(ctx, a.at.Bucket, a.at.Key(path))
	if err != nil || archive.FilesDigest([]archive.File{{Path: path, Size: int64(len(body)), ETag: etag}}) != slice.FilesDigest {
		return a.fetchToCompare(ctx, slice) // It tells a frozen file from a damaged one, and both from a failed call.
	}
	return rowfile.Open(bytes.NewReader(body), int64(len(body)))
}

// keysOf gives the hash of each key of a slice. A file from before a key column was added has none.
func (a *tableArchive) keysOf(ctx context.Context, slice ledger.Slice) ([]rowfile.Hash, error) {
	hashes, isCached := a.index.hashes[slice.SliceID]
	if isCached {
		return hashes, nil
	}
	file, err := a.openForKeys(ctx, slice)
	if err != nil || file == nil || !rowfile.HasAll(file.Columns, a.ledger.Key) {
		return nil, err
	}
	columns := onlyNamed(file.Columns, a.ledger.Key)
	hasher := rowfile.NewHasher(columns, a.ledger.Key)
	hashes = make([]rowfile.Hash, 0, slice.Fingerprint.Rows)
	err = file.EachOf(columns, func(row rowfile.Row) error {
		if hash, hasNull := hasher.Hash(row); !hasNull {
			hashes = append(hashes, hash)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if a.index.cached+len(hashes) <= cachedHashes {
		a.index.hashes[slice.SliceID] = hashes
		a.index.cached += len(hashes)
	}
	return hashes, nil
}

func onlyNamed(columns []rowfile.Column, names []string) []rowfile.Column {
	return lists.Filter(columns, func(c rowfile.Column) bool { return slices.Contains(names, c.Name) })
}

// hasColumnBeyond reports whether a summarized slice has a column that is not among some.
func (a *tableArchive) hasColumnBeyond(slice ledger.Slice, columns []rowfile.Column) bool {
	if slice.ColumnsDigest == columnsDigest(columns) {
		return false
	}
	return !rowfile.HasAll(columns, namesOf(a.index.summaries[slice.SliceID].Columns))
}

// keyMatches are the slices that have some of a set of keys.
type keyMatches struct {
	slices []ledger.Slice
	// rows counts the rows that have one.
	rows int64
	// frozen slices may have one, and cannot be read.
	frozen []ledger.Slice
	// repeating slices have one twice. A file from Glacier has not been through deduplicate, which would have said so.
	repeating []ledger.Slice
	// hasHeld is set by findReplaced if a row hold keeps one of the rows.
	hasHeld bool
}

// findKeyMatches opens only the files that their receipts do not rule out.
func (a *tableArchive) findKeyMatches(ctx context.Context, keys *rowfile.Keys, among []ledger.Slice) (keyMatches, error) {
	if err := a.summarize(ctx, among); err != nil {
		return keyMatches{}, err
	}
	var found keyMatches
	for _, slice := range among {
		if !keys.MayBeIn(a.index.summaries[slice.SliceID]) {
			continue
		}
		hashes, err := a.keysOf(ctx, slice)
		if errors.Is(err, bucket.ErrFrozen) {
			found.frozen = append(found.frozen, slice)
			continue
		}
		if err != nil {
			return keyMatches{}, err
		}
		shared := lists.Filter(hashes, keys.Has)
		if len(shared) > 0 {
			found.slices = append(found.slices, slice)
			found.rows += int64(len(shared))
		}
		if hasRepeats(shared) {
			found.repeating = append(found.repeating, slice)
		}
	}
	return found, nil
}

func hasRepeats(hashes []rowfile.Hash) bool {
	seen := make(map[rowfile.Hash]bool, len(hashes))
	for _, hash := range hashes {
		seen[hash] = true
	}
	return len(seen) < len(hashes)
}

// withKeyIn picks the rows whose key passes a test.
func withKeyIn(key []string, has func(rowfile.Hash) bool) rowFilter {
	return func(columns []rowfile.Column) func(rowfile.Row) bool {
		hasher := rowfile.NewHasher(columns, key)
		return func(row rowfile.Row) bool {
			hash, _ := hasher.Hash(row)
			return has(hash)
		}
	}
}
