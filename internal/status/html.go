package status

import (
	_ "embed" // The page's template.
	"fmt"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

//go:embed page.html
var pageText string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"comma":   humanize.Comma,
	"size":    sizeOf,
	"percent": func(share float64) string { return fmt.Sprintf("%.2f%%", share) },
	"dollars": dollars,
}).Parse(pageText))

type page struct {
	Day, Legend, Method string
	Totals              Totals
	Ticks               []tick
	// Today is the report's place on the axis, in percent.
	Today    float64
	Sections []section
	// Flagged are the sections that need someone's attention.
	Flagged []section
	Trail   *trailSection
}

type section struct {
	Anchor, Name    string
	HotRows         string
	Rules, Findings []string
	Standing        Standing
	Totals          Totals
	Lanes           []lane
}

// lane is one line of a table's timeline.
type lane struct {
	Kind, Periods, Rows, Size, Storage string
	Bars                               []bar
}

// WriteHTML writes one page that has no script, and loads nothing.
func (r Report) WriteHTML(out io.Writer) error {
	years := r.axis()
	p := page{
		Day: r.AsOf.Format(time.DateOnly), Legend: r.legend(), Method: r.Engine.savingMethod(),
		Totals: r.Totals, Ticks: years.ticks(), Today: years.percentAt(r.AsOf),
	}
	for i, t := range r.Tables {
		p.Sections = append(p.Sections, section{
			Anchor: fmt.Sprintf("table-%d", i+1), Name: t.Table,
			Rules: t.rules(r.Engine), Findings: t.findings(), Standing: t.Standing,
			HotRows: t.hotRowsInWords(), Totals: t.totals(), Lanes: t.lanes(r.Engine, years),
		})
	}
	p.Flagged = lists.Filter(p.Sections, func(s section) bool { return s.Standing.NeedsAttention() })
	if r.Trail != nil {
		p.Trail = r.Trail.section()
	}
	return pageTemplate.Execute(out, p)
}

// hotRowsInWords does not say 0 of a table that has only a TTL, or could not be read.
func (t Table) hotRowsInWords() string {
	if !t.IsRetired && !slices.ContainsFunc(t.Bands, func(b archive.Band) bool { return b.Temperature == archive.InTable }) {
		return "not counted"
	}
	return humanize.Comma(t.totals().HotRows)
}

// lanes leaves out the tiers that have no rows, but for the hot one.
func (t Table) lanes(engine Engine, years axis) []lane {
	var lanes []lane
	for _, band := range t.Bands {
		if len(band.Periods) == 0 && band.Temperature != archive.InTable {
			continue
		}
		lanes = append(lanes, lane{
			Kind: string(band.Temperature), Periods: report.Span(band.Periods), Rows: humanize.Comma(band.Rows),
			Size: sizeOf(band.Bytes), Storage: engine.storageOf(band), Bars: years.bars(period.Ranges(band.Periods)),
		})
	}
	if len(t.LegalHolds) > 0 {
		lanes = append(lanes, lane{Kind: "held", Periods: report.Brief(t.LegalHolds), Bars: years.bars(t.LegalHolds)})
	}
	if held := t.periodsWithRowHolds(); len(held) > 0 {
		lanes = append(lanes, lane{Kind: "held", Periods: report.Span(held), Rows: "some", Bars: years.bars(period.Ranges(held))})
	}
	return lanes
}

// periodsWithRowHolds lists those that still have rows, of which a hold by condition may keep some.
func (t Table) periodsWithRowHolds() []period.Period {
	var held []period.Period
	for _, band := range lists.Reject(t.Bands, func(b archive.Band) bool { return b.Temperature == archive.Gone }) {
		held = append(held, lists.Filter(band.Periods, t.RowHolds.CoverPeriod)...)
	}
	slices.SortFunc(held, period.Period.Compare)
	return slices.Compact(held)
}

func dollars(amount float64) string {
	if amount < 0 {
		return "−" + dollars(-amount)
	}
	return "$" + humanize.FormatFloat("#,###.##", amount)
}
