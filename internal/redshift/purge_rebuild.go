package redshift

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

// maxRebuildSQL is the longest guard and condition that fit a batch beside the rest of a rebuild.
// It takes hundreds of gaps between the periods to reach it.
const maxRebuildSQL = 120_000

// pendingRebuild is the proved rows that are to leave one table. A rebuild copies every row that stays,
// so it waits for the attempt's last run.
type pendingRebuild struct {
	source redshiftsql.Source
	slices []ledger.Slice
	// unchanged are the hot rows that the purged slices of their periods have already.
	unchanged fingerprints
}

func (r pendingRebuild) removal() removal {
	periods := slices.AppendSeq(ledger.PeriodsOf(r.slices), maps.Keys(r.unchanged))
	slices.SortFunc(periods, period.Period.Compare)
	return removal{
		periods:     periods,
		fingerprint: redshiftsql.AddFingerprints(fingerprintOf(r.slices), sumOf(r.unchanged)),
		purged:      ledger.AllIn(ledger.Purged, r.slices),
	}
}

// join gives one rebuild for both, if they were proved for the same columns of one table and their SQL fits a batch.
func (r pendingRebuild) join(other pendingRebuild) (pendingRebuild, bool) {
	if r.source.Table != other.source.Table || columnsDigest(r.source.Columns) != columnsDigest(other.source.Columns) {
		return pendingRebuild{}, false
	}
	if r.source.FingerprintVersion() != other.source.FingerprintVersion() { // One guard takes one sum.
		return pendingRebuild{}, false
	}
	both := pendingRebuild{source: r.source, slices: slices.Concat(r.slices, other.slices), unchanged: fingerprints{}}
	maps.Copy(both.unchanged, r.unchanged)
	maps.Copy(both.unchanged, other.unchanged)
	rows := both.removal()
	return both, len(r.source.GuardUnchanged(rows.periods, rows.fingerprint))+len(r.source.Outside(rows.periods)) <= maxRebuildSQL
}

func (a *attempt) queueRebuild(next pendingRebuild) {
	for i, queued := range a.rebuilds {
		if both, fits := queued.join(next); fits {
			a.rebuilds[i] = both
			return
		}
	}
	a.rebuilds = append(a.rebuilds, next)
}

// rebuildQueued rebuilds each table, unless a period has failed and will be tried again. Then the others wait for it.
func (a *attempt) rebuildQueued(ctx context.Context, isLastTry bool) error {
	for len(a.rebuilds) > 0 && (isLastTry || len(a.failures) == 0) {
		rest, err := a.tryRebuild(ctx, a.rebuilds[0], isLastTry)
		if err != nil {
			return err
		}
		a.rebuilds[0] = rest
		if len(rest.removal().periods) == 0 {
			a.rebuilds = a.rebuilds[1:]
		}
	}
	return nil
}

// tryRebuild gives what is still to be purged. If that is anything, it has taken some period out.
func (a *attempt) tryRebuild(ctx context.Context, r pendingRebuild, isLastTry bool) (pendingRebuild, error) {
	r, err := a.withLastingFiles(ctx, r)
	if err != nil {
		return r, err
	}
	rows := r.removal()
	if len(rows.periods) == 0 || len(a.failures) > 0 && !isLastTry {
		return r, nil
	}
	err = a.purgeRows(ctx, r.source, rows)
	switch {
	case errors.Is(err, errRowsChanged):
		return a.withoutChangedRows(ctx, r)
	case errors.Is(err, errRedefined):
		a.giveUp(r, err)
		return pendingRebuild{}, nil
	}
	return pendingRebuild{}, err
}

// withLastingFiles looks at the files once more, since hours may have passed since the first run was proved.
func (a *attempt) withLastingFiles(ctx context.Context, r pendingRebuild) (pendingRebuild, error) {
	var lasting []ledger.Slice
	for _, run := range ledger.ByRun(r.slices) {
		proved, err := a.checkFilesWillLast(ctx, r.source, proof{run})
		if err != nil {
			return r, err
		}
		lasting = append(lasting, proved.slices...)
	}
	r.slices = lasting
	return r, a.archive.checkPurgedWillLast(ctx, slices.Collect(maps.Keys(r.unchanged)))
}

// withoutChangedRows finds which periods made the guard fail. If it finds none, it gives them all up.
func (a *attempt) withoutChangedRows(ctx context.Context, r pendingRebuild) (pendingRebuild, error) {
	periods := r.removal().periods
	hot := fingerprints{}
	for _, run := range a.archive.cutIntoRuns(periods, nil) {
		found, err := a.archive.fingerprints(ctx, r.source.FingerprintHot(run), run)
		if err != nil {
			return r, fmt.Errorf("finding which of %s changed: %w", report.Span(run), err)
		}
		maps.Copy(hot, found)
	}
	isSame := func(s ledger.Slice) bool { return hot[s.Period] == s.Fingerprint }
	same := pendingRebuild{source: r.source, slices: lists.Filter(r.slices, isSame), unchanged: fingerprints{}}
	changed := pendingRebuild{slices: lists.Reject(r.slices, isSame), unchanged: fingerprints{}}
	for p, was := range r.unchanged {
		if hot[p] == was {
			same.unchanged[p] = was
		} else {
			changed.unchanged[p] = was
		}
	}
	if len(changed.removal().periods) == 0 {
		a.giveUp(r, errRowsChanged)
		return pendingRebuild{}, nil
	}
	a.giveUp(changed, errRowsChanged)
	return same, nil
}

// giveUp leaves the rows hot, and records why.
func (a *attempt) giveUp(r pendingRebuild, reason error) {
	a.recordFailure(r.slices, reason.Error())
	a.unsettled = slices.AppendSeq(a.unsettled, maps.Keys(r.unchanged))
}

// swapRoom is what a batch has left beside the locks, the statements of the ledger and the trail, and the purge's own guards.
const swapRoom = 23

// rebuild commits the slices with a new table that has all the other rows. The checks must pass before it is swapped in.
func (a *attempt) rebuild(ctx context.Context, source redshiftsql.Source, rows removal, unchanged redshiftsql.Statement, checks []redshiftsql.Statement) error {
	table, err := rewrite.Describe(ctx, a.archive.warehouse, source.Table)
	if err != nil {
		return err
	}
	if obstacle := table.SwapObstacle(); obstacle.Exists() {
		return refuseMethod(PurgeRebuild, table.Name, obstacle)
	}
	swap := table.PlanSwap(source.Outside(rows.periods), swapRoom)
	if err := swap.Prepare(ctx, a.archive.warehouse); err != nil {
		return err
	}
	addsUp := redshiftsql.GuardRest(swap.Staging, table.Name, rows.fingerprint.Rows)
	through := a.archive.store.Locking(table.Name).Recording(rows.eventOf(a.archive))
	err = a.archive.commitThrough(ctx, through, rows.purged, slices.Concat([]redshiftsql.Statement{unchanged}, checks, swap.Copy, []redshiftsql.Statement{addsUp}, swap.Replace)...)
	refused, guarded := errors.AsType[*store.GuardError](err)
	switch {
	case guarded && refused.Guard == addsUp:
		return fmt.Errorf("refusing to rebuild %s: the rows that stay and the rows archived do not add up to the rows that it has", table.Name)
	case guarded && swap.IsGuard(refused.Guard):
		return errRedefined
	}
	return err
}
