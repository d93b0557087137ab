package rds

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Whatever removes hot rows takes its selection from sparingHeld, and commits through transact.
// Whatever removes archived rows leaves those of heldIn, in the slices that HoldsOn does not hold whole.

// Hold keeps the hot rows that meet a condition from a removal.
type Hold struct {
	// Where is zero for a hold on every row.
	Where condition.Checked
	// Days is empty for a hold on every day.
	Days []period.Range
}

// sparingHeld gives a selection whose counts and deletes leave out the held rows. If it has no time, a hold has every day.
func (a *tableArchive) sparingHeld(ctx context.Context, rows Selection) (Selection, error) {
	holds, err := a.checkedHolds(ctx)
	rows.Holds = lists.Map(holds, func(h archive.CheckedHold) Hold {
		if h.HasPeriods() && (rows.Time.Name != "" || rows.Parent != nil) {
			return Hold{Where: h.Checked, Days: []period.Range{h.Periods}}
		}
		return Hold{Where: h.Checked}
	})
	return rows, err
}

// heldIn tells the rows of a slice's file that a row hold keeps. Equal rows are held alike, so they are known by their values.
func (a *tableArchive) heldIn(ctx context.Context, slice ledger.Slice, file *rowfile.File) (func(rowfile.Row) bool, error) {
	holds, err := a.checkedHolds(ctx)
	if err != nil {
		return nil, err
	}
	held := map[[sha256.Size]byte]bool{}
	for _, hold := range holds.In(slice.Period) {
		if !a.canJudge(hold, file.Columns) {
			return func(rowfile.Row) bool { return true }, nil
		}
		match := ValueMatch{Selection: Selection{Description: a.held.table, Where: hold.Checked.ForHold()}, Named: a.columnsOf(hold)}
		err := a.source.MatchFile(ctx, match, file, func(row rowfile.Row) error {
			held[sha256.Sum256(row)] = true
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("looking for the held rows of %s%s: %w", a.at, rowsPath(slice.SliceID), err)
		}
	}
	return func(row rowfile.Row) bool { return len(held) > 0 && held[sha256.Sum256(row)] }, nil
}

// canJudge reports whether a file with these columns can say which of its rows a hold keeps.
func (a *tableArchive) canJudge(hold archive.CheckedHold, columns []rowfile.Column) bool {
	return !hold.Checked.IsZero() && Filter{Named: a.columnsOf(hold)}.fits(columns)
}

func (a *tableArchive) columnsOf(hold archive.CheckedHold) []rowfile.Column {
	return lists.Filter(a.held.table.Columns, func(c rowfile.Column) bool { return slices.Contains(hold.Where.Columns(), sqlname.Identifier(c.Name)) })
}

// heldRows is a table's row holds, and the table that they were checked against.
type heldRows struct {
	holds archive.CheckedHolds
	table Description
}

// checkedHolds checks the row holds once, and reads their subqueries. If the table is gone, no condition can be told and each holds every row.
func (a *tableArchive) checkedHolds(ctx context.Context) (archive.CheckedHolds, error) {
	wanted := a.holds().Rows
	isChecked := func(checked archive.CheckedHold, h archive.RowHold) bool { return checked.String() == h.String() }
	if slices.EqualFunc(a.held.holds, wanted, isChecked) {
		return a.held.holds, nil
	}
	live, err := a.source.Describe(ctx, a.table.Name)
	if err != nil {
		return nil, err
	}
	held := heldRows{table: live}
	for _, hold := range wanted {
		checked := archive.CheckedHold{RowHold: hold}
		if live.exists() {
			checked, err = a.checkForRemoval(ctx, hold)
		}
		if err != nil {
			return nil, err
		}
		held.holds = append(held.holds, checked)
	}
	a.held = held
	return held.holds, nil
}

func (a *tableArchive) checkForRemoval(ctx context.Context, hold archive.RowHold) (archive.CheckedHold, error) {
	checked, err := a.checkRowHold(ctx, a.table, hold)
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return checked, hold.Unusable(a.table.Name.String(), fault)
	}
	if err != nil {
		return checked, err
	}
	checked.Subquery, err = databaseSieve{a}.ReadSubquery(ctx, checked)
	return checked, err
}

// checkRowHold checks a condition against its table, and reads no row. A fault is a report.InputError, whose argument the caller fills in.
func (s *session) checkRowHold(ctx context.Context, t Table, hold archive.RowHold) (archive.CheckedHold, error) {
	checked := archive.CheckedHold{RowHold: hold}
	if err := hold.CheckColumns(t.Excluded); err != nil {
		return checked, &report.InputError{Err: err}
	}
	var err error
	checked.Checked, err = s.source.CheckCondition(ctx, hold.Where, t.Name)
	if err != nil || !checked.HasSubquery() {
		return checked, err
	}
	hazards, err := s.source.ArchiveHazards(ctx, Table{Name: t.Name, Purge: PurgeNone, AcceptRisks: t.AcceptRisks, Where: hold.Where}, nil)
	if err != nil {
		return checked, err
	}
	if len(hazards) > 0 {
		return checked, report.InputErrorf("", "%s", joinHazards(hazards))
	}
	return checked, s.checkKeepsItsRows(ctx, hold)
}

func (s *session) checkKeepsItsRows(ctx context.Context, hold archive.RowHold) error {
	other, dependsOnRows := hold.DependsOnRowsOf()
	if !dependsOnRows {
		return nil
	}
	why, err := s.shrinkageOf(ctx, other)
	if err != nil {
		return err
	}
	return archive.CheckHoldMaySelectFrom(other, why)
}

// guardingHeldRows ends the effect of a transaction that may remove rows with a check that the subqueries of the holds have the same result.
func (a *tableArchive) guardingHeldRows(ctx context.Context, changed []ledger.Slice, do effect) effect {
	if len(a.held.holds) == 0 || do == nil && !slices.ContainsFunc(changed, ledger.Slice.LosesRows) {
		return do
	}
	return func(tx Tx) (events []trail.Event, err error) {
		if do != nil {
			events, err = do(tx)
			if err != nil {
				return nil, err
			}
		}
		return events, a.archive().CheckSameRowsHeld(ctx)
	}
}

// checkRowHolds refuses a legal_hold block that does not fit its table. A table that is missing has an error of its own.
func (a *tableArchive) checkRowHolds(ctx context.Context) error {
	if len(a.table.RowHolds) == 0 {
		return nil
	}
	live, err := a.source.Describe(ctx, a.table.Name)
	if err != nil || !live.exists() {
		return err
	}
	for _, hold := range a.table.RowHolds {
		_, err := a.checkRowHold(ctx, a.table, hold)
		if fault, isInput := errors.AsType[*report.InputError](err); isInput {
			return a.client.inputErrorsOf(a.table.Name)("legal_hold", "%s", hold.Misfit(fault))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNoHoldSelectsFrom refuses a removal that would lift a part of a hold on another table.
func (s *session) checkNoHoldSelectsFrom(ctx context.Context, table sqlname.Relation) error {
	byTable, err := s.standingRowHolds(ctx)
	if err != nil || len(byTable) == 0 {
		return err
	}
	sharing, err := s.source.SharingRows(ctx, table)
	if err != nil {
		return err
	}
	for held, holds := range byTable {
		for _, shrinking := range append(sharing, table) {
			if err := holds.CheckMayShrink(shrinking, held.String()); err != nil {
				return err
			}
		}
	}
	return nil
}

// standingRowHolds has those of the table blocks, and those that any ledger of the database records and the plan does not lift.
func (s *session) standingRowHolds(ctx context.Context) (map[sqlname.Relation]archive.RowHolds, error) {
	byTable := map[sqlname.Relation]archive.RowHolds{}
	for _, t := range s.client.Tables {
		byTable[t.Name] = t.RowHolds
	}
	entries, err := s.source.ListLedgers(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range lists.Filter(entries, func(entry LedgerEntry) bool { return entry.IsHeld }) {
		stored, err := loadLedger(ctx, s.source, entry.Table)
		if err != nil {
			return nil, err
		}
		byTable[entry.Table] = byTable[entry.Table].With(stored.RowHolds.Without(s.client.seenHoldsOn(entry.Table).Rows))
	}
	maps.DeleteFunc(byTable, func(_ sqlname.Relation, holds archive.RowHolds) bool { return len(holds) == 0 })
	return byTable, nil
}

// withHeldVersions picks the slices in which a row hold keeps an outdated row.
func (a *tableArchive) withHeldVersions(ctx context.Context, among []ledger.Slice, outdated rowFilter) (found []ledger.Slice, err error) {
	for _, slice := range lists.Filter(among, a.holds().Rows.Cover) {
		file, isHeld, err := a.fetchWithHeld(ctx, slice)
		if err != nil {
			return nil, err
		}
		isOutdated := outdated(file.Columns)
		var hasOne bool
		err = file.Each(func(row rowfile.Row) error {
			hasOne = hasOne || isHeld(row) && isOutdated(row)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if hasOne {
			found = append(found, slice)
		}
	}
	return found, nil
}
