package mysql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// parameter is an expression whose values are bound, and so are not in the statement's text.
type parameter struct {
	sql  string
	args []any
}

func bound(value any) parameter { return parameter{"?", []any{value}} }

func boundBytes(value []byte) parameter { return parameter{"CAST(? AS BINARY)", []any{string(value)}} }

var errBadNote = errors.New("has a note that this release cannot read: upgrade the provider")

// parameterOf gives a field back to the server. It undoes the column's fieldEncoder.
func parameterOf(c rowfile.Column, field []byte) (parameter, error) {
	if field == nil {
		return bound(nil), nil
	}
	value, note := c.CutNote(field)
	switch c.Form {
	case rowfile.Boolean:
		return bound(int64(field[0])), nil
	case rowfile.Smallint:
		return bound(int64(int16(wire.Uint16(field)))), nil
	case rowfile.Integer:
		return bound(int64(int32(wire.Uint32(field)))), nil
	case rowfile.Bigint:
		return bound(int64(wire.Uint64(field))), nil
	case rowfile.Real:
		return bound(withinDigits(c, float64(math.Float32frombits(wire.Uint32(field))))), nil
	case rowfile.Double:
		return bound(math.Float64frombits(wire.Uint64(field))), nil
	case rowfile.Numeric:
		if c.BaseType() == "bit" { // It would take a text for its bytes.
			bits, err := strconv.ParseUint(c.Print(field), 10, uint64Bits)
			return bound(bits), err
		}
	case rowfile.Date, rowfile.Timestamp, rowfile.Timestamptz:
		if note == nil {
			return bound(c.Time(field).Format("2006-01-02 15:04:05.999999")), nil
		}
	case rowfile.Bytea:
		return boundBytes(field), nil
	case rowfile.Text:
		return textParameter(value, note)
	case rowfile.UUID:
		if field[6] == 0x80 && field[8] == 0x80 { // MariaDB refuses such a text, and takes such bytes to have their groups in reverse.
			return boundBytes(slices.Concat(field[10:], field[8:10], field[6:8], field[4:6], field[:4])), nil
		}
	case rowfile.JSONB, rowfile.Printed:
	}
	return bound(c.Print(field)), nil
}

// withinDigits undoes the rounding by which the greatest value of a FLOAT(M,D) is stored as one that the column refuses.
func withinDigits(c rowfile.Column, x float64) float64 {
	if c.Precision == 0 {
		return x
	}
	greatest := math.Pow10(c.Precision-c.Scale) - 1/math.Pow10(c.Scale)
	return max(-greatest, min(x, greatest))
}

func textParameter(text, note []byte) (parameter, error) {
	if note == nil {
		return bound(string(text)), nil
	}
	colon := bytes.IndexByte(note, ':') + 1
	switch kind, rest := string(note[:colon]), note[colon:]; kind {
	case storedNote:
		return parameter{"UNHEX(?)", []any{string(rest)}}, nil
	case utf8Note:
		return parameter{"CONVERT(UNHEX(?) USING utf8mb4)", []any{string(rest)}}, nil
	case numberNote:
		return parameter{"CAST(? AS UNSIGNED)", []any{string(rest)}}, nil
	case jsonNote:
		return jsonParameter(text, rest)
	}
	return parameter{}, errBadNote
}

// parametersOf gives those of a row that has some columns.
func parametersOf(columns []rowfile.Column, row rowfile.Row) ([]parameter, error) {
	parameters := make([]parameter, len(columns))
	for i, c := range columns {
		var field []byte
		field, row = row.Cut()
		var err error
		parameters[i], err = parameterOf(c, field)
		if err != nil {
			return nil, fmt.Errorf("column %s %w", sqlname.Identifier(c.Name), err)
		}
	}
	return parameters, nil
}

// A statement takes at most 65,535 parameters, and must fit the server's max_allowed_packet.
const (
	batchParameters = 10_000
	batchBytes      = 512 << 10
)

// inserter sends rows in INSERT statements of a bounded size.
type inserter struct {
	conn *conn
	// statement ends before VALUES.
	statement string
	// inserted counts the rows that the server took.
	inserted int64

	tuples []string
	args   []any
	bytes  int
}

// add lets a large row go in a statement of its own.
func (i *inserter) add(ctx context.Context, row []parameter) error {
	values := make([]string, len(row))
	var args []any
	var size int
	for n, p := range row {
		values[n] = p.sql
		args = append(args, p.args...)
	}
	for _, arg := range args {
		text, _ := arg.(string)
		size += len(text)
	}
	if max(len(i.args)+len(args), len(i.tuples)) > batchParameters || i.bytes+size > batchBytes {
		if err := i.flush(ctx); err != nil {
			return err
		}
	}
	i.tuples = append(i.tuples, "("+strings.Join(values, ", ")+")")
	i.args = append(i.args, args...)
	i.bytes += size
	return nil
}

func (i *inserter) flush(ctx context.Context) error {
	if len(i.tuples) == 0 {
		return nil
	}
	inserted, err := i.conn.exec(ctx, i.statement+" VALUES "+strings.Join(i.tuples, ", "), i.args...)
	i.inserted += inserted
	i.tuples = i.tuples[:0]
	i.args = i.args[:0]
	i.bytes = 0
	return err
}
