package redshift

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// shownName is what the hot table calls, or last called, a stored column.
func (s Source) shownName(stored sqlname.Identifier) sqlname.Identifier {
	return cmp.Or(s.Renamed[stored], stored)
}

// fieldColumns gives every stored column. A widened one is stored apart, and continues the last that was shown under its name.
func (a *tableArchive) fieldColumns() []field.Column {
	s := a.table.Source
	lastShownAs := map[sqlname.Identifier]sqlname.Identifier{}
	columns := make([]field.Column, len(a.columns))
	for i, c := range a.columns {
		columns[i] = field.Column{Name: string(c.Name), Type: c.Type.Field()}
		if !slices.Contains(s.Dropped, c.Name) {
			columns[i].Continues = string(lastShownAs[s.shownName(c.Name)])
			lastShownAs[s.shownName(c.Name)] = c.Name
		}
	}
	return columns
}

// numberColumns gives the ids that the marker gets with a new Iceberg table. A column that was filled beside the one that it then
// replaced shares no id with it, since some files have both. Under an Iceberg table each has had its id before that.
func (a *tableArchive) numberColumns(ctx context.Context) error {
	columns := a.fieldColumns()
	if a.hasIceberg() || !slices.ContainsFunc(columns, func(c field.Column) bool { return c.Continues != "" }) {
		return nil
	}
	for _, run := range ledger.ByRun(a.ledger.Slices(ledger.Kept...)) {
		written, err := a.asWritten(ctx, run[0].Run)
		if err != nil {
			return err
		}
		for i, c := range columns {
			_, hasNew := written.Stored(sqlname.Identifier(c.Name))
			_, hasOld := written.Stored(sqlname.Identifier(c.Continues))
			if hasNew && hasOld {
				columns[i].Continues = ""
			}
		}
	}
	a.marker.Fields = a.wantedFields().With(columns)
	return nil
}

// wantedFields is the list that the marker should have. It is kept when the Iceberg table goes, since files still have its ids.
func (a *tableArchive) wantedFields() field.List {
	known := field.Longer(a.marker.Fields, a.recoveredFields)
	if !a.hasIceberg() {
		return known
	}
	return known.With(a.fieldColumns())
}

func (a *tableArchive) timeField() string {
	if a.layout.TimeFrom != "" {
		return ""
	}
	return strings.ToLower(string(a.layout.TimeColumn))
}

// labelsOf gives the ids for new files of a source, once the marker has them. They are zero if the archive has no Iceberg table.
func (a *tableArchive) labelsOf(ctx context.Context, source redshiftsql.Source) (field.Labels, error) {
	if !a.hasIceberg() {
		return field.Labels{}, nil
	}
	if err := a.checkMayCommit(); err != nil {
		return field.Labels{}, err
	}
	if err := a.saveMarker(ctx); err != nil || !a.hasIceberg() {
		return field.Labels{}, err
	}
	return a.marker.Fields.Labels(source.Fields(), a.timeField())
}

// staysExcluded is also true of an excluded column that was then dropped, and so had to leave exclude_columns.
func (a *tableArchive) staysExcluded(stored sqlname.Identifier) bool {
	s := a.table.Source
	if !slices.Contains(s.Dropped, stored) {
		return s.Excluded.Has(s.shownName(stored))
	}
	ever := a.everExcluded()
	return ever.Has(stored) || ever.Has(s.shownName(stored))
}

// warehouseConverter is the archive.Converter of a table in Redshift.
type warehouseConverter struct{ of *tableArchive }

func (c warehouseConverter) Schema() field.Schema {
	a := c.of
	s := a.table.Source
	naming := field.Naming{Time: a.timeField()}
	shown := map[field.Column]string{}
	for _, column := range a.fieldColumns() {
		stored := sqlname.Identifier(column.Name)
		name := s.shownName(stored)
		if !a.staysExcluded(stored) {
			shown[field.Column{Name: column.Name, Type: column.Type}] = string(name)
		}
		if s.storedName(name) == stored && !slices.Contains(s.Dropped, stored) {
			naming.Current = append(naming.Current, column)
		}
	}
	// Any other entry is of a table that was changed before it had archived a row.
	naming.Shown = func(f field.Field) string { return shown[field.Column{Name: f.Name, Type: f.Type}] }
	return a.wantedFields().Schema(naming)
}

func (c warehouseConverter) Convert(ctx context.Context, old ledger.Slice) error {
	a := c.of
	if !a.hasIceberg() { // Another apply has just withdrawn it.
		return ledger.ErrOvertaken
	}
	written, err := a.asWritten(ctx, old.Run)
	if err != nil {
		return err
	}
	next, err := a.rewriteSlice(ctx, old, written, 0)
	if err != nil {
		return err
	}
	return a.swap(ctx, next.Run, []ledger.Slice{old.In(ledger.Superseded), next}, nil)
}

// convertSlices rewrites the purged slices that the archive's Iceberg table cannot read. It calls nothing if there are none.
func (a *tableArchive) convertSlices(ctx context.Context) error {
	if !a.hasIceberg() || len(a.files().Unconverted()) == 0 {
		return nil
	}
	if err := a.heedDeclaredHolds(ctx); err != nil {
		return err
	}
	if err := a.followColumns(ctx); err != nil {
		return err
	}
	return a.afterRewrites(ctx, a.files().Convert(ctx))
}

// tryToConvert is convertSlices for work that must go on if the conversion fails.
func (a *tableArchive) tryToConvert(ctx context.Context) error {
	return a.files().PassOverConversion(ctx, a.convertSlices(ctx), a.cleanUp)
}
