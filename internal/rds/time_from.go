package rds

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Dimension is a table that is not archived, and leads other tables on to the one that has their time.
type Dimension struct {
	Name       sqlname.Relation   `json:"name"`
	TimeColumn sqlname.Identifier `json:"time_column"`
	TimeFrom   family.Link        `json:"time_from"`
	// Block is its place among the table blocks.
	Block int `json:"block"`
}

// Blocks lists the tables and the dimensions as they were written. A dimension has no Purge.
func (c Archive) Blocks() []Table {
	blocks := slices.Clone(c.Tables)
	for _, d := range c.Dimensions {
		blocks = slices.Insert(blocks, min(max(0, d.Block), len(blocks)), Table{Name: d.Name, TimeColumn: d.TimeColumn, TimeFrom: d.TimeFrom})
	}
	return blocks
}

// chainOf leads from a table to the one that has its time column, also through dimensions.
func (c Archive) chainOf(table sqlname.Relation) (family.Chain, error) {
	return LinksOf(c.Blocks()).Chain(table)
}

func (c Archive) links() family.Links { return LinksOf(c.Tables) }

// LinksOf gives the time_from of each table.
func LinksOf(tables []Table) family.Links {
	links := family.Links{}
	for _, t := range tables {
		links[t.Name] = t.TimeFrom
	}
	return links
}

// familyOf lists the tables that share a table's policy, each after its parent. Most tables are alone in theirs.
func (c Archive) familyOf(name sqlname.Relation) []Table {
	if table, isDeclared := c.table(name); !isDeclared {
		return []Table{table}
	}
	links := c.links()
	root, err := links.Root(name)
	if err != nil {
		root = name // Opening the table reports the circle.
	}
	return lists.Map(links.Members(root), func(member sqlname.Relation) Table {
		table, _ := c.table(member)
		return table
	})
}

// leavingWith lists the tables whose rows are purged together with a table's, root first. A family that is only copied needs no such care.
func (c Archive) leavingWith(name sqlname.Relation) []Table {
	members := c.familyOf(name)
	if members[0].Purge.RemovesRows() {
		return members
	}
	table, _ := c.table(name)
	return []Table{table}
}

// isLed reports whether a table is copied and purged in the turn of another.
func (c Archive) isLed(table Table) bool { return c.leavingWith(table.Name)[0].Name != table.Name }

// roots lists the tables that have a turn of their own.
func (c Archive) roots() []Table { return lists.Reject(c.Tables, c.isLed) }

// isSuspended is true of a whole family if one of its tables is suspended, as none may leave without the others.
func (c Archive) isSuspended(table Table) bool {
	return table.Suspended || slices.ContainsFunc(c.familyOf(table.Name), func(t Table) bool { return t.Suspended })
}

func namesOfTables(tables []Table) []sqlname.Relation {
	return lists.Map(tables, func(t Table) sqlname.Relation { return t.Name })
}

// readParent describes the table from which another takes its time, and checks that the two can be joined.
func (s *session) readParent(ctx context.Context, t Table, own Description) (*Parent, error) {
	inputErrorf := s.client.inputErrorsOf(t.Name)
	rows, err := s.readParentRows(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, column := range t.TimeFrom.Columns() {
		if err := checkHasColumn(own, column, inputErrorf); err != nil {
			return nil, err
		}
		if err := checkHasColumn(rows.Description, t.TimeFrom.On[column], inputErrorf); err != nil {
			return nil, err
		}
	}
	keys, err := s.source.References(ctx, rows.Name)
	if err != nil {
		return nil, err
	}
	link := linkOf(t.Name, t.TimeFrom, keys)
	err = s.source.CheckLink(ctx, link)
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return nil, inputErrorf("time_from", "%s", fault)
	}
	return &Parent{Link: link, Rows: &rows}, err
}

func (s *session) readParentRows(ctx context.Context, t Table) (Selection, error) {
	if parent, isDeclared := s.client.table(t.TimeFrom.Parent); isDeclared {
		return s.readSelection(ctx, parent)
	}
	inputErrorf := s.client.inputErrorsOf(t.Name)
	live, err := s.source.Describe(ctx, t.TimeFrom.Parent)
	if err != nil {
		return Selection{}, err
	}
	if !live.exists() {
		return Selection{}, inputErrorf("time_from", "%s", s.source.ExplainMissing(ctx, t.TimeFrom.Parent))
	}
	dimension, leadsOn := lists.Find(s.client.Dimensions, func(d Dimension) bool { return d.Name == live.Name })
	if !leadsOn {
		return readTime(live, t, inputErrorf)
	}
	return s.readDating(ctx, live, Table{Name: live.Name, TimeColumn: t.TimeColumn, Dating: t.Dating, TimeFrom: dimension.TimeFrom})
}

func checkHasColumn(table Description, column sqlname.Identifier, inputErrorf inputErrorFunc) error {
	if rowfile.Index(table.Columns, string(column)) >= 0 {
		return nil
	}
	names := identifiersOf(table.Columns)
	return inputErrorf("time_from", "%s has no column named %s to join on: choose among %s", table.Name, column, report.Brief(names))
}

// readAllDated selects every row of a table that has a day by the ledger's way of dating. It gives nil if a table or a column is gone.
func (a *tableArchive) readAllDated(ctx context.Context, table sqlname.Relation, chain family.Chain) (*Selection, error) {
	live, err := a.source.Describe(ctx, table)
	if err != nil {
		return nil, err
	}
	if len(chain) == 0 {
		timed, unfit := live.timeColumn(a.ledger.TimeColumn, a.ledger.Dating)
		if isTimed := unfit == nil; !isTimed {
			return nil, nil
		}
		return &Selection{Description: live, Time: timed}, nil
	}
	parent, err := a.readAllDated(ctx, chain[0].Parent, chain[1:])
	if err != nil || parent == nil {
		return nil, err
	}
	for own, parents := range chain[0].On {
		if rowfile.Index(live.Columns, string(own)) < 0 || rowfile.Index(parent.Columns, string(parents)) < 0 {
			return nil, nil
		}
	}
	keys, err := a.source.References(ctx, parent.Name)
	if err != nil {
		return nil, err
	}
	return &Selection{Description: live, Parent: &Parent{Link: linkOf(table, chain[0], keys), Rows: parent}}, nil
}

// Unlinked counts the rows to which time_from gives no day.
type Unlinked struct {
	NoParent, SeveralParents int64
	// UndatedParent rows have a parent with no time, or an implausible one.
	UndatedParent int64
}

// warnOfUnplaced tells of the rows that belong to no day.
func (a *tableArchive) warnOfUnplaced(ctx context.Context, f *report.Report, due triage, before period.Period) error {
	if a.selection.Parent != nil {
		unlinked, err := a.source.CountUnlinked(ctx, a.selection)
		f.Warnings = append(f.Warnings, unlinked.notices(a.selection)...)
		return err
	}
	hot, err := a.source.AccountForUnplaced(ctx, a.selection, before)
	if err != nil {
		return err
	}
	if hot.Due+hot.NotYetDue == 0 && hot.LikelyFormat != "" && a.ledger.IsUnused() {
		return report.Problemf("No row of %s has a plausible time as %s, so none would ever be archived. In its table block, set time_format = %q.",
			a.table.Name, a.table.TimeFormat, hot.LikelyFormat)
	}
	for _, notice := range hot.WithUnmatched(due.unmatched()).Notices() {
		notice.Summary += " in " + a.table.Name.String()
		f.Warnings = append(f.Warnings, notice)
	}
	return nil
}

func (u Unlinked) notices(rows Selection) []report.Notice {
	parent := rows.Parent.Link.To
	var notices []report.Notice
	if count := u.NoParent + u.SeveralParents; count > 0 {
		detail := fmt.Sprintf("A row is archived only if it joins exactly one row of %s. There is none for %s, and more than one for %s.",
			parent, report.Count(u.NoParent, "row"), report.Count(u.SeveralParents, "row"))
		if rows.FollowsParent && u.NoParent > 0 {
			detail += " If their parents were archived without them, restore those days and then remove the restore: they leave together."
		}
		notices = append(notices, report.Notice{Summary: fmt.Sprintf("keeps %s with no parent, or with two, hot in %s", report.Count(count, "row"), rows.Name), Detail: detail})
	}
	if u.UndatedParent > 0 {
		notices = append(notices, report.Notice{
			Summary: fmt.Sprintf("keeps %s with no time hot in %s", report.Count(u.UndatedParent, "row"), rows.Name),
			Detail:  fmt.Sprintf("Their row in %s has no time, or an implausible one, so they are not archived.", parent),
			Impact:  report.Aside,
		})
	}
	return notices
}

// joinAlike compares the columns of two chains, and not their tables, which may have been renamed.
func joinAlike(x, y family.Chain) bool {
	return slices.EqualFunc(x, y, func(x, y family.Link) bool { return maps.Equal(x.On, y.On) })
}
