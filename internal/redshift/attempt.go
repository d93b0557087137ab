package redshift

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

// copyTries is how often one apply copies a period that keeps changing.
const copyTries = 3

// attempt is one apply's pass through the protocol: claim, unload, register, verify, purge.
type attempt struct {
	archive *tableArchive
	policy  Policy
	scope   policyScope
	// failures gives the reason for each period that is not done yet.
	failures   map[period.Period]string
	purgedRows int64
	// compared is how the late rows stood to the archive when the attempt began.
	compared map[period.Period]comparison
	// unsettled periods stay hot because their rows changed after that.
	unsettled []period.Period
	rebuilds  []pendingRebuild
	// proof collects the rows that would be purged, if the table is one of a family. It is nil otherwise.
	proof *pendingProof
}

func (a *attempt) run(ctx context.Context) error {
	if err := a.prepare(ctx); err != nil {
		return err
	}
	plan, err := a.archive.planPolicy(ctx, a.policy, a.scope)
	if err != nil {
		return err
	}
	if err := a.archive.checkMayArchive(ctx, plan); err != nil {
		return err
	}
	if err := a.reclaiming(ctx, plan, func() error { return a.execute(ctx, plan) }); err != nil {
		return errors.Join(err, a.archive.recoverFrom(ctx, err))
	}
	return a.finish(ctx, plan)
}

func (a *attempt) prepare(ctx context.Context) error {
	if err := a.archive.followColumns(ctx); err != nil {
		return err
	}
	if err := a.archive.takeOver(ctx); err != nil {
		return err
	}
	// A restore is declared before it moves the ledger on, so the restores are read after the ledger.
	return a.archive.store.Reread(ctx, store.Key{Kind: store.KindRestore})
}

// recoverFrom clears away what a failed attempt has left.
func (a *tableArchive) recoverFrom(ctx context.Context, failure error) error {
	if errors.Is(failure, ledger.ErrOvertaken) {
		return a.giveWay(ctx)
	}
	return a.cleanUp(ctx)
}

func (a *attempt) finish(ctx context.Context, plan policyPlan) error {
	if err := a.archive.forgetWithheld(ctx); err != nil {
		return err
	}
	drift, err := a.archive.files().Reconcile(ctx)
	if err != nil {
		return err
	}
	if err := a.archive.files().LockFiles(ctx, drift.Inventory); err != nil {
		return err
	}
	plan.notifyPostponed(ctx, *a.archive.table.Source)
	return errors.Join(a.reportFailures(), a.reportLateRows(plan))
}

// followColumns brings added columns into the marker, Glue and the views, before any file has them. The views also follow the period tables.
func (a *tableArchive) followColumns(ctx context.Context) error {
	recorded := a.marker.Columns
	if err := a.establish(ctx); err != nil {
		return err
	}
	if slices.Equal(recorded, a.columns) && len(a.periodTables) == 0 {
		return nil
	}
	return a.refreshViews(ctx)
}

func (a *attempt) execute(ctx context.Context, plan policyPlan) error {
	ctx, end := a.track(ctx, plan)
	defer end()
	a.failures = map[period.Period]string{}
	if err := a.retireVanished(ctx, plan); err != nil {
		return err
	}
	a.compared = plan.lateRows.compared
	if err := a.archive.recordReloads(ctx, plan.lateRows); err != nil {
		return err
	}
	if err := a.archive.recordTotals(ctx, plan); err != nil {
		return err
	}
	if err := a.withdrawCopies(ctx, plan.toWithdraw); err != nil {
		return err
	}
	if err := a.purgeUnchanged(ctx, plan); err != nil {
		return err
	}
	for _, run := range ledger.ByRun(plan.toRecheck) {
		source := a.archive.selectionOf(run[0].Period, plan.hot.where).HashedLike(run[0].Fingerprint)
		proved, err := a.recheck(ctx, source, run)
		if err != nil {
			return err
		}
		if err := a.purge(ctx, source, proved); err != nil {
			return err
		}
	}
	if err := a.archivePeriods(ctx, plan); err != nil {
		return err
	}
	return a.dropPeriodTables(ctx, plan.toDrop())
}

// archivePeriods copies the plan's periods and those that failed their recheck. It tries again where a period fails.
func (a *attempt) archivePeriods(ctx context.Context, plan policyPlan) error {
	todo := slices.AppendSeq(slices.Clone(plan.toCopy), maps.Keys(a.failures))
	unfit := map[period.Period]string{}
	for try := 1; try <= copyTries && len(todo)+len(a.rebuilds) > 0; try++ {
		if len(a.failures) > 0 {
			if err := a.startOver(ctx); err != nil {
				return err
			}
		}
		slices.SortFunc(todo, period.Period.Compare)
		for _, periods := range a.archive.cutIntoRuns(todo, plan.hot.rows) {
			if err := a.archiveRun(ctx, a.archive.selectionOf(periods[0], plan.hot.where), periods, unfit); err != nil {
				return err
			}
		}
		if err := a.rebuildQueued(ctx, try == copyTries); err != nil {
			return err
		}
		todo = slices.Collect(maps.Keys(a.failures))
	}
	maps.Copy(a.failures, unfit)
	return nil
}

// startOver prepares another try. A new column may be what made the last one fail.
func (a *attempt) startOver(ctx context.Context) error {
	clear(a.failures)
	return a.archive.followSource(ctx)
}

func (a *tableArchive) followSource(ctx context.Context) error {
	if err := a.readSource(ctx); err != nil {
		return err
	}
	if a.undatable != nil {
		return a.undatable
	}
	return a.followColumns(ctx)
}

func (a *attempt) archiveRun(ctx context.Context, source redshiftsql.Source, periods []period.Period, unfit map[period.Period]string) error {
	periods, err := a.withoutUnfit(ctx, source, periods, unfit)
	if err != nil {
		return err
	}
	if len(periods) == 0 {
		return nil
	}
	written, err := a.unload(ctx, source, periods)
	if err != nil {
		return err
	}
	if a.mayPurgeDirectly(written) {
		return a.purgeDirectly(ctx, source, written)
	}
	proved, err := a.verify(ctx, source, written)
	if err != nil {
		return err
	}
	if !a.policy.purgesAtOnce(a.scope.step) {
		return nil
	}
	return a.purge(ctx, source, proved)
}

// listedFailures bounds the periods that an error explains.
const listedFailures = 120

func (a *attempt) reportFailures() error {
	if len(a.failures) == 0 {
		return nil
	}
	periods := slices.SortedFunc(maps.Keys(a.failures), period.Period.Compare)
	lines := lists.Map(periods[:min(len(periods), listedFailures)], func(p period.Period) string { return fmt.Sprintf("  %s: %s", p, a.failures[p]) })
	return fmt.Errorf("the rows of %s stay in %s, because no copy of them could be proved; the other periods of this apply are done\n\n%s\n\n"+
		"If something still writes to these periods, apply again once it has stopped", report.Span(periods), a.archive.table.Source, strings.Join(lines, "\n"))
}
