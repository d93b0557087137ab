package rds

import (
	"context"
	"fmt"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

func fieldColumns(columns []rowfile.Column) []field.Column {
	return lists.Map(columns, func(c rowfile.Column) field.Column { return field.Column{Name: c.Name, Type: c.IcebergType()} })
}

// timeField is empty for rows that have their day from another table.
func (d daySource) timeField() string {
	if len(d.from) > 0 {
		return ""
	}
	return string(d.column)
}

// labelsOf gives the ids for a new file, and the list that the ledger must have first. They are zero if the archive has no Iceberg table.
func (a *tableArchive) labelsOf(from provenance) (field.List, field.Labels, error) {
	if !a.hasIceberg() {
		return a.ledger.Fields, field.Labels{}, nil
	}
	columns := fieldColumns(from.columns)
	fields := a.ledger.Fields.With(fieldColumns(a.ledger.Columns)).With(columns)
	labels, err := fields.Labels(columns, from.datedBy.timeField())
	return fields, labels, err
}

// followMarkerFields takes the ids of the last owner, unless this ledger is the owner's and so has them first.
func (a *tableArchive) followMarkerFields() {
	if a.lineage() == archive.Same || len(a.marker.Fields) == 0 {
		a.ledger.Fields = field.Longer(a.ledger.Fields, a.marker.Fields)
		return
	}
	a.ledger.Fields = a.marker.Fields
}

// noteReadmitted takes the columns of a new file of the table's rows.
func (h *head) noteReadmitted(columns []rowfile.Column) {
	h.Readmitted = lists.Filter(identifiersOf(columns), h.Excluded.Has)
}

// inexactInIceberg names the columns that can have a value which Parquet cannot.
func (a *tableArchive) inexactInIceberg() []report.Notice {
	inexact := lists.Filter(a.ledger.Columns, func(c rowfile.Column) bool {
		return c.MayReadAsNull() && c.Name != a.ledger.daySource().timeField() && !a.table.Excluded.Has(sqlname.Identifier(c.Name))
	})
	if len(inexact) == 0 {
		return nil
	}
	return []report.Notice{{
		Summary: "Iceberg readers will see NULL for any NaN or unreal date in " + report.Brief(identifiersOf(inexact)),
		Detail:  "Parquet has no decimal NaN, and no date such as 0000-00-00. The files keep those values elsewhere, so a restore or a lookup is exact.",
		Impact:  report.Advice,
	}}
}

const readsAsTwo = "a renamed column reads as two columns in the Iceberg table"

// lostColumns are those that readers of the archive see, and that the hot table no longer has.
func (a *tableArchive) lostColumns(live Selection) []sqlname.Identifier {
	lost := lists.Without(identifiersOf(a.ledger.Columns), identifiersOf(live.Columns))
	return lists.Reject(lost, a.table.Excluded.With(a.ledger.Excluded).Has)
}

// warnOfRenamed is for a table that has lost an archived column and gained another. An archive knows its columns only by name.
func (a *tableArchive) warnOfRenamed(f *report.Report) {
	lost := a.lostColumns(a.selection)
	gained := lists.Without(identifiersOf(a.selection.Columns), identifiersOf(a.ledger.Columns))
	if !a.hasIceberg() || len(lost) == 0 || len(gained) == 0 {
		return
	}
	f.Warnings = append(f.Warnings, report.Notice{
		Summary: readsAsTwo,
		Detail: fmt.Sprintf("The table has lost %[1]s and gained %[2]s. Rows that are archived already keep their values in %[1]s, and rows archived from now on have theirs in %[2]s. "+
			"If that was a rename, a query of all periods must read both, as in COALESCE(%[3]s, %[4]s).", report.Brief(lost), report.Brief(gained), gained[0], lost[0]),
	})
}

// renamedBeforeIceberg is for a new Iceberg table. By then a new name may be archived too, so only the old one can be told.
func (a *tableArchive) renamedBeforeIceberg(ctx context.Context) ([]report.Notice, error) {
	if len(a.ledger.Columns) == 0 || a.table.TimeColumn == "" {
		return nil, nil
	}
	live, err := a.readSelection(ctx, a.table)
	if err != nil {
		_, err = report.Report{}.WithProblem(report.IgnoreInputError(err)) // The archive's own plan reports a table that does not fit.
		return nil, err
	}
	lost := a.lostColumns(live)
	if len(lost) == 0 {
		return nil, nil
	}
	return []report.Notice{{
		Summary: readsAsTwo,
		Detail:  fmt.Sprintf("Older files have %s, which the table no longer has. If that was a rename, a query of all periods must read the old name and the new.", report.Brief(lost)),
		Impact:  report.Advice,
	}}, nil
}

// databaseConverter is the archive.Converter of a table in a database.
type databaseConverter struct{ of *tableArchive }

func (c databaseConverter) Schema() field.Schema {
	a := c.of
	// A column that was renamed or dropped has had to leave exclude_columns, and must stay hidden all the same.
	excluded := a.table.Excluded.With(lists.Without(a.ledger.Excluded, a.ledger.Readmitted))
	current := a.ledger.Columns
	if len(current) == 0 {
		current = a.selection.Columns
	}
	return a.ledger.Fields.Schema(field.Naming{
		Current: fieldColumns(current),
		Time:    a.ledger.daySource().timeField(),
		Shown: func(f field.Field) string {
			if excluded.Has(sqlname.Identifier(f.Name)) {
				return ""
			}
			return f.Name
		},
	})
}

func (c databaseConverter) Convert(ctx context.Context, old ledger.Slice) error {
	a := c.of
	done, err := a.rewrite(ctx, old, func([]rowfile.Column) func(rowfile.Row) bool {
		return func(rowfile.Row) bool { return false }
	})
	if err != nil {
		return fmt.Errorf("rewriting %s of %s with field ids: %w", old.Period, a.table.Name, err)
	}
	if err := a.checkReplacementWillLast(ctx, done.next); err != nil {
		return err
	}
	return a.swap(ctx, []rewritten{done}, func(*head) {})
}

// convertSlices rewrites the purged slices that the archive's Iceberg table cannot read. It needs the table's lock, and calls nothing if there are none.
func (a *tableArchive) convertSlices(ctx context.Context) error {
	if !a.hasIceberg() {
		return nil
	}
	return a.archive().Convert(ctx)
}

// tryToConvert is convertSlices for work that must go on if the conversion fails.
func (a *tableArchive) tryToConvert(ctx context.Context) error {
	return a.archive().PassOverConversion(ctx, a.convertSlices(ctx), a.cleanUp)
}
