// Package mysql runs a private, throwaway MySQL or MariaDB server.
package mysql

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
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

// awkwardDefaults show up a session that leans on those of the server.
var awkwardDefaults = []string{"--default-time-zone=+12:45"}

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
	program, err := serverProgram()
	if err != nil {
		return err
	}
	template, err := emptyData(ctx, program)
	if err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(s.folder, "data"), os.DirFS(template)); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(s.folder, "data", "auto.cnf")) // MySQL then gives the server an identity of its own. MariaDB has no such file.
	serve := slices.Concat([]string{program}, flags(s.folder), []string{"--socket=" + s.Socket(), "--skip-networking", "--max-connections=600", "--character-set-server=utf8mb4"}, awkwardDefaults, options)
	s.Daemon, err = daemon.Start(ctx, daemon.Config{Command: serve, Folder: s.folder, Stop: syscall.SIGKILL, Ping: s.ping})
	return err
}

// serverProgram does not look on PATH, since Debian's mysqld is MariaDB.
func serverProgram() (string, error) {
	program := cmp.Or(os.Getenv("RETENTION_MARIADBD"), os.Getenv("RETENTION_MYSQLD"))
	if program == "" {
		return "", errors.New("name MySQL's mysqld in RETENTION_MYSQLD, as make test does")
	}
	return program, nil
}

func flags(folder string) []string {
	all := []string{
		"--no-defaults", "--datadir=" + filepath.Join(folder, "data"), "--tmpdir=" + folder, "--performance-schema=OFF",
		"--innodb-doublewrite=OFF", "--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2", "--innodb-use-native-aio=OFF",
		"--innodb-file-per-table=OFF", "--innodb-stats-persistent=OFF", "--loose-innodb-log-file-size=16M",
	}
	if os.Geteuid() == 0 {
		all = append(all, "--user=root") // Either server refuses to run as root unless it is told to.
	}
	if IsMariaDB() {
		return all
	}
	return append(all, "--mysqlx=OFF", "--skip-log-bin", "--innodb-log-writer-threads=OFF")
}

// emptyData gives the files of a new server. They take seconds to make, so they are kept in the user's cache, by release and flags.
func emptyData(ctx context.Context, program string) (string, error) {
	version, err := exec.CommandContext(ctx, program, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("running %s: %w", program, err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	_, release, _ := bytes.Cut(version, []byte(" Ver "))
	kept := filepath.Join(cache, "terraform-provider-retention", fmt.Sprintf("mysql-%.8x", sha256.Sum256(fmt.Append(release, flags("")))))
	if _, err := os.Stat(kept); err == nil {
		return kept, nil
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(kept), "new-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := initialize(ctx, program, scratch); err != nil {
		return "", err
	}
	if err := os.Rename(filepath.Join(scratch, "data"), kept); !errors.Is(err, fs.ErrExist) { // Another process may have come first.
		return kept, err
	}
	return kept, nil
}

func initialize(ctx context.Context, program, folder string) error {
	last := []string{"--initialize-insecure"}
	if IsMariaDB() {
		program = "mariadb-install-db"
		last = []string{"--auth-root-authentication-method=normal", "--skip-test-db"}
	}
	output, err := exec.CommandContext(ctx, program, append(flags(folder), last...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("running %s: %w\n%s", program, err, output)
	}
	return nil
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
