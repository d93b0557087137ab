package redshift

import (
	"context"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

// lateRows is what a policy makes of the rows that may have been archived before.
type lateRows struct {
	obstacles obstacles
	compared  map[period.Period]comparison
	// reloaded periods have all their archived rows in the hot table again. These are their slices, in the state that says so.
	reloaded map[period.Period][]ledger.Slice
	// unchanged periods have no hot row that the archive lacks, so they are purged with no new file.
	unchanged map[period.Period]bool
	// replaced counts the archived rows that the hot rows of each period would replace.
	replaced map[period.Period]int64
	// isUnknown is set if a plan could not read the archive.
	isUnknown bool
}

func (l lateRows) reloadedPeriods() []period.Period {
	return slices.SortedFunc(maps.Keys(l.reloaded), period.Period.Compare)
}

// judgeLateRows takes the plan that would be right if no row had come back. It reads the archive only if one may have.
func (a *tableArchive) judgeLateRows(ctx context.Context, naive policyPlan) (lateRows, error) {
	late := lateRows{
		obstacles: obstacles{}, reloaded: map[period.Period][]ledger.Slice{}, unchanged: map[period.Period]bool{}, replaced: map[period.Period]int64{},
	}
	due := slices.Concat(naive.toCopy, ledger.PeriodsOf(naive.toRecheck))
	slices.SortFunc(due, period.Period.Compare)
	if a.hasKey() && naive.policy.Purge != PurgeNone {
		unidentified, err := a.withUnidentifiedRows(ctx, due, naive.hot.where)
		if err != nil {
			return late, err
		}
		late.obstacles.add(unidentifiedRows, unidentified...)
	}
	periods := a.periodsToCompare(naive, due)
	// Until the adoption, the ledger lists files that the former owner has deleted, and lacks those that took their place.
	if a.adopting {
		ended := a.endedPeriods()
		isEnded := func(p period.Period) bool { return ended[p] }
		late.isUnknown = slices.ContainsFunc(due, isEnded)
		periods = lists.Reject(periods, isEnded)
	}
	readable, err := a.sortOutUnreadable(ctx, periods, due, naive, late.obstacles)
	if err != nil {
		return late, err
	}
	late.compared, err = a.compareWithPurged(ctx, readable)
	if err != nil {
		return late, err
	}
	if err := a.judgeCompared(ctx, naive, due, late); err != nil {
		return late, err
	}
	if !a.hasKey() {
		return late, nil
	}
	replacing := lists.Reject(naive.toPurge(), func(p period.Period) bool { return late.obstacles.has(p) || late.unchanged[p] })
	return late, a.forecastReplacements(ctx, replacing, naive.hot.where, late)
}

// periodsToCompare adds to the due periods that were purged before those that have enough hot rows to be a reload, which doubles the view whether they are due or not.
func (a *tableArchive) periodsToCompare(naive policyPlan, due []period.Period) []period.Period {
	archived := a.slicesByPeriod(ledger.Purged, ledger.Cold)
	return lists.Filter(slices.SortedFunc(maps.Keys(archived), period.Period.Compare), func(p period.Period) bool {
		if _, isDue := slices.BinarySearchFunc(due, p, period.Period.Compare); isDue {
			return true
		}
		return !a.hasKey() && !naive.policy.HoldLateRows && !period.InAny(naive.restored, p) && naive.hot.mayHaveArchivedRows(p, ledger.RowsOf(archived[p]))
	})
}

// sortOutUnreadable gives the periods that can be compared, and adds an obstacle for each due one that cannot.
func (a *tableArchive) sortOutUnreadable(ctx context.Context, periods, due []period.Period, naive policyPlan, found obstacles) ([]period.Period, error) {
	policy := naive.policy
	periods = lists.Reject(periods, found.has)
	if len(periods) == 0 {
		return nil, nil
	}
	files, err := a.files().List(ctx, "")
	if err != nil {
		return nil, err
	}
	archived := a.slicesByPeriod(ledger.Purged, ledger.Cold)
	isUnreadable := func(s ledger.Slice) bool {
		return s.State == ledger.Cold || !files.IsUsable(s) && !a.isDamageAccepted(s)
	}
	var readable []period.Period
	for _, p := range periods {
		switch {
		case !slices.ContainsFunc(archived[p], isUnreadable):
			readable = append(readable, p)
		case !slices.Contains(due, p) || policy.KeepBoth || a.needsNoComparison(naive, p, lists.Filter(archived[p], isUnreadable)):
			// Nothing rests on the comparison.
		case policy.Purge == PurgeNone:
			found.add(uncheckedCopy, p)
		case a.leavesRows(policy):
			found.add(unreadableBesideMatches, p)
		default:
			found.add(unreadableSlice, p)
		}
	}
	return readable, nil
}

func (a *tableArchive) judgeCompared(ctx context.Context, naive policyPlan, due []period.Period, late lateRows) error {
	policy := naive.policy
	purged := a.slicesByPeriod(ledger.Purged)
	copies := a.slicesByPeriod(ledger.Verified, ledger.Restored)
	written := writtenColumns{}
	check, err := a.findKeyCheck(ctx)
	if err != nil {
		return err
	}
	for p, c := range late.compared {
		isDue := slices.Contains(due, p)
		hasUnmatched := naive.hot.unmatched[p] > 0
		// A copy would be left with no hot rows, and a column that only the table has is in no file.
		needsNoFile := isDue && !hasUnmatched && c.hot.Rows > 0 && c.Equal == c.hot.Rows && len(copies[p]) == 0 &&
			len(c.shared.Columns) == len(a.hotTableOf(p).Columns) && !slices.ContainsFunc(purged[p], a.isDamageAccepted)
		if a.hasKey() && period.InAny(check.Unchecked, p) { // The rows that are equal may be outdated ones, which are yet to be removed.
			needsNoFile = false
		}
		switch verdict := c.Verdict(); {
		case a.hasKey() && policy.Purge == PurgeNone && !needsNoFile && c.Equal+c.SamePrimaryKey > 0:
			late.obstacles.add(doublingCopy, p)
		case a.hasKey():
			late.unchanged[p] = needsNoFile
		case verdict == archive.Reloaded && needsNoFile && policy.Purge != PurgeNone && policy.PurgeAfter.IsZero():
			late.unchanged[p] = true
		case verdict == archive.Reloaded:
			for _, slice := range purged[p] {
				state, err := a.stateOnceReloaded(ctx, slice, written)
				if err != nil {
					return err
				}
				late.reloaded[p] = append(late.reloaded[p], slice.In(state))
			}
		case verdict == archive.Ambiguous && (isDue || hasUnmatched && naive.covers(p)) && !policy.KeepBoth:
			late.obstacles.add(ambiguousRows, p)
		}
	}
	return nil
}

// stateOnceReloaded sets a slice aside if it is all that is left of a dropped column, since a mere copy is replaced by the next.
func (a *tableArchive) stateOnceReloaded(ctx context.Context, slice ledger.Slice, written writtenColumns) (ledger.State, error) {
	columns, err := written.of(ctx, a, slice)
	if err != nil {
		return "", err
	}
	if a.table.Source.hasDroppedAny(columns) || a.table.Source.hasExcludedAny(columns) {
		return ledger.Stranded, nil
	}
	return ledger.Verified, nil
}

func (s Source) hasDroppedAny(columns []redshiftsql.Column) bool {
	return slices.ContainsFunc(columns, func(c redshiftsql.Column) bool { return slices.Contains(s.Dropped, c.StoredAs) })
}

func uncomparedNotice(s Source, p Policy) report.Notice {
	notice := report.Notice{Summary: "cannot compare the due rows with the archive yet", Detail: "The apply compares them once the external table is up to date."}
	if p.Purge == PurgeNone {
		return notice
	}
	notice.Detail += " Those that the archive has already leave the hot table at once, with no new copy."
	if len(s.Key) == 0 {
		return notice
	}
	return report.Notice{
		Summary: "will permanently REPLACE any archived versions of the due rows",
		Detail:  "A plan " + notice.Summary + ". " + notice.Detail,
		Impact:  report.Loss,
	}
}

func (plan policyPlan) describeLateRows(findings *report.Report, s Source) {
	late := plan.lateRows
	findings.Problems = append(findings.Problems, late.obstacles.problems(s)...)
	if late.isUnknown {
		findings.Preview = append(findings.Preview, uncomparedNotice(s, plan.policy))
	}
	if reloaded := late.reloadedPeriods(); len(reloaded) > 0 {
		findings.AddPending("take the archived rows of %s out of the view, as they were loaded into the hot table again", report.Span(reloaded))
	}
	if len(plan.unchanged) > 0 {
		findings.AddPending("delete the hot rows of %s, which the archive already has", report.Span(plan.unchanged))
	}
	var replaced int64
	for _, p := range plan.toPurge() {
		replaced += late.replaced[p]
	}
	if replaced > 0 {
		findings.Preview = append(findings.Preview, report.Notice{
			Summary: "will permanently REPLACE " + report.Count(replaced, "archived row"),
			Detail:  "A due row has the same key as each. The older version is removed once the newer one is read back from S3.",
			Impact:  report.Loss,
			Amount:  report.Amount{Effect: report.Destroy, Rows: replaced},
		})
	}
	if uncopied := late.obstacles.of(doublingCopy); len(uncopied) > 0 {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: "does not copy the hot rows of " + report.Span(uncopied),
			Detail:  `Some of them are archived already, and with purge = "none" nothing replaces those, so the Glue table would have them twice. The view shows each once, and a policy that purges archives them.`,
		})
	}
	if uncopied := late.obstacles.of(uncheckedCopy); len(uncopied) > 0 {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: "does not copy the hot rows of " + report.Span(uncopied),
			Detail:  "The archive may have them already, and its rows of those periods are frozen in Glacier or damaged, so the two cannot be compared. To have them copied, restore those periods into the hot table.",
		})
	}
	if held := late.obstacles.of(heldVersion); len(held) > 0 {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: "a hold keeps the rows of " + report.Span(held) + " hot",
			Detail:  "They would replace archived rows that are under a legal hold or Object Lock. The view shows the hot versions, and the first apply after the hold ends archives them.",
		})
	}
}
