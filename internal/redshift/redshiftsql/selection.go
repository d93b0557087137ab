package redshiftsql

import (
	"fmt"
	"strings"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// Rows is what follows FROM: a table, and the condition that some of its rows meet.
type Rows struct {
	table sqlname.Relation
	// join brings the time of a parent beside each row.
	join      string
	condition string
}

// String gives the table and its WHERE clause.
func (r Rows) String() string { return r.table.SQL() + r.join + " WHERE " + r.condition }

// as is String with an alias for the table.
func (r Rows) as(alias string) string {
	return r.table.SQL() + " " + alias + r.join + " WHERE " + r.condition
}

// selected is the hot rows that leave with these periods. The survey, UNLOAD, fingerprints, guards, DELETE and rebuild are all built from it.
func (s Source) selected(periods []period.Period) Rows {
	if s.isDetached {
		return Rows{table: s.Table, condition: "TRUE"}
	}
	return s.selectedAmong(s.Time.within(periods))
}

// selectedAmong is selected for any condition on the rows' time.
func (s Source) selectedAmong(times string) Rows {
	return Rows{table: s.Table, join: s.join(), condition: s.narrowed(times)}
}

// deletable is selected with no join, which DELETE does not take.
func (s Source) deletable(periods []period.Period) Rows {
	if !s.isJoined() {
		return s.selected(periods)
	}
	return Rows{table: s.Table, condition: s.narrowed(s.TimeFrom.hasTime(s.Time.within(periods)))}
}

func (s Source) narrowed(times string) string {
	if !s.IsConditional() {
		return times
	}
	return "(" + times + ") AND " + strings.Join(s.conditions(), " AND ")
}

// conditions are all that a row must meet, beside its time, to leave with its period.
func (s Source) conditions() []string {
	var conditions []string
	if !s.Where.IsZero() {
		conditions = append(conditions, s.Where.SQL(Dialect))
	}
	if len(s.Holds) > 0 {
		conditions = append(conditions, string(s.Free()))
	}
	for _, isNeeded := range needs(s.Table, s.spared) {
		conditions = append(conditions, "NOT "+isNeeded)
	}
	if s.TimeFrom != nil && s.TimeFrom.Parent.IsConditional() {
		conditions = append(conditions, s.TimeFrom.parentMatches())
	}
	return conditions
}

// IsConditional reports whether a period may leave some of its rows behind.
func (s Source) IsConditional() bool {
	return !s.Where.IsZero() || len(s.Holds) > 0 || len(s.spared) > 0 || s.TimeFrom != nil && s.TimeFrom.Parent.IsConditional()
}

// Unconditional is the source without its condition, which selects every row of a period.
func (s Source) Unconditional() Source {
	s.Where = condition.Checked{}
	s.Holds = nil
	s.spared = nil
	if s.TimeFrom != nil {
		return s.Under(s.TimeFrom.Parent.Unconditional())
	}
	return s
}

// Outside is true of every row that Delete would leave: also of those with no time, and those for which the condition is NULL.
func (s Source) Outside(periods []period.Period) Predicate {
	if s.isJoined() {
		return Predicate("NOT " + s.TimeFrom.hasTime(s.narrowed(s.Time.within(periods))))
	}
	if s.Where.IsZero() {
		return Predicate(fmt.Sprintf("%s IS NULL OR NOT (%s)", s.Time.value(), s.selected(periods).condition))
	}
	return Predicate(fmt.Sprintf("CASE WHEN %s THEN 1 ELSE 0 END = 0", s.selected(periods).condition))
}

// SurveySelected is Survey for only the rows that match the source's condition, and belong to a period.
func (s Source) SurveySelected(before period.Period) Statement {
	return s.survey(s.placedBefore(before))
}

func (s Source) placedBefore(before period.Period) string {
	return fmt.Sprintf("NOT (%s) AND %s < %s", s.Time.unplaced(), s.Time.value(), s.Time.start(before))
}

// CountSelected gives each table's period, and how many of its rows of that period match a condition.
func CountSelected(tables []PeriodTable, where condition.Checked) Statement {
	return Statement(joinEach(tables, " UNION ALL ", func(t PeriodTable) string {
		t.Where = where
		return fmt.Sprintf("SELECT CAST(%s AS VARCHAR), COUNT(*) FROM %s", Literal(t.Period.String()), t.selected([]period.Period{t.Period}))
	}))
}
