package mysql

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
)

// term is a value by which rows are ordered or named: that of one column, or the digest of several.
// Only the server compares its values, in their own type and collation.
type term struct {
	column   rowfile.Column
	digested []rowfile.Column
}

// termKind is how a term's values are written.
type termKind int

const (
	// unfit types do not compare as they sort, or have no exact literal.
	unfit termKind = iota
	numberTerm
	timeTerm
	uuidTerm
	textTerm
	bytesTerm
)

var termKindOfType = map[string]termKind{
	"tinyint": numberTerm, "smallint": numberTerm, "mediumint": numberTerm, "int": numberTerm, "bigint": numberTerm, "decimal": numberTerm,
	"date": timeTerm, "datetime": timeTerm, "timestamp": timeTerm, "uuid": uuidTerm,
	"char": textTerm, "varchar": textTerm, "tinytext": textTerm, "text": textTerm, "mediumtext": textTerm, "longtext": textTerm,
	"binary": bytesTerm, "varbinary": bytesTerm,
}

func (t term) kind() termKind {
	if t.digested != nil {
		return numberTerm
	}
	return termKindOfType[t.column.BaseType()]
}

// sql takes the name of the table in the query, which may be empty.
func (t term) sql(table string) string {
	if t.digested == nil {
		return qualified(table, t.column)
	}
	return digestSQL(table, t.digested)
}

func qualified(table string, c rowfile.Column) string {
	if table == "" {
		return nameOf(c)
	}
	return table + "." + nameOf(c)
}

// digestSQL gives 60 bits of a hash of some columns. Each is hashed apart, since a text that outgrows max_allowed_packet becomes NULL.
func digestSQL(table string, columns []rowfile.Column) string {
	hashes := listed(columns, func(c rowfile.Column) string {
		value := qualified(table, c)
		if c.Form == rowfile.Real {
			value += " + 0e0" // A FLOAT prints with six digits, and a DOUBLE with all.
		}
		return fmt.Sprintf("COALESCE(SHA2(CAST(%s AS BINARY), 256), '')", value)
	})
	return fmt.Sprintf("CAST(CONV(LEFT(SHA2(CONCAT_WS(',', %s), 256), 15), 16, 10) AS SIGNED)", hashes)
}

// printed gives the term's value in the form that literal takes.
func (t term) printed(value string) string {
	if kind := t.kind(); kind == textTerm || kind == bytesTerm {
		return "HEX(" + value + ")"
	}
	return "CAST(" + value + " AS CHAR)"
}

var (
	printedNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
	printedBytes  = regexp.MustCompile(`^([0-9A-F]{2})*$`)
)

// literal gives NULL, which no row equals, for a text that was not printed for this type.
func (t term) literal(printed string) string {
	switch kind := t.kind(); {
	case kind == numberTerm && printedNumber.MatchString(printed):
		return printed
	case kind == timeTerm:
		return literal(printed)
	case kind == uuidTerm:
		return "CAST(" + literal(printed) + " AS UUID)"
	case kind == textTerm && printedBytes.MatchString(printed):
		return fmt.Sprintf("_%s X'%s' COLLATE %s", charsetOf(t.column), printed, t.column.Collation)
	case kind == bytesTerm && printedBytes.MatchString(printed):
		return "X'" + printed + "'"
	}
	return "NULL"
}

// tuple has the printed values of some terms.
type tuple []string

func tupleOf(values []driver.Value) tuple {
	return lists.Map(values, func(value driver.Value) string {
		printed, _ := value.([]byte)
		return string(printed)
	})
}

func (t tuple) String() string { return strings.Join(t, ",") }

// terms order rows by the first, then by the second, and so on.
type terms []term

// termsOf reports whether each name is that of a column that can be a term.
func termsOf(columns []rowfile.Column, names []string) (terms, bool) {
	var found terms
	for _, name := range names {
		i := rowfile.Index(columns, name)
		if i < 0 || (term{column: columns[i]}).kind() == unfit {
			return nil, false
		}
		found = append(found, term{column: columns[i]})
	}
	return found, true
}

func (ts terms) sql(table string) string {
	return strings.Join(lists.Map(ts, func(t term) string { return t.sql(table) }), ", ")
}

func (ts terms) printed(table string) string {
	return strings.Join(lists.Map(ts, func(t term) string { return t.printed(t.sql(table)) }), ", ")
}

// literals pads a short tuple with NULL, which sorts first.
func (ts terms) literals(values tuple) []string {
	literals := make([]string, len(ts))
	for i, t := range ts {
		literals[i] = "NULL"
		if i < len(values) {
			literals[i] = t.literal(values[i])
		}
	}
	return literals
}

// among is true of the rows that have one of some tuples.
func (ts terms) among(tuples []tuple) string {
	rows := lists.Map(tuples, func(values tuple) string { return "(" + strings.Join(ts.literals(values), ", ") + ")" })
	return fmt.Sprintf("(%s) IN (%s)", ts.sql(""), strings.Join(rows, ", "))
}

// compare orders a row against a tuple by one of <, > and >=. It is spelt out, as the server uses no index for a comparison of rows.
func (ts terms) compare(operator string, values tuple) string {
	name, value := ts[0].sql(""), ts[0].literal(values[0])
	if len(values) == 1 {
		return fmt.Sprintf("%s %s %s", name, operator, value)
	}
	return fmt.Sprintf("(%[1]s %[2]c %[3]s OR %[1]s = %[3]s AND %s)", name, operator[0], value, ts[1:].compare(operator, values[1:]))
}
