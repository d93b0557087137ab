// Package memo lets the resources of one plan use each other's reads.
package memo

import (
	"context"
	"sync"
)

// Value keeps one successful read.
type Value[T any] struct {
	// turn is a mutex for which a wait can be given up.
	turn  chan struct{}
	value *T
}

// NewValue gives one that no one has read.
func NewValue[T any]() *Value[T] { return &Value[T]{turn: make(chan struct{}, 1)} }

// Get gives the value, and reads it if no one has. It waits for the read of another only until ctx ends.
func (v *Value[T]) Get(ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	select {
	case v.turn <- struct{}{}:
		defer v.release()
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
	if v.value == nil {
		value, err := read(ctx)
		if err != nil {
			return value, err
		}
		v.value = &value
	}
	return *v.value, nil
}

func (v *Value[T]) release() { <-v.turn }

// Cache keeps a Value for each key. They are never refreshed, so nothing that writes may be given one.
type Cache struct{ values sync.Map }

// Share calls read, unless the cache has a result under this key. With a nil cache it always calls read.
// Callers must not modify the result.
func Share[K comparable, T any](ctx context.Context, cache *Cache, key K, read func(context.Context) (T, error)) (T, error) {
	if cache == nil {
		return read(ctx)
	}
	value, _ := cache.values.LoadOrStore(key, NewValue[T]())
	return value.(*Value[T]).Get(ctx, read)
}

// Fill reads together those keys that no one has asked for yet. Whoever asks meanwhile waits, and then reads for itself
// a key that read has left out. So read must not ask the cache for any of them.
func Fill[K comparable, T any](cache *Cache, keys []K, read func(missing []K) map[K]T) {
	var missing []K
	reserved := map[K]*Value[T]{}
	for _, key := range keys {
		value := NewValue[T]()
		value.turn <- struct{}{}
		defer value.release()
		if _, isAsked := cache.values.LoadOrStore(key, value); !isAsked {
			missing = append(missing, key)
			reserved[key] = value
		}
	}
	for key, found := range read(missing) {
		reserved[key].value = &found
	}
}
