package redshift

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

// rewriteSlice writes a slice anew, without the rows that the statements delete from its staging table. They must guard that those are so many.
// The old rows are proved to be the new and the removed. The caller swaps the result for the old slice.
func (a *tableArchive) rewriteSlice(ctx context.Context, old ledger.Slice, written redshiftsql.Source, removed int64, remove ...redshiftsql.Statement) (ledger.Slice, error) {
	periods := []period.Period{old.Period}
	staged := written.Staged()
	fresh, to, err := a.claim(ctx, written, periods)
	if err != nil {
		return ledger.Slice{}, err
	}
	rows, err := a.onStage(ctx, statementName(fresh.run), old, written, append(remove, staged.Unload(periods, to), staged.FingerprintHot(periods))...)
	if err != nil {
		return ledger.Slice{}, a.unlessHeldRowsChanged(ctx, err)
	}
	if removed == old.Fingerprint.Rows {
		return fresh.claimed[0].In(ledger.Discarded), nil
	}
	kept, err := parseFingerprint(rows[0][len(staged.Keys):])
	if err != nil {
		return ledger.Slice{}, err
	}
	kept.Rows = old.Fingerprint.Rows - removed
	return a.verifyRewritten(ctx, fresh, old, written, kept)
}

// verifyRewritten gives the new slice the old one's state and tier, since its data is as old as before.
func (a *tableArchive) verifyRewritten(ctx context.Context, fresh unloaded, old ledger.Slice, written redshiftsql.Source, kept ledger.Fingerprint) (ledger.Slice, error) {
	fresh.isStaged = true
	fresh, err := a.collect(ctx, fresh)
	if err != nil {
		return ledger.Slice{}, err
	}
	id := fresh.claimed[0].SliceID
	if err := a.checkReadsAs(ctx, id, throughStaging(written, id.Run), kept); err != nil {
		return ledger.Slice{}, a.files().UnlessOvertaken(ctx, fmt.Errorf("reading back the rewritten files of %s: %w", id.Period, err))
	}
	receipt := a.newReceipt(fresh.run, written.Columns)
	receipt.Replaces = old.Run
	receipt.VerifiedAt = old.VerifiedAt.UTC() // It says which version of a row is newer, also to a ledger that is rebuilt.
	receipt.Slices = []receiptSlice{{Period: id.Period, Fingerprint: kept, Files: fresh.files.BySlice[id]}}
	if err := a.writeReceipt(ctx, receipt); err != nil {
		return ledger.Slice{}, err
	}
	slice := receipt.slice(receipt.Slices[0])
	if err := a.files().CheckWillLast(ctx, "replace", []ledger.Slice{slice}, fresh.files); err != nil {
		return ledger.Slice{}, err
	}
	slice.State = old.State
	slice.Class = old.Class
	if old.Class == "" {
		return slice, nil
	}
	return slice, a.files().Tag(ctx, fresh.files.BySlice[id], old.Class)
}

func (a *tableArchive) checkReadsAs(ctx context.Context, id ledger.SliceID, written redshiftsql.Source, want ledger.Fingerprint) error {
	periods := []period.Period{id.Period}
	archived, err := a.fingerprints(ctx, written.FingerprintArchived(string(id.Run), periods), periods)
	if err != nil {
		return err
	}
	if archived[id.Period] != want {
		return errors.New("they are not the rows that should stay")
	}
	return nil
}
