package report

import (
	"context"
	"slices"
	"sync"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// Step is what long work is doing. Its value is both shown and logged.
type Step string

// The steps of long work.
const (
	Counting   Step = "counting"
	Copying    Step = "copying"
	Verifying  Step = "verifying"
	Purging    Step = "purging"
	Vacuuming  Step = "vacuuming"
	Tagging    Step = "tagging"
	Restoring  Step = "restoring"
	Searching  Step = "searching"
	Deleting   Step = "deleting"
	Rewriting  Step = "rewriting"
	Compacting Step = "compacting"
	Loading    Step = "loading"
	Collecting Step = "collecting"

	DeletingFiles      Step = "deleting old files"
	WaitingForRun      Step = "waiting for another run"
	WaitingForReplicas Step = "waiting for replicas"
)

// Stage is a step, and how many rows of each period must pass through it.
type Stage struct {
	Step Step
	Rows map[period.Period]int64
}

// Ratio is a part of a whole.
type Ratio struct{ Done, Total int64 }

// Progress is how far the work on one table has come.
type Progress struct {
	Table string
	Step  Step
	// Grain, Periods and Rows are those of the step. They are zero for a step that cannot be counted.
	Grain         period.Grain
	Periods, Rows Ratio
	// Work adds up the rows of all the steps.
	Work    Ratio
	Elapsed time.Duration
	// Left is an estimate for all the steps, or zero if there is none.
	Left time.Duration
}

// Meter measures one piece of long work. The engine moves it, and a front end reads it whenever it likes.
type Meter struct {
	table string
	began time.Time

	mu       sync.Mutex
	stages   []*countedStage
	current  *countedStage
	advanced time.Time
}

type countedStage struct {
	step          Step
	grain         period.Grain
	remaining     map[period.Period]int64
	periods, rows Ratio
}

func newCountedStage(stage Stage) *countedStage {
	counted := &countedStage{step: stage.Step, remaining: map[period.Period]int64{}}
	for p, rows := range stage.Rows {
		if rows <= 0 {
			continue
		}
		counted.grain = p.Grain()
		counted.remaining[p] = rows
		counted.periods.Total++
		counted.rows.Total += rows
	}
	return counted
}

// Watcher is given each meter as its work begins. The function that it returns is called when that work ends.
type Watcher func(*Meter) (end func())

type (
	watcherKey struct{}
	meterKey   struct{}
)

// Watch gives a context under which long work is shown to a watcher.
func Watch(ctx context.Context, watcher Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, watcher)
}

// Track starts a meter, which Begin, Advance and Complete move under the context that it gives. Work that has no rows is not shown.
func Track(ctx context.Context, table string, stages ...Stage) (_ context.Context, end func()) {
	counted := lists.Filter(lists.Map(stages, newCountedStage), func(s *countedStage) bool { return s.rows.Total > 0 })
	m := &Meter{table: table, began: time.Now(), stages: counted}
	ctx = context.WithValue(ctx, meterKey{}, m)
	if len(counted) == 0 {
		return ctx, func() {}
	}
	m.current = counted[0]
	return ctx, m.show(ctx)
}

// Busy shows a step that cannot be counted, such as a single statement or a wait.
func Busy(ctx context.Context, table string, step Step) (end func()) {
	m := &Meter{table: table, began: time.Now(), current: &countedStage{step: step}}
	return m.show(ctx)
}

func (m *Meter) show(ctx context.Context) (end func()) {
	watcher, isWatched := ctx.Value(watcherKey{}).(Watcher)
	if !isWatched {
		return func() {}
	}
	return watcher(m)
}

// Begin makes a step the one that is shown.
func Begin(ctx context.Context, step Step) {
	changeStage(ctx, step, func(m *Meter, stage *countedStage) { m.current = stage })
}

// Advance counts rows that have passed a step. A period never counts more than it was said to have, however often it is tried.
func Advance(ctx context.Context, step Step, p period.Period, rows int64) {
	changeStage(ctx, step, func(m *Meter, stage *countedStage) { m.advance(stage, p, rows) })
}

// Complete counts the rest of some periods as having passed a step.
func Complete(ctx context.Context, step Step, periods ...period.Period) {
	changeStage(ctx, step, func(m *Meter, stage *countedStage) {
		for _, p := range periods {
			m.advance(stage, p, stage.remaining[p])
		}
	})
}

// changeStage does nothing if the innermost meter lacks the step, so shared code need not know on whose behalf it runs.
func changeStage(ctx context.Context, step Step, change func(*Meter, *countedStage)) {
	m, isTracked := ctx.Value(meterKey{}).(*Meter)
	if !isTracked {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if stage, found := lists.Find(m.stages, func(s *countedStage) bool { return s.step == step }); found {
		change(m, stage)
	}
}

func (m *Meter) advance(stage *countedStage, p period.Period, rows int64) {
	rows = min(rows, stage.remaining[p])
	if rows <= 0 {
		return
	}
	m.advanced = time.Now()
	stage.rows.Done += rows
	stage.remaining[p] -= rows
	if stage.remaining[p] == 0 {
		stage.periods.Done++
	}
}

// Progress reads the meter.
func (m *Meter) Progress() Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := Progress{Table: m.table, Step: m.current.step, Grain: m.current.grain, Periods: m.current.periods, Rows: m.current.rows, Elapsed: time.Since(m.began)}
	for _, stage := range m.stages {
		p.Work.Done += stage.rows.Done
		p.Work.Total += stage.rows.Total
	}
	if p.Work.Done > 0 {
		// The pace is that up to the last advance, so the estimate counts down during a long statement. Once it has run out, there is none.
		whole := float64(m.advanced.Sub(m.began)) * float64(p.Work.Total) / float64(p.Work.Done)
		p.Left = max(0, time.Duration(whole)-p.Elapsed)
	}
	return p
}

// Sample watches the work under a context, and at each interval shows all that is under way, oldest first. Nothing is shown after stop.
func Sample(ctx context.Context, interval time.Duration, show func(Progress)) (_ context.Context, stop func()) {
	var active meterSet
	stopped := make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				for _, m := range active.list() {
					show(m.Progress())
				}
			}
		}
	})
	return Watch(ctx, active.add), func() {
		close(stopped)
		sampling.Wait()
	}
}

type meterSet struct {
	mu     sync.Mutex
	meters []*Meter
}

func (s *meterSet) add(m *Meter) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meters = append(s.meters, m)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.meters = slices.DeleteFunc(s.meters, func(other *Meter) bool { return other == m })
	}
}

func (s *meterSet) list() []*Meter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.meters)
}
