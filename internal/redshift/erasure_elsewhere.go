package redshift

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Elsewhere names the other tables that show matching rows as this table's. An erasure deletes from none of them, and is not complete while they have any.
func (r *eraser) Elsewhere(ctx context.Context) ([]report.Notice, error) {
	remedies, err := r.archive.otherTables(ctx)
	if err != nil {
		return nil, err
	}
	var notices []report.Notice
	for _, name := range slices.SortedFunc(maps.Keys(remedies), func(a, b sqlname.Relation) int { return cmp.Compare(a.String(), b.String()) }) {
		matches, err := r.countElsewhere(ctx, name)
		if err != nil {
			return nil, err
		}
		if matches > 0 {
			notices = append(notices, erasure.Unreached(matches, name, remedies[name]))
		}
	}
	return notices, nil
}

// otherTables gives the extra tables of the archive's views and the tables that its restores made, each with its remedy.
func (a *tableArchive) otherTables(ctx context.Context) (map[sqlname.Relation]string, error) {
	views, err := a.engine.viewsOf(ctx, a.table)
	if err != nil {
		return nil, err
	}
	restores, err := store.AllDeclared[Restore](ctx, a.store)
	if err != nil {
		return nil, err
	}
	remedies := map[sqlname.Relation]string{}
	for _, view := range views {
		for _, extra := range view.ExtraTables {
			remedies[extra] = fmt.Sprintf("It is in the extra_tables of view %s. Delete those rows yourself.", view.Name)
		}
	}
	for _, restore := range restores {
		if restore.Table == a.table.Name && !restore.InPlace() {
			remedies[restore.Into] = erasure.RestoredRemedy
		}
	}
	return remedies, nil
}

// countElsewhere finds no match in a table that is gone, or that lacks a column of the match.
func (r *eraser) countElsewhere(ctx context.Context, name sqlname.Relation) (int64, error) {
	table, err := r.archive.engine.findExtraTable(ctx, name, nil)
	if err != nil {
		return 0, report.IgnoreInputError(err)
	}
	other := hotMatch{Source: redshiftsql.Source{Table: table.Name}}
	for _, condition := range r.match {
		column := condition.Column()
		if !table.Has(column.Name) {
			column.Name = column.StoredAs // A restored table keeps the name that the column had then.
		}
		if !table.Has(column.Name) {
			return 0, nil
		}
		other.match = append(other.match, condition.On(column))
	}
	matches, _, err := r.countIn(ctx, other, nil)
	return matches, err
}
