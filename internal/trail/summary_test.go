package trail_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/trail"
)

func TestYearsOfChunksAreSummedByDayAndOnlyTheNewestDaysAreKept(t *testing.T) {
	const days, chunks = 3000, 4
	first := time.Date(2020, time.January, 1, 3, 0, 0, 0, time.UTC)
	var summary trail.Summary
	for _, i := range rand.Perm(days * chunks) {
		at := first.AddDate(0, 0, i/chunks).Add(time.Duration(i%chunks) * time.Minute)
		event := trail.Purged(events, []period.Period{period.Of(period.Day, at.AddDate(-1, 0, 0))}, 100, nil)
		event.At = at
		summary.Add(event)
	}

	entries := summary.Entries()
	check.Equal(t, trail.MaxEntries, len(entries))
	check.Equal(t, int64((days-trail.MaxEntries)*chunks), summary.Omitted())
	check.Equal(t, []trail.Total{{Table: "public.events", Action: trail.Purge, Place: trail.Hot, Rows: days * chunks * 100}}, summary.Totals())
	for i, entry := range entries {
		day := first.AddDate(0, 0, days-trail.MaxEntries+i)
		check.Equal(t, fmt.Sprint(day, day.Add(3*time.Minute), 400), fmt.Sprint(entry.At, entry.LastAt, entry.Rows))
	}
}

func TestHoldsAreNeverAddedUp(t *testing.T) {
	var summary trail.Summary
	for minute := range 2 {
		summary.Add(trail.Event{At: time.Date(2025, time.May, 1, 0, minute, 0, 0, time.UTC), Action: trail.HoldPlaced, Rows: 5})
	}
	check.Equal(t, 2, len(summary.Entries()))
	check.Equal(t, 0, len(summary.Totals()))
}

func TestPeriodsAreStoredExactlyUpToALimit(t *testing.T) {
	var days []period.Period
	for day := range 1000 {
		days = append(days, period.Of(period.Day, time.Date(2020, time.January, 1+day+day/2, 0, 0, 0, 0, time.UTC)))
	}
	check.Equal(t, "2020-01-01 to 2020-01-02, 2020-01-04", trail.PeriodsOf(days[:3]).String())
	all := trail.PeriodsOf(days)
	check.Equal(t, 400, len(all))
	check.Equal(t, days[len(days)-1].String(), all.Last().String())
	check.Equal(t, all.String(), check.Must(trail.ParsePeriods(all.String())).String())
}
