package archive_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/trail"
)

func (w *world) readTrail(ctx context.Context, q trail.Query, receive func(trail.Event)) error {
	if e, isDatabase := w.engine.(inDatabase); isDatabase {
		process, client := e.job(w.config)
		return process.ReadTrail(ctx, client, q, receive)
	}
	return w.engine.(inWarehouse).job(w.config).ReadTrail(ctx, q, receive)
}

// trail gives the stored events, oldest first.
func (w *world) trail() []trail.Event {
	w.t.Helper()
	var all []trail.Event
	check.NoError(w.t, w.readTrail(w.t.Context(), trail.Query{}, func(e trail.Event) { all = append(all, e) }))
	slices.SortStableFunc(all, func(a, b trail.Event) int { return a.At.Compare(b.At) })
	return all
}

func (w *world) rowsOf(action trail.Action) (rows int64) {
	w.t.Helper()
	for _, event := range w.eventsOf(action) {
		rows += event.Rows
	}
	return rows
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

func withoutPeriods(e trail.Entry) string {
	sentence, _, _ := strings.Cut(e.Sentence(), " of 2")
	return sentence
}
