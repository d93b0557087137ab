package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/redshift/dialect"
	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

// keyKind is a constraint's type in PG_CONSTRAINT.
type keyKind string

const (
	primaryKey keyKind = "p"
	uniqueKey  keyKind = "u"
	foreignKey keyKind = "f"
)

// key is a constraint. Redshift records it and never enforces it.
type key struct {
	name              string
	kind              keyKind
	columns           []string
	referenced        dialect.Name
	referencedColumns []string
}

func startsConstraint(t syntax.Token) bool {
	return t.Is("constraint", "primary", "unique", "foreign", "check")
}

func (st *statement) tableConstraint(c *syntax.Cursor, l *layout) {
	var name string
	if c.Accept("constraint") {
		name = st.Identifier(c)
	}
	switch c.Expect("primary key", "unique", "foreign key", "check") {
	case "check":
		c.Fail(errors.New("CHECK constraints are not supported"))
	case "primary key":
		l.primaryKey = st.keyColumns(c)
		l.addKey(key{name: name, kind: primaryKey, columns: l.primaryKey})
	case "unique":
		l.addKey(key{name: name, kind: uniqueKey, columns: st.keyColumns(c)})
	case "foreign key":
		columns := st.keyColumns(c)
		c.Expect("references")
		l.addKey(st.reference(c, name, columns))
	}
}

func (st *statement) keyColumns(c *syntax.Cursor) (columns []string) {
	c.Each(func(item *syntax.Cursor) { columns = append(columns, st.Identifier(item)) })
	return columns
}

// reference consumes what follows REFERENCES.
func (st *statement) reference(c *syntax.Cursor, name string, columns []string) key {
	return key{name: name, kind: foreignKey, columns: columns, referenced: st.Relation(c), referencedColumns: st.Identifiers(c)}
}

func (l *layout) addKey(k key) {
	suffix := "pkey"
	if k.kind != primaryKey {
		suffix = strings.Join(k.columns, "_") + map[keyKind]string{uniqueKey: "_key", foreignKey: "_fkey"}[k.kind]
	}
	insert := fmt.Sprintf("INSERT INTO pg_redshift.table_key VALUES (DEFAULT, %s, %s, '%s', %s",
		regclass(l.table), dialect.Literal(cmp.Or(k.name, l.table.Table+"_"+suffix)), k.kind, columnNumbers(l.table, k.columns))
	if k.kind != foreignKey {
		l.records = append(l.records, insert+")")
		return
	}
	referenced := fmt.Sprintf("(SELECT columns FROM pg_redshift.table_key WHERE relation = %s AND kind = 'p')", regclass(k.referenced))
	if k.referencedColumns != nil {
		referenced = columnNumbers(k.referenced, k.referencedColumns)
	}
	l.foreignKeys = append(l.foreignKeys, fmt.Sprintf("%s, %s, %s)", insert, regclass(k.referenced), referenced))
}

func (l *layout) dropKey(name string) {
	l.record("DELETE FROM pg_redshift.table_key WHERE relation = %[1]s AND name = %[2]s", dialect.Literal(name))
}

func columnNumbers(table dialect.Name, columns []string) string {
	number := func(column string) string {
		return fmt.Sprintf("pg_redshift.column_number(%s, %s)", regclass(table), dialect.Literal(column))
	}
	return "ARRAY[" + strings.Join(lists.Map(columns, number), ", ") + "]"
}

// refuseReferenced fails a DROP of tables to which a foreign key of another table refers.
func (st *statement) refuseReferenced(ctx context.Context, tables []string) {
	for _, row := range st.readCatalog(ctx, `WITH dropped AS (SELECT to_regclass(name)::oid AS id FROM string_to_table($1, chr(10)) AS name)
		SELECT confrelid::regclass FROM pg_redshift.pg_constraint
		WHERE confrelid IN (TABLE dropped) AND NOT EXISTS (SELECT FROM dropped WHERE id = conrelid)`, strings.Join(tables, "\n")) {
		st.Fail(fmt.Errorf("cannot drop table %s because other objects depend on it", row[0]))
	}
}
