package rowfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

const (
	// A batch is turned into columns while it is still in the processor's cache.
	batchBytes = 32 << 10
	// A page and the batch that fills it are as a rule one block of Zstandard, which is the quickest to compress.
	pageBytes = 48 << 10
	// groupBytes bounds what a writer and a reader hold unpacked.
	groupBytes  = 4 << 20
	windowBytes = 256 << 10

	metadataKey = "retention"
)

// metadata lets a file be read back with nothing but itself.
type metadata struct {
	Version int      `json:"format_version"`
	Columns []Column `json:"columns"`
	// NaN lists, by column, the rows whose null stands for a numeric NaN, which no Parquet decimal can hold.
	NaN   map[string][]int64 `json:"nan_rows,omitempty"`
	Notes notes              `json:"notes,omitempty"`
}

// pageCompressor is the library's Zstandard codec with one setting that it lacks: entropy coding of a page that has no repeats.
// That halves UUIDs and hashes.
type pageCompressor struct {
	compress.Codec
	encoder *zstd.Encoder
}

func newPageCompressor() (pageCompressor, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
		zstd.WithWindowSize(windowBytes), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
	return pageCompressor{&parquet.Zstd, encoder}, err
}

func (c pageCompressor) Encode(dst, src []byte) ([]byte, error) {
	return c.encoder.EncodeAll(src, dst[:0]), nil
}

// Writer makes files in memory, one after another.
type Writer struct {
	metadata
	codecs  []codec
	parquet *parquet.Writer //nolint:staticcheck // Its successor is for rows of one Go type, and these columns are known only at run time.
	out     *bytes.Buffer

	// batch is rows end to end, and cuts is where the next field of each begins.
	batch   Row
	cuts    []int
	values  []parquet.Value
	arena   []byte
	rows    int64
	inGroup int
	// noteBytes is the length of the different notes that are not yet in the footer.
	noteBytes int
}

// NewWriter gives a writer, on which Begin must be called.
func NewWriter(columns []Column) (*Writer, error) {
	codecs, err := codecsOf(columns)
	if err != nil {
		return nil, err
	}
	compressor, err := newPageCompressor()
	if err != nil {
		return nil, err
	}
	w := &Writer{metadata: metadata{Version: versionOf(columns), Columns: columns}, codecs: codecs}
	// Redshift Spectrum is documented to read Zstandard, and only version 1 of Parquet, which has no delta encodings.
	w.parquet = parquet.NewWriter(nil, schemaOf(columns, codecs), parquet.Compression(compressor),
		parquet.DataPageVersion(1), parquet.DataPageStatistics(false), parquet.PageBufferSize(pageBytes), parquet.WriteBufferSize(0))
	return w, nil
}

// Begin starts a file in out.
func (w *Writer) Begin(out *bytes.Buffer) {
	w.out = out
	w.NaN = map[string][]int64{}
	w.Notes = notes{}
	w.noteBytes = 0
	w.batch = w.batch[:0]
	w.cuts = w.cuts[:0]
	w.rows = 0
	w.inGroup = 0
	w.parquet.Reset(out)
}

// Size is the file's size so far. It grows a row group at a time, and with each new note.
func (w *Writer) Size() int { return w.out.Len() + w.noteBytes }

// Add copies a row into the file.
func (w *Writer) Add(row Row) error {
	w.cuts = append(w.cuts, len(w.batch))
	w.batch = append(w.batch, row...)
	if len(w.batch) < batchBytes {
		return nil
	}
	return w.flush()
}

// cutColumn takes the next field off every row of the batch.
func (w *Writer) cutColumn(column int) []parquet.Value {
	w.values = slices.Grow(w.values[:0], len(w.cuts))[:len(w.cuts)]
	w.arena = w.arena[:0]
	store := w.codecs[column].store
	batch := w.batch
	cuts := w.cuts
	values := w.values
	name := w.Columns[column].Name
	isNumeric := w.Columns[column].Form == Numeric
	mayHaveNotes := w.Columns[column].mayHaveNotes()
	for i, cut := range cuts {
		field, rest := batch[cut:].Cut()
		cuts[i] = len(batch) - len(rest)
		if mayHaveNotes {
			field = w.keepNote(column, w.rows+int64(i), field)
		}
		switch {
		case field == nil:
			values[i] = parquet.Value{}
		case isNumeric && isNaN(field):
			values[i] = parquet.Value{}
			w.NaN[name] = append(w.NaN[name], w.rows+int64(i))
		default:
			store(&values[i], field, &w.arena)
		}
	}
	return values
}

func (w *Writer) flush() error {
	for i, column := range w.parquet.ColumnWriters() {
		if _, err := column.WriteRowValues(w.cutColumn(i)); err != nil {
			return fmt.Errorf("writing column %s: %w", w.Columns[i].Name, err)
		}
	}
	w.rows += int64(len(w.cuts))
	w.inGroup += len(w.batch)
	w.batch = w.batch[:0]
	w.cuts = w.cuts[:0]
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
	w.noteBytes = 0
	return w.parquet.Close()
}
