// Package field gives an archive's columns the ids by which readers of Apache Iceberg find them, and writes those into Parquet files. It is pure.
package field

import "fmt"

// Type is a type as Iceberg spells it.
type Type string

// The types that have no parameters.
const (
	Boolean     Type = "boolean"
	Int         Type = "int"
	Long        Type = "long"
	Float       Type = "float"
	Double      Type = "double"
	Date        Type = "date"
	Timestamp   Type = "timestamp"
	Timestamptz Type = "timestamptz"
	String      Type = "string"
	Binary      Type = "binary"
)

const (
	decimalFormat = "decimal(%d,%d)"
	maxPrecision  = 38
)

// Decimal gives a decimal type.
func Decimal(precision, scale int) Type { return Type(fmt.Sprintf(decimalFormat, precision, scale)) }

// Digits gives the parameters of a decimal type.
func (t Type) Digits() (precision, scale int, isDecimal bool) {
	_, err := fmt.Sscanf(string(t), decimalFormat, &precision, &scale)
	return precision, scale, err == nil
}

// widest is the last type that Iceberg can promote this one to. Types that have the same one can share an id.
func (t Type) widest() Type {
	if _, scale, isDecimal := t.Digits(); isDecimal {
		return Decimal(maxPrecision, scale)
	}
	switch t {
	case Int:
		return Long
	case Float:
		return Double
	default:
		return t
	}
}

// wider picks, of two types that share an id, the one that reads both.
func wider(a, b Type) Type {
	precisionA, _, _ := a.Digits()
	precisionB, _, _ := b.Digits()
	if b == b.widest() || precisionB > precisionA {
		return b
	}
	return a
}
