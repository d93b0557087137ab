package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/rds"
)

func isWrongPassword(err error) bool {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	return answered && refusal.Code == invalidPassword
}

// setOriginalRole does nothing for a user who is no member of the role, or who owns a ledger that the role could not use.
const setOriginalRole = `SELECT set_config('role', rolname, false) FROM pg_roles
WHERE rolname = $1 AND pg_has_role(oid, 'USAGE') AND NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'retention' AND tableowner = session_user)`

// actAsOriginal has the clone of a rotated user act as that user, so that the tables which it makes belong to the original.
// Rotation makes the clone a member of the original, and so both can then use them.
func actAsOriginal(ctx context.Context, conn *pgx.Conn, login rds.Login) error {
	original, isClone := strings.CutSuffix(login.User, rds.CloneSuffix)
	if !login.FromSecret || !isClone {
		return nil
	}
	if _, err := conn.Exec(ctx, setOriginalRole, original); err != nil {
		return fmt.Errorf("acting as %s, with whom the secret's user alternates: %w", original, err)
	}
	return nil
}
