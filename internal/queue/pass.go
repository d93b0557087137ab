package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Pass is one plan or apply of a queue.
type Pass struct {
	Rule     Rule
	Site     Site
	Progress Progress
	Now      time.Time
}

// Bound is how far a plan has seen. An apply erases no other subjects.
type Bound struct {
	LastBatch   Batch
	NewSubjects int64
}

// state is what a pass reads before it opens any table.
type state struct {
	Census
	notes     notes
	lastBatch Batch
}

func (p Pass) readState(ctx context.Context) (state, error) {
	census, err := p.Progress.Census(ctx)
	if err != nil {
		return state{}, err
	}
	bodies, last, err := p.Progress.Notes(ctx)
	if err != nil {
		return state{}, err
	}
	s := state{Census: census, notes: notes{progress: p.Progress, bodies: map[string]string{}}, lastBatch: max(last, census.Highest)}
	maps.Copy(s.notes.bodies, bodies)
	return s, nil
}

// ReadBound gives the bound of a plan that is made now.
func (p Pass) ReadBound(ctx context.Context) (Bound, error) {
	s, err := p.readState(ctx)
	return Bound{LastBatch: s.lastBatch, NewSubjects: s.New}, err
}

func (p Pass) checkSize(c Census) error {
	if c.New <= p.Rule.MaxSubjects {
		return nil
	}
	return report.Problemf("Refusing to erase anything: %s has %s, and max_subjects is %s. Check that table and, if they all asked to be erased, set max_subjects = %d.",
		p.Rule.Requests, report.Count(c.New, "new subject"), humanize.Comma(p.Rule.MaxSubjects), c.New)
}

// order gives the tables, children first, and what refers to each.
func (p Pass) order(ctx context.Context) ([]Listed, map[sqlname.Relation][]sqlname.Relation, error) {
	links, err := p.Site.Links(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := p.Rule.checkFamilies(links); err != nil {
		return nil, nil, err
	}
	referrers := map[sqlname.Relation][]sqlname.Relation{}
	for _, name := range p.Rule.Names() {
		byKey, err := p.Site.Referrers(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		referrers[name] = slices.Concat(byKey, links.Children(name))
	}
	return childrenFirst(p.Rule.Tables, referrers), referrers, nil
}

// Apply is Run for the subjects that a plan has counted.
func (p Pass) Apply(ctx context.Context, planned Bound) error {
	s, err := p.readState(ctx)
	if err != nil {
		return err
	}
	return p.apply(ctx, s, planned)
}

// Run admits the new requests, and erases every row that it can reach.
// It returns report.Incomplete while a request is not complete.
func (p Pass) Run(ctx context.Context) error {
	s, err := p.readState(ctx)
	if err != nil {
		return err
	}
	return p.apply(ctx, s, Bound{LastBatch: s.lastBatch, NewSubjects: p.Rule.MaxSubjects})
}

func (p Pass) apply(ctx context.Context, s state, planned Bound) error {
	if s.Withdrawn > 0 {
		if err := p.Progress.Forget(ctx); err != nil {
			return err
		}
	}
	if err := p.checkSize(s.Census); err != nil {
		return err
	}
	tables, _, err := p.order(ctx)
	if err != nil {
		return err
	}
	if err := p.prepare(ctx, s); err != nil {
		return err
	}
	through, err := p.admit(ctx, s, planned)
	if err != nil {
		return err
	}
	var left []work
	if through > 0 {
		left, err = p.eraseAndSettle(ctx, tables, through, s.notes)
		if err != nil {
			return err
		}
	}
	if tookAll := s.New == 0 || through > s.lastBatch; tookAll {
		if err := p.notePass(ctx, s.notes); err != nil {
			return err
		}
	}
	return p.outcome(ctx, left, through, s.notes)
}

// prepare makes the queue's tables with its first apply, so that they belong to that user, and can be granted before any request comes.
func (p Pass) prepare(ctx context.Context, s state) error {
	hasBegun := s.notes.bodies[passNote] != ""
	if hasBegun && s.New == 0 {
		return nil
	}
	if err := p.Progress.Create(ctx); err != nil || hasBegun {
		return err
	}
	return p.notePass(ctx, s.notes)
}

func (p Pass) notePass(ctx context.Context, stored notes) error {
	return writeNote(ctx, stored, passNote, event{At: p.Now.UTC()})
}

// admit gives the last batch that the pass may erase. The new subjects wait if they cannot be those that the plan counted.
func (p Pass) admit(ctx context.Context, s state, planned Bound) (Batch, error) {
	seen := min(s.Highest, planned.LastBatch)
	if s.New == 0 || s.New > planned.NewSubjects || s.lastBatch != planned.LastBatch {
		return seen, nil
	}
	err := p.Progress.Admit(ctx, s.lastBatch+1, min(planned.NewSubjects, p.Rule.MaxSubjects), p.Now)
	if errors.Is(err, ErrRequestsChanged) {
		return seen, nil
	}
	return s.lastBatch + 1, err
}

func (p Pass) eraseAndSettle(ctx context.Context, tables []Listed, through Batch, stored notes) ([]work, error) {
	ctx = trail.WithCause(ctx, trail.Erasure, p.Rule.Reference)
	var left []work
	var failed failures
	for _, table := range tables {
		w, err := p.eraseFrom(ctx, table, through, stored)
		switch {
		case err == nil:
			left = append(left, w)
		case NeedsRepair(err):
			failed = append(failed, err)
		default:
			failed = append(failed, fmt.Errorf("erasing from %s: %w", table.Table, err))
		}
		if endsPass(ctx, err) {
			return nil, failed
		}
	}
	if err := p.retrieve(ctx, left, stored); err != nil {
		failed = append(failed, err)
	}
	if len(failed) > 0 {
		return nil, failed
	}
	if err := p.Progress.Settle(ctx, completionOf(left, through), p.Now); err != nil {
		return nil, fmt.Errorf("recording which requests are complete: %w", err)
	}
	return left, nil
}

// triesPerTable bounds how often withdrawn requests send a pass back to the start of a table.
const triesPerTable = 3

func (p Pass) eraseFrom(ctx context.Context, table Listed, through Batch, stored notes) (w work, err error) {
	for range triesPerTable {
		err = p.Site.Change(ctx, table, Subjects{Through: through}, func(target Target) (err error) {
			w, err = findWork(ctx, table, target, through, stored, archive.SearchAll)
			if err != nil {
				return err
			}
			return erasing{progress: p.Progress, notes: stored, target: target, work: &w}.run(ctx)
		})
		if !errors.Is(err, errWithdrawn) {
			return w, err
		}
		if err := p.Progress.Forget(ctx); err != nil {
			return w, err
		}
	}
	return w, ErrRequestsChanged
}

// outcome is nil only if every request is complete.
func (p Pass) outcome(ctx context.Context, left []work, through Batch, stored notes) error {
	census, err := p.Progress.Census(ctx)
	if err != nil || census.New+census.Open == 0 {
		return err
	}
	frozen, err := p.retrievalOf(left, stored)
	if err != nil {
		return err
	}
	reasons := slices.Concat(blockersOf(left), frozen.waits())
	if census.New > 0 || census.Highest > through || len(reasons) == 0 {
		reasons = append(reasons, report.Notice{Summary: "requests or rows have arrived since they were counted", Detail: "The next apply or run erases them."})
	}
	paragraphs := lists.Map(reasons, func(n report.Notice) string { return "- " + n.Summary + ". " + n.Detail })
	return report.Incomplete(fmt.Sprintf("The erasure of %s is not complete:\n\n%s", report.Count(census.New+census.Open, "subject"), strings.Join(paragraphs, "\n")))
}
