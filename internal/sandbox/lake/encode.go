package lake

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"
)

// Every column of a writer holds a page in memory, and a table may have 1,600.
const pageBytes = 32 << 10

// An encoding is how UNLOAD stores one type.
type encoding struct {
	node  parquet.Node
	parse func(text []byte) (parquet.Value, error)
}

func encodingFor(t Type) (encoding, bool) {
	switch t.Kind {
	case SmallInt:
		return encoding{parquet.Int(16), parseInt32}, true
	case Integer:
		return encoding{parquet.Int(32), parseInt32}, true
	case BigInt:
		return encoding{parquet.Int(64), parseInt64}, true
	case Real:
		return encoding{parquet.Leaf(parquet.FloatType), parseReal}, true
	case Double:
		return encoding{parquet.Leaf(parquet.DoubleType), parseDouble}, true
	case Boolean:
		return encoding{parquet.Leaf(parquet.BooleanType), parseBoolean}, true
	case Char, Varchar:
		return encoding{parquet.String(), parseBytes}, true
	case Super:
		return encoding{parquet.JSON(), parseBytes}, true
	case Date:
		return encoding{parquet.Date(), parseDate}, true
	case Timestamp, TimestampTZ:
		return encoding{parquet.Leaf(parquet.Int96Type), parseTimestamp}, true
	case Decimal:
		if t.Precision < 1 || t.Precision > maxPrecision {
			return encoding{}, false
		}
		size := decimalBytes(t.Precision)
		node := parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(size))
		return encoding{node, func(text []byte) (parquet.Value, error) { return parseDecimal(text, t, size) }}, true
	default:
		return encoding{}, false
	}
}

func parseInt32(text []byte) (parquet.Value, error) {
	n, err := strconv.ParseInt(string(text), 10, 32)
	return parquet.Int32Value(int32(n)), err
}

func parseInt64(text []byte) (parquet.Value, error) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	return parquet.Int64Value(n), err
}

func parseReal(text []byte) (parquet.Value, error) {
	f, err := strconv.ParseFloat(string(text), 32)
	return parquet.FloatValue(float32(f)), err
}

func parseDouble(text []byte) (parquet.Value, error) {
	f, err := strconv.ParseFloat(string(text), 64)
	return parquet.DoubleValue(f), err
}

func parseBoolean(text []byte) (parquet.Value, error) { return parquet.BooleanValue(isTrue(text)), nil }

func parseBytes(text []byte) (parquet.Value, error) { return parquet.ByteArrayValue(text), nil }

func isTrue(text []byte) bool { return bytes.HasPrefix(text, []byte("t")) }

// orderedGroup keeps the query's column order, which COPY depends on; a parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// A fileWriter encodes one file after another with the same columns.
type fileWriter struct {
	columns   []Column
	encodings []encoding
	output    bytes.Buffer
	parquet   *parquet.GenericWriter[any]
}

// newFileWriter takes columns that checkUnloadable has passed.
func newFileWriter(columns []Column) *fileWriter {
	w := &fileWriter{columns: columns}
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		e, _ := encodingFor(c.Type)
		w.encodings = append(w.encodings, e)
		// Format version 1.0 has no delta encodings, and Redshift marks even NOT NULL columns optional.
		node := parquet.Optional(parquet.Encoded(e.node, &parquet.Plain))
		root.Group[c.Name] = node
		root.fields = append(root.fields, parquet.Group{c.Name: node}.Fields()...)
	}
	options := []parquet.WriterOption{
		parquet.NewSchema("schema", root), parquet.Compression(&parquet.Snappy),
		parquet.DataPageVersion(1), parquet.PageBufferSize(pageBytes),
	}
	for _, c := range columns {
		if c.Type.isTimestamp() {
			options = append(options, parquet.SkipPageBounds(c.Name)) // INT96 has no defined order
		}
	}
	w.parquet = parquet.NewGenericWriter[any](&w.output, options...)
	return w
}

// encode returns a file of the rows in [from, to).
func (w *fileWriter) encode(columns []cells, from, to int) ([]byte, error) {
	w.output.Reset()
	w.parquet.Reset(&w.output)
	for i := range columns {
		if err := w.writeColumn(i, &columns[i], from, to); err != nil {
			return nil, fmt.Errorf("unloading column %q: %w", w.columns[i].Name, err)
		}
	}
	if err := w.parquet.Close(); err != nil {
		return nil, fmt.Errorf("finishing a Parquet file: %w", err)
	}
	return slices.Clone(w.output.Bytes()), nil
}

func (w *fileWriter) writeColumn(index int, column *cells, from, to int) error {
	batch := make([]parquet.Value, 0, min(batchValues, to-from))
	for row := from; row < to; row++ {
		value := parquet.NullValue().Level(0, 0, index)
		if text := column.at(row); text != nil {
			parsed, err := w.encodings[index].parse(text)
			if err != nil {
				return err
			}
			value = parsed.Level(0, 1, index)
		}
		if batch = append(batch, value); len(batch) == cap(batch) || row == to-1 {
			if _, err := w.parquet.ColumnWriters()[index].WriteRowValues(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}
