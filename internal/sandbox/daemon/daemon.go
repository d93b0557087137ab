// Package daemon runs a throwaway server, which ends and takes its folder along when this process does.
package daemon

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// supervisor runs the server until its standard input closes, which also happens when this process is killed.
// The shell must not report a killed server: nobody may be reading, and SIGPIPE would end it before it removes the folder.
const supervisor = `folder=$1 signal=$2; shift 2
exec 3<&0
"$@" & server=$!
(read -r _ <&3; while kill -$signal $server; do sleep 1; done) >/dev/null 2>&1 & watcher=$!
wait $server 2>/dev/null
kill $watcher 2>/dev/null
rm -rf "$folder"`

// NewFolder makes a server's folder in RETENTION_POSTGRES_DIR, or else in the temporary directory.
func NewFolder(prefix string) (string, error) {
	return os.MkdirTemp(os.Getenv("RETENTION_POSTGRES_DIR"), prefix)
}

// Config describes the server to start.
type Config struct {
	Command []string
	Folder  string
	// Account is nil for the current one.
	Account *syscall.Credential
	// Stop is the signal that ends the server at once.
	Stop syscall.Signal
	// Ping succeeds once the server takes connections.
	Ping func(context.Context) error
}

// Daemon is a running server.
type Daemon struct {
	lifeline io.Closer
	exited   chan struct{}
	log      bytes.Buffer // read only once exited is closed
}

// Start returns once the server answers.
func Start(ctx context.Context, cfg Config) (*Daemon, error) {
	d := &Daemon{exited: make(chan struct{})}
	if err := d.launch(ctx, cfg); err != nil {
		return nil, err
	}
	if err := d.awaitReady(ctx, cfg.Ping); err != nil {
		_ = d.Close() // The start-up error matters more.
		return nil, err
	}
	return d, nil
}

func (d *Daemon) launch(ctx context.Context, cfg Config) error {
	args := append([]string{"-c", supervisor, "sh", cfg.Folder, strconv.Itoa(int(cfg.Stop))}, cfg.Command...)
	server := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", args...) //nolint:gosec // The script is a constant.
	// Its own process group keeps a terminal's Ctrl-C from stopping the server under its clients.
	server.SysProcAttr = &syscall.SysProcAttr{Credential: cfg.Account, Setpgid: true}
	server.Dir = "/"
	server.Stderr = &d.log
	lifeline, err := server.StdinPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	d.lifeline = lifeline
	go func() {
		_ = server.Wait() // The log says why it ended.
		close(d.exited)
	}()
	return nil
}

func (d *Daemon) awaitReady(ctx context.Context, ping func(context.Context) error) error {
	for ping(ctx) != nil {
		select {
		case <-d.exited:
			return fmt.Errorf("it stopped at once:\n%s", &d.log)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// Close stops the server and removes its folder.
func (d *Daemon) Close() error {
	select {
	case <-d.exited:
		return nil
	default:
	}
	if err := d.lifeline.Close(); err != nil {
		return fmt.Errorf("stopping the server: %w", err)
	}
	<-d.exited
	return nil
}
