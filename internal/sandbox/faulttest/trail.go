package faulttest

import (
	"fmt"
	"maps"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/trail"
)

// WantTrail wants the audit trail to have each effect once, as it has with no fault. It is for the end of a trial.
// Work may be cut into other transactions after a fault, so it compares the rows of each action, and counts only the events that move none.
func (r *Trial) WantTrail(t *testing.T, read trail.Reader) {
	t.Helper()
	sums := map[string]int64{}
	check.NoError(t, read(t.Context(), trail.Query{}, func(e trail.Event) {
		what := fmt.Sprint(e.Table, " ", e.Action, " ", e.Place)
		if e.Action.MovesRows() {
			sums[what] += e.Rows
		} else {
			sums[what]++
		}
	}))
	if r.At == "" {
		maps.Copy(r.rehearsed, sums)
	}
	check.Equal(t, r.rehearsed, sums, "the audit trail")
}
