package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/sandbox/redshift/dialect"
)

func (st *statement) grant(ctx context.Context) error {
	if st.Accept("ignore rls to") {
		return st.exec(ctx, "ALTER ROLE "+st.user().SQL()+" BYPASSRLS")
	}
	return st.exec(ctx, st.privilegeChange(ctx, "GRANT", "to"))
}

func (st *statement) revoke(ctx context.Context) error {
	if st.Accept("ignore rls from") {
		return st.exec(ctx, "ALTER ROLE "+st.user().SQL()+" NOBYPASSRLS")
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
		if name := st.identifier(); name != st.Database {
			st.Fail(fmt.Errorf("database %q does not exist", name))
		}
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
		if st.AcceptAny("svv_table_info", "pg_catalog . svv_table_info") != "" {
			return dialect.Shims + ".svv_table_info"
		}
		table := st.lookUp(ctx, st.ownRelation())
		if table.kind == externalTable {
			st.Fail(errors.New("operation not supported on external tables: grant USAGE on the schema"))
		}
		return table.SQL()
	}), ", ")
}
