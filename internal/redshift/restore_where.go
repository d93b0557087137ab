package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// StopsFirstRelease implements store.Strict: that release would restore every row, and cannot follow a reference.
func (r Restore) StopsFirstRelease() bool { return !r.Where.IsZero() || r.Reference != "" }

// whereDigest is empty for a restore with no condition.
func (r Restore) whereDigest() string {
	if r.Where.IsZero() {
		return ""
	}
	return archive.Digest(r.Where.String())
}

func (r *restoration) filter() archive.RestoreFilter {
	return archive.RestoreFilter{Where: r.restore.Where, Table: r.archive.layout.Source, Into: r.restore.Into}
}

// choice is a restore's condition, checked against the files of each run.
type choice struct {
	byRun map[ledger.RunID]redshiftsql.Wanted
	// subquery is its result as the restore found it. Every load must find the same.
	subquery archive.Subquery
	// isAwaited is set while another restore has yet to make the subquery's table. Nothing is checked until then.
	isAwaited bool
	warnings  []report.Notice
}

// checkWhere reads no archived row.
func (r *restoration) checkWhere(ctx context.Context, loads []load) (choice, error) {
	if r.restore.Where.IsZero() || len(loads) == 0 {
		return choice{}, nil
	}
	c, err := r.checkSubqueryTable(ctx)
	if err != nil || c.isAwaited {
		return c, err
	}
	lacking := archive.SlicesByColumn{}
	for _, l := range loads {
		for _, name := range r.restore.Where.Columns() {
			if _, found := r.archive.findColumn(l.target.Columns, name); !found {
				lacking[name] = append(lacking[name], l.slices...)
			}
		}
	}
	warnings, err := r.filter().CheckLacking(lacking, r.archive.everExcluded())
	if err != nil {
		return c, err
	}
	c.warnings = append(c.warnings, warnings...)
	c.byRun, err = r.checkOnEachRun(ctx, loads)
	return c, err
}

func (r *restoration) checkSubqueryTable(ctx context.Context) (choice, error) {
	a := r.archive
	other, hasSubquery := r.restore.Where.OtherTable()
	if !hasSubquery {
		return choice{}, nil
	}
	_, err := a.warehouse.FindRelation(ctx, other)
	if errors.Is(err, warehouse.ErrNotFound) {
		restores, err := standingRestores(ctx, a.store)
		if err != nil || slices.ContainsFunc(restores, func(each Restore) bool { return each.Into == other }) {
			return choice{isAwaited: true}, err
		}
		return choice{}, r.filter().RefuseMissingTable()
	}
	if err != nil {
		return choice{}, err
	}
	theirs, err := a.store.Load(ctx, other)
	if err != nil {
		return choice{}, err
	}
	warnings, err := r.filter().CheckSubqueryIsHot(theirs.Ledger, a.table.Source.TimeFrom.Parent)
	return choice{warnings: warnings}, err
}

func (r *restoration) checkOnEachRun(ctx context.Context, loads []load) (map[ledger.RunID]redshiftsql.Wanted, error) {
	byRun := map[ledger.RunID]redshiftsql.Wanted{}
	byColumns := map[string]redshiftsql.Wanted{}
	for _, l := range loads {
		digest := columnsDigest(l.target.Columns)
		if _, isChecked := byColumns[digest]; !isChecked {
			wanted, err := r.checkOnColumns(ctx, l.target.Columns)
			if err != nil {
				return nil, r.filter().Unfit(l.slices, err)
			}
			byColumns[digest] = wanted
		}
		byRun[l.slices[0].Run] = byColumns[digest]
	}
	return byRun, nil
}

// checkOnColumns offers the condition every column that the archive has ever had, in the type that these files give it.
func (r *restoration) checkOnColumns(ctx context.Context, written []redshiftsql.Column) (redshiftsql.Wanted, error) {
	a := r.archive
	wanted := redshiftsql.Wanted{Columns: map[sqlname.Identifier]redshiftsql.Column{}}
	table := warehouse.Table{Name: a.layout.Source}
	all := a.newTableColumns()
	for _, each := range all {
		for _, name := range []sqlname.Identifier{a.nameToday(each), each.Name.Folded()} {
			if _, isOffered := wanted.Columns[name]; isOffered {
				continue
			}
			column, found := a.findColumn(written, name)
			if !found {
				newest, _ := a.findColumn(all, name)
				column = redshiftsql.Column{Type: newest.Type}
			}
			wanted.Columns[name] = column
			table.Columns = append(table.Columns, warehouse.Column{Name: name, Type: column.Type.String()})
		}
	}
	var err error
	wanted.Where, err = a.warehouse.CheckCondition(ctx, ArgWhere, r.restore.Where, table)
	return wanted, err
}

func (a *tableArchive) nameToday(c redshiftsql.Column) sqlname.Identifier {
	return cmp.Or(a.table.Source.Renamed[c.StoredAs], c.StoredAs).Folded()
}

// findColumn follows a name through renames and retypes, among columns that are named as in the new table. One that is dropped comes last.
func (a *tableArchive) findColumn(columns []redshiftsql.Column, name sqlname.Identifier) (redshiftsql.Column, bool) {
	isNamed := func(c redshiftsql.Column) bool { return a.nameToday(c) == name }
	if !slices.ContainsFunc(a.newTableColumns(), isNamed) {
		return lists.Find(columns, func(c redshiftsql.Column) bool { return c.Name.Folded() == name })
	}
	named := lists.Filter(columns, isNamed)
	if len(named) == 0 {
		return redshiftsql.Column{}, false
	}
	if live := lists.Reject(named, func(c redshiftsql.Column) bool { return slices.Contains(a.table.Source.Dropped, c.StoredAs) }); len(live) > 0 {
		named = live
	}
	return slices.MaxFunc(named, func(x, y redshiftsql.Column) int { return cmp.Compare(x.StoredAs, y.StoredAs) }), true
}

// readSubquery gives a zero value for a condition that has none.
func (r *restoration) readSubquery(ctx context.Context, l load) (archive.Subquery, error) {
	other, hasSubquery := r.restore.Where.OtherTable()
	if !hasSubquery {
		return archive.Subquery{}, nil
	}
	return r.archive.engine.readSubquery(ctx, r.choice.byRun[l.slices[0].Run].Where, other)
}

// deleteUnwanted gives the statements that take from a load's staging table the rows that do not match.
func (r *restoration) deleteUnwanted(l load) []redshiftsql.Statement {
	if r.restore.Where.IsZero() {
		return nil
	}
	wanted := r.choice.byRun[l.slices[0].Run]
	values, sum, hasSubquery := strings.Cut(r.choice.subquery.Digest, " ")
	if !hasSubquery {
		return []redshiftsql.Statement{wanted.DeleteOthers()}
	}
	return []redshiftsql.Statement{redshiftsql.GuardSubquery(wanted.Where, values, sum), wanted.DeleteOthers()}
}

// listsKeys is true if the new table cannot say which rows have a newer version, since a newer one that does not match is not in it.
func (r *restoration) listsKeys() bool { return !r.restore.Where.IsZero() && r.archive.key() != nil }

// unlessSubqueryChanged gives the true cause of a failed load.
func (r *restoration) unlessSubqueryChanged(ctx context.Context, l load, failure error) error {
	if errors.Is(failure, ledger.ErrOvertaken) {
		return failure
	}
	// If the subquery cannot be read either, the first error is the one to show.
	if now, err := r.readSubquery(ctx, l); err != nil || now == r.choice.subquery {
		return failure
	}
	return fmt.Errorf("the result of the subquery changed while the rows were being chosen, so %s was not made: apply again, or select from a copy of its table", r.restore.Into)
}
