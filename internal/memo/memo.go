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

// Cache keeps a Value for each key. They are never refreshed, so nothing that writes may be given one.
type Cache struct{ values sync.Map }

// Share calls read, unless the cache has a result under this key. With a nil cache it always calls read.
// Callers must not modify the result.
func Share[K comparable, T any](ctx context.Context, cache *Cache, key K, read func(context.Context) (T, error)) (T, error) {
	if cache == nil {
		return read(ctx)
	}
	value, _ := cache.values.LoadOrStore(key, new(Value[T]))
	return value.(*Value[T]).Get(ctx, read)
}

// Fill reads together those keys that no one has asked for yet. Whoever asks meanwhile waits, and then reads for itself
// a key that read has left out. So read must not ask the cache for any of them.
func Fill[K comparable, T any](cache *Cache, keys []K, read func(missing []K) map[K]T) {
	var missing []K
	reserved := map[K]*Value[T]{}
	for _, key := range keys {
		value := new(Value[T])
		value.mu.Lock()
		defer value.mu.Unlock()
		if _, isAsked := cache.values.LoadOrStore(key, value); !isAsked {
			missing = append(missing, key)
			reserved[key] = value
		}
	}
	for key, found := range read(missing) {
		reserved[key].value = &found
	}
}
