package queue_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

type emptySite struct{ queue.Site }

func (emptySite) Links(context.Context) (family.Links, error) { return nil, nil }

// busyRequests gains a subject after each count.
type busyRequests struct {
	queue.Progress
	waiting, admitted int64
}

func (b *busyRequests) Census(context.Context) (queue.Census, error) {
	b.waiting++
	return queue.Census{New: b.waiting - 1}, nil
}

func (b *busyRequests) Admit(_ context.Context, _ queue.Batch, limit int64, _ time.Time) error {
	if b.waiting > limit {
		return queue.ErrRequestsChanged
	}
	b.admitted = b.waiting
	b.waiting = 0
	return nil
}

func (*busyRequests) Notes(context.Context) (map[string]string, queue.Batch, error) {
	return nil, 0, nil
}
func (*busyRequests) Create(context.Context) error                              { return nil }
func (*busyRequests) SetNote(context.Context, string, string) error             { return nil }
func (*busyRequests) Settle(context.Context, queue.Completion, time.Time) error { return nil }

func TestARunTakesOnRequestsThatKeepArrivingUpToMaxSubjects(t *testing.T) {
	for maxSubjects, want := range map[int64]int64{3: 0, 4: 4} {
		requests := &busyRequests{waiting: 3}
		err := queue.Pass{Rule: queue.Rule{MaxSubjects: maxSubjects}, Site: emptySite{}, Progress: requests}.Run(t.Context())
		check.Equal(t, want, requests.admitted, "the admitted subjects")
		check.Equal(t, want > 0, err == nil, "whether the run is complete")
	}
}

// oneOpenRequest has no Settle, so a pass that calls anything complete panics.
type oneOpenRequest struct{ queue.Progress }

func (oneOpenRequest) Census(context.Context) (queue.Census, error) {
	return queue.Census{Open: 1, Highest: 1}, nil
}

func (oneOpenRequest) Notes(context.Context) (map[string]string, queue.Batch, error) {
	return map[string]string{"pass": "{}"}, 1, nil
}

// failingSite fails to open each table with that table's error, and notes the tables that an apply has tried.
type failingSite struct {
	emptySite
	errs  map[sqlname.Identifier]error
	tried []sqlname.Identifier
}

func (*failingSite) Referrers(context.Context, sqlname.Relation) ([]sqlname.Relation, error) {
	return nil, nil
}

func (s *failingSite) Read(_ context.Context, table queue.Listed, _ queue.Subjects, _ func(queue.Target) error) error {
	return s.errs[table.Table.Name]
}

func (s *failingSite) Change(_ context.Context, table queue.Listed, _ queue.Subjects, _ func(queue.Target) error) error {
	s.tried = append(s.tried, table.Table.Name)
	return s.errs[table.Table.Name]
}

func TestARunGoesOnAfterATableThatFails(t *testing.T) {
	broken := errors.New("the disk is full")
	for name, c := range map[string]struct {
		errs    map[sqlname.Identifier]error
		tried   []sqlname.Identifier
		outcome runner.Outcome
		reason  string
	}{
		"an unexpected error": {map[sqlname.Identifier]error{"a": broken}, []sqlname.Identifier{"a", "b"}, runner.Failed, "erasing from app.a: the disk is full"},
		"a wait and an error": {map[sqlname.Identifier]error{"a": queue.ErrRequestsChanged, "b": broken}, []sqlname.Identifier{"a", "b"}, runner.Failed, "the disk is full"},
		"another apply":       {map[sqlname.Identifier]error{"a": ledger.ErrOvertaken}, []sqlname.Identifier{"a", "b"}, runner.GaveWay, "app.a"},
		"new settings":        {map[sqlname.Identifier]error{"a": broken, "b": ledger.ErrRedeclared}, nil, runner.GaveWay, "app.b"},
	} {
		site := &failingSite{errs: c.errs}
		rule := queue.Rule{Tables: []queue.Listed{{Table: sqlname.Relation{Schema: "app", Name: "a"}}, {Table: sqlname.Relation{Schema: "app", Name: "b"}}}}
		open := func(_ context.Context, work func(queue.Pass) error) error {
			return work(queue.Pass{Rule: rule, Site: site, Progress: oneOpenRequest{}})
		}
		tasks := queue.Tasks(rule, runner.Scope{Steps: []runner.Step{runner.Erase}}, open, open)
		result := runner.Runner{Parallelism: 1, Log: slog.New(slog.DiscardHandler)}.Run(t.Context(), tasks[:1])[0]
		check.Equal(t, c.tried, site.tried, name)
		check.Equal(t, c.outcome, result.Outcome, name)
		check.Contains(t, result.Reason, c.reason)
	}
}
