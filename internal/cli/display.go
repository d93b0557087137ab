package cli

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/report"
)

// lineInterval is how often progress is written where it cannot be redrawn.
const lineInterval = 30 * time.Second

// display shows on standard error how a command's work is going.
type display struct {
	// taskLog takes the start and the end of each task, and engineLog what happens between them.
	taskLog, engineLog *slog.Logger
	*tally
	// stop must be called before the command prints anything else.
	stop func()
}

// showProgress draws bars on a terminal that can, writes plain lines to any other, and logs lines of JSON elsewhere.
func showProgress(ctx context.Context, command *cobra.Command) (context.Context, *display) {
	out := command.ErrOrStderr()
	log := newLog(out)
	d := &display{taskLog: log, engineLog: log, tally: &tally{}}
	if !isTerminal(out) {
		watched, stop := report.Sample(ctx, lineInterval, func(p report.Progress) { logProgress(ctx, log, p) })
		d.stop = stop
		return watched, d
	}
	drawn, canDraw := newBars(out, d.tally)
	if !canDraw {
		ctx, d.stop = report.Sample(ctx, lineInterval, func(p report.Progress) { fmt.Fprintln(out, p.Line(report.LineWidth)) })
		return ctx, d
	}

	command.SetErr(drawn)
	d.taskLog = newLog(drawn)
	d.engineLog = slog.New(plainLog{out: drawn, level: slog.LevelWarn}) // The bars say the rest.
	d.stop = func() {
		drawn.stop()
		command.SetErr(out)
	}
	return report.Watch(ctx, drawn.add), d
}

func logProgress(ctx context.Context, log *slog.Logger, p report.Progress) {
	details := []slog.Attr{
		slog.String("text", p.Line(report.LineWidth)),
		slog.String("table", p.Table),
		slog.String("step", string(p.Step)),
		slog.Int64("seconds", int64(p.Elapsed.Seconds())),
	}
	if p.Rows.Total > 0 {
		details = append(details,
			slog.Int64("periods_done", p.Periods.Done), slog.Int64("periods_total", p.Periods.Total),
			slog.Int64("rows_done", p.Rows.Done), slog.Int64("rows_total", p.Rows.Total))
	}
	if p.Left > 0 {
		details = append(details, slog.Int64("seconds_left", int64(p.Left.Seconds())))
	}
	log.LogAttrs(ctx, slog.LevelInfo, "progress", details...)
}

// tally counts the tasks or archives of a whole command.
type tally struct {
	done, total atomic.Int64
	noun        atomic.Pointer[string]
}

func (t *tally) expect(total int, noun string) {
	t.total.Store(int64(total))
	t.noun.Store(&noun)
}

func (t *tally) countOne() { t.done.Add(1) }

func (t *tally) read() (report.Ratio, string) {
	noun := t.noun.Load()
	if noun == nil {
		return report.Ratio{}, "reading what is declared"
	}
	count := report.Ratio{Done: t.done.Load(), Total: t.total.Load()}
	return count, fmt.Sprintf("%d of %s done", count.Done, report.Count(count.Total, *noun))
}
