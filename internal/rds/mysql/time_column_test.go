package mysql

import (
	"fmt"
	"testing"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestEachTimeHasItsDayOrNone(t *testing.T) {
	t.Parallel()
	const noDay = ""
	newYork := rds.Zone("America/New_York")
	for i, c := range []struct {
		columnType string
		dating     rds.Dating
		days       map[string]string
	}{
		{"DATE", rds.Dating{}, map[string]string{
			"0001-01-01": "0001-01-01", "2020-02-29": "2020-02-29", "2000-02-29": "2000-02-29", "2020-01-31": "2020-01-31", "1900-02-29": noDay,
			"0000-00-00": noDay, "2020-00-15": noDay, "2020-03-00": noDay, "2020-02-31": noDay, "2020-04-31": noDay, "9999-12-31": noDay,
		}},
		{"DATETIME(6)", rds.Dating{TimeZone: newYork}, map[string]string{
			"2024-03-10 04:59:59.999999": "2024-03-09", "2024-03-11 04:00:00": "2024-03-11", "1969-12-31 04:00:00": "1969-12-30", "2021-02-30 10:00:00": noDay,
		}},
		{"TIMESTAMP(6)", rds.Dating{}, map[string]string{"0000-00-00 00:00:00": noDay, "1970-01-01 00:00:01": "1970-01-01", "2024-12-31 23:59:59.999999": "2024-12-31"}},
		{"INT UNSIGNED", rds.Dating{TimeFormat: period.EpochSeconds, TimeZone: newYork}, map[string]string{"0": noDay, "1710046799": "2024-03-09", "1710046800": "2024-03-10"}},
		{"BIGINT UNSIGNED", rds.Dating{TimeFormat: period.EpochNanoseconds}, map[string]string{"1710028799999999999": "2024-03-09", "18446744073709551615": noDay}},
		{"INT UNSIGNED", rds.Dating{TimeFormat: period.JulianDay}, map[string]string{"2440587": "1969-12-31", "5": noDay}},
		{"INT UNSIGNED", rds.Dating{TimeFormat: period.YearMonthDay}, map[string]string{"20240231": "2024-02-29", "20240015": "2023-12-31", "20241399": "2024-12-31", "20240300": "2024-02-29"}},
		{"VARCHAR(40) CHARACTER SET latin1", rds.Dating{TimeFormat: period.ISO8601, TimeZone: newYork}, map[string]string{
			"2024-03-10": "2024-03-10", "2024-03-10T04:59:59.9999999Z": "2024-03-09", "2024-03-10 10:30+0530": "2024-03-10", "2024-03-10t10:29:59,5 +05:30 ": "2024-03-09",
			"2024-03-09T23:00-06": "2024-03-10", "2024-03-10T05:00": "2024-03-10", "2024-02-30": noDay, "yesterday": noDay, "": noDay,
		}},
	} {
		t.Run(fmt.Sprint(i, c.columnType), func(t *testing.T) {
			t.Parallel()
			s, db := newSource(t, "CREATE TABLE t (at "+c.columnType+" NOT NULL, KEY (at))")
			var want []string
			for value, day := range c.days {
				db.Exec("INSERT INTO t VALUES (" + literal(value) + ")")
				if day != noDay {
					want = append(want, day)
				}
			}
			rows := selectionOf(t, s)
			rows.Time.Dating = c.dating
			before := rds.DayOf(time.Date(2025, time.June, 1, 0, 0, 0, 0, time.UTC))

			counts, err := s.Survey(t.Context(), rows, rds.FirstDay, before)
			check.NoError(t, err)
			unplaced, err := s.AccountForUnplaced(t.Context(), rows, before)
			check.NoError(t, err)
			check.Equal(t, int64(len(c.days)-len(want)), unplaced.Implausible, "the rows of no day")
			var deleted []string
			for _, count := range counts {
				taken := purge(t, s, rows, rds.Part{Day: count.Day, Range: count.Range})
				check.Equal(t, count.Rows, taken.Rows, "the rows of "+count.Day.String())
				deleted = append(deleted, lists.Map(make([]int, taken.Rows), func(int) string { return count.Day.String() })...)
			}
			check.SameItems(t, want, deleted, "the days")
		})
	}
}

// selectionOf dates the table t by its column named at.
func selectionOf(t *testing.T, s source) rds.Selection {
	t.Helper()
	rows := rds.Selection{Description: check.Must(s.Describe(t.Context(), s.table("t")))}
	rows.Time.Column = selection(rows).named([]string{"at"})[0]
	return rows
}
