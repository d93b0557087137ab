package erasure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Pending is the work of every erasure that is not complete.
const Pending = "erase the matching rows; the erasure is not complete"

// Inspect reports what Apply would do, and what would keep it from being complete.
func (p *Pass) Inspect(ctx context.Context, f *report.Report) error {
	hot, err := p.Table.Count(ctx)
	if err != nil {
		return err
	}
	s, err := p.search(ctx)
	if err != nil {
		return err
	}
	s.thaw.Describe(f, p.Request.Retrieval)
	f.Preview = append(f.Preview, p.preview(hot.Erased, s))
	unmatched, err := p.warnOfUnmatched(ctx, hot, s)
	if err != nil {
		return err
	}
	elsewhere, err := p.Table.Elsewhere(ctx)
	if err != nil {
		return err
	}
	children, err := p.findChildren(ctx, s, asPlan)
	if err != nil {
		return err
	}
	f.Warnings = slices.Concat(f.Warnings, children, s.blocked(), hot.Blocked, elsewhere, unmatched, p.explainSimilar(hot, s))
	return nil
}

func (p *Pass) preview(hot int64, s search) report.Notice {
	total := hot
	lines := []string{"Where " + p.describeMatch() + ":", "", "  hot table  " + report.Count(hot, "row")}
	for _, slice := range lists.Reject(s.matching, s.held.Has) {
		free := s.Matches[slice.SliceID] - s.spared[slice.SliceID]
		line := fmt.Sprintf("  %-9s  %s", slice.Period, report.Count(free, "row"))
		if slice.State.CopiesHotRows() {
			line += " (a copy of hot rows)"
		} else {
			total += free
		}
		lines = append(lines, line)
	}
	unread := slices.Concat(s.thaw.Ready, s.thaw.Awaited)
	if len(unread) > 0 {
		lines = append(lines, "", "A plan cannot read "+ledger.SpanOf(unread)+". The apply searches those too, and erases what it finds.")
	}
	if len(s.Lacking) > 0 {
		lines = append(lines, "", "The files of "+ledger.SpanOf(s.Lacking)+" lack a column of the match, so none of their rows match.")
	}
	lines = append(lines, "", "Files are rewritten, and the old ones deleted with all their versions. Snapshots and replicas are not reached.")
	return report.Notice{
		Summary: "will permanently ERASE " + report.Count(total, "row"),
		Detail:  strings.Join(lines, "\n"),
		Impact:  report.Loss,
		Amount:  report.Amount{Effect: report.Destroy, Rows: total + ledger.RowsOf(unread), IsUpperBound: len(unread) > 0},
	}
}

func (p *Pass) describeMatch() string {
	conditions := lists.Map(p.Conditions, func(c Condition) string {
		text := fmt.Sprintf("%s is one of %s", c.Column, report.Count(c.Values, "value"))
		if c.HasBlanks {
			text += " (blank ones are left out)"
		}
		return text
	})
	return strings.Join(conditions, " and ")
}

// warnOfUnmatched counts the values that no matching row has, since a misspelt one leaves a person where they are.
func (p *Pass) warnOfUnmatched(ctx context.Context, hot Hot, s search) ([]report.Notice, error) {
	if p.Record.HotRows+p.Record.ArchivedRows > 0 || len(p.Record.Spared) > 0 {
		return nil, nil // The values whose rows it has erased would count too.
	}
	matched, err := p.Table.Matched(ctx, p.Request.Columns(), hot.Erased+hot.Left > 0, s.matching)
	if err != nil {
		return nil, fmt.Errorf("counting the values that match: %w", err)
	}
	detail := "Check their spelling, and their letter case, which counts. The erasure will be complete without them."
	if unread := slices.Concat(s.Unread, s.damaged); len(unread) > 0 {
		detail = "They may be in " + ledger.SpanOf(unread) + ", which a plan cannot read. " + detail
	}
	var notices []report.Notice
	for i, condition := range p.Conditions {
		found := map[string]bool{}
		for _, row := range matched {
			found[norm.NFC.String(row[i])] = true
		}
		if unmatched := condition.Values - len(found); unmatched > 0 {
			notices = append(notices, report.Notice{
				Summary: fmt.Sprintf("finds no row for %d of %s of %s", unmatched, report.Count(condition.Values, "value"), condition.Column),
				Detail:  detail,
			})
		}
	}
	return notices, nil
}

// HeldPeriods explains the hot rows that legal holds keep. A table with time_from also keeps those that have no parent.
func HeldPeriods(rows int64, hasParent bool) []report.Notice {
	if rows == 0 {
		return nil
	}
	cause := "They are under a legal hold."
	if hasParent {
		cause = "They are under a legal hold, or have no parent to show that they are not."
	}
	return []report.Notice{{
		Summary: "a hold blocks the erasure of " + report.Count(rows, "hot row"),
		Detail:  cause + " The first apply after the hold ends does the rest.",
	}}
}

// RestoredRemedy is for the matches in the into table of a restore.
const RestoredRemedy = "A restore copied archived rows there. Delete the matching ones yourself, or drop the table and restore it again."

// Unreached names the matches of another table, from which an erasure deletes nothing.
func Unreached(matches int64, table sqlname.Relation, remedy string) report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("does not reach %s in %s", report.Count(matches, "matching row"), table),
		Detail:  remedy + " The erasure is not complete until then.",
	}
}
