package postgres

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/joinsql"
	"terraform-provider-retention/internal/rds/rowfile"
)

// This file has the statements that look beyond one table. Package joinsql says how they name their tables.

var joins = joinsql.Builder{Join: joinSQL, HasTwin: hasTwin}

// joinSQL compares the columns of a reference, given the names of its two tables in the query.
func joinSQL(r rds.Reference, from, to string) string {
	return strings.Join(lists.Map(r.Columns, func(pair rds.ColumnPair) string {
		return fmt.Sprintf("%s.%s%s %s %s.%s%s", to, pair.To.SQL(), pair.ToCast, cmp.Or(pair.Operator, "="), from, pair.From.SQL(), pair.FromCast)
	}), " AND ")
}

// isJoined reports whether the planner has more to choose than how to scan the table.
func (s selection) isJoined() bool {
	return s.Parent != nil || len(s.Obstacles)+len(s.Guards) > 0 || s.Batch != ""
}

func (s selection) parent() selection { return selection(*s.Parent.Rows) }

// hasTwin is true of a referred row if another has the same values in the columns of a reference.
func hasTwin(r rds.Reference, row string) string {
	same := lists.Map(r.Columns, func(pair rds.ColumnPair) string { return fmt.Sprintf("twin.%[2]s = %[1]s.%[2]s", row, pair.To.SQL()) })
	return fmt.Sprintf("EXISTS (SELECT FROM %s AS twin WHERE %s AND (twin.tableoid, twin.ctid) <> (%[3]s.tableoid, %[3]s.ctid))", r.To.SQL(), strings.Join(same, " AND "), row)
}

// inDays is true of the rows whose own time lies in some days, or whose parent is selected in them.
func (s selection) inDays(from, before period.Period) string {
	if s.Parent == nil {
		return s.time().between(from, before)
	}
	return joins.ParentMeets(rds.Selection(s), s.parent().between(from, before))
}

// dated gives the day of a row, and the FROM and WHERE clauses of the rows of some days. The planner makes a join of each lateral query.
func (s selection) dated(from, before period.Period) (day, source string) {
	if s.Parent == nil {
		return s.time().day(from, before), fmt.Sprintf("FROM %s WHERE %s", s.Name.SQL(), s.between(from, before))
	}
	day, source = s.parent().dated(from, before)
	return "retention_parent.retention_day", fmt.Sprintf("FROM %s, LATERAL (SELECT %s AS retention_day %s AND %s) AS retention_parent WHERE true%s",
		s.Name.SQL(), day, source, joins.IsOnlyParent(rds.Selection(s)), s.narrowing(from, before))
}

// dayIfAny is null for a row that belongs to no day. It looks a parent up row by row.
func (s selection) dayIfAny() string {
	if s.Parent == nil {
		return s.time().dayIfAny()
	}
	return fmt.Sprintf("(SELECT %s FROM %s WHERE %s)", s.parent().dayIfAny(), s.parent().Name.SQL(), joins.IsOnlyParent(rds.Selection(s)))
}

// unobstructed has the clauses, each with its AND, that leave out the rows which are referred to or lie outside the batch.
func (s selection) unobstructed(from, before period.Period) string {
	var clauses []string
	if s.Batch != "" {
		batch, _ := parseExtent(s.Batch) // One that cannot be read has no rows, and so equals no copy.
		clauses = append(clauses, batch.sql())
	}
	clauses = append(clauses, joins.Unobstructed(rds.Selection(s))...)
	skipped := map[uint32][]string{}
	for _, day := range slices.SortedFunc(maps.Keys(s.Skipped), period.Period.Compare) {
		if day.Before(from) || !day.Before(before) {
			continue
		}
		for _, r := range s.Skipped[day] {
			row, _ := parseExtent(r) // FindReferred wrote it.
			skipped[row.partition] = append(skipped[row.partition], strconv.Quote(row.first.String()))
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(skipped)) {
		clauses = append(clauses, fmt.Sprintf("(tableoid <> %d OR ctid <> ALL ('{%s}'::tid[]))", partition, strings.Join(skipped[partition], ",")))
	}
	return strings.Join(append([]string{""}, clauses...), " AND ")
}

func (s selection) countUnlinked() string {
	return joins.CountUnlinked(rds.Selection(s), s.parent().dayIfAny())
}

func (s selection) hasStagedOrphans() string {
	link := s.Parent.Link
	joining := lists.Map(link.Columns, func(pair rds.ColumnPair) string {
		return fmt.Sprintf("%[1]s::%[2]s AS %[1]s", pair.From.SQL(), s.Columns[rowfile.Index(s.Columns, string(pair.From))].Type)
	})
	return fmt.Sprintf("SELECT EXISTS (SELECT FROM (SELECT %s FROM %s) AS child WHERE NOT EXISTS (SELECT FROM %s AS parent WHERE %s))",
		strings.Join(joining, ", "), stagingTable, link.To.SQL(), joinSQL(link, "child", "parent"))
}

// edges pairs each root row with those whose rows refer to its rows. A referring row that has no root row gives nulls.
func (s selection) edges(crossings []rds.Crossing) string {
	return strings.Join(lists.Map(crossings, func(c rds.Crossing) string {
		roots := fmt.Sprintf("SELECT from_0.tableoid, from_0.ctid, to_0.tableoid, to_0.ctid FROM %s AS to_0", s.Name.SQL())
		return roots + " " + joins.Cross(c)
	}), " UNION ALL ")
}

// withEdges defines due, the selected rows of some days, and edges, the references to those.
func (s selection) withEdges(crossings []rds.Crossing, from, before period.Period, staying []period.Range) string {
	day, source := s.dated(from, before)
	for _, r := range staying {
		source += fmt.Sprintf(" AND NOT (%s)", s.inDays(r.From, r.Through.Next()))
	}
	return fmt.Sprintf(`WITH RECURSIVE due (day, part, address) AS (SELECT (%s)::date, tableoid, ctid %s),
		edges AS (SELECT edge.* FROM (%s) AS edge (from_part, from_address, to_part, to_address) JOIN due ON (part, address) = (to_part, to_address))`,
		day, source, s.edges(crossings))
}

func (s selection) findReferred(crossings []rds.Crossing, before period.Period, staying []period.Range, limit int) string {
	return s.withEdges(crossings, rds.FirstDay, before, staying) + `, referred (part, address) AS (
		SELECT to_part, to_address FROM edges WHERE NOT EXISTS (SELECT FROM due WHERE (part, address) = (from_part, from_address))
		UNION SELECT to_part, to_address FROM edges JOIN referred ON (part, address) = (from_part, from_address))
		SELECT day, part, address FROM referred JOIN due USING (part, address) LIMIT ` + strconv.Itoa(limit)
}

// findDependencies takes parts in the order of their days.
func (s selection) findDependencies(crossings []rds.Crossing, parts []part) string {
	values := make([]string, len(parts))
	for i, p := range parts {
		values[i] = fmt.Sprintf("(%d, '%s'::date, %d::oid, %s::tid, %s::tid)", i, p.Day, p.partition, p.first.sql(), p.last.sql())
	}
	return s.withEdges(crossings, parts[0].Day, parts[len(parts)-1].Day.Next(), nil) + fmt.Sprintf(`, placed AS (
		SELECT number, part, address FROM due JOIN (VALUES %s) AS parts (number, day, part, first, last) USING (day, part) WHERE address BETWEEN first AND last)
		SELECT DISTINCT f.number, t.number FROM edges
		JOIN placed f ON (f.part, f.address) = (from_part, from_address) JOIN placed t ON (t.part, t.address) = (to_part, to_address) ORDER BY 1, 2`,
		strings.Join(values, ", "))
}

// withChosen defines chosen, the addresses of the rows of some parts.
func (s selection) withChosen(parts []part) string {
	each := lists.Map(parts, func(p part) string {
		inBatch := selection(rds.Selection(s).InBatch(p.Batch))
		return fmt.Sprintf("SELECT tableoid, ctid FROM %s WHERE %s", s.Name.SQL(), inBatch.within(p.Day, p.extent))
	})
	return fmt.Sprintf("WITH chosen (part, address) AS MATERIALIZED (%s)", strings.Join(each, " UNION ALL "))
}

const isChosen = "(tableoid, ctid) IN (TABLE chosen)"

func (s selection) lockRows(parts []part) string {
	return copyOut("%s SELECT %s FROM %s WHERE %s FOR UPDATE", s.withChosen(parts), s.values(), s.Name.SQL(), isChosen)
}

// deleteGuarded is one statement, so that rows which refer to each other go together. It takes nothing if a row that stays refers to one.
// Unlike a join, EXCEPT cannot become quadratic by a wrong estimate.
func (s selection) deleteGuarded(parts []part) string {
	condition := isChosen
	for _, guard := range s.Guards {
		referrers := fmt.Sprintf("SELECT referrer.tableoid, referrer.ctid FROM chosen JOIN %s AS referred ON (referred.tableoid, referred.ctid) = (chosen.part, chosen.address) JOIN %s AS referrer ON %s",
			s.Name.SQL(), guard.From.SQL(), joinSQL(guard, "referrer", "referred"))
		if guard.IsToItself() {
			referrers += " EXCEPT TABLE chosen"
		}
		// EXISTS would be planned to find a first row soon, and there is none as a rule.
		condition += fmt.Sprintf(" AND (SELECT count(*) FROM (%s) AS staying) = 0", referrers)
	}
	return copyOut("%s DELETE FROM %s WHERE %s RETURNING %s", s.withChosen(parts), s.Name.SQL(), condition, s.values())
}
