package postgres

import (
	"cmp"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/rds"
)

// parseLogin checks the server's certificate, unless a mode was chosen or the server is on this machine.
// The host is taken from the driver, as it may come from PGHOST or a service file.
func parseLogin(login rds.Login) (*pgx.ConnConfig, error) {
	if login.RootCerts != "" {
		login.SSLMode = cmp.Or(login.SSLMode, rds.SSLVerifyFull)
	}
	config, err := pgx.ParseConfig(connectionString(login))
	if err != nil {
		return nil, err
	}
	if login.SSLMode != "" || os.Getenv("PGSSLMODE") != "" || staysOnThisMachine(config) {
		return config, nil
	}
	login.SSLMode = rds.SSLVerifyFull
	return pgx.ParseConfig(connectionString(login))
}

func staysOnThisMachine(config *pgx.ConnConfig) bool {
	isRemote := func(f *pgconn.FallbackConfig) bool { return !rds.IsLocal(f.Host) }
	return rds.IsLocal(config.Host) && !slices.ContainsFunc(config.Fallbacks, isRemote)
}
