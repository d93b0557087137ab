package redshift

import (
	"context"
	"errors"
	"slices"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

// cleanUpTime bounds the clearing away of a failed run. The next apply does whatever is left.
const cleanUpTime = 30 * time.Second

// cleanUp discards this process's unfinished run, so that no unreadable file stays registered.
func (a *tableArchive) cleanUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	own := lists.Filter(a.ledger.Slices(ledger.Unloading), func(s ledger.Slice) bool { return slices.Contains(a.claimed, s.Run) })
	if err := a.discardUnfinished(ctx, own); err != nil {
		return a.leftUnclean(ctx, err)
	}
	if _, err := a.files().Reconcile(ctx); err != nil {
		return a.leftUnclean(ctx, err)
	}
	return nil
}

// leftUnclean only logs why a clean-up failed, since the user needs to see why the run did.
func (a *tableArchive) leftUnclean(ctx context.Context, cause error) error {
	a.Log.WarnContext(ctx, "could not clear away a failed run", "table", a.table.Name.String(), "error", cause.Error())
	return errors.New("no row is lost, and the next apply clears away what this one left")
}

func (a *tableArchive) discardUnfinished(ctx context.Context, unfinished []ledger.Slice) error {
	if err := a.dropUnfinishedStaging(ctx, unfinished); err != nil {
		return err
	}
	if err := a.commit(ctx, ledger.AllIn(ledger.Discarded, unfinished)); err != nil {
		return err
	}
	return a.forgetWithheld(ctx)
}

// takeOver ends the runs of an earlier attempt. If that attempt is still alive, its next commit fails.
func (a *tableArchive) takeOver(ctx context.Context) error {
	unfinished := ledger.ByRun(a.ledger.Slices(ledger.Unloading))
	if len(unfinished) == 0 {
		return nil
	}
	defer report.Busy(ctx, a.table.Source.String(), report.WaitingForRun)()
	for _, run := range unfinished {
		a.Log.InfoContext(ctx, "waiting for an earlier run to stop", "table", a.table.Name.String(), "run", string(run[0].Run))
		if err := a.warehouse.AwaitNamed(ctx, statementName(run[0].Run)); err != nil {
			return err
		}
	}
	if err := a.reload(ctx); err != nil {
		return err
	}
	return a.discardUnfinished(ctx, a.ledger.Slices(ledger.Unloading))
}

// repair repairs all that it can, and returns the rest as a Problem.
func (a *tableArchive) repair(ctx context.Context) error {
	if err := a.takeOver(ctx); err != nil {
		return err
	}
	if _, err := a.files().Repair(ctx); err != nil {
		return err
	}
	return a.tryToConvert(ctx)
}

// inspectFiles reports what ApplyTable would do to the archive's files and partitions.
func (a *tableArchive) inspectFiles(ctx context.Context, findings *report.Report) error {
	had, err := store.DeclaredOrZero(ctx, a.store, a.table)
	if err != nil {
		return err
	}
	handovers, err := a.engine.handoversOf(ctx, a.table.Name)
	if err != nil {
		return err
	}
	if len(handovers) > 0 {
		findings.AddPending("finish putting a rewritten slice into the Glue table, and drop its staging table")
	}
	a.warnOfStranded(findings)
	files, err := a.files().Inspect(ctx, findings)
	if err != nil {
		return err
	}
	return a.files().InspectLocks(ctx, findings, files, had.Lock)
}
