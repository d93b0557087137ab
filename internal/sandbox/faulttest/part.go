package faulttest

import (
	"fmt"
	"os"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

// part is one of some equal shares of a sweep's faults. All the parts together are the whole sweep.
type part struct{ number, of int }

func parsePart(text string) (part, error) {
	if text == "" {
		return part{1, 1}, nil
	}
	var p part
	if _, err := fmt.Sscanf(text, "%d/%d", &p.number, &p.of); err != nil || p.number < 1 || p.number > p.of {
		return part{}, fmt.Errorf("PART is %q, and must be like 2/10", text)
	}
	return p, nil
}

// Part gives the share of a sweep's cases that the soak's PART asks for.
func Part[T any](t *testing.T, all []T) []T {
	p, err := parsePart(os.Getenv("RETENTION_SOAK_PART"))
	check.NoError(t, err)
	return take(p, all)
}

func take[T any](p part, all []T) []T {
	return all[len(all)*(p.number-1)/p.of : len(all)*p.number/p.of]
}
