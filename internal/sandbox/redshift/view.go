package redshift

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/sandbox/redshift/dialect"
	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

// backingPrefix begins the name of the table that holds a materialized view's rows.
const backingPrefix = "mv_tbl__"

type viewDefinition struct {
	name        dialect.Name
	columns     []string
	query       syntax.Tokens
	lateBinding bool
}

// readView consumes what follows CREATE VIEW.
func readView(naming dialect.Naming, c *syntax.Cursor) viewDefinition {
	v := viewDefinition{name: naming.Relation(c), columns: naming.Identifiers(c)}
	c.Expect("as")
	v.query = c.Until()
	if end := len(v.query) - 4; end > 0 && c.Over(v.query[end:]).Accept("with no schema binding") {
		v.query, v.lateBinding = v.query[:end], true
	}
	return v
}

func (st *statement) createOrReplaceView(ctx context.Context) error {
	return st.defineView(ctx, "CREATE OR REPLACE VIEW ")
}

func (st *statement) createView(ctx context.Context) error { return st.defineView(ctx, "CREATE VIEW ") }

func (st *statement) defineView(ctx context.Context, create string) error {
	st.params = nil
	v := readView(st.Naming, st.Cursor)
	create += v.name.SQL()
	switch existing := st.lookUp(ctx, v.name); {
	case existing.kind == externalTable:
		st.Fail(fmt.Errorf("cannot create a view in external schema %q", v.name.Schema))
	case existing.kind == boundView && v.lateBinding && strings.Contains(create, "REPLACE"):
		st.Fail(refusal("Cannot replace a normal view with a late binding view"))
	}
	if v.lateBinding {
		// A view without columns carries the name, the owner and the grants.
		return st.exec(ctx, st.checkLateBinding(ctx, v.query), create+" AS SELECT", keepText(v.name, st.text))
	}
	return st.exec(ctx, create+dialect.QuoteAll(v.columns)+" AS "+st.bind(ctx, v.query), keepText(v.name, ""))
}

func (st *statement) bind(ctx context.Context, query syntax.Tokens) string {
	return st.boundPlan().translate(ctx, st.Over(query), (*dialect.Translator).Query)
}

// checkLateBinding checks the schemas that a query names, and returns a statement that checks its syntax.
// Tables and columns are left until the view is read.
func (st *statement) checkLateBinding(ctx context.Context, query syntax.Tokens) string {
	t := &dialect.Translator{Naming: st.Naming, Resolve: func(ref dialect.Reference) (string, error) {
		if ref.Schema == "" {
			return "", refusal("All the relation names inside should be qualified when creating VIEW WITH NO SCHEMA BINDING.")
		}
		st.require(ctx, fmt.Sprintf("schema %q does not exist", ref.Schema), "to_regnamespace($1) IS NOT NULL", dialect.Quote(ref.Schema))
		return ref.SQL(), nil
	}}
	sql := t.Query(st.Over(query))
	if t.Recursive {
		st.Fail(refusal("Recursive CTE is not supported in a late binding view"))
	}
	return "DO " + dialect.Literal("BEGIN RETURN; PERFORM FROM ("+sql+") AS parsed; END")
}

func keepText(view dialect.Name, text string) string {
	return `COMMENT ON RULE "_RETURN" ON ` + view.SQL() + " IS " + dialect.Literal(text)
}

func (st *statement) dropView(ctx context.Context) error {
	ifExists := st.AcceptAny("if exists")
	views := st.list(func() string { return st.ownRelation().SQL() })
	return st.exec(ctx, "DROP VIEW "+ifExists+" "+strings.Join(views, ", ")+" "+st.AcceptAny("cascade", "restrict"))
}

func backingTable(view dialect.Name) string {
	return dialect.Name{Schema: view.Schema, Table: backingPrefix + view.Table + "__0"}.SQL()
}

func (st *statement) createMaterializedView(ctx context.Context) error {
	st.params = nil
	name := st.ownRelation()
	st.tableAttributes(&layout{})
	st.AcceptAny("auto refresh yes", "auto refresh no")
	st.Expect("as")
	return st.exec(ctx,
		"CREATE MATERIALIZED VIEW "+backingTable(name)+" AS "+st.bind(ctx, st.Until()),
		"CREATE VIEW "+name.SQL()+" AS SELECT * FROM "+backingTable(name),
		keepText(name, st.text))
}

func (st *statement) refreshMaterializedView(ctx context.Context) error {
	return st.exec(ctx, "REFRESH MATERIALIZED VIEW "+backingTable(st.ownRelation()))
}

func (st *statement) dropMaterializedView(ctx context.Context) error {
	ifExists := st.AcceptAny("if exists")
	name := st.ownRelation()
	return st.exec(ctx,
		"DROP VIEW "+ifExists+" "+name.SQL()+" "+st.AcceptAny("cascade", "restrict"),
		"DROP MATERIALIZED VIEW "+ifExists+" "+backingTable(name))
}
