package mysql

import (
	"errors"
	"slices"

	client "github.com/go-sql-driver/mysql"

	"terraform-provider-retention/internal/rds"
)

// code is the number of a server's error.
type code uint16

const (
	databaseAccessDenied code = 1044
	accessDenied         code = 1045
	unknownDatabase      code = 1049
	duplicateEntry       code = 1062
	unknownTable         code = 1109
	tableAccessDenied    code = 1142
	columnAccessDenied   code = 1143
	noSuchTable          code = 1146
	lockWaitTimeout      code = 1205
	deadlock             code = 1213
	privilegeNeeded      code = 1227
	mixedCollations      code = 1267
	rowIsReferenced      code = 1451
	noReferencedRow      code = 1452
	// The server gives these two instead to a user who may not see the other table.
	noHiddenReferencedRow   code = 1216
	rowIsReferencedByHidden code = 1217
)

func isCode(err error, codes ...code) bool {
	fault, fromServer := errors.AsType[*client.MySQLError](err)
	return fromServer && slices.Contains(codes, code(fault.Number))
}

func isDenied(err error) bool {
	return isCode(err, databaseAccessDenied, tableAccessDenied, columnAccessDenied, privilegeNeeded)
}

// classify marks the errors that a purge or a restore tells apart.
func classify(err error) error {
	switch {
	case isCode(err, lockWaitTimeout, deadlock):
		return rds.Classified(err, rds.ErrLocked)
	case isCode(err, rowIsReferenced, noReferencedRow, rowIsReferencedByHidden, noHiddenReferencedRow):
		return rds.Classified(err, rds.ErrReferenced)
	}
	return err
}
