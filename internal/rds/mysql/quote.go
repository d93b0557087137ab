package mysql

import (
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// literal quotes a text. The session gives a backslash no meaning.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// backticked is for a statement that the user is told to run, in a session that may lack ANSI_QUOTES.
func backticked(name sqlname.Identifier) string {
	return "`" + strings.ReplaceAll(string(name), "`", "``") + "`"
}

func nameOf(c rowfile.Column) string { return sqlname.Identifier(c.Name).SQL() }

func listed(columns []rowfile.Column, spell func(rowfile.Column) string) string {
	return joined(columns, spell)
}

func joined[T any](items []T, spell func(T) string) string {
	return strings.Join(lists.Map(items, spell), ", ")
}
