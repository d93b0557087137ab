package trail

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// maxRanges bounds an event's size. Beyond it, the last range runs over the remaining gaps.
const maxRanges = 400

// Periods are ranges in order, of which no two touch.
type Periods []period.Range

// PeriodsOf takes periods in any order.
func PeriodsOf(periods []period.Period) Periods {
	return Periods(nil).Union(period.Ranges(slices.SortedFunc(slices.Values(periods), period.Period.Compare)))
}

// Union gives the periods that are in either.
func (p Periods) Union(other Periods) Periods {
	all := slices.Concat(p, other)
	slices.SortFunc(all, func(a, b period.Range) int { return a.From.Compare(b.From) })
	var joined Periods
	for _, r := range all {
		last := len(joined) - 1
		switch {
		case last < 0 || joined[last].Through.Next().Before(r.From) && len(joined) < maxRanges:
			joined = append(joined, r)
		case joined[last].Through.Before(r.Through):
			joined[last].Through = r.Through
		}
	}
	return joined
}

// First is zero if there are no periods.
func (p Periods) First() period.Period {
	if len(p) == 0 {
		return period.Period{}
	}
	return p[0].From
}

// Last is zero if there are no periods.
func (p Periods) Last() period.Period {
	if len(p) == 0 {
		return period.Period{}
	}
	return p[len(p)-1].Through
}

// String is the stored form, as in "2024-01 to 2024-03, 2024-05".
func (p Periods) String() string { return strings.Join(lists.Map(p, period.Range.String), ", ") }

// MarshalJSON gives a list even for no periods.
func (p Periods) MarshalJSON() ([]byte, error) { return json.Marshal(append([]period.Range{}, p...)) }

// ParsePeriods reads the stored form.
func ParsePeriods(text string) (Periods, error) {
	if text == "" {
		return nil, nil
	}
	var parsed Periods
	for part := range strings.SplitSeq(text, ", ") {
		first, last, _ := strings.Cut(part, " to ")
		from, errFrom := period.Parse(first)
		through, errThrough := period.Parse(cmp.Or(last, first))
		if err := cmp.Or(errFrom, errThrough); err != nil {
			return nil, err
		}
		parsed = append(parsed, period.Range{From: from, Through: through})
	}
	return parsed, nil
}
