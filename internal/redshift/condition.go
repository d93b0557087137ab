package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sqlname"
)

// periodTablesPerCount keeps a statement that repeats a condition inside the Data API's size.
const periodTablesPerCount = 16

// StopsFirstRelease implements store.Strict: that release would archive every row.
func (p Policy) StopsFirstRelease() bool { return !p.Where.IsZero() || p.Reference != "" }

// selectionOf gives the table that holds a period, narrowed to the rows that a policy takes.
func (a *tableArchive) selectionOf(p period.Period, where condition.Checked) redshiftsql.Source {
	source := a.hotTableOf(p)
	source.Where = where
	return a.share.of(source)
}

// checkWhere holds a policy's condition to each hot table, and refuses a subquery of which this user may see only a part.
func (a *tableArchive) checkWhere(ctx context.Context, p Policy) (checked condition.Checked, err error) {
	if p.Where.IsZero() {
		return condition.Checked{}, nil
	}
	tables, err := a.describeHotTables(ctx)
	if err != nil {
		return condition.Checked{}, err
	}
	for _, table := range slices.CompactFunc(tables, func(x, y warehouse.Table) bool { return slices.Equal(x.Columns, y.Columns) }) {
		checked, err = a.warehouse.CheckCondition(ctx, ArgWhere, p.Where, table)
		if err != nil {
			return condition.Checked{}, err
		}
	}
	other, hasSubquery := p.Where.OtherTable()
	if !hasSubquery {
		return checked, nil
	}
	return checked, a.engine.checkSubqueryIsWhole(ctx, other, p.AcceptRisks)
}

func (a *tableArchive) describeHotTables(ctx context.Context) ([]warehouse.Table, error) {
	if s := a.table.Source; s.IsPattern {
		return a.warehouse.FindPeriodTables(ctx, s.pattern())
	}
	table, err := a.warehouse.FindTable(ctx, a.source.Table)
	return []warehouse.Table{table}, err
}

// checkSubqueryIsWhole refuses a subquery's table that may hide rows or values, since NOT IN then matches too much.
// The catalog does not say which tables a view reads in the end, so for a view a protection on any table counts.
func (e *Engine) checkSubqueryIsWhole(ctx context.Context, name sqlname.Relation, accepted []redshiftsql.Risk) error {
	unaccepted := lists.Without(redshiftsql.Protections, accepted)
	if len(unaccepted) == 0 {
		return nil
	}
	sees, err := e.warehouse.MayJudgePolicies(ctx)
	if err != nil {
		return err
	}
	if !sees {
		return report.InputErrorf(ArgWhere, "this user cannot see whether masking or row-level security applies to %s, and either would change which rows match: "+
			"grant it the roles sys:secadmin and sys:monitor or, if you know that neither applies, set accept_risks = %s", name, report.List(slices.Concat(accepted, unaccepted)))
	}
	table, err := e.warehouse.FindTable(ctx, name)
	if err != nil {
		return err
	}
	subject := name.String()
	if !table.IsTable {
		subject += " is a view, and some table that it may read"
	}
	for _, protection := range unaccepted {
		applies, err := e.mayProtect(ctx, protection, table)
		if err != nil {
			return err
		}
		if applies {
			return report.InputErrorf(ArgWhere, "%s has %s, so the subquery may miss values and the wrong rows may match: "+
				"select from a plain table or, if this user reads all of it unmasked, set accept_risks = %s", subject, protection, report.List(append(slices.Clone(accepted), protection)))
		}
	}
	return nil
}

func (e *Engine) mayProtect(ctx context.Context, protection redshiftsql.Risk, table warehouse.Table) (bool, error) {
	if table.IsTable {
		rows, err := e.warehouse.LookUp(ctx, protection.Lookup(), table.Name)
		return len(rows) > 0, err
	}
	rows, err := e.warehouse.QueryShared(ctx, protection.SelectAny())
	return len(rows) > 0, err
}

// countForPolicy is countHot with the rows that a policy takes apart from the others.
func (a *tableArchive) countForPolicy(ctx context.Context, p Policy, before period.Period) (hotCounts, error) {
	defer report.Busy(ctx, a.table.Source.String(), report.Counting)()
	hot, err := a.countHot(ctx, before, p.Period)
	if err != nil {
		return hotCounts{}, err
	}
	hot.stayed, err = a.findStayed(ctx)
	if err != nil || !a.leavesRows(p) {
		return hot, err
	}
	hot.where, err = a.checkWhere(ctx, p)
	if err != nil {
		return hotCounts{}, err
	}
	matching, err := a.countMatching(ctx, hot.where, before)
	if err != nil {
		return hotCounts{}, err
	}
	hot.unmatched = map[period.Period]int64{}
	for due, rows := range hot.rows {
		if rows > matching[due] {
			hot.unmatched[due] = rows - matching[due]
		}
	}
	hot.rows = matching
	hot.droppable = lists.Reject(hot.droppable, func(table period.Period) bool { return hot.unmatched[table] > 0 })
	return hot, nil
}

func (a *tableArchive) countMatching(ctx context.Context, where condition.Checked, before period.Period) (map[period.Period]int64, error) {
	if len(a.periodTables) == 0 {
		source := a.selectionOf(before, where)
		census, err := a.warehouse.Survey(ctx, source, source.SurveySelected(before))
		return census.Rows, err
	}
	matching := map[period.Period]int64{}
	tables := lists.Filter(a.periodTables, func(t redshiftsql.PeriodTable) bool { return t.Period.Before(before) })
	for chunk := range slices.Chunk(tables, periodTablesPerCount) {
		rows, err := a.warehouse.Query(ctx, redshiftsql.CountSelected(chunk, where))
		if err != nil {
			return nil, fmt.Errorf("counting the rows of %s that match where: %w", a.table.Source, err)
		}
		for _, row := range rows {
			p, errPeriod := period.Parse(row[0])
			n, errCount := row.Int(1)
			if err := errors.Join(errPeriod, errCount); err != nil {
				return nil, err
			}
			if n > 0 {
				matching[p] = n
			}
		}
	}
	return matching, nil
}

// countUnmatched counts the rows that a policy leaves hot at an instant, although they are old enough.
func (a *tableArchive) countUnmatched(ctx context.Context, p Policy, now time.Time) (int64, error) {
	if p.Where.IsZero() {
		return 0, nil
	}
	before, err := p.Cutoff(a.table, now)
	if err != nil {
		return 0, err
	}
	if p.Table != a.table.Name {
		plan, err := a.planUnder(ctx, p, policyScope{before: before, step: runner.Archive, isPreview: true})
		return rowsBefore(plan.hot.unmatched, before), err
	}
	hot, err := a.countForPolicy(ctx, p, before)
	return rowsBefore(hot.unmatched, before), err
}

func rowsBefore(counts map[period.Period]int64, before period.Period) (total int64) {
	for p, rows := range counts {
		if p.Before(before) {
			total += rows
		}
	}
	return total
}

// describeWhere says nothing in a plan that has no work, since rows that do not match are no fault.
func (plan policyPlan) describeWhere(findings *report.Report, s Source) {
	if len(plan.toWithdraw) > 0 {
		findings.AddPending("withdraw the copy of %s, none of whose hot rows match where", ledger.SpanOf(plan.toWithdraw))
	}
	before := plan.scope.before
	if unmatched := rowsBefore(plan.hot.unmatched, before); unmatched > 0 && len(findings.Pending) > 0 && !plan.policy.Where.IsZero() {
		findings.Preview = append(findings.Preview, archive.UnmatchedNotice(s.String(), plan.policy.Where, rowsBefore(plan.hot.rows, before), unmatched, before))
	}
}
