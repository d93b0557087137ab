package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
)

// retireVanished strands the copies whose hot rows have all vanished, even if it then discards them, so that the trail shows their end.
func (a *attempt) retireVanished(ctx context.Context, plan policyPlan) error {
	if err := a.archive.commit(ctx, ledger.AllIn(ledger.Stranded, plan.toStrand)); err != nil {
		return err
	}
	givenUp := lists.Filter(slices.Concat(plan.toStrand, plan.toDiscard), plan.vanishing.isDiscarded)
	return a.archive.commit(ctx, ledger.AllIn(ledger.Discarded, givenUp))
}

// vanishing says what becomes of a copy whose rows something else has deleted from the hot table.
type vanishing struct {
	discards bool
	holds    archive.Settings
}

func (a *tableArchive) vanishingUnder(p Policy) vanishing {
	return vanishing{discards: p.DiscardVanished, holds: a.files().Settings}
}

// isDiscarded is false under a legal hold, since the copy may have held rows that exist nowhere else.
func (v vanishing) isDiscarded(s ledger.Slice) bool {
	return v.discards && !v.holds.IsUnderHold(s.Period)
}

func (v vanishing) retire(s ledger.Slice) ledger.Slice {
	if v.isDiscarded(s) {
		return s.In(ledger.Discarded)
	}
	return s.In(ledger.Stranded)
}

// retiredState discards an outdated copy only if the newer one has a counterpart of each of its rows and columns.
func (a *attempt) retiredState(ctx context.Context, old, newer ledger.Slice) (ledger.State, error) {
	hasMore, err := a.archive.hasDroppedColumn(ctx, old)
	if err != nil {
		return "", err
	}
	if hasMore {
		return ledger.Stranded, nil
	}
	vanished := a.archive.vanishingUnder(a.policy)
	if vanished.isDiscarded(old) || newer.Fingerprint.Rows < old.Fingerprint.Rows {
		return vanished.retire(old).State, nil
	}
	files, err := a.archive.files().List(ctx, a.archive.sliceFolder(old.SliceID))
	if err != nil {
		return "", err
	}
	if !files.IsReadable(old) {
		return a.archive.retiredUnread(ctx, old, newer)
	}
	shared, err := a.archive.sharedWithHot(ctx, old.SliceID)
	if _, noReceipt := errors.AsType[report.Problem](err); noReceipt {
		return ledger.Stranded, nil
	}
	if err != nil {
		return "", err
	}
	if err := a.archive.addToStaging(ctx, newer.Run, []ledger.Slice{old}); err != nil {
		return "", err
	}
	both := throughStaging(shared, newer.Run)
	countLost := both.CountVanished
	if a.archive.mayHaveHeldVersions(old) {
		countLost = both.CountChanged
	}
	rows, err := a.archive.warehouse.Query(ctx, countLost(old.Period, string(old.Run), string(newer.Run)))
	failure, failed := errors.AsType[*warehouse.StatementError](err)
	switch {
	case failed && !files.IsIntact(old) && strings.Contains(failure.Message, "Spectrum Scan Error"):
		return ledger.Discarded, nil
	case err != nil:
		return "", a.archive.files().UnlessOvertaken(ctx, fmt.Errorf("comparing two copies of %s: %w", old.Period, err))
	case rows[0][0] != "0":
		return ledger.Stranded, nil
	}
	return ledger.Discarded, nil
}

// mayHaveHeldVersions reports whether a copy was purged once and is under a legal hold. Only equal rows can then take the place of its own.
func (a *tableArchive) mayHaveHeldVersions(old ledger.Slice) bool {
	return old.State == ledger.Restored && a.files().IsUnderHold(old.Period)
}

// hasDroppedColumn reports whether a slice may be all that is left of a column. With its receipt lost, it may.
// An excluded column counts only in a slice that was once purged: a copy that still waits must not keep it.
func (a *tableArchive) hasDroppedColumn(ctx context.Context, slice ledger.Slice) (bool, error) {
	keepsExcluded := len(a.table.Source.Excluded) > 0 && slice.State == ledger.Restored
	if len(a.table.Source.Dropped) == 0 && !keepsExcluded {
		return false, nil
	}
	columns, err := writtenColumns{}.of(ctx, a, slice)
	if _, noReceipt := errors.AsType[report.Problem](err); noReceipt {
		return true, nil
	}
	return a.table.Source.hasDroppedAny(columns) || keepsExcluded && a.table.Source.hasExcludedAny(columns), err
}

// retiredUnread decides on a frozen copy by its fingerprint: the newer one must have exactly the period's copied rows.
func (a *tableArchive) retiredUnread(ctx context.Context, old, newer ledger.Slice) (ledger.State, error) {
	copies := fingerprintOf(lists.Filter(a.ledger.Slices(ledger.Verified, ledger.Restored), func(s ledger.Slice) bool { return s.Period == old.Period }))
	found := newer.Fingerprint
	if copies.Version == redshiftsql.FirstFingerprint && copies.Rows == found.Rows {
		// The newer files are hashed again, as the older ones were.
		periods := []period.Period{newer.Period}
		source := throughStaging(a.hotTableOf(newer.Period), newer.Run).HashedLike(copies)
		read, err := a.fingerprints(ctx, source.FingerprintArchived(string(newer.Run), periods), periods)
		if err != nil {
			return "", a.files().UnlessOvertaken(ctx, fmt.Errorf("comparing two copies of %s: %w", old.Period, err))
		}
		found = read[newer.Period]
	}
	if copies == found {
		return ledger.Discarded, nil
	}
	return ledger.Stranded, nil
}

// sharedWithHot is a slice's hot table, with only those of the slice's columns that it still has.
func (a *tableArchive) sharedWithHot(ctx context.Context, id ledger.SliceID) (redshiftsql.Source, error) {
	written, err := a.asWritten(ctx, id.Run)
	if err != nil {
		return redshiftsql.Source{}, err
	}
	shared := a.hotTableOf(id.Period)
	shared.Columns = lists.Filter(shared.Columns, func(hot redshiftsql.Column) bool {
		_, wasWritten := written.Stored(hot.StoredAs)
		return wasWritten
	})
	return shared, nil
}

func (a *tableArchive) warnOfStranded(findings *report.Report) {
	stranded := a.ledger.Slices(ledger.Stranded)
	if len(stranded) == 0 {
		return
	}
	findings.Warnings = append(findings.Warnings, report.Notice{
		Summary: "keeps a copy of " + ledger.SpanOf(stranded) + " with rows that vanished from the hot table, or that an adoption set aside",
		Detail: fmt.Sprintf("Something else deleted rows from %s after they were copied, or the table has other versions of them, or has dropped one of their columns. The copy may be all that is left of them, so it is kept as stranded, outside the view, at %s. "+
			`Load back what you need. If the rows were meant to go, set vanished_rows = "discard" on the policy, which waits for any legal hold on them to end.`,
			a.layout.Source, report.Brief(lists.Map(stranded, a.files().FolderURL))),
	})
}
