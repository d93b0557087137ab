package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

var (
	errRowsChanged = errors.New("its rows changed between the copy and the delete")
	errRedefined   = errors.New("the table's columns or grants changed after it was copied")
)

// purge deletes the hot rows of proved slices. A period that has changed is recorded as a failure, and the others go ahead.
func (a *attempt) purge(ctx context.Context, source redshiftsql.Source, proved proof) error {
	proved, err := a.checkFilesWillLast(ctx, source, proved)
	if err != nil {
		return err
	}
	proved, err = a.keepRowsOnce(ctx, source.Where, proved)
	if err != nil {
		return err
	}
	if a.proof != nil {
		a.proof.copies = append(a.proof.copies, proved.slices...)
		return nil
	}
	if a.policy.Purge == PurgeRebuild {
		a.queueRebuild(pendingRebuild{source: source, slices: proved.slices})
		return nil
	}
	for len(proved.slices) > 0 {
		err := a.purgeRows(ctx, source, removalOf(proved.slices))
		switch {
		case errors.Is(err, errRowsChanged):
			proved, err = a.withoutChanged(ctx, source, proved)
			if err != nil {
				return err
			}
		case errors.Is(err, errRedefined):
			a.recordFailure(proved.slices, err.Error())
			return nil
		default:
			return err
		}
	}
	return nil
}

// keepRowsOnce lets only those slices go on whose purge leaves no row in the archive twice.
func (a *attempt) keepRowsOnce(ctx context.Context, where condition.Checked, proved proof) (proof, error) {
	if a.archive.hasKey() {
		return a.replaceOlderVersions(ctx, where, proved)
	}
	return a.withoutDoubles(ctx, proved)
}

// removal is the hot rows of some periods, all of which this attempt has read back from S3.
type removal struct {
	periods     []period.Period
	fingerprint ledger.Fingerprint
	// purged are the slices that take their place. There are none if the view has the rows from the archive already.
	purged []ledger.Slice
	// isUncompared is set if nothing has compared the slices with the hot rows yet. The guard then does so for each period.
	isUncompared bool
}

func removalOf(copies []ledger.Slice) removal {
	return removal{periods: ledger.PeriodsOf(copies), fingerprint: fingerprintOf(copies), purged: ledger.AllIn(ledger.Purged, copies)}
}

func (r removal) eventOf(a *tableArchive) trail.Event {
	return trail.Purged(a.layout.Source, r.periods, r.fingerprint.Rows, r.purged)
}

// purgeRows removes hot rows within the policy's limit, and counts them.
func (a *attempt) purgeRows(ctx context.Context, source redshiftsql.Source, rows removal) error {
	if err := a.policy.checkPurgeSize(a.purgedRows + rows.fingerprint.Rows); err != nil {
		return err
	}
	report.Begin(ctx, report.Purging)
	a.archive.logStep(ctx, "purging", source.Table, rows.periods)
	if err := a.removeHotRows(ctx, source, rows); err != nil {
		return err
	}
	report.Complete(ctx, report.Purging, rows.periods...)
	a.purgedRows += rows.fingerprint.Rows
	return nil
}

// removeHotRows is one transaction, so one snapshot: it removes exactly the rows that its guard fingerprinted,
// and the view moves to the slices as they go.
func (a *attempt) removeHotRows(ctx context.Context, source redshiftsql.Source, rows removal) error {
	periods := rows.periods
	unchanged := source.GuardUnchanged(periods, rows.fingerprint)
	through := a.archive.store.Writing(source.Table).Recording(rows.eventOf(a.archive))
	if rows.isUncompared {
		unchanged = source.GuardEachPeriod(rows.purged)
		through = through.Verifying()
	}
	sameColumns := source.GuardColumns()
	noRisk, explain := a.policy.guardRisks(source.Table)
	// The catalog is outside the snapshot, so its guards come once a lock keeps the table from being altered.
	inCatalog := append([]redshiftsql.Statement{sameColumns}, noRisk...)

	var err error
	if a.policy.Purge == PurgeRebuild {
		err = a.rebuild(ctx, source, rows, unchanged, inCatalog)
	} else {
		err = a.archive.commitThrough(ctx, through, rows.purged, append([]redshiftsql.Statement{unchanged, source.Delete(periods)}, inCatalog...)...)
	}
	refused, guarded := errors.AsType[*store.GuardError](err)
	switch {
	case err == nil || errors.Is(err, errRedefined):
		return err
	case !guarded:
		return fmt.Errorf("purging %s: %w", report.Span(periods), err)
	case refused.Guard == unchanged:
		return errRowsChanged
	case refused.Guard == sameColumns:
		return errRedefined
	default:
		return cmp.Or(explain(refused.Guard), err)
	}
}

// withoutChanged finds which periods made the guard fail. It always takes at least one out, so purge cannot loop.
func (a *attempt) withoutChanged(ctx context.Context, source redshiftsql.Source, proved proof) (proof, error) {
	periods := ledger.PeriodsOf(proved.slices)
	hot, err := a.archive.fingerprints(ctx, source.FingerprintHot(periods), periods)
	if err != nil {
		return proof{}, fmt.Errorf("finding which of %s changed: %w", report.Span(periods), err)
	}
	rest := a.keepProved(proved.slices, func(s ledger.Slice) bool { return hot[s.Period] == s.Fingerprint }, errRowsChanged.Error())
	if len(rest.slices) == len(proved.slices) {
		a.recordFailure(proved.slices, errRowsChanged.Error())
		return proof{}, nil
	}
	return rest, nil
}

// checkFilesWillLast takes a last look at the files that are about to become the only copy.
func (a *attempt) checkFilesWillLast(ctx context.Context, source redshiftsql.Source, proved proof) (proof, error) {
	if len(proved.slices) == 0 {
		return proved, nil
	}
	files, err := a.archive.files().List(ctx, runFolder(proved.slices[0].Run))
	if err != nil {
		return proof{}, err
	}
	if err := a.discardDamaged(ctx, source, lists.Reject(proved.slices, files.IsUsable)); err != nil {
		return proof{}, err
	}
	proved = a.keepProved(proved.slices, files.IsUsable, "its files changed after they were verified")
	return proved, a.archive.files().CheckWillLast(ctx, "purge", proved.slices, files)
}

// discardDamaged gives up damaged copies, provided that their rows are all still hot. While such a file is
// registered, it fails every query that opens it.
func (a *attempt) discardDamaged(ctx context.Context, source redshiftsql.Source, damaged []ledger.Slice) error {
	if len(damaged) == 0 {
		return nil
	}
	err := a.archive.commitWith(ctx, ledger.AllIn(ledger.Discarded, damaged), source.GuardUnchanged(ledger.PeriodsOf(damaged), fingerprintOf(damaged)))
	if _, rowsChanged := errors.AsType[*store.GuardError](err); rowsChanged {
		return nil
	}
	return err
}
