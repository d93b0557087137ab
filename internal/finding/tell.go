package finding

import (
	"context"
	"sync"
)

type listenerKey struct{}

type listener struct {
	sync.Mutex
	notices []Notice
}

// Listen gives a context under which Tell is heard, and a function that lists what has been told.
func Listen(ctx context.Context) (context.Context, func() []Notice) {
	l := &listener{}
	return context.WithValue(ctx, listenerKey{}, l), func() []Notice {
		l.Lock()
		defer l.Unlock()
		return l.notices
	}
}

// Tell passes what an apply has measured or done to the person who started it.
func Tell(ctx context.Context, notice Notice) {
	if l, listening := ctx.Value(listenerKey{}).(*listener); listening {
		l.Lock()
		defer l.Unlock()
		l.notices = append(l.notices, notice)
	}
}
