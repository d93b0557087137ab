package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// A warning is the only text that a provider can show, and Terraform adds five lines of context to each.
// It also shows only the first of several that have the same summary. So a resource gives one warning for each table,
// and no two resources give the same summary.

// repeatedPlan explains a warning that Terraform's second plan, at the start of the apply, has given again.
const repeatedPlan = "This is the result: the earlier warning of this resource only repeats the plan."

// planNotices chooses what a plan says of one resource.
func planNotices(findings report.Report, unchanged bool) []report.Notice {
	least := report.Advice
	switch {
	case unchanged && findings.IsIdle():
		least = report.Alert
	case unchanged:
		least = report.Aside
	}
	notices := lists.Filter(slices.Concat(findings.Preview, findings.Warnings), func(n report.Notice) bool { return n.Impact >= least })
	if len(findings.Problems) == 0 {
		return notices
	}
	return append(notices, report.Notice{Summary: "has a problem that will fail the apply", Detail: strings.Join(findings.Problems, "\n\n"), Impact: report.Obstacle})
}

// withoutToldProblems leaves out a problem that another resource of the same table has reported. It stays in this one's problems attribute.
func (r *managed[M, S, T, P]) withoutToldProblems(ctx context.Context, b bound[M, S, T], findings report.Report) report.Report {
	if len(findings.Problems) == 0 {
		return findings
	}
	about := r.subjectOf(b)
	heading := r.provider.heading(about.hotTable(ctx, b.site, b.id), about, b.id)
	findings.Problems = lists.Filter(findings.Problems, func(problem string) bool {
		return r.provider.tracker.claimText(about.unique(heading)+"\n"+problem, r.key(b))
	})
	return findings
}

// collectOutcome gives a context for a change, and a function that says what was done under it, given how it ended.
func collectOutcome(ctx context.Context) (context.Context, func(error) []report.Notice) {
	ctx, notified := report.Collect(ctx)
	ctx, committed := trail.Collect(ctx)
	ctx, copied := trail.CollectCopies(ctx)
	return ctx, func(err error) []report.Notice {
		hasFailed := err != nil && !errors.As(err, new(report.Incomplete))
		return slices.Concat(trail.Outcome(committed(), hasFailed), copied(), notified())
	}
}

// addOutcome adds what an apply did.
func (r *managed[M, S, T, P]) addOutcome(ctx context.Context, diags *diag.Diagnostics, b bound[M, S, T], notices []report.Notice) {
	if r.provider.tracker.takePreviewed(r.key(b)) && len(notices) > 0 {
		notices[0].Detail = strings.TrimSpace(notices[0].Detail + " " + repeatedPlan)
	}
	r.addNotices(ctx, diags, b, notices)
}

// addNotices adds one warning for each table.
func (r *managed[M, S, T, P]) addNotices(ctx context.Context, diags *diag.Diagnostics, b bound[M, S, T], notices []report.Notice) {
	if len(notices) == 0 {
		return
	}
	about := r.subjectOf(b)
	shown := &r.provider.tracker
	for _, notice := range report.ByTable(notices, about.hotTable(ctx, b.site, b.id)) {
		heading := r.provider.heading(notice.Table, about, b.id)
		if isFirst := shown.noteTable(about.unique(heading)); !isFirst && notice.Impact <= report.Aside {
			continue
		}
		summary := heading + ": " + notice.Summary
		if notice.Impact == report.Loss {
			// Another provider configuration is another process, which may say the same of its own table of this name.
			summary += " (" + b.id.String() + ")"
		}
		diags.AddWarning(r.numbered(summary, b), notice.Detail)
	}
}

// numbered tells a summary from those of other objects. Their ids may print alike, as those of a table's erasures do.
func (r *managed[M, S, T, P]) numbered(summary string, b bound[M, S, T]) string {
	unique := summary
	for n := 2; !r.provider.tracker.claimText(unique, r.key(b)); n++ {
		unique = fmt.Sprintf("%s #%d", summary, n)
	}
	return unique
}

// heading adds the warehouse to a table's name if there are several. It always adds a client, as a provider cannot tell whether more will be planned.
func (d *providerData) heading(table string, about subject, id resourceID) string {
	place := about.client()
	if len(d.warehouses) > 1 || d.namesUnknown {
		place = cmp.Or(place, id.warehouseName().ValueString())
	}
	if place == "" || place == table {
		return table
	}
	return table + " (" + place + ")"
}
