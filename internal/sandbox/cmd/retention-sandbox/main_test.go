package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoadsSQLAndThenRunsACommand(t *testing.T) {
	run := func(sql string) (string, error) {
		script := filepath.Join(t.TempDir(), "seed.sql")
		if err := os.WriteFile(script, []byte(sql), 0o600); err != nil {
			t.Fatal(err)
		}
		var output strings.Builder
		command := newCommand()
		command.SetOut(&output)
		command.SetErr(&output)
		command.SetArgs([]string{"--listen", "127.0.0.1:0", "--load", "core/dev=" + script, "--", "sh", "-c", "echo $AWS_ENDPOINT_URL; exit 2"})
		err := command.ExecuteContext(t.Context())
		return output.String(), err
	}

	output, err := run("CREATE TABLE t (a VARCHAR(8)); \r\nINSERT INTO t\r\nVALUES ('a;b');\r\n-- The end.\r\n")
	if exit, exited := errors.AsType[*exec.ExitError](err); !exited || exit.ExitCode() != 2 || !strings.HasPrefix(output, "http://127.0.0.1:") {
		t.Errorf("got %v:\n%s", err, output)
	}
	if output, err = run("SELECT 1;\nINSERT INTO absent VALUES (1)"); err == nil || !strings.Contains(output, "seed.sql") || strings.Contains(output, "http://") {
		t.Errorf("a failed statement gave %v:\n%s", err, output)
	}
}
