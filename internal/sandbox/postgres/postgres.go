// Package postgres runs a private, throwaway PostgreSQL server.
package postgres

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"terraform-provider-retention/internal/sandbox/daemon"
)

// Config describes the server to start.
type Config struct {
	Superuser string
	// Settings are lines of postgresql.conf, in the form name=value.
	Settings []string
	// Primary, if set, makes the server a streaming replica of that one, through StandbySlot.
	Primary *Server
}

// StandbySlot is the replication slot of a primary's one replica.
const StandbySlot = "standby"

// Server is a running PostgreSQL that listens only on a socket in its own folder.
type Server struct {
	*daemon.Daemon
	folder    string
	superuser string
}

// Start makes an empty server and returns once it accepts connections.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	folder, err := daemon.NewFolder("retention-pg-")
	if err != nil {
		return nil, fmt.Errorf("making a folder for PostgreSQL: %w", err)
	}
	s := &Server{folder: folder, superuser: cfg.Superuser}
	if err := s.launch(ctx, programs, cfg); err != nil {
		_ = os.RemoveAll(folder) // The launch error matters more.
		return nil, err
	}
	return s, nil
}

func (s *Server) launch(ctx context.Context, programs string, cfg Config) error {
	account, err := unprivilegedOwner(s.folder)
	if err != nil {
		return err
	}
	data := filepath.Join(s.folder, "data")
	create := exec.CommandContext(ctx, filepath.Join(programs, "initdb"), //nolint:gosec // PostgreSQL's own program.
		"--pgdata", data, "--username", s.superuser, "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if cfg.Primary != nil {
		create = exec.CommandContext(ctx, filepath.Join(programs, "pg_basebackup"), //nolint:gosec // PostgreSQL's own program.
			"--pgdata", data, "--host", cfg.Primary.folder, "--port=5432", "--username", s.superuser,
			"--write-recovery-conf", "--create-slot", "--slot", StandbySlot, "--checkpoint=fast", "--no-sync")
	}
	create.Dir, create.SysProcAttr = s.folder, &syscall.SysProcAttr{Credential: account}
	if output, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("running %s in %s: %w\n%s", create.Path, s.folder, err, output)
	}

	args := []string{filepath.Join(programs, "postgres"), "-D", data, "-k", s.folder}
	for _, setting := range append([]string{
		"listen_addresses=", "port=5432", "fsync=off", "synchronous_commit=off", "full_page_writes=off",
		"wal_level=minimal", "max_wal_senders=0", "log_min_messages=fatal", "log_min_error_statement=panic",
		"dynamic_shared_memory_type=mmap", // Containers often have a tiny /dev/shm.
	}, cfg.Settings...) {
		args = append(args, "-c", setting)
	}
	// SIGQUIT is PostgreSQL's immediate shutdown.
	s.Daemon, err = daemon.Start(ctx, daemon.Config{Command: args, Folder: s.folder, Account: account, Stop: syscall.SIGQUIT, Ping: s.ping})
	if err != nil {
		return fmt.Errorf("starting PostgreSQL: %w", err)
	}
	return nil
}

func (s *Server) ping(ctx context.Context) error {
	conn, err := s.Connect(ctx, "postgres")
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Folder holds the server's socket, and so is its host to any client.
func (s *Server) Folder() string { return s.folder }

// CopyDatabaseSQL makes a database from a template by copying its files, which is quicker than the default.
func CopyDatabaseSQL(name, template string) string {
	return "CREATE DATABASE " + name + " TEMPLATE " + template + " STRATEGY FILE_COPY"
}

// Connect opens a superuser's connection. Ending a statement's context cancels it on the server.
func (s *Server) Connect(ctx context.Context, database string) (*pgconn.PgConn, error) {
	cfg, err := pgconn.ParseConfig("host=/ port=5432 sslmode=disable target_session_attrs=any")
	if err != nil {
		return nil, fmt.Errorf("reading the PG* environment variables: %w", err)
	}
	cfg.Host, cfg.User, cfg.Database = s.folder, s.superuser, database
	clear(cfg.RuntimeParams) // PGTZ and PGOPTIONS are meant for some other server.
	cfg.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: 5 * time.Second}
	}
	conn, err := pgconn.ConnectConfig(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("connecting to PostgreSQL: %w", err)
	}
	return conn, nil
}
