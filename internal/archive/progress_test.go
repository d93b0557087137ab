package archive_test

import (
	"context"
	"fmt"
	"testing"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
)

// watchedEngine does, under a given context, the long work that is no task of a run.
type watchedEngine interface {
	auditUnder(ctx context.Context, c config) error
	eraseUnder(ctx context.Context, c config, r request) error
	restoreUnder(ctx context.Context, c config) error
}

func (e inWarehouse) auditUnder(ctx context.Context, c config) error {
	j := e.job(c)
	_, err := j.Audit(ctx, j.table)
	return err
}

func (e inWarehouse) eraseUnder(ctx context.Context, c config, r request) error {
	j, x := e.erasureJob(c, r)
	return j.ApplyErasure(ctx, j.table, x)
}

func (e inWarehouse) restoreUnder(ctx context.Context, c config) error {
	j := e.job(c)
	return j.ApplyRestore(ctx, j.table, j.restore())
}

func (e inDatabase) auditUnder(ctx context.Context, c config) error {
	process, client := e.job(c)
	_, err := process.Audit(ctx, client, events)
	return err
}

func (e inDatabase) eraseUnder(ctx context.Context, c config, r request) error {
	process, client, x := e.erasureJob(c, r)
	return process.ApplyErasure(ctx, client, x)
}

func (e inDatabase) restoreUnder(ctx context.Context, c config) error {
	process, client := e.job(c)
	return process.ApplyRestore(ctx, client, databaseRestore)
}

// wantShown takes what the counted meters read as they end. Each must by then have come through all its steps.
func (w *world) wantShown(work func(context.Context) error, want ...string) {
	w.t.Helper()
	var shown []string
	open := 0
	check.NoError(w.t, work(report.Watch(w.t.Context(), func(m *report.Meter) func() {
		open++
		return func() {
			open--
			p := m.Progress()
			check.Equal(w.t, "public.events", p.Table)
			check.Equal(w.t, p.Work.Total, p.Work.Done, "the work done of "+string(p.Step))
			if p.Rows.Total > 0 {
				shown = append(shown, fmt.Sprintf("%s %s, %s", p.Step, report.Count(p.Periods.Done, "period"), report.Count(p.Rows.Done, "row")))
			}
		}
	})))
	check.Equal(w.t, want, shown)
	check.Equal(w.t, 0, open, "the meters that never ended")
}

func (w *world) runUnder(ctx context.Context) error {
	for _, result := range (runner.Runner{Parallelism: 1, Log: quiet}).Run(ctx, check.Must(w.tasks())) {
		check.Equal(w.t, "", result.Reason)
	}
	return nil
}

func TestEveryKindOfLongWorkShowsItsProgress(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		engine := w.engine.(watchedEngine)
		w.tiers = tierAfter(100, bucket.StandardIA)
		w.now = today.AddDate(-1, 0, 0)
		w.converge()
		w.now = today
		w.wantShown(w.runUnder, "purging 3 periods, 7 rows", "tagging 1 period, 3 rows")
		w.wantShown(func(ctx context.Context) error { return engine.auditUnder(ctx, w.config) }, "verifying 3 periods, 7 rows")
		w.wantShown(func(ctx context.Context) error { return engine.eraseUnder(ctx, w.config, erasing("person", bob)) },
			"searching 3 periods, 7 rows", "rewriting 1 period, 3 rows")

		w.convergeQueue()
		w.request(ann)
		w.wantShown(w.runUnder, "searching 3 periods, 6 rows", "rewriting 3 periods, 6 rows")

		w.now = today.AddDate(-1, 0, 0)
		w.convergeTTL(keepFor("events", 1, "id > 2"))
		w.now = today
		// A TTL searches twice: once to plan, and once to apply.
		w.wantShown(w.runUnder, "searching 3 periods, 3 rows", "searching 3 periods, 3 rows", "deleting 1 period, 1 row", "rewriting 1 period, 1 row")
		w.wantShown(func(ctx context.Context) error { return engine.restoreUnder(ctx, w.config) }, "restoring 2 periods, 2 rows")
	})
}
