package postgres

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func start(t *testing.T) *Server {
	t.Helper()
	server, err := Start(t.Context(), Config{Superuser: "owner", Settings: []string{"timezone=Asia/Tokyo"}})
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func isGone(folder string) bool {
	_, err := os.Stat(folder)
	return errors.Is(err, fs.ErrNotExist)
}

func TestServerIgnoresTheEnvironmentAndLeavesNothing(t *testing.T) {
	t.Setenv("PGTZ", "UTC")
	t.Setenv("PGPORT", "1")
	server := start(t)
	conn, err := server.Connect(t.Context(), "postgres")
	if err != nil {
		t.Fatal(err)
	}
	if got := conn.ParameterStatus("TimeZone"); got != "Asia/Tokyo" {
		t.Errorf("got time zone %q, want the configured one", got)
	}
	if err := server.Close(); err != nil || !isGone(server.folder) {
		t.Errorf("closing gave %v, and %s should be gone", err, server.folder)
	}
}

func TestStartExplainsAServerThatStops(t *testing.T) {
	_, err := Start(t.Context(), Config{Superuser: "owner", Settings: []string{"no_such_setting=1"}})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got %v, want PostgreSQL's complaint", err)
	}
}

func TestServerEndsWithAKilledParent(t *testing.T) {
	const asParent = "RETENTION_TEST_AS_PARENT"
	if os.Getenv(asParent) != "" {
		server := start(t)
		defer server.Close()
		fmt.Println(server.folder)
		_, _ = io.ReadAll(os.Stdin) // Waits to be killed.
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), asParent+"=1")
	_, inErr := parent.StdinPipe()
	output, outErr := parent.StdoutPipe()
	if err := errors.Join(inErr, outErr, parent.Start()); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	folder := strings.TrimSpace(line)
	if err != nil || isGone(folder) {
		t.Fatalf("the parent printed %q, not its server's folder: %v", line, err)
	}
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait() // It reports the kill.
	for !isGone(folder) {
		time.Sleep(10 * time.Millisecond)
	}
}
