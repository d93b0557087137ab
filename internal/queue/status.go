package queue

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// Status is how far a queue has got.
type Status struct {
	// Complete, Blocked and Waiting count its subjects, each once.
	Complete int64 `json:"complete"`
	Blocked  int64 `json:"blocked"`
	Waiting  int64 `json:"waiting"`
	// Ignored counts the requests that name no subject.
	Ignored int64 `json:"ignored"`
	// IsOverdue is set if a subject has waited for longer than complete_within, or may have.
	IsOverdue bool `json:"overdue"`
	// Work is what the next run will do, Blockers what someone must clear, and Waits what will pass by itself.
	Work     []string `json:"work,omitempty"`
	Blockers []string `json:"blockers,omitempty"`
	Waits    []string `json:"waits,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

// Status reads no archived row.
func (p Pass) Status(ctx context.Context) (Status, error) {
	o, err := p.look(ctx, archive.SearchNothing)
	if err != nil {
		return Status{}, err
	}
	lastPass, err := readNote[event](o.notes, passNote)
	if err != nil {
		return Status{}, err
	}
	var f report.Report
	o.describe(&f)
	summaryOf := func(n report.Notice) string { return n.Summary }
	s := Status{Complete: o.Complete, Ignored: o.Ignored, Work: f.Pending, Problems: lists.Map(o.faults, error.Error)}
	if !o.frozen.isDue || !o.frozen.isWanted() {
		s.Waits = lists.Map(o.frozen.waits(), summaryOf)
	}
	s.Blockers = lists.Map(o.blockers(), summaryOf)
	s.Blocked, err = p.countBlocked(ctx, o)
	s.Waiting = o.New + o.Open - s.Blocked
	// Nothing records when a request or a row arrived, only that it was after the last pass.
	deadline := p.Rule.CompleteWithin.Before(p.Now)
	s.IsOverdue = o.Open > 0 && o.OldestOpen.Before(deadline) || len(s.Work) > 0 && lastPass.At.Before(deadline)
	return s, err
}

func (p Pass) countBlocked(ctx context.Context, o outlook) (int64, error) {
	if o.Open == 0 {
		return 0, nil
	}
	blocksAll := func(w work) bool {
		return w.lockedFiles > 0 || w.archived != nil && len(w.archived.unfit)+len(w.archived.damaged) > 0
	}
	if len(o.faults) > 0 || slices.ContainsFunc(o.tables, blocksAll) {
		return o.Open, nil
	}
	if len(blockersOf(o.tables)) == 0 {
		return 0, nil
	}
	tally, err := p.Progress.Tally(ctx, completionOf(o.tables, o.Highest))
	return min(tally.Kept, o.Open), err
}
