package status

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/report"
)

// Queue is an erasure queue that a report can cover.
type Queue struct {
	queue.Rule
	Open queue.Opener `json:"-"`
}

// QueueStatus is how far one queue has got.
type QueueStatus struct {
	ID string `json:"id"`
	queue.Status
	rule queue.Rule
}

// WithQueues gives each request table its queues, and adds those that have nothing else. The tables that a queue lists say so.
func WithQueues(subjects []Subject, queues []Queue) []Subject {
	for _, q := range queues {
		var requests int
		subjects, requests = findOrAdd(subjects, q.Requests.String())
		subjects[requests].Queues = append(subjects[requests].Queues, q)
		for i, s := range subjects {
			if !q.Suspended && slices.ContainsFunc(q.Tables, func(l queue.Listed) bool { return l.Table.String() == s.Table }) {
				subjects[i].ErasedFor = append(subjects[i].ErasedFor, q.Requests.String())
			}
		}
	}
	return subjects
}

func (t *Table) readQueues(ctx context.Context) {
	for _, q := range t.Queues {
		if q.Suspended {
			t.Notes = append(t.Notes, "the erasure queue is suspended, so its requests wait")
			continue
		}
		found := QueueStatus{ID: q.ID(), rule: q.Rule}
		err := q.Open(ctx, func(p queue.Pass) (err error) {
			found.Status, err = p.Status(ctx)
			return err
		})
		if err != nil {
			t.IsUnread = t.IsUnread || !queue.NeedsRepair(err)
			t.Problems = append(t.Problems, err.Error())
			continue
		}
		t.Problems = append(t.Problems, found.Problems...)
		if found.IsOverdue {
			t.Overdue = append(t.Overdue, fmt.Sprintf("the erasure queue has work that is older than %s, or has not run for that long", q.CompleteWithin))
		}
		t.Requests = append(t.Requests, found)
	}
}

func (q QueueStatus) isBlocked() bool { return len(q.Blockers) > 0 }

func (q QueueStatus) isWaiting() bool { return q.Waiting > 0 || len(q.Work)+len(q.Waits) > 0 }

func (q QueueStatus) findings() []string {
	lines := []string{fmt.Sprintf("Subjects by %s: %s complete, %s waiting and %s blocked.",
		q.rule.SubjectColumn, humanize.Comma(q.Complete), humanize.Comma(q.Waiting), humanize.Comma(q.Blocked))}
	if q.Ignored > 0 {
		lines = append(lines, fmt.Sprintf("The queue ignores %s with a subject that is NULL, blank or too long.", report.Count(q.Ignored, "request")))
	}
	add := func(label string, sentences []string) {
		for _, sentence := range sentences {
			lines = append(lines, label+sentence+".")
		}
	}
	add("Blocked: ", q.Blockers)
	add("Waiting: the queue ", q.Waits)
	add("Waiting: the next run will ", q.Work)
	return lines
}

func (t Table) queueRules() []string {
	sentences := lists.Map(t.Queues, Queue.Sentence)
	if len(t.ErasedFor) == 0 {
		return sentences
	}
	return append(sentences, fmt.Sprintf("The subjects in %s are erased from it, as the entry of that table reports.", report.Brief(t.ErasedFor)))
}
