package redshiftsql

import (
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/sqlname"
)

// Wanted picks, among the staged rows of one run, those that meet a restore's condition.
type Wanted struct {
	Where condition.Checked
	// Columns has the run's column for each that the condition names. One that the run lacks has only a type.
	Columns map[sqlname.Identifier]Column
}

func (w Wanted) value(name sqlname.Identifier) string {
	column := w.Columns[name]
	if column.StoredAs == "" {
		return column.Type.decode("CAST(NULL AS " + column.Type.stored().String() + ")")
	}
	return column.Type.decode(column.StoredAs.SQL())
}

// DeleteOthers leaves only the matches in the staging table. A row for which the condition is NULL is none.
func (w Wanted) DeleteOthers() Statement {
	matches := w.Where.SQL(condition.Dialect{Text: Literal, Column: w.value})
	return statementf("DELETE FROM %s WHERE CASE WHEN %s THEN 1 ELSE 0 END = 0", stage.SQL(), matches).Private()
}
