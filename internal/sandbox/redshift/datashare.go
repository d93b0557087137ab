package redshift

import (
	"context"
	"fmt"

	"terraform-provider-retention/internal/sandbox/redshift/dialect"
)

// A datashare here is only its producer's record of what is shared. Nothing consumes it.

func (st *statement) createDatashare(ctx context.Context) error {
	st.requireSuperuser(ctx)
	return st.exec(ctx, fmt.Sprintf("INSERT INTO pg_redshift.datashare VALUES (%s, current_user)", dialect.Literal(st.identifier())))
}

func (st *statement) datashare(ctx context.Context) string {
	name := st.identifier()
	st.requireSuperuser(ctx)
	st.require(ctx, fmt.Sprintf("datashare %q does not exist", name), "$1 IN (SELECT name FROM pg_redshift.datashare)", name)
	return name
}

func (st *statement) dropDatashare(ctx context.Context) error {
	return st.exec(ctx, "DELETE FROM pg_redshift.datashare WHERE name = "+dialect.Literal(st.datashare(ctx)))
}

func (st *statement) alterDatashare(ctx context.Context) error {
	share := st.datashare(ctx)
	if st.Accept("set includenew") {
		st.Accept("=")
		include := st.Expect("true", "false")
		st.Expect("for schema")
		return st.exec(ctx, fmt.Sprintf("UPDATE pg_redshift.datashare_object SET include_new = %s WHERE (share, object) = (%s, %s::regnamespace)",
			include, dialect.Literal(share), dialect.Literal(dialect.Quote(st.identifier()))))
	}
	change := "INSERT INTO pg_redshift.datashare_object VALUES (%s, %s) ON CONFLICT DO NOTHING"
	if st.Expect("add", "remove") == "remove" {
		change = "DELETE FROM pg_redshift.datashare_object WHERE (share, object) = (%s, %s)"
	}
	isSchema := st.Expect("schema", "table") == "schema"
	return st.exec(ctx, st.list(func() string {
		if isSchema {
			return fmt.Sprintf(change, dialect.Literal(share), dialect.Literal(dialect.Quote(st.identifier()))+"::regnamespace")
		}
		table := st.lookUp(ctx, st.ownRelation())
		st.require(ctx, fmt.Sprintf("schema %q must be added to the datashare before its tables", table.Schema),
			"($1, to_regnamespace($2)::oid) IN (SELECT share, object FROM pg_redshift.datashare_object)", share, dialect.Quote(table.Schema))
		return fmt.Sprintf(change, dialect.Literal(share), dialect.Literal(table.SQL())+"::regclass")
	})...)
}

// shareNew adds a new table to each datashare that includes whatever is created in its schema.
func shareNew(table dialect.Name) string {
	return fmt.Sprintf(`INSERT INTO pg_redshift.datashare_object SELECT share, c.oid FROM pg_redshift.datashare_object
		JOIN pg_class c ON relnamespace = object WHERE include_new AND c.oid = %s ON CONFLICT DO NOTHING`, regclass(table))
}
