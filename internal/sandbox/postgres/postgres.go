// Package postgres runs a private, throwaway PostgreSQL server.
package postgres

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
)

// supervisor runs the server until its standard input closes, which also happens when this process is
// killed, and then removes the server's folder. SIGQUIT is PostgreSQL's immediate shutdown.
const supervisor = `folder=$1; shift
exec 3<&0
"$@" & server=$!
(read -r _ <&3; while kill -QUIT $server; do sleep 1; done) >/dev/null 2>&1 & watcher=$!
wait $server
kill $watcher 2>/dev/null
rm -rf "$folder"`

// Config describes the server to start.
type Config struct {
	Superuser string
	// Settings are lines of postgresql.conf, in the form name=value.
	Settings []string
}

// Server is a running PostgreSQL that listens only on a socket in its own folder.
type Server struct {
	folder    string
	superuser string
	lifeline  io.Closer
	exited    chan struct{}
	log       bytes.Buffer // read only once exited is closed
}

// Start makes an empty server and returns once it accepts connections.
// Its folder is in RETENTION_POSTGRES_DIR, or else in the temporary directory.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(os.Getenv("RETENTION_POSTGRES_DIR"), "retention-pg-")
	if err != nil {
		return nil, fmt.Errorf("making a folder for PostgreSQL: %w", err)
	}
	s := &Server{folder: folder, superuser: cfg.Superuser, exited: make(chan struct{})}
	if err := s.launch(ctx, programs, cfg.Settings); err != nil {
		_ = os.RemoveAll(folder) // The launch error matters more.
		return nil, err
	}
	if err := s.awaitReady(ctx); err != nil {
		_ = s.Close() // The start-up error matters more.
		return nil, err
	}
	return s, nil
}

func (s *Server) launch(ctx context.Context, programs string, settings []string) error {
	account, err := unprivilegedOwner(s.folder)
	if err != nil {
		return err
	}
	data := filepath.Join(s.folder, "data")
	initdb := exec.CommandContext(ctx, filepath.Join(programs, "initdb"), //nolint:gosec // PostgreSQL's own program.
		"--pgdata", data, "--username", s.superuser, "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	initdb.Dir, initdb.SysProcAttr = s.folder, &syscall.SysProcAttr{Credential: account}
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("running %s in %s: %w\n%s", initdb.Path, s.folder, err, output)
	}

	args := []string{"-c", supervisor, "sh", s.folder, filepath.Join(programs, "postgres"), "-D", data, "-k", s.folder}
	for _, setting := range append([]string{
		"listen_addresses=", "port=5432", "fsync=off", "synchronous_commit=off", "full_page_writes=off",
		"wal_level=minimal", "max_wal_senders=0", "log_min_messages=fatal", "log_min_error_statement=panic",
		"dynamic_shared_memory_type=mmap", // Containers often have a tiny /dev/shm.
	}, settings...) {
		args = append(args, "-c", setting)
	}
	server := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", args...) //nolint:gosec // The script is a constant.
	// Its own process group keeps a terminal's Ctrl-C from stopping the server under its clients.
	server.SysProcAttr = &syscall.SysProcAttr{Credential: account, Setpgid: true}
	server.Dir, server.Stderr = "/", &s.log
	if s.lifeline, err = server.StdinPipe(); err == nil {
		err = server.Start()
	}
	if err != nil {
		return fmt.Errorf("starting PostgreSQL: %w", err)
	}
	go func() {
		_ = server.Wait() // The log says why it ended.
		close(s.exited)
	}()
	return nil
}

func (s *Server) awaitReady(ctx context.Context) error {
	for {
		if conn, err := s.Connect(ctx, "postgres"); err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-s.exited:
			return fmt.Errorf("starting PostgreSQL: it stopped at once:\n%s", &s.log)
		case <-ctx.Done():
			return fmt.Errorf("waiting for PostgreSQL: %w", ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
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

// Close stops the server and removes its data.
func (s *Server) Close() error {
	select {
	case <-s.exited:
		return nil
	default:
	}
	if err := s.lifeline.Close(); err != nil {
		return fmt.Errorf("stopping PostgreSQL: %w", err)
	}
	<-s.exited
	return nil
}
