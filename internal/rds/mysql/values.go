package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"
	"unicode/utf8"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// A text's note says how to get back what the server had, where the text alone does not.
const (
	// storedNote is followed by the bytes in the column's own character set, in hexadecimal.
	storedNote = "stored:"
	// utf8Note is followed by bytes that the server takes for UTF-8 and other readers do not, in hexadecimal.
	utf8Note = "utf8:"
	// numberNote is followed by the index of an ENUM, or the bits of a SET.
	numberNote = "number:"
	// jsonNote is followed by the types of some values of a document.
	jsonNote = "json:"
)

// tooLong stands for a value that a function of the server could not give, since it is longer than max_allowed_packet.
// The server only warns, and gives NULL. No UTF-8 has this byte.
const tooLong = "\xFE"

// valueList selects the values of some columns, as a rowEncoder takes them.
func valueList(columns []rowfile.Column) string { return listed(columns, valueSQL) }

func valueSQL(c rowfile.Column) string {
	name := nameOf(c)
	switch base := c.BaseType(); {
	case base == "bit":
		return name + " + 0"
	case base == "json":
		return orTooLong(name, jsonSQL(name))
	case base == "enum":
		return textSQL(c, name+" + 0 > 0", numberNote, name+" + 0")
	case base == "set":
		// An empty member does not show in the text.
		shown := fmt.Sprintf("IF(CHAR_LENGTH(%[1]s) = 0, 0, CHAR_LENGTH(%[1]s) - CHAR_LENGTH(REPLACE(%[1]s, ',', '')) + 1)", name)
		bits := "CAST(" + name + " AS UNSIGNED)"
		return textSQL(c, "BIT_COUNT("+bits+") = "+shown, numberNote, bits)
	case c.Form == rowfile.Text && !strings.HasPrefix(c.Collation, "utf8"):
		return textSQL(c, "TRUE", storedNote, "HEX("+name+")")
	}
	return name
}

func inUTF8(value string) string { return "CAST(CONVERT(" + value + " USING utf8mb4) AS BINARY)" }

// textSQL gives a text in UTF-8. It adds a note unless the text is plain, and the server turns it back into the same bytes.
func textSQL(c rowfile.Column, isPlain, kind, note string) string {
	name := nameOf(c)
	convertsBack := fmt.Sprintf("CAST(CONVERT(CONVERT(%[1]s USING utf8mb4) USING %[2]s) AS BINARY) = CAST(%[1]s AS BINARY)", name, charsetOf(c))
	// MySQL gives NULL for a text that it cannot convert.
	nearest := fmt.Sprintf("COALESCE(%s, X'%X')", inUTF8(name), string(utf8.RuneError))
	return orTooLong(name, fmt.Sprintf("IF(%s AND %s, %s, %s)", isPlain, convertsBack, inUTF8(name), noted(nearest, kind, note)))
}

func noted(text, kind, note string) string {
	return fmt.Sprintf("CONCAT(%s, X'%X', %s, %s)", text, rowfile.NoteMark, literal(kind), inUTF8(note))
}

func orTooLong(name, value string) string {
	return fmt.Sprintf("IF(%s IS NULL, NULL, COALESCE(%s, X'%X'))", name, value, tooLong)
}

// readRows sends some columns of the rows that a statement picks. The statement is given from its FROM on.
func (c *conn) readRows(ctx context.Context, columns []rowfile.Column, from string, receive rowfile.Receiver) error {
	encoder := newRowEncoder(columns)
	return c.stream(ctx, "SELECT "+valueList(columns)+" "+from, nil, func(values []driver.Value) error {
		row, err := encoder.encode(values)
		if err != nil {
			return err
		}
		return receive(row)
	})
}

// rowEncoder turns what the driver gives for a valueList into rows.
type rowEncoder struct {
	columns  []rowfile.Column
	encoders []fieldEncoder
	row      rowfile.Row
	field    []byte
}

func newRowEncoder(columns []rowfile.Column) *rowEncoder {
	return &rowEncoder{columns: columns, encoders: lists.Map(columns, encoderOf), field: []byte{}}
}

// encode gives a row that is valid until the next call.
func (e *rowEncoder) encode(values []driver.Value) (row rowfile.Row, err error) {
	e.row = e.row[:0]
	for i, encode := range e.encoders {
		if values[i] == nil {
			e.row = e.row.Append(nil)
			continue
		}
		field, err := encode(e.field[:0], values[i])
		if err != nil {
			return nil, fmt.Errorf("column %s %w", sqlname.Identifier(e.columns[i].Name), err)
		}
		e.field = field
		e.row = e.row.Append(field)
	}
	return e.row, nil
}
