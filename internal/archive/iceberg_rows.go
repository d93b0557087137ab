package archive

import (
	"context"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
)

// countRows gives the rows of each file of some slices, by URL. Engines answer count(*) from these numbers alone, so they must add up to the ledger's.
func (a Archive) countRows(ctx context.Context, of []ledger.Slice, files Inventory) (map[string]int64, error) {
	counts := map[string]int64{}
	for _, run := range ledger.ByRun(of) {
		receipts, err := a.Reader.Receipts(ctx, run)
		if err != nil {
			return nil, err
		}
		for _, slice := range run {
			counted := receipts[slice.SliceID].Files
			if rowsIn(counted) != slice.Fingerprint.Rows {
				counted, err = a.countByFooters(ctx, files.BySlice[slice.SliceID])
				if err != nil {
					return nil, err
				}
			}
			if rows := rowsIn(counted); rows != slice.Fingerprint.Rows {
				return nil, fmt.Errorf("refusing to publish %s: its files have %d rows, and the ledger has %d", a.FolderURL(slice), rows, slice.Fingerprint.Rows)
			}
			for _, f := range counted {
				counts[f.url(a.Location)] = f.Rows
			}
		}
	}
	return counts, nil
}

func rowsIn(files []File) (rows int64) {
	for _, f := range files {
		rows += f.Rows
	}
	return rows
}

// countByFooters is for files whose receipt was lost, or written anew.
func (a Archive) countByFooters(ctx context.Context, files []File) ([]File, error) {
	counted := slices.Clone(files)
	for i, f := range counted {
		file, err := parquet.OpenFile(objectReader{ctx, a.Bucket, a.Location.Bucket, a.Location.Key(f.Path)}, f.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err != nil {
			return nil, a.UnlessOvertaken(ctx, fmt.Errorf("counting the rows of %s: %w", f.url(a.Location), err))
		}
		counted[i].Rows = file.NumRows()
	}
	return counted, nil
}

// objectReader is an io.ReaderAt of an object in S3.
type objectReader struct {
	ctx         context.Context
	client      *bucket.Client
	bucket, key string
}

func (r objectReader) ReadAt(into []byte, offset int64) (int, error) {
	body, err := r.client.GetRange(r.ctx, r.bucket, r.key, offset, int64(len(into)))
	return copy(into, body), err
}
