package status

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// Trail is a stretch of the audit trail.
type Trail struct {
	Since   time.Time     `json:"since"`
	Entries []trail.Entry `json:"entries"`
	// Totals covers the OmittedEvents too, which are older than every entry.
	Totals        []trail.Total `json:"totals"`
	OmittedEvents int64         `json:"omitted_events"`
	// Problem says why it could not be read. It then has no entries and no totals.
	Problem string `json:"problem,omitempty"`
}

// ReadTrail sums up the events of some tables, also under their earlier names. Given no tables, it takes all.
func ReadTrail(ctx context.Context, read trail.Reader, q trail.Query, tables []string) *Trail {
	var summary trail.Summary
	problem := ""
	if err := addEvents(ctx, read, q, tables, &summary); err != nil {
		summary = trail.Summary{}
		problem = err.Error()
	}
	return &Trail{Since: q.Since, Entries: summary.Entries(), Totals: summary.Totals(), OmittedEvents: summary.Omitted(), Problem: problem}
}

func addEvents(ctx context.Context, read trail.Reader, q trail.Query, tables []string, to *trail.Summary) error {
	if len(tables) == 0 {
		return read(ctx, q, to.Add)
	}
	var renames []trail.Event
	if err := read(ctx, trail.Query{Since: q.Since, Action: trail.Rename}, func(e trail.Event) { renames = append(renames, e) }); err != nil {
		return err
	}
	slices.SortFunc(renames, func(a, b trail.Event) int { return a.At.Compare(b.At) })
	return read(ctx, q, func(e trail.Event) {
		if slices.Contains(tables, e.Table) || slices.Contains(tables, latestName(e, renames)) {
			to.Add(e)
		}
	})
}

// latestName follows an event's table through the later renames, which are in order.
func latestName(e trail.Event, renames []trail.Event) string {
	name := e.Table
	for _, rename := range renames {
		if rename.Detail == name && rename.At.After(e.At) {
			name = rename.Table
		}
	}
	return name
}

// Has reports whether a table has an entry.
func (t Trail) Has(table string) bool {
	return slices.ContainsFunc(t.Entries, func(e trail.Entry) bool { return e.Table == table })
}

func (t Trail) title() string {
	return "Audit trail since " + strings.TrimSuffix(t.Since.Format(minuteLayout), " 00:00")
}

const minuteLayout = "2006-01-02 15:04"

// notes says what the listing lacks.
func (t Trail) notes() []string {
	if t.Problem != "" {
		return []string{"The audit trail could not be read: " + strings.Join(strings.Fields(t.Problem), " ")}
	}
	var notes []string
	if len(t.Entries) == 0 {
		notes = append(notes, "Nothing is recorded.")
	}
	if t.OmittedEvents > 0 {
		notes = append(notes, fmt.Sprintf("The list begins on %s, and only the totals have the %s before that. To list them, add --table, or --as-of %[1]s.",
			t.Entries[0].At.Format(time.DateOnly), report.Count(t.OmittedEvents, "event")))
	}
	if slices.ContainsFunc(t.Entries, func(e trail.Entry) bool { return e.Action == trail.Adoption }) {
		notes = append(notes, "An archive was adopted. What its last owner did, or what a rollback undid, is not in this trail.")
	}
	return append(notes, "Times are in UTC. The trail has only this provider's work, and none by a release that kept no trail.")
}

// grid is a table of text, which each format lays out its own way.
type grid struct {
	Headings []string
	Rows     [][]string
}

// IsNumber reports whether a column is set to the right.
func (g grid) IsNumber(column int) bool {
	return g.Headings[column] == "Rows" || g.Headings[column] == "Size"
}

func (t Trail) totalsGrid() grid {
	return grid{
		Headings: []string{"Table", "In total", "Rows", "Size"},
		Rows: lists.Map(t.Totals, func(total trail.Total) []string {
			return oneLine(total.Table, total.What(), humanize.Comma(total.Rows), sizeOf(total.Bytes))
		}),
	}
}

func (t Trail) entriesGrid() grid {
	return grid{
		Headings: []string{"When", "Table", "What", "Periods", "Rows", "Size", "Who", "Reference"},
		Rows: lists.Map(t.Entries, func(e trail.Entry) []string {
			rows := humanize.Comma(e.Rows)
			if e.Rows == 0 {
				rows = ""
			}
			return oneLine(e.At.Format(minuteLayout), e.Table, e.What(), report.Brief(e.Periods), rows, sizeOf(e.Bytes), e.Who(), string(e.Reference))
		}),
	}
}

// grids leaves out one that has no rows.
func (t Trail) grids() []grid {
	return lists.Filter([]grid{t.entriesGrid(), t.totalsGrid()}, func(g grid) bool { return len(g.Rows) > 0 })
}

// oneLine keeps a name from starting a line or a cell of its own, or from steering a terminal.
func oneLine(cells ...string) []string {
	blankControl := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	return lists.Map(cells, func(cell string) string { return strings.Map(blankControl, cell) })
}

func (t Trail) writeText(page io.Writer) {
	fmt.Fprintf(page, "\n%s\n", t.title())
	for _, g := range t.grids() {
		fmt.Fprintf(page, "\n  %s\n", strings.ToUpper(strings.Join(g.Headings, "\t")))
		for _, row := range g.Rows {
			fmt.Fprintf(page, "  %s\n", strings.Join(row, "\t"))
		}
	}
	fmt.Fprintf(page, "\n  %s\n", strings.Join(t.notes(), "\n  "))
}

func (t Trail) writeMarkdown(page io.Writer) {
	fmt.Fprintf(page, "\n## %s\n", t.title())
	for _, g := range t.grids() {
		rule := "|"
		for column := range g.Headings {
			if g.IsNumber(column) {
				rule += "--:|"
			} else {
				rule += "---|"
			}
		}
		fmt.Fprintf(page, "\n| %s |\n%s\n", strings.Join(g.Headings, " | "), rule)
		for _, row := range g.Rows {
			fmt.Fprintf(page, "| %s |\n", strings.Join(lists.Map(row, markdownText.Replace), " | "))
		}
	}
	fmt.Fprintf(page, "\n%s\n", markdownText.Replace(strings.Join(t.notes(), " ")))
}

// entriesInView is how many entries the page shows before a click.
const entriesInView = 20

// trailSection has the newest entry first.
type trailSection struct {
	Title                 string
	Notes                 []string
	IsUnread              bool
	Totals, Latest, Older grid
}

func (t Trail) section() *trailSection {
	all := t.entriesGrid()
	slices.Reverse(all.Rows)
	inView := min(len(all.Rows), entriesInView)
	return &trailSection{
		Title: t.title(), Notes: t.notes(), IsUnread: t.Problem != "", Totals: t.totalsGrid(),
		Latest: grid{all.Headings, all.Rows[:inView]}, Older: grid{all.Headings, all.Rows[inView:]},
	}
}
