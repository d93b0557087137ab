package rowfile

import "terraform-provider-retention/internal/field"

// IcebergType is the type as which an Iceberg table reads the column.
func (c Column) IcebergType() field.Type {
	switch c.Form {
	case Boolean:
		return field.Boolean
	case Smallint, Integer:
		return field.Int
	case Bigint:
		return field.Long
	case Real:
		return field.Float
	case Double:
		return field.Double
	case Numeric:
		return field.Decimal(c.Precision, c.Scale)
	case Date:
		return field.Date
	case Timestamp:
		return field.Timestamp
	case Timestamptz:
		return field.Timestamptz
	case Bytea:
		return field.Binary
	default:
		return field.String
	}
}

// MayReadAsNull reports whether the column can have a value that only the file's metadata keeps.
func (c Column) MayReadAsNull() bool {
	if c.Dialect == MySQL {
		return c.isTemporal()
	}
	return c.Form == Numeric
}
