package archive

import (
	"fmt"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// PurgeLimits are the brakes that a user can put on a purge.
type PurgeLimits struct {
	// PurgeAfter is a wait between a copy and its purge.
	PurgeAfter period.Age `json:"purge_after,omitzero"`
	// MaxPurgeRows refuses an apply that would delete more. Zero is no limit.
	MaxPurgeRows int64 `json:"max_purge_rows,omitempty"`
}

// MustWait reports whether a copy is too young for its rows to be purged.
func (l PurgeLimits) MustWait(verified ledger.Slice, now time.Time) bool {
	return !l.PurgeAfter.IsZero() && verified.VerifiedAt.After(l.PurgeAfter.Before(now))
}

// WaitNotice tells a plan's reader of rows that MustWait keeps.
func (l PurgeLimits) WaitNotice(rows int64, periods []period.Period) report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("waits to delete %s in %s", report.Count(rows, "row"), report.Span(periods)),
		Detail:  fmt.Sprintf("They are copied and verified, and fall due for deletion once the copy is %s old.", l.PurgeAfter),
		Impact:  report.Aside,
	}
}

// CheckPurgeSize refuses a purge of too many rows. The alternative is the engine's way to purge less at a time.
func (l PurgeLimits) CheckPurgeSize(rows int64, alternative string) error {
	if l.MaxPurgeRows == 0 || rows <= l.MaxPurgeRows {
		return nil
	}
	return report.Problemf("Refusing to purge more than max_purge_rows, which is %s. If that much is meant to go, raise it, or %s.",
		report.Count(l.MaxPurgeRows, "row"), alternative)
}
