// Package scoped holds hooks and switches that parallel tests add and remove without disturbing each other.
package scoped

import (
	"slices"
	"sync"
)

// Set keeps values by scope, in the order they were added. Its zero value is empty and ready.
type Set[T any] struct {
	mu     sync.Mutex
	values map[string][]*entry[T]
}

// The scope gives an entry a size, and so an address of its own, even when T is empty.
type entry[T any] struct {
	scope string
	value T
}

func (s *Set[T]) Add(scope string, value T) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string][]*entry[T]{}
	}
	added := &entry[T]{scope, value}
	s.values[scope] = append(s.values[scope], added)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.values[added.scope] = slices.DeleteFunc(s.values[added.scope], func(e *entry[T]) bool { return e == added })
	}
}

// In returns a copy, so a hook may block, or remove itself, while it runs.
func (s *Set[T]) In(scope string) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	var values []T
	for _, e := range s.values[scope] {
		values = append(values, e.value)
	}
	return values
}

// Switch is on for a scope while anyone holds it on.
type Switch struct{ holders Set[struct{}] }

func (s *Switch) TurnOn(scope string) (turnOff func()) { return s.holders.Add(scope, struct{}{}) }

func (s *Switch) IsOn(scope string) bool { return len(s.holders.In(scope)) > 0 }
