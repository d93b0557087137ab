// Package condition is the language of every where argument. It is pure.
//
// A condition is written as SQL, and is never sent as written: Parse reads it, Check compares it with a table,
// and only what Check returns can be printed for an engine.
package condition

import (
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
)

// Condition says which rows of a table are meant. The zero value means them all.
type Condition struct {
	// written is the text that errors point into.
	written string
	root    *expression
}

type operator string

const (
	or      operator = "OR"
	and     operator = "AND"
	not     operator = "NOT"
	equal   operator = "="
	unequal operator = "<>"
	in      operator = "IN"
	between operator = "BETWEEN"
	like    operator = "LIKE"
	isNull  operator = "IS NULL"
)

// expression either joins or negates its terms or, if it has none, tests a column.
type expression struct {
	operator operator
	terms    []expression
	column   operand
	operands []operand
	subquery *subquery
}

type subquery struct {
	column operand
	table  sqlname.Relation
	// offset is that of the table's name.
	offset int
	where  *expression
}

type form int

const (
	columnName form = iota
	textLiteral
	numberLiteral
	booleanLiteral
)

type operand struct {
	form form
	// value has no quotes.
	value  string
	offset int
	// castTo is that of a checked column.
	castTo string
	// asTruth is set for a checked flag that is compared with TRUE or FALSE.
	asTruth bool
}

func (o operand) name() sqlname.Identifier { return sqlname.Identifier(o.value) }

// IsZero reports whether there is no condition.
func (c Condition) IsZero() bool { return c.root == nil }

// Equal reports whether two conditions differ at most in spelling.
func (c Condition) Equal(other Condition) bool { return c.String() == other.String() }

// Columns lists the table's own columns that the condition reads, in order of name.
func (c Condition) Columns() []sqlname.Identifier {
	var names []sqlname.Identifier
	for _, test := range c.root.tests() {
		for _, o := range append([]operand{test.column}, test.operands...) {
			if o.form == columnName {
				names = append(names, o.name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// OtherTable gives the table of the subquery, if there is one.
func (c Condition) OtherTable() (table sqlname.Relation, found bool) {
	q := c.root.findSubquery()
	if q == nil {
		return sqlname.Relation{}, false
	}
	return q.table, true
}

// Folded lowers the names that were quoted too, as Redshift does.
func (c Condition) Folded() Condition {
	if !c.IsZero() {
		c.root = new(c.root.folded())
	}
	return c
}

func (e expression) folded() expression {
	e.terms = lists.Map(e.terms, expression.folded)
	e.column = e.column.folded()
	e.operands = lists.Map(e.operands, operand.folded)
	if e.subquery == nil {
		return e
	}
	q := *e.subquery
	q.column = q.column.folded()
	q.table = sqlname.Relation{Schema: q.table.Schema.Folded(), Name: q.table.Name.Folded()}
	if q.where != nil {
		q.where = new(q.where.folded())
	}
	e.subquery = &q
	return e
}

func (o operand) folded() operand {
	if o.form == columnName {
		o.value = string(o.name().Folded())
	}
	return o
}

// tests lists the tests of columns, without those inside a subquery.
func (e *expression) tests() []expression {
	if e == nil {
		return nil
	}
	if len(e.terms) == 0 {
		return []expression{*e}
	}
	var found []expression
	for _, term := range e.terms {
		found = append(found, term.tests()...)
	}
	return found
}

func (e *expression) findSubquery() *subquery {
	test, _ := lists.Find(e.tests(), func(test expression) bool { return test.subquery != nil })
	return test.subquery
}

// MarshalText implements encoding.TextMarshaler.
func (c Condition) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Condition) UnmarshalText(text []byte) (err error) {
	*c, err = parse(string(text))
	return err
}
