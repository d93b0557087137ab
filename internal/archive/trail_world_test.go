package archive_test

import (
	"fmt"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/trail"
)

// trail gives the stored events, oldest first.
func (w *world) trail() []trail.Event {
	w.t.Helper()
	var all []trail.Event
	receive := func(e trail.Event) { all = append(all, e) }
	switch e := w.engine.(type) {
	case inWarehouse:
		check.NoError(w.t, e.job(w.config).ReadTrail(w.t.Context(), trail.Query{}, receive))
	case inDatabase:
		process, client := e.job(w.config)
		check.NoError(w.t, process.ReadTrail(w.t.Context(), client, trail.Query{}, receive))
	}
	slices.SortStableFunc(all, func(a, b trail.Event) int { return a.At.Compare(b.At) })
	return all
}

// wantTrail compares the sums of the trail, as in "public.events purge hot 3", since the engines cut their work differently.
func (w *world) wantTrail(want ...string) {
	w.t.Helper()
	var summary trail.Summary
	var got []string
	for _, event := range w.trail() {
		summary.Add(event)
	}
	for _, total := range summary.Totals() {
		got = append(got, fmt.Sprint(total.Table, " ", total.Action, " ", total.Place, " ", total.Rows))
	}
	check.SameItems(w.t, want, got, "the sums of the audit trail")
}

func (w *world) eventsOf(action trail.Action) []trail.Event {
	w.t.Helper()
	return lists.Filter(w.trail(), func(e trail.Event) bool { return e.Action == action })
}
