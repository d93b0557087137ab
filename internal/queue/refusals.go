package queue

import (
	"fmt"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// NoSuchColumn is the fault of a subject column that its table lacks.
func NoSuchColumn(table sqlname.Relation, name sqlname.Identifier, columns []sqlname.Identifier) error {
	return fmt.Errorf("%s has no column %s: choose among %s", table, name, report.Brief(columns))
}

// UnusableType is the fault of a subject column that has no Kind.
func UnusableType(table sqlname.Relation, name sqlname.Identifier, columnType string) error {
	return fmt.Errorf("column %s of %s has type %s, whose values have no one spelling: choose a column of text, integers or UUIDs", name, table, columnType)
}

// ExcludedColumn refuses a subject column that no file has.
func ExcludedColumn(l Listed) error {
	return report.InputErrorf(ArgTables, "column %s of %s is in exclude_columns, so archived rows cannot be found by it: list a column that is archived", l.Column, l.Table)
}

// MissingTable refuses an archive whose table is gone, since its rows may live on under another name.
func MissingTable(table sqlname.Relation) error {
	return report.InputErrorf(ArgTables, "%s has an archive, and no longer exists: if it was renamed, list the new name; if it was dropped, create it again, empty", table)
}

// RequestsRefer refuses a foreign key by which each request would keep its own subject's row.
func RequestsRefer(r Rule, table sqlname.Relation) error {
	return report.InputErrorf(ArgTables, "column %s of %s has a foreign key to %s, and a request must outlast the row of its subject: drop that key", r.SubjectColumn, r.Requests, table)
}
