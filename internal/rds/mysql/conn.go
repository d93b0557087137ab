package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
)

// conn is one session. It is never replaced, since another would have neither its settings nor its locks.
//
// After an error MySQL goes on with the transaction, having undone only the statement or, after a deadlock, with no transaction at all.
// So conn refuses every statement from then until the rollback, and half of a purge is never committed.
type conn struct {
	pool    *sql.DB
	session *sql.Conn
	server
	// login opens another session.
	login rds.LoginFunc

	isInTransaction bool
	// failure is the first error of the transaction.
	failure error
	// hasOwnSettings is set while the transaction has changed one of the usualSettings.
	hasOwnSettings bool
	work           work
	// checkedTables are those whose JSON documents readBulk has the server check.
	checkedTables []sqlname.Relation
}

// server is what a session learns when it starts.
type server struct {
	isMariaDB bool
	// database is the session's own, which has the ledger.
	database     sqlname.Identifier
	replicaHosts []string
}

// run is the way of every statement to the server.
func (c *conn) run(send func() error) error {
	if c.failure != nil {
		return fmt.Errorf("the transaction has failed: %w", c.failure)
	}
	err := classify(send())
	if c.isInTransaction {
		c.failure = err
	}
	return err
}

// exec gives the number of rows that a statement changed.
func (c *conn) exec(ctx context.Context, statement string, args ...any) (affected int64, err error) {
	err = c.run(func() error {
		result, err := c.session.ExecContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		affected, err = result.RowsAffected()
		return err
	})
	return affected, err
}

// each scans every row of a query into the same fields, and calls receive, which may not use the connection.
func (c *conn) each(ctx context.Context, query string, args, fields []any, receive func() error) error {
	return c.run(func() error {
		rows, err := c.session.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := rows.Scan(fields...); err != nil {
				return err
			}
			if err := receive(); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// scan reads a query that has at most one row. With none it gives sql.ErrNoRows, and the transaction goes on.
func (c *conn) scan(ctx context.Context, query string, args []any, fields ...any) error {
	found := false
	err := c.each(ctx, query, args, fields, func() error {
		found = true
		return nil
	})
	if err == nil && !found {
		return sql.ErrNoRows
	}
	return err
}

// collect reads a query of one column.
func collect[T any](ctx context.Context, c *conn, query string, args ...any) ([]T, error) {
	var all []T
	var value T
	err := c.each(ctx, query, args, []any{&value}, func() error {
		all = append(all, value)
		return nil
	})
	return all, err
}

// stream sends the driver's own values, which are valid only during the call.
// It always prepares the query, since the text protocol prints a FLOAT with six digits.
func (c *conn) stream(ctx context.Context, query string, args []any, receive func([]driver.Value) error) error {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return err
		}
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	return c.run(func() error {
		return c.session.Raw(func(session any) error {
			statement, err := session.(driver.ConnPrepareContext).PrepareContext(ctx, query)
			if err != nil {
				return err
			}
			defer statement.Close()
			rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, named)
			if err != nil {
				return err
			}
			defer rows.Close()
			return sendRows(rows, receive)
		})
	})
}

func sendRows(rows driver.Rows, receive func([]driver.Value) error) error {
	values := make([]driver.Value, len(rows.Columns()))
	for {
		err := rows.Next(values)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := receive(values); err != nil {
			return err
		}
	}
}

func (c *conn) isClosed() bool {
	isValid := false
	_ = c.session.Raw(func(session any) error { // It fails only if the session is closed.
		isValid = session.(driver.Validator).IsValid()
		return nil
	})
	return !isValid
}

// close has nothing to report: the server rolls back what was not committed, and frees the session's locks.
func (c *conn) close() {
	_ = c.session.Close()
	_ = c.pool.Close()
}
