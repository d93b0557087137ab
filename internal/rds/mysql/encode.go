package mysql

import (
	"bytes"
	"database/sql/driver"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"terraform-provider-retention/internal/rds/rowfile"
)

// A fieldEncoder appends the field for a value that is not null. After a restore, the value may be that of a wider column.
// Its error follows the column's name, and has no value in it.
type fieldEncoder func(to []byte, value driver.Value) ([]byte, error)

var (
	errOtherType = errors.New("has a value that its archived type cannot hold")
	errTooLong   = errors.New("has a value that is too long for the server to convert: raise max_allowed_packet")
)

var wire = binary.BigEndian

func encoderOf(c rowfile.Column) fieldEncoder {
	switch c.Form {
	case rowfile.Boolean:
		return integerEncoder(0, 1, func(to []byte, n int64) []byte { return append(to, byte(n)) })
	case rowfile.Smallint:
		return integerEncoder(math.MinInt16, math.MaxInt16, func(to []byte, n int64) []byte { return wire.AppendUint16(to, uint16(n)) })
	case rowfile.Integer:
		return integerEncoder(math.MinInt32, math.MaxInt32, func(to []byte, n int64) []byte { return wire.AppendUint32(to, uint32(n)) })
	case rowfile.Bigint:
		return integerEncoder(math.MinInt64, math.MaxInt64, func(to []byte, n int64) []byte { return wire.AppendUint64(to, uint64(n)) })
	case rowfile.Real:
		return encodeFloat
	case rowfile.Double:
		return encodeDouble
	case rowfile.Numeric:
		return numericEncoder(c)
	case rowfile.Date, rowfile.Timestamp, rowfile.Timestamptz:
		return ofBytes(func(to, text []byte) ([]byte, error) { return encodeTime(to, c, text) })
	case rowfile.UUID:
		return ofBytes(encodeUUID)
	case rowfile.Text:
		if c.BaseType() == "json" {
			return ofBytes(encodeJSON)
		}
		return ofBytes(encodeText)
	case rowfile.Printed:
		return printedEncoder(c)
	case rowfile.Bytea, rowfile.JSONB:
	}
	return ofBytes(encodeBytes)
}

func ofBytes(encode func(to, value []byte) ([]byte, error)) fieldEncoder {
	return func(to []byte, value driver.Value) ([]byte, error) {
		raw, isBytes := value.([]byte)
		if !isBytes {
			return nil, errOtherType
		}
		return encode(to, raw)
	}
}

func encodeBytes(to, value []byte) ([]byte, error) { return append(to, value...), nil }

func integerEncoder(least, greatest int64, put func([]byte, int64) []byte) fieldEncoder {
	return func(to []byte, value driver.Value) ([]byte, error) {
		n, fits := value.(int64)
		if text, isDecimal := value.([]byte); isDecimal {
			var err error
			n, err = strconv.ParseInt(string(withoutZeroFraction(text)), 10, 64)
			fits = err == nil
		}
		if !fits || n < least || n > greatest {
			return nil, errOtherType
		}
		return put(to, n), nil
	}
}

func encodeFloat(to []byte, value driver.Value) ([]byte, error) {
	x, fits := value.(float32)
	if wide, isWide := value.(float64); isWide {
		x = float32(wide)
		fits = float64(x) == wide
	}
	if !fits {
		return nil, errOtherType
	}
	return wire.AppendUint32(to, math.Float32bits(x)), nil
}

func encodeDouble(to []byte, value driver.Value) ([]byte, error) {
	switch x := value.(type) {
	case float64:
		return wire.AppendUint64(to, math.Float64bits(x)), nil
	case float32:
		return wire.AppendUint64(to, math.Float64bits(float64(x))), nil
	}
	return nil, errOtherType
}

// numericEncoder takes integers too. The driver gives an unsigned one as text only if an int64 cannot hold it.
func numericEncoder(c rowfile.Column) fieldEncoder {
	var digits []byte
	return func(to []byte, value driver.Value) ([]byte, error) {
		text, isNumber := value.([]byte)
		if n, isInteger := value.(int64); isInteger {
			digits = strconv.AppendInt(digits[:0], n, 10)
			text, isNumber = digits, true
		}
		to, fits := c.AppendNumeric(to, text)
		if !isNumber || !fits {
			return nil, errOtherType
		}
		return to, nil
	}
}

// midnight completes a date or a timestamp to the longest text that the driver gives.
const midnight = "0000-00-00 00:00:00.000000"

// encodeTime keeps the text of a date that the calendar lacks. The year 0 is among those, as MySQL gives it no leap day and other readers do.
func encodeTime(to []byte, c rowfile.Column, text []byte) ([]byte, error) {
	var full [len(midnight)]byte
	if len(text) < len(time.DateOnly) || len(text) > len(full) {
		return nil, errOtherType
	}
	copy(full[:], midnight)
	copy(full[:], text)
	if c.Form == rowfile.Date && string(full[len(time.DateOnly):]) != midnight[len(time.DateOnly):] {
		return nil, errOtherType
	}
	number := func(from, to int) (n int) {
		for _, digit := range full[from:to] {
			n = n*10 + int(digit-'0')
		}
		return n
	}
	year, month, day := number(0, 4), time.Month(number(5, 7)), number(8, 10)
	t := time.Date(year, month, day, number(11, 13), number(14, 16), number(17, 19), number(20, 26)*int(time.Microsecond), time.UTC)
	switch {
	case year > 0 && t.Month() == month && t.Day() == day:
		return c.AppendTime(to, t), nil
	case c.Form == rowfile.Date:
		return append(to, full[:len(time.DateOnly)]...), nil
	}
	return append(to, withoutZeroFraction(full[:])...), nil
}

// withoutZeroFraction spells a number or a time alike, whatever the scale of its column.
func withoutZeroFraction(text []byte) []byte {
	if bytes.IndexByte(text, '.') < 0 {
		return text
	}
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
}

func encodeUUID(to, text []byte) ([]byte, error) {
	id, err := uuid.ParseBytes(text)
	if err != nil {
		return nil, errOtherType
	}
	return append(to, id[:]...), nil
}

func printedEncoder(c rowfile.Column) fieldEncoder {
	switch c.BaseType() {
	case "time":
		return ofBytes(func(to, text []byte) ([]byte, error) { return append(to, withoutZeroFraction(text)...), nil })
	case "decimal":
		return ofBytes(func(to, text []byte) ([]byte, error) {
			for len(text) > 1 && text[0] == '0' && text[1] != '.' { // ZEROFILL
				text = text[1:]
			}
			return append(to, withoutZeroFraction(text)...), nil
		})
	}
	return ofBytes(encodeBytes)
}

// encodeText gives a note to a text that is not UTF-8. MariaDB stores a lone surrogate, for example.
func encodeText(to, value []byte) ([]byte, error) {
	if utf8.Valid(value) {
		return append(to, value...), nil
	}
	if string(value) == tooLong {
		return nil, errTooLong
	}
	text, note, isNoted := cutServerNote(value)
	to = append(to, bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))...)
	to = append(to, rowfile.NoteMark)
	if isNoted {
		return append(to, note...), nil
	}
	return hex.AppendEncode(append(to, utf8Note...), value), nil
}

// cutServerNote takes off the note that valueSQL gave a text.
func cutServerNote(value []byte) (text, note []byte, isNoted bool) {
	i := bytes.LastIndexByte(value, rowfile.NoteMark)
	if i < 0 {
		return value, nil, false
	}
	for _, kind := range [...]string{storedNote, numberNote, jsonNote} {
		if bytes.HasPrefix(value[i+1:], []byte(kind)) {
			return value[:i], value[i+1:], true
		}
	}
	return value, nil, false
}
