package queue

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

func (o outlook) describe(f *report.Report) {
	if o.Withdrawn > 0 {
		f.AddPending("forget the subjects that %s no longer has", o.rule.Requests)
	}
	if o.New > 0 {
		f.AddPending("take on the new requests of %s", o.rule.Requests)
	}
	losing := lists.Filter(o.tables, work.mayLoseRows)
	if matched := lists.Filter(losing, work.hasMatches); len(matched) > 0 {
		f.AddPending("ERASE the subjects' rows from %s", report.Brief(namesOf(matched)))
	}
	if unread := lists.Reject(losing, work.hasMatches); len(unread) > 0 {
		f.AddPending("search the archive of %s, and ERASE any rows of the subjects", report.Brief(namesOf(unread)))
	}
	if searched := lists.Reject(lists.Filter(o.tables, work.isDue), work.mayLoseRows); len(searched) > 0 {
		f.AddPending("record the search of the archive of %s, so that it is not read again", report.Brief(namesOf(searched)))
	}
	if o.tally.Unsettled > 0 {
		f.AddPending("record which requests are complete")
	}
	if o.New > 0 || len(losing) > 0 {
		f.Preview = append(f.Preview, o.preview())
	}
	if adopted := lists.Filter(o.tables, func(w work) bool { return w.isAdopting }); len(adopted) > 0 {
		f.AddPending("record these settings again, once the archive of %s is adopted", report.Brief(namesOf(adopted)))
		f.Preview = append(f.Preview, report.Notice{
			Summary: "will permanently ERASE any rows of the subjects in the adopted files of " + report.Brief(namesOf(adopted)),
			Detail:  "They cannot be counted before the adoption. To have them counted first, adopt with this queue suspended.",
			Impact:  report.Loss,
		})
	}
	o.frozen.describe(f)
	f.Warnings = slices.Concat(f.Warnings, o.blockers(), o.warnings())
}

func namesOf(all []work) []sqlname.Relation {
	return lists.Map(all, func(w work) sqlname.Relation { return w.Table })
}

func (w work) hasMatches() bool {
	return w.hotRows() > 0 || w.archived != nil && len(w.archived.losing()) > 0
}

func (w work) mayLoseRows() bool {
	return w.hasMatches() || w.archived != nil && len(w.archived.unread) > 0
}

// unreadSlices are those whose matches a plan has not counted.
func (w work) unreadSlices() []ledger.Slice {
	if w.archived == nil {
		return nil
	}
	return slices.Concat(w.archived.unread, w.archived.thaw.Awaited)
}

func (o outlook) preview() report.Notice {
	var detail strings.Builder
	fmt.Fprintf(&detail, "%s has %s, and %s from before. These rows are theirs:\n\n",
		o.rule.Requests, report.Count(o.New, "new subject"), humanize.Comma(o.Open+o.Complete))
	columns := tabwriter.NewWriter(&detail, 0, 0, 2, ' ', 0)
	var known, unknown int64
	for _, w := range o.tables {
		fmt.Fprintf(columns, "  %s\t%s\n", w.Table, w.losses())
		known += w.hotRows() + w.archivedRows()
		unknown += ledger.RowsOf(lists.Reject(w.unreadSlices(), isCopy))
	}
	_ = columns.Flush() // A strings.Builder cannot fail.
	detail.WriteString("\nFiles with a match are rewritten without it, and the old ones are deleted with all their versions. Snapshots and replicas are not reached.")
	rows := report.Count(known+unknown, "row")
	if unknown > 0 {
		rows = "up to " + rows
	}
	losing := report.Brief(namesOf(lists.Filter(o.tables, work.mayLoseRows)))
	return report.Notice{
		Summary: "will permanently ERASE " + rows,
		Detail:  detail.String(),
		Table:   losing,
		Impact:  report.Loss,
		Amount:  report.Amount{Effect: report.Destroy, Rows: known + unknown, IsUpperBound: unknown > 0},
	}
}

func (w work) losses() string {
	text := humanize.Comma(w.hotRows()) + " hot"
	if w.archived != nil {
		text += ", " + humanize.Comma(w.archivedRows()) + " archived"
	}
	if unread := w.unreadSlices(); len(unread) > 0 {
		text += fmt.Sprintf(", and any of the %s of %s, which the plan has not read", report.Count(ledger.RowsOf(unread), "row"), ledger.SpanOf(unread))
	}
	return text
}

// warnings are about requests and files that seem to have no match, and may only be spelt or stored otherwise.
func (o outlook) warnings() (notices []report.Notice) {
	if o.Ignored > 0 {
		notices = append(notices, report.Notice{
			Summary: fmt.Sprintf("ignores %s of %s", report.Count(o.Ignored, "row"), o.rule.Requests),
			Detail:  fmt.Sprintf("A %s that is NULL, blank or longer than %d bytes matches nothing, and is never complete.", o.rule.SubjectColumn, MaxSubjectBytes),
		})
	}
	if numbered := lists.Filter(o.tables, func(w work) bool { return w.kind == Integer || w.kind == LongInteger }); len(numbered) > 0 && o.NewNonIntegers > 0 {
		notices = append(notices, report.Notice{
			Summary: fmt.Sprintf("can find no row of %s in %s", report.Count(o.NewNonIntegers, "new subject"), report.Brief(namesOf(numbered))),
			Detail:  "The subject column is an integer there, and these are not written as one is printed: in plain digits, with no leading zero. They will be complete without those tables.",
		})
	}
	for _, w := range o.tables {
		if w.archived != nil && len(w.archived.predating) > 0 {
			notices = append(notices, report.Notice{
				Summary: fmt.Sprintf("can find no row in %s of %s", ledger.SpanOf(w.archived.predating), w.Table),
				Detail:  fmt.Sprintf("Those files were written before the table had %s, so none of their rows match.", w.Column),
			})
		}
	}
	return notices
}

// blockersOf says what keeps requests from being complete until someone acts.
func blockersOf(all []work) (notices []report.Notice) {
	for _, w := range all {
		notices = slices.Concat(notices, w.hotBlockers(), w.archivedBlockers())
	}
	return notices
}

const othersGoOn = " Only the subjects of those rows wait for that."

func (w work) hotBlockers() (notices []report.Notice) {
	block := func(summary, detail string) {
		notices = append(notices, report.Notice{Summary: summary, Detail: detail + othersGoOn})
	}
	switch {
	case len(w.waiting) > 0:
		block(fmt.Sprintf("waits to erase %s of %s", report.Count(w.hot.Spared, "hot row"), w.Table),
			fmt.Sprintf("Those that are under no hold are of %s, whose copy in the archive would keep them: it cannot be rewritten now, or the table has changed since it was made. "+
				"They go once it can be, or once the policy has copied or purged them again.", report.Brief(w.waiting)))
	case w.hot.Spared > 0:
		block(fmt.Sprintf("a legal hold keeps %s of %s", report.Count(w.hot.Spared, "hot row"), w.Table), "The first apply or run after the hold ends erases them.")
	}
	if w.unfinished != nil {
		block(fmt.Sprintf("leaves %s of %s", report.Count(w.hot.Free, "hot row"), w.Table), w.unfinished.Error())
	}
	if w.hot.Referred > 0 && !w.freesReferred {
		block(fmt.Sprintf("other rows refer to %s of %s", report.Count(w.hot.Referred, "hot row"), w.Table),
			"They go once nothing refers to them by a foreign key or by time_from. List the referring table too, or delete or change its rows.")
	}
	if w.hot.Similar > 0 {
		notices = append(notices, w.similar(w.hot.Similar, "hot row"))
	}
	for _, other := range w.elsewhere {
		notices = append(notices, erasure.Unreached(other.Rows, other.Table, other.Remedy))
	}
	return notices
}

func (w work) similar(rows int64, noun string) report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("leaves %s of %s that nearly match", report.Count(rows, noun), w.Table),
		Detail: "They differ from a subject only in letter case, accents or trailing spaces, which the column's collation ignores and an erasure does not. " +
			"If they are the same person's, add a request for each of their spellings. If not, delete the request once the rest of it is done." + othersGoOn,
	}
}

func (w work) archivedBlockers() (notices []report.Notice) {
	s := w.archived
	if s == nil {
		return nil
	}
	block := func(summary, detail string) {
		notices = append(notices, report.Notice{Summary: summary, Detail: detail})
	}
	var held []ledger.Slice
	var heldRows, similarRows int64
	for _, slice := range lists.Filter(s.keeping(), s.isCurrent) {
		m := s.markOf(slice)
		similarRows += m.Similar
		if s.holds.Has(slice) {
			m.Held += m.Free
		}
		if m.Held > 0 {
			held = append(held, slice)
			heldRows += m.Held
		}
	}
	if len(held) > 0 {
		block(fmt.Sprintf("a hold keeps %s of %s", report.Count(heldRows, "archived row"), w.Table),
			s.holds.Explain(held)+". The first apply or run after the hold ends erases them."+othersGoOn)
	}
	if similarRows > 0 {
		notices = append(notices, w.similar(similarRows, "archived row"))
	}
	if len(s.unfit) > 0 {
		block(fmt.Sprintf("cannot search %s of %s", ledger.SpanOf(s.unfit), w.Table),
			fmt.Sprintf("Their files may have %s under another name or type, or it was excluded from them, so no request is complete while they last. "+
				"If a database's column was renamed or replaced, give its names in previous_columns. Otherwise list a column that they have, or let expire_after remove them.", w.Column))
	}
	if len(s.damaged) > 0 {
		block(fmt.Sprintf("damage blocks the search of %s of %s", ledger.SpanOf(s.damaged), w.Table),
			"Files are missing or changed. Put them back as they were, or delete every version of all of them, receipts included.")
	}
	if w.lockedFiles > 0 {
		block(fmt.Sprintf("Object Lock keeps %s of %s", report.Count(w.lockedFiles, "discarded file"), w.Table),
			"They may have any subject's rows. The first apply or run after their lock ends deletes them.")
	}
	return notices
}
