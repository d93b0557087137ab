package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
)

// newTerminal gives a terminal of 80 columns, and the other end, from which what it is sent can be read.
func newTerminal(t *testing.T) (terminal, screen *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check.NoError(t, err)
	t.Cleanup(func() { _ = screen.Close() })
	check.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	check.NoError(t, unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number := check.Must(unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN))
	return check.Must(os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_WRONLY|unix.O_NOCTTY, 0)), screen
}

func TestATerminalGetsBarsAndNoControlCharacterOfAName(t *testing.T) {
	const table = "shop.\x1b]0;x\a"
	t.Setenv("TERM", "xterm")
	terminal, screen := newTerminal(t)
	// Closing it ends the reads below, should a line never come.
	giveUp := time.AfterFunc(time.Minute, func() { _ = terminal.Close() })
	defer giveUp.Stop()
	command := &cobra.Command{}
	command.SetErr(terminal)

	ctx, shown := showProgress(t.Context(), command)
	shown.expect(2, "task")
	shown.countOne()
	day := period.Of(period.Day, time.Now())
	ctx, end := report.Track(ctx, table, report.Stage{Step: report.Copying, Rows: map[period.Period]int64{day: 10, day.Next(): 10}})
	report.Complete(ctx, report.Copying, day)
	var sent strings.Builder
	lines := bufio.NewScanner(io.TeeReader(screen, &sent))
	for lines.Scan() {
		if strings.Contains(lines.Text(), "1/2 days") {
			break
		}
	}
	end()
	shown.engineLog.Info("unloading", "table", table)
	shown.taskLog.Info("done", "table", table, "step", "archive")
	shown.stop()
	check.NoError(t, writeReport(terminal, runReport{Tasks: []runner.Result{{Table: table, Step: runner.Archive, Outcome: runner.Done}}}, false))
	check.NoError(t, terminal.Close())
	_, _ = io.Copy(&sent, screen) // It ends with EIO.

	const escaped = `shop.\u001b]0;x\u0007`
	check.Contains(t, sent.String(), "[====>-----] "+escaped+": copying, 1/2 days, 10/20 rows", "1 of 2 tasks done", escaped+": done archive", escaped+", archive: done")
	if strings.Contains(sent.String(), "\a") || strings.Contains(sent.String(), "unloading") {
		t.Errorf("the terminal was sent %q", sent.String())
	}
}
