package status

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/report"
)

var bandHeadings = []string{"Tier", "Periods", "Rows", "Size", "Storage"}

// cellsOf returns one cell for each of bandHeadings.
func (e Engine) cellsOf(b archive.Band) []string {
	return []string{string(b.Temperature), report.Span(b.Periods), humanize.Comma(b.Rows), sizeOf(b.Bytes), e.storageOf(b)}
}

// WriteText writes for a terminal.
func (r Report) WriteText(out io.Writer) error {
	page := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(page, "Retention as of %s\n\n", r.AsOf.Format(time.DateOnly))
	for _, t := range r.Tables {
		fmt.Fprintf(page, "%s\n  %s\n", t.Table, strings.Join(t.rules(r.Engine), "\n  "))
		if len(t.Bands) > 0 {
			fmt.Fprintf(page, "\n  %s\n", strings.ToUpper(strings.Join(bandHeadings, "\t")))
		}
		for _, band := range t.Bands {
			fmt.Fprintf(page, "  %s\n", strings.Join(r.Engine.cellsOf(band), "\t"))
		}
		fmt.Fprintf(page, "\n  %s\n\n", strings.Join(t.findings(), "\n  "))
	}
	fmt.Fprintln(page, r.legend())
	if r.Trail != nil {
		r.Trail.writeText(page)
	}
	return page.Flush()
}

// markdownText keeps names and messages from being read as markup, an entity, a formula or a link.
var markdownText = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "<", `\<`, "|", `\|`, "&", `\&`, "#", `\#`, "$", `\$`, "@", `\@`,
	"www.", `www\.`, "http:", `http\:`, "https:", `https\:`, "\r", " ", "\n", " ",
)

// WriteMarkdown writes for a wiki or a job's summary.
func (r Report) WriteMarkdown(out io.Writer) error {
	var page strings.Builder
	fmt.Fprintf(&page, "# Retention as of %s\n\n%s\n", r.AsOf.Format(time.DateOnly), r.legend())
	for _, t := range r.Tables {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", markdownText.Replace(t.Table), markdownText.Replace(strings.Join(t.rules(r.Engine), " ")))
		if len(t.Bands) > 0 {
			fmt.Fprintf(&page, "\n| %s |\n|---|---|--:|--:|---|\n", strings.Join(bandHeadings, " | "))
		}
		for _, band := range t.Bands {
			fmt.Fprintf(&page, "| %s |\n", strings.Join(r.Engine.cellsOf(band), " | "))
		}
		fmt.Fprintln(&page)
		for _, line := range t.findings() {
			fmt.Fprintf(&page, "- %s\n", markdownText.Replace(line))
		}
	}
	if r.Trail != nil {
		r.Trail.writeMarkdown(&page)
	}
	_, err := io.WriteString(out, page.String())
	return err
}
