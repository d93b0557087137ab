package redshift

import (
	"context"
	"errors"
	"slices"
	"strings"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

var errNoTimeColumn = errors.New("has no column")

// StopsFirstRelease implements store.Strict: that release would purge a parent alone, date a child by a column of its own, or delete held rows.
func (t Table) StopsFirstRelease() bool {
	return t.Source != nil && !t.Source.TimeFrom.IsZero() || len(t.RowHolds) > 0 || t.Reference != "" || len(t.HoldReferences) > 0
}

// storedLink names the joining columns as the files do. They fix each row's period, so they are part of the archive's layout.
func (s Source) storedLink() []sqlname.Identifier {
	return lists.Map(s.TimeFrom.Columns(), s.storedName)
}

func (s Source) storedLinkText() string {
	return strings.Join(slices.Sorted(slices.Values(lists.Map(s.storedLink(), sqlname.Identifier.String))), ", ")
}

// readTime finds the column that dates the rows of the hot table, whose other columns are known by now.
func (a *tableArchive) readTime(ctx context.Context, hot warehouse.Table) error {
	if err := a.checkExcludesNoJoin(ctx); err != nil {
		return err
	}
	if a.table.Source.TimeFrom.IsZero() {
		return nil
	}
	a.undatable = a.readParents(ctx, hot)
	if _, isInput := errors.AsType[*report.InputError](a.undatable); !isInput {
		return a.undatable
	}
	// An archive outlives its parent table. And the same apply may yet declare the link that leads on to the time column.
	if !a.ledger.IsUnused() || errors.Is(a.undatable, errNoTimeColumn) {
		return nil
	}
	return a.undatable
}

func (a *tableArchive) readParents(ctx context.Context, hot warehouse.Table) error {
	related, err := a.engine.relativesOf(ctx, a.table)
	if err != nil {
		return err
	}
	if err := related.checkSameCalendar(a.table); err != nil {
		return err
	}
	for _, stored := range a.table.Source.storedLink() {
		if _, found := a.source.Stored(stored); !found {
			return report.InputErrorf(ArgTimeFrom, "%s has no archived column %s: in on, write each column of this table on the left and that of %s on the right, and exclude none of them",
				hot.Name, stored, a.table.Source.TimeFrom.Parent)
		}
	}
	dated, err := a.dateThrough(ctx, hot, related.chain)
	if err != nil {
		return err
	}
	dated.TimeFrom.Stored = a.table.Source.storedLink()
	a.source = a.source.DatedBy(*dated.TimeFrom)
	return nil
}

// dateThrough gives a table with the time that the end of its chain has.
func (a *tableArchive) dateThrough(ctx context.Context, table warehouse.Table, chain family.Chain) (redshiftsql.Source, error) {
	source := redshiftsql.Source{Table: table.Name}
	if len(chain) == 0 {
		var err error
		source.Time, err = a.timeColumnOf(table)
		return source, err
	}
	parent, err := a.warehouse.FindTable(ctx, chain[0].Parent)
	if errors.Is(err, warehouse.ErrNotFound) || errors.Is(err, warehouse.ErrAmbiguous) {
		return source, report.InputErrorf(ArgTimeFrom, "%s takes its time from %s, which does not exist or is a late-binding view: check its schema and name", table.Name, chain[0].Parent)
	}
	if err != nil {
		return source, err
	}
	link, err := linkBetween(table, parent, chain[0])
	if err != nil {
		return source, err
	}
	dated, err := a.dateThrough(ctx, parent, chain[1:])
	return source.DatedBy(redshiftsql.TimeFrom{Link: link, Parent: dated}), err
}

func (a *tableArchive) timeColumnOf(table warehouse.Table) (redshiftsql.TimeColumn, error) {
	s := a.table.Source
	found, exists := findColumn(table, s.TimeColumn)
	if !exists {
		return redshiftsql.TimeColumn{}, report.InputErrorf(ArgTimeColumn, "%s takes its time from %s, which %w %s: name a column of that table or, if its time is another table's too, give it an external table with time_from",
			s.Table, table.Name, errNoTimeColumn, s.TimeColumn)
	}
	columnType, err := redshiftsql.ParseType(found.Type)
	if err != nil {
		return redshiftsql.TimeColumn{}, report.InputErrorf(ArgTimeColumn, "column %s of %s has type %s: choose a date or timestamp column", found.Name, table.Name, found.Type)
	}
	column, err := redshiftsql.NewTimeColumn(redshiftsql.Column{Name: found.Name, Type: columnType}, s.TimeFormat, a.source.Time.Calendar)
	if err != nil {
		return column, report.InputErrorf(ArgTimeColumn, "in %s, %w", table.Name, err)
	}
	return column, nil
}

// linkBetween refuses columns that Redshift would compare through a cast, under which two parents could look like one.
func linkBetween(child, parent warehouse.Table, link family.Link) (redshiftsql.Link, error) {
	var joined redshiftsql.Link
	for _, name := range link.Columns() {
		own, hasOwn := findColumn(child, name)
		parents, hasParents := findColumn(parent, link.On[name])
		kind := redshiftsql.KindOf(own.Type)
		switch {
		case !hasOwn:
			return joined, report.InputErrorf(ArgTimeFrom, "%s has no column %s: correct the left side of on", child.Name, name)
		case !hasParents:
			return joined, report.InputErrorf(ArgTimeFrom, "%s has no column %s: correct the right side of on", parent.Name, link.On[name])
		case kind == condition.Opaque || kind != redshiftsql.KindOf(parents.Type):
			return joined, report.InputErrorf(ArgTimeFrom, "column %s of %s has type %s, and column %s of %s has type %s: join on numbers, texts, dates or timestamps, with the same kind on both sides",
				own.Name, child.Name, own.Type, parents.Name, parent.Name, parents.Type)
		}
		joined.Own = append(joined.Own, own.Name)
		joined.Parents = append(joined.Parents, parents.Name)
	}
	return joined, nil
}

func findColumn(table warehouse.Table, name sqlname.Identifier) (warehouse.Column, bool) {
	return lists.Find(table.Columns, func(c warehouse.Column) bool { return c.Name.Folded() == name })
}

// warnIfUndatable is silent for a new table, whose parent's link the same plan may still bring.
func (a *tableArchive) warnIfUndatable(findings *report.Report) {
	if a.undatable != nil && a.ledger.Exists() {
		findings.Warnings = append(findings.Warnings, report.Notice{Summary: "cannot tell the time of its hot rows, so they stay hot", Detail: a.undatable.Error() + "."})
	}
}
