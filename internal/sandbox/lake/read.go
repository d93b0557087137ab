package lake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/parquet-go/parquet-go"
)

// batchValues is how many values go to or from the Parquet library at a time.
const batchValues = 1024

func scanError(format string, args ...any) error {
	return fmt.Errorf("Spectrum Scan Error: "+format, args...)
}

// A parquetFile is a data file, fetched and opened.
type parquetFile struct {
	*parquet.File
	url string
}

// A source says how to fill one column of a row. The zero source gives NULL.
type source struct {
	stored *parquet.Column
	format formatter
}

func (l *Lake) open(ctx context.Context, f File) (parquetFile, error) {
	at, err := parseAddress(f.URL)
	if err != nil {
		return parquetFile{}, err
	}
	content, err := l.get(ctx, at, &f.ETag)
	if hasStatus(err, http.StatusPreconditionFailed) {
		return parquetFile{}, scanError("HTTP response error code: 416 Message: InvalidRange. File '%s' changed during the query", f.URL)
	}
	if err != nil {
		return parquetFile{}, scanError("%w", err)
	}
	// The footer is looked for where the listing or the manifest says that the file ends.
	file, err := parquet.OpenFile(bytes.NewReader(content), f.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return parquetFile{}, scanError("File '%s' has an invalid version number: %w", f.URL, err)
	}
	return parquetFile{file, f.URL}, nil
}

func (f parquetFile) source(stored *parquet.Column, want Column) (source, error) {
	if format := formatterFor(stored, want.Type); format != nil {
		return source{stored, format}, nil
	}
	return source{}, scanError("File '%s' has an incompatible Parquet schema for column '%s'. Column type: %s, Parquet schema: %s",
		f.url, want.Name, want.Type, stored.Type())
}

func (f parquetFile) read(ctx context.Context, sources []source, emit func(Row) error) error {
	row := make(Row, len(sources))
	for _, group := range f.RowGroups() {
		if err := ctx.Err(); err != nil {
			return err
		}
		columns, err := decodeGroup(group, sources)
		if err != nil {
			return scanError("File '%s' is corrupt: %w", f.url, err)
		}
		for n := range int(group.NumRows()) {
			for i, column := range columns {
				if row[i] = nil; column != nil {
					row[i] = column.at(n)
				}
			}
			if err := emit(row); err != nil {
				return err
			}
		}
	}
	return nil
}

func decodeGroup(group parquet.RowGroup, sources []source) (columns []*cells, err error) {
	defer func() { // the library panics on some damaged pages
		if cause := recover(); cause != nil {
			err = fmt.Errorf("decoding a page: %v", cause)
		}
	}()
	columns = make([]*cells, len(sources))
	for i, s := range sources {
		if s.stored == nil {
			continue
		}
		if columns[i], err = decodeChunk(group.ColumnChunks()[s.stored.Index()], s.format); err != nil {
			return nil, err
		}
		if int64(columns[i].len()) != group.NumRows() {
			return nil, fmt.Errorf("column %q has %d values for %d rows", s.stored.Name(), columns[i].len(), group.NumRows())
		}
	}
	return columns, nil
}

func decodeChunk(chunk parquet.ColumnChunk, format formatter) (*cells, error) {
	values := parquet.NewColumnChunkValueReader(chunk)
	defer values.Close()
	column, batch, text := &cells{}, make([]parquet.Value, batchValues), []byte{}
	for {
		n, err := values.ReadValues(batch)
		for _, v := range batch[:n] {
			if v.IsNull() {
				column.add(nil)
			} else {
				text = format(text[:0], v)
				column.add(text)
			}
		}
		if errors.Is(err, io.EOF) {
			return column, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
