package postgres

import (
	"bufio"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
)

// oldestServer is the first release that scans a range of row addresses.
const oldestServer = 14

// readAheadBytes replaces the driver's 8 KiB, which costs a COPY a system call for every few dozen rows.
const readAheadBytes = 128 << 10

// sessionSettings make every value print in one way that reads back exactly, whatever the database's defaults are.
// With row_security off, a statement that a policy would filter fails. A commit must be on disk before S3 hears of it.
// RDS has no superuser, so each is a setting that any user may change. PostgreSQL has transaction_timeout from release 17.
const sessionSettings = `SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; SET search_path = '';
SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3;
SET bytea_output = 'hex'; SET lc_monetary = 'C'; SET xmloption = 'content'; SET array_nulls = on; SET quote_all_identifiers = off;
SET row_security = off; SET default_transaction_isolation = 'read committed'; SET jit = off;
SET statement_timeout = 0; SET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = '5min'; SET tcp_keepalives_idle = 60;
SELECT set_config('transaction_timeout', '0', false) WHERE current_setting('transaction_timeout', true) <> '0';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

func connect(ctx context.Context, newLogin rds.LoginFunc) (*pgx.Conn, error) {
	return rds.Connect(ctx, newLogin, logIn, isWrongPassword)
}

func logIn(ctx context.Context, login rds.Login) (*pgx.Conn, error) {
	config, err := configure(ctx, login)
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := actAsOriginal(ctx, conn, login); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

func dial(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if rds.IsUntrusted(err) {
		return nil, rds.Untrusted(err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n\n%s", err, loginRemedy(err)) // The error names the user, the database and the host.
	}
	if err := prepareSession(ctx, conn); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

func prepareSession(ctx context.Context, conn *pgx.Conn) error {
	var major int
	version := conn.PgConn().ParameterStatus("server_version")
	_, err := fmt.Sscanf(version, "%d", &major)
	if err != nil || major < oldestServer {
		return report.InputErrorf("database", "the server is PostgreSQL %s, and archiving needs %d or later", version, oldestServer)
	}
	_, err = conn.Exec(ctx, sessionSettings)
	return err
}

func configure(ctx context.Context, login rds.Login) (*pgx.ConnConfig, error) {
	if login.FromSecret && cmp.Or(login.Host, os.Getenv("PGHOST"), os.Getenv("PGSERVICE")) == "" {
		return nil, rds.NoHostInSecret()
	}
	config, err := parseLogin(login)
	if err != nil {
		return nil, fmt.Errorf("reading the database's settings: %w", err)
	}
	if login.RootCerts != "" && config.TLSConfig != nil {
		config.TLSConfig.RootCAs = x509.NewCertPool()
		config.TLSConfig.RootCAs.AppendCertsFromPEM([]byte(login.RootCerts))
	}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readAheadBytes), w)
	}
	config.Password = cmp.Or(login.Password, config.Password)
	if login.SignToken != nil {
		config.Password, err = login.SignToken(ctx, config.Host, int(config.Port), config.User)
		if err != nil {
			return nil, err
		}
	}
	return config, nil
}

var settingEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// connectionString leaves out the password, since the driver's errors may quote the string.
func connectionString(login rds.Login) string {
	settings := "application_name=terraform-provider-retention connect_timeout=30"
	for _, setting := range []struct{ key, value string }{
		{"host", login.Host}, {"port", login.Port}, {"dbname", login.Name}, {"user", login.User}, {"sslmode", string(login.SSLMode)},
	} {
		if setting.value != "" {
			settings += " " + setting.key + "='" + settingEscapes.Replace(setting.value) + "'"
		}
	}
	return settings
}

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

// disconnect has nothing to report: the server rolls back what was not committed, and frees the session's locks.
func disconnect(ctx context.Context, conn *pgx.Conn) { _ = conn.Close(ctx) }
