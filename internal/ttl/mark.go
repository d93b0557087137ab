package ttl

import (
	"fmt"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
)

// marker makes the marks of one pass.
type marker struct {
	// meaning covers all that decides which rows match, but for the cutoff.
	meaning string
	before  period.Period
	// holds keep some matches. Once one is lifted, the slices that it covered are searched again.
	holds archive.CheckedHolds
}

func newMarker(r Rule, before period.Period, subquery archive.Subquery, renames string, holds archive.CheckedHolds) marker {
	meaning := fmt.Sprintf("%q %q %q %q %q %t %q", r.TimeColumn, r.TimeFormat, r.Zone, r.Where, subquery.Digest, subquery.IsTableEmpty, renames)
	return marker{meaning: meaning, before: before, holds: holds}
}

// of follows the cutoff only while that lies inside the slice's period.
func (m marker) of(slice ledger.Slice) archive.Mark {
	reach := "all"
	if !isWhollyBefore(slice.Period, m.before) {
		reach = m.before.String()
	}
	return archive.NewMark(append([]string{m.meaning, slice.String(), reach}, m.holds.Meaning(slice.Period)...)...)
}

func isWhollyBefore(p, day period.Period) bool { return !p.Next().FirstDay().After(day.FirstDay()) }
