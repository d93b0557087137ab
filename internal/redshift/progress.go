package redshift

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// track shows the progress of a plan. A family's members are purged together later, under a meter of their own.
func (a *attempt) track(ctx context.Context, plan policyPlan) (_ context.Context, end func()) {
	stages := []report.Stage{
		stageOf(report.Copying, plan.toCopy, plan.hot.rows),
		stageOf(report.Verifying, slices.Concat(plan.toCopy, ledger.PeriodsOf(plan.toRecheck)), plan.hot.rows),
	}
	if a.proof == nil {
		stages = append(stages, stageOf(report.Purging, plan.toPurge(), plan.hot.rows))
	}
	return report.Track(ctx, a.archive.table.Source.String(), stages...)
}

func stageOf(step report.Step, periods []period.Period, rows map[period.Period]int64) report.Stage {
	stage := report.Stage{Step: step, Rows: map[period.Period]int64{}}
	for _, p := range periods {
		stage.Rows[p] = rows[p]
	}
	return stage
}

func (r *restoration) track(ctx context.Context, loads []load) (_ context.Context, end func()) {
	var all []ledger.Slice
	for _, l := range loads {
		all = append(all, l.slices...)
	}
	return r.archive.files().Track(ctx, report.Restoring, all)
}
