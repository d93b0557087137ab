// Package rowfile turns rows into Parquet, and back into the very same bytes. It is pure.
// A row of any database is encoded as in PostgreSQL's binary COPY.
package rowfile

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"

	"terraform-provider-retention/internal/lists"
)

// FormatVersion covers the forms, the file's metadata and the fingerprint. Version 2 added MySQL's columns and their notes.
const FormatVersion = 2

// versionOf is the oldest format that has all of some columns.
func versionOf(columns []Column) int {
	if slices.ContainsFunc(columns, func(c Column) bool { return c.Dialect != PostgreSQL }) {
		return FormatVersion
	}
	return 1
}

// Dialect is the kind of database whose type a column has.
type Dialect string

// The dialects. MySQL's is also MariaDB's.
const (
	PostgreSQL Dialect = ""
	MySQL      Dialect = "mysql"
)

// Form is how a column is encoded, both in a COPY and in a file.
type Form string

// The forms. Each but the last is named after the type whose binary format it has in a COPY.
const (
	Boolean     Form = "boolean"
	Smallint    Form = "smallint"
	Integer     Form = "integer"
	Bigint      Form = "bigint"
	Real        Form = "real"
	Double      Form = "double precision"
	Numeric     Form = "numeric"
	Date        Form = "date"
	Timestamp   Form = "timestamp"
	Timestamptz Form = "timestamptz"
	UUID        Form = "uuid"
	Bytea       Form = "bytea"
	JSONB       Form = "jsonb"
	Text        Form = "text"
	// Printed is any other type, which the server prints as text.
	Printed Form = "printed"
)

// MaxPrecision is the most digits of a Numeric, as query engines read no more.
const MaxPrecision = 38

// Column is a column of a table as one file has it.
type Column struct {
	Name string `json:"name"`
	// Type is its declared type, as SQL.
	Type      string  `json:"type"`
	Form      Form    `json:"form"`
	Precision int     `json:"precision,omitempty"`
	Scale     int     `json:"scale,omitempty"`
	Dialect   Dialect `json:"dialect,omitempty"`
	// Collation is set for MySQL's texts. Their Type names it too.
	Collation string `json:"collation,omitempty"`
}

// WireType is the SQL type of the column's values in a COPY.
func (c Column) WireType() string {
	if c.Form == Printed {
		return string(Text)
	}
	return string(c.Form)
}

// HiveType is the column's type in Glue.
func (c Column) HiveType() string { return c.codec().hive }

// Union adds newer columns to older ones. Where both have a name, the newer takes the older's place.
func Union(older, newer []Column) []Column {
	all := slices.Clone(older)
	for _, column := range newer {
		if i := Index(all, column.Name); i >= 0 {
			all[i] = column
		} else {
			all = append(all, column)
		}
	}
	return all
}

// Versions adds newer columns to older ones, and keeps each type that a name has had. Their Union has the last of each.
func Versions(older, newer []Column) []Column {
	return slices.Concat(older, lists.Without(newer, Union(nil, older)))
}

// Index finds a column by name, or gives -1.
func Index(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
}

func codecsOf(columns []Column) ([]codec, error) {
	codecs := make([]codec, len(columns))
	for i, column := range columns {
		codecs[i] = column.codec()
		if codecs[i].node == nil {
			return nil, fmt.Errorf("column %s has the unknown form %q", column.Name, column.Form)
		}
	}
	return codecs, nil
}

// orderedGroup keeps the table's order of columns, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func schemaOf(columns []Column, codecs []codec) *parquet.Schema {
	root := orderedGroup{Group: parquet.Group{}}
	for i, column := range columns {
		node := parquet.Optional(parquet.Encoded(codecs[i].node, &parquet.Plain))
		root.Group[column.Name] = node
		root.fields = append(root.fields, parquet.Group{column.Name: node}.Fields()...)
	}
	return parquet.NewSchema("row", root)
}
