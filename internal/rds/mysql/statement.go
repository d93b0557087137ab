package mysql

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
)

// selection builds the statements that read and delete a table's rows.
type selection rds.Selection

func (s selection) time() timeColumn { return timeColumn(s.Time) }

// between is the condition of every statement that counts, reads or deletes the rows of some days.
func (s selection) between(from, before period.Period) string {
	return s.inDays(from, before) + s.narrowing(from, before)
}

// narrowing has the clauses, each with its AND, that leave out some rows of those days.
func (s selection) narrowing(from, before period.Period) string {
	clause := s.unobstructed(from, before) + s.unheld()
	if !s.Where.IsZero() {
		clause += " AND " + s.Where.SQL(dialect)
	}
	if len(s.Omitted.Key) == 0 {
		return clause
	}
	key := s.named(s.Omitted.Key)
	clause += " AND " + hasNoNull(key)
	if len(s.Omitted.Repeated) == 0 {
		return clause
	}
	digests := lists.Map(s.Omitted.Repeated, func(d rds.KeyDigest) string { return strconv.FormatInt(int64(d), 10) })
	return clause + fmt.Sprintf(" AND %s NOT IN (%s)", digestSQL("", key), strings.Join(digests, ", "))
}

// named gives a bare column for a name that the table lacks, which the server then refuses.
func (s selection) named(names []string) []rowfile.Column {
	return lists.Map(names, func(name string) rowfile.Column {
		found, _ := lists.Find(s.Columns, func(c rowfile.Column) bool { return c.Name == name })
		return cmp.Or(found, rowfile.Column{Name: name})
	})
}

// hasNoNull avoids IS NULL, which is also true of a zero date in a column that takes no NULL.
func hasNoNull(columns []rowfile.Column) string {
	return "(" + strings.Join(lists.Map(columns, func(c rowfile.Column) string { return nameOf(c) + " IS NOT NULL" }), " AND ") + ")"
}

func (s selection) within(day period.Period, e extent) string {
	return s.inExtent(e) + " AND " + s.between(day, day.Next())
}

// source is the FROM and WHERE clauses of the rows of a day that lie in an extent.
func (s selection) source(day period.Period, e extent) string {
	return fmt.Sprintf("FROM %s WHERE %s", s.Name.SQL(), s.within(day, e))
}

// countUnplaced gives the number of rows with no time, and of those with an implausible one; then the least and the greatest of those, if they are numbers.
func (s selection) countUnplaced(before period.Period) string {
	number := "NULL"
	if s.Time.TimeFormat.IsNumber() {
		number = s.time().sql()
	}
	return fmt.Sprintf("SELECT COUNT(*) - COUNT(%[1]s), COUNT(%[1]s), CONCAT_WS('', MIN(%[2]s)), CONCAT_WS('', MAX(%[2]s)) FROM %s WHERE %s",
		s.time().sql(), number, s.Name.SQL(), s.time().unplaced(before))
}

// countPlaced gives the number of the other rows: those before a day, and the rest.
func (s selection) countPlaced(before period.Period) string {
	return fmt.Sprintf("SELECT COUNT(IF(%[1]s, 1, NULL)), COUNT(IF(%[1]s, NULL, 1)) FROM %s WHERE %s", s.time().between(rds.FirstDay, before), s.Name.SQL(), s.time().plausible())
}

// countByDay gives each day's number of rows.
func (s selection) countByDay(from, before period.Period) string {
	return fmt.Sprintf("SELECT %s, COUNT(*) FROM %s WHERE %s GROUP BY 1", s.day(from, before), s.Name.SQL(), s.between(from, before))
}

// keyFaults gives, by day, each key that repeats and its number of rows. The keys that have a null come together, as NULL.
func (s selection) keyFaults(key []string) string {
	columns := s.named(key)
	keyed := fmt.Sprintf("SELECT %s AS day, IF(%s, %s, NULL) AS digest, COUNT(*) OVER (PARTITION BY %s) AS versions, %s AS matches FROM %s",
		s.dayIfAny(), hasNoNull(columns), digestSQL("", columns), listed(columns, sortable), s.Where.SQL(dialect), s.Name.SQL())
	return fmt.Sprintf("SELECT day, digest, COUNT(*) FROM (%s) AS keyed WHERE (digest IS NULL OR versions > 1) AND matches AND day IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2", keyed)
}

// sortable stands a digest in for a value that may be too long to sort.
func sortable(c rowfile.Column) string {
	if base := c.BaseType(); strings.HasSuffix(base, "text") || strings.HasSuffix(base, "blob") || base == "json" {
		return digestSQL("", []rowfile.Column{c})
	}
	return nameOf(c)
}
