package redshift

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

// proof is slices of one run that this attempt has itself read back from S3 and found equal to the hot rows.
// Only verify and recheck make one, and purge takes nothing else.
type proof struct{ slices []ledger.Slice }

// verify settles every slice of a fresh run as verified or discarded, and retires the copies that it replaces.
func (a *attempt) verify(ctx context.Context, source redshiftsql.Source, fresh unloaded) (proof, error) {
	if fresh.isStaged {
		source = throughStaging(source, fresh.run)
	}
	hot, archived, err := a.fingerprintBoth(ctx, source, fresh.claimed)
	if err != nil {
		return proof{}, err
	}
	receipt := a.archive.newReceipt(fresh.run, source.Columns)
	var proved proof
	var others []ledger.Slice
	earlier := a.archive.ledger.Slices(ledger.Verified, ledger.Restored)
	for _, slice := range fresh.claimed {
		p := slice.Period
		if difference := differ(hot[p], archived[p], fresh.rows[slice.SliceID]); difference != "" {
			a.failures[p] = difference
			others = append(others, slice.In(ledger.Discarded))
			continue
		}
		if hot[p].Rows == 0 {
			others = append(others, slice.In(ledger.Discarded))
		} else {
			receipt.Slices = append(receipt.Slices, receiptSlice{Period: p, Fingerprint: hot[p], Files: fresh.files.BySlice[slice.SliceID]})
			slice = receipt.slice(receipt.Slices[len(receipt.Slices)-1])
			proved.slices = append(proved.slices, slice)
		}
		for _, old := range earlier {
			if old.Period != p {
				continue
			}
			retired, err := a.retiredState(ctx, old, slice)
			if err != nil {
				return proof{}, err
			}
			old.State, err = a.unlessStillHot(ctx, old, retired)
			if err != nil {
				return proof{}, err
			}
			others = append(others, old)
		}
	}
	if len(receipt.Slices) > 0 {
		if err := a.archive.writeReceipt(ctx, receipt); err != nil {
			return proof{}, err
		}
	}
	changed := slices.Concat(proved.slices, others)
	if fresh.isWithheld && a.policy.purgesAtOnce(a.scope.step) { // The purge reads the staging table, and publishes the run.
		return proved, a.archive.commit(ctx, changed)
	}
	if fresh.isWithheld {
		if err := a.archive.withholdOnlyNewer(ctx, proved); err != nil {
			return proof{}, err
		}
	}
	return proved, a.archive.settle(ctx, fresh, changed)
}

// settle commits the outcome of a verification, and moves a staged run to the Glue table.
func (a *tableArchive) settle(ctx context.Context, fresh unloaded, changed []ledger.Slice) error {
	if !fresh.isStaged {
		return a.commit(ctx, changed)
	}
	if err := a.engine.dropStaging(ctx, a.table.Name, fresh.run); err != nil {
		return err
	}
	if err := a.commit(ctx, changed); err != nil {
		return err
	}
	return a.publishRun(ctx, fresh.run)
}

func differ(hot, archived ledger.Fingerprint, inManifest int64) string {
	switch {
	case hot.Rows > 0 && inManifest == 0:
		return fmt.Sprintf("the table has %s, and UNLOAD left no manifest that lists any", report.Count(hot.Rows, "row"))
	case archived.Rows != inManifest:
		return fmt.Sprintf("Spectrum reads %s from files that should hold %s", report.Count(archived.Rows, "row"), report.Count(inManifest, "row"))
	case hot.Rows != archived.Rows:
		return fmt.Sprintf("the table has %s and the files have %s", report.Count(hot.Rows, "row"), report.Count(archived.Rows, "row"))
	case hot != archived:
		return fmt.Sprintf("the table and the files both have %s, but their values differ", report.Count(hot.Rows, "row"))
	}
	return ""
}

// recheck proves anew the slices of one run that an earlier attempt verified.
func (a *attempt) recheck(ctx context.Context, source redshiftsql.Source, run []ledger.Slice) (proof, error) {
	if err := a.archive.files().PublishInstead(ctx, run); err != nil {
		return proof{}, err
	}
	withheld, err := a.archive.withheldAmong(ctx, run)
	if err != nil {
		return proof{}, err
	}
	if len(withheld) > 0 {
		if err := a.archive.createStaging(ctx, run[0].Run, run); err != nil {
			return proof{}, err
		}
		source = throughStaging(source, run[0].Run)
	}
	hot, archived, err := a.fingerprintBoth(ctx, source, run)
	if err != nil {
		return proof{}, err
	}
	isUnchanged := func(s ledger.Slice) bool {
		return hot[s.Period] == s.Fingerprint && archived[s.Period] == s.Fingerprint
	}
	return a.keepProved(run, isUnchanged, "its rows or its files changed after it was copied"), nil
}

// keepProved keeps the slices that pass a check, and records the others as failures.
func (a *attempt) keepProved(candidates []ledger.Slice, passes func(ledger.Slice) bool, reason string) proof {
	a.recordFailure(lists.Reject(candidates, passes), reason)
	return proof{slices: lists.Filter(candidates, passes)}
}

func (a *attempt) recordFailure(failed []ledger.Slice, reason string) {
	for _, slice := range failed {
		a.failures[slice.Period] = reason
	}
}

func (a *attempt) fingerprintBoth(ctx context.Context, source redshiftsql.Source, run []ledger.Slice) (hot, archived fingerprints, err error) {
	periods := ledger.PeriodsOf(run)
	report.Begin(ctx, report.Verifying)
	a.archive.logStep(ctx, "verifying", source.Table, periods)
	both, bothCtx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		hot, err = a.archive.fingerprints(bothCtx, source.FingerprintHot(periods), periods)
		return err
	})
	both.Go(func() (err error) {
		archived, err = a.archive.fingerprints(bothCtx, source.FingerprintArchived(string(run[0].Run), periods), periods)
		return err
	})
	if err := both.Wait(); err != nil {
		return nil, nil, a.archive.files().UnlessOvertaken(ctx, fmt.Errorf("comparing %s of %s with its files: %w", report.Span(periods), source.Table, err))
	}
	report.Complete(ctx, report.Verifying, periods...)
	return hot, archived, nil
}
