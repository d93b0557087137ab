package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	client "github.com/go-sql-driver/mysql"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// A match's values reach the server as the parameters of one INSERT, and are in the text of no statement. Nor are the keys of the rows that it finds.

// match builds the statements that find a table's rows by their values. A statement may have its sql only once, as that names temporary tables.
type match struct {
	rds.ValueMatch
	wanted []wanted
	// key is the table's primary key, if it has one.
	key []rowfile.Column
}

// prepareMatch loads the values, for a table that has the columns.
func (c *conn) prepareMatch(ctx context.Context, m rds.ValueMatch, columns []rowfile.Column) (match, error) {
	prepared := match{ValueMatch: m}
	for i, v := range m.Values {
		w, err := c.loadValues(ctx, i, columns[rowfile.Index(columns, v.Column.Name)], v)
		if err != nil {
			return prepared, err
		}
		prepared.wanted = append(prepared.wanted, w)
	}
	return prepared, nil
}

func valueColumns(m rds.ValueMatch) []rowfile.Column {
	return lists.Map(m.Values, func(v rds.ColumnValues) rowfile.Column { return v.Column })
}

func (i inspector) prepareHotMatch(ctx context.Context, m rds.ValueMatch) (match, error) {
	prepared, err := i.conn.prepareMatch(ctx, m, valueColumns(m))
	if err != nil {
		return prepared, err
	}
	primary, err := i.PrimaryKey(ctx, m.Name)
	if all := slices.Concat(m.Columns, m.Excluded); rowfile.HasAll(all, primary) {
		prepared.key = columnsNamed(all, primary)
	}
	return prepared, err
}

func (m match) rows() selection { return selection(m.Selection) }

// sql is the one condition that counts, reads and deletes share.
func (m match) sql() string {
	if m.IsCollated {
		return m.having(wanted.collatedSQL)
	}
	return m.having(wanted.sql)
}

func (m match) having(isWanted func(wanted) string) string {
	return strings.Join(append(lists.Map(m.wanted, isWanted), m.Where.SQL(dialect)), " AND ")
}

// unreferred is true of a row that no other refers to. InnoDB deletes a row that refers to itself only if the key cascades.
func (m match) unreferred() string {
	table := m.Name.SQL()
	clauses := []string{"TRUE"}
	for _, o := range m.Obstacles {
		reference := o.Path[0]
		join := joinSQL(reference, "referrer", table)
		if reference.IsToItself() && reference.Cascades && len(m.key) > 0 {
			join += fmt.Sprintf(" AND (%s) <> (%s)", keyIn("referrer", m.key), keyIn(table, m.key))
		}
		clauses = append(clauses, fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s AS referrer WHERE %s)", reference.From.SQL(), join))
	}
	return strings.Join(clauses, " AND ")
}

func keyIn(table string, key []rowfile.Column) string {
	return listed(key, func(c rowfile.Column) string { return qualified(table, c) })
}

func (m match) isUnspared() string { return m.rows().outside(m.Spared) + m.rows().unheld() }

func (m match) isFree() string { return m.sql() + " AND " + m.isUnspared() + " AND " + m.unreferred() }

// count gives the matches, those that are not spared, and those that are free.
func (m match) count() string {
	return fmt.Sprintf("SELECT COUNT(*), COUNT(IF(%[1]s, 1, NULL)), COUNT(IF(%[1]s AND %[2]s, 1, NULL)) FROM %[3]s WHERE %[4]s", m.isUnspared(), m.unreferred(), m.Name.SQL(), m.sql())
}

// withMatch reads in a transaction that is rolled back.
func (s source) withMatch(ctx context.Context, m rds.ValueMatch, read func(match) error) error {
	return withoutValues(s.conn.inRollback(ctx, func() error {
		prepared, err := s.prepareHotMatch(ctx, m)
		if err != nil {
			return err
		}
		return read(prepared)
	}))
}

func (s source) CountMatches(ctx context.Context, m rds.ValueMatch) (rds.MatchCount, error) {
	var all, unspared, free, collated int64
	err := s.withMatch(ctx, m, func(m match) error {
		if err := s.conn.scan(ctx, m.count(), nil, &all, &unspared, &free); err != nil {
			return err
		}
		if isCollated := m.having(wanted.collatedSQL); isCollated != m.sql() {
			return s.conn.scan(ctx, "SELECT COUNT(*) FROM "+m.Name.SQL()+" WHERE "+isCollated, nil, &collated)
		}
		return nil
	})
	return rds.MatchCount{Free: free, Spared: all - unspared, Referred: unspared - free, Similar: max(0, collated-all)}, err
}

func (s source) CountMatchesByDay(ctx context.Context, m rds.ValueMatch) (map[period.Period]int64, error) {
	byDay := map[period.Period]int64{}
	return byDay, s.withMatch(ctx, m, func(m match) error {
		query := fmt.Sprintf("SELECT %s, COUNT(*) FROM %s WHERE %s AND %s GROUP BY 1", m.rows().dayIfAny(), m.Name.SQL(), m.sql(), m.isUnspared())
		var day *dayNumber
		var count int64
		return s.conn.each(ctx, query, nil, []any{&day, &count}, func() error {
			if day != nil {
				byDay[day.day()] = count
			}
			return nil
		})
	})
}

func (s source) ReadMatches(ctx context.Context, m rds.ValueMatch, receive rowfile.Receiver) error {
	return s.withMatch(ctx, m, func(m match) error {
		return s.conn.readRows(ctx, m.Columns, "FROM "+m.Name.SQL()+" WHERE "+m.sql(), receive)
	})
}

// stagedColumns are those that a match reads, in the types of a file. A condition's columns get the table's collations.
func stagedColumns(m rds.ValueMatch, archived []rowfile.Column) []rowfile.Column {
	return lists.Map(rowfile.Union(m.Named, valueColumns(m)), func(c rowfile.Column) rowfile.Column {
		if i := rowfile.Index(archived, c.Name); i >= 0 {
			c = archived[i]
		}
		if rowfile.Index(m.Named, c.Name) < 0 {
			return comparedAs(c, nil)
		}
		return comparedAs(c, m.Columns)
	})
}

func (s source) MatchFile(ctx context.Context, m rds.ValueMatch, file *rowfile.File, receive rowfile.Receiver) error {
	columns := stagedColumns(m, file.Columns)
	return withoutValues(s.conn.inRollback(ctx, func() error {
		prepared, err := s.conn.prepareMatch(ctx, m, columns)
		if err != nil {
			return err
		}
		if err := s.conn.stage(ctx, stagedTable, columns, file); err != nil {
			return err
		}
		return s.conn.sendStaged(ctx, file, prepared.sql(), receive)
	}))
}

func (s source) Matching(ctx context.Context, m rds.Filter, file *rowfile.File, receive rowfile.Receiver) error {
	columns := stagedColumns(rds.ValueMatch{Selection: m.Selection, Named: m.Named}, file.Columns)
	return s.conn.inRollback(ctx, func() error {
		if err := s.conn.stage(ctx, stagedTable, columns, file); err != nil {
			return err
		}
		return s.conn.sendStaged(ctx, file, selection(m.Selection).between(m.From, m.Before), receive)
	})
}

// SharingRows finds none, since a partition is no table.
func (source) SharingRows(context.Context, sqlname.Relation) ([]sqlname.Relation, error) {
	return nil, nil
}

// valuelessCodes are those of the errors that name only objects.
var valuelessCodes = []code{
	databaseAccessDenied, tableAccessDenied, columnAccessDenied, privilegeNeeded, noSuchTable, unknownColumn, readsItsTarget, lockWaitTimeout, deadlock,
	rowIsReferenced, noReferencedRow, rowIsReferencedByHidden, noHiddenReferencedRow, mixOfTwoCollations, mixOfThreeCollations, mixOfCollations,
}

const (
	unknownColumn  code = 1054
	readsItsTarget code = 1093
	// signalled is what a trigger raises, unless it names a number.
	signalled = "45000"
)

// withoutValues keeps only the number of any other error, since a failed conversion quotes its value and a trigger may quote its row.
func withoutValues(err error) error {
	fault, fromServer := errors.AsType[*client.MySQLError](err)
	if !fromServer || isCode(err, valuelessCodes...) && string(fault.SQLState[:]) != signalled {
		return err
	}
	return fmt.Errorf("the database failed with error %d (SQLSTATE %s), and its message is left out as it may quote a value", fault.Number, fault.SQLState[:])
}
