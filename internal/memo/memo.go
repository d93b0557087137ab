// Package memo lets the resources of one plan use each other's reads.
package memo

import (
	"context"
	"sync"
)

// Value keeps one successful read.
type Value[T any] struct {
	mu    sync.Mutex
	value *T
}

// Get gives the value, and reads it if no one has.
func (v *Value[T]) Get(ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.value == nil {
		value, err := read(ctx)
		if err != nil {
			return value, err
		}
		v.value = &value
	}
	return *v.value, nil
}

// Scope keeps a Value for each key. They are never refreshed, so nothing that writes may carry it in its context.
type Scope struct{ values sync.Map }

type scopeKey struct{}

// In gives a context whose reads are shared.
func (s *Scope) In(ctx context.Context) context.Context { return context.WithValue(ctx, scopeKey{}, s) }

// Unshared gives a context whose reads are its own.
func Unshared(ctx context.Context) context.Context { return context.WithValue(ctx, scopeKey{}, nil) }

// IsSharing reports whether a context's reads are shared.
func IsSharing(ctx context.Context) bool { return ctx.Value(scopeKey{}) != nil }

// Share calls read, unless the context shares reads and one with this key has succeeded. Callers must not modify the result.
func Share[K comparable, T any](ctx context.Context, key K, read func(context.Context) (T, error)) (T, error) {
	s, sharing := ctx.Value(scopeKey{}).(*Scope)
	if !sharing {
		return read(ctx)
	}
	value, _ := s.values.LoadOrStore(key, new(Value[T]))
	return value.(*Value[T]).Get(ctx, read)
}
