package redshift

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/report"
)

// omissions names the rows of the range that the restore cannot bring back.
func (r *restoration) omissions() (text string) {
	if expired := r.inRange(ledger.Expired); len(expired) > 0 {
		text += fmt.Sprintf(" %s of %s expired, and cannot come back.", report.Count(ledger.RowsOf(expired), "row"), ledger.SpanOf(expired))
	}
	stranded := lists.Reject(r.inRange(ledger.Stranded), func(s ledger.Slice) bool { return slices.Contains(r.todo, s) })
	if len(stranded) > 0 {
		text += " The stranded copy of " + ledger.SpanOf(stranded) + " is left out, since its rows may also be elsewhere."
	}
	if r.archive.hasKey() {
		text += " A row that has a newer version is left out."
	}
	return text
}

// IsRestored reports whether a restore has nothing left to load.
func (e *Engine) IsRestored(ctx context.Context, t Table, r Restore) (bool, error) {
	jobs, err := e.openFamilyRestoration(ctx, t, r)
	if err != nil {
		return false, err
	}
	return len(jobs.unfinished()) == 0, nil
}

// InspectRestore finds what a restore has yet to load, and whether S3 has it ready. The planned schemas stand in for what the warehouse has.
func (e *Engine) InspectRestore(ctx context.Context, t Table, r Restore, planned ...external.Schema) (report.Report, error) {
	findings, err := e.store.InspectDeclaration(ctx, r)
	if err != nil {
		return findings, err
	}
	jobs, err := e.openFamilyRestoration(ctx, t, r)
	if err != nil {
		return findings.WithProblem(err)
	}
	jobs[0].archive.describeRedeclaring(&findings)
	tentative, err := e.isTentative(ctx, r)
	if err != nil {
		return findings, err
	}
	if tentative {
		findings.AddPending("confirm this restore, which no apply has finished with")
	}
	findings, err = jobs[0].describe(ctx, findings, planned)
	if err != nil {
		return findings, err
	}
	for _, child := range jobs[1:] {
		own, err := child.describe(ctx, report.Report{}, planned)
		if err != nil {
			return findings, asFamilyError(err, t, child.archive.table)
		}
		addOfChild(&findings, child.archive.table.Source, own)
	}
	return findings, nil
}

// describe adds one table's part of a restore to the findings.
func (r *restoration) describe(ctx context.Context, findings report.Report, planned []external.Schema) (report.Report, error) {
	t := r.archive.table
	findings.Warnings = append(findings.Warnings, r.missing.Warnings(t.Source.String())...)
	if r.done && len(findings.Pending) == 0 {
		return findings, nil
	}
	target := r.restore.Into
	detail := "Rows of these periods that were never copied to S3 are not included."
	if r.restore.InPlace() {
		target = t.Source.Table
		detail = "No policy archives " + r.restore.Periods.String() + " again until this resource is removed."
	}
	notice := report.Notice{
		Summary: fmt.Sprintf("will restore %s of %s into %s", report.Count(ledger.RowsOf(r.todo), "row"), r.restore.Periods, target),
		Detail:  detail,
		Impact:  report.Transfer,
		Amount:  report.Amount{Effect: report.Restore, Rows: ledger.RowsOf(r.todo)},
	}
	if !r.restore.Where.IsZero() && len(r.todo) > 0 {
		notice = r.filter().Notice(r.todo)
		notice.Detail += " " + detail
	}
	notice.Detail += r.omissions()
	findings.Preview = append(findings.Preview, notice)
	if r.done {
		return findings, nil
	}
	findings, err := findings.WithProblem(r.archive.engine.checkRestoreScope(ctx, t, r.restore, planned))
	if err != nil {
		return findings, err
	}
	_, frozen, err := r.survey(ctx)
	frozen.Describe(&findings, r.restore.Retrieval)
	findings.Warnings = append(findings.Warnings, r.choice.warnings...)
	if r.choice.isAwaited {
		findings.Warnings = append(findings.Warnings, r.filter().AwaitedNotice())
	}
	findings.AddPending("restore %s into %s", r.restore.Periods, target)
	return findings.WithProblem(err)
}
