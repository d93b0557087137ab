package ttl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

func (w work) describe(f *report.Report) {
	if len(w.days) > 0 {
		f.AddPending("DELETE the hot rows of %s from before %s, with no copy", w.rule.Table, w.before)
	}
	if losing := slices.Concat(w.whole, w.matching); len(losing) > 0 {
		f.AddPending("DELETE archived rows of %s, with no copy", ledger.SpanOf(losing))
	}
	if len(w.unread) > 0 {
		f.AddPending("search the archive of %s, and DELETE the rows that match", ledger.SpanOf(w.unread))
	}
	// An expiry or an erasure may rewrite a slice after the TTL's turn. That is no drift, so its mark waits for a run.
	isRewritten := func(s ledger.Slice) bool { return slices.Contains(w.rewritten, s.Period) }
	if unmarked := lists.Reject(w.clean, isRewritten); len(unmarked) > 0 {
		f.AddPending("record that the archive of %s has no row to delete, so that it is not read again", ledger.SpanOf(unmarked))
	}
	w.thaw.Describe(f, w.rule.Retrieval)
	f.Preview = slices.Concat(f.Preview, w.previewDeletion(), w.previewRetrieval())
	f.Warnings = slices.Concat(f.Warnings, w.warnOfHotRows(), w.warnOfSlices())
}

func (w work) previewDeletion() []report.Notice {
	unread := slices.Concat(w.unread, w.thaw.Awaited)
	losing := slices.Concat(w.whole, w.matching)
	if len(w.days)+len(w.waitingDays)+len(losing)+len(unread) == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("These rows have a %s before %s:", w.rule.TimeColumn, w.before), ""}
	if !w.rule.Where.IsZero() {
		lines[0] = fmt.Sprintf("These rows have a %s before %s, and %s:", w.rule.TimeColumn, w.before, w.rule.Where)
	}
	addLine := func(place, rows, span string) {
		lines = append(lines, fmt.Sprintf("  %-18s  %s of %s", place, rows, span))
	}
	addSlices := func(place string, of []ledger.Slice) {
		if len(of) > 0 {
			addLine(place, report.Count(w.matchesIn(of), "row"), ledger.SpanOf(of))
		}
	}
	if len(w.days) > 0 {
		addLine("hot table", report.Count(rowsOf(w.days), "row"), report.Span(periodsOf(w.days)))
	}
	// The policy of the same apply may copy these again, which ends their wait.
	if len(w.waitingDays) > 0 {
		addLine("hot, once copied", report.Count(rowsOf(w.waitingDays), "row"), report.Span(periodsOf(w.waitingDays)))
	}
	addSlices("copies of hot rows", lists.Filter(losing, isCopy))
	addSlices("archive", lists.Reject(losing, isCopy))
	if len(unread) > 0 {
		addLine("unread by the plan", "up to "+report.Count(ledger.RowsOf(unread), "row"), ledger.SpanOf(unread))
	}
	if len(losing)+len(unread) > 0 {
		lines = append(lines, "", "Files with a match are rewritten without it, and the old ones are deleted with all their versions.")
	}

	rows := report.Count(w.rows(), "row")
	unknown := ledger.RowsOf(lists.Reject(unread, isCopy)) + rowsOf(w.waitingDays)
	if unknown > 0 {
		rows = "up to " + report.Count(w.rows()+unknown, "row")
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("will permanently DELETE %s of %s, and NO COPY IS KEPT", rows, w.rule.Table),
		Detail:  strings.Join(lines, "\n"),
		Impact:  report.Loss,
		Amount:  report.Amount{Effect: report.Destroy, Rows: w.rows() + unknown, IsUpperBound: unknown > 0},
	}}
}

func (w work) previewRetrieval() []report.Notice {
	if len(w.thaw.Awaited) == 0 {
		return nil
	}
	var size int64
	for _, slice := range w.thaw.Awaited {
		size += slice.Bytes
	}
	return []report.Notice{{
		Summary: "needs the files of " + ledger.SpanOf(w.thaw.Awaited) + " back from Glacier",
		Detail: fmt.Sprintf("They may have rows to delete, and S3 charges for the retrieval of their %s. The first apply or run after it goes on.",
			humanize.IBytes(uint64(size))),
	}}
}

func (w work) warnOfHotRows() (notices []report.Notice) {
	warn := func(summary, detail string) {
		notices = append(notices, report.Notice{Summary: summary, Detail: detail})
	}
	if other, _ := w.rule.Where.OtherTable(); w.subquery.IsTableEmpty && w.rule.Where.NegatesSubquery() {
		warn(fmt.Sprintf("deletes nothing while %s is empty", other),
			"NOT IN is true of every row then, as it would be in the middle of a reload. The TTL goes on once that table has a row.")
	}
	if w.unplaced.Undated > 0 {
		warn(fmt.Sprintf("keeps %s with no time", report.Count(w.unplaced.Undated, "row")), "A row whose time is NULL is never deleted.")
	}
	if w.unplaced.Implausible > 0 {
		cause := "Their time is too early or too late to be real, so they are never deleted."
		if w.unplaced.LikelyFormat != "" {
			cause = fmt.Sprintf("Some look like %s, which is not the time_format, so they are never deleted.", w.unplaced.LikelyFormat)
		}
		warn(fmt.Sprintf("keeps %s with an implausible time", report.Count(w.unplaced.Implausible, "row")), cause)
	}
	if len(w.heldDays) > 0 {
		warn("a hold blocks the deletion of "+report.Count(rowsOf(w.heldDays), "hot row"),
			fmt.Sprintf("They are of %s, under a legal hold. The first apply after the hold ends deletes them.", report.Span(periodsOf(w.heldDays))))
	}
	if len(w.rowHolds) > 0 {
		warn("keeps the rows of "+w.rule.Table.String()+" that are under a legal hold",
			fmt.Sprintf("The hold is on %s. It keeps %s past keep_for, and any such archived ones. The first apply or run after it ends deletes them.",
				report.Brief(w.rowHolds), report.Count(w.heldRows, "hot row")))
	}
	if len(w.waitingDays) > 0 {
		warn("waits to delete "+report.Count(rowsOf(w.waitingDays), "hot row"),
			fmt.Sprintf("They are of %s, whose copy in the archive would keep them: it cannot be rewritten now, or the table has changed since it was made. "+
				"They go once it can be, or once the policy has copied or purged them again.", report.Span(periodsOf(w.waitingDays))))
	}
	return notices
}

func (w work) warnOfSlices() []report.Notice {
	notices := w.holds.Blocking("deletion", w.held)
	warn := func(summary, detail string) {
		notices = append(notices, report.Notice{Summary: summary, Detail: detail})
	}
	if len(w.unfit) > 0 {
		warn("keeps the archived rows of "+ledger.SpanOf(w.unfit),
			"Their files lack a column that the TTL reads, have it with another type, or were archived by another time, so it is not known which rows match. "+
				"Use a condition on columns that they have, or let expire_after remove them.")
	}
	if len(w.damaged) > 0 {
		warn("damage blocks the deletion of "+ledger.SpanOf(w.damaged), "Files are missing or changed, so these slices cannot be searched. Put the files back as they were.")
	}
	if w.freezesFirst {
		warn("will need files back from Glacier",
			"The tiers freeze files that this TTL may still have to rewrite, and S3 charges for each retrieval. To avoid that, freeze them only after keep_for, and use no subquery.")
	}
	return notices
}

func (a archived) matchesIn(of []ledger.Slice) (rows int64) {
	for _, slice := range of {
		rows += a.matches[slice.SliceID]
	}
	return rows
}

// AdoptionNotice is for a plan that adopts the table's archive, whose slices are not in the ledger yet.
func (r Rule) AdoptionNotice() report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("will permanently DELETE any rows that are due in the adopted files of %s", r.Table),
		Detail:  "They cannot be counted before the adoption. To have them counted first, adopt with this TTL suspended.",
		Impact:  report.Loss,
	}
}
