package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// Outcome is how a task ended.
type Outcome string

// The outcomes. Only Failed makes a run fail.
const (
	// Idle: nothing was due.
	Idle Outcome = "idle"
	// Due: a dry run found work.
	Due  Outcome = "due"
	Done Outcome = "done"
	// Waiting: a retrieval or a hold is in the way of the rest.
	Waiting Outcome = "waiting"
	// GaveWay: an apply or another run got there first.
	GaveWay Outcome = "gave_way"
	// Stopped: the time ran out, or a signal came. The next run goes on from there.
	Stopped Outcome = "stopped"
	// Skipped: the table's upkeep did not succeed.
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
)

// Result is what became of a task.
type Result struct {
	Table   string  `json:"table"`
	Step    Step    `json:"step"`
	Outcome Outcome `json:"outcome"`
	// Work is what was found to be due.
	Work    []string        `json:"work,omitempty"`
	Notices []report.Notice `json:"notices,omitempty"`
	// Preview is those of the notices that announce the work.
	Preview []report.Notice `json:"-"`
	// Reason explains any outcome that left work undone.
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds"`
	// Events are what it has added to the audit trail, also if it then failed. Rows and Bytes add up those that move or delete rows.
	Events []trail.Entry `json:"events,omitempty"`
	Rows   int64         `json:"rows"`
	Bytes  int64         `json:"bytes"`
}

// Runner holds the settings of a run.
type Runner struct {
	DryRun bool
	// Parallelism is how many tables are worked on at once.
	Parallelism int
	// InOrder takes the tables as the tasks list them, and not by name.
	InOrder bool
	Log     *slog.Logger
	// TaskEnded, unless it is nil, is called after each task. Tables that run at once call it at once.
	TaskEnded func()
}

// Run gives a result for every task, by table. One table's failure does not stop the others.
func (r Runner) Run(ctx context.Context, tasks []Task) []Result {
	in := func(phase Phase) []Task { return lists.Filter(tasks, func(t Task) bool { return t.Phase == phase }) }
	// Two tasks that reach many tables may reach the same.
	before := r.runTable(ctx, in(Before))
	byTable := r.runTables(ctx, in(ByTable))
	return slices.Concat(before, byTable, r.runTable(ctx, in(After)))
}

func (r Runner) runTables(ctx context.Context, tasks []Task) []Result {
	var tables []string
	byTable := map[string][]Task{}
	for _, task := range tasks {
		table := cmp.Or(task.Root, task.Table)
		if byTable[table] == nil {
			tables = append(tables, table)
		}
		byTable[table] = append(byTable[table], task)
	}
	if !r.InOrder {
		slices.Sort(tables)
	}
	results := make([][]Result, len(tables))
	var workers errgroup.Group
	workers.SetLimit(r.Parallelism)
	for i, table := range tables {
		workers.Go(func() error {
			results[i] = r.runTable(ctx, byTable[table])
			return nil
		})
	}
	_ = workers.Wait() // Each error is in its result.
	return slices.Concat(results...)
}

func (r Runner) runTable(ctx context.Context, tasks []Task) []Result {
	var results []Result
	for _, task := range tasks {
		result := Result{Table: task.Table, Step: task.Step, Outcome: Skipped, Reason: "the upkeep of this table did not succeed"}
		if !slices.ContainsFunc(results, func(earlier Result) bool { return earlier.Table == task.Table && earlier.blocksTable() }) {
			result = r.runTask(ctx, task)
		}
		r.log(ctx, result)
		if r.TaskEnded != nil {
			r.TaskEnded()
		}
		results = append(results, result)
	}
	return results
}

// blocksTable reports whether the table's later tasks must be skipped.
func (r Result) blocksTable() bool {
	return r.Step == Upkeep && (r.Outcome == Failed || r.Outcome == GaveWay)
}

func (r Runner) runTask(ctx context.Context, task Task) Result {
	began := time.Now()
	result, err := r.attempt(ctx, task)
	if err != nil {
		result.Outcome, result.Reason = classify(ctx, err)
	}
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	return result
}

// attempt inspects a task and applies it if it is due. With an error, the result has what was found until then.
func (r Runner) attempt(ctx context.Context, task Task) (Result, error) {
	result := Result{Table: task.Table, Step: task.Step}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	found, err := task.Inspect(ctx)
	result.Work = found.Pending
	result.Notices = slices.Concat(found.Preview, found.Warnings)
	if err != nil {
		return result, err
	}
	if len(found.Pending) == 0 && len(found.Problems) == 0 {
		result.Outcome = Idle
		return result, nil
	}
	if r.DryRun {
		result.Outcome = Due
		result.Preview = found.Preview
		return result, report.AsProblem(found.Problems)
	}

	r.Log.InfoContext(ctx, "starting", "table", task.Table, "step", task.Step, "work", found.Pending)
	collecting, collected := report.Collect(ctx)
	collecting, committed := trail.Collect(trail.WithRun(collecting))
	err = task.Apply(collecting)
	result.addEvents(committed())
	result.Outcome = Done
	result.Notices = slices.Concat(found.Warnings, collected())
	return result, err
}

func (r *Result) addEvents(entries []trail.Entry) {
	for _, entry := range entries {
		r.Events = append(r.Events, entry)
		if entry.Action.MovesRows() {
			r.Rows += entry.Rows
			r.Bytes += entry.Bytes
		}
	}
}

// classify gives the outcome of a task that ended in an error.
func classify(ctx context.Context, err error) (outcome Outcome, reason string) {
	_, isProblem := errors.AsType[report.Problem](err)
	_, isIncomplete := errors.AsType[report.Incomplete](err)
	switch {
	case isProblem:
		return Failed, err.Error()
	case isIncomplete:
		return Waiting, err.Error()
	case errors.Is(err, ledger.ErrOvertaken) || errors.Is(err, ledger.ErrRedeclared):
		return GaveWay, err.Error()
	case ctx.Err() != nil:
		return Stopped, context.Cause(ctx).Error()
	}
	return Failed, err.Error()
}

func (r Runner) log(ctx context.Context, result Result) {
	details := []slog.Attr{slog.String("table", result.Table), slog.String("step", string(result.Step)), slog.Float64("seconds", result.Seconds)}
	if result.Reason != "" {
		details = append(details, slog.String("reason", result.Reason))
	}
	r.Log.LogAttrs(ctx, result.logLevel(), string(result.Outcome), details...)
}

func (r Result) logLevel() slog.Level {
	switch {
	case r.Outcome == Failed:
		return slog.LevelError
	case r.Outcome == Idle || r.Outcome == Due:
		return slog.LevelDebug
	case r.Reason != "":
		return slog.LevelWarn
	}
	return slog.LevelInfo
}
