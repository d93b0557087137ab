// Package check has the assertions of every test. Each one stops the test when it fails.
package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// NoError wants a nil error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must gives the value of a call that sets a test up, and panics if the call failed.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Error wants an error whose text has every fragment.
func Error(t testing.TB, err error, fragments ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", fragments)
	}
	Contains(t, err.Error(), fragments...)
}

// Contains wants every fragment in the printed value.
func Contains[T any](t testing.TB, value T, fragments ...string) {
	t.Helper()
	text := fmt.Sprint(value)
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			t.Fatalf("%q is missing from:\n%s", fragment, text)
		}
	}
}

// Equal wants equal values, and takes an empty slice or map for nil. The label says what they are.
func Equal[T any](t testing.TB, want, got T, label ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", strings.Join(label, " "), diff)
	}
}

// SameItems is Equal in any order.
func SameItems(t testing.TB, want, got []string, label ...string) {
	t.Helper()
	Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)), label...)
}

// ErrorIs fails the test unless an error matches a sentinel.
func ErrorIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}
