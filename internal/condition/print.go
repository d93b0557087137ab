package condition

import (
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
)

// Dialect is how an engine spells the parts of a condition.
type Dialect struct {
	// Text quotes a text.
	Text func(string) string
	// Column gives the value of one of the table's own columns, in a hot table or in an archive.
	Column func(sqlname.Identifier) string
	// IsNull, if set, stands for IS NULL.
	IsNull string
	// AfterPattern follows the pattern of a LIKE, if the engine must be told that a backslash escapes.
	AfterPattern string
}

// SQL prints the condition in brackets. As in any SQL, it can be NULL, and such a row does not match.
func (c Checked) SQL(d Dialect) string {
	if c.IsZero() {
		return "TRUE"
	}
	if c.isHold {
		return "(NOT " + c.NotHeld(d) + ")"
	}
	sql := "(" + d.printer().expression(*c.root) + ")"
	if c.needsOtherRows {
		return "(" + sql + " AND EXISTS (SELECT 1 FROM " + c.root.findSubquery().table.SQL() + "))"
	}
	return sql
}

// Subquery prints the SELECT inside the condition, whose one column is named ValueColumn.
func (c Checked) Subquery(d Dialect) (query string, found bool) {
	q := c.root.findSubquery()
	if q == nil {
		return "", false
	}
	return d.printer().subquery(*q), true
}

// ValueColumn names the column of a subquery's result.
const ValueColumn sqlname.Identifier = "retention_value"

// otherAlias keeps a name inside the subquery from meaning the outer table's column once its own is dropped.
const otherAlias sqlname.Identifier = "retention_other"

// String spells the condition in the form that is stored, which is the same for all its spellings.
func (c Condition) String() string {
	if c.IsZero() {
		return ""
	}
	return printer{
		text:        func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" },
		column:      spell,
		otherColumn: spell,
		selection: func(q subquery) string {
			return "SELECT " + spell(q.column.name()) + " FROM " + spell(q.table.Schema) + "." + spell(q.table.Name)
		},
	}.expression(*c.root)
}

func spell(name sqlname.Identifier) string {
	if isKeyword(string(name)) {
		return name.SQL()
	}
	return name.String()
}

type printer struct {
	text                func(string) string
	column, otherColumn func(sqlname.Identifier) string
	// selection is a subquery without its WHERE.
	selection func(subquery) string
	// skipsNulls leaves NULL out of a subquery's result.
	skipsNulls bool
	// isNull and afterPattern are those of a Dialect.
	isNull, afterPattern string
}

func (d Dialect) printer() printer {
	qualified := func(name sqlname.Identifier) string { return otherAlias.SQL() + "." + name.SQL() }
	return printer{
		text:         d.Text,
		column:       d.Column,
		otherColumn:  qualified,
		isNull:       d.IsNull,
		afterPattern: d.AfterPattern,
		selection: func(q subquery) string {
			return "SELECT " + q.column.cast(qualified(q.column.name())) + " AS " + ValueColumn.SQL() + " FROM " + q.table.SQL() + " AS " + otherAlias.SQL()
		},
	}
}

func (p printer) expression(e expression) string {
	switch e.operator {
	case or, and:
		return strings.Join(lists.Map(e.terms, p.term), " "+string(e.operator)+" ")
	case not:
		return p.negation(e.terms[0])
	default:
		return p.test(e, "")
	}
}

// term brackets an AND inside an OR too, for the reader's sake.
func (p printer) term(e expression) string {
	if e.operator == or || e.operator == and {
		return "(" + p.expression(e) + ")"
	}
	return p.expression(e)
}

func (p printer) negation(e expression) string {
	switch e.operator {
	case in, between, like, isNull:
		return p.test(e, "NOT ")
	default:
		return "NOT (" + p.expression(e) + ")"
	}
}

func (p printer) test(e expression, negation string) string {
	column := p.operand(e.column)
	operands := lists.Map(e.operands, p.operand)
	switch {
	case e.subquery != nil:
		return column + " " + negation + "IN (" + p.subquery(*e.subquery) + ")"
	case e.operator == in:
		return column + " " + negation + "IN (" + strings.Join(operands, ", ") + ")"
	case e.operator == isNull && negation == "" && p.isNull != "":
		return column + " " + p.isNull
	case e.operator == isNull:
		return column + " IS " + negation + "NULL"
	case e.operator == like:
		return column + " " + negation + "LIKE " + operands[0] + p.afterPattern
	}
	return column + " " + negation + string(e.operator) + " " + strings.Join(operands, " AND ")
}

func (p printer) subquery(q subquery) string {
	where := q.where
	if p.skipsNulls {
		where = &expression{operator: and, terms: []expression{{operator: not, terms: []expression{{operator: isNull, column: q.column}}}}}
		if q.where != nil {
			where.terms = append(where.terms, *q.where)
		}
	}
	if where == nil {
		return p.selection(q)
	}
	inner := p
	inner.column = p.otherColumn
	return p.selection(q) + " WHERE " + inner.expression(*where)
}

func (p printer) operand(o operand) string {
	switch o.form {
	case columnName:
		return o.cast(p.column(o.name()))
	case textLiteral:
		return p.text(o.value)
	default:
		return o.value
	}
}

func (o operand) cast(value string) string {
	if o.asTruth {
		return "(" + value + " <> 0)"
	}
	if o.castTo == "" {
		return value
	}
	return "CAST(" + value + " AS " + o.castTo + ")"
}
