package archive

import (
	"context"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Track shows the progress of a step through some slices.
func (a Archive) Track(ctx context.Context, step report.Step, through []ledger.Slice) (_ context.Context, end func()) {
	rows := map[period.Period]int64{}
	for _, slice := range through {
		rows[slice.Period] += slice.Fingerprint.Rows
	}
	return report.Track(ctx, a.Table, report.Stage{Step: step, Rows: rows})
}

// Advance counts slices that have passed a step.
func Advance(ctx context.Context, step report.Step, passed ...ledger.Slice) {
	for _, slice := range passed {
		report.Advance(ctx, step, slice.Period, slice.Fingerprint.Rows)
	}
}
