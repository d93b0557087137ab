package redshift

import (
	"context"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/ttl"
)

// An erasure, a queue and a TTL take their rows off the totals of a policy with a where.

func (a *tableArchive) checkDatable() error {
	if a.undatable == nil {
		return nil
	}
	return report.Problemf("The erasure from %s cannot tell the periods of its hot rows, which a hold, a copy or a where makes it need: %s.", a.table.Source, a.undatable)
}

// surveyMatches builds its statement only for a table whose rows have a time.
func (a *tableArchive) surveyMatches(ctx context.Context, hot redshiftsql.Source, survey func() redshiftsql.Statement) (map[period.Period]int64, error) {
	if err := a.checkDatable(); err != nil {
		return nil, err
	}
	census, err := a.warehouse.Survey(ctx, hot, survey())
	return census.Rows, err
}

// totalsWithoutHot gives the record of the totals once the surveyed rows have gone, or nil if there are no totals.
func (a *tableArchive) totalsWithoutHot(ctx context.Context, hot redshiftsql.Source, survey func() redshiftsql.Statement) (store.Declarable, error) {
	totals, err := a.findTotals(ctx)
	if err != nil || len(totals) == 0 {
		return nil, err
	}
	going, err := a.surveyMatches(ctx, hot, survey)
	return periodTotals{Table: a.table.Name, Totals: totals.Less(going)}, err
}

// totalsWithoutArchived gives that record once a slice has lost some rows, or nil if no total counts them.
func (a *tableArchive) totalsWithoutArchived(ctx context.Context, slice ledger.Slice, rows int64) (store.Declarable, error) {
	totals, err := a.findTotals(ctx)
	if err != nil || totals[slice.Period] == 0 || !slice.State.IsOnlyCopy() {
		return nil, err
	}
	return periodTotals{Table: a.table.Name, Totals: totals.Less(map[period.Period]int64{slice.Period: rows})}, nil
}

// lowerTotals commits such a record before the rows go, since a total that is too low only costs a comparison.
func (a *tableArchive) lowerTotals(ctx context.Context, lowered store.Declarable) error {
	if lowered == nil {
		return nil
	}
	return a.commitDeclaring(ctx, lowered, nil)
}

// lowerTotalsByDays takes off the rows that a TTL is about to delete from the hot table.
func (a *tableArchive) lowerTotalsByDays(ctx context.Context, days []ttl.Day) error {
	totals, err := a.findTotals(ctx)
	if err != nil || len(totals) == 0 {
		return err
	}
	going := map[period.Period]int64{}
	for _, day := range days {
		going[period.Of(a.table.Source.Grain, day.Period.FirstDay())] += day.Rows
	}
	return a.lowerTotals(ctx, periodTotals{Table: a.table.Name, Totals: totals.Less(going)})
}

// lowerTotalsByArchived takes off the rows that a slice is about to lose.
func (a *tableArchive) lowerTotalsByArchived(ctx context.Context, slice ledger.Slice, rows int64) error {
	totals, err := a.totalsWithoutArchived(ctx, slice, rows)
	if err != nil {
		return err
	}
	return a.lowerTotals(ctx, totals)
}
