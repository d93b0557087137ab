package phrase

import (
	"time"

	"terraform-provider-retention/internal/period"
)

// Day spells a cutoff as the date on which it falls.
func Day(cutoff period.Period) string { return cutoff.FirstDay().Format(time.DateOnly) }
