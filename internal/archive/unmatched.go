package archive

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Under a where, a purged period keeps the hot rows that do not match. When they come to match, only a count tells them from rows that were loaded again.

// Totals has, for periods with such rows, the number of hot and purged rows together when the two were last known to have no row in common.
// No purge, restore or update changes that number, so it is recorded before any of them and holds after a crash.
// A period that it lacks is judged as if all its hot rows had come after the purge.
type Totals map[period.Period]int64

// maxTotals keeps the record inside one of Redshift's declarations.
const maxTotals = 2400

func rowsThatLeft(l ledger.Ledger) map[period.Period]int64 {
	rows := map[period.Period]int64{}
	for _, slice := range l.Slices(ledger.Purged, ledger.Cold, ledger.Expired) {
		rows[slice.Period] += slice.Fingerprint.Rows
	}
	return rows
}

// Stayed gives the number of hot rows that each period has if it has neither gained nor lost any.
func (t Totals) Stayed(l ledger.Ledger) map[period.Period]int64 {
	if len(t) == 0 {
		return nil
	}
	left := rowsThatLeft(l)
	stayed := map[period.Period]int64{}
	for p, total := range t {
		stayed[p] = max(0, total-left[p])
	}
	return stayed
}

// Updated takes on the hot rows of the periods that have been judged, and forgets those that have no hot row, and then the oldest.
func (t Totals) Updated(l ledger.Ledger, judged map[period.Period]int64, isEmpty func(period.Period) bool) Totals {
	next := Totals{}
	maps.Copy(next, t)
	maps.DeleteFunc(next, func(p period.Period, _ int64) bool { return isEmpty(p) })
	left := rowsThatLeft(l)
	for p, hot := range judged {
		next[p] = hot + left[p]
	}
	periods := slices.SortedFunc(maps.Keys(next), period.Period.Compare)
	for _, oldest := range periods[:max(0, len(periods)-maxTotals)] {
		delete(next, oldest)
	}
	return next
}

// Less takes off the rows that are deleted for good. A total that kept them would hide as many that are loaded again.
func (t Totals) Less(deleted map[period.Period]int64) Totals {
	less := maps.Clone(t)
	for p := range less {
		less[p] = max(0, less[p]-deleted[p])
	}
	return less
}

// IdentityWithout stands in for a key: it is the columns that a row keeps when it stops matching. The time is always among them.
func IdentityWithout(where condition.Condition, columns []sqlname.Identifier, time sqlname.Identifier) []sqlname.Identifier {
	tested := where.Columns()
	return lists.Filter(columns, func(name sqlname.Identifier) bool {
		return name == time || !slices.Contains(tested, name.Folded()) && !slices.Contains(tested, name)
	})
}

// UnmatchedNotice counts, for a plan that has work, the old rows of each kind.
func UnmatchedNotice(table string, where condition.Condition, matching, unmatched int64, before period.Period) report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("leaves %s of %s hot, for not matching where", report.Count(unmatched, "old row"), table),
		Detail: fmt.Sprintf("Of the hot rows before %s, the condition takes %s and leaves %s. A row is archived once it matches %s.",
			report.Day(before), humanize.Comma(matching), humanize.Comma(unmatched), where),
	}
}

// FrozenMatches is for the periods whose matching rows cannot be compared with their files. They must be in order.
func FrozenMatches(table string, periods []period.Period) report.Problem {
	return report.Problemf("The rows of %s in %s stay hot: they match where, and cannot be compared with archived rows that are frozen in Glacier or damaged. "+
		"Restore those periods into the hot table, which retrieves the files. If the table has a key, and a period has gained no row, the comparison is not needed.",
		report.Span(periods), table)
}

// ErrHoldsLateRows refuses late_rows = "hold" beside a where.
var ErrHoldsLateRows = errors.New(`"hold" cannot tell a late row from one that has come to match where, and would keep both hot for ever: remove late_rows or where`)
