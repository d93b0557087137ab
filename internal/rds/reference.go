package rds

import (
	"fmt"
	"reflect"
	"slices"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Reference says that the rows of one table refer to those of another, or of the same: by a foreign key, or by time_from.
type Reference struct {
	// Name is that of the foreign key and its table. It is empty for a time_from that no key enforces.
	Name     string
	From, To sqlname.Relation
	Columns  []ColumnPair
	// Cascades is set if a delete changes or removes the rows that refer.
	Cascades bool
	// Hidden is set if the user cannot read every row of From.
	Hidden bool
}

// ColumnPair is a referring column and the one that it equals.
type ColumnPair struct {
	From, To sqlname.Identifier
	// Operator and the casts say how a foreign key compares the two, in terms that only the source reads.
	Operator, FromCast, ToCast string
}

// IsEnforced reports whether the database sees to it that each referring row has exactly one row to refer to.
func (r Reference) IsEnforced() bool { return r.Name != "" }

// IsToItself reports whether the table refers to its own rows.
func (r Reference) IsToItself() bool { return r.From == r.To }

func (r Reference) equal(other Reference) bool { return reflect.DeepEqual(r, other) }

// Path leads from a table's rows to those that refer to them, and on to those that refer to these.
type Path []Reference

// Obstacle keeps a row in its table while a path leads from it to another row.
type Obstacle struct {
	Path Path
	// OnlyIfShared narrows that to a row which refers to a second row as well.
	OnlyIfShared bool
}

func (o Obstacle) last() Reference { return o.Path[len(o.Path)-1] }

// Crossing is a foreign key within a family, by which the rows of one root row may refer to those of another.
// Its paths lead from the root to the key's two tables. For a table that refers to itself, both are empty.
type Crossing struct {
	Key              Reference
	FromPath, ToPath Path
}

// Parent is where the rows of a table with time_from get their time. A row is selected only if its parent is.
type Parent struct {
	Link Reference
	Rows *Selection
}

// Part is the rows of one slice, as a purge finds them.
type Part struct {
	Day   period.Period
	Range Range
	// Batch is the range of the root's rows to which these belong, if they leave with a family.
	Batch Range
}

// Dependency says that a row of one part refers to a row of another. Each is an index.
type Dependency struct{ From, To int }

// linkOf gives a time_from as the foreign key that enforces it, if there is one among some, since a key has its own idea of equality.
func linkOf(table sqlname.Relation, link family.Link, keys []Reference) Reference {
	key, isEnforced := lists.Find(keys, func(key Reference) bool {
		differs := func(pair ColumnPair) bool { return link.On[pair.From] != pair.To }
		return key.From == table && len(key.Columns) == len(link.On) && !slices.ContainsFunc(key.Columns, differs)
	})
	if isEnforced {
		return key
	}
	pairs := lists.Map(link.Columns(), func(own sqlname.Identifier) ColumnPair { return ColumnPair{From: own, To: link.On[own]} })
	return Reference{From: table, To: link.Parent, Columns: pairs}
}

// guardsOf lists the references to a table from its own family. Its purge takes no row that one of them still reaches.
func (c Archive) guardsOf(table sqlname.Relation, keys []Reference) []Reference {
	members := namesOfTables(c.leavingWith(table))
	guards := lists.Filter(keys, func(key Reference) bool { return slices.Contains(members, key.From) && !key.Hidden })
	links := c.links()
	for _, child := range links.Children(table) {
		if link := linkOf(child, links[child], keys); !link.IsEnforced() {
			guards = append(guards, link)
		}
	}
	return guards
}

// InBatch narrows a selection to the rows that belong to a range of its family's root. An empty range narrows nothing.
func (s Selection) InBatch(batch Range) Selection {
	if s.Parent == nil || !s.FollowsParent {
		s.Batch = batch
		return s
	}
	narrowed := s.Parent.Rows.InBatch(batch)
	s.Parent = &Parent{Link: s.Parent.Link, Rows: &narrowed}
	return s
}

// DatedBy names the table's own columns from which a row's day follows.
func (s Selection) DatedBy() []string {
	if s.Parent == nil {
		return []string{s.Time.Name}
	}
	return lists.Map(s.Parent.Link.Columns, func(pair ColumnPair) string { return string(pair.From) })
}

// HiddenKeyWarnings tells of the foreign keys whose rows the user cannot read.
func (s Selection) HiddenKeyWarnings() []report.Notice {
	hidden := lists.Filter(s.Keys, func(key Reference) bool { return key.Hidden })
	if len(hidden) == 0 {
		return nil
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("%s is referred to by foreign key %s", s.Name, report.Brief(lists.Map(hidden, func(key Reference) string { return key.Name }))),
		Detail: "This user cannot read every row that refers to it, so a row that is still referred to keeps all the others of its file in the table. " +
			"Grant SELECT on the referring table, and only that row stays.",
	}}
}
