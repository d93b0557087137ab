package redshift

import (
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

func (plan policyPlan) describe(findings *report.Report) {
	verb := "copy"
	if plan.policy.purgesAtOnce(plan.scope.step) {
		verb = "archive and delete"
	}
	isLate := func(p period.Period) bool { return plan.late[p] }
	if due := lists.Reject(plan.toCopy, isLate); len(due) > 0 {
		findings.AddPending("%s %s", verb, report.Span(due))
	}
	if late := lists.Filter(plan.toCopy, isLate); len(late) > 0 {
		findings.AddPending("%s the late rows of %s", verb, report.Span(late))
	}
	if len(plan.toRecheck) > 0 {
		findings.AddPending("verify the copy of %s again, and delete the hot rows", ledger.SpanOf(plan.toRecheck))
	}
	if len(plan.toStrand) > 0 {
		findings.AddPending("set aside the copy of %s, whose rows vanished from the hot table", ledger.SpanOf(plan.toStrand))
	}
	if plan.interrupted {
		findings.AddPending("take over a run that has not finished")
	}
	if purged := plan.toPurge(); len(purged) > 0 {
		findings.Preview = append(findings.Preview, plan.preview(archive.MoveNotice, purged))
	}
	if len(plan.toCopy) > 0 && !plan.policy.purgesAtOnce(plan.scope.step) {
		findings.Preview = append(findings.Preview, plan.preview(archive.CopyNotice, plan.toCopy))
	}
	if discarded := lists.Filter(slices.Concat(plan.toDiscard, plan.toStrand, plan.toWithdraw, plan.toReplace), plan.vanishing.isDiscarded); len(discarded) > 0 {
		findings.AddPending("discard the copy of %s", ledger.SpanOf(discarded))
		findings.Preview = append(findings.Preview, report.Notice{
			Summary: "will DELETE the copy of " + ledger.SpanOf(discarded),
			Detail:  `It may hold rows that are no longer in the hot table, and vanished_rows is "discard".`,
			Impact:  report.Loss,
		})
	}
	plan.warn(findings)
}

func (plan policyPlan) preview(noticeOf func(archive.Due) report.Notice, periods []period.Period) report.Notice {
	notice := noticeOf(archive.Due{Rows: plan.rowsIn(periods), Periods: periods, Before: plan.scope.before})
	if late := lists.Filter(periods, func(p period.Period) bool { return plan.late[p] }); len(late) > 0 {
		notice.Detail += fmt.Sprintf(" The count includes %s of %s.", report.Count(plan.rowsIn(late), "late row"), report.Span(late))
	}
	if len(plan.deferred) > 0 {
		notice.Detail += " max_periods_per_apply leaves " + report.Span(plan.deferred) + " to later applies."
	}
	return notice
}

func (plan policyPlan) warn(findings *report.Report) {
	if len(plan.keptHot) > 0 {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: fmt.Sprintf("holds %s in %s", report.Count(plan.rowsIn(plan.keptHot), "late row"), report.Span(plan.keptHot)),
			Detail:  `They arrived after their period was purged. They stay hot, and in the view, while late_rows is "hold".`,
		})
	}
	if len(plan.waiting) > 0 {
		findings.Warnings = append(findings.Warnings, plan.policy.WaitNotice(plan.rowsIn(plan.waiting), plan.waiting))
	}
	for _, restored := range plan.restored {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: "leaves " + restored.String() + " hot",
			Detail:  "A retention_restore has pinned it. Destroy that resource to have it archived again; if it is not in your state, import it first.",
		})
	}
	findings.Warnings = append(findings.Warnings, plan.hot.accounted.Notices()...)
}
