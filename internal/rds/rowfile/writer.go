package rowfile

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/parquet-go/parquet-go"
)

const (
	// A batch is turned into columns while it is still in the processor's cache.
	batchBytes = 32 << 10
	pageBytes  = 128 << 10
	// groupBytes bounds what a writer and a reader hold unpacked.
	groupBytes = 4 << 20

	metadataKey = "retention"
)

// metadata lets a file be read back with nothing but itself.
type metadata struct {
	Version int      `json:"format_version"`
	Columns []Column `json:"columns"`
	// NaN lists, by column, the rows whose null stands for a numeric NaN, which no Parquet decimal can hold.
	NaN map[string][]int64 `json:"nan_rows,omitempty"`
}

// Writer makes files in memory, one after another.
type Writer struct {
	metadata
	codecs  []codec
	parquet *parquet.Writer
	out     *bytes.Buffer

	batch, arena []byte
	values       [][]parquet.Value
	rows         int64
	inGroup      int
}

// NewWriter gives a writer, on which Begin must be called.
func NewWriter(columns []Column) (*Writer, error) {
	codecs, err := codecsOf(columns)
	if err != nil {
		return nil, err
	}
	w := &Writer{metadata: metadata{Version: FormatVersion, Columns: columns}, codecs: codecs, values: make([][]parquet.Value, len(columns))}
	// Snappy, plain values and version 1 pages are what every query engine reads.
	w.parquet = parquet.NewWriter(nil, schemaOf(columns, codecs), parquet.Compression(&parquet.Snappy),
		parquet.DataPageVersion(1), parquet.DataPageStatistics(false), parquet.PageBufferSize(pageBytes), parquet.WriteBufferSize(0))
	return w, nil
}

// Begin starts a file in out.
func (w *Writer) Begin(out *bytes.Buffer) {
	w.out, w.NaN, w.batch, w.rows, w.inGroup = out, map[string][]int64{}, w.batch[:0], 0, 0
	w.parquet.Reset(out)
}

// Size is the file's size so far. It grows a row group at a time.
func (w *Writer) Size() int { return w.out.Len() }

// Add copies a row into the file.
func (w *Writer) Add(row Row) error {
	if w.batch = append(w.batch, row...); len(w.batch) < batchBytes {
		return nil
	}
	return w.flush()
}

func (w *Writer) flush() error {
	for rest := Row(w.batch); len(rest) > 0; w.rows++ {
		for i := range w.codecs {
			var field []byte
			value, defined := parquet.Value{}, 0
			if field, rest = rest.Cut(); field != nil {
				if value = w.codecs[i].store(field, &w.arena); value.IsNull() {
					w.NaN[w.Columns[i].Name] = append(w.NaN[w.Columns[i].Name], w.rows)
				} else {
					defined = 1
				}
			}
			w.values[i] = append(w.values[i], value.Level(0, defined, i))
		}
	}
	for i, column := range w.parquet.ColumnWriters() {
		if _, err := column.WriteRowValues(w.values[i]); err != nil {
			return fmt.Errorf("writing column %s: %w", w.Columns[i].Name, err)
		}
		w.values[i] = w.values[i][:0]
	}
	w.inGroup += len(w.batch)
	w.batch, w.arena = w.batch[:0], w.arena[:0]
	if w.inGroup < groupBytes {
		return nil
	}
	w.inGroup = 0
	return w.parquet.Flush()
}

// End completes the file.
func (w *Writer) End() error {
	if err := w.flush(); err != nil {
		return err
	}
	described, err := json.Marshal(w.metadata)
	if err != nil {
		return err
	}
	w.parquet.SetKeyValueMetadata(metadataKey, string(described))
	return w.parquet.Close()
}
