package redshift

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// familyPlan is what a policy has to do for each of its members. A period is purged from all of them or from none.
type familyPlan struct {
	// each is in the order of the members.
	each []policyPlan
	// spares is set if some due rows stay because a descendant of theirs has two parents.
	spares bool
}

func (m members) plan(ctx context.Context, p Policy, scope policyScope) (familyPlan, error) {
	root := m.root()
	if len(m) == 1 {
		plan, err := root.planPolicy(ctx, p, scope)
		return familyPlan{each: []policyPlan{plan}}, err
	}
	unlimited := p
	unlimited.MaxPeriods = 0
	rootPlan, spares, err := m.planRoot(ctx, unlimited, scope)
	if err != nil {
		return familyPlan{}, err
	}
	f := familyPlan{each: []policyPlan{rootPlan}, spares: spares}
	for _, child := range m[1:] {
		child.share = familyShare{}
		if parents := child.parent.selection(f.each[slices.Index(m, child.parent)]); parents.IsConditional() {
			child.share.parent = &parents
		}
		plan, err := child.planPolicy(ctx, unlimited.forChild(), scope)
		if err != nil {
			return familyPlan{}, err
		}
		f.each = append(f.each, plan)
	}
	f.keepTogether()
	f.limit(p.MaxPeriods)
	return f, nil
}

// forChild leaves out what names the columns of the policy's own table. A child gets that through its parent.
func (p Policy) forChild() Policy {
	p.Where = condition.Condition{}
	return p
}

// planRoot looks for descendants with two parents first, so that only a family that has some pays for sparing them.
func (m members) planRoot(ctx context.Context, p Policy, scope policyScope) (plan policyPlan, spares bool, err error) {
	root := m.root()
	children := m.childrenOf(root)
	root.share = familyShare{}
	plan, err = root.planPolicy(ctx, p, scope)
	if err != nil || len(plan.hot.rows) == 0 {
		return plan, false, err
	}
	needed, err := root.count(ctx, root.selection(plan).CountNeeded(scope.before, children))
	if err != nil || needed == 0 {
		return plan, false, err
	}
	root.share.spared = children
	plan, err = root.planPolicy(ctx, p, scope)
	return plan, true, err
}

// keepTogether takes out of every plan the purge of a period whose rows some member keeps.
func (f familyPlan) keepTogether() {
	kept := map[period.Period]bool{}
	for _, plan := range f.each {
		purged := plan.toPurge()
		for p := range plan.hot.rows {
			if !slices.Contains(purged, p) {
				kept[p] = true
			}
		}
	}
	for i := range f.each {
		plan := &f.each[i]
		waiting := lists.Filter(plan.toPurge(), func(p period.Period) bool { return kept[p] })
		plan.leaveOut(waiting)
		if i == 0 {
			plan.withFamily = waiting
		}
	}
}

// limit keeps the oldest periods that any member has work in.
func (f familyPlan) limit(maxPeriods int) {
	var due []period.Period
	for _, plan := range f.each {
		due = slices.Concat(due, plan.toCopy, plan.toPurge(), plan.warmed)
	}
	slices.SortFunc(due, period.Period.Compare)
	due = slices.Compact(due)
	if maxPeriods == 0 || len(due) <= maxPeriods {
		return
	}
	for i := range f.each {
		f.each[i].leaveOut(due[maxPeriods:])
		f.each[i].deferred = due[maxPeriods:]
	}
}

// keepOnly leaves out the work in every other period.
func (f familyPlan) keepOnly(periods []period.Period) {
	for i, plan := range f.each {
		f.each[i].leaveOut(lists.Without(slices.Concat(plan.toCopy, plan.toPurge()), periods))
	}
}

func (plan *policyPlan) leaveOut(periods []period.Period) {
	isLeftOut := func(s ledger.Slice) bool { return slices.Contains(periods, s.Period) }
	plan.toCopy = lists.Without(plan.toCopy, periods)
	plan.unchanged = lists.Without(plan.unchanged, periods)
	plan.toRecheck = lists.Reject(plan.toRecheck, isLeftOut)
	plan.toReplace = lists.Reject(plan.toReplace, isLeftOut)
}

// checkSize holds the rows of all the members together to max_purge_rows.
func (f familyPlan) checkSize() error {
	var rows int64
	for _, plan := range f.each {
		rows += plan.rowsIn(plan.toPurge())
	}
	return f.each[0].policy.checkPurgeSize(rows)
}

// describe adds what holds for the family as a whole.
func (f familyPlan) describe(findings *report.Report, root *Source) {
	if f.spares {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: "keeps the parents of rows that have two hot",
			Detail: fmt.Sprintf("Some due rows of %s have a descendant whose time_from finds two rows. That one has no time, so it stays hot, and so does all that it belongs to. "+
				"Make the joining columns unique, and they are archived.", root),
		})
	}
	if waiting := f.each[0].withFamily; len(waiting) > 0 {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: "keeps " + report.Span(waiting) + " hot until its children can go too",
			Detail:  fmt.Sprintf("A table that takes its time from %s keeps its rows of those periods, for a reason that is given under its name.", root),
		})
	}
}

// addOfChild adds a child's findings under its name.
func addOfChild(findings *report.Report, child *Source, own report.Report) {
	named := func(n report.Notice) report.Notice {
		if !strings.Contains(n.Summary, child.String()) {
			n.Summary = fmt.Sprintf("in %s, %s", child, n.Summary)
		}
		n.Table = child.String()
		return n
	}
	for _, work := range own.Pending {
		findings.AddPending("in %s, %s", child, work)
	}
	findings.Problems = append(findings.Problems, lists.Without(own.Problems, findings.Problems)...)
	findings.Preview = append(findings.Preview, lists.Map(own.Preview, named)...)
	findings.Warnings = append(findings.Warnings, lists.Map(own.Warnings, named)...)
}
