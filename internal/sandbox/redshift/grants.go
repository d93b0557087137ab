package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/sandbox/redshift/dialect"
)

var scopedKinds = []string{"select for tables in", "usage for schemas in"}

func (st *statement) grant(ctx context.Context) error {
	if st.Accept("ignore rls to") {
		return st.exec(ctx, "ALTER ROLE "+st.user().SQL()+" BYPASSRLS")
	}
	if kind := st.AcceptAny(scopedKinds...); kind != "" {
		return st.exec(ctx, "INSERT INTO pg_redshift.scoped_permission VALUES "+st.scopedPermission(ctx, kind, "to"))
	}
	return st.exec(ctx, st.privilegeChange(ctx, "GRANT", "to"))
}

// scopedPermission consumes what follows GRANT or REVOKE, and gives the values of its row in scoped_permission.
// The row is only for the system views. It lets no one read.
func (st *statement) scopedPermission(ctx context.Context, kind, preposition string) string {
	st.requireSuperuser(ctx)
	words := strings.Fields(strings.ToUpper(kind))
	privilege, scope := words[0], words[2]
	schema := "0"
	if scope == "TABLES" && st.Accept("schema") {
		schema = dialect.Literal(dialect.Quote(st.identifier())) + "::regnamespace"
	} else {
		st.Expect("database")
		st.ownDatabase()
	}
	st.Expect(preposition)
	if st.Peek().Is("group", "public") {
		st.Reject()
	}
	return fmt.Sprintf("('%s', '%s', %s, %s)", privilege, scope, schema, st.granteeID())
}

// ownDatabase consumes the name of the session's database.
func (st *statement) ownDatabase() {
	if name := st.identifier(); name != st.Database {
		st.Fail(fmt.Errorf("database %q does not exist", name))
	}
}

func (st *statement) revoke(ctx context.Context) error {
	if st.Accept("ignore rls from") {
		return st.exec(ctx, "ALTER ROLE "+st.user().SQL()+" NOBYPASSRLS")
	}
	if kind := st.AcceptAny(scopedKinds...); kind != "" {
		return st.exec(ctx, "DELETE FROM pg_redshift.scoped_permission WHERE (privilege, scope, schema, grantee) = "+st.scopedPermission(ctx, kind, "from"))
	}
	return st.exec(ctx, st.privilegeChange(ctx, "REVOKE "+st.AcceptAny("grant option for"), "from"))
}

func (st *statement) alterDefaultPrivileges(ctx context.Context) error {
	alter := "ALTER DEFAULT PRIVILEGES"
	if st.Accept("for user") {
		alter += " FOR ROLE " + st.users()
	}
	if st.Accept("in schema") {
		alter += " IN SCHEMA " + st.schemas()
	}
	if st.Expect("grant", "revoke") == "grant" {
		return st.exec(ctx, alter+" "+st.privilegeChange(ctx, "GRANT", "to"))
	}
	return st.exec(ctx, alter+" "+st.privilegeChange(ctx, "REVOKE", "from"))
}

func (st *statement) schemas() string {
	return strings.Join(st.list(func() string { return dialect.Quote(st.identifier()) }), ", ")
}

// privilegeChange consumes what follows GRANT or REVOKE.
func (st *statement) privilegeChange(ctx context.Context, verb, preposition string) string {
	var what string
	if st.Peek().Is("role") {
		what = strings.Join(st.list(func() string {
			st.Expect("role")
			return st.principal(rolePrefix).SQL()
		}), ", ")
	} else {
		privileges := st.list(func() string {
			return st.Expect("select", "insert", "update", "delete", "references", "trigger", "truncate", "usage", "create",
				"temporary", "temp", "all privileges", "all") + dialect.QuoteAll(st.Identifiers(st.Cursor))
		})
		st.Expect("on")
		what = strings.Join(privileges, ", ") + " ON " + st.securable(ctx, privileges)
	}
	st.Expect(preposition)
	grantees := st.list(func() string { return st.grantee().SQL() })
	return fmt.Sprintf("%s %s %s %s %s", verb, what, preposition, strings.Join(grantees, ", "),
		st.AcceptAny("with grant option", "with admin option", "restrict", "cascade"))
}

func (st *statement) securable(ctx context.Context, privileges []string) string {
	switch st.AcceptAny("database", "schema", "all tables in schema", "tables", "table") {
	case "database":
		st.ownDatabase()
		return "DATABASE " + st.database.physical
	case "schema":
		return "SCHEMA " + strings.Join(st.list(func() string {
			schema := st.identifier()
			if st.glueDatabase(ctx, schema) != "" {
				st.refuseInTransaction("GRANT or REVOKE on an external schema")
				if slices.Contains(privileges, "create") {
					st.Fail(errors.New("CREATE cannot be granted on an external schema: change its owner instead"))
				}
			}
			return dialect.Quote(schema)
		}), ", ")
	case "all tables in schema":
		return "ALL TABLES IN SCHEMA " + st.schemas()
	case "tables":
		return "TABLES"
	}
	return "TABLE " + strings.Join(st.list(func() string {
		for _, view := range []string{"svv_table_info", "stl_vacuum"} { // Only superusers can read these without a grant.
			if st.AcceptAny(view, "pg_catalog . "+view) != "" {
				return dialect.Shims + "." + view
			}
		}
		table := st.lookUp(ctx, st.ownRelation())
		if table.kind == externalTable {
			st.Fail(errors.New("operation not supported on external tables: grant USAGE on the schema"))
		}
		return table.SQL()
	}), ", ")
}
