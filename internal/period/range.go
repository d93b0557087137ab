package period

import "slices"

// Range is the periods from one through another, both included.
type Range struct {
	From    Period `json:"from"`
	Through Period `json:"through"`
}

// Ranges joins neighbouring periods into ranges. The periods must be in order, and may repeat.
func Ranges(periods []Period) []Range {
	var ranges []Range
	for _, p := range periods {
		last := len(ranges) - 1
		if last >= 0 && (p == ranges[last].Through || p == ranges[last].Through.Next()) {
			ranges[last].Through = p
			continue
		}
		ranges = append(ranges, Range{From: p, Through: p})
	}
	return ranges
}

// Contains reports whether a period of the range's grain lies in it.
func (r Range) Contains(p Period) bool { return !p.Before(r.From) && !r.Through.Before(p) }

func (r Range) String() string {
	if r.From == r.Through {
		return r.From.String()
	}
	return r.From.String() + " to " + r.Through.String()
}

// InAny reports whether a period lies in one of the ranges.
func InAny(ranges []Range, p Period) bool {
	return slices.ContainsFunc(ranges, func(r Range) bool { return r.Contains(p) })
}

// Subtract gives the periods of some ranges that lie in none of the others. All are of one grain.
func Subtract(ranges, others []Range) []Range {
	for _, other := range others {
		var rest []Range
		for _, r := range ranges {
			rest = append(rest, r.without(other)...)
		}
		ranges = rest
	}
	return ranges
}

func (r Range) without(other Range) []Range {
	if r.Through.Before(other.From) || other.Through.Before(r.From) {
		return []Range{r}
	}
	var rest []Range
	if r.From.Before(other.From) {
		rest = append(rest, Range{From: r.From, Through: Of(r.From.Grain(), other.From.FirstDay().AddDate(0, 0, -1))})
	}
	if other.Through.Before(r.Through) {
		rest = append(rest, Range{From: other.Through.Next(), Through: r.Through})
	}
	return rest
}

// Union gives the periods that lie in either of two lists of ranges. The first list stays as it is.
func Union(ranges, others []Range) []Range { return slices.Concat(ranges, Subtract(others, ranges)) }

// SamePeriods reports whether two lists of ranges have the same periods, however they are cut.
func SamePeriods(x, y []Range) bool { return len(Subtract(x, y)) == 0 && len(Subtract(y, x)) == 0 }
