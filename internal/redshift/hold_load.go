package redshift

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// CheckNoRowIsHeld refuses to replace all the rows of a table while a legal hold keeps one of them.
func (e *Engine) CheckNoRowIsHeld(ctx context.Context, table sqlname.Relation) error {
	t, err := e.archiveOf(ctx, table, nil)
	if err != nil {
		return err
	}
	if t.Source == nil {
		return e.checkNoRetainedHold(ctx, table)
	}
	if t.Holds().IsZero() {
		return nil
	}
	held, err := e.countHeldIn(ctx, t, table)
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return report.Problemf("It is not known which rows of %s a legal hold keeps until external table %s is put right: %s.", table, t.Name, fault)
	}
	if err != nil || held == 0 {
		return err
	}
	return report.Problemf("Refusing to replace the rows of %s: a legal hold of %s keeps %s. Load it once they are archived and purged, or the hold is lifted.",
		table, t.Name, report.Count(held, "hot row"))
}

func (e *Engine) countHeldIn(ctx context.Context, t Table, table sqlname.Relation) (int64, error) {
	a, err := e.openWithSource(ctx, t)
	if err != nil {
		return 0, err
	}
	if err := a.checkDatable(); err != nil {
		return 0, err
	}
	hot, found := lists.Find(a.hotTables(), func(s redshiftsql.Source) bool { return s.Table.Name.Folded() == table.Name.Folded() })
	if !found {
		return 0, fmt.Errorf("%s is not among the tables of %s", table, t.Source)
	}
	hot, err = a.sparingHeld(ctx, hot)
	if err != nil {
		return 0, err
	}
	rows, err := a.warehouse.Query(ctx, hot.CountFree(t.LegalHolds))
	if err != nil {
		return 0, fmt.Errorf("counting the held rows of %s: %w", table, err)
	}
	all, errAll := rows[0].Int(0)
	free, errFree := rows[0].Int(1)
	return all - free, errors.Join(errAll, errFree)
}
