package redshift

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	cancelled        = "Query cancelled on user's request"
	lockNotAvailable = "55P03"
)

// wordings replaces PostgreSQL's messages, by SQLSTATE.
var wordings = map[string]string{
	"40001": "1023\n  Detail: Serializable isolation violation on table, the transaction conflicts with a concurrent one",
	"428C9": "cannot set an identity column to a value",
	"57014": cancelled,
}

var phrasings = strings.NewReplacer(
	"pg_redshift.", "",
	"jsonb", "super",
	"permission denied for table", "permission denied for relation",
	"permission denied for view", "permission denied for relation",
	"must be owner of table", "must be owner of relation",
	"numeric field overflow", "Numeric data overflow (result precision)",
	"bigint out of range", "Integer overflow: bigint out of range",
	"cannot drop columns from view", "cannot change number of columns in view",
	"duplicate key value violates", "duplicate key violates",
)

// refusal is an error in Redshift's own words, capitals and all.
type refusal string

func (r refusal) Error() string { return string(r) }

// sqlError is a failed statement, as Redshift would report it.
type sqlError struct {
	message string
	cause   error
}

func (e sqlError) Error() string { return "ERROR: " + e.message }
func (e sqlError) Unwrap() error { return e.cause }

func reword(err error) error {
	pg, fromPostgres := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return sqlError{cancelled, err}
	case !fromPostgres:
		return sqlError{strings.TrimPrefix(err.Error(), "ERROR: "), err}
	case pg.Code == "23502":
		return sqlError{"Cannot insert a NULL value into column " + pg.ColumnName, err}
	case wordings[pg.Code] != "":
		return sqlError{wordings[pg.Code], err}
	}
	return sqlError{phrasings.Replace(pg.Message), err}
}

func hasCode(err error, code string) bool {
	pg, fromPostgres := errors.AsType[*pgconn.PgError](err)
	return fromPostgres && pg.Code == code
}
