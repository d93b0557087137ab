// Package mysql runs a private, throwaway MySQL or MariaDB server.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	driver "github.com/go-sql-driver/mysql"

	"terraform-provider-retention/internal/sandbox/daemon"
)

// Superuser has every right, and no password.
const Superuser = "root"

// Config describes the server to start.
type Config struct {
	// Options are flags of the server, in the form --name=value.
	Options []string
}

// Server is a running MySQL or MariaDB that listens only on a socket in its own folder, unless its options say otherwise.
type Server struct {
	*daemon.Daemon
	folder string
}

// IsMariaDB reports whether RETENTION_MARIADBD names a MariaDB server, which then takes MySQL's place.
func IsMariaDB() bool { return os.Getenv("RETENTION_MARIADBD") != "" }

// Start makes an empty server and returns once it accepts connections.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	folder, err := daemon.NewFolder("retention-my-")
	if err != nil {
		return nil, fmt.Errorf("making a folder for MySQL: %w", err)
	}
	s := &Server{folder: folder}
	if err := s.launch(ctx, cfg.Options); err != nil {
		_ = os.RemoveAll(folder) // The launch error matters more.
		return nil, fmt.Errorf("starting MySQL: %w", err)
	}
	return s, nil
}

func (s *Server) launch(ctx context.Context, options []string) error {
	initialize, serve, err := s.commands()
	if err != nil {
		return err
	}
	output, err := exec.CommandContext(ctx, initialize[0], initialize[1:]...).CombinedOutput() //nolint:gosec // The server's own program.
	if err != nil {
		return fmt.Errorf("running %s: %w\n%s", initialize[0], err, output)
	}
	serve = append(serve, "--socket="+s.Socket(), "--skip-networking", "--max-connections=600", "--character-set-server=utf8mb4")
	s.Daemon, err = daemon.Start(ctx, daemon.Config{Command: append(serve, options...), Folder: s.folder, Stop: syscall.SIGKILL, Ping: s.ping})
	return err
}

func (s *Server) commands() (initialize, serve []string, err error) {
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(s.folder, "data"), "--tmpdir=" + s.folder, "--performance-schema=OFF",
		"--innodb-doublewrite=OFF", "--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2", "--innodb-use-native-aio=OFF",
		"--innodb-log-file-size=16M", "--innodb-file-per-table=OFF", "--innodb-stats-persistent=OFF",
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root") // Either server refuses to run as root unless it is told to.
	}
	if IsMariaDB() {
		initialize = slices.Concat([]string{"mariadb-install-db"}, common, []string{"--auth-root-authentication-method=normal", "--skip-test-db"})
		return initialize, slices.Concat([]string{os.Getenv("RETENTION_MARIADBD")}, common), nil
	}
	// Debian's mysqld is MariaDB, so PATH does not say which server it has.
	mysqld := os.Getenv("RETENTION_MYSQLD")
	if mysqld == "" {
		return nil, nil, errors.New("name MySQL's mysqld in RETENTION_MYSQLD, as make test does")
	}
	serve = slices.Concat([]string{mysqld}, common, []string{"--mysqlx=OFF", "--skip-log-bin", "--innodb-log-writer-threads=OFF"})
	return slices.Concat(serve, []string{"--initialize-insecure"}), serve, nil
}

func (s *Server) ping(ctx context.Context) error {
	db, err := s.Open("")
	if err != nil {
		return err
	}
	return errors.Join(db.PingContext(ctx), db.Close())
}

// Socket is the path on which the server listens.
func (s *Server) Socket() string { return filepath.Join(s.folder, "mysql.sock") }

// Open gives a superuser's connections to a database, or to none.
func (s *Server) Open(database string) (*sql.DB, error) {
	cfg := driver.NewConfig()
	cfg.Net = "unix"
	cfg.Addr = s.Socket()
	cfg.User = Superuser
	cfg.DBName = database
	cfg.Params = map[string]string{"time_zone": "'+00:00'"}
	cfg.MultiStatements = true
	cfg.Logger = &driver.NopLogger{}
	connector, err := driver.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
