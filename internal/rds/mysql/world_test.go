package mysql

import (
	"context"
	"testing"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// newSource gives a superuser's source on a database of the test's own.
func newSource(t *testing.T, setUp ...string) (source, *sandboxtest.Database) {
	t.Helper()
	db := sandboxtest.NewMySQL(t, "")
	db.Exec(setUp...)
	return openAs(t, db, db.User), db
}

func openAs(t *testing.T, db *sandboxtest.Database, user string) source {
	t.Helper()
	s, err := open(t.Context(), func(context.Context) (rds.Login, error) {
		return rds.Login{Host: db.Host, Name: db.Name, User: user}, nil
	})
	check.NoError(t, err)
	t.Cleanup(s.conn.close)
	return s
}

// table names one in the source's own database.
func (s source) table(name sqlname.Identifier) sqlname.Relation {
	return sqlname.Relation{Schema: s.conn.database, Name: name}
}
