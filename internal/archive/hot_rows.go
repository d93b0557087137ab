package archive

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Unplaced counts the hot rows that belong to no period, and so are never archived.
type Unplaced struct {
	Undated int64 `json:"undated"`
	// Implausible rows have a time that no real row has, or a text that is no time.
	Implausible int64 `json:"implausibly_dated"`
	// LikelyFormat is the time_format in which some of those would have a plausible time, if there is one.
	LikelyFormat string `json:"likely_time_format,omitempty"`
	// Parent is the table from which the rows take their time, if they have none of their own.
	Parent           string `json:"-"`
	IsParentArchived bool   `json:"-"`
}

// Rows counts both kinds.
func (u Unplaced) Rows() int64 { return u.Undated + u.Implausible }

// Plus counts the rows of two tables together.
func (u Unplaced) Plus(other Unplaced) Unplaced {
	return Unplaced{Undated: u.Undated + other.Undated, Implausible: u.Implausible + other.Implausible, LikelyFormat: cmp.Or(u.LikelyFormat, other.LikelyFormat)}
}

// HotRows accounts for every row of a hot table.
type HotRows struct {
	Due       int64 `json:"due"`
	NotYetDue int64 `json:"not_yet_due"`
	Unplaced
	// Unmatched rows are old enough to be due, and do not match the policy's where.
	Unmatched int64 `json:"not_matching,omitempty"`
}

// Total counts them all.
func (h HotRows) Total() int64 { return h.Due + h.Unmatched + h.NotYetDue + h.Rows() }

// WithUnmatched takes some rows out of those that are due.
func (h HotRows) WithUnmatched(rows int64) HotRows {
	h.Unmatched = min(rows, h.Due)
	h.Due -= h.Unmatched
	return h
}

// CountHotRows takes the rows of every period.
func CountHotRows(byPeriod map[period.Period]int64, unplaced Unplaced, isDue func(period.Period) bool) HotRows {
	h := HotRows{Unplaced: unplaced}
	for p, rows := range byPeriod {
		if isDue(p) {
			h.Due += rows
		} else {
			h.NotYetDue += rows
		}
	}
	return h
}

// Sentence gives the counts.
func (h HotRows) Sentence() string {
	var unmatched string
	if h.Unmatched > 0 {
		unmatched = humanize.Comma(h.Unmatched) + " old but not matching the condition, "
	}
	return fmt.Sprintf("Of %s: %s due, %s%s not yet due, %s undated and %s implausibly dated.", report.Count(h.Total(), "hot row"),
		humanize.Comma(h.Due), unmatched, humanize.Comma(h.NotYetDue), humanize.Comma(h.Undated), humanize.Comma(h.Implausible))
}

// Notices warns of the rows that no policy will ever archive.
func (h HotRows) Notices() []report.Notice {
	var notices []report.Notice
	if h.Undated > 0 {
		cause := "A row whose time is NULL is never archived. "
		impact := report.Aside
		if h.Parent != "" {
			impact = report.Alert // A child that came after its parent's purge is overdue.
			cause = fmt.Sprintf("Each has no row in %s, or two, or one with no time. ", h.Parent)
		}
		if h.IsParentArchived {
			cause += "If its row there is archived already, restore that period and then destroy the restore: the two are archived together. "
		}
		notices = append(notices, report.Notice{
			Summary: fmt.Sprintf("keeps %s with no time hot", report.Count(h.Undated, "row")),
			Detail:  cause + h.Sentence(),
			Impact:  impact,
		})
	}
	if h.Implausible > 0 {
		cause := "Their time does not parse, or is too early or too late to be real, or they lie in the table of another period, so they are never archived."
		if h.LikelyFormat != "" {
			cause = fmt.Sprintf("Some look like %s, which is not the time_format, so they are never archived.", h.LikelyFormat)
		}
		notices = append(notices, report.Notice{
			Summary: fmt.Sprintf("keeps %s with an implausible time hot", report.Count(h.Implausible, "row")),
			Detail:  cause + " " + h.Sentence(),
		})
	}
	return notices
}
