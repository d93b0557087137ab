package archive

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Overlap compares the hot rows of a purged period with its archived rows.
// Rows are matched one to one, and on the columns that both sides have.
type Overlap struct {
	Archived int64
	// Equal counts the archived rows that have a hot row with every value the same.
	Equal int64
	// SamePrimaryKey counts those that have one with the same primary key, if the table declares any.
	SamePrimaryKey int64
	// SameTime counts those that have one with the same time.
	SameTime int64
	// Hot counts the hot rows, and Stayed those that the period had beside its archived ones, by its Totals.
	Hot, Stayed int64
	// HasExclusion is set if the archive has left a column out. Rows that are equal in the rest may then be different rows.
	HasExclusion bool
}

// mayHaveGained reports whether so many rows can have come into the period since its purge.
func (o Overlap) mayHaveGained(rows int64) bool { return o.Stayed == 0 || o.Hot-o.Stayed >= rows }

// Verdict says what the hot rows of a purged period are, in a table with no key.
type Verdict int

// The verdicts.
const (
	// NewRows were never archived, and become a further slice.
	NewRows Verdict = iota
	// Reloaded rows include every archived row, so the files are a mere copy again.
	Reloaded
	// Ambiguous rows may be new rows or new versions of archived ones. They stay hot.
	Ambiguous
)

// Verdict keeps the rows hot in any doubt.
func (o Overlap) Verdict() Verdict {
	switch {
	case o.Archived == 0:
		return NewRows
	case o.Equal == o.Archived && (o.mayHaveGained(1) && !o.HasExclusion || o.SamePrimaryKey == o.Archived):
		return Reloaded
	case o.Equal > 0 || o.SamePrimaryKey > 0 || o.SameTime == o.Archived && o.mayHaveGained(o.Archived):
		return Ambiguous
	}
	return NewRows
}

// AmbiguousRows offers the choices. The periods must be in order.
func AmbiguousRows(table string, periods []period.Period) report.Problem {
	return report.Problemf("The rows of %s in %s stay hot: they came after the purge, and some may be new versions of archived rows. "+
		`If they are, set key to the columns that identify a row, and each replaces its archived version. If they are all new rows, set late_rows = "keep_both".`,
		report.Span(periods), table)
}

// loaders names the tools that upsert or reload a table, by the prefix of the columns that they add.
var loaders = []struct{ prefix, name string }{
	{"_fivetran_", "Fivetran"}, {"_airbyte_", "Airbyte"}, {"_sdc_", "Stitch or Singer"}, {"dbt_", "dbt"},
}

// SuggestKey warns of a table with no key whose rows are likely to come back. It is nil for any other.
func SuggestKey(table string, primaryKey, columns []string) []report.Notice {
	const why = "Without one, a row that is updated after its purge stops the archiving of its period, and a reload shows rows twice until the next apply or run."
	if len(primaryKey) > 0 {
		quoted := strings.Join(lists.Map(primaryKey, strconv.Quote), ", ")
		return []report.Notice{{Summary: table + " has a primary key, and its archive has no key", Detail: fmt.Sprintf("Set key = [%s]. %s", quoted, why), Impact: report.Advice}}
	}
	for _, loader := range loaders {
		if slices.ContainsFunc(columns, func(name string) bool { return strings.HasPrefix(strings.ToLower(name), loader.prefix) }) {
			return []report.Notice{{
				Summary: table + " seems to be loaded by " + loader.name + ", and its archive has no key",
				Detail:  "Set key to the columns that identify a row. " + why,
				Impact:  report.Advice,
			}}
		}
	}
	return nil
}
