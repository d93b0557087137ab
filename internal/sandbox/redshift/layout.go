package redshift

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/sandbox/redshift/dialect"
)

var encodings = strings.Fields("raw az64 bytedict delta delta32k lzo mostly8 mostly16 mostly32 runlength text255 text32k zstd")

// The distribution styles, as PG_CLASS_INFO numbers them.
const (
	distEven, distKey, distAll, distAuto   = 0, 1, 8, 9
	distAutoAll, distAutoEven, distAutoKey = 10, 11, 12
)

// layout gathers the statements that record a table's distribution, sort key, encodings and constraints.
// These change no result: they show in the catalog, and decide whether APPEND and DROP succeed.
type layout struct {
	table      dialect.Name
	unrecorded bool // the table is temporary, or exists already
	primaryKey []string
	records    []string
	// foreignKeys come last, since one may refer to a key of the same table.
	foreignKeys []string
}

func regclass(table dialect.Name) string { return dialect.Literal(table.SQL()) + "::regclass" }

// record adds a statement, in which %[1]s is the table.
func (l *layout) record(format string, args ...any) {
	l.records = append(l.records, fmt.Sprintf(format, append([]any{regclass(l.table)}, args...)...))
}

// after gives statements followed by the records.
func (l *layout) after(statements ...string) []string {
	if l.unrecorded {
		return statements
	}
	return append(append(statements, l.records...), l.foreignKeys...)
}

func (l *layout) setColumn(column, attribute, value string) {
	l.record(`INSERT INTO pg_redshift.column_layout (relation, name, %[3]s) SELECT %[1]s, %[2]s, %[4]s WHERE pg_redshift.column_number(%[1]s, %[2]s) > 0
		ON CONFLICT (relation, name) DO UPDATE SET %[3]s = excluded.%[3]s`, dialect.Literal(column), attribute, value)
}

func (l *layout) encode(column, encoding string) {
	l.setColumn(column, "encoding", dialect.Literal(encoding))
}

func (l *layout) distribute(declared, effective int) {
	l.record("UPDATE pg_redshift.column_layout SET distkey = false WHERE relation = %[1]s")
	l.record(`INSERT INTO pg_redshift.distribution VALUES (%[1]s, %[2]d, %[3]d)
		ON CONFLICT (relation) DO UPDATE SET declared = %[2]d, effective = %[3]d`, declared, effective)
}

func (l *layout) distributeBy(column string) {
	l.distribute(distKey, distKey)
	l.setColumn(column, "distkey", "true")
}

// sortBy numbers the columns of a key. In an interleaved one the signs alternate.
func (l *layout) sortBy(columns []string, interleaved bool) {
	l.record("UPDATE pg_redshift.column_layout SET sortkey = 0 WHERE relation = %[1]s")
	for i, column := range columns {
		position := i + 1
		if interleaved && i%2 == 0 {
			position = -position
		}
		l.setColumn(column, "sortkey", fmt.Sprint(position))
	}
}

// inherit is LIKE. What Redshift has chosen for an AUTO parent is not handed down, and neither is any constraint.
func (l *layout) inherit(parent dialect.Name) {
	l.record("INSERT INTO pg_redshift.distribution SELECT %[1]s, declared, effective FROM pg_redshift.distribution WHERE relation = %[2]s AND declared <> %[3]d",
		regclass(parent), distAuto)
	l.record(`INSERT INTO pg_redshift.column_layout SELECT %[1]s, name, encoding, distkey AND %[1]s IN (SELECT relation FROM pg_redshift.distribution), sortkey
		FROM pg_redshift.column_layout WHERE relation = %[2]s`, regclass(parent))
}

func (l *layout) renameColumn(from, to string) {
	l.record("UPDATE pg_redshift.column_layout SET name = %[3]s WHERE relation = %[1]s AND name = %[2]s", dialect.Literal(from), dialect.Literal(to))
}

func (l *layout) dropColumn(column string) {
	l.record("DELETE FROM pg_redshift.column_layout WHERE relation = %[1]s AND name = %[2]s", dialect.Literal(column))
	l.record("DELETE FROM pg_redshift.table_key WHERE relation = %[1]s AND columns && ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = %[1]s AND attisdropped)")
}

// tableAttributes consumes what may follow the columns of a new table.
func (st *statement) tableAttributes(l *layout) {
	for more := true; more; {
		more = st.AcceptAny("backup yes", "backup no", "encode auto", "diststyle auto") != "" || st.layoutClause(l)
	}
}

// layoutClause consumes a distribution style or a key, if one comes next.
func (st *statement) layoutClause(l *layout) bool {
	switch clause := st.AcceptAny("diststyle even", "diststyle all", "diststyle key distkey", "diststyle key", "distkey",
		"sortkey auto", "sortkey none", "sortkey", "compound sortkey", "interleaved sortkey"); clause {
	case "":
		return false
	case "diststyle even":
		l.distribute(distEven, distEven)
	case "diststyle all":
		l.distribute(distAll, distAll)
	case "diststyle key distkey", "distkey":
		if columns := st.Identifiers(st.Cursor); columns != nil {
			l.distributeBy(columns[0])
		} else {
			l.distributeBy(st.identifier())
		}
	case "sortkey none":
		l.sortBy(nil, false)
	case "sortkey", "compound sortkey", "interleaved sortkey":
		l.sortBy(st.keyColumns(st.Cursor), clause == "interleaved sortkey")
	}
	return true
}

// alterLayout consumes what follows ALTER TABLE … ALTER, if it is about the layout.
func (st *statement) alterLayout(l *layout) bool {
	switch rest := st.Ahead(); {
	case st.Accept("diststyle auto"): // The table stays as it lies, as a large one does.
		l.record("UPDATE pg_redshift.distribution SET declared = %[2]d, effective = CASE effective WHEN %[3]d THEN %[4]d WHEN %[5]d THEN %[6]d ELSE %[7]d END "+
			"WHERE relation = %[1]s AND declared <> %[2]d", distAuto, distEven, distAutoEven, distKey, distAutoKey, distAutoAll)
	case st.Accept("encode auto"):
	case rest.Index("encode") < len(rest):
		st.Accept("column")
		column, _ := st.identifier(), st.Expect("encode")
		l.encode(column, st.Expect(encodings...))
	default:
		return st.layoutClause(l)
	}
	return true
}

func (st *statement) changeLayout(ctx context.Context, l *layout) error {
	st.requireOwner(ctx, l.table)
	return st.exec(ctx, l.after(takeSnapshot, "LOCK "+l.table.SQL())...)
}

func (st *statement) requireOwner(ctx context.Context, table dialect.Name) {
	st.require(ctx, "must be owner of relation "+table.Table,
		"pg_has_role((SELECT relowner FROM pg_class WHERE oid = $1::regclass), 'USAGE')", table.SQL())
}
