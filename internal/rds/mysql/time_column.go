package mysql

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
)

// dayNumber counts days from 1970-01-01. Statements give a day in this form, which no mode or zone of the server affects.
type dayNumber int64

const (
	secondsPerDay = 24 * 60 * 60
	// daysOfEpoch is TO_DAYS('1970-01-01').
	daysOfEpoch = 719528
)

func numberOf(day period.Period) dayNumber { return dayNumber(day.FirstDay().Unix() / secondsPerDay) }

func (n dayNumber) day() period.Period { return rds.DayOf(time.Unix(int64(n)*secondsPerDay, 0).UTC()) }

// firstTimestamp is the least that a TIMESTAMP can be, but for zero.
var firstTimestamp = time.Unix(1, 0)

// timeColumn builds what statements say about a row's time. Bounds and days follow the provider's zone rules, never the server's.
// No expression raises a warning for any value, since a DELETE would take it for an error.
type timeColumn rds.TimeColumn

func (c timeColumn) sql() string { return nameOf(c.Column) }

// between is true for the rows of some days. Otherwise it is false or, for a row with no time, null. An index on the column serves it.
func (c timeColumn) between(from, before period.Period) string {
	if from.Before(c.First()) {
		from = c.First()
	}
	switch {
	case c.TimeFormat.IsNumber():
		return fmt.Sprintf("%[1]s >= %[2]s AND %[1]s < %[3]s", c.sql(), c.start(from), c.start(before))
	case c.TimeFormat == period.ISO8601:
		least, limit := period.ISO8601Bounds(from, before)
		return fmt.Sprintf("%[1]s >= '%[2]s' AND %[1]s < '%[3]s' AND CASE WHEN %s REGEXP '%s' THEN %s BETWEEN %d AND %d ELSE FALSE END",
			c.sql(), least, limit, c.text(), period.ISO8601Pattern, c.day(from, before), numberOf(from), numberOf(before)-1)
	}
	inRange := fmt.Sprintf("%[1]s >= %[2]s AND %[1]s < %[3]s", c.sql(), c.start(from), c.start(before))
	// Unreal dates sort between two months.
	const throughMonth = len("'2006-01")
	if c.Form == rowfile.Timestamptz || c.start(from)[:throughMonth] == c.start(before)[:throughMonth] {
		return inRange
	}
	return inRange + " AND " + c.isRealDate()
}

// start is the least value of a day, in any format but text.
func (c timeColumn) start(day period.Period) string {
	if c.TimeFormat.IsNumber() {
		return c.Calendar().StartNumber(day, c.TimeFormat).String()
	}
	if c.Form == rowfile.Date {
		return literal(day.String())
	}
	start := c.Calendar().Start(day)
	if c.Form == rowfile.Timestamptz && start.Before(firstTimestamp) {
		start = firstTimestamp
	}
	return literal(start.UTC().Format(time.DateTime))
}

// isRealDate is false of values such as 2020-00-15 and 2020-02-31, which a DATE or a DATETIME may have. They belong to no day.
func (c timeColumn) isRealDate() string {
	const isLeapYear = "(YEAR(%[1]s) %% 4 = 0 AND (YEAR(%[1]s) %% 100 <> 0 OR YEAR(%[1]s) %% 400 = 0))"
	return fmt.Sprintf("DAYOFMONTH(%[1]s) BETWEEN 1 AND CASE MONTH(%[1]s) WHEN 0 THEN 0 WHEN 2 THEN 28 + "+isLeapYear+
		" ELSE 31 - (MONTH(%[1]s) IN (4, 6, 9, 11)) END", c.sql())
}

// plausible is between for every day that can be archived.
func (c timeColumn) plausible() string { return c.between(c.First(), period.Horizon(period.Day)) }

// unplaced is true of the rows that belong to no day. It passes over the unreal dates from some day on, so that an index serves it.
func (c timeColumn) unplaced(before period.Period) string {
	if c.TimeFormat == period.ISO8601 {
		return "(" + c.plausible() + ") IS NOT TRUE"
	}
	return fmt.Sprintf("(%[1]s IS NULL OR %[1]s < %[2]s OR %[1]s >= %[3]s) AND (%s) IS NOT TRUE", c.sql(), c.start(before), c.start(period.Horizon(period.Day)), c.plausible())
}

// day gives a row's dayNumber. It is for the rows that are between the same days.
func (c timeColumn) day(from, before period.Period) string {
	switch {
	case c.TimeFormat == period.JulianDay:
		return fmt.Sprintf("(%s - %d)", c.signed(), period.JulianDayOfEpoch)
	case c.TimeFormat == period.YearMonthDay:
		return dayAtOrBefore(c.signed())
	case c.TimeFormat == period.ISO8601:
		return fmt.Sprintf("IF(CHAR_LENGTH(%s) = %d, %s, %s)", c.text(), len(time.DateOnly), dayOfDate(c.text()), c.dayInZone(from, before))
	case c.Form == rowfile.Date, c.Dating == rds.Dating{}:
		return dayOfDate(c.sql())
	}
	return c.dayInZone(from, before)
}

// dayIfAny is day for any row. It is null for one that belongs to no day.
func (c timeColumn) dayIfAny() string {
	return fmt.Sprintf("CASE WHEN %s THEN %s END", c.plausible(), c.day(c.First(), period.Horizon(period.Day)))
}

func dayOfDate(date string) string { return fmt.Sprintf("(TO_DAYS(%s) - %d)", date, daysOfEpoch) }

func (c timeColumn) dayInZone(from, before period.Period) string {
	shifts := c.Calendar().Shifts(from, before)
	shift := strings.Join(lists.Map(shifts, func(s period.Shift) string { return strconv.Itoa(int(s.By.Seconds())) }), ", ")
	if len(shifts) > 1 {
		changes := lists.Map(shifts[1:], func(s period.Shift) string { return strconv.FormatInt(s.Since.Unix()+daysOfEpoch*secondsPerDay, 10) })
		shift = fmt.Sprintf("CAST(ELT(INTERVAL(%s, %s) + 1, %s) AS SIGNED)", c.seconds(), strings.Join(changes, ", "), shift)
	}
	return fmt.Sprintf("((%s + %s) DIV %d - %d)", c.seconds(), shift, secondsPerDay, daysOfEpoch)
}

// seconds is the row's instant as TO_SECONDS counts it, from the year 0 in UTC. That is never negative, so DIV rounds it down.
func (c timeColumn) seconds() string {
	switch {
	case c.TimeFormat.IsNumber():
		return fmt.Sprintf("(%s DIV %d + %d)", c.signed(), c.TimeFormat.PerSecond(), daysOfEpoch*secondsPerDay)
	case c.TimeFormat != period.ISO8601:
		return "TO_SECONDS(" + c.sql() + ")"
	}
	digits := func(at int) string { return fmt.Sprintf("CAST(SUBSTRING(%s, %d, 2) AS SIGNED)", c.text(), at) }
	// The offset becomes a number such as -530. The servers differ in what they make of a pattern that finds nothing.
	offset := fmt.Sprintf("CAST(RPAD(CONCAT(REGEXP_REPLACE(SUBSTRING(%s, 12), '^[^+-]+|[^0-9+-]', ''), '0'), 5, '0') AS SIGNED)", c.text())
	return fmt.Sprintf("(TO_SECONDS(LEFT(%[1]s, 10)) + %s * 3600 + %s * 60 + IF(SUBSTRING(%[1]s, 17, 1) = ':', %[4]s, 0) - %[5]s DIV 100 * 3600 - %[5]s %% 100 * 60)",
		c.text(), digits(12), digits(15), digits(18), offset)
}

// signed keeps an unsigned column from making a negative result an error.
func (c timeColumn) signed() string { return "CAST(" + c.sql() + " AS SIGNED)" }

// text has a collation in which patterns mean what they say.
func (c timeColumn) text() string {
	return fmt.Sprintf("RTRIM(CONVERT(%s USING utf8mb4) COLLATE utf8mb4_bin)", c.sql())
}

// dayAtOrBefore places a yyyymmdd number that may be no date, such as 20240231, where a range comparison does.
func dayAtOrBefore(number string) string {
	monthsIn := func(months string) string {
		return dayOfDate(fmt.Sprintf("MAKEDATE(%s DIV 10000, 1) + INTERVAL (%s) MONTH", number, months))
	}
	month := number + " DIV 100 % 100"
	return fmt.Sprintf("(IF(%s BETWEEN 1 AND 12, LEAST(%s + %s %% 100, %s), %s) - 1)", month, monthsIn(month+" - 1"), number, monthsIn(month), monthsIn("LEAST("+month+", 12)"))
}
