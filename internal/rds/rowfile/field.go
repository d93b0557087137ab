package rowfile

import (
	"bytes"
	"time"

	"github.com/parquet-go/parquet-go"
)

// A source that has no binary COPY builds its rows from fields, and reads them again, with these functions.

// Append adds a field, which is nil for NULL.
func (r Row) Append(field []byte) Row {
	if field == nil {
		return wire.AppendUint32(r, nullLength)
	}
	return append(wire.AppendUint32(r, uint32(len(field))), field...)
}

// AppendTime appends the field of a date or timestamp column.
func (c Column) AppendTime(to []byte, t time.Time) []byte {
	if c.Form == Date {
		return wire.AppendUint32(to, uint32(t.Unix()/secondsPerDay-epochDays))
	}
	return wire.AppendUint64(to, uint64(t.UnixMicro()-epochMicros))
}

// Time undoes AppendTime.
func (c Column) Time(field []byte) time.Time {
	if c.Form == Date {
		return time.Unix((int64(int32(wire.Uint32(field)))+epochDays)*secondsPerDay, 0).UTC()
	}
	return time.UnixMicro(int64(wire.Uint64(field)) + epochMicros).UTC()
}

// AppendNumeric appends the field of a numeric column, given as digits with an optional minus and point.
// It reports false for a number that the column cannot hold exactly.
func (c Column) AppendNumeric(to, number []byte) ([]byte, bool) {
	digits, isNegative := bytes.CutPrefix(number, []byte("-"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	whole = bytes.TrimLeft(whole, "0")
	fraction = bytes.TrimRight(fraction, "0")
	if len(whole) > c.Precision-c.Scale || len(fraction) > c.Scale {
		return to, false
	}
	var units int128
	for _, part := range [...][]byte{whole, fraction} {
		for _, digit := range part {
			if digit < '0' || digit > '9' {
				return to, false
			}
			units = units.timesPlus(10, uint64(digit-'0'))
		}
	}
	for range c.Scale - len(fraction) {
		units = units.timesPlus(10, 0)
	}
	var sign uint16
	if isNegative && units != (int128{}) {
		sign = signNegative
	}
	return decimal{c.Precision, c.Scale}.appendWire(to, units, sign), true
}

// Print spells a field that is not null.
func (c Column) Print(field []byte) string {
	if c.Form == Numeric && isNaN(field) {
		return notANumber
	}
	field, note := c.CutNote(field)
	if field == nil {
		return string(note)
	}
	var value parquet.Value
	c.codec().store(&value, field, new([]byte))
	return c.print(value)
}
