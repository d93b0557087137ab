package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/phrase"
	"terraform-provider-retention/internal/receipt"
	"terraform-provider-retention/internal/redshiftsql"
)

// purge deletes the hot rows of proved slices. A period that has changed is set back, and the others go ahead.
func (a *attempt) purge(ctx context.Context, proved proof) error {
	proved, err := a.checkFilesWillLast(ctx, proved)
	if err != nil {
		return err
	}
	for len(proved.slices) > 0 {
		periods := periodsOf(proved.slices)
		total := fingerprintOf(proved.slices)
		if err := a.policy.checkPurgeSize(a.purgedRows + total.Rows); err != nil {
			return err
		}

		// One transaction, so one snapshot: the DELETE removes exactly the rows that the guard fingerprinted,
		// and the view moves to the slices as they go. The catalog is outside the snapshot, so its guards come
		// last, when the DELETE's lock keeps the table from being altered.
		unchanged, sameColumns := a.source.GuardUnchanged(periods, total), a.source.GuardColumns()
		unprotected, explain := a.guardUnprotected(a.source.Table)
		statements := append([]redshiftsql.Statement{unchanged, a.source.Delete(periods), sameColumns}, unprotected...)
		a.logStep(ctx, "purging", periods)
		err := a.commitWith(ctx, allIn(ledger.Purged, proved.slices), statements...)

		var refused *ledger.GuardError
		switch {
		case err == nil:
			a.purgedRows += total.Rows
			return nil
		case !errors.As(err, &refused):
			return fmt.Errorf("purging %s: %w", phrase.Span(periods), err)
		case refused.Guard == sameColumns:
			a.keepProved(proved.slices, func(ledger.Slice) bool { return false }, "the table's columns changed after it was copied")
			return nil
		case refused.Guard != unchanged:
			return explain(refused.Guard)
		}
		if proved, err = a.withoutChanged(ctx, proved); err != nil {
			return err
		}
	}
	return nil
}

// withoutChanged finds which periods made the guard fail. It always sets one back, so purge cannot loop.
func (a *attempt) withoutChanged(ctx context.Context, proved proof) (proof, error) {
	const setback = "its rows changed between the copy and the delete"
	periods := periodsOf(proved.slices)
	hot, err := a.fingerprints(ctx, a.source.FingerprintHot(periods), periods)
	if err != nil {
		return proof{}, fmt.Errorf("finding which of %s changed: %w", phrase.Span(periods), err)
	}
	rest := a.keepProved(proved.slices, func(s ledger.Slice) bool { return hot[s.Period] == s.Fingerprint }, setback)
	if len(rest.slices) == len(proved.slices) {
		return a.keepProved(proved.slices, func(ledger.Slice) bool { return false }, setback), nil
	}
	return rest, nil
}

// checkFilesWillLast takes a last look at the files that are about to become the only copy.
func (a *attempt) checkFilesWillLast(ctx context.Context, proved proof) (proof, error) {
	if len(proved.slices) == 0 {
		return proved, nil
	}
	files, err := a.list(ctx, runFolder(proved.slices[0].Run))
	if err != nil {
		return proof{}, err
	}
	isSound := func(s ledger.Slice) bool { return files.isIntact(s) && files.isReadable(s) }
	if err := a.discardSpoilt(ctx, slices.DeleteFunc(slices.Clone(proved.slices), isSound)); err != nil {
		return proof{}, err
	}
	proved = a.keepProved(proved.slices, isSound, "its files changed after they were verified")
	return proved, a.checkNotExpiring(ctx, "purge", proved.slices, files)
}

// checkNotExpiring refuses to rely on files that a bucket rule will delete or freeze.
func (a *archive) checkNotExpiring(ctx context.Context, action string, needed []ledger.Slice, files inventory) error {
	rule, err := a.threateningRule(ctx, files.of(needed))
	if err == nil && rule != "" {
		err = finding.Problemf("Refusing to %s %s: lifecycle rule %q of bucket %s will delete its files, or move them where Spectrum cannot read. "+
			"Narrow or remove that rule, and use retention_lifecycle_tiers instead.", action, ledger.SpanOf(needed), rule, a.table.Location.Bucket)
	}
	return err
}

func (a *archive) threateningRule(ctx context.Context, files []receipt.File) (string, error) {
	if len(files) == 0 {
		return "", nil
	}
	objects := mapped(files, func(f receipt.File) bucket.Object {
		return bucket.Object{Key: a.table.Location.Prefix + f.Path, Size: f.Size}
	})
	return a.Bucket.ExpiringRule(ctx, a.table.Location.Bucket, objects)
}

// discardSpoilt gives up damaged copies, provided that their rows are all still hot. While such a file is
// registered, it fails every query that opens it.
func (a *attempt) discardSpoilt(ctx context.Context, spoilt []ledger.Slice) error {
	if len(spoilt) == 0 {
		return nil
	}
	err := a.commitWith(ctx, allIn(ledger.Discarded, spoilt), a.source.GuardUnchanged(periodsOf(spoilt), fingerprintOf(spoilt)))
	if _, rowsChanged := errors.AsType[*ledger.GuardError](err); rowsChanged {
		return nil
	}
	return err
}

func fingerprintOf(all []ledger.Slice) (total redshiftsql.Fingerprint) {
	for _, slice := range all {
		total = total.Plus(slice.Fingerprint)
	}
	return total
}
