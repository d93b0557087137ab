package mysql

import (
	"fmt"
	"regexp"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// catalogColumn is a row of information_schema.COLUMNS.
type catalogColumn struct {
	name, dataType, columnType, collation string
	precision, scale                      int
}

// formOfType has the narrowest form that holds a type's signed values.
var formOfType = map[string]rowfile.Form{
	"tinyint": rowfile.Smallint, "smallint": rowfile.Smallint, "year": rowfile.Smallint,
	"mediumint": rowfile.Integer, "int": rowfile.Integer, "bigint": rowfile.Bigint, "bit": rowfile.Bigint,
	"float": rowfile.Real, "double": rowfile.Double, "decimal": rowfile.Numeric,
	"date": rowfile.Date, "datetime": rowfile.Timestamp, "timestamp": rowfile.Timestamptz, "time": rowfile.Printed,

	"char": rowfile.Text, "varchar": rowfile.Text, "tinytext": rowfile.Text, "text": rowfile.Text, "mediumtext": rowfile.Text, "longtext": rowfile.Text,
	"enum": rowfile.Text, "set": rowfile.Text, "json": rowfile.Text,

	"binary": rowfile.Bytea, "varbinary": rowfile.Bytea, "tinyblob": rowfile.Bytea, "blob": rowfile.Bytea, "mediumblob": rowfile.Bytea, "longblob": rowfile.Bytea,
	"geometry": rowfile.Bytea, "point": rowfile.Bytea, "linestring": rowfile.Bytea, "polygon": rowfile.Bytea,
	"multipoint": rowfile.Bytea, "multilinestring": rowfile.Bytea, "multipolygon": rowfile.Bytea,
	"geometrycollection": rowfile.Bytea, "geomcollection": rowfile.Bytea, "vector": rowfile.Bytea,

	"uuid": rowfile.UUID, "inet4": rowfile.Printed, "inet6": rowfile.Printed,
}

const (
	uint64Bits   = 64
	uint64Digits = 20

	maxDecimalDigits = 65
	maxDecimalScale  = 30
)

// storageRemark is how MariaDB marks a compressed column, or a time in an old format. Neither changes a value.
var storageRemark = regexp.MustCompile(` /\*[^*']*\*/$`)

// column has no form if the type is unknown.
func (c catalogColumn) column() rowfile.Column {
	column := rowfile.Column{Name: c.name, Type: storageRemark.ReplaceAllString(c.columnType, ""), Form: formOfType[c.dataType], Dialect: rowfile.MySQL}
	isUnsigned := strings.Contains(c.columnType, " unsigned")
	switch {
	case c.dataType == "smallint" && isUnsigned:
		column.Form = rowfile.Integer
	case c.dataType == "int" && isUnsigned:
		column.Form = rowfile.Bigint
	case c.dataType == "bigint" && isUnsigned, c.dataType == "bit" && c.precision == uint64Bits:
		column.Form = rowfile.Numeric
		column.Precision = uint64Digits
	case c.dataType == "bit" && c.precision == 1:
		column.Form = rowfile.Boolean
	case c.dataType == "float" && strings.Contains(c.columnType, ","):
		column.Precision, column.Scale = c.precision, c.scale
	case c.dataType == "decimal":
		column.Precision, column.Scale = c.precision, c.scale
		if c.precision > rowfile.MaxPrecision {
			column.Form = rowfile.Printed
		}
	case column.Form == rowfile.Text && c.collation != "":
		column.Collation = c.collation
		column.Type += collationSQL(column)
	}
	return column
}

// charsetOf is empty for a column that has no collation.
func charsetOf(c rowfile.Column) string {
	charset, _, _ := strings.Cut(c.Collation, "_")
	return charset
}

// typeHazards refuses the columns whose values cannot be copied exactly.
func typeHazards(columns []rowfile.Column) []string {
	unknown := lists.Filter(columns, func(c rowfile.Column) bool { return c.Form == "" })
	return lists.Map(unknown, func(c rowfile.Column) string {
		return fmt.Sprintf("column %s has type %s, which this release cannot copy exactly: change its type, or add it to exclude_columns", sqlname.Identifier(c.Name), c.Type)
	})
}
