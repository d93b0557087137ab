package ledger

import (
	"slices"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/phrase"
)

// SpanOf names the periods of slices, which may be in any order.
func SpanOf(of []Slice) string {
	periods := make([]period.Period, len(of))
	for i, slice := range of {
		periods[i] = slice.Period
	}
	slices.SortFunc(periods, period.Period.Compare)
	return phrase.Span(periods)
}

// RowsOf adds up the slices' rows.
func RowsOf(of []Slice) (rows int64) {
	for _, slice := range of {
		rows += slice.Fingerprint.Rows
	}
	return rows
}
