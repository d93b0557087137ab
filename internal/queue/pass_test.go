package queue_test

import (
	"context"
	"testing"
	"time"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/sandbox/check"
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
