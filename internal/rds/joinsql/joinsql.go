// Package joinsql builds the SQL that follows references between tables, as far as every source spells it alike. It is pure.
//
// A selection's own table never has an alias. It is the innermost table of its query, so plain column names are its own,
// and a subquery reaches it by its full name.
package joinsql

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/rds"
)

// Builder has the two conditions that each source spells in its own way.
type Builder struct {
	// Join compares the columns of a reference, given the names of its two tables in the query.
	Join func(r rds.Reference, from, to string) string
	// HasTwin is true of a referred row if another row has the same values in the columns of the reference.
	HasTwin func(r rds.Reference, row string) string
}

// IsOnlyParent is true of the one row of the parent table that gives a selected row its time.
func (b Builder) IsOnlyParent(s rds.Selection) string {
	link := s.Parent.Link
	join := b.Join(link, s.Name.SQL(), link.To.SQL())
	if link.IsEnforced() {
		return join
	}
	return join + " AND NOT " + b.HasTwin(link, link.To.SQL())
}

// ParentMeets is true of a selected row if it has exactly one parent, and that meets a condition.
func (b Builder) ParentMeets(s rds.Selection, condition string) string {
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s WHERE %s AND %s)", s.Parent.Rows.Name.SQL(), b.IsOnlyParent(s), condition)
}

// Unobstructed gives a condition for each obstacle, which is true of the selected rows that it does not reach.
func (b Builder) Unobstructed(s rds.Selection) []string {
	var conditions []string
	for _, o := range s.Obstacles {
		conditions = append(conditions, "NOT "+b.isReached(s.Name.SQL(), o))
	}
	return conditions
}

func (b Builder) isReached(table string, o rds.Obstacle) string {
	var tables, joins []string
	to := table
	for i, r := range o.Path {
		from := fmt.Sprintf("referrer_%d", i)
		tables = append(tables, r.From.SQL()+" AS "+from)
		joins = append(joins, b.Join(r, from, to))
		if o.OnlyIfShared && i == len(o.Path)-1 {
			joins = append(joins, b.HasTwin(r, to))
		}
		to = from
	}
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s WHERE %s)", strings.Join(tables, ", "), strings.Join(joins, " AND "))
}

// CountUnlinked selects the numbers of rows with no parent, with several, and with one that has no plausible time.
// The expression parentDay is null for such a parent.
func (b Builder) CountUnlinked(s rds.Selection, parentDay string) string {
	link := s.Parent.Link
	parent := s.Parent.Rows.Name.SQL()
	count := func(negation, condition string) string {
		return fmt.Sprintf("(SELECT COUNT(*) FROM %s WHERE %sEXISTS (SELECT 1 FROM %s WHERE %s))", s.Name.SQL(), negation, parent, condition)
	}
	join := b.Join(link, s.Name.SQL(), parent)
	several, undated := "0", "0"
	if !link.IsEnforced() {
		several = count("", join+" AND "+b.HasTwin(link, parent))
	}
	// A parent that is archived reports its own rows.
	if !s.FollowsParent {
		undated = count("", fmt.Sprintf("%s AND (%s) IS NULL", b.IsOnlyParent(s), parentDay))
	}
	return fmt.Sprintf("SELECT %s, %s, %s", count("NOT ", join), several, undated)
}

// Cross gives the joins that lead from a root row, named to_0, to the root rows whose family refers to its family, named from_0.
// A referring row that has no root row gives nulls.
func (b Builder) Cross(c rds.Crossing) string {
	from := func(level int) string { return fmt.Sprintf("from_%d", level) }
	to := func(level int) string { return fmt.Sprintf("to_%d", level) }
	var joins []string
	for level, link := range c.ToPath {
		joins = append(joins, fmt.Sprintf("JOIN %s AS %s ON %s", link.From.SQL(), to(level+1), b.Join(link, to(level+1), to(level))))
	}
	referrer := from(len(c.FromPath))
	joins = append(joins, fmt.Sprintf("JOIN %s AS %s ON %s", c.Key.From.SQL(), referrer, b.Join(c.Key, referrer, to(len(c.ToPath)))))
	for level, link := range slices.Backward(c.FromPath) {
		joins = append(joins, fmt.Sprintf("LEFT JOIN %s AS %s ON %s", link.To.SQL(), from(level), b.Join(link, from(level+1), from(level))))
	}
	return strings.Join(joins, " ")
}
