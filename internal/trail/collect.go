package trail

import (
	"context"
	"sync"
)

type collectorKey struct{}

type collector struct {
	sync.Mutex
	summary Summary
}

// Collect gives a context under which committed events are added up, and a function that lists them.
func Collect(ctx context.Context) (context.Context, func() []Entry) {
	c := &collector{}
	return context.WithValue(ctx, collectorKey{}, c), func() []Entry {
		c.Lock()
		defer c.Unlock()
		return c.summary.Entries()
	}
}

// Notify passes events to whoever collects them, once their transaction is known to have committed.
func Notify(ctx context.Context, committed []Event) {
	c, isCollecting := ctx.Value(collectorKey{}).(*collector)
	if !isCollecting {
		return
	}
	c.Lock()
	defer c.Unlock()
	for _, event := range committed {
		c.summary.Add(event)
	}
}
