package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

const (
	// maxColumns is the lower of the two limits that AWS gives for an external table, partition columns included.
	maxColumns = 1597
	// maxColumnSQL leaves the rest of a batch to the ledger's rows and the periods' bounds.
	maxColumnSQL = warehouse.MaxBatchBytes - 50_000
)

var errNoSource = errors.New("does not exist")

// storedColumn is a column that some file of the archive may have, with its type in the hot table.
type storedColumn struct {
	Name sqlname.Identifier `json:"name"`
	Type redshiftsql.Type   `json:"type"`
}

func storedColumnsOf(columns []redshiftsql.Column) []storedColumn {
	return lists.Map(columns, func(c redshiftsql.Column) storedColumn { return storedColumn{Name: c.StoredAs, Type: c.Type} })
}

// mergeColumns appends the new columns and widens the old. None is ever removed, since old files have it.
func mergeColumns(known, more []storedColumn) []storedColumn {
	merged := slices.Clone(known)
	for _, column := range more {
		i := slices.IndexFunc(merged, func(c storedColumn) bool { return c.Name == column.Name })
		switch {
		case i < 0:
			merged = append(merged, column)
		case column.Type.CanStore(merged[i].Type):
			merged[i] = column
		}
	}
	return merged
}

// readSource reads the hot table's columns, and refuses any that the archive could not hold exactly.
func (a *tableArchive) readSource(ctx context.Context) error {
	s := a.table.Source
	if a.ledger.IsUnused() && !a.adopting {
		a.columns = nil
	}
	if s.IsPattern {
		return a.readPeriodTables(ctx)
	}
	hot, err := findHotTable(ctx, a.warehouse, ArgSourceTable, s.Table)
	if err != nil {
		return err
	}
	if err := a.takeAsSource(hot); err != nil {
		return err
	}
	return a.readTime(ctx, hot)
}

// findHotTable reads a table from which rows are to be deleted. If there is none, the error has errNoSource.
func findHotTable(ctx context.Context, client *warehouse.Client, argument report.Argument, name sqlname.Relation) (warehouse.Table, error) {
	hot, err := client.FindTable(ctx, name)
	switch {
	case errors.Is(err, warehouse.ErrNotFound):
		return hot, report.InputErrorf(argument, "table %s %w, or is a late-binding view: check its schema and name, and the database in the warehouse block", name, errNoSource)
	case errors.Is(err, warehouse.ErrAmbiguous):
		return hot, report.InputErrorf(argument, "%w: rename one", err)
	case err == nil && !hot.IsTable:
		return hot, report.InputErrorf(argument, "%s is a view, and rows cannot be deleted from one: name the table under it", name)
	}
	return hot, err
}

func (a *tableArchive) takeAsSource(hot warehouse.Table) error {
	s := a.table.Source
	if err := s.checkExclusion(hot); err != nil {
		return err
	}
	columns, err := s.columnsOf(hot, a.source.Keys)
	if err != nil {
		return err
	}
	excluded := s.excludedOf(hot, columns, a.columns)
	if err := s.checkChange(a.columns, redshiftsql.Source{Columns: columns, Excluded: excluded}.AllColumns()); err != nil {
		return err
	}
	if err := a.takeOwnTime(hot.Name, columns); err != nil {
		return err
	}
	if err := s.checkKeyColumns(columns); err != nil {
		return err
	}
	a.primaryKey = hot.PrimaryKey
	a.sortedBy = hot.SortedBy
	a.source.Table = hot.Name
	a.source.Columns = columns
	a.source.Excluded = excluded
	a.columns = mergeColumns(a.columns, storedColumnsOf(columns))
	return a.checkWidth()
}

func (a *tableArchive) takeOwnTime(table sqlname.Relation, columns []redshiftsql.Column) (err error) {
	s := a.table.Source
	if !s.TimeFrom.IsZero() {
		return nil
	}
	i := slices.IndexFunc(columns, func(c redshiftsql.Column) bool { return c.Name.Folded() == s.TimeColumn })
	if i < 0 {
		return report.InputErrorf(ArgTimeColumn, "table %s has no column %s: choose one of %s", table, s.TimeColumn, report.Brief(likelyTimeColumns(columns)))
	}
	a.source.Time, err = redshiftsql.NewTimeColumn(columns[i], s.TimeFormat, a.source.Time.Calendar)
	if err != nil {
		return &report.InputError{Argument: ArgTimeColumn, Err: err}
	}
	return nil
}

// storedName is a hot column's name in the files. Of a retyped column's names, the one with the longest suffix is in use.
func (s Source) storedName(name sqlname.Identifier) sqlname.Identifier {
	var inUse sqlname.Identifier
	for stored, current := range s.Renamed {
		if current == name.Folded() {
			inUse = max(inUse, stored)
		}
	}
	return sqlname.Identifier(strings.ToLower(string(cmp.Or(inUse, name))))
}

func (s Source) columnsOf(hot warehouse.Table, keys []redshiftsql.PartitionKey) ([]redshiftsql.Column, error) {
	taken := map[sqlname.Identifier]sqlname.Identifier{}
	var columns []redshiftsql.Column
	var refused []string
	for _, c := range hot.Columns {
		if s.Excluded.Has(c.Name.Folded()) {
			continue
		}
		stored := s.storedName(c.Name)
		switch {
		case taken[stored] != "" && !strings.EqualFold(string(taken[stored]), string(c.Name)):
			return nil, report.InputErrorf(ArgSource, `columns %[1]s and %[2]s of %[3]s would both be stored as %[4]s: store the newer one apart, with renamed_columns = { "%[4]s_2" = "its_name" }`,
				taken[stored].SQL(), c.Name.SQL(), s.Table, stored)
		case taken[stored] != "":
			return nil, report.InputErrorf(ArgSourceTable, "columns %s and %s of %s would both be stored as %s, since Glue and Spectrum ignore letter case: rename one",
				taken[stored].SQL(), c.Name.SQL(), s.Table, stored)
		case stored == redshiftsql.RunColumn:
			return nil, report.InputErrorf(ArgSourceTable, "column %[1]s of %[2]s has the name of the archive's first partition column: store it under another, with renamed_columns = { source_%[1]s = %[3]q }",
				stored, s.Table, string(c.Name))
		case slices.ContainsFunc(keys, func(k redshiftsql.PartitionKey) bool { return k.Name == stored }):
			return nil, report.InputErrorf(ArgPartitionPrefix, `column %s of %s has the name of a partition column: set partition_prefix to another word, such as "archive"`, stored, s.Table)
		}
		taken[stored] = c.Name
		columnType, err := redshiftsql.ParseType(c.Type)
		if err != nil {
			refused = append(refused, fmt.Sprintf("%s (%s)", c.Name, c.Type))
		}
		columns = append(columns, redshiftsql.Column{Name: c.Name, StoredAs: stored, Type: columnType})
	}
	if len(refused) > 0 {
		return nil, report.InputErrorf(ArgSourceTable, "column %s of %s cannot be archived exactly, as Parquet and Spectrum lack the type: keep the value in a VARCHAR or VARBYTE column instead "+
			"or, if its values may end with the purge, add it to exclude_columns",
			report.Brief(refused), s.Table)
	}
	return columns, nil
}

// checkChange refuses a change of the hot table that would turn archived values into NULLs or errors.
func (s Source) checkChange(archived []storedColumn, hot []redshiftsql.Column) error {
	if c, found := lists.Find(hot, func(c redshiftsql.Column) bool { return slices.Contains(s.Dropped, c.StoredAs) }); found {
		return report.InputErrorf(ArgSource, `column %[1]s is in dropped_columns, and %[2]s has it. That list keeps no column out of the archive, as exclude_columns does. If it is the same column, take it off the list; `+
			`if it is a new one, store it apart with renamed_columns = { "%[1]s_2" = %[3]q }`, c.StoredAs, s.Table, string(c.Name))
	}
	former := s.formerColumns(archived, hot)
	for _, old := range archived {
		i := slices.IndexFunc(hot, func(c redshiftsql.Column) bool { return c.StoredAs == old.Name })
		dropped := slices.Contains(s.Dropped, old.Name)
		switch {
		case i < 0 && !dropped && !slices.ContainsFunc(former, func(c redshiftsql.Column) bool { return c.StoredAs == old.Name }):
			return report.InputErrorf(ArgSource, `the archive has column %[1]s and %[2]s no longer does. If it was renamed, add renamed_columns = { %[3]q = "new_name" } to the source block; `+
				"if it was dropped, add dropped_columns = [%[3]q]. Either way the archived values are kept", old.Name, s.Table, string(old.Name))
		case i >= 0 && !hot[i].Type.CanStore(old.Type):
			return s.refuseRetyped(old, hot[i])
		}
	}
	return nil
}

func (s Source) refuseRetyped(old storedColumn, now redshiftsql.Column) error {
	// The advice has the present entries too, since the old values are found through them.
	renamed := map[sqlname.Identifier]sqlname.Identifier{old.Name + "_2": now.Name}
	maps.Copy(renamed, s.Renamed)
	entries := lists.Map(slices.Sorted(maps.Keys(renamed)), func(stored sqlname.Identifier) string {
		return fmt.Sprintf("%q = %q", string(stored), string(renamed[stored]))
	})
	apart := "renamed_columns = { " + strings.Join(entries, ", ") + " }"
	remedy := fmt.Sprintf("Change it back, or store the new values apart with %s and dropped_columns = [%q]. "+
		"The old values then stay in the external table, and leave the union view", apart, string(old.Name))
	switch {
	case now.Name.Folded() == s.TimeColumn && s.TimeFrom.IsZero():
		remedy = "It is the time column, so change it back"
	case now.Type.Widens(old.Type):
		remedy = fmt.Sprintf("Store the new values apart with %s. The union view then shows old and new as one column", apart)
	}
	return report.InputErrorf(ArgSource, "column %s was archived as %s and is now %s, and one external column cannot read both. %s", now.Name, old.Type, now.Type, remedy)
}

// formerColumns are the stored columns that hold a hot column's values from before its type was widened.
func (s Source) formerColumns(archived []storedColumn, hot []redshiftsql.Column) []redshiftsql.Column {
	var former []redshiftsql.Column
	for _, old := range archived {
		name := cmp.Or(s.Renamed[old.Name], old.Name)
		i := slices.IndexFunc(hot, func(c redshiftsql.Column) bool { return strings.EqualFold(string(c.Name), string(name)) })
		if i >= 0 && hot[i].StoredAs != old.Name && hot[i].Type.Widens(old.Type) && !slices.Contains(s.Dropped, old.Name) {
			former = append(former, redshiftsql.Column{Name: hot[i].Name, StoredAs: old.Name, Type: old.Type})
		}
	}
	return former
}

func (a *tableArchive) checkWidth() error {
	s := a.source.Detached()
	if width := len(a.columns) + len(a.gluePartitionKeys()); width > maxColumns {
		return report.InputErrorf(ArgSourceTable, "the archive of %s would have %d columns with its partition columns, and an external table has at most %d: split the table", s.Table, width, maxColumns)
	}
	sample := []period.Period{s.Time.Calendar.At(time.Unix(0, 0))}
	size := max(len(s.FingerprintHot(sample)), len(s.Unload(sample, redshiftsql.Destination{})), len(redshiftsql.UnionView{Source: s}.Create()))
	if size > maxColumnSQL {
		return report.InputErrorf(ArgSourceTable, "naming every column of %s takes %d bytes of SQL, and the Data API leaves room for %d: shorten the columns' names, or split the table", s.Table, size, maxColumnSQL)
	}
	return nil
}

func likelyTimeColumns(columns []redshiftsql.Column) []sqlname.Identifier {
	likely := lists.Filter(columns, func(c redshiftsql.Column) bool {
		_, err := redshiftsql.NewTimeColumn(c, "", period.Calendar{})
		return err == nil
	})
	if len(likely) == 0 {
		likely = columns
	}
	return lists.Map(likely, func(c redshiftsql.Column) sqlname.Identifier { return c.Name })
}

func columnsDigest(columns []redshiftsql.Column) string {
	return archive.Digest(lists.Map(columns, func(c redshiftsql.Column) string { return c.StoredAs.SQL() + " " + c.Type.String() })...)
}
