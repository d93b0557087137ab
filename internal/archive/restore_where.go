package archive

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// A restore with a condition proves each file whole, and keeps the rows that match. What it says and refuses is the same in every engine.

const argWhere report.Argument = "where"

// ErrNoSubqueryTable means that the table of a restore's subquery does not exist. Another restore of the same plan may make it.
var ErrNoSubqueryTable = errors.New("does not exist")

// RestoreFilter is the condition of a restore, and the new table that gets the rows which match it.
type RestoreFilter struct {
	Where condition.Condition
	// Table is the one that was archived.
	Table, Into sqlname.Relation
}

// Notice counts the rows that will be read, since only reading them all would tell how many match.
func (f RestoreFilter) Notice(toRead []ledger.Slice) report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("will search %s of %s, and restore those that match into %s", report.Count(ledger.RowsOf(toRead), "archived row"), ledger.SpanOf(toRead), f.Into),
		Detail:  fmt.Sprintf("The condition is %s. Every file is read and proved whole, and the apply says how many rows matched.", f.Where),
		Impact:  report.Transfer,
		Amount:  report.Amount{Effect: report.Restore, Rows: ledger.RowsOf(toRead), IsUpperBound: true},
	}
}

// Outcome says what a finished restore has found.
func (f RestoreFilter) Outcome(matches int64) report.Notice {
	if matches == 0 {
		return report.Notice{Summary: fmt.Sprintf("found no row that matches, so %s is empty", f.Into), Detail: fmt.Sprintf("The condition is %s.", f.Where)}
	}
	return report.Notice{Summary: fmt.Sprintf("restored %s into %s", report.Count(matches, "matching row"), f.Into), Detail: fmt.Sprintf("The condition is %s.", f.Where)}
}

// SlicesByColumn has some slices for each column of a condition.
type SlicesByColumn map[sqlname.Identifier][]ledger.Slice

// CheckLacking warns of the slices that lack a column, which is NULL in them. If it was excluded their rows had values, so it is refused.
func (f RestoreFilter) CheckLacking(lacking SlicesByColumn, excluded Exclusion) ([]report.Notice, error) {
	var warnings []report.Notice
	for _, column := range slices.Sorted(maps.Keys(lacking)) {
		without := lacking[column]
		slices.SortFunc(without, func(x, y ledger.Slice) int { return x.Period.Compare(y.Period) })
		if excluded.Has(column) {
			return nil, report.InputErrorf(argWhere, "column %s was excluded from the files of %s, so nothing tells which of their rows match: choose the rows by another column", column, ledger.SpanOf(without))
		}
		warnings = append(warnings, report.Notice{
			Summary: fmt.Sprintf("takes %s for NULL in %s of %s", column, report.Count(ledger.RowsOf(without), "archived row"), ledger.SpanOf(without)),
			Detail:  "Their files have no column of that name. If they have it under another, name that in the condition too.",
		})
	}
	return warnings, nil
}

// Unfit says in which files a condition is at fault, since a column's type may differ from one to the next.
func (f RestoreFilter) Unfit(in []ledger.Slice, err error) error {
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return report.InputErrorf(argWhere, "in the files of %s, %s", ledger.SpanOf(in), fault)
	}
	return err
}

func (f RestoreFilter) otherTable() sqlname.Relation {
	other, _ := f.Where.OtherTable()
	return other
}

// RefuseMissingTable is the error for a subquery whose table does not exist.
func (f RestoreFilter) RefuseMissingTable() error {
	return report.InputErrorf(argWhere, "%s, which the subquery reads, %w: check its name or, if another restore makes it, refer to that resource's into", f.otherTable(), ErrNoSubqueryTable)
}

// AwaitedTable is the outcome of a restore whose subquery reads what another has yet to load.
func (f RestoreFilter) AwaitedTable() report.Incomplete {
	return report.Incomplete(fmt.Sprintf("The subquery reads %s, which another restore has yet to fill. The first apply or run after that loads %s.", f.otherTable(), f.Into))
}

// AwaitedNotice says the same in a plan.
func (f RestoreFilter) AwaitedNotice() report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("waits for the restore into %s, which its subquery reads", f.otherTable()),
		Detail:  "The condition is checked, and the rows are loaded, once that restore is complete.",
	}
}

// CheckSubqueryIsHot warns if the subquery's table, whose ledger is other, has purged rows, since the subquery cannot see them.
// If that table is the parent, it refuses: the parents of archived rows are all among the purged ones.
func (f RestoreFilter) CheckSubqueryIsHot(other ledger.Ledger, parent sqlname.Relation) ([]report.Notice, error) {
	purged := other.Slices(ledger.Purged, ledger.Cold)
	if len(purged) == 0 {
		return nil, nil
	}
	if f.otherTable() == parent {
		return nil, report.InputErrorf(argWhere, "the parents of the archived rows of %s have left %s too, so the subquery would not find them: "+
			"restore the matching parents into a table of their own, and select from that", f.Table, parent)
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("has a subquery that does not see %s of %s", report.Count(ledger.RowsOf(purged), "archived row"), f.otherTable()),
		Detail:  "It reads only the hot table. To include them, restore them into a table of their own and select from that.",
	}}, nil
}

// RefuseChange is the error for a table that was filled under another condition, or under none.
func (f RestoreFilter) RefuseChange() error {
	return report.InputErrorf(argWhere, "%s has the rows that this restore chose before where was changed: set into to another table, or drop that one first", f.Into)
}
