package mysql

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/joinsql"
)

// This file has the statements that look beyond one table. Package joinsql says how they name their tables.

var joins = joinsql.Builder{Join: joinSQL, HasTwin: hasTwin}

// joinSQL compares the columns of a reference, given the names of its two tables in the query.
func joinSQL(r rds.Reference, from, to string) string {
	return strings.Join(lists.Map(r.Columns, func(pair rds.ColumnPair) string {
		return fmt.Sprintf("%s.%s = %s.%s", to, pair.To.SQL(), from, pair.From.SQL())
	}), " AND ")
}

func (s selection) parent() selection { return selection(*s.Parent.Rows) }

// hasTwin is true of a referred row if another has the same values in the columns of a reference.
func hasTwin(r rds.Reference, row string) string {
	same := lists.Map(r.Columns, func(pair rds.ColumnPair) string { return fmt.Sprintf("twin.%[2]s = %[1]s.%[2]s", row, pair.To.SQL()) })
	return fmt.Sprintf("((SELECT COUNT(*) FROM %s AS twin WHERE %s) > 1)", r.To.SQL(), strings.Join(same, " AND "))
}

// inDays is true of the rows whose own time lies in some days, or whose parent is selected in them.
func (s selection) inDays(from, before period.Period) string {
	if s.Parent == nil {
		return s.time().between(from, before)
	}
	return joins.ParentMeets(rds.Selection(s), s.parent().between(from, before))
}

// day gives the dayNumber of a row that is between some days.
func (s selection) day(from, before period.Period) string {
	return s.ofDatingRow(func(c timeColumn) string { return c.day(from, before) })
}

// dayIfAny is null for a row that belongs to no day.
func (s selection) dayIfAny() string { return s.ofDatingRow(timeColumn.dayIfAny) }

// ofDatingRow looks a parent up row by row.
func (s selection) ofDatingRow(value func(timeColumn) string) string {
	if s.Parent == nil {
		return value(s.time())
	}
	return fmt.Sprintf("(SELECT %s FROM %s WHERE %s)", s.parent().ofDatingRow(value), s.parent().Name.SQL(), joins.IsOnlyParent(rds.Selection(s)))
}

// unobstructed has the clauses, each with its AND, that leave out the rows which are referred to or lie outside the batch.
func (s selection) unobstructed(from, before period.Period) string {
	var clauses []string
	if s.Batch != "" {
		batch, _ := parseExtent(s.Batch) // One that cannot be read has no rows, and so equals no copy.
		clauses = append(clauses, s.inExtent(batch))
	}
	clauses = append(clauses, joins.Unobstructed(rds.Selection(s))...)
	var key terms
	var skipped []tuple
	for _, day := range slices.SortedFunc(maps.Keys(s.Skipped), period.Period.Compare) {
		if day.Before(from) || !day.Before(before) {
			continue
		}
		for _, r := range s.Skipped[day] {
			row, _ := parseExtent(r) // FindReferred wrote them all, with one key.
			key = s.keyTerms(row.Key)
			skipped = append(skipped, row.Row)
		}
	}
	if len(skipped) > 0 {
		clauses = append(clauses, "NOT "+key.among(skipped))
	}
	return strings.Join(append([]string{""}, clauses...), " AND ")
}

func (s selection) countUnlinked() string {
	return joins.CountUnlinked(rds.Selection(s), s.parent().dayIfAny())
}

// graph builds the statements that follow the references between the rows of a family's root, which it names by a key.
// DISTINCT has the server store each intermediate result with an index, where it would otherwise compute a digest for each pair of rows.
type graph struct {
	selection
	crossings []rds.Crossing
	key       terms
}

// columns names one for each term of the key.
func (g graph) columns(prefix string) []string {
	names := make([]string, len(g.key))
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func (g graph) list(prefix string) string { return strings.Join(g.columns(prefix), ", ") }

func (g graph) equal(prefix, other string) string {
	return fmt.Sprintf("(%s) = (%s)", g.list(prefix), g.list(other))
}

// edges pairs each root row with those whose rows refer to its rows. A referring row that has no root row gives nulls.
func (g graph) edges(among string) string {
	return strings.Join(lists.Map(g.crossings, func(c rds.Crossing) string {
		roots := fmt.Sprintf("SELECT DISTINCT %s, %s FROM %s AS to_0 JOIN %s ON (%[2]s) = (%[5]s)", g.key.sql("from_0"), g.key.sql("to_0"), g.Name.SQL(), among, g.list(among+".k"))
		return roots + " " + joins.Cross(c)
	}), " UNION ")
}

// findReferred gives the day and the key of each row.
func (g graph) findReferred(before period.Period, staying []period.Range, limit int) string {
	isDue := g.between(rds.FirstDay, before)
	for _, r := range staying {
		isDue += fmt.Sprintf(" AND NOT (%s)", g.inDays(r.From, r.Through.Next()))
	}
	printed := g.columns("due.k")
	for i, t := range g.key {
		printed[i] = t.printed(printed[i])
	}
	return strings.Join([]string{
		fmt.Sprintf("WITH RECURSIVE due (day, %s) AS (SELECT DISTINCT %s, %s FROM %s WHERE %s),", g.list("k"), g.day(rds.FirstDay, before), g.key.sql(""), g.Name.SQL(), isDue),
		fmt.Sprintf("edges (%s, %s) AS (%s),", g.list("f"), g.list("t"), g.edges("due")),
		fmt.Sprintf("referred (%s) AS (SELECT %s FROM edges LEFT JOIN due ON %s WHERE due.day IS NULL", g.list("k"), g.list("t"), g.equal("due.k", "f")),
		fmt.Sprintf("UNION SELECT %s FROM referred JOIN edges ON %s)", g.list("t"), g.equal("referred.k", "f")),
		fmt.Sprintf("SELECT due.day, %s FROM referred JOIN due ON %s LIMIT %d", strings.Join(printed, ", "), g.equal("due.k", "referred.k"), limit),
	}, "\n")
}

// findDependencies gives the indexes of each two parts of which the first refers to the second.
func (g graph) findDependencies(parts []part) string {
	placed := make([]string, len(parts))
	for i, p := range parts {
		placed[i] = fmt.Sprintf("SELECT DISTINCT %d, %s %s", i, g.key.sql(""), g.source(p.Day, p.extent))
	}
	return strings.Join([]string{
		fmt.Sprintf("WITH placed (part, %s) AS (%s),", g.list("k"), strings.Join(placed, " UNION ")),
		fmt.Sprintf("edges (%s, %s) AS (%s)", g.list("f"), g.list("t"), g.edges("placed")),
		fmt.Sprintf("SELECT DISTINCT referring.part, referred.part FROM edges JOIN placed AS referring ON %s JOIN placed AS referred ON %s ORDER BY 1, 2",
			g.equal("referring.k", "f"), g.equal("referred.k", "t")),
	}, "\n")
}
