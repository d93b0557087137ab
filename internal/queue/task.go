package queue

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
)

// Opener lends a queue's pass to some work, for as long as that takes.
type Opener func(ctx context.Context, work func(Pass) error) error

// Tasks gives the work of a run. A queue goes before the tables' own tasks, so that no policy copies the subjects' rows,
// and again after them, so that the new slices are searched before they can be frozen.
func Tasks(rule Rule, scope runner.Scope, inspecting, changing Opener) []runner.Task {
	if !scope.Has(runner.Erase) || rule.Suspended {
		return nil
	}
	inspect := Pass.Inspect
	switch {
	case !scope.DryRun: // It reads each slice once, in its apply.
		inspect = Pass.watch
	case scope.ReadsNoArchive:
		inspect = Pass.outline
	}
	first := runner.Task{
		Table: rule.Requests.String(), Step: runner.Erase, Phase: runner.Before,
		Inspect: func(ctx context.Context) (f report.Report, err error) {
			err = inspecting(ctx, func(p Pass) error { return inspect(p, ctx, &f) })
			_, isOfSomeTables := errors.AsType[failures](err)
			if NeedsRepair(err) || isOfSomeTables && !scope.DryRun { // The apply goes on with the other tables.
				f.Problems = append(f.Problems, err.Error())
				return f, nil
			}
			return f, err
		},
		Apply: func(ctx context.Context) error {
			return changing(ctx, func(p Pass) error { return p.Run(ctx) })
		},
	}
	if !scope.RepeatsTTLs() {
		return []runner.Task{first}
	}
	last := first
	last.Phase = runner.After
	return []runner.Task{first, last}
}
