package redshift

import (
	"context"
	"maps"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
)

// maxDuePeriods stops a mistaken grain or time format before it makes a partition for every stray value.
const maxDuePeriods = 20_000

// hotCounts is how many rows the hot table has.
type hotCounts struct {
	rows     map[period.Period]int64
	unplaced archive.Unplaced
	// accounted is set by a plan that has found unplaced rows.
	accounted archive.HotRows
	// droppable are the period tables that hold no row but their period's.
	droppable []period.Period
	// where is a policy's condition. The rows then are those that match it, and unmatched has the others.
	where     condition.Checked
	unmatched map[period.Period]int64
	// stayed is how many rows each period has if none has come or gone since its totals were recorded.
	stayed map[period.Period]int64
}

// countHot counts the periods before a cutoff or, unless it is zero, only one.
func (a *tableArchive) countHot(ctx context.Context, before, only period.Period) (hotCounts, error) {
	if a.undatable != nil {
		return hotCounts{}, a.undatable
	}
	if len(a.periodTables) > 0 {
		return a.countPeriodTables(ctx, func(p period.Period) bool { return p.Before(before) && (only.IsZero() || p == only) })
	}
	survey := a.source.Survey(before)
	if !only.IsZero() {
		survey = a.source.SurveyPeriod(only)
	}
	census, err := a.warehouse.Survey(ctx, a.source, survey)
	return hotCounts{rows: census.Rows, unplaced: unplacedOf(census)}, err
}

// policyPlan is what a policy has to do. A plan shows it, and an apply finds it afresh under the plan's cutoff.
type policyPlan struct {
	policy    Policy
	scope     policyScope
	hot       hotCounts
	vanishing vanishing
	// restored are the ranges that a restore keeps in the hot table.
	restored []period.Range

	toCopy []period.Period
	// toRecheck are earlier copies that are due to be purged.
	toRecheck []ledger.Slice
	// toReplace are earlier copies that no longer match.
	toReplace []ledger.Slice
	// toStrand are copies whose hot rows have all vanished.
	toStrand  []ledger.Slice
	toDiscard []ledger.Slice
	// toWithdraw are the copies of periods that have hot rows, of which none matches.
	toWithdraw []ledger.Slice

	// late has the periods that were purged before, and have gained rows since.
	late map[period.Period]bool
	// keptHot, waiting and deferred are left alone because of late_rows, purge_after and max_periods_per_apply.
	keptHot, waiting, deferred []period.Period
	// postponed are those of the scope's that nothing else keeps hot, and warmed those of the table's.
	// A plan may have had work in a warmed period, so it takes its place under max_periods_per_apply.
	postponed, warmed []period.Period
	// withFamily are left alone because another table of the family keeps its rows of them.
	withFamily []period.Period
	// unchanged periods are purged with no new copy.
	unchanged []period.Period
	lateRows  lateRows
	// interrupted is set if an earlier run has not finished.
	interrupted bool
}

// tableState is what a policy's plan is made from.
type tableState struct {
	hot    hotCounts
	ledger ledger.Ledger
	// restored are the ranges that a restore keeps in the hot table.
	restored []period.Range
	// isUsable reports whether a verified slice's files can still serve as the copy of its period.
	isUsable func(ledger.Slice) bool
	lateRows lateRows
	// warmed are the periods whose cold slices this apply has brought back.
	warmed []period.Period
	// holds has the table's legal holds.
	holds archive.Settings
}

func (a *tableArchive) planPolicy(ctx context.Context, p Policy, scope policyScope) (policyPlan, error) {
	a.engine.prefetchCounts(ctx, a.table)
	hot, err := a.countForPolicy(ctx, p, a.pastPurged(scope.before))
	if err != nil {
		return policyPlan{}, err
	}
	accounted, err := a.accountForUnplaced(ctx, hot.unplaced, scope.before)
	if err != nil {
		return policyPlan{}, err
	}
	hot.accounted = accounted.WithUnmatched(rowsBefore(hot.unmatched, scope.before))
	hot.droppable = lists.Filter(hot.droppable, func(table period.Period) bool { return table.Before(scope.before) })
	if len(hot.rows) > maxDuePeriods {
		return policyPlan{}, report.InputErrorf(ArgExternalTable, "%s has %d periods due, and the limit is %d: check time_format, or choose a coarser grain", a.source.Table, len(hot.rows), maxDuePeriods)
	}
	restored, err := a.engine.restoredPeriods(ctx, a.table)
	if err != nil {
		return policyPlan{}, err
	}
	// The first plan takes every row for a new one, and all the steps. It says which rows to compare with the archive.
	unlimited := p
	unlimited.MaxPeriods = 0
	state, err := a.stateOf(ctx, p, a.ledger.Ledger, tableState{hot: hot, restored: restored})
	if err != nil {
		return policyPlan{}, err
	}
	late, err := a.judgeLateRows(ctx, planPeriods(unlimited, policyScope{before: scope.before, step: runner.Archive}, state, a.Now()))
	if err != nil && (!scope.isPreview || !isUnreadArchive(err)) {
		return policyPlan{}, err
	}
	late.isUnknown = late.isUnknown || err != nil
	if len(late.reloaded) > 0 {
		state, err = a.stateOf(ctx, p, a.ledger.Ledger.With(slices.Concat(slices.Collect(maps.Values(late.reloaded))...)...), state)
		if err != nil {
			return policyPlan{}, err
		}
	}
	state.lateRows = late
	state.warmed = a.engine.warmedPeriods(a.table.Name)
	return planPeriods(p, scope, state, a.Now()), nil
}

// pastPurged moves a cutoff past every purged period, since a reload also fills those that are no longer due.
func (a *tableArchive) pastPurged(before period.Period) period.Period {
	purged := a.ledger.Slices(ledger.Purged)
	if len(purged) == 0 || purged[len(purged)-1].Period.Before(before) {
		return before
	}
	return purged[len(purged)-1].Period.Next()
}

// stateOf adds a ledger to the state, and what the files of its copies are good for.
func (a *tableArchive) stateOf(ctx context.Context, p Policy, l ledger.Ledger, state tableState) (tableState, error) {
	var files archive.Inventory
	if len(l.Slices(ledger.Verified)) > 0 {
		var err error
		files, err = a.files().List(ctx, "")
		if err != nil {
			return tableState{}, err
		}
	}
	state.ledger = l
	state.holds = a.files().Settings
	state.isUsable = func(s ledger.Slice) bool {
		hasSameColumns := s.ColumnsDigest == columnsDigest(a.hotTableOf(s.Period).Columns)
		if p.Purge == PurgeNone { // An added column is no reason to copy again, but a change of exclude_columns is.
			return files.IsIntact(s) && (hasSameColumns || len(a.everExcluded()) == 0)
		}
		return files.IsIntact(s) && files.IsReadable(s) && hasSameColumns
	}
	return state, nil
}

func planPeriods(p Policy, scope policyScope, table tableState, now time.Time) policyPlan {
	plan := policyPlan{policy: p, scope: scope, hot: table.hot, restored: table.restored, late: map[period.Period]bool{}, lateRows: table.lateRows}
	plan.vanishing = vanishing{discards: p.DiscardVanished, holds: table.holds}
	copies := map[period.Period][]ledger.Slice{}
	for _, slice := range table.ledger.Slices() {
		if !plan.covers(slice.Period) {
			continue
		}
		switch state := slice.State; {
		case state == ledger.Unloading:
			plan.interrupted = true
		case state.CopiesHotRows() && table.hot.all(slice.Period) == 0:
			plan.toStrand = append(plan.toStrand, slice)
		case state.CopiesHotRows() && table.hot.rows[slice.Period] == 0:
			plan.toWithdraw = append(plan.toWithdraw, slice)
		case state.CopiesHotRows():
			copies[slice.Period] = append(copies[slice.Period], slice)
		case state == ledger.Stranded && plan.vanishing.isDiscarded(slice):
			plan.toDiscard = append(plan.toDiscard, slice)
		case state.IsOnlyCopy() || state == ledger.Expired:
			plan.late[slice.Period] = table.hot.gained(slice.Period) > 0
		}
	}

	for _, due := range slices.SortedFunc(maps.Keys(table.hot.rows), period.Period.Compare) {
		if !plan.covers(due) {
			continue
		}
		existing := copies[due]
		copied := len(existing) == 1 && existing[0].State == ledger.Verified && existing[0].Fingerprint.Rows == table.hot.rows[due] && table.isUsable(existing[0])
		isUnchanged := table.lateRows.unchanged[due]
		switch {
		case copied && p.Purge == PurgeNone:
			// The period is done.
		case plan.late[due] && p.HoldLateRows:
			plan.keptHot = append(plan.keptHot, due)
		case table.lateRows.obstacles.has(due):
			// It is reported with its reason.
		case isUnchanged && (p.Purge == PurgeNone || scope.step == runner.Copy):
			// The archive has its rows.
		case copied && p.MustWait(existing[0], now):
			plan.waiting = append(plan.waiting, due)
		case copied && scope.step == runner.Copy, !copied && !isUnchanged && scope.step == runner.Purge:
			// Its next step is one that this run leaves out.
		case slices.Contains(scope.postponed, due):
			plan.postponed = append(plan.postponed, due)
		case p.MaxPeriods > 0 && len(plan.toCopy)+len(plan.toRecheck)+len(plan.unchanged)+len(plan.warmed) == p.MaxPeriods:
			plan.deferred = append(plan.deferred, due)
		case slices.Contains(table.warmed, due):
			plan.warmed = append(plan.warmed, due)
		case isUnchanged:
			plan.unchanged = append(plan.unchanged, due)
		case copied:
			plan.toRecheck = append(plan.toRecheck, existing[0])
		default:
			plan.toCopy = append(plan.toCopy, due)
			plan.toReplace = append(plan.toReplace, lists.Filter(existing, func(s ledger.Slice) bool { return s.State == ledger.Verified })...)
		}
	}
	return plan
}

func (plan policyPlan) covers(p period.Period) bool {
	only := plan.policy.Period
	return p.Before(plan.scope.before) && (only.IsZero() || only == p) && !period.InAny(plan.restored, p)
}

// purgesAtOnce reports whether a period is purged by the same attempt that copies it.
func (p Policy) purgesAtOnce(step runner.Step) bool {
	return p.Purge != PurgeNone && p.PurgeAfter.IsZero() && step != runner.Copy
}

func (plan policyPlan) toPurge() []period.Period {
	periods := slices.Concat(ledger.PeriodsOf(plan.toRecheck), plan.unchanged)
	if plan.policy.purgesAtOnce(plan.scope.step) {
		periods = append(periods, plan.toCopy...)
	}
	slices.SortFunc(periods, period.Period.Compare)
	return periods
}

// toDrop lists the period tables that will be empty once the purge is done.
func (plan policyPlan) toDrop() []period.Period {
	if plan.policy.Purge != PurgeDropTable || plan.scope.step == runner.Copy {
		return nil
	}
	purged := plan.toPurge()
	return lists.Reject(plan.hot.droppable, func(p period.Period) bool { return plan.hot.rows[p] > 0 && !slices.Contains(purged, p) })
}

func (plan policyPlan) rowsIn(periods []period.Period) (rows int64) {
	for _, p := range periods {
		rows += plan.hot.rows[p]
	}
	return rows
}
