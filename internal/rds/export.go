package rds

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
)

// Wide rows make a chunk shorter. Three files are in memory at most: one being written, one being uploaded and that one read back.
// Field ids take a fourth, since they are written into a copy.
const (
	wantedFileBytes = 10 << 20
	fullFileBytes   = 12 << 20
)

// chunk is a file that has not been uploaded yet.
type chunk struct {
	within      Range
	fingerprint rowfile.Fingerprint
	body        []byte
	// batch is set for the rows of a family's child.
	batch Range
}

// exporter turns a table's rows into files. It writes into two buffers in turn, so that one chunk is read while the last is stored.
type exporter struct {
	*tableArchive
	cursor  Cursor
	writer  *rowfile.Writer
	buffers [2]bytes.Buffer
	made    int
	// size wants as many rows as are likely to fit in a file.
	size ChunkSize
	// skipsUnchanged lets rows that the archive has as they are be deleted with no new file.
	skipsUnchanged bool
}

func (a *tableArchive) newExporter() (*exporter, error) { return a.exporterOf(a.selection) }

func (a *tableArchive) exporterOf(rows Selection) (*exporter, error) {
	writer, err := rowfile.NewWriter(rows.Columns)
	if err != nil {
		return nil, err
	}
	return &exporter{
		tableArchive: a,
		cursor:       a.source.Export(rows, a.client.LockTimeout),
		writer:       writer,
		size:         ChunkSize{Wanted: a.client.ChunkRows, Max: a.client.ChunkRows},
	}, nil
}

// export cuts into chunks the day's rows that lie outside some ranges. A chunk is valid until store returns.
func (x *exporter) export(ctx context.Context, hot hotDay, covered []Range, store func(chunk) error) error {
	chunks := make(chan chunk)
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error {
		for c := range chunks {
			if err := store(c); err != nil {
				return err
			}
			report.Advance(ctx, report.Copying, hot.day, c.fingerprint.Rows)
		}
		return nil
	})
	group.Go(func() error {
		defer close(chunks)
		if err := x.sendChunks(reading, hot, covered, chunks); err != nil {
			return fmt.Errorf("exporting %s of %s: %w", hot.day, x.table.Name, err)
		}
		return nil
	})
	return group.Wait()
}

func (x *exporter) sendChunks(ctx context.Context, hot hotDay, covered []Range, chunks chan<- chunk) error {
	if err := x.cursor.Seek(hot.day, hot.ranges, covered); err != nil {
		return err
	}
	for x.cursor.More() {
		c, err := x.readChunk(ctx)
		if errors.Is(err, ErrReadAgain) {
			continue
		}
		overflowed := errors.Is(err, ErrChunkFull)
		if err != nil && !overflowed {
			return err
		}
		if c.fingerprint.Rows == 0 {
			continue
		}
		fitting := c.fingerprint.Rows * wantedFileBytes / int64(1+x.writer.Size())
		x.size.Wanted = max(1, min(x.size.Max, fitting))
		if overflowed {
			continue // The cursor gives the same rows again, in a shorter chunk.
		}
		select {
		case chunks <- c:
			x.made++
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// readChunk makes one file. With ErrChunkFull, the fingerprint still counts the rows that fitted.
func (x *exporter) readChunk(ctx context.Context) (chunk, error) {
	out := &x.buffers[x.made%len(x.buffers)]
	out.Reset()
	x.writer.Begin(out)
	var read rowfile.Fingerprint
	within, err := x.cursor.Next(ctx, x.size, func(row rowfile.Row) error {
		if x.writer.Size() >= fullFileBytes {
			return ErrChunkFull
		}
		return errors.Join(read.Add(row), x.writer.Add(row))
	})
	if err != nil {
		return chunk{fingerprint: read}, err
	}
	if err := x.writer.End(); err != nil {
		return chunk{}, err
	}
	return chunk{within: within, fingerprint: read, body: out.Bytes()}, nil
}
