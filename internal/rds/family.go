package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// familyArchive is the tables whose rows leave together, opened. Most tables are a family of one.
//
// The root's policy selects the rows of all. Each slice of the root is a batch: the other tables copy the rows that belong to it
// into slices of their own, and one transaction purges the whole batch, children first.
type familyArchive struct {
	// members come each after its parent. Their rows are deleted in the reverse order.
	members   []*member
	crossings []Crossing
}

// member is one table of a family, and what has been found of it.
type member struct {
	*tableArchive
	files archive.Inventory
	due   triage
}

func newFamily(tables []*tableArchive) *familyArchive {
	if len(tables) > 1 {
		for _, a := range tables {
			a.relatives = tables
		}
	}
	return &familyArchive{members: lists.Map(tables, func(a *tableArchive) *member { return &member{tableArchive: a} })}
}

func (f *familyArchive) root() *member { return f.members[0] }

// isPlain reports whether each slice can be purged by itself.
func (f *familyArchive) isPlain() bool { return len(f.members) == 1 && len(f.crossings) == 0 }

// openFamily opens the other tables of an archive's family, for a plan.
func (a *tableArchive) openFamily(ctx context.Context) (*familyArchive, error) {
	var opened []*tableArchive
	for _, table := range a.client.leavingWith(a.table.Name) {
		relative, err := a.openRelative(ctx, table)
		if err != nil {
			return nil, err
		}
		relative, err = relative.asAdopted(ctx)
		if err != nil {
			return nil, err
		}
		opened = append(opened, relative)
	}
	return newFamily(opened), nil
}

func (a *tableArchive) openRelative(ctx context.Context, table Table) (*tableArchive, error) {
	if table.Name == a.table.Name {
		return a, nil
	}
	return a.open(ctx, table)
}

// changeFamily takes the root's lock first, so that two runs never wait for each other.
func (s *session) changeFamily(ctx context.Context, root Table, work func(*familyArchive) error) error {
	tables := s.client.leavingWith(root.Name)
	var openRest func(opened []*tableArchive) error
	openRest = func(opened []*tableArchive) error {
		if len(opened) == len(tables) {
			return work(newFamily(opened))
		}
		return s.change(ctx, tables[len(opened)], func(a *tableArchive) error { return openRest(append(opened, a)) })
	}
	return openRest(nil)
}

// prepare reads each table's selection, and narrows the root's to the rows that can leave with all that belongs to them.
func (f *familyArchive) prepare(ctx context.Context, r *report.Report, before period.Period) error {
	for _, m := range f.members {
		if err := m.prepare(ctx, r); err != nil {
			return err
		}
	}
	if err := f.findKeptHot(ctx); err != nil {
		return err
	}
	if !f.root().table.Purge.RemovesRows() {
		return nil
	}
	f.sortByKeys()
	// A child follows every later change to its parent's selection.
	for _, child := range f.members[1:] {
		child.selection.Parent.Rows = &f.members[f.index(child.table.TimeFrom.Parent)].selection
	}
	f.findObstacles()
	return f.skipReferred(ctx, before)
}

func (f *familyArchive) index(table sqlname.Relation) int {
	return slices.IndexFunc(f.members, func(m *member) bool { return m.table.Name == table })
}

// sortByKeys puts each table after those that it refers to, as far as the keys allow.
func (f *familyArchive) sortByKeys() {
	sorted, rest := slices.Clone(f.members[:1]), slices.Clone(f.members[1:])
	refersToRest := func(m *member) bool {
		return slices.ContainsFunc(rest, func(other *member) bool {
			return other != m && slices.ContainsFunc(other.selection.Guards, func(r Reference) bool { return r.From == m.table.Name })
		})
	}
	for len(rest) > 0 {
		// In a circle of keys the first will do, as its parent came before it.
		next := max(0, slices.IndexFunc(rest, func(m *member) bool { return !refersToRest(m) }))
		sorted = append(sorted, rest[next])
		rest = slices.Delete(rest, next, next+1)
	}
	f.members = sorted
}

// pathTo leads from the root to a member.
func (f *familyArchive) pathTo(table sqlname.Relation) Path {
	if table == f.root().table.Name {
		return nil
	}
	link := f.members[f.index(table)].selection.Parent.Link
	return append(f.pathTo(link.To), link)
}

// findObstacles sorts the references to the members. A row of the family that cannot go keeps its root row, and so all the others.
func (f *familyArchive) findObstacles() {
	var obstacles []Obstacle
	for i, m := range f.members {
		path := f.pathTo(m.table.Name)
		if i > 0 && !m.selection.Parent.Link.IsEnforced() {
			obstacles = append(obstacles, Obstacle{Path: path, OnlyIfShared: true})
		}
		for _, key := range m.selection.Keys {
			from := f.index(key.From)
			switch {
			case key.Hidden, from > 0 && key.equal(f.members[from].selection.Parent.Link):
			case from >= i:
				f.crossings = append(f.crossings, Crossing{Key: key, FromPath: f.pathTo(key.From), ToPath: path})
			case !slices.Contains(m.purgedEarlier, key.From):
				obstacles = append(obstacles, Obstacle{Path: append(slices.Clone(path), key)})
			}
		}
	}
	f.root().selection.Obstacles = obstacles
}

// skipReferred leaves out the root's rows that a row of the family which stays refers to, however indirectly.
func (f *familyArchive) skipReferred(ctx context.Context, before period.Period) error {
	if len(f.crossings) == 0 {
		return nil
	}
	root := f.root()
	root.selection.Skipped = nil
	skipped, err := root.source.FindReferred(ctx, root.selection, f.crossings, before, root.keptHot, root.maxReferred)
	if errors.Is(err, ErrTooManyReferred) {
		return report.Problemf("Nothing of %s is archived: more than %s that are due are referred to, however indirectly, by rows that stay, as when each row refers to the one before. "+
			`Drop %s, or set purge = "none".`, root.table.Name, report.Count(int64(root.maxReferred), "row"), report.Brief(f.crossingKeys()))
	}
	if err != nil {
		return fmt.Errorf("following the foreign keys of %s: %w", root.table.Name, err)
	}
	root.selection.Skipped = skipped
	return nil
}

// triageDue leaves a day in every table if one of them must keep it.
func (f *familyArchive) triageDue(ctx context.Context, before period.Period, do steps) error {
	var staying []period.Period
	for _, m := range f.members {
		due, err := m.triageDue(ctx, before, do)
		if err != nil {
			return err
		}
		m.due = due
		for standing, days := range due.days {
			if standing.staysHot() {
				staying = append(staying, daysOf(days)...)
			}
		}
	}
	for _, m := range f.members {
		m.due.toArchive = lists.Reject(m.due.toArchive, func(hot hotDay) bool { return slices.Contains(staying, hot.day) })
	}
	return nil
}

// findKeptHot gives every table the days that a restore of any of them has brought back. In a family that is only copied, each is opened alone.
func (f *familyArchive) findKeptHot(ctx context.Context) error {
	restores, err := f.root().familyRestores(ctx)
	if err != nil {
		return err
	}
	for _, child := range f.members[1:] { // The ledger of one that is being renamed is still under its old name.
		restores = append(restores, child.ledger.standingRestores()...)
	}
	days := lists.Map(lists.Filter(restores, restoreRecord.GoesBack), func(l restoreRecord) period.Range { return l.Days })
	for _, m := range f.members {
		m.keptHot = days
	}
	return nil
}

// keepsHot reports whether a restore keeps a day in the table.
func (a *tableArchive) keepsHot(day period.Period) bool {
	return a.ledger.keepsHot(day) || period.InAny(a.keptHot, day)
}

// warnOfReferred counts the due rows that stay because of a reference.
func (f *familyArchive) warnOfReferred(ctx context.Context, r *report.Report, before period.Period) error {
	root := f.root()
	if len(root.selection.Obstacles)+len(root.selection.Skipped) == 0 {
		return nil
	}
	days, err := root.findReferred(ctx, root.due.surveyed, before)
	if err != nil || len(days) == 0 {
		return err
	}
	root.due.referred = rowsOf(days)
	r.Warnings = append(r.Warnings, report.Notice{
		Summary: fmt.Sprintf("keeps %s of %s hot, still referred to", report.Count(rowsOf(days), "row"), root.table.Name),
		Detail: fmt.Sprintf("They are of %s, and are referred to by %s. Each is archived and deleted, with any rows that take their time from it, once nothing that stays refers to it. "+
			"A referring table that has time_from leaves with them.", report.Span(daysOf(days)), report.Brief(f.causes())),
	})
	return nil
}

// findReferred gives the days that have rows which match where and are not selected, each with the number of those.
func (a *tableArchive) findReferred(ctx context.Context, due []hotDay, before period.Period) ([]hotDay, error) {
	matching := map[period.Period]int64{}
	if a.selection.Where.IsZero() {
		for _, hot := range due {
			matching[hot.day] = hot.whole().rows
		}
	} else {
		regardless := a.selection.unconditional()
		regardless.Where = a.selection.Where
		counts, err := a.source.Survey(ctx, regardless, FirstDay, before)
		if err != nil {
			return nil, fmt.Errorf("counting the rows of %s that are referred to: %w", a.table.Name, err)
		}
		for _, count := range counts {
			matching[count.Day] += count.Rows
		}
	}
	referred := lists.Map(due, func(hot hotDay) hotDay { return hotDay{day: hot.day, rows: matching[hot.day] - hot.rows} })
	return lists.Filter(referred, func(hot hotDay) bool { return hot.rows > 0 }), nil
}

// causes names what can keep a row.
func (f *familyArchive) causes() []string {
	causes := lists.Map(f.root().selection.Obstacles, func(o Obstacle) string {
		if o.OnlyIfShared {
			return fmt.Sprintf("rows of %s with more than one parent", o.last().From)
		}
		return "foreign key " + o.last().Name
	})
	return append(causes, f.crossingKeys()...)
}

func (f *familyArchive) crossingKeys() []string {
	return lists.Map(f.crossings, func(c Crossing) string { return "foreign key " + c.Key.Name })
}
