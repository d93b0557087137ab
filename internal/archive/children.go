package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/warehouse"
)

// childrenPerSurvey keeps one statement far inside the Data API's size.
const childrenPerSurvey = 100

func (s Source) pattern() redshiftsql.Pattern { return redshiftsql.Pattern(s.Table) }

// String names the hot table, or the pattern of its children.
func (s Source) String() string {
	if s.IsPattern {
		return s.pattern().String()
	}
	return s.Table.String()
}

// includes reports whether a table is the source or one of its children.
func (s Source) includes(table redshiftsql.Relation) bool {
	return s.Table == table || s.IsPattern && !s.pattern().PeriodOf(table).IsZero()
}

// readChildren makes the newest child the source. An older one may lack columns that were added since.
func (a *archive) readChildren(ctx context.Context) error {
	s := a.table.Source
	tables, err := a.warehouse.FindChildren(ctx, s.pattern())
	switch {
	case errors.Is(err, warehouse.ErrAmbiguous):
		return finding.Blame(ArgTablePattern, "%w: rename one", err)
	case err != nil:
		return err
	case len(tables) == 0:
		return finding.Blame(ArgTablePattern, "a table named like %s %w: check the pattern, and the database in the warehouse block", s, errNoSource)
	}
	a.children = nil
	for _, table := range tables {
		child := redshiftsql.Child{Source: a.source, Period: s.pattern().PeriodOf(table.Name)}
		child.Table = table.Name
		if child.Columns, err = s.columnsOf(table, a.source.Keys); err != nil {
			return err
		}
		a.children = append(a.children, child)
	}
	for _, child := range a.children[:len(tables)-1] {
		a.columns = mergeColumns(a.columns, storedColumnsOf(child.Columns))
	}
	if err := a.takeAsSource(tables[len(tables)-1]); err != nil {
		return err
	}
	for i := range a.children {
		if err := a.fitChild(&a.children[i]); err != nil {
			return err
		}
	}
	return nil
}

// fitChild finds a child's time column, and refuses a type that the external table could not read.
func (a *archive) fitChild(child *redshiftsql.Child) error {
	for _, column := range child.Columns {
		stored := a.columns[slices.IndexFunc(a.columns, func(c storedColumn) bool { return c.Name == column.StoredAs })]
		if !stored.Type.Holds(column.Type) {
			return finding.Blame(ArgTablePattern, "column %s is %s in %s and %s elsewhere, and one external column cannot read both: give it one type in every table",
				column.Name, column.Type, child.Table, stored.Type)
		}
	}
	column, found := child.Stored(a.source.Time.StoredAs)
	if !found {
		return finding.Blame(ArgTimeColumn, "%s has no column %s: add it, or rename the table so that it does not fit the pattern", child.Table, a.source.Time.Name)
	}
	child.Time = a.source.Time
	child.Time.Column = column
	return nil
}

// hotTables gives the source or all its children.
func (a *archive) hotTables() []redshiftsql.Source {
	if len(a.children) == 0 {
		return []redshiftsql.Source{a.source}
	}
	return lists.Map(a.children, func(c redshiftsql.Child) redshiftsql.Source { return c.Source })
}

// hotTableOf gives the table that holds a period.
func (a *archive) hotTableOf(p period.Period) redshiftsql.Source {
	if i, found := slices.BinarySearchFunc(a.children, p, func(c redshiftsql.Child, p period.Period) int { return c.Period.Compare(p) }); found {
		return a.children[i].Source
	}
	return a.source
}

// tablesOf names the tables that hold some periods.
func (a *archive) tablesOf(periods []period.Period) []redshiftsql.Relation {
	return slices.Compact(lists.Map(periods, func(p period.Period) redshiftsql.Relation { return a.hotTableOf(p).Table }))
}

// countChildren counts a row as unplaced if it lies in the child of another period.
func (a *archive) countChildren(ctx context.Context, wanted func(period.Period) bool) (hotCounts, error) {
	hot := hotCounts{rows: map[period.Period]int64{}}
	children := lists.Filter(a.children, func(c redshiftsql.Child) bool { return wanted(c.Period) })
	for chunk := range slices.Chunk(children, childrenPerSurvey) {
		rows, err := a.warehouse.Query(ctx, redshiftsql.SurveyChildren(chunk))
		if err != nil {
			return hotCounts{}, fmt.Errorf("counting the rows of %s: %w", a.table.Source, err)
		}
		for _, row := range rows {
			p, errPeriod := period.Parse(row[0])
			own, errOwn := row.Int(1)
			all, errAll := row.Int(2)
			if err := errors.Join(errPeriod, errOwn, errAll); err != nil {
				return hotCounts{}, err
			}
			if own > 0 {
				hot.rows[p] = own
			}
			// The newest child stays, since the archive and its views take their columns from it.
			if hot.unplaced += all - own; all == own && p != a.children[len(a.children)-1].Period {
				hot.droppable = append(hot.droppable, p)
			}
		}
	}
	slices.SortFunc(hot.droppable, period.Period.Compare)
	return hot, nil
}
