package redshift

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/report"
)

func (l warehouseLedger) Abandoned(ctx context.Context, copies []ledger.Slice) ([]ledger.Slice, error) {
	a := l.of
	policy, err := a.engine.policyOver(ctx, a.table)
	if err != nil {
		return nil, err
	}
	// A policy strands its own copies, and fails every plan while its table is gone.
	if policy.Purge != "" {
		return nil, nil
	}
	err = a.readSource(ctx)
	if errors.Is(err, errNoSource) {
		return copies, nil
	}
	if err := cmp.Or(err, a.undatable); err != nil {
		return nil, report.IgnoreInputError(err)
	}
	hot, err := a.countHot(ctx, copies[len(copies)-1].Period.Next(), period.Period{})
	if err != nil {
		return nil, err
	}
	return lists.Filter(copies, func(s ledger.Slice) bool { return hot.rows[s.Period] == 0 }), nil
}

// findMissingRows finds what the hot table lacks of the rows that a restore put back.
func (a *tableArchive) findMissingRows(ctx context.Context, r Restore) (archive.MissingRows, error) {
	vacant, err := a.vacantPeriods(ctx, r)
	if err != nil {
		return archive.MissingRows{}, err
	}
	restored := lists.Reject(archive.RestoredIn(a.ledger.Ledger, r.Periods), func(s ledger.Slice) bool { return slices.Contains(vacant, s.Period) })
	if len(restored) == 0 {
		return archive.MissingRows{}, nil
	}
	err = a.readSource(ctx)
	if err := cmp.Or(err, a.undatable); err != nil {
		return archive.MissingRows{}, report.IgnoreInputError(err) // The external table reports it.
	}
	hot, err := a.countHot(ctx, r.Periods.Through.Next(), period.Period{})
	if err != nil {
		return archive.MissingRows{}, err
	}
	missing := archive.FindMissingRows(restored, hot.rows)
	if a.source.TimeFrom != nil && hot.unplaced.Rows() > 0 { // They may have lost only their parents, and a second load would double them.
		missing.Lost = nil
	}
	if len(missing.Lost) == 0 {
		return missing, nil
	}
	// The rows may only be waiting in a compaction's staging table.
	return missing, rewrite.CheckNoPendingAppend(ctx, a.warehouse, a.source.Table)
}
