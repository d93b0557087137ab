package rds

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// loginRemedy is text and not a blamed argument, since a refresh must fail on a database that it cannot reach.
func loginRemedy(err error) string {
	const unknownDatabase, badLoginClass = "3D000", "28"
	switch refusal, answered := errors.AsType[*pgconn.PgError](err); {
	case answered && refusal.Code == unknownDatabase:
		return "Check name in the database block"
	case answered && strings.HasPrefix(refusal.Code, badLoginClass):
		return "Check user in the database block, and its login: iam_auth, secret_arn or PGPASSWORD"
	}
	return "Check host, port and ssl_mode in the database block, and that the server takes connections from this machine"
}
