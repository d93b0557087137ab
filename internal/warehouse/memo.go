package warehouse

import (
	"context"
	"sync"
)

// Memo shares one successful read between resources.
type Memo[T any] struct {
	mu    sync.Mutex
	value *T
}

// Get gives the value, and reads it if no one has.
func (m *Memo[T]) Get(ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.value == nil {
		value, err := read(ctx)
		if err != nil {
			return value, err
		}
		m.value = &value
	}
	return *m.value, nil
}
