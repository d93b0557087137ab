// Package mysql is the rds.Source for MySQL and MariaDB. It has all of the SQL and the driver, and takes none of the protocol's decisions.
//
// A relation's schema is a MySQL database. Sessions use standard quoting, so names and literals are written as for any other engine.
package mysql

import (
	"context"

	"terraform-provider-retention/internal/rds"
)

// inspector reads the catalog, inside the connection's transaction if it has one.
type inspector struct{ conn *conn }

type source struct {
	inspector
	login rds.LoginFunc
}

func open(ctx context.Context, login rds.LoginFunc) (source, error) {
	conn, err := connect(ctx, login)
	return source{inspector{conn}, login}, err
}

func (s source) Close(context.Context) { s.conn.close() }

func (s source) IsClosed() bool { return s.conn.isClosed() }
