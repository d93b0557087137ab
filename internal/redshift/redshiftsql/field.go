package redshiftsql

import "terraform-provider-retention/internal/field"

// Field is the type as which an Iceberg table reads the stored values.
func (t Type) Field() field.Type {
	switch t.Base {
	case SmallInt, Integer:
		return field.Int
	case BigInt:
		return field.Long
	case Decimal:
		return field.Decimal(t.Size, t.Scale)
	case Real:
		return field.Float
	case Double:
		return field.Double
	case Boolean:
		return field.Boolean
	case Date:
		return field.Date
	case Timestamp:
		return field.Timestamp
	case TimestampTZ:
		return field.Timestamptz
	default:
		return field.String
	}
}

// Fields gives the source's columns as its files have them.
func (s Source) Fields() []field.Column {
	columns := make([]field.Column, len(s.Columns))
	for i, c := range s.Columns {
		columns[i] = field.Column{Name: string(c.StoredAs), Type: c.Type.Field()}
	}
	return columns
}

// Microseconds counts them from 1970 to a TIMESTAMP, as a BIGINT.
func Microseconds(timestamp string) string {
	return "DATEDIFF(microsecond, CAST('1970-01-01' AS TIMESTAMP), " + timestamp + ")"
}

// unloaded is what UNLOAD selects for a column. It can write a TIMESTAMP only as INT96, which Iceberg lacks and many readers get wrong.
func (c Column) unloaded(to Destination) string {
	value := c.Type.encode(c.Name.SQL())
	if to.IsDraft && c.Type.stored().Base == Timestamp {
		value = Microseconds(value)
	}
	return aliased(value, c.StoredAs)
}
