package redshift

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

// recordReloads takes the slices of each reloaded period out of the view, provided that its hot rows are still those that were compared.
func (a *tableArchive) recordReloads(ctx context.Context, late lateRows) error {
	for _, p := range late.reloadedPeriods() {
		err := a.commitWith(ctx, late.reloaded[p], late.compared[p].guard(p))
		if _, changed := errors.AsType[*store.GuardError](err); changed {
			return fmt.Errorf("the rows of %s in %s changed while they were compared with the archive: apply again once the load has ended", p, a.table.Source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// purgeUnchanged deletes hot rows that this attempt has read back from the purged slices of their periods.
func (a *attempt) purgeUnchanged(ctx context.Context, plan policyPlan) error {
	if err := a.archive.checkPurgedWillLast(ctx, plan.unchanged); err != nil {
		return err
	}
	for _, periods := range a.archive.cutIntoRuns(plan.unchanged, plan.hot.rows) {
		hot := fingerprints{}
		for _, p := range periods {
			hot[p] = plan.lateRows.compared[p].hot
		}
		if a.proof != nil {
			maps.Copy(a.proof.unchanged, hot)
			continue
		}
		source := a.archive.selectionOf(periods[0], plan.hot.where)
		if a.policy.Purge == PurgeRebuild {
			a.queueRebuild(pendingRebuild{source: source, unchanged: hot})
			continue
		}
		switch err := a.purgeRows(ctx, source, removal{periods: periods, fingerprint: sumOf(hot)}); {
		case errors.Is(err, errRowsChanged) || errors.Is(err, errRedefined):
			a.unsettled = append(a.unsettled, periods...)
		case err != nil:
			return err
		}
	}
	return nil
}

// checkPurgedWillLast looks at the purged slices of periods whose hot rows are about to go with no new copy.
func (a *tableArchive) checkPurgedWillLast(ctx context.Context, periods []period.Period) error {
	if len(periods) == 0 {
		return nil
	}
	files, err := a.files().List(ctx, "")
	if err != nil {
		return err
	}
	purged := lists.Filter(a.ledger.Slices(ledger.Purged), func(s ledger.Slice) bool { return slices.Contains(periods, s.Period) })
	if err := a.files().CheckIntact(ctx, purged, files); err != nil {
		return err
	}
	return a.files().CheckWillLast(ctx, "purge", purged, files)
}

// withoutDoubles judges a late period again if its copy is not of the rows that were judged. It has no key to go by.
func (a *attempt) withoutDoubles(ctx context.Context, proved proof) (proof, error) {
	purged := a.archive.slicesByPeriod(ledger.Purged)
	unjudged := lists.Filter(proved.slices, func(s ledger.Slice) bool {
		c, wasCompared := a.compared[s.Period]
		return wasCompared && len(purged[s.Period]) > 0 && c.hot != s.Fingerprint // A copy of an earlier version is always judged again.
	})
	compared, err := a.archive.compareWithPurged(ctx, ledger.PeriodsOf(unjudged))
	if err != nil {
		return proof{}, err
	}
	doubles := lists.Reject(unjudged, func(s ledger.Slice) bool {
		c := compared[s.Period]
		isNew := c.Verdict() == archive.NewRows || c.Verdict() == archive.Ambiguous && a.policy.KeepBoth
		return isNew && (c.hot.Rows == s.Fingerprint.Rows || a.archive.leavesRows(a.policy) && c.hot.Rows > s.Fingerprint.Rows)
	})
	a.unsettled = append(a.unsettled, ledger.PeriodsOf(doubles)...)
	return proof{ledger.Without(proved.slices, doubles)}, nil
}

// reportLateRows names the periods that stay hot because their rows may be in the archive already.
func (a *attempt) reportLateRows(plan policyPlan) error {
	problems := plan.lateRows.obstacles.problems(*a.archive.table.Source)
	if len(a.unsettled) > 0 {
		slices.SortFunc(a.unsettled, period.Period.Compare)
		problems = append(problems, fmt.Sprintf("The rows of %s in %s stay hot: they changed after they were compared with the archive. Apply again once nothing loads them.",
			report.Span(a.unsettled), a.archive.table.Source))
	}
	return report.AsProblem(problems)
}
