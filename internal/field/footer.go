package field

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A Parquet file ends in its metadata and a trailer: the length of the metadata, and a magic word. Together they are its footer.
const (
	// TrailerBytes is how much of a file's end FooterBytes needs.
	TrailerBytes = 8
	magic        = "PAR1"
)

var errNotParquet = errors.New("it does not end as a Parquet file does")

// FooterBytes gives the size of a file's footer, from any end of the file.
func FooterBytes(end []byte) (int64, error) {
	if len(end) < TrailerBytes || !bytes.HasSuffix(end, []byte(magic)) {
		return 0, errNotParquet
	}
	return int64(binary.LittleEndian.Uint32(end[len(end)-TrailerBytes:])) + TrailerBytes, nil
}

// Apply gives a file with the ids in its schema, and with each INT64 that is a timestamp marked as one of microseconds.
// It also takes just the end of a file, if that has the whole footer. No byte outside the schema changes.
func (l Labels) Apply(file []byte) ([]byte, error) {
	if l.IsZero() {
		return file, nil
	}
	size, err := FooterBytes(file)
	if err != nil || size > int64(len(file)) {
		return nil, errNotParquet
	}
	pages := file[:len(file)-int(size)]
	metadata := file[len(pages) : len(file)-TrailerBytes]
	before, schema, after, err := cutSchema(metadata)
	if err != nil {
		return nil, fmt.Errorf("reading its footer: %w", err)
	}
	if err := l.label(schema); err != nil {
		return nil, err
	}
	labelled, err := thrift.Marshal(new(thrift.CompactProtocol), schema)
	if err != nil {
		return nil, fmt.Errorf("writing its footer: %w", err)
	}
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(before)+len(labelled)+len(after)))
	return slices.Concat(pages, before, labelled, after, length, []byte(magic)), nil
}

// cutSchema decodes only the second field of the metadata. If the library encoded the rest again,
// a column that has no statistics would come to claim that it has no nulls.
func cutSchema(metadata []byte) (before []byte, schema []format.SchemaElement, after []byte, err error) {
	reader := new(thrift.CompactProtocol).NewReaderFromBytes(metadata)
	first, errFirst := reader.ReadField()
	_, errVersion := reader.ReadInt32()
	second, errSecond := reader.ReadField()
	if errors.Join(errFirst, errVersion, errSecond) != nil || first.Type != thrift.I32 || second.Type != thrift.LIST {
		return nil, nil, nil, errors.New("it does not begin with a version and a schema")
	}
	before = metadata[:reader.BytesRead()]
	if err := thrift.NewDecoder(reader).Decode(&schema); err != nil {
		return nil, nil, nil, err
	}
	return before, schema, metadata[reader.BytesRead():], nil
}

// label takes a schema's root, followed by its columns.
func (l Labels) label(schema []format.SchemaElement) error {
	if len(schema) != 1+len(l.fields) {
		return fmt.Errorf("it has %d columns, and should have %d", len(schema)-1, len(l.fields))
	}
	for i, f := range l.fields {
		column := &schema[1+i]
		if !strings.EqualFold(column.Name, f.Name) {
			return fmt.Errorf("it has column %s in the place of %s", column.Name, f.Name)
		}
		column.FieldID = int32(f.ID)
		if f.Type != Timestamp && f.Type != Timestamptz {
			continue
		}
		if physical, _ := column.Type.Get(); physical != format.Int64 {
			return fmt.Errorf("its column %s is %s, and should be INT64", f.Name, physical)
		}
		// Readers of the first version of Parquet know only the converted type.
		column.ConvertedType = thrift.New(deprecated.TimestampMicros)
		column.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: f.Type == Timestamptz, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}
	}
	return nil
}
