package redshift

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// checkExclusion takes the newest table. A column that only older period tables have is excluded there, if it is in dropped_columns too.
func (s Source) checkExclusion(hot warehouse.Table) error {
	names := lists.Map(hot.Columns, func(c warehouse.Column) sqlname.Identifier { return c.Name.Folded() })
	if s.IsPattern {
		names = append(names, s.Dropped...)
	}
	ownTime := s.TimeColumn
	if !s.TimeFrom.IsZero() {
		ownTime = ""
	}
	if err := s.Excluded.Check(hot.Name.String(), names, ownTime, s.Key); err != nil {
		return &report.InputError{Argument: ArgExcludeColumns, Err: err}
	}
	return nil
}

func (a *tableArchive) checkExcludesNoJoin(ctx context.Context) error {
	s := a.table.Source
	if len(s.Excluded) == 0 {
		return nil
	}
	declared, err := store.AllDeclared[Table](ctx, a.store)
	if err != nil {
		return err
	}
	links := slices.Collect(maps.Values(linksOf(declared)))
	if err := s.Excluded.CheckJoins(s.Table, s.TimeFrom, links); err != nil {
		return &report.InputError{Argument: ArgExcludeColumns, Err: err}
	}
	return nil
}

// excludedOf gives the columns of a table that columnsOf leaves out. Each keeps the values that the archive has of it from before.
func (s Source) excludedOf(hot warehouse.Table, kept []redshiftsql.Column, archived []storedColumn) []redshiftsql.ExcludedColumn {
	var excluded []redshiftsql.ExcludedColumn
	for i, c := range hot.Columns {
		if !s.Excluded.Has(c.Name.Folded()) {
			continue
		}
		columnType, err := redshiftsql.ParseType(c.Type)
		if err != nil {
			columnType = redshiftsql.Type{Base: redshiftsql.BaseType(c.Type)}
		}
		column := redshiftsql.Column{Name: c.Name, Type: columnType}
		stored := s.storedName(c.Name)
		isInFiles := slices.ContainsFunc(archived, func(old storedColumn) bool { return old.Name == stored })
		isAnothers := slices.Contains(s.Dropped, stored) || slices.ContainsFunc(kept, func(k redshiftsql.Column) bool { return k.StoredAs == stored })
		if isInFiles && !isAnothers {
			column.StoredAs = stored
		}
		excluded = append(excluded, redshiftsql.ExcludedColumn{Column: column, Position: i})
	}
	return excluded
}

// hasExcludedAny reports whether some files have a column that newer ones will not.
func (s Source) hasExcludedAny(columns []redshiftsql.Column) bool {
	return slices.ContainsFunc(columns, func(c redshiftsql.Column) bool { return s.Excluded.Has(cmp.Or(s.Renamed[c.StoredAs], c.StoredAs)) })
}

// everExcluded is each name under which a column has been kept out of this archive.
func (a *tableArchive) everExcluded() archive.Exclusion {
	if !a.marker.isUsed() {
		return a.recoveredExclusion.With(a.table.Source.Excluded)
	}
	return a.marker.Excluded.With(a.table.Source.Excluded)
}

// mayHaveBeenRenamed reports whether a column that was once excluded has gone, and no setting says what became of it.
func (a *tableArchive) mayHaveBeenRenamed(excluded sqlname.Identifier) bool {
	s := a.table.Source
	name := cmp.Or(s.Renamed[excluded], excluded)
	return !s.Excluded.Has(name) && !slices.Contains(s.Dropped, excluded) && len(a.storedUnder(name)) == 0
}

// checkFindable refuses an erasure by a column that some slices may lack because it was excluded. Their rows had values, which may have matched.
func (r *eraser) checkFindable(lacking []ledger.Slice) error {
	if len(lacking) == 0 {
		return nil
	}
	a := r.archive
	s := a.table.Source
	for _, was := range a.everExcluded() {
		name := cmp.Or(s.Renamed[was], was)
		if _, isMatched := r.erasure.Match[name]; isMatched {
			return report.InputErrorf(ArgMatch, "column %s was in exclude_columns, so the matching rows of %s cannot be found: match by a column that was always archived", name, ledger.SpanOf(lacking))
		}
		if a.mayHaveBeenRenamed(was) {
			return report.InputErrorf(ArgMatch, "the files of %s lack a column of the match, which may be the excluded column %s under a new name: "+
				"match by a column that was always archived or, if that one was dropped, add it to dropped_columns", ledger.SpanOf(lacking), was)
		}
	}
	return nil
}

// checkRequiredColumns refuses loads into the hot table that would leave a NOT NULL column with no value.
func (a *tableArchive) checkRequiredColumns(ctx context.Context, loads []load) error {
	narrow := lists.Filter(loads, func(l load) bool { return len(l.target.Columns) < len(a.source.AllColumns()) })
	if len(narrow) == 0 {
		return nil
	}
	required, err := a.warehouse.Query(ctx, redshiftsql.SelectRequiredColumns(a.source.Table))
	if err != nil {
		return fmt.Errorf("listing the NOT NULL columns of %s: %w", a.source.Table, err)
	}
	for _, l := range narrow {
		for _, row := range required {
			name := sqlname.Identifier(row[0])
			if !slices.ContainsFunc(l.target.Columns, func(c redshiftsql.Column) bool { return c.Name == name }) {
				return archive.NoValueToRestore(a.source.Table, name, l.slices)
			}
		}
	}
	return nil
}
