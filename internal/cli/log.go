package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"

	"terraform-provider-retention/internal/report"
)

// newLog writes plain lines to a terminal. To anything else, it writes a line of JSON for each event.
func newLog(out io.Writer) *slog.Logger {
	if isTerminal(out) {
		return slog.New(plainLog{out: out, level: slog.LevelInfo})
	}
	return newJSONLog(out, slog.LevelInfo)
}

func isTerminal(out io.Writer) bool {
	switch out := out.(type) {
	case *bars:
		return true
	case *os.File:
		return isatty.IsTerminal(out.Fd())
	}
	return false
}

// newJSONLog adds RETENTION_JOB to each line, by which an alarm can tell apart the jobs that share a log.
func newJSONLog(out io.Writer, level slog.Level) *slog.Logger {
	log := slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level}))
	if job := os.Getenv("RETENTION_JOB"); job != "" {
		return log.With("job", job)
	}
	return log
}

// plainLog writes the time, the table, the event and its short details. The report that follows has the long ones.
type plainLog struct {
	out   io.Writer
	level slog.Level
}

func (l plainLog) Enabled(_ context.Context, level slog.Level) bool { return level >= l.level }
func (l plainLog) WithAttrs([]slog.Attr) slog.Handler               { return l }
func (l plainLog) WithGroup(string) slog.Handler                    { return l }

func (l plainLog) Handle(_ context.Context, event slog.Record) error {
	table := ""
	words := []string{event.Message}
	for detail := range event.Attrs {
		switch detail.Key {
		case "table":
			table = detail.Value.String()
		case "step", "periods", "day", "storage_class":
			words = append(words, detail.Value.String())
		case "seconds":
			words = append(words, fmt.Sprintf("(%.1f s)", detail.Value.Float64()))
		}
	}
	clock := event.Time.Format(time.TimeOnly) + "  "
	line := report.Printable(strings.Join(words, " "))
	if table != "" {
		line = report.TableLine(table, line, report.LineWidth-len(clock))
	}
	_, err := fmt.Fprintln(l.out, clock+line)
	return err
}
