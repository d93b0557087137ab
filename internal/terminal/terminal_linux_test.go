package terminal_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/terminal"
)

// lineVariable makes the test binary print a line, as the provider would.
const lineVariable = "RETENTION_TEST_LINE"

func TestMain(m *testing.M) {
	if line := os.Getenv(lineVariable); line != "" {
		terminal.Print(line)
		return
	}
	m.Run()
}

func TestALineReachesOnlyATerminalThatWantsIt(t *testing.T) {
	for name, c := range map[string]struct {
		args, env []string
		isStopped bool
		want      string
	}{
		"an apply":           {args: []string{"apply", "my-json"}, want: "copying"},
		"automation":         {args: []string{"apply"}, env: []string{"TF_IN_AUTOMATION=1"}},
		"JSON":               {args: []string{"apply", "-json"}},
		"JSON by a variable": {args: []string{"apply"}, env: []string{`TF_CLI_ARGS_apply=-no-color "--json=true"`}},
		"after Ctrl-S":       {args: []string{"apply"}, isStopped: true},
	} {
		t.Run(name, func(t *testing.T) {
			screen := check.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
			defer screen.Close()
			check.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
			number := check.Must(unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN))
			tty := check.Must(os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0))
			if c.isStopped {
				check.NoError(t, unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOOFF))
			}

			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			// The shell stands for Terraform: it is the parent, and has the arguments.
			parent := exec.CommandContext(ctx, "sh", append([]string{"-c", `"$0"; exit`, check.Must(os.Executable())}, c.args...)...)
			parent.Env = append([]string{lineVariable + "=copying"}, c.env...)
			parent.Stdin = tty
			parent.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
			check.NoError(t, parent.Run())
			check.NoError(t, tty.Close())
			shown, _ := io.ReadAll(screen) // It ends with EIO.
			check.Equal(t, c.want, strings.TrimSpace(string(shown)))
		})
	}
}
