package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
)

// A purge that follows its copy at once needs only one fingerprint of the hot rows: that of its guard. The slices then
// go from unloading to purged in that transaction, so the ledger never calls a copy verified that was not compared.

// mayPurgeDirectly is false if anything but the DELETE rests on the proof: retiring an earlier copy, replacing older
// versions, judging late rows, or a rebuild or a family's purge, which come only after the last run.
func (a *attempt) mayPurgeDirectly(fresh unloaded) bool {
	isLate := func(s ledger.Slice) bool {
		_, wasCompared := a.compared[s.Period]
		return wasCompared
	}
	return a.policy.purgesAtOnce(a.scope.step) && a.policy.Purge != PurgeRebuild && a.proof == nil &&
		!fresh.isStaged && !a.archive.hasKey() && !slices.ContainsFunc(fresh.claimed, isLate)
}

// purgeDirectly falls back on verify if the purge is refused. That tells the periods apart, and keeps the good copies.
// After any other error the purge may yet commit, so its receipt is left alone.
func (a *attempt) purgeDirectly(ctx context.Context, source redshiftsql.Source, fresh unloaded) error {
	archived, err := a.readBack(ctx, source, fresh)
	if err != nil {
		return err
	}
	purgeErr := a.purgeUncompared(ctx, source, fresh, archived)
	_, isRolledBack := errors.AsType[*warehouse.StatementError](purgeErr)
	_, isProblem := errors.AsType[report.Problem](purgeErr)
	switch {
	case errors.Is(purgeErr, errRowsChanged), errors.Is(purgeErr, errRedefined), errors.Is(purgeErr, errFilesDiffer):
		proved, err := a.verify(ctx, source, fresh)
		if err != nil {
			return err
		}
		return a.purge(ctx, source, proved)
	case isRolledBack, isProblem:
		if _, err := a.verify(ctx, source, fresh); err != nil {
			return errors.Join(purgeErr, err)
		}
	}
	return purgeErr
}

var errFilesDiffer = errors.New("the files are not as their manifest says")

func (a *attempt) readBack(ctx context.Context, source redshiftsql.Source, fresh unloaded) (fingerprints, error) {
	periods := ledger.PeriodsOf(fresh.claimed)
	report.Begin(ctx, report.Verifying)
	a.archive.logStep(ctx, "verifying", source.Table, periods)
	archived, err := a.archive.fingerprints(ctx, source.FingerprintArchived(string(fresh.run), periods), periods)
	if err != nil {
		return nil, a.archive.files().UnlessOvertaken(ctx, fmt.Errorf("comparing %s of %s with its files: %w", report.Span(periods), source.Table, err))
	}
	report.Complete(ctx, report.Verifying, periods...)
	return archived, nil
}

// purgeUncompared purges the whole run or nothing. The receipt comes first, since a purged slice must have one.
func (a *attempt) purgeUncompared(ctx context.Context, source redshiftsql.Source, fresh unloaded, archived fingerprints) error {
	receipt := a.archive.newReceipt(fresh.run, source.Columns)
	for _, slice := range fresh.claimed {
		if rows := archived[slice.Period].Rows; rows == 0 || rows != fresh.rows[slice.SliceID] {
			return errFilesDiffer
		}
		receipt.Slices = append(receipt.Slices, receiptSlice{Period: slice.Period, Fingerprint: archived[slice.Period], Files: fresh.files.BySlice[slice.SliceID]})
	}
	if err := a.archive.writeReceipt(ctx, receipt); err != nil {
		return err
	}
	// This writes the marker, and so fails if another warehouse has adopted the archive during the copy.
	if err := a.archive.commitWith(ctx, nil); err != nil {
		return err
	}
	copies := lists.Map(receipt.Slices, receipt.slice)
	files, err := a.archive.files().List(ctx, runFolder(fresh.run))
	if err != nil {
		return err
	}
	if len(lists.Reject(copies, files.IsUsable)) > 0 {
		return errFilesDiffer
	}
	if err := a.archive.files().CheckWillLast(ctx, "purge", copies, files); err != nil {
		return err
	}
	rows := removalOf(copies)
	rows.isUncompared = true
	return a.purgeRows(ctx, source, rows)
}
