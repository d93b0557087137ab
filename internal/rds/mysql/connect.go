package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	client "github.com/go-sql-driver/mysql"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
)

const loginTimeout = 30 * time.Second

// sessionSettings make every statement mean one thing, whatever the server's defaults are. Any user may change each of them.
// With no character set for results, text arrives as the bytes that are stored.
const sessionSettings = `SET NAMES utf8mb4 COLLATE utf8mb4_bin, character_set_results = NULL, time_zone = '+00:00',
sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION',
autocommit = 1, completion_type = 'NO_CHAIN', unique_checks = 1, sql_quote_show_create = 1, sql_auto_is_null = 0,
sql_safe_updates = 0, sql_select_limit = 18446744073709551615, sql_big_selects = 1, net_write_timeout = 600,
sort_buffer_size = 8388608, max_sort_length = 65536, ` + usualSettings

// A comment with a version is run only by that release of MySQL or a later one.
const (
	mysqlSettings   = ", max_execution_time = 0, cte_max_recursion_depth = 4294967295, information_schema_stats_expiry = 0 /*!80030 , show_gipk_in_create_table_and_information_schema = ON */"
	mariaDBSettings = ", max_statement_time = 0, query_cache_type = OFF, max_recursive_iterations = 4294967295"
)

// readCommitted locks no gaps, and so holds up no insert.
const readCommitted = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"

func connect(ctx context.Context, newLogin rds.LoginFunc) (*conn, error) {
	c, err := rds.Connect(ctx, newLogin, logIn, func(err error) bool { return isCode(err, accessDenied) })
	if err != nil {
		return nil, err
	}
	c.login = newLogin
	return c, nil
}

func logIn(ctx context.Context, login rds.Login) (*conn, error) {
	config, err := configure(ctx, login)
	if err != nil {
		return nil, err
	}
	c, err := dial(ctx, config)
	if rds.IsUntrusted(err) {
		return nil, rds.Untrusted(err)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to database %s at %s as %s: %w\n\n%s", config.DBName, config.Addr, config.User, err, loginRemedy(err))
	}
	c.replicaHosts = login.ReplicaHosts
	if err := c.prepareSession(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func dial(ctx context.Context, config *client.Config) (*conn, error) {
	connector, err := client.NewConnector(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	pool := sql.OpenDB(connector)
	session, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &conn{pool: pool, session: session}, nil
}

func (c *conn) prepareSession(ctx context.Context) error {
	var version string
	if err := c.scan(ctx, "SELECT VERSION()", nil, &version); err != nil {
		return err
	}
	c.isMariaDB = strings.Contains(version, "MariaDB")
	if err := checkVersion(version, c.isMariaDB); err != nil {
		return err
	}
	settings := sessionSettings + mysqlSettings
	if c.isMariaDB {
		settings = sessionSettings + mariaDBSettings
	}
	for _, statement := range []string{settings, readCommitted} {
		if _, err := c.exec(ctx, statement); err != nil {
			return fmt.Errorf("setting up the session: %w", err)
		}
	}
	return c.scan(ctx, "SELECT DATABASE()", nil, &c.database)
}

func checkVersion(version string, isMariaDB bool) error {
	oldest := []int{8, 0, 17} // It is the first with a CAST to DOUBLE, which a restore needs.
	if isMariaDB {
		oldest = []int{10, 11}
	}
	var major, minor, patch int
	_, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
	if err != nil || slices.Compare([]int{major, minor, patch}, oldest) < 0 {
		return report.InputErrorf("database", "the server's version is %s, and archiving needs MySQL 8.0.17 or MariaDB 10.11, or later", version)
	}
	return nil
}

// withDefaults fills in a login from the variables that MySQL's own clients read, and those of its container images.
func withDefaults(login rds.Login) (rds.Login, error) {
	login.Host = cmp.Or(login.Host, os.Getenv("MYSQL_HOST"), os.Getenv("MYSQL_UNIX_PORT"))
	login.Port = cmp.Or(login.Port, os.Getenv("MYSQL_TCP_PORT"), "3306")
	login.Name = cmp.Or(login.Name, os.Getenv("MYSQL_DATABASE"))
	login.User = cmp.Or(login.User, os.Getenv("MYSQL_USER"), accountName())
	login.Password = cmp.Or(login.Password, os.Getenv("MYSQL_PWD"))
	switch {
	case login.Host == "" && login.FromSecret:
		return login, rds.NoHostInSecret()
	case login.Host == "":
		return login, errors.New("no server is named: set host in the database block, or MYSQL_HOST")
	case login.Name == "":
		return login, errors.New("no database is named: set name in the database block, or MYSQL_DATABASE")
	}
	return login, nil
}

func accountName() string {
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.Username
}

func configure(ctx context.Context, login rds.Login) (*client.Config, error) {
	login, err := withDefaults(login)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(strings.TrimSpace(login.Port), 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not a port: set port in the database block", login.Port)
	}
	config := client.NewConfig()
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(login.Host, strconv.Itoa(int(port)))
	if isSocket(login.Host) {
		config.Net = "unix"
		config.Addr = login.Host
	}
	config.DBName = login.Name
	config.User = login.User
	config.Passwd = login.Password
	config.MaxAllowedPacket = 0 // The driver then asks the server.
	config.ConnectionAttributes = "program_name:terraform-provider-retention"
	config.Logger = &client.NopLogger{}
	config.TLS, config.AllowFallbackToPlaintext = tlsOf(login)
	if login.SignToken == nil {
		return config, nil
	}
	if config.TLS == nil {
		return nil, report.InputErrorf("database.iam_auth", "MySQL takes an IAM token as plain text, so it is sent only over TLS: give the server's host name, and remove ssl_mode")
	}
	config.AllowFallbackToPlaintext = false
	config.AllowCleartextPasswords = true
	config.Passwd, err = login.SignToken(ctx, login.Host, int(port), login.User)
	return config, err
}

func isSocket(host string) bool { return strings.HasPrefix(host, "/") }

// loginRemedy is text and not a blamed argument, since a refresh must fail on a database that it cannot reach.
func loginRemedy(err error) string {
	switch {
	case isCode(err, unknownDatabase, databaseAccessDenied):
		return "Check name in the database block, and that the user has rights in that database"
	case isCode(err, accessDenied), errors.Is(err, client.ErrCleartextPassword):
		return "Check user in the database block, and its login: iam_auth, secret_arn or MYSQL_PWD"
	}
	return "Check engine, host, port and ssl_mode in the database block, and that the server takes connections from this machine"
}
