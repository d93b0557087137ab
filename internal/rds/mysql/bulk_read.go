package mysql

import (
	"bytes"
	"context"
	"database/sql/driver"
	"slices"
	"unicode/utf8"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
)

// The server's check of a JSON document takes longer than all the rest of a row's read, and most texts show that they need none.
// So an export or a purge reads bare texts, until it meets one that could stand for a typed value. Both ways give the same rows.

// longestPlainInteger is the number of digits that always fit in a signed 64-bit integer.
const longestPlainInteger = 18

// readBulk sends the rows that a statement picks, each with the values of some more expressions. The statement is given from its FROM on.
// At a document that needs the server's check it fails with rds.ErrReadAgain. The session then checks all of the table's, and its transaction goes on.
func (c *conn) readBulk(ctx context.Context, rows selection, more terms, from string, receive func(row rowfile.Row, more []driver.Value) error) error {
	spell := valueSQL
	var unchecked []int
	if !slices.Contains(c.checkedTables, rows.Name) {
		spell = uncheckedValueSQL
		unchecked = documentColumns(rows.Columns)
	}
	list := listed(rows.Columns, spell)
	if len(more) > 0 {
		list += ", " + more.printed("")
	}
	encoder := newRowEncoder(rows.Columns)
	needsCheck := false
	err := c.stream(ctx, "SELECT "+list+" "+from, nil, func(values []driver.Value) error {
		needsCheck = needsCheck || !arePlain(values, unchecked)
		if needsCheck {
			return nil
		}
		row, err := encoder.encode(values)
		if err != nil {
			return err
		}
		return receive(row, values[len(rows.Columns):])
	})
	if err != nil || !needsCheck {
		return err
	}
	c.checkedTables = append(c.checkedTables, rows.Name)
	return rds.ErrReadAgain
}

func uncheckedValueSQL(c rowfile.Column) string {
	if c.BaseType() != "json" {
		return valueSQL(c)
	}
	return orTooLong(nameOf(c), "CAST("+nameOf(c)+" AS BINARY)")
}

func documentColumns(columns []rowfile.Column) (places []int) {
	for i, c := range columns {
		if c.BaseType() == "json" {
			places = append(places, i)
		}
	}
	return places
}

func arePlain(values []driver.Value, documents []int) bool {
	return !slices.ContainsFunc(documents, func(i int) bool {
		text, _ := values[i].([]byte)
		return !isPlainJSON(text)
	})
}

// isPlainJSON reports whether a text, as the server prints it, parses back into the document that it came from.
// That is so if each number is a short integer, and no string looks like a date, a time or bytes.
func isPlainJSON(text []byte) bool {
	if !utf8.Valid(text) {
		return false
	}
	for len(text) > 0 {
		length := 1
		switch first := text[0]; {
		case first == '"':
			length = stringLength(text)
			if mayBeTyped(bytes.Trim(text[:length], `"`)) {
				return false
			}
		case first == '-' || '0' <= first && first <= '9':
			length = len(text) - len(bytes.TrimLeft(text, "0123456789+-.eE"))
			if !isShortInteger(text[:length]) {
				return false
			}
		}
		text = text[length:]
	}
	return true
}

// stringLength counts the bytes of the string with which a text starts, its quotes included.
func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

func mayBeTyped(content []byte) bool {
	isTemporal := len(bytes.TrimLeft(content, "0123456789-:. ")) == 0 && bytes.ContainsAny(content, "-:")
	return isTemporal || bytes.HasPrefix(content, []byte("base64:"))
}

func isShortInteger(number []byte) bool {
	return len(number) <= longestPlainInteger && !bytes.ContainsAny(number, ".eE") && string(number) != "-0"
}
