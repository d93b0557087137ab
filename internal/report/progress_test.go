package report_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mattn/go-runewidth"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestProgressIsSampledWhileWorkIsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		january := period.Of(period.Month, time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC))
		february := january.Next()
		rows := map[period.Period]int64{january: 1_000_000, february: 1_500_000, february.Next(): 0}
		var lines []string
		ctx, stop := report.Sample(t.Context(), 10*time.Second, func(p report.Progress) { lines = append(lines, p.Line(report.LineWidth)) })
		nextSample := func() { time.Sleep(10 * time.Second) }

		ctx, end := report.Track(ctx, "shop.orders", report.Stage{Step: report.Copying, Rows: rows}, report.Stage{Step: report.Purging, Rows: rows})
		time.Sleep(12 * time.Second)
		report.Advance(ctx, report.Copying, january, 1_000_000)
		nextSample()
		report.Advance(ctx, report.Copying, january, 1_000_000) // A second try.
		report.Advance(ctx, report.Tagging, february, 1)
		report.Begin(ctx, report.Tagging)
		nextSample()
		report.Complete(ctx, report.Copying, february)
		report.Begin(ctx, report.Purging)
		endWait := report.Busy(ctx, "acme", report.WaitingForReplicas)
		nextSample()
		endWait()
		nextSample()
		nextSample()
		nextSample()
		end()
		_, end = report.Track(ctx, "shop.idle", report.Stage{Step: report.Copying})
		nextSample()
		end()
		stop()

		check.Equal(t, []string{
			"shop.orders: copying, 0/2 months, 0/2.5M rows, 10s so far",
			"shop.orders: copying, 1/2 months, 1M/2.5M rows, ~40s left",
			"shop.orders: copying, 1/2 months, 1M/2.5M rows, ~30s left",
			"shop.orders: purging, 0/2 months, 0/2.5M rows, ~24s left",
			"acme: waiting for replicas, 8s so far",
			"shop.orders: purging, 0/2 months, 0/2.5M rows, ~14s left",
			"shop.orders: purging, 0/2 months, 0/2.5M rows, ~4s left",
			"shop.orders: purging, 0/2 months, 0/2.5M rows, 70s so far",
		}, lines)
	})
}

func TestALineFitsItsWidthAndKeepsItsFigures(t *testing.T) {
	p := report.Progress{
		Step: report.Verifying, Grain: period.Day, Left: 26*time.Hour + 5*time.Minute,
		Periods: report.Ratio{Done: 1999, Total: 2000}, Rows: report.Ratio{Done: 999_999_999, Total: 12_900_000_000},
	}
	for _, table := range []string{strings.Repeat("schema", 20) + ".lines", strings.Repeat("注文", 30) + ".lines", strings.Repeat("\x1b[2J\n", 9) + ".lines"} {
		p.Table = table
		check.Contains(t, p.Line(report.LineWidth), ".lines: verifying, 1999/2000 days, 999M/12B rows, ~26h05m left")
		for _, width := range []int{report.LineWidth, 26} {
			if line := p.Line(width); runewidth.StringWidth(line) > width || strings.ContainsAny(line, "\x1b\n") {
				t.Errorf("%q is not one plain line of %d columns", line, width)
			}
		}
	}
}

func TestPrintableTextCannotSteerATerminal(t *testing.T) {
	const name = "é\x1b]0;x\a\r\x7f\u009b\u202e\n\t"
	check.Equal(t, `é\u001b]0;x\u0007\u000d\u007f\u009b\u202e`+"\n\t\ufffd", report.Printable(name+"\x9b"))

	var decoded string
	check.NoError(t, json.Unmarshal([]byte(report.Printable(string(check.Must(json.Marshal(name))))), &decoded))
	check.Equal(t, name, decoded)
}
