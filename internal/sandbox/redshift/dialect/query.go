package dialect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

// Reference is one mention of a table or view in a FROM clause.
type Reference struct {
	Name
	Alias string        // the table's own name, if it was given no other
	Where syntax.Tokens // the condition of the same SELECT
}

// Translator rewrites queries and expressions. Errors go to the cursor that it is given.
type Translator struct {
	Naming
	Parameters map[string]string
	// Resolve returns what PostgreSQL should read in place of a relation. Nil forbids relations.
	Resolve func(Reference) (string, error)

	// LeaderOnly is set once a function is met that cannot run beside user tables.
	LeaderOnly bool
	// Recursive is set once a recursive CTE is met.
	Recursive bool

	commonTables []string
}

// position is where a run of tokens stands in its statement.
type position int

const (
	inClauses position = iota
	inFrom
	inArguments // FROM and FOR separate arguments here
)

var clauseStarts = []string{"where", "group", "having", "order", "limit", "offset", "union", "intersect", "except", "minus"}

// Query consumes a SELECT.
func (t *Translator) Query(c *syntax.Cursor) string {
	if !startsQuery(c.Ahead()) {
		c.Reject()
	}
	return t.Clauses(c)
}

// Clauses consumes the rest of a statement: expressions, and any clauses of a query among them.
func (t *Translator) Clauses(c *syntax.Cursor) string { return t.sequence(c, inClauses) }

// From consumes the rest of a statement that begins with a list of tables.
func (t *Translator) From(c *syntax.Cursor) string { return t.sequence(c, inFrom) }

func startsQuery(tokens syntax.Tokens) bool {
	first := tokens.At(0)
	return first.Is("select", "with") || first.Kind == syntax.Group && startsQuery(first.Inner)
}

func (t *Translator) sequence(c *syntax.Cursor, at position) string {
	var out []string
	var limit string
	if at == inFrom {
		out = append(out, t.fromItem(c))
	} else if c.Accept("with") {
		defer func(outer []string) { t.commonTables = outer }(t.commonTables)
		out = append(out, t.with(c))
	}
	for c.More() {
		switch next := c.Peek(); {
		case c.Accept("select"):
			at, out = inClauses, append(out, "select")
			if c.Accept("top") {
				limit = fmt.Sprintf(" limit %d", c.Int())
			}
		case next.Is("distinct") && c.Ahead().At(1).Is("on"):
			c.Fail(errors.New("SELECT DISTINCT ON is not supported"))
		case c.Accept("distinct from"):
			out = append(out, "distinct from")
		case at == inArguments && next.Is("from", "for"):
			out = append(out, c.Next().Text)
		case next.Is("from", "join"), next.Is(",") && at == inFrom:
			at, out = inFrom, append(out, c.Next().Text, t.fromItem(c))
		case next.Is(clauseStarts...):
			at, out = inClauses, append(out, strings.Replace(c.Next().Text, "minus", "except", 1))
		default:
			out = append(out, t.term(c))
		}
	}
	return strings.Join(out, " ") + limit
}

func (t *Translator) with(c *syntax.Cursor) string {
	recursive := c.AcceptAny("recursive")
	var tables []string
	for more := true; more; more = c.Accept(",") {
		name, columns := t.Identifier(c), t.Identifiers(c)
		c.Expect("as")
		if recursive != "" {
			t.Recursive, t.commonTables = true, append(t.commonTables, name)
		}
		body := c.Want(syntax.Group).Inner
		if recursive != "" && columns == nil && body.Any(func(token syntax.Token) bool { return token.IsName() && t.fold(token) == name }) {
			c.Fail(errors.New("recursive CTE must have column aliases"))
		}
		tables = append(tables, fmt.Sprintf("%s%s as (%s)", Quote(name), QuoteAll(columns), t.Query(c.Over(body))))
		t.commonTables = append(t.commonTables, name)
	}
	if !startsQuery(c.Ahead()) {
		c.Reject()
	}
	return "with " + recursive + " " + strings.Join(tables, ", ")
}

func (t *Translator) fromItem(c *syntax.Cursor) string {
	switch next := c.Peek(); {
	case next.Kind == syntax.Group && startsQuery(next.Inner):
		return "(" + t.Query(c.Over(c.Next().Inner)) + ")" + aliasSQL(t.alias(c, ""))
	case next.Kind == syntax.Group:
		return "(" + t.From(c.Over(c.Next().Inner)) + ")" + aliasSQL(t.alias(c, ""))
	case next.Kind == syntax.Word && c.Ahead().At(1).Kind == syntax.Group:
		return t.call(c) + aliasSQL(t.alias(c, ""))
	}
	name := t.Relation(c)
	alias, columns := t.alias(c, name.Table)
	source := name.SQL()
	switch {
	case c.Err() != nil, name.Schema == "" && slices.Contains(t.commonTables, name.Table):
	case t.Resolve == nil:
		c.Fail(errors.New("cannot use a subquery here"))
	default:
		var err error
		source, err = t.Resolve(Reference{Name: name, Alias: alias, Where: whereClause(c.Ahead())})
		c.Fail(err)
	}
	return source + aliasSQL(alias, columns)
}

func (t *Translator) alias(c *syntax.Cursor, fallback string) (name string, columns []string) {
	if c.Accept("as") || c.Peek().IsName() && !c.Peek().Reserved() {
		return t.Identifier(c), t.Identifiers(c)
	}
	return fallback, nil
}

func aliasSQL(name string, columns []string) string {
	if name == "" {
		return ""
	}
	return " as " + Quote(name) + QuoteAll(columns)
}

// whereClause returns the condition that follows the rest of a FROM clause.
func whereClause(rest syntax.Tokens) syntax.Tokens {
	start := rest.Index(clauseStarts...)
	if !rest.At(start).Is("where") {
		return nil
	}
	rest = rest[start+1:]
	return rest[:rest.Index(clauseStarts...)]
}
