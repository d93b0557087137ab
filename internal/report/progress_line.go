package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"
)

const (
	// LineWidth fits a terminal of 80 columns, some of which wrap a line that fills the last.
	LineWidth = 79
	// minNameWidth is how much of a table's name is kept at the cost of the figures.
	minNameWidth = 12
	ellipsis     = "..."
)

// Line says it in at most so many columns, as in "shop.orders: copying, 12/84 months, 1.2M/9.8M rows, ~5m left".
func (p Progress) Line(width int) string {
	parts := []string{string(p.Step)}
	if p.Rows.Total > 0 {
		parts = append(parts,
			fmt.Sprintf("%d/%d %s", p.Periods.Done, p.Periods.Total, english.PluralWord(int(p.Periods.Total), string(p.Grain), "")),
			fmt.Sprintf("%s/%s %s", shortCount(p.Rows.Done), shortCount(p.Rows.Total), english.PluralWord(int(p.Rows.Total), "row", "")))
	}
	if p.Left >= time.Second {
		parts = append(parts, "~"+shortDuration(p.Left)+" left")
	} else {
		parts = append(parts, shortDuration(p.Elapsed)+" so far")
	}
	return TableLine(p.Table, strings.Join(parts, ", "), width)
}

// TableLine gives "table: text" as one printable line of at most so many columns. A long name loses its start, which many tables share.
func TableLine(table, text string, width int) string {
	text = printableLine(text)
	if table != "" {
		text = ": " + text
	}
	name := printableLine(table)
	room := max(minNameWidth, width-runewidth.StringWidth(text))
	if excess := runewidth.StringWidth(name) - room; excess > 0 {
		name = runewidth.TruncateLeft(name, excess+len(ellipsis), ellipsis)
	}
	return runewidth.Truncate(name+text, width, ellipsis)
}

// shortCount rounds down, so that work is not shown as done before it is.
func shortCount(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	value, prefix := humanize.ComputeSI(float64(n))
	digits := 0
	if value < 10 {
		digits = 1
	}
	return humanize.FtoaWithDigits(value, digits) + strings.Replace(prefix, "G", "B", 1)
}

func shortDuration(d time.Duration) string {
	seconds := int64(d / time.Second)
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm", seconds/60)
	}
	return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
}
