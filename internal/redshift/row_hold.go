package redshift

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Whatever removes rows takes its source from sparingHeld or sparingHeldIn, after heedDeclaredHolds.
// The source's counts and deletes then leave out the held rows, and a statement of another kind adds the source's Free.
// Staged drops the holds, since a rewrite must unload the held rows.

// sparingHeld gives one of the hot tables with the row holds on it. An old period table that lacks a column of one is held whole.
func (a *tableArchive) sparingHeld(ctx context.Context, hot redshiftsql.Source) (redshiftsql.Source, error) {
	holds, err := a.checkedHolds(ctx)
	if err != nil {
		return hot, err
	}
	hot.Holds = lists.Map(holds, func(h archive.CheckedHold) redshiftsql.Hold {
		hold := a.holdOn(h, func(wanted redshiftsql.Column) (redshiftsql.Column, bool) { return hot.Stored(wanted.StoredAs) })
		if a.undatable == nil { // Otherwise any row may be of the hold's periods.
			hold.Periods = h.Periods
		}
		return hold
	})
	return hot, nil
}

// sparingHeldIn gives a run's source with the row holds on one of its periods. Files that lack a column of one are held whole.
func (a *tableArchive) sparingHeldIn(ctx context.Context, written redshiftsql.Source, p period.Period) (redshiftsql.Source, error) {
	holds, err := a.checkedHolds(ctx)
	if err != nil {
		return written, err
	}
	written.Holds = lists.Map(holds.In(p), func(h archive.CheckedHold) redshiftsql.Hold {
		hold := a.holdOn(h, func(wanted redshiftsql.Column) (redshiftsql.Column, bool) {
			i, errAmbiguous := a.findStored(written.Columns, wanted.Name.Folded())
			if errAmbiguous != nil || i < 0 {
				return redshiftsql.Column{}, false
			}
			return written.Columns[i], true
		})
		hold.IsInFiles = true
		return hold
	})
	return written, nil
}

// holdOn puts a hold in terms of other columns than today's. If one is missing or of another kind, it holds every row.
func (a *tableArchive) holdOn(h archive.CheckedHold, counterpart func(redshiftsql.Column) (redshiftsql.Column, bool)) redshiftsql.Hold {
	hold := redshiftsql.Hold{Where: h.Checked, Columns: map[sqlname.Identifier]redshiftsql.Column{}}
	for _, name := range h.Where.Columns() {
		today, _ := lists.Find(a.holdableColumns(), func(c redshiftsql.Column) bool { return c.Name.Folded() == name })
		own, found := counterpart(today)
		if !found || redshiftsql.KindOf(own.Type.String()) != redshiftsql.KindOf(today.Type.String()) {
			return redshiftsql.Hold{}
		}
		hold.Columns[name] = own
	}
	return hold
}

// holdableColumns are the source's or, once that is gone, the archive's.
func (a *tableArchive) holdableColumns() []redshiftsql.Column {
	if len(a.source.Columns) > 0 {
		return a.source.Columns
	}
	s := a.table.Source
	live := lists.Reject(a.columns, func(c storedColumn) bool { return slices.Contains(s.Dropped, c.Name) })
	return lists.Map(live, func(c storedColumn) redshiftsql.Column {
		return redshiftsql.Column{Name: cmp.Or(s.Renamed[c.Name], c.Name), StoredAs: c.Name, Type: c.Type}
	})
}

// checkedHolds checks each row hold once, and reads its subquery.
func (a *tableArchive) checkedHolds(ctx context.Context) (archive.CheckedHolds, error) {
	// heedDeclaredHolds only ever adds to the table's.
	for _, hold := range a.table.RowHolds[len(a.rowHolds):] {
		checked, err := a.checkForRemoval(ctx, hold)
		if fault, isInput := errors.AsType[*report.InputError](err); isInput {
			return nil, hold.Unusable(a.table.Source.String(), fault)
		}
		if err != nil {
			return nil, err
		}
		a.rowHolds = append(a.rowHolds, checked)
	}
	return a.rowHolds, nil
}

func (a *tableArchive) checkForRemoval(ctx context.Context, hold archive.RowHold) (archive.CheckedHold, error) {
	if len(a.source.Columns) == 0 {
		if err := a.readSource(ctx); err != nil && !errors.Is(err, errNoSource) {
			return archive.CheckedHold{}, err
		}
	}
	checked, err := a.checkRowHold(ctx, hold)
	if err != nil || !checked.HasSubquery() {
		return checked, err
	}
	other, _ := hold.Where.OtherTable()
	checked.Subquery, err = a.engine.readSubquery(ctx, checked.Checked, other)
	return checked, err
}

// checkRowHold checks a condition against the table. It reads no row. A fault is a report.InputError, whose argument the caller fills in.
func (a *tableArchive) checkRowHold(ctx context.Context, hold archive.RowHold) (archive.CheckedHold, error) {
	checked := archive.CheckedHold{RowHold: hold}
	if hold.HasPeriods() {
		if err := a.table.checkGrain(ArgLegalHold, hold.Periods); err != nil {
			return checked, err
		}
	}
	if err := hold.CheckColumns(a.table.Source.Excluded); err != nil {
		return checked, &report.InputError{Argument: ArgLegalHold, Err: err}
	}
	columns := lists.Map(a.holdableColumns(), func(c redshiftsql.Column) warehouse.Column {
		return warehouse.Column{Name: c.Name.Folded(), Type: c.Type.String()}
	})
	var err error
	checked.Checked, err = a.warehouse.CheckCondition(ctx, ArgLegalHold, hold.Where, warehouse.Table{Name: a.table.Source.Table, Columns: columns})
	if err != nil || !checked.HasSubquery() {
		return checked, err
	}
	return checked, a.checkHoldSubquery(ctx, hold)
}

// checkHoldSubquery refuses a table that hides rows from this user or loses them, since either lifts a part of the hold.
func (a *tableArchive) checkHoldSubquery(ctx context.Context, hold archive.RowHold) error {
	other, dependsOnRows := hold.DependsOnRowsOf()
	if err := a.engine.checkSubqueryIsWhole(ctx, other, a.table.AcceptRisks); err != nil || !dependsOnRows {
		return err
	}
	why, err := a.engine.shrinkageOf(ctx, other, nil)
	if err != nil {
		return err
	}
	return archive.CheckHoldMaySelectFrom(other, why)
}

// guardSameRowsHeld ends a transaction that removes rows if a subquery has another result than when its hold was checked.
// The catalog is outside the snapshot, so its guards come once a lock keeps the subquery's table from being altered.
func (a *tableArchive) guardSameRowsHeld(through *store.Store, changed []ledger.Slice) (guards []redshiftsql.Statement) {
	if !slices.ContainsFunc(changed, ledger.Slice.LosesRows) && !through.WritesTable() {
		return nil
	}
	for _, hold := range lists.Filter(a.rowHolds, archive.CheckedHold.HasSubquery) {
		values, sum, _ := strings.Cut(hold.Subquery.Digest, " ")
		guards = append(guards, redshiftsql.GuardSubquery(hold.Checked, values, sum))
		other, _ := hold.Where.OtherTable()
		for _, protection := range lists.Without(redshiftsql.Protections, a.table.AcceptRisks) {
			guards = append(guards, protection.GuardAbsent(other))
		}
	}
	return guards
}

// unlessHeldRowsChanged gives the true cause of a failed rewrite when a subquery has changed what it was to remove.
func (a *tableArchive) unlessHeldRowsChanged(ctx context.Context, failure error) error {
	if len(a.rowHolds) == 0 || errors.Is(failure, ledger.ErrOvertaken) {
		return failure
	}
	// If the subquery cannot be read either, the first error is the one to show.
	if err := a.files().CheckSameRowsHeld(ctx); errors.Is(err, archive.ErrHeldRowsChanged) {
		return err
	}
	return failure
}

// checkNoHoldSelectsFrom refuses a removal that would lift a part of a hold on another table.
func checkNoHoldSelectsFrom(table sqlname.Relation, archives []Table) error {
	for _, t := range archives {
		if err := t.RowHolds.CheckMayShrink(table, t.Source.String()); err != nil {
			return err
		}
	}
	return nil
}
