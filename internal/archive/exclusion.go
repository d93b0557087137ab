package archive

import (
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Exclusion names the columns that are kept out of an archive, in order.
type Exclusion []sqlname.Identifier

// Has reports whether a column is excluded.
func (e Exclusion) Has(name sqlname.Identifier) bool { return slices.Contains(e, name) }

// With gives the columns of both.
func (e Exclusion) With(other Exclusion) Exclusion {
	both := slices.Concat(e, other)
	slices.Sort(both)
	return slices.Compact(both)
}

// Check refuses a column that the archive needs, and a name that the table lacks: under its true name, that column would be archived.
func (e Exclusion) Check(table string, columns []sqlname.Identifier, timeColumn sqlname.Identifier, key []sqlname.Identifier) error {
	for _, name := range e {
		switch {
		case name == timeColumn:
			return fmt.Errorf("%s is the time column, which places each archived row: take it out of exclude_columns", name)
		case slices.Contains(key, name):
			return fmt.Errorf("%s is in the key, which identifies each archived row: take it out of exclude_columns", name)
		case !slices.Contains(columns, name):
			return fmt.Errorf("%s has no column %s to exclude. If it is misspelt or was renamed, choose from %s. If it was dropped, take it out of exclude_columns",
				table, name, report.Brief(columns))
		}
	}
	return nil
}

// CheckJoins refuses a column by which the rows of a family find each other, since a restore must bring it back.
// It takes the table's own link, and those of any tables.
func (e Exclusion) CheckJoins(table sqlname.Relation, own family.Link, others []family.Link) error {
	joining := own.Columns()
	for _, link := range others {
		if link.Parent == table {
			joining = slices.AppendSeq(joining, maps.Values(link.On))
		}
	}
	if name, found := lists.Find(joining, e.Has); found {
		return fmt.Errorf("time_from joins by %s: take it out of exclude_columns", name)
	}
	return nil
}

// Notices is for a plan that purges rows.
func (e Exclusion) Notices(table string) []report.Notice {
	if len(e) == 0 {
		return nil
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("will permanently DELETE the values of %s in the purged rows of %s", report.Brief(e), table),
		Detail:  "A column in exclude_columns is not archived, so its values end with the purge. No restore brings them back.",
		Impact:  report.Loss,
	}}
}

// NoValueToRestore refuses a restore of slices whose files lack a column that the table must have a value for.
func NoValueToRestore(table sqlname.Relation, column sqlname.Identifier, of []ledger.Slice) error {
	return report.InputErrorf("into", "column %[1]s of %[2]s is NOT NULL and has no default, and the files of %[3]s lack it, as it was excluded or added later: "+
		"give it a default or let it be NULL, or set into to restore into a new table", column, table, ledger.SpanOf(of))
}
