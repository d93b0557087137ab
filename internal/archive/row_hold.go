package archive

import (
	"fmt"
	"slices"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// RowHold is a legal hold on the rows that meet a condition, hot or archived. No removal takes such a row, and the others go as usual.
// It puts no S3 legal hold on a file, which would keep the file's other rows too.
type RowHold struct {
	Where condition.Condition `json:"where"`
	// Periods is zero for a hold on every period.
	Periods period.Range `json:"periods,omitzero"`
}

// HasPeriods is false for a hold on every period.
func (h RowHold) HasPeriods() bool { return h.Periods != period.Range{} }

// Covers reports whether the hold can have rows in a period.
func (h RowHold) Covers(p period.Period) bool { return !h.HasPeriods() || h.Periods.Contains(p) }

// String has the condition's values, which may be personal. What is kept for good must use Redacted.
func (h RowHold) String() string { return h.rows() + " where " + h.Where.String() }

// Redacted names the condition's columns, and none of its values.
func (h RowHold) Redacted() string {
	return h.rows() + " that meet a condition on " + report.Brief(h.Where.Columns())
}

func (h RowHold) rows() string {
	if h.HasPeriods() {
		return "the rows of " + h.Periods.String()
	}
	return "the rows"
}

// CheckColumns refuses a condition on a column that no file has.
func (h RowHold) CheckColumns(excluded Exclusion) error {
	if name, found := lists.Find(h.Where.Columns(), excluded.Has); found {
		return fmt.Errorf("column %s is in exclude_columns, so archived rows cannot be held by it: use a column that is archived", name)
	}
	return nil
}

// DependsOnRowsOf gives the table that would lift the hold by losing rows.
func (h RowHold) DependsOnRowsOf() (table sqlname.Relation, found bool) {
	table, found = h.Where.OtherTable()
	return table, found && !h.Where.NegatesSubquery()
}

// CheckHoldMaySelectFrom refuses a hold whose subquery reads a table that may shrink.
func CheckHoldMaySelectFrom(table sqlname.Relation, why Shrinkage) error {
	if why == KeepsItsRows {
		return nil
	}
	return &report.InputError{Err: fmt.Errorf("%s %s, and each row that left would lift a part of the hold: select from a table that keeps its rows", table, why)}
}

// Misfit says which hold a fault is in.
func (h RowHold) Misfit(fault error) error {
	return fmt.Errorf("the legal hold on %s does not fit the table: %w", h.Redacted(), fault)
}

// Unusable is the error of a removal that cannot tell which rows the hold keeps.
func (h RowHold) Unusable(table string, fault error) error {
	return report.Problemf("Refusing to remove any row of %s until the legal hold on %s is put right or lifted: %s.", table, h.Redacted(), fault)
}

// RowHolds are those of one table. A row is held if any of them holds it.
type RowHolds []RowHold

// Cover reports whether a slice may have held rows.
func (holds RowHolds) Cover(slice ledger.Slice) bool { return holds.CoverPeriod(slice.Period) }

// CoverPeriod reports the same of a period.
func (holds RowHolds) CoverPeriod(p period.Period) bool {
	return slices.ContainsFunc(holds, func(h RowHold) bool { return h.Covers(p) })
}

// Without leaves out each hold whose condition the others have for all of its periods.
func (holds RowHolds) Without(others RowHolds) RowHolds { return lists.Reject(holds, others.include) }

// With adds those of the others that these do not include.
func (holds RowHolds) With(others RowHolds) RowHolds {
	return slices.Concat(holds, others.Without(holds))
}

func (holds RowHolds) include(wanted RowHold) bool {
	var periods []period.Range
	for _, h := range lists.Filter(holds, func(h RowHold) bool { return h.Where.Equal(wanted.Where) }) {
		if !h.HasPeriods() {
			return true
		}
		periods = append(periods, h.Periods)
	}
	return wanted.HasPeriods() && len(period.Subtract([]period.Range{wanted.Periods}, periods)) == 0
}

// Group puts together the slices of one run that the same holds cover, since one statement can read those.
func (holds RowHolds) Group(among []ledger.Slice) [][]ledger.Slice {
	var groups [][]ledger.Slice
	for _, rest := range ledger.ByRun(among) {
		for len(rest) > 0 {
			first := rest[0].Period
			differs := func(s ledger.Slice) bool {
				return slices.ContainsFunc(holds, func(h RowHold) bool { return h.Covers(s.Period) != h.Covers(first) })
			}
			groups = append(groups, lists.Reject(rest, differs))
			rest = lists.Filter(rest, differs)
		}
	}
	return groups
}

// Spared counts, by slice, the rows that a removal leaves for a row hold.
type Spared map[ledger.SliceID]int64

// Blocking says how many rows the holds keep from an action. It is nil if none.
func (s Spared) Blocking(action string) []report.Notice {
	var rows int64
	var periods []period.Period
	for id, spared := range s {
		if spared > 0 {
			rows += spared
			periods = append(periods, id.Period)
		}
	}
	if rows == 0 {
		return nil
	}
	slices.SortFunc(periods, period.Period.Compare)
	return []report.Notice{{
		Summary: fmt.Sprintf("a hold blocks the %s of %s", action, report.Count(rows, "archived row")),
		Detail:  "They are of " + report.Span(slices.Compact(periods)) + ", and meet the condition of a legal hold. The first apply after the hold ends does the rest.",
	}}
}

// CheckMayShrink refuses to delete from a table that one of the holds on another selects from.
func (holds RowHolds) CheckMayShrink(table sqlname.Relation, held string) error {
	for _, hold := range holds {
		if other, found := hold.DependsOnRowsOf(); found && other == table {
			return report.Problemf("Refusing to delete from %s: a legal hold on %s selects from it, so each row that went would lift a part of that hold. "+
				"Let the hold select from a table of its own.", table, held)
		}
	}
	return nil
}
