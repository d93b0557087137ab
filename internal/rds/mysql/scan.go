package mysql

import (
	"context"
	"fmt"

	"terraform-provider-retention/internal/sqlname"
)

// leastDenseRows is the size from which a scan by the primary key repays the query that finds its ends.
const leastDenseRows = 1000

// scan is the way to some rows.
type scan struct {
	table sqlname.Relation
	// index is forced, if there is one, since a locking scan of the whole table would wait for every row that others have locked.
	index     sqlname.Identifier
	condition string
}

func (s scan) sql() string {
	return fmt.Sprintf("FROM %s WHERE %s", withIndex(s.table, s.index), s.condition)
}

func withIndex(table sqlname.Relation, index sqlname.Identifier) string {
	if index == "" {
		return table.SQL()
	}
	return fmt.Sprintf("%s FORCE INDEX (%s)", table.SQL(), index.SQL())
}

// planScan goes by the index on the time. Rows that lie close together in an integer key, as those of a counter do, are read
// by a range of that key in half the time. The range only narrows the condition, so it misses none but a row that arrives later.
func (i inspector) planScan(ctx context.Context, rows selection, condition string) (scan, error) {
	byTime := scan{table: rows.Name, condition: condition}
	if rows.Parent != nil {
		return byTime, nil
	}
	all, err := i.readIndexes(ctx, rows.Name)
	if err != nil {
		return byTime, err
	}
	byTime.index = all.startingWith([]string{rows.Time.Name})
	key, _ := termsOf(rows.Columns, all.primaryKey())
	if !rows.isByRange() || byTime.index == primaryIndex || len(key) != 1 || key[0].kind() != numberTerm {
		return byTime, nil
	}
	var isDense bool
	var first, last string
	query := fmt.Sprintf("SELECT COUNT(*) >= %d AND CAST(MAX(%[2]s) AS DECIMAL(65)) - MIN(%[2]s) < 2 * COUNT(*), CONCAT_WS('', MIN(%[2]s)), CONCAT_WS('', MAX(%[2]s)) %s", leastDenseRows, key.sql(""), byTime.sql())
	if err := i.conn.scan(ctx, query, nil, &isDense, &first, &last); err != nil || !isDense {
		return byTime, err
	}
	return scan{rows.Name, primaryIndex, fmt.Sprintf("%s BETWEEN %s AND %s AND %s", key.sql(""), key[0].literal(first), key[0].literal(last), condition)}, nil
}
