package cli

import (
	"io"
	"math"
	"os"

	"github.com/vbauerster/cupwriter"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"terraform-provider-retention/internal/report"
)

const (
	barWidth = 12
	// minTerminalWidth leaves room for some words beside a bar. A terminal that does not know its size reports 0.
	minTerminalWidth = 40
)

// bars draws a bar for each piece of long work, and below them one for the whole command. What is written to it appears above them.
type bars struct {
	*mpb.Progress
	whole *mpb.Bar
}

func newBars(terminal io.Writer, whole *tally) (_ *bars, canDraw bool) {
	console := cupwriter.New(terminal, false)
	width, _, err := console.GetTermSize()
	if err != nil || width < minTerminalWidth || os.Getenv("TERM") == "dumb" {
		return nil, false
	}
	b := &bars{Progress: mpb.New(mpb.WithConsoleWriter(fromLeftEdge{Writer: console, terminal: terminal}))}
	b.whole = b.addRow(func(width int) (report.Ratio, string) {
		count, text := whole.read()
		return count, report.TableLine("", text, width)
	}, mpb.BarPriority(math.MaxInt32))
	return b, true
}

// fromLeftEdge redraws from the first column. The terminal's echo of a key, such as ^C, would otherwise shift the next row.
type fromLeftEdge struct {
	*cupwriter.Writer
	terminal io.Writer
}

func (c fromLeftEdge) Flush(lines int) error {
	if _, err := io.WriteString(c.terminal, "\r"); err != nil {
		return err
	}
	return c.Writer.Flush(lines)
}

// add is a report.Watcher.
func (b *bars) add(meter *report.Meter) (end func()) {
	bar := b.addRow(func(width int) (report.Ratio, string) {
		p := meter.Progress()
		return p.Work, p.Line(width)
	})
	return func() { remove(bar) }
}

// addRow draws a row from whatever read gives at the time. It returns nil once the terminal has gone, which must not stop the work.
func (b *bars) addRow(read func(width int) (report.Ratio, string), options ...mpb.BarOption) *mpb.Bar {
	style := mpb.BarStyle().Build()
	draw := func(out io.Writer, room decor.Statistics) error {
		work, text := read(room.AvailableWidth - barWidth - len("  "))
		if err := style.Fill(out, decor.Statistics{AvailableWidth: barWidth, Current: work.Done, Total: work.Total}); err != nil {
			return err
		}
		_, err := io.WriteString(out, " "+text)
		return err
	}
	bar, _ := b.Add(0, mpb.BarFillerFunc(draw), append(options, mpb.BarFillerTrim())...)
	return bar
}

func remove(bar *mpb.Bar) {
	if bar != nil {
		bar.Abort(true)
	}
}

func (b *bars) stop() {
	remove(b.whole)
	b.Wait()
}
