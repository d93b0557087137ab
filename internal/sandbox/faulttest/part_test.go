package faulttest

import (
	"fmt"
	"slices"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func TestThePartsOfASweepHaveEachFaultOnce(t *testing.T) {
	var all []*Trial
	for range 23 {
		all = append(all, &Trial{})
	}
	for _, parts := range []int{1, 4, 30} {
		var taken []*Trial
		for n := range parts {
			taken = append(taken, take(check.Must(parsePart(fmt.Sprintf("%d/%d", n+1, parts))), all)...)
		}
		check.Equal(t, true, slices.Equal(all, taken), fmt.Sprint("whether ", parts, " parts are the whole"))
	}
	for _, text := range []string{"0/2", "3/2", "2"} {
		if _, err := parsePart(text); err == nil {
			t.Errorf("%q passed for a part", text)
		}
	}
}
