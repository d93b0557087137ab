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

func isUndefinedTable(err error) bool {
	fault, fromServer := errors.AsType[*pgconn.PgError](err)
	return fromServer && fault.Code == undefinedTable
}
