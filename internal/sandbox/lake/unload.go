package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
)

const (
	// A parallel unload behaves as the smallest cluster would, once a partition has rows enough to share out.
	clusterSlices   = 2
	minRowsPerSlice = 50

	// Slice numbers differ from run to run, so overwriting leaves the old files beside the new.
	rerunFirstSlice = 64
)

// Unloaded is what an UNLOAD wrote.
type Unloaded struct {
	Rows  int64
	Files []UnloadedFile
}

// UnloadedFile is one data file of an UNLOAD.
type UnloadedFile struct {
	URL        string
	Size, Rows int64
}

// Unload writes rows as Parquet. No rows means no file and no manifest.
// After a failure or a cancellation, the rows read so far are in files that no manifest lists.
func (l *Lake) Unload(ctx context.Context, columns []Column, rows iter.Seq2[Row, error], o UnloadOptions) (Unloaded, error) {
	plan, err := planUnload(columns, o)
	if err != nil {
		return Unloaded{}, err
	}
	u := &unloader{lake: l, unloadPlan: plan, writer: newFileWriter(plan.storedColumns()), folders: map[string]*folder{}}
	if err := u.prepareDestination(ctx); err != nil {
		return Unloaded{}, err
	}
	if err := u.consume(ctx, rows); err != nil {
		_ = u.flushAll(context.WithoutCancel(ctx)) // the first failure is the one to report
		return u.Unloaded, err
	}
	if err := u.flushAll(ctx); err != nil || !o.Manifest || u.Rows == 0 {
		return u.Unloaded, err
	}
	manifest, err := plan.manifest(u.Files)
	if err != nil {
		return u.Unloaded, err
	}
	return u.Unloaded, l.put(ctx, plan.prefix.plus("manifest"), manifest, o.KMSKeyID)
}

type unloader struct {
	*unloadPlan
	Unloaded
	lake       *Lake
	writer     *fileWriter
	folders    map[string]*folder // by path under the prefix
	firstSlice int
}

// A folder holds a partition's rows until they are written.
type folder struct {
	at       address
	pending  []cells // one per stored column
	bytes    int64
	nextPart int
}

func (u *unloader) prepareDestination(ctx context.Context) error {
	existing, err := u.lake.list(ctx, u.prefix)
	switch {
	case err != nil || len(existing) == 0:
		return err
	case u.AllowOverwrite:
		u.firstSlice = rerunFirstSlice
		return nil
	case !u.CleanPath:
		//nolint:staticcheck // clients match on Redshift's own words
		return errors.New("Specified unload destination on S3 is not empty. Consider using a different bucket / prefix, " +
			"manually removing the target files in S3, or using the ALLOWOVERWRITE option")
	case len(u.keys) == 0:
		return u.lake.clear(ctx, u.prefix) // before the query has produced anything
	default:
		return nil // partitions are cleared as they get rows
	}
}

func (u *unloader) consume(ctx context.Context, rows iter.Seq2[Row, error]) error {
	var path []byte
	for row, err := range rows {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		path = u.appendPartitionPath(path[:0], row)
		f, ok := u.folders[string(path)]
		if !ok {
			if f, err = u.open(ctx, string(path)); err != nil {
				return err
			}
		}
		for i, source := range u.stored {
			f.pending[i].add(row[source])
			f.bytes += int64(len(row[source]))
		}
		if f.bytes >= u.MaxFileSize {
			if err := u.flush(ctx, f); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (u *unloader) open(ctx context.Context, path string) (*folder, error) {
	f := &folder{at: u.prefix.plus(path), pending: make([]cells, len(u.stored))}
	u.folders[path] = f
	if u.CleanPath && path != "" {
		return f, u.lake.clear(ctx, f.at)
	}
	return f, nil
}

func (u *unloader) flushAll(ctx context.Context) error {
	for _, path := range slices.Sorted(maps.Keys(u.folders)) {
		if err := u.flush(ctx, u.folders[path]); err != nil {
			return err
		}
	}
	return nil
}

// flush writes the folder's pending rows as its next part.
func (u *unloader) flush(ctx context.Context, f *folder) error {
	pending, part := f.pending, f.nextPart
	f.pending, f.bytes, f.nextPart = make([]cells, len(pending)), 0, part+1

	rows := pending[0].len()
	files := min(rows, 1)
	if !u.Serial && rows >= clusterSlices*minRowsPerSlice {
		files = clusterSlices
	}
	for slice := range files {
		from, to := rows*slice/files, rows*(slice+1)/files
		content, err := u.writer.encode(pending, from, to)
		if err != nil {
			return err
		}
		at := f.at.plus(u.fileName(slice, part))
		if err := u.lake.put(ctx, at, content, u.KMSKeyID); err != nil {
			return err
		}
		u.Files = append(u.Files, UnloadedFile{URL: at.String(), Size: int64(len(content)), Rows: int64(to - from)})
		u.Rows += int64(to - from)
	}
	return nil
}

func (u *unloader) fileName(slice, part int) string {
	if u.Serial {
		return fmt.Sprintf("%03d.parquet", part)
	}
	return fmt.Sprintf("%04d_part_%02d.parquet", u.firstSlice+slice, part)
}
