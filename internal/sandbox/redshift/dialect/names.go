// Package dialect translates Redshift's queries, types and names into PostgreSQL's, and refuses the
// PostgreSQL that Redshift lacks.
package dialect

import (
	"errors"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

// Shims is the PostgreSQL schema that holds Redshift's own functions and system views.
const Shims = "pg_redshift"

// Quote writes a PostgreSQL identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal writes a PostgreSQL string, in which a backslash is plain text.
func Literal(text string) string {
	if text == "\x00" {
		return `E'\000'` // PostgreSQL refuses it in words, where the byte itself would break the connection.
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// QuoteAll writes a list of identifiers in parentheses, or nothing if there are none.
func QuoteAll(names []string) string {
	if len(names) == 0 {
		return ""
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Quote(name)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

// Name is the name of a table or view. Schema is empty where the search path decides.
type Name struct{ Schema, Table string }

// SQL writes the name for PostgreSQL.
func (n Name) SQL() string {
	if n.Schema == "" {
		return Quote(n.Table)
	}
	return Quote(n.Schema) + "." + Quote(n.Table)
}

func (n Name) String() string { return strings.TrimPrefix(n.Schema+"."+n.Table, ".") }

// Naming holds what decides how a session reads names.
type Naming struct {
	Database string
	// CaseSensitive is enable_case_sensitive_identifier. Without it, even quoted names are folded.
	CaseSensitive bool
}

func (n Naming) fold(t syntax.Token) string {
	if n.CaseSensitive {
		return t.Text
	}
	return syntax.Fold(t.Text)
}

// Identifier consumes one name.
func (n Naming) Identifier(c *syntax.Cursor) string { return n.fold(c.Name()) }

// Identifiers consumes a list of names in parentheses, if one comes next.
func (n Naming) Identifiers(c *syntax.Cursor) []string {
	var names []string
	if c.Peek().Kind == syntax.Group {
		c.Each(func(item *syntax.Cursor) { names = append(names, n.Identifier(item)) })
	}
	return names
}

// Relation consumes [[database.]schema.]table.
func (n Naming) Relation(c *syntax.Cursor) Name {
	name := Name{Table: n.Identifier(c)}
	if c.Accept(".") {
		name = Name{name.Table, n.Identifier(c)}
	}
	if c.Accept(".") {
		if name.Schema != n.Database {
			c.Fail(fmt.Errorf("database %q is not the connected one, and the sandbox has no cross-database queries", name.Schema))
		}
		name = Name{name.Table, n.Identifier(c)}
	}
	if name.Schema == Shims {
		c.Fail(errors.New(`schema "` + Shims + `" does not exist`))
	}
	return name
}
