package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
)

// A match's values reach the server as the data of a COPY. Unlike a statement or its parameters, that is in no log and in no view of activity.

const valuesTable = "pg_temp.retention_values"

// valueSQL has, for each equality, the expression that both a column and a value are compared by.
var valueSQL = map[rowfile.Equality]string{
	rowfile.AsText: "%s::text", rowfile.AsCaselessText: "lower(%s::text)", rowfile.AsInteger: "%s::bigint", rowfile.AsDecimal: "%s::numeric",
	rowfile.AsBoolean: "%s::boolean", rowfile.AsDate: "%s::date", rowfile.AsUUID: "%s::uuid", rowfile.AsNetwork: "%s::inet",
}

// match builds the statements that find a table's rows by their values.
type match rds.ValueMatch

func (m match) rows() selection { return selection(m.Selection) }

// sql is the one condition that counts, reads and deletes share. OFFSET 0 keeps a cast away from the values of the other columns.
func (m match) sql() string {
	clauses := []string{m.Where.SQL(dialect)}
	for place, v := range m.Values {
		if v.Subjects != nil {
			clauses = append(clauses, isSubject(v.Column, *v.Subjects))
			continue
		}
		equality := v.Column.Equality()
		column := fmt.Sprintf(valueSQL[equality], nameOf(v.Column))
		if equality == rowfile.AsInteger { // A cast to a wider integer would hide the column's index.
			column = nameOf(v.Column)
		}
		clauses = append(clauses, fmt.Sprintf("%s IN (SELECT %s FROM %s WHERE retention_place = %d OFFSET 0)",
			column, fmt.Sprintf(valueSQL[equality], "retention_value"), valuesTable, place))
	}
	return strings.Join(clauses, " AND ")
}

// outside is true of the rows in none of some days, and never null.
func (s selection) outside(days []period.Range) string {
	if len(days) == 0 {
		return "true"
	}
	if s.Parent != nil {
		return joins.ParentMeets(rds.Selection(s), s.parent().outside(days))
	}
	each := lists.Map(days, func(r period.Range) string { return "(" + s.time().between(r.From, r.Through.Next()) + ")" })
	return "(" + strings.Join(each, " OR ") + ") IS NOT TRUE"
}

// unreferred is true of a row that no other refers to.
func (m match) unreferred() string {
	table := m.Name.SQL()
	clauses := []string{"true"}
	for _, o := range m.Obstacles {
		reference := o.Path[0]
		join := joinSQL(reference, "referrer", table)
		if reference.IsToItself() {
			join += fmt.Sprintf(" AND (referrer.tableoid, referrer.ctid) <> (%[1]s.tableoid, %[1]s.ctid)", table)
		}
		clauses = append(clauses, fmt.Sprintf("NOT EXISTS (SELECT FROM %s AS referrer WHERE %s)", reference.From.SQL(), join))
	}
	return strings.Join(clauses, " AND ")
}

func (m match) isUnspared() string { return m.rows().outside(m.Spared) + m.rows().unheld() }

func (m match) isFree() string { return m.sql() + " AND " + m.isUnspared() + " AND " + m.unreferred() }

// count gives the matches, those that are not spared, and those that are free.
func (m match) count() string {
	return fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE %[1]s), count(*) FILTER (WHERE %[1]s AND %[2]s) FROM %[3]s WHERE %[4]s",
		m.isUnspared(), m.unreferred(), m.Name.SQL(), m.sql())
}

// choose locks the rows if a key cascades, so that no new row can refer to one before the delete has looked again.
func (m match) choose(limit int64) string {
	query := fmt.Sprintf("SELECT tableoid, ctid FROM %s WHERE %s LIMIT %d", m.Name.SQL(), m.isFree(), limit)
	if slices.ContainsFunc(m.Obstacles, func(o rds.Obstacle) bool { return o.Path[0].Cascades }) {
		return query + " FOR UPDATE"
	}
	return query
}

func (m match) deleteChosen() string {
	return fmt.Sprintf("DELETE FROM %s WHERE ctid = ANY ($2) AND (tableoid, ctid) IN (SELECT * FROM unnest($1::oid[], $2::tid[])) AND %s", m.Name.SQL(), m.isFree())
}

// staged gives back the staged rows that match.
func (m match) staged(archived []rowfile.Column) string {
	return copyOut("SELECT %s FROM %s WHERE ctid IN (SELECT retention_address FROM (%s) AS typed WHERE %s)", listed(archived, nameOf), stagingTable, m.typed(archived), m.sql())
}

// typed selects the staged rows' addresses, and the columns that the match reads. As in stagedMatches, the union gives a column the collation that it has in the table.
func (m match) typed(archived []rowfile.Column) string {
	read := rowfile.Union(m.Named, lists.Map(m.Values, func(v rds.ColumnValues) rowfile.Column { return v.Column }))
	read = rowfile.Union(read, lists.Filter(archived, func(c rowfile.Column) bool { return rowfile.Index(read, c.Name) >= 0 }))
	hotOf := func(c rowfile.Column) rowfile.Column {
		if i := rowfile.Index(m.Columns, c.Name); i >= 0 {
			return m.Columns[i]
		}
		return rowfile.Column{}
	}
	typed := fmt.Sprintf("SELECT ctid AS retention_address, %s FROM %s", listed(read, func(c rowfile.Column) string {
		value := nameOf(c)
		if rowfile.Index(archived, c.Name) < 0 {
			value = "NULL::" + c.WireType()
		}
		if c.Type != hotOf(c).Type && strings.Contains(c.Type, ".") { // A user's type may have gone with the column's change.
			return value + " AS " + nameOf(c)
		}
		return value + "::" + c.Type + " AS " + nameOf(c)
	}), stagingTable)
	if len(m.Columns) > 0 {
		typed += fmt.Sprintf(" UNION ALL SELECT ctid, %s FROM %s WHERE false", listed(read, func(c rowfile.Column) string {
			isPlainText := c.Form == rowfile.Text && hotOf(c).Form == rowfile.Text && !strings.Contains(c.Type+hotOf(c).Type, ".")
			if c.Type == hotOf(c).Type || isPlainText {
				return nameOf(c) + "::" + c.Type
			}
			return "NULL"
		}), m.Name.SQL())
	}
	return typed
}

// loadValues fills a table that ends with the transaction.
func (t transaction) loadValues(ctx context.Context, m rds.ValueMatch) error {
	if !slices.ContainsFunc(m.Values, func(v rds.ColumnValues) bool { return v.Subjects == nil }) {
		return nil
	}
	var rows [][]any
	for place, v := range m.Values {
		for _, value := range v.Values {
			rows = append(rows, []any{place, value})
		}
	}
	if _, err := t.conn.Exec(ctx, "CREATE TEMPORARY TABLE "+valuesTable+" (retention_place integer, retention_value text) ON COMMIT DROP"); err != nil {
		return err
	}
	if _, err := t.conn.CopyFrom(ctx, pgx.Identifier{"pg_temp", "retention_values"}, []string{"retention_place", "retention_value"}, pgx.CopyFromRows(rows)); err != nil {
		return err
	}
	_, err := t.conn.Exec(ctx, "ANALYZE "+valuesTable)
	return err
}

// withValues reads in a transaction that is rolled back.
func (s source) withValues(ctx context.Context, m rds.ValueMatch, read func(transaction) error) error {
	t, err := s.beginPlain(ctx)
	if err != nil {
		return err
	}
	defer t.Rollback(ctx)
	if err := t.loadValues(ctx, m); err != nil {
		return withoutValues(err)
	}
	return withoutValues(read(t))
}

func (s source) CountMatches(ctx context.Context, m rds.ValueMatch) (rds.MatchCount, error) {
	var all, unspared, free int64
	err := s.withValues(ctx, m, func(transaction) error { return s.conn.QueryRow(ctx, match(m).count()).Scan(&all, &unspared, &free) })
	return rds.MatchCount{Free: free, Spared: all - unspared, Referred: unspared - free}, err
}

func (s source) ReadMatches(ctx context.Context, m rds.ValueMatch, receive rowfile.Receiver) error {
	return s.withValues(ctx, m, func(transaction) error {
		_, err := s.conn.PgConn().CopyTo(ctx, receive, copyOut("SELECT %s FROM %s WHERE %s", match(m).rows().values(), m.Name.SQL(), match(m).sql()))
		return err
	})
}

func (s source) MatchFile(ctx context.Context, m rds.ValueMatch, file *rowfile.File, receive rowfile.Receiver) error {
	return s.withValues(ctx, m, func(t transaction) error {
		if err := t.Stage(ctx, file); err != nil {
			return err
		}
		_, err := s.conn.PgConn().CopyTo(ctx, receive, match(m).staged(file.Columns))
		return err
	})
}

func (t transaction) DeleteMatches(ctx context.Context, m rds.ValueMatch, limit int64) (int64, error) {
	if err := t.loadValues(ctx, m); err != nil {
		return 0, withoutValues(err)
	}
	var partitions []uint32
	var addresses []pgtype.TID
	choose := "SELECT array_agg(tableoid), array_agg(ctid) FROM (" + match(m).choose(limit) + ") AS chosen"
	if err := t.conn.QueryRow(ctx, choose).Scan(&partitions, &addresses); err != nil {
		return 0, withoutValues(err)
	}
	if len(addresses) == 0 { // A statement's trigger would fire even so.
		return 0, nil
	}
	deleted, err := t.conn.Exec(ctx, match(m).deleteChosen(), partitions, addresses)
	return deleted.RowsAffected(), withoutValues(err)
}

// valuelessClasses are those of the errors that name only objects: constraints, transactions, rights, resources, locks and interruptions.
var valuelessClasses = []string{constraintViolationClass, "25", "40", "42", "53", "55", "57"}

// withoutValues keeps only the code of any other error, since a failed cast quotes its value and a trigger may quote its row.
func withoutValues(err error) error {
	fault, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer || fault.Routine != "exec_stmt_raise" && slices.Contains(valuelessClasses, fault.Code[:2]) {
		return classify(err)
	}
	return fmt.Errorf("the database failed with SQLSTATE %s, and its message is left out as it may quote a value: look for it in the server's log", fault.Code)
}
