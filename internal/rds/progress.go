package rds

import (
	"context"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// track shows the progress through the due days, with the rows of all the members under the root's name.
// Each file is read back as part of its copy, so verifying is no step of its own.
func (f *familyArchive) track(ctx context.Context, do steps) (_ context.Context, end func()) {
	copying := report.Stage{Step: report.Copying, Rows: map[period.Period]int64{}}
	purging := report.Stage{Step: report.Purging, Rows: map[period.Period]int64{}}
	for _, m := range f.members {
		for _, hot := range m.due.toArchive {
			if do.copy && !m.isCopied(hot, m.files) {
				copying.Rows[hot.day] += hot.rows
			}
		}
		for _, hot := range m.planDays(m.due.toArchive, do, m.files).toPurge {
			purging.Rows[hot.day] += hot.rows
		}
	}
	return report.Track(ctx, f.root().table.Name.String(), copying, purging)
}
