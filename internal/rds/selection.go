package rds

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Description is a table as the database has it now.
type Description struct {
	Name    sqlname.Relation
	Columns []rowfile.Column
	// Excluded are the columns that are not archived, and so are not among Columns.
	Excluded []rowfile.Column
	// Required names the columns that an insert must give a value.
	Required []string
	// Generated names the columns that take no value from an insert.
	Generated []string
	// ID survives a rename, and not a rebuild. It is empty if the source has no such thing.
	ID string
}

func (d Description) exists() bool { return len(d.Columns) > 0 }

func (d Description) hasID(id string) bool { return id != "" && d.ID == id }

// CheckUnchanged fails if the table's columns are no longer those described. The caller holds a lock on the table.
func (d Description) CheckUnchanged(ctx context.Context, db Describer) error {
	now, err := db.Describe(ctx, d.Name)
	if err != nil {
		return err
	}
	now = now.excluding(identifiersOf(d.Excluded))
	if columnsDigest(now.Columns) != columnsDigest(d.Columns) {
		return errors.New("its columns were changed meanwhile; nothing is lost: run again")
	}
	return nil
}

func columnsDigest(columns []rowfile.Column) string {
	return archive.Digest(lists.Map(columns, func(c rowfile.Column) string { return fmt.Sprintf("%q %q %s", c.Name, c.Type, c.Form) })...)
}

// Selection says which rows are archived. The count, the copy, the fingerprint and the delete are all built from it.
type Selection struct {
	Description
	// Time is the column that gives a row its day, unless a Parent does.
	Time   TimeColumn
	Parent *Parent
	// FollowsParent is set if the parent is archived too.
	FollowsParent bool
	// Where is met by the rows that leave with their day.
	Where condition.Checked
	// Holds keep rows from a removal. A purge is none, so its selection has no holds.
	Holds []Hold
	// Omitted rows stay in the table, as if they were of no day.
	Omitted BadKeys
	// Obstacles keep the rows that are referred to in the same way, and Skipped lists by day those that are so only indirectly.
	Obstacles []Obstacle
	Skipped   map[period.Period][]Range
	// Batch, if set, leaves out the rows beyond that range.
	Batch Range
	// Keys are the foreign keys to a table that is purged. Guards are the references that come from its own family.
	Keys, Guards []Reference
	// SkipsStamps lets a survey leave them out, as a purge that follows at once compares the rows itself.
	SkipsStamps bool
}

// readSelection describes a declared table, and refuses one that cannot be archived safely.
func (s *session) readSelection(ctx context.Context, t Table) (Selection, error) {
	source, inputErrorf := s.source, s.client.inputErrorsOf(t.Name)
	live, err := source.Describe(ctx, t.Name)
	if err != nil {
		return Selection{}, err
	}
	if !live.exists() {
		return Selection{}, inputErrorf("name", "%s", source.ExplainMissing(ctx, t.Name))
	}
	rows, err := s.readDating(ctx, live, t)
	if err != nil {
		return Selection{}, err
	}
	if missing, lacks := lists.Find(t.Key, func(name sqlname.Identifier) bool { return rowfile.Index(live.Columns, string(name)) < 0 }); lacks {
		names := identifiersOf(live.Columns)
		return Selection{}, inputErrorf("key", "%s has no column named %s: choose among %s", t.Name, missing, report.Brief(names))
	}
	if err := s.client.checkExclusion(t, live); err != nil {
		return Selection{}, inputErrorf("exclude_columns", "%w", err)
	}
	rows.Description = live.excluding(t.Excluded)
	rows.Where, err = checkCondition(ctx, source, t.Where, t.Name, inputErrorf)
	if err != nil {
		return Selection{}, err
	}
	if t.Purge.RemovesRows() {
		rows.Keys, err = source.References(ctx, t.Name)
		if err != nil {
			return Selection{}, err
		}
		rows.Guards = s.client.guardsOf(t.Name, rows.Keys)
	}
	if err := checkPartitioned(ctx, source, t, rows, inputErrorf); err != nil {
		return Selection{}, err
	}
	if err := checkHazards(ctx, source, t, rows.Guards, inputErrorf); err != nil {
		return Selection{}, err
	}
	return rows, nil
}

// readDating selects every row that has a day, by the table's own time or by its parent's.
func (s *session) readDating(ctx context.Context, live Description, t Table) (Selection, error) {
	if t.TimeFrom.IsZero() {
		return readTime(live, t, s.client.inputErrorsOf(t.Name))
	}
	parent, err := s.readParent(ctx, t, live)
	_, isArchived := s.client.table(t.TimeFrom.Parent)
	return Selection{Description: live, Parent: parent, FollowsParent: isArchived}, err
}

// readTime finds a declared table's time column in the table that has it.
func readTime(live Description, t Table, inputErrorf inputErrorFunc) (Selection, error) {
	timed, err := live.timeColumn(t.TimeColumn, t.Dating)
	if err != nil {
		return Selection{}, inputErrorf("time_column", "%w", err)
	}
	return Selection{Description: live, Time: timed}, nil
}

func isTime(c rowfile.Column) bool {
	return c.Form == rowfile.Date || c.Form == rowfile.Timestamp || c.Form == rowfile.Timestamptz
}
