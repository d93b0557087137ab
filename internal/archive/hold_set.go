package archive

import (
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// HoldSet is a table's legal holds of both kinds.
type HoldSet struct {
	Periods []period.Range `json:"periods,omitempty"`
	Rows    RowHolds       `json:"rows,omitempty"`
}

// IsZero reports whether nothing is held.
func (s HoldSet) IsZero() bool { return len(s.Periods)+len(s.Rows) == 0 }

// With gives what either set holds.
func (s HoldSet) With(other HoldSet) HoldSet {
	return HoldSet{Periods: period.Union(s.Periods, other.Periods), Rows: s.Rows.With(other.Rows)}
}

// Without gives the holds that the other set lacks. A condition that differs in more than its spelling is another hold.
func (s HoldSet) Without(other HoldSet) HoldSet {
	return HoldSet{Periods: period.Subtract(s.Periods, other.Periods), Rows: s.Rows.Without(other.Rows)}
}

// IsSame reports whether two sets hold the same.
func (s HoldSet) IsSame(other HoldSet) bool {
	return s.Without(other).IsZero() && other.Without(s).IsZero()
}

// Redacted names each hold, with none of a condition's values.
func (s HoldSet) Redacted() []string {
	return slices.Concat(lists.Map(s.Periods, period.Range.String), lists.Map(s.Rows, RowHold.Redacted))
}

func (s HoldSet) String() string {
	return report.Brief(slices.Concat(lists.Map(s.Periods, period.Range.String), lists.Map(s.Rows, RowHold.String)))
}

// Holds gives those of the settings.
func (s Settings) Holds() HoldSet { return HoldSet{Periods: s.LegalHolds, Rows: s.RowHolds} }

// IsUnderHold reports whether a legal hold of either kind may have rows in a period.
func (s Settings) IsUnderHold(p period.Period) bool {
	return period.InAny(s.LegalHolds, p) || s.RowHolds.CoverPeriod(p)
}
