// Package lists has the operations on slices that the standard library lacks. None changes its argument.
package lists

import "slices"

// Map converts each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// TryMap converts each item, and stops at the first error.
func TryMap[T, U any](items []T, convert func(T) (U, error)) ([]U, error) {
	converted := make([]U, len(items))
	for i, item := range items {
		var err error
		converted[i], err = convert(item)
		if err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// Filter gives the items that pass a test.
func Filter[T any](items []T, passes func(T) bool) []T {
	return Reject(items, func(item T) bool { return !passes(item) })
}

// Reject gives the items that do not.
func Reject[T any](items []T, passes func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), passes)
}

// Find gives the first item that passes a test, or the zero value.
func Find[T any](items []T, passes func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, passes); i >= 0 {
		return items[i], true
	}
	return item, false
}

// Without gives the items that are not among the others.
func Without[T comparable](items, others []T) []T {
	return Reject(items, func(item T) bool { return slices.Contains(others, item) })
}
