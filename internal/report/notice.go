package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
)

// Notice is a headline and its explanation.
type Notice struct {
	Summary string `json:"summary"`
	Detail  string `json:"detail"`
	// Table is the hot table that it is about. It may be empty if the work has only one.
	Table  string `json:"-"`
	Impact Impact `json:"-"`
	// Amount is the rows that a preview counts, if it counts any.
	Amount Amount `json:"-"`
}

// Impact decides when a notice is shown, and in what order. The highest comes first.
type Impact int

// The impacts.
const (
	// Advice is about the settings, and is given when they change.
	Advice Impact = iota - 2
	// Aside accompanies other work. It never causes a second notice about a table.
	Aside
	// Alert is the zero value. It is shown even if there is no work, as when rows are overdue and must stay.
	Alert
	// SideEffect reaches beyond the table and its archive, as when a view loses rows or the archive gains a reader.
	SideEffect
	// Transfer moves or copies rows, and loses none.
	Transfer
	// Obstacle keeps the work from being finished.
	Obstacle
	// Loss cannot be undone, or ends a protection.
	Loss
)

// IsHeadline reports whether a notice is in the headline even if it is not the first.
func (n Notice) IsHeadline() bool { return n.Impact >= Obstacle || n.Impact == SideEffect }

// About gives a table to the notices that are added until the result is called, unless they have one by then.
func (r *Report) About(table string) (end func()) {
	previews := len(r.Preview)
	warnings := len(r.Warnings)
	return func() {
		for _, added := range [][]Notice{r.Preview[previews:], r.Warnings[warnings:]} {
			for i := range added {
				added[i].Table = cmp.Or(added[i].Table, table)
			}
		}
	}
}

// ByTable joins the notices about each table into one, in order of name. Those that name no table are about the given one.
func ByTable(notices []Notice, otherwise string) []Notice {
	tableOf := func(n Notice) string { return cmp.Or(n.Table, otherwise) }
	tables := slices.Compact(slices.Sorted(slices.Values(lists.Map(notices, tableOf))))
	return lists.Map(tables, func(table string) Notice {
		return join(table, lists.Filter(notices, func(n Notice) bool { return tableOf(n) == table }))
	})
}

// join puts every loss, obstacle and side effect in the headline, since a reader may be shown nothing else.
func join(table string, notices []Notice) Notice {
	slices.SortStableFunc(notices, func(a, b Notice) int { return cmp.Compare(b.Impact, a.Impact) })
	first := notices[0]
	headline := []string{first.withoutTable(table)}
	paragraphs := []string{first.Detail}
	for i, n := range notices[1:] {
		if slices.Contains(notices[:i+1], n) {
			continue
		}
		if n.IsHeadline() {
			headline = append(headline, n.withoutTable(table))
		}
		gap := " "
		if strings.Contains(n.Detail, "\n") {
			gap = "\n"
		}
		paragraphs = append(paragraphs, strings.TrimSpace("Also: "+n.withoutTable(table)+"."+gap+n.Detail))
	}
	detail := strings.Trim(strings.Join(paragraphs, "\n\n"), "\n")
	return Notice{Summary: strings.Join(headline, "; "), Detail: detail, Table: table, Impact: first.Impact}
}

// withoutTable gives the summary as it reads under the table's name.
func (n Notice) withoutTable(table string) string {
	name := regexp.QuoteMeta(table)
	return regexp.MustCompile(`^(?:in `+name+`, |`+name+` )| of `+name+`([ ,]|$)`).ReplaceAllString(n.Summary, "$1")
}
