package redshiftsql

import (
	"fmt"

	"terraform-provider-retention/internal/sqlname"
)

// Guard is a statement that divides by zero, and so ends its transaction, unless an aggregate condition is
// true of the rows in from. An aggregate yields a row even from none, and a NULL condition is not true.
func Guard(condition, from string) Statement {
	return statementf("SELECT 1 / CASE WHEN %s THEN 1 ELSE 0 END FROM %s", condition, from)
}

// GuardColumns fails if the table has a column that the source does not know. A lost or renamed one already
// fails the fingerprint. Redshift cannot mix the catalog with user tables, so this stands alone.
func (s Source) GuardColumns() Statement {
	condition := fmt.Sprintf("COUNT(*) = %d", len(s.Columns)+len(s.Excluded))
	if len(s.Excluded) > 0 { // No fingerprint would notice that a new column has taken the place of one of these.
		names := joinEach(s.Excluded, ", ", func(c ExcludedColumn) string { return nameLiteral(c.Name) })
		condition += fmt.Sprintf(" AND COUNT(CASE WHEN a.attname IN (%s) THEN 1 END) = %d", names, len(s.Excluded))
	}
	return Guard(condition,
		fmt.Sprintf("%s AND n.nspname = %s AND c.relname = %s", liveColumns, nameLiteral(s.Table.Schema), nameLiteral(s.Table.Name)))
}

// GuardRest fails unless the table whole has exactly missing rows more than the table rest.
func GuardRest(rest, whole sqlname.Relation, missing int64) Statement {
	return Guard(fmt.Sprintf("SUM(n) = %d", missing),
		fmt.Sprintf("(SELECT COUNT(*) AS n FROM %s UNION ALL SELECT 0 - COUNT(*) FROM %s) AS counted", whole.SQL(), rest.SQL()))
}

// GuardNoRow fails if a query gives a row.
func GuardNoRow(query Statement) Statement {
	return Guard("COUNT(*) = 0", "("+string(query)+") AS found")
}

// GuardNoTable fails if a table exists.
func GuardNoTable(table sqlname.Relation) Statement { return Guard("COUNT(*) = 0", catalogOf(table)) }

// GuardRows fails unless a table has this many rows.
func GuardRows(table sqlname.Relation, rows int64) Statement {
	return Guard(fmt.Sprintf("COUNT(*) = %d", rows), table.SQL())
}

// GuardEitherRows fails unless a table has one of two numbers of rows.
func GuardEitherRows(table sqlname.Relation, one, other int64) Statement {
	return Guard(fmt.Sprintf("COUNT(*) IN (%d, %d)", one, other), table.SQL())
}

// GuardRowsAtLeast fails if a table has fewer rows.
func GuardRowsAtLeast(table sqlname.Relation, rows int64) Statement {
	return Guard(fmt.Sprintf("COUNT(*) >= %d", rows), table.SQL())
}

// GuardNotEmpty fails unless a table has a row.
func GuardNotEmpty(table sqlname.Relation) Statement { return Guard("COUNT(*) > 0", table.SQL()) }
