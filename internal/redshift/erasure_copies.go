package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
)

// CountChanged pairs the rows of a copy with the hot ones by their time.
func (r sliceEraser) CountChanged(ctx context.Context, copied ledger.Slice) (int64, error) {
	h, found := lists.Find(r.hot, func(h hotMatch) bool { return h.Table == r.archive.hotTableOf(copied.Period).Table })
	if !found {
		return 0, nil
	}
	var err error
	h.Where, err = r.archive.declaredWhere(ctx)
	if err != nil {
		return 0, err
	}
	rows, err := r.compareWithCopy(ctx, h.MatchedIn(h.match, copied.Period), copied)
	if err != nil {
		return 0, fmt.Errorf("comparing the matching rows of %s with their copy: %w", copied.Period, err)
	}
	return rows[0].Int(0)
}

func (r sliceEraser) compareWithCopy(ctx context.Context, hot redshiftsql.MatchedRows, copied ledger.Slice) ([]warehouse.Row, error) {
	written := r.written[copied.Run]
	if slices.Contains(r.unread, copied) {
		return r.archive.onStage(ctx, "", copied, written.Source, redshiftsql.CountChangedMatches(hot, written.Staged().MatchedIn(written.match, copied.Period)))
	}
	return r.archive.warehouse.Query(ctx, redshiftsql.CountChangedMatches(hot, written.MatchedInRun(written.match, string(copied.Run), copied.Period)))
}

// declaredWhere gives the condition of the table's own policy. That of an ancestor's takes all the rows of one parent, or none.
func (a *tableArchive) declaredWhere(ctx context.Context) (condition.Checked, error) {
	p, err := store.DeclaredOrZero(ctx, a.store, Policy{Table: a.table.Name})
	if err != nil {
		return condition.Checked{}, err
	}
	where, err := a.checkWhere(ctx, p)
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return where, report.Problemf("The copies of %s cannot be compared with it until the where of its policy is put right: %s.", a.table.Source, fault)
	}
	return where, err
}
