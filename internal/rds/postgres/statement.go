package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// inAddressOrder leaves the planner only the scan of a range of addresses.
const inAddressOrder = `SET LOCAL enable_tidscan = on; SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off;
SET LOCAL max_parallel_workers_per_gather = 0`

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
	key := keySQL(s.Omitted.Key)
	clause += fmt.Sprintf(" AND num_nulls(%s) = 0", key)
	if len(s.Omitted.Repeated) == 0 {
		return clause
	}
	digests := lists.Map(s.Omitted.Repeated, func(d rds.KeyDigest) string { return strconv.FormatInt(int64(d), 10) })
	return clause + fmt.Sprintf(" AND NOT (%s = ANY ('{%s}'::bigint[]))", digestSQL("ROW("+key+")"), strings.Join(digests, ","))
}

func keySQL(key []string) string {
	return strings.Join(lists.Map(key, func(name string) string { return sqlname.Identifier(name).SQL() }), ", ")
}

// digestSQL gives the rds.KeyDigest of a record.
func digestSQL(record string) string {
	return fmt.Sprintf(`hashtextextended(%s::text COLLATE "C", 0)`, record)
}

func (s selection) within(day period.Period, e extent) string {
	return e.sql() + " AND " + s.between(day, day.Next())
}

// countUnplaced gives the number of rows with no time, and of those with an implausible one; then the least and the greatest of those, if they are numbers.
func (s selection) countUnplaced() string {
	number := "NULL::bigint"
	if s.Time.TimeFormat.IsNumber() {
		number = s.time().sql()
	}
	return fmt.Sprintf("SELECT count(*) - count(%[2]s), count(%[2]s), concat(min(%[4]s)), concat(max(%[4]s)) FROM %[1]s WHERE %[2]s IS NULL OR NOT (%[3]s)",
		s.Name.SQL(), s.time().sql(), s.time().plausible(), number)
}

// countPlaced gives the number of the other rows: those before a day, and the rest.
func (s selection) countPlaced(before period.Period) string {
	return fmt.Sprintf("SELECT count(*) FILTER (WHERE %[2]s), count(*) FILTER (WHERE NOT (%[2]s)) FROM %[1]s WHERE %[3]s",
		s.Name.SQL(), s.time().between(rds.FirstDay, before), s.time().plausible())
}

// stampSQL adds up the transactions that wrote the rows. An xid has no arithmetic, and the difference of two ages is cheaper than a cast through text.
const stampSQL = "count(*) * age('3'::xid) - sum(age(xmin))"

// stamp adds the rows' addresses if another table can change which rows match without a write to any.
func (s selection) stamp() string {
	if s.SkipsStamps {
		return "0::bigint" // A query that calls age cannot have parallel workers.
	}
	if s.Where.IsZero() && !s.isJoined() {
		return stampSQL
	}
	return stampSQL + " + sum(hashtid(ctid))"
}

// countByDay gives each day's number of rows, their extent and their stamp, by partition.
func (s selection) countByDay(from, before period.Period) string {
	day, source := s.dated(from, before)
	return fmt.Sprintf("SELECT %s, tableoid, min(ctid), max(ctid), count(*), %s %s GROUP BY 1, 2", day, s.stamp(), source)
}

// keyFaults gives each day with a key that has a null or repeats, the number of such rows, and the keys that repeat.
func (s selection) keyFaults(key []string) string {
	keyed := fmt.Sprintf("SELECT %s, ROW(%s), num_nulls(%[2]s) > 0, count(*) OVER (PARTITION BY %[2]s), %s FROM %s", s.dayIfAny(), keySQL(key), s.Where.SQL(dialect), s.Name.SQL())
	repeated := fmt.Sprintf("(array_agg(DISTINCT %s) FILTER (WHERE NOT has_null))[:%d]", digestSQL("key"), rds.MaxOmittedKeys+1)
	return fmt.Sprintf("SELECT day, count(*), %s FROM (%s) AS keyed (day, key, has_null, versions, matches) "+
		"WHERE (has_null OR versions > 1) AND matches AND day IS NOT NULL GROUP BY 1 ORDER BY 1", repeated, keyed)
}

func (s selection) nthAddress(day period.Period, e extent, n int64) string {
	order := ""
	if s.isJoined() {
		order = " ORDER BY ctid"
	}
	return copyOut("SELECT ctid FROM %s WHERE %s%s OFFSET %d LIMIT 1", s.Name.SQL(), s.within(day, e), order, n-1)
}

func (s selection) read(day period.Period, e extent) string {
	return copyOut("SELECT %s FROM %s WHERE %s", s.values(), s.Name.SQL(), s.within(day, e))
}

func (s selection) readAll() string { return copyOut("SELECT %s FROM %s", s.values(), s.Name.SQL()) }

func (s selection) delete(parts []part) string {
	if len(parts) > 1 || s.isJoined() {
		return s.deleteGuarded(parts)
	}
	return copyOut("DELETE FROM %s WHERE %s RETURNING %s", s.Name.SQL(), s.within(parts[0].Day, parts[0].extent), s.values())
}

func (s selection) values() string {
	return listed(s.Columns, func(c rowfile.Column) string { return onWire(c, nameOf(c)) })
}

// onWire prints with concat, which calls the type's output function where a cast to text may lose something.
// Unlike IS NULL, num_nulls tells a null record from a record of nulls.
func onWire(c rowfile.Column, value string) string {
	if c.Form == rowfile.Printed {
		return fmt.Sprintf("CASE WHEN pg_catalog.num_nulls(%[1]s) = 0 THEN pg_catalog.concat(%[1]s) END", value)
	}
	return value
}

const stagingTable = "pg_temp.retention_staging"

func createStaging(columns []rowfile.Column) string {
	return fmt.Sprintf("CREATE TEMPORARY TABLE IF NOT EXISTS %s (%s) ON COMMIT DROP", stagingTable,
		listed(columns, func(c rowfile.Column) string { return nameOf(c) + " " + c.WireType() }))
}

func createTable(name sqlname.Relation, columns []rowfile.Column) string {
	return fmt.Sprintf("CREATE TABLE %s (%s)", name.SQL(), listed(columns, func(c rowfile.Column) string { return nameOf(c) + " " + c.Type }))
}

// unstagePresent takes out of the staging table, and gives back, the rows whose key the target has.
func unstagePresent(target sqlname.Relation, archived []rowfile.Column, key []string) string {
	equal := lists.Map(key, func(name string) string {
		c := archived[rowfile.Index(archived, name)]
		return fmt.Sprintf("hot.%[1]s = staged.%[1]s::%s", nameOf(c), c.Type)
	})
	return copyOut("DELETE FROM %s AS staged WHERE EXISTS (SELECT FROM %s AS hot WHERE %s) RETURNING %s",
		stagingTable, target.SQL(), strings.Join(equal, " AND "), listed(archived, nameOf))
}

// insertStaged gives back what the table has stored, in the types that were archived.
func insertStaged(target rds.Description, archived []rowfile.Column) string {
	given := lists.Reject(archived, func(c rowfile.Column) bool { return slices.Contains(target.Generated, c.Name) })
	asArchived := func(c rowfile.Column) string { return nameOf(c) + "::" + c.Type }
	// The table's triggers and checks expect the user's usual path, but under it a regclass or its like prints differently.
	path := "SET LOCAL search_path TO DEFAULT; "
	if slices.ContainsFunc(archived, func(c rowfile.Column) bool { return strings.HasPrefix(c.Type, "reg") }) {
		path = ""
	}
	return path + copyOut("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s RETURNING %s", target.Name.SQL(),
		listed(given, nameOf), listed(given, asArchived), stagingTable,
		listed(archived, func(c rowfile.Column) string { return onWire(c, asArchived(c)) }))
}

func lockTable(table sqlname.Relation, mode string, timeout time.Duration) string {
	return fmt.Sprintf("SET LOCAL lock_timeout = %d; LOCK TABLE %s IN %s MODE", timeout.Milliseconds(), table.SQL(), mode)
}

func copyOut(format string, parts ...any) string {
	return "COPY (" + fmt.Sprintf(format, parts...) + ") TO STDOUT (FORMAT binary)"
}

func nameOf(c rowfile.Column) string { return sqlname.Identifier(c.Name).SQL() }

func listed(columns []rowfile.Column, spell func(rowfile.Column) string) string {
	return strings.Join(lists.Map(columns, spell), ", ")
}
