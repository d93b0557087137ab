package lake

import (
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A formatter appends a value that is not NULL, in PostgreSQL's text form.
type formatter func(text []byte, v parquet.Value) []byte

// formatterFor reads a file's column as the wanted type. It is nil when the two differ:
// Spectrum widens nothing, and rescales no decimal.
func formatterFor(stored *parquet.Column, want Type) formatter {
	if !stored.Leaf() || stored.Repeated() {
		return nil
	}
	physical := stored.Type().Kind()
	switch logical := logicalType(stored).(type) {
	case nil:
		return plainFormatter(physical, want.Kind)
	case *format.StringType, *format.JsonType, *format.EnumType:
		return only(want.isText(), appendBytes)
	case *format.IntType:
		if want.Kind == SmallInt {
			return only(logical.BitWidth <= 16, appendInt32)
		}
		return plainFormatter(physical, want.Kind)
	case *format.DateType:
		return only(want.Kind == Date, appendDate)
	case *format.TimestampType:
		return only(want.isTimestamp(), timestampFormatter(unitReader(logical.Unit)))
	case *format.DecimalType:
		same := want.Kind == Decimal && int(logical.Precision) == want.Precision && int(logical.Scale) == want.Scale
		return only(same, func(text []byte, v parquet.Value) []byte { return appendDecimal(text, v, want.Scale) })
	default:
		return nil
	}
}

func logicalType(c *parquet.Column) format.LogicalTypeValue {
	if logical := c.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func plainFormatter(physical parquet.Kind, want Kind) formatter {
	switch physical {
	case parquet.Boolean:
		return only(want == Boolean, appendBoolean)
	case parquet.Int32:
		return only(want == Integer, appendInt32)
	case parquet.Int64:
		return only(want == BigInt, appendInt64)
	case parquet.Int96:
		return only(Type{Kind: want}.isTimestamp(), timestampFormatter(fromInt96))
	case parquet.Float:
		return only(want == Real, func(text []byte, v parquet.Value) []byte { return appendFloat(text, float64(v.Float()), 32) })
	case parquet.Double:
		return only(want == Double, func(text []byte, v parquet.Value) []byte { return appendFloat(text, v.Double(), 64) })
	default:
		if want == Varbyte {
			return appendHex
		}
		return only(Type{Kind: want}.isText(), appendBytes)
	}
}

func only(compatible bool, f formatter) formatter {
	if compatible {
		return f
	}
	return nil
}

func (t Type) isText() bool { return t.Kind == Char || t.Kind == Varchar || t.Kind == Super }

func (t Type) isTimestamp() bool { return t.Kind == Timestamp || t.Kind == TimestampTZ }

// unitReader takes nanoseconds for microseconds, since Spectrum is reported to misread them with no error.
func unitReader(unit format.TimeUnit) func(parquet.Value) time.Time {
	if _, isMillis := unit.Value.(*format.MilliSeconds); isMillis {
		return func(v parquet.Value) time.Time { return time.UnixMilli(v.Int64()) }
	}
	return func(v parquet.Value) time.Time { return time.UnixMicro(v.Int64()) }
}

func timestampFormatter(read func(parquet.Value) time.Time) formatter {
	return func(text []byte, v parquet.Value) []byte { return appendTime(text, read(v).UTC(), timestampLayout) }
}

func appendInt32(text []byte, v parquet.Value) []byte {
	return strconv.AppendInt(text, int64(v.Int32()), 10)
}

func appendInt64(text []byte, v parquet.Value) []byte { return strconv.AppendInt(text, v.Int64(), 10) }

func appendBytes(text []byte, v parquet.Value) []byte { return append(text, v.ByteArray()...) }

func appendHex(text []byte, v parquet.Value) []byte {
	return hex.AppendEncode(append(text, `\x`...), v.ByteArray())
}

func appendBoolean(text []byte, v parquet.Value) []byte {
	return append(text, strconv.FormatBool(v.Boolean())[0])
}

func appendFloat(text []byte, f float64, bits int) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(text, "Infinity"...)
	case math.IsInf(f, -1):
		return append(text, "-Infinity"...)
	default:
		return strconv.AppendFloat(text, f, 'g', -1, bits)
	}
}
