package archive_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

const newYork = "America/New_York"

// timedRows is a time column, and its values by the day that they lie in.
type timedRows struct {
	columnType string
	format     period.TimeFormat
	zone       string
	days       map[string][]string
	// unplaced values belong to no day.
	unplaced []string
}

var notTimes = []string{
	"'2024-02-31'", "'2025-02-29T10:00:00Z'", "'n/a'", "''", "'2025-03-09T24:00:00'", "'2025-03-09T10:00+99:00'", "'2025-03-09T'", "'2025-03-09 10:00 or so'",
	"'03/09/2025'", "'0000-00-00 00:00:00'", "'9999-12-31T23:59:59-14:00'", "'today'",
}

// In New York, 9 March 2025 begins at 05:00 UTC and has 23 hours.
var timedTables = map[string]timedRows{
	"text in a zone": {"VARCHAR(40)", period.ISO8601, newYork, map[string][]string{
		"2024-02-29": {"'2024-02-29'"},
		"2025-03-08": {"'2025-03-09T04:59:59.999999999Z'", "'2025-03-09 10:29+05:30'", "'2025-03-09 04:59:59'", "'2025-03-09T18:59:59+14'"},
		"2025-03-09": {"'2025-03-09'", "'2025-03-09t05:00:00,5z'", "'2025-03-09T01:30:00-0330'", "'2025-03-09 23:59:59 -0400'", "'2025-03-08T17:00:00-12:00'"},
		"2025-03-10": {"'2025-03-10T04:00:00Z'"},
	}, notTimes},
	"padded text": {"CHAR(40)", period.ISO8601, "", map[string][]string{
		"2025-03-08": {"'2025-03-08'", "'2025-03-09T00:59:59+01:00'"},
		"2025-03-09": {"'2025-03-09 00:00:00'", "'2025-03-08T23:30-00:30'"},
	}, notTimes},
	"Julian days": {"INTEGER", period.JulianDay, newYork, map[string][]string{
		"2000-01-01": {"2451545"}, "2025-03-09": {"2460744", "2460744"},
	}, []string{"0", "-1", "2147483647"}},
	"numbers of dates": {"INTEGER", period.YearMonthDay, newYork, map[string][]string{
		"2024-12-31": {"20241231", "20241301", "20250000", "20250100"}, "2025-02-28": {"20250228", "20250231", "20250300"}, "2025-03-01": {"20250301"},
	}, []string{"0", "99991231"}},
	"seconds": {"INTEGER", period.EpochSeconds, "", map[string][]string{
		"2025-03-08": {"1741478399"}, "2025-03-09": {"1741478400"},
	}, []string{"0", "-1"}},
	"nanoseconds": {"BIGINT", period.EpochNanoseconds, newYork, map[string][]string{
		"2025-03-08": {"1741496399999999999"}, "2025-03-09": {"1741496400000000000", "1741579199999999999"}, "2025-03-10": {"1741579200000000000"},
	}, []string{"0", "9223372036854775807"}},
	"timestamps": {"TIMESTAMP", "", newYork, map[string][]string{
		"2025-03-08": {"'2025-03-09 04:59:59.999999'"}, "2025-03-09": {"'2025-03-09 05:00'", "'2025-03-10 03:59:59'"}, "2025-03-10": {"'2025-03-10 04:00'"},
	}, []string{"'0001-01-01'"}},
	"dates": {"DATE", "", newYork, map[string][]string{"2025-03-09": {"'2025-03-09'"}}, []string{"'9999-12-31'"}},
}

// loadTimed gives the ids of the rows that belong to no day, and of all rows.
func (w *world) loadTimed(table timedRows) (unplaced, all []string) {
	values := append([]string{"NULL"}, table.unplaced...)
	for _, day := range slices.Sorted(maps.Keys(table.days)) {
		values = append(values, table.days[day]...)
	}
	var rows []string
	for i, value := range values {
		all = append(all, strconv.Itoa(i))
		rows = append(rows, fmt.Sprintf("(%d, %s)", i, value))
	}
	w.reload("CREATE TABLE events (id INTEGER, happened_at "+table.columnType+")", strings.Join(rows, ", "))
	w.timeFormat = table.format
	w.zone = table.zone
	return all[:1+len(table.unplaced)], all
}

// Each plan is made on the day on which one more day is due.
func TestEachTimeFormatPlacesItsRows(t *testing.T) {
	forEachEngine(t, func(w *world) {
		for name, table := range timedTables {
			w.loadTimed(table)
			var due []period.Period
			var rows int
			for _, day := range slices.Sorted(maps.Keys(table.days)) {
				start := check.Must(time.Parse(time.DateOnly, day))
				due = append(due, rds.DayOf(start))
				rows += len(table.days[day])
				w.now = start.AddDate(0, 0, hotFor.Days+1).Add(12 * time.Hour)
				w.t.Log(name, day)
				check.Contains(w.t, w.plan().Preview, "will move "+report.Count(rows, "row"), "Periods: "+report.Span(due)+".")
			}
			w.now = today
			check.Contains(w.t, w.plan().Warnings, "keeps 1 row with no time hot", "keeps "+report.Count(len(table.unplaced), "row")+" with an implausible time hot")
		}
	})
}

func TestTimedRowsAreArchivedAndRestored(t *testing.T) {
	t.Parallel()
	for name, key := range map[string][]sqlname.Identifier{"text in a zone": byID, "Julian days": nil, "nanoseconds": nil} {
		t.Run(name, func(t *testing.T) {
			forEachEngine(t, func(w *world) {
				table := timedTables[name]
				unplaced, all := w.loadTimed(table)
				w.key = key
				w.converge()
				w.wantHot(unplaced...)
				w.wantServed(all...)
				check.Equal(w.t, 0, w.audit().Differences(), "the differences")
				check.Contains(w.t, string(w.ReadObject(folder+archive.MarkerName)), `"format_version":2`)

				check.NoError(w.t, w.life().applyRestore(w.config))
				check.Equal(w.t, nil, w.run(), "the failed tasks")
				w.wantServed(all...)
				beforeTheRestore := len(table.days["2024-02-29"]) + len(table.days["2000-01-01"])
				check.Equal(w.t, len(all)-beforeTheRestore, len(w.engine.hot()), "the hot rows")
			})
		})
	}
}

func TestTheFormatAndTheZoneAreFixedOnceRowsAreArchived(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.reload("CREATE TABLE events (id INTEGER, happened_at BIGINT)", "(1, 1741496400)")
		w.timeFormat = period.EpochMilliseconds
		check.Contains(w.t, w.plan().Problems, `set time_format = "epoch_seconds"`)
		w.timeFormat = period.EpochSeconds
		w.zone = newYork
		w.converge()

		w.zone = ""
		check.Error(w.t, w.apply(), "time_zone cannot change", newYork)
		w.zone = newYork
		w.timeFormat = period.EpochMicroseconds
		_, err := w.engine.plan(w.config)
		check.Error(w.t, err, "time_format cannot change", "epoch_seconds")
	})
}

func TestADayIsNotDueBeforeItIsOldEnoughInItsZone(t *testing.T) {
	forEachEngine(t, func(w *world) {
		// It is still 14 June in New York, where these rows are of 15 May, 16 May, 30 May and 31 May.
		w.now = time.Date(2025, time.June, 15, 1, 0, 0, 0, time.UTC)
		w.reload(createEvents, "(1, '2025-05-16 03:00'), (2, '2025-05-16 05:00'), (3, '2025-05-31 03:00'), (4, '2025-05-31 05:00')")
		w.zone = newYork
		w.tiers = expireAfter(29)
		w.converge()
		w.wantHot("4")
		w.wantServed("2", "3", "4")

		w.now = w.now.AddDate(0, 0, 1)
		check.Equal(w.t, nil, w.run(), "the failed tasks")
		w.wantHot()
		w.wantServed("3", "4")
	})
}
