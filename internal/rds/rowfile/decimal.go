package rowfile

import (
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go"
)

// On the wire a numeric is four 16-bit numbers (how many groups, the first group's exponent, the sign and the scale)
// and then its groups of four digits, with no zero group at either end.
const (
	numericHeader = 8
	groupDigits   = 4
	groupBase     = 10_000
	signNegative  = 0x4000
	signNaN       = 0xC000

	int32Digits = 9
	int64Digits = 18
	wideBytes   = 16
)

var (
	numericNaN = []byte{0, 0, 0, 0, signNaN >> 8, 0, 0, 0}
	powersOf10 = [...]uint64{1, 10, 100, 1000, 10_000}
)

func isNaN(numeric []byte) bool { return wire.Uint16(numeric[4:]) == signNaN }

// decimal is a numeric of fixed scale, which Parquet holds as a whole number of its smallest unit.
type decimal struct{ precision, scale int }

func (d decimal) codec() codec {
	physical := parquet.FixedLenByteArrayType(wideBytes)
	switch {
	case d.precision <= int32Digits:
		physical = parquet.Int32Type
	case d.precision <= int64Digits:
		physical = parquet.Int64Type
	}
	return codec{parquet.Decimal(d.scale, d.precision, physical), fmt.Sprintf("decimal(%d,%d)", d.precision, d.scale), d.store, d.load}
}

func (d decimal) store(to *parquet.Value, field []byte, arena *[]byte) {
	weight := int(int16(wire.Uint16(field[2:])))
	sign := wire.Uint16(field[4:])
	groups := field[numericHeader:]
	var units int128
	for wanted := groupDigits*(weight+1) + d.scale; wanted > 0; wanted -= groupDigits {
		var group uint64
		if len(groups) > 0 {
			group = uint64(wire.Uint16(groups))
			groups = groups[2:]
		}
		if wanted >= groupDigits {
			units = units.timesPlus(groupBase, group)
		} else {
			units = units.timesPlus(powersOf10[wanted], group/powersOf10[groupDigits-wanted])
		}
	}
	if sign == signNegative {
		units = units.negated()
	}
	*to = present(d.value(units, arena))
}

func (d decimal) value(units int128, arena *[]byte) parquet.Value {
	switch {
	case d.precision <= int32Digits:
		return parquet.Int32Value(int32(units.low))
	case d.precision <= int64Digits:
		return parquet.Int64Value(int64(units.low))
	}
	*arena = wire.AppendUint64(wire.AppendUint64(*arena, units.high), units.low)
	return parquet.FixedLenByteArrayValue((*arena)[len(*arena)-wideBytes:])
}

func (d decimal) magnitude(v parquet.Value) (units int128, sign uint16) {
	switch {
	case d.precision <= int32Digits:
		units = widened(int64(v.Int32()))
	case d.precision <= int64Digits:
		units = widened(v.Int64())
	default:
		units = int128{wire.Uint64(v.ByteArray()), wire.Uint64(v.ByteArray()[8:])}
	}
	if int64(units.high) < 0 {
		return units.negated(), signNegative
	}
	return units, 0
}

func (d decimal) load(to []byte, v parquet.Value) []byte {
	units, sign := d.magnitude(v)
	return d.appendWire(to, units, sign)
}

func (d decimal) appendWire(to []byte, units int128, sign uint16) []byte {
	var room [MaxPrecision/groupDigits + 3]uint16
	groups := room[:0] // last group first
	weight := 0
	// The last group holds only the digits that the scale leaves it.
	exponent := -(d.scale + groupDigits - 1) / groupDigits
	digits := (d.scale+groupDigits-1)%groupDigits + 1
	for units != (int128{}) {
		var group uint64
		units, group = units.dividedBy(powersOf10[digits])
		if group != 0 || len(groups) > 0 {
			groups = append(groups, uint16(group*powersOf10[groupDigits-digits]))
			weight = exponent
		}
		exponent++
		digits = groupDigits
	}
	for _, number := range [...]uint16{uint16(len(groups)), uint16(weight), sign, uint16(d.scale)} {
		to = wire.AppendUint16(to, number)
	}
	for i := range groups {
		to = wire.AppendUint16(to, groups[len(groups)-1-i])
	}
	return to
}

// int128 is in two's complement. math/big would allocate for every value.
type int128 struct{ high, low uint64 }

func widened(n int64) int128 { return int128{uint64(n >> 63), uint64(n)} }

func (n int128) timesPlus(factor, term uint64) int128 {
	high, low := bits.Mul64(n.low, factor)
	low, carry := bits.Add64(low, term, 0)
	return int128{n.high*factor + high + carry, low}
}

func (n int128) dividedBy(divisor uint64) (quotient int128, remainder uint64) {
	if n.high == 0 {
		return int128{0, n.low / divisor}, n.low % divisor
	}
	low, remainder := bits.Div64(n.high%divisor, n.low, divisor)
	return int128{n.high / divisor, low}, remainder
}

func (n int128) negated() int128 { return int128{^n.high, ^n.low}.timesPlus(1, 1) }
