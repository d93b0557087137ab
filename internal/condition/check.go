package condition

import (
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Kind groups the types whose values can be compared with one another.
type Kind int

// The kinds of column.
const (
	// Opaque values can only be tested for NULL.
	Opaque Kind = iota
	Text
	Number
	Boolean
	Date
	// Timestamp has no zone, and is taken to hold UTC.
	Timestamp
	TimestampTZ
	// Symbol values, such as a UUID or an enum's label, are written as text, and are only equal or not.
	Symbol
)

var literalAdvice = map[Kind]string{
	Text:        "write a text in single quotes",
	Symbol:      "write its value in single quotes",
	Number:      "write a number, such as 42 or 1.5",
	Boolean:     "write TRUE or FALSE",
	Date:        "write a day with the year first, such as '2024-01-31'",
	Timestamp:   "write a time with the year first, such as '2024-01-31' or '2024-01-31 18:30:00'",
	TimestampTZ: "write a time with the year first, such as '2024-01-31' or '2024-01-31 18:30:00+01'",
}

// Table is a table or view as an engine describes it. One that does not exist has no columns.
type Table struct {
	Name    sqlname.Relation
	Columns []Column
}

// Column is a column that a condition may name.
type Column struct {
	Name sqlname.Identifier
	// Type is the engine's name for it, for messages.
	Type string
	Kind Kind
	// CastTo is the SQL of a type, if the engine can compare the values only as that one.
	CastTo string
	// IsFlag is set for a Number that also serves as a boolean, and is then true unless it is 0.
	IsFlag bool
	// Admits, if set, reports whether a text is a value of a Symbol. It is for an engine that would take any other as merely unequal.
	Admits func(text string) bool
}

// Checked is a condition whose names and types fit a table. The zero value is true of every row.
type Checked struct {
	root *expression
	// needsOtherRows is set by ForDeletion, and isHold by ForHold.
	needsOtherRows, isHold bool
}

// IsZero reports whether there is no condition.
func (c Checked) IsZero() bool { return c.root == nil }

// Check checks a condition against its table, and against the one that OtherTable names. An error says where the fault is.
func (c Condition) Check(table, other Table) (Checked, error) {
	if c.IsZero() {
		return Checked{}, nil
	}
	k := checker{other: other}
	root := k.expression(*c.root, table)
	if k.fault != nil {
		return Checked{}, k.fault.in(c.written)
	}
	return Checked{root: &root}, nil
}

type checker struct {
	faults
	other Table
}

func (k *checker) expression(e expression, table Table) expression {
	if len(e.terms) > 0 {
		e.terms = lists.Map(e.terms, func(term expression) expression { return k.expression(term, table) })
		return e
	}
	column := k.column(e.column, table)
	if column.IsFlag && slices.ContainsFunc(e.operands, func(o operand) bool { return o.form == booleanLiteral }) {
		column.Kind = Boolean
		e.column.asTruth = true
	}
	e.column.castTo = column.CastTo
	k.checkOperator(e, column)
	e.operands = lists.Map(e.operands, func(o operand) operand { return k.operand(o, column, table) })
	if e.subquery != nil {
		e.subquery = k.subquery(*e.subquery, column, table)
	}
	return e
}

// clockWords look like columns, and are functions.
var clockWords = []sqlname.Identifier{"current_date", "current_timestamp", "localtimestamp", "sysdate"}

func (k *checker) column(o operand, table Table) Column {
	column, found := lists.Find(table.Columns, func(c Column) bool { return c.Name == o.name() })
	if found {
		return column
	}
	recased, isRecased := lists.Find(table.Columns, func(c Column) bool { return strings.EqualFold(string(c.Name), o.value) })
	switch {
	case isRecased:
		k.refuse(o.offset, "%s has no column %s: write %s, as its letter case matters", table.Name, o.name(), recased.Name)
	case slices.Contains(clockWords, o.name()):
		k.refuse(o.offset, "a condition cannot read the clock: write a fixed time")
	default:
		names := lists.Map(table.Columns, func(c Column) sqlname.Identifier { return c.Name })
		k.refuse(o.offset, "%s has no column %s: choose among %s or, if it is a value, put it in single quotes", table.Name, o.name(), report.Brief(names))
	}
	return Column{}
}

func (k *checker) checkOperator(e expression, column Column) {
	switch {
	case column.Kind == Opaque && e.operator != isNull:
		k.refuse(e.column.offset, "column %s has type %s, which can only be tested with IS NULL or IS NOT NULL", column.Name, column.Type)
	case column.Kind != Text && e.operator == like:
		k.refuse(e.column.offset, "column %s has type %s, and LIKE is for text: use = or IN", column.Name, column.Type)
	case column.Kind == Symbol && !slices.Contains([]operator{equal, unequal, in, isNull}, e.operator):
		k.refuse(e.column.offset, "column %s has type %s, whose order is not that of its text: use =, <> or IN", column.Name, column.Type)
	}
}

func (k *checker) operand(o operand, column Column, table Table) operand {
	if o.form == columnName {
		return k.comparedColumn(o, column, table)
	}
	literal, fits := o.as(column.Kind)
	if !fits {
		k.refuse(o.offset, "column %s has type %s: %s", column.Name, column.Type, literalAdvice[column.Kind])
	}
	if column.Admits != nil && !column.Admits(literal.value) {
		k.refuse(o.offset, "column %s has type %s, which has no such value: write one that it can hold, spelt as it is there", column.Name, column.Type)
	}
	return literal
}

func (k *checker) comparedColumn(o operand, column Column, table Table) operand {
	second := k.column(o, table)
	if second.Kind != column.Kind || column.Kind == Symbol && second.Type != column.Type {
		k.refuse(o.offset, "column %s has type %s, and %s has type %s: compare columns of one kind", column.Name, column.Type, second.Name, second.Type)
	}
	o.castTo = second.CastTo
	return o
}

// subquery finds its names only in its own table. SQL would take a missing one from the outer table, and then match every row.
func (k *checker) subquery(q subquery, column Column, outer Table) *subquery {
	if q.table == outer.Name {
		k.refuse(q.offset, "the subquery reads the table itself, so its result would change as rows leave: select from another table")
	}
	if len(k.other.Columns) == 0 {
		k.refuse(q.offset, "%s does not exist, or this user cannot see it: check its name and its grants", q.table)
	}
	q.column = k.comparedColumn(q.column, column, k.other)
	if q.where != nil {
		q.where = new(k.expression(*q.where, k.other))
	}
	return &q
}
