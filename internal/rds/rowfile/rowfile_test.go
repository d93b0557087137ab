package rowfile

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"

	"github.com/parquet-go/parquet-go"
)

func rowOf(fields ...[]byte) (row Row) {
	for _, field := range fields {
		if field == nil {
			row = wire.AppendUint32(row, nullLength)
		} else {
			row = append(wire.AppendUint32(row, uint32(len(field))), field...)
		}
	}
	return row
}

func write(t *testing.T, columns []Column, rows []Row) []byte {
	t.Helper()
	w, err := NewWriter(columns)
	check.NoError(t, err)
	var out bytes.Buffer
	for range 2 { // Nothing of the first file may leak into the second.
		out.Reset()
		w.Begin(&out)
		for _, row := range rows {
			check.NoError(t, w.Add(row))
		}
		check.NoError(t, w.End())
	}
	return out.Bytes()
}

// field gives a typed value as the server would send it.
func fieldOf(t *testing.T, c Column, typed string) []byte {
	t.Helper()
	value, err := c.parse(typed)
	if check.NoError(t, err); value.IsNull() {
		return numericNaN
	}
	return c.codec().load([]byte{}, value)
}

// countingReader counts the bytes that are read.
type countingReader struct {
	io.ReaderAt
	read int
}

func (r *countingReader) ReadAt(to []byte, at int64) (int, error) {
	r.read += len(to)
	return r.ReaderAt.ReadAt(to, at)
}

func find(t *testing.T, body []byte, conditions ...Condition) (found []string, bytesRead int) {
	t.Helper()
	from := &countingReader{ReaderAt: bytes.NewReader(body)}
	f, err := Open(from, int64(len(body)))
	check.NoError(t, err)
	check.NoError(t, f.Find(conditions, func(row Found) error {
		found = append(found, *row[f.Columns[0].Name])
		return nil
	}))
	if possible, err := f.Summary().MayHold(conditions); err != nil || !possible && len(found) > 0 {
		t.Fatalf("the summary rules out %v, which the file has (%v)", conditions, err)
	}
	return found, from.read
}

func TestALargeFileGivesItsRowsBackAndIsSearchedByItsStatistics(t *testing.T) {
	columns := []Column{{Name: "id", Form: Bigint}, {Name: "amount", Form: Numeric, Precision: 12, Scale: 2}, {Name: "a note", Form: Text}}
	amounts := [][]byte{nil, fieldOf(t, columns[1], "-1.5"), fieldOf(t, columns[1], "0")}
	rows := make([]Row, 150_000)
	for i := range rows {
		amount := amounts[i%3]
		if i%70_000 == 7 {
			amount = numericNaN
		}
		rows[i] = rowOf(wire.AppendUint64(nil, uint64(i)), amount, fmt.Appendf(nil, "a prefix that is longer than an index entry %x", uint64(i)*0x9e3779b97f4a7c15))
	}
	body := write(t, columns, rows)
	f, err := Open(bytes.NewReader(body), int64(len(body)))
	check.NoError(t, err)
	rest := rows
	check.NoError(t, f.Each(func(row Row) error {
		if !bytes.Equal(row, rest[0]) {
			t.Fatalf("row %d is %x, want %x", len(rows)-len(rest), row, rest[0])
		}
		rest = rest[1:]
		return nil
	}))
	if len(rest) > 0 || len(f.parquet.RowGroups()) < 3 {
		t.Fatalf("%d rows are missing, from %d row groups", len(rest), len(f.parquet.RowGroups()))
	}

	found, read := find(t, body, Condition{Column: "amount", Values: []string{"-1.50"}}, Condition{Column: "id", Values: []string{"100000", "100001", "100003"}})
	if !slices.Equal(found, []string{"100000", "100003"}) || read > len(body)/10 {
		t.Errorf("found %v in %d bytes of %d", found, read, len(body))
	}
	if found, _ := find(t, body, Condition{Column: "amount", Values: []string{"nan"}}); !slices.Equal(found, []string{"7", "70007", "140007"}) {
		t.Errorf("found NaN in %v", found)
	}
	_, afterID := rows[149_999].Cut()
	_, afterAmount := afterID.Cut()
	if found, _ := find(t, body, Condition{Column: "a note", Values: []string{string(afterAmount[lengthBytes:])}}); !slices.Equal(found, []string{"149999"}) {
		t.Errorf("found the last note in %v", found)
	}
	for _, absent := range []Condition{{Column: "id", Values: []string{"-1", "150000"}}, {Column: "added later", Values: []string{"1"}}} {
		if possible, err := f.Summary().MayHold([]Condition{absent}); possible || err != nil {
			t.Errorf("the summary does not rule out %v (%v)", absent, err)
		}
	}
}

// A random UUID has 16 bytes, and 40 as Parquet's plain text, in which no match finder finds a repeat.
func TestRandomTextIsCompressed(t *testing.T) {
	rows := make([]Row, 5000)
	for i := range rows {
		digest := sha256.Sum256(fmt.Append(nil, i))
		rows[i] = rowOf(digest[:16])
	}
	if each := len(write(t, []Column{{Name: "id", Type: "uuid", Form: UUID}}, rows)) / len(rows); each > 22 {
		t.Errorf("a UUID takes %d bytes", each)
	}
}

func TestValuesAreFoundAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		column          Column
		stored          []string
		typed, notValid string
	}{
		{Column{Form: Boolean}, []string{"true", "false"}, " T", "maybe"},
		{Column{Form: Smallint}, []string{"-7", "7"}, "-07", "1.5"},
		{Column{Form: Real}, []string{"0.1", "NaN"}, "1e-1", "x"},
		{Column{Form: Double}, []string{"NaN", "1"}, "nan", ""},
		{Column{Form: Double}, []string{"-0", "1"}, "0.0", "x"},
		{Column{Form: Numeric, Precision: 5, Scale: 1}, []string{"-2.5", "3.0"}, "-2.50", "2.55"},
		{Column{Form: Numeric, Precision: 38, Scale: 2}, []string{"-123456789012345678901234.50", "5.00", "-1.00"}, "-123456789012345678901234.5", "1e40"},
		{Column{Form: Numeric, Precision: 38, Scale: 2}, []string{"5.00", "-1.00"}, "+5", "1/2"},
		{Column{Form: Date}, []string{"1969-12-31", "infinity"}, "31 Dec 1969", "1969-13-01"},
		{Column{Form: Date}, []string{"-infinity", "2024-01-01"}, "-Infinity", "2024"},
		{Column{Form: Timestamptz}, []string{"2024-01-31 08:30:00.000001+00", "infinity"}, "2024-01-31T09:30:00.000001+01:00", "noon"},
		{Column{Form: UUID}, []string{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", blankUUID}, "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0ee"},
		{Column{Form: Bytea}, []string{`\xff00`, `\x`}, "FF00", "f"},
		{Column{Form: Text}, []string{"", " "}, "", "-"},
		{Column{Form: Text, Type: "character(4)"}, []string{"ab  ", "abc "}, "ab", "-"},
		{Column{Form: Printed, Type: "numeric"}, []string{"10.50", "1050", "105"}, "10.5", "ten"},
		{Column{Form: Printed, Type: "public.citext"}, []string{"Ann@Example.com", "Bob@Example.com"}, "ann@example.com", "-"},
		{Column{Form: Printed, Type: "time without time zone"}, []string{"24:00:00", "00:00:00"}, "24:00", "25:00"},
		{Column{Form: Text, Type: "json"}, []string{`{"b":2, "a":9007199254740993}`, `{"b":2, "a":9007199254740992}`}, `{"a":9007199254740993,"b":2}`, "{"},
	} {
		c.column.Name = "value"
		var rows []Row
		for _, stored := range c.stored {
			rows = append(rows, rowOf(fieldOf(t, c.column, stored)))
		}
		body := write(t, []Column{c.column}, append(rows, rowOf(nil)))
		if found, _ := find(t, body, Condition{Column: "value", Values: []string{c.typed}}); !slices.Equal(found, c.stored[:1]) {
			t.Errorf("%q finds %q in a %s column, want %q", c.typed, found, c.column.Form, c.stored[0])
		}
		if _, err := c.column.parse(c.notValid); err == nil && c.notValid != "-" {
			t.Errorf("%q passes for a %s", c.notValid, c.column.Form)
		}
	}
}

// A round trip cannot show that other readers see the right values.
func TestValuesAreStoredAsParquetDefinesThem(t *testing.T) {
	minus12point5 := []byte{0, 2, 0, 0, 0x40, 0, 0, 2, 0, 12, 0x13, 0x88}
	for _, c := range []struct {
		column Column
		field  []byte
		want   parquet.Value
	}{
		{Column{Form: Date}, wire.AppendUint32(nil, 0), parquet.Int32Value(10957)},
		{Column{Form: Timestamptz}, wire.AppendUint64(nil, 1), parquet.Int64Value(946_684_800_000_001)},
		{Column{Form: Timestamp}, wire.AppendUint64(nil, math.MaxInt64), parquet.Int64Value(math.MaxInt64)},
		{Column{Form: Numeric, Precision: 9, Scale: 2}, minus12point5, parquet.Int32Value(-1250)},
		{Column{Form: Numeric, Precision: 20, Scale: 2}, minus12point5, parquet.FixedLenByteArrayValue(append(bytes.Repeat([]byte{0xff}, 14), 0xfb, 0x1e))},
		{Column{Form: JSONB}, []byte("\x01{}"), parquet.ByteArrayValue([]byte("{}"))},
	} {
		var got parquet.Value
		if c.column.codec().store(&got, c.field, new([]byte)); !parquet.Equal(got, c.want) {
			t.Errorf("%+v stores %x as %v, want %v", c.column, c.field, got, c.want)
		}
	}
}

func TestTheFingerprintSeesEverythingButOrder(t *testing.T) {
	of := func(rows ...Row) (f Fingerprint) {
		for _, row := range rows {
			check.NoError(t, f.Add(row))
		}
		return f
	}
	a, b, empty := []byte("a"), []byte("b"), []byte{}
	if of(rowOf(a, b), rowOf(b, nil)) != of(rowOf(b, nil), rowOf(a, b)) {
		t.Error("the order of rows matters")
	}
	for name, pair := range map[string][2]Fingerprint{
		"null and empty":   {of(rowOf(nil)), of(rowOf(empty))},
		"column borders":   {of(rowOf([]byte("ab"), empty)), of(rowOf(a, b))},
		"swapped values":   {of(rowOf(a, a), rowOf(b, b)), of(rowOf(a, b), rowOf(b, a))},
		"other duplicates": {of(rowOf(a), rowOf(a)), of(rowOf(b), rowOf(b))},
	} {
		if pair[0] == pair[1] {
			t.Errorf("%s look the same", name)
		}
	}
}
