package postgres

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/rds"
)

// PostgreSQL's error codes.
const (
	lockNotAvailable      = "55P03"
	deadlockDetected      = "40P01"
	foreignKeyViolation   = "23503"
	undefinedTable        = "42P01"
	undefinedFunction     = "42883"
	undefinedObject       = "42704"
	insufficientPrivilege = "42501"
	invalidPassword       = "28P01"
	invalidSchemaName     = "3F000"
	queryCanceled         = "57014"
	dependentObjectsExist = "2BP01"

	dataExceptionClass       = "22"
	constraintViolationClass = "23"
)

// classify marks the errors that a purge or a restore tells apart.
func classify(err error) error {
	fault, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		return err
	}
	switch fault.Code {
	case lockNotAvailable, deadlockDetected:
		return rds.Classified(err, rds.ErrLocked)
	case foreignKeyViolation:
		return rds.Classified(err, rds.ErrReferenced)
	}
	return err
}

// codeOf is empty for an error that is not the server's.
func codeOf(err error) string {
	if fault, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		return fault.Code
	}
	return ""
}

func isUndefinedTable(err error) bool { return codeOf(err) == undefinedTable }
