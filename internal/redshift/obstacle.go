package redshift

import (
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// obstacle is why the rows of a due period stay hot.
type obstacle int

const (
	noObstacle obstacle = iota
	ambiguousRows
	// unreadableSlice is one that is frozen or damaged.
	unreadableSlice
	// unreadableBesideMatches is an unreadableSlice under a where.
	unreadableBesideMatches
	unidentifiedRows
	heldVersion
	// doublingCopy is a copy that no purge would follow, of rows that the Glue table has already.
	doublingCopy
	// uncheckedCopy is a copy that no purge would follow, of a period with an unreadable slice.
	uncheckedCopy
)

// obstacles names the periods that stay hot. The others go ahead.
type obstacles map[period.Period]obstacle

func (o obstacles) add(reason obstacle, periods ...period.Period) {
	for _, p := range periods {
		o[p] = reason
	}
}

func (o obstacles) has(p period.Period) bool { return o[p] != noObstacle }

func (o obstacles) of(reason obstacle) []period.Period {
	return lists.Filter(slices.SortedFunc(maps.Keys(o), period.Period.Compare), func(p period.Period) bool { return o[p] == reason })
}

func (o obstacles) problems(s Source) []string {
	var problems []string
	if periods := o.of(ambiguousRows); len(periods) > 0 {
		problems = append(problems, archive.AmbiguousRows(s.String(), periods).Error())
	}
	if periods := o.of(unreadableSlice); len(periods) > 0 {
		problems = append(problems, fmt.Sprintf("The rows of %s in %s stay hot: they came after the purge, and cannot be compared with archived rows that are frozen in Glacier or damaged. "+
			`Restore those periods into the hot table, which retrieves the files, or set late_rows = "hold" to leave the rows where they are.`, report.Span(periods), s))
	}
	if periods := o.of(unreadableBesideMatches); len(periods) > 0 {
		problems = append(problems, archive.FrozenMatches(s.String(), periods).Error())
	}
	if periods := o.of(unidentifiedRows); len(periods) > 0 {
		problems = append(problems, fmt.Sprintf("The rows of %s in %s stay hot: their key, %s, is null or not unique in some of them. Correct those rows, or choose another key.",
			report.Span(periods), s, report.Brief(s.Key)))
	}
	return problems
}
