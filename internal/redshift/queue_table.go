package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// queueTablesPerCount keeps one statement far inside the Data API's size.
const queueTablesPerCount = 20

// queueTable is the queue.Table of a table in Redshift, or of all those of a pattern.
type queueTable struct {
	site     queueSite
	listed   queue.Listed
	subjects redshiftsql.Subjects
	// archive is nil for a table that has none.
	archive *tableArchive
	// hot has the tables that have the subject column, of which the last is the newest.
	hot []redshiftsql.SubjectMatch
}

func (t *queueTable) openUnarchived(ctx context.Context) error {
	table, err := t.site.engine.findPlainTable(ctx, queue.ArgTables, t.listed.Table)
	if err != nil {
		return err
	}
	column, err := subjectColumnOf(table, t.listed.Column)
	if err != nil {
		return &report.InputError{Argument: queue.ArgTables, Err: err}
	}
	t.hot = []redshiftsql.SubjectMatch{{Source: redshiftsql.Source{Table: table.Name}, Column: column.Column, IsText: column.IsText, Subjects: t.subjects}}
	if err := t.site.checkHasNoOtherArchive(ctx, t.listed.Table, table); err != nil {
		return err
	}
	return t.checkHazards(ctx)
}

func (t *queueTable) openArchived(ctx context.Context) error {
	a := t.archive
	if a.table.Source.Excluded.Has(t.listed.Column) {
		return queue.ExcludedColumn(t.listed)
	}
	column, found := lists.Find(a.source.Columns, func(c redshiftsql.Column) bool { return c.Name.Folded() == t.listed.Column })
	if !found {
		names := lists.Map(a.source.Columns, func(c redshiftsql.Column) sqlname.Identifier { return c.Name })
		return &report.InputError{Argument: queue.ArgTables, Err: queue.NoSuchColumn(t.listed.Table, t.listed.Column, names)}
	}
	if !column.Type.NamesSubjects() {
		return &report.InputError{Argument: queue.ArgTables, Err: queue.UnusableType(t.listed.Table, t.listed.Column, column.Type.String())}
	}
	for _, source := range a.hotTables() {
		if own, found := source.Stored(column.StoredAs); found {
			t.hot = append(t.hot, redshiftsql.SubjectMatch{Source: source, Column: own.Name, IsText: own.Type.IsText(), Subjects: t.subjects})
		}
	}
	return t.checkHazards(ctx)
}

func (t *queueTable) names() []sqlname.Relation {
	return lists.Map(t.hot, func(m redshiftsql.SubjectMatch) sqlname.Relation { return m.Table })
}

// checkUnprotected comes before any count, since a table that hides its rows would seem to have no match.
func (t *queueTable) checkUnprotected(ctx context.Context) error {
	return checkUnprotected(ctx, t.site.engine.warehouse, "erase from", t.listed.Table.String(), t.site.queue.AcceptRisks, t.names())
}

// withTarget adds what keeps a row, which for a change is known only once the declared holds have been heeded.
func (t *queueTable) withTarget(ctx context.Context, work func(queue.Target) error) error {
	links, err := t.site.Links(ctx)
	if err != nil {
		return err
	}
	children := lists.Map(links.Children(t.listed.Table), func(child sqlname.Relation) redshiftsql.Child {
		own := links[child].Columns()
		parents := lists.Map(own, func(name sqlname.Identifier) sqlname.Identifier { return links[child].On[name] })
		return redshiftsql.Child{Table: child, Link: redshiftsql.Link{Own: own, Parents: parents}}
	})
	target := queue.Target{Table: t, Kind: placeOf(t.hot[len(t.hot)-1]).Kind}
	for i := range t.hot {
		t.hot[i].Children = children
	}
	if t.archive == nil {
		return work(target)
	}
	for i, m := range t.hot {
		t.hot[i].Spared = t.archive.table.LegalHolds
		t.hot[i].Source, err = t.archive.sparingHeld(ctx, m.Source)
		if err != nil {
			return err
		}
	}
	target.IsAdopting = t.archive.adopting
	target.Archive = queueArchive{table: t, archive: t.archive, written: map[ledger.RunID]redshiftsql.Source{}}
	return work(target)
}

func placeOf(m redshiftsql.SubjectMatch) queue.Place {
	if m.IsText {
		return queue.Place{Table: m.Table, Column: m.Column, Kind: queue.Text}
	}
	return queue.Place{Table: m.Table, Column: m.Column, Kind: queue.Integer}
}

// sparing gives the hot tables' matches without those of some more periods.
func (t *queueTable) sparing(waiting []period.Range) ([]redshiftsql.SubjectMatch, error) {
	matches := lists.Map(t.hot, func(m redshiftsql.SubjectMatch) redshiftsql.SubjectMatch {
		m.Spared = slices.Concat(m.Spared, waiting)
		return m
	})
	if len(matches[0].Spared) > 0 {
		return matches, t.archive.checkDatable()
	}
	return matches, nil
}

// matchesOf reads a row of redshiftsql.CountSubjectRows.
func matchesOf(row warehouse.Row) (queue.HotMatches, error) {
	all, errAll := row.Int(0)
	unspared, errUnspared := row.Int(1)
	free, errFree := row.Int(2)
	return queue.HotMatches{Free: free, Spared: all - unspared, Referred: unspared - free}, errors.Join(errAll, errUnspared, errFree)
}

func (t *queueTable) countEach(ctx context.Context, matches []redshiftsql.SubjectMatch) (counts []queue.HotMatches, err error) {
	for chunk := range slices.Chunk(matches, queueTablesPerCount) {
		rows, err := t.site.engine.warehouse.Query(ctx, redshiftsql.CountSubjectRows(chunk))
		if err != nil {
			return nil, fmt.Errorf("counting the matching rows of %s: %w", chunk[0].Table, err)
		}
		for _, row := range rows {
			count, err := matchesOf(row)
			if err != nil {
				return nil, err
			}
			counts = append(counts, count)
		}
	}
	return counts, nil
}

// Count refuses a table that only looks empty, as its rows are in the staging table of a rewrite.
func (t *queueTable) Count(ctx context.Context, waiting []period.Range) (total queue.HotMatches, err error) {
	matches, err := t.sparing(waiting)
	if err != nil {
		return total, err
	}
	counts, err := t.countEach(ctx, matches)
	if err != nil {
		return total, err
	}
	for i, count := range counts {
		total.Free += count.Free
		total.Spared += count.Spared
		total.Referred += count.Referred
		if count.Free+count.Spared+count.Referred > 0 {
			total.Places = append(total.Places, placeOf(matches[i]))
		}
	}
	return total, rewrite.CheckNoPendingAppends(ctx, t.site.engine.warehouse, t.names())
}

// checkHazards lets a datashare or a materialized view lose the rows, since that is what an erasure is for.
func (t *queueTable) checkHazards(ctx context.Context) error {
	x := t.site.queue
	if err := t.checkUnprotected(ctx); err != nil || slices.Contains(x.AcceptRisks, redshiftsql.ForeignKeys) {
		return err
	}
	keys, err := findForeignKeys(ctx, t.site.engine.warehouse, t.listed.Table)
	unlisted := lists.Reject(keys, func(key foreignKey) bool { return x.Lists(key.table) })
	if err != nil || len(unlisted) == 0 {
		return err
	}
	if slices.ContainsFunc(unlisted, func(key foreignKey) bool {
		return key.table == x.Requests && slices.Contains(key.columns, x.SubjectColumn)
	}) {
		return queue.RequestsRefer(x.Rule, t.listed.Table)
	}
	return report.Problemf("Refusing to erase from %s: %s refers to it, so rows there would lose their parents. List that table too or, if they may stay without them, set accept_risks = %s.",
		t.listed.Table, report.Brief(unlisted), report.List(append(slices.Clone(x.AcceptRisks), redshiftsql.ForeignKeys)))
}

func (t *queueTable) Delete(ctx context.Context, waiting []period.Range) (deleted int64, err error) {
	matches, err := t.sparing(waiting)
	if err != nil {
		return 0, err
	}
	for _, m := range matches {
		rows, err := t.deleteFrom(ctx, m)
		if err != nil {
			return deleted, err
		}
		deleted += rows
	}
	return deleted, nil
}

func (t *queueTable) deleteFrom(ctx context.Context, m redshiftsql.SubjectMatch) (int64, error) {
	for range copyTries {
		counts, err := t.countEach(ctx, []redshiftsql.SubjectMatch{m})
		if err != nil || counts[0].Free == 0 {
			return 0, err
		}
		err = t.deleteExactly(ctx, m, counts[0].Free)
		if !errors.Is(err, errRowsChanged) {
			return counts[0].Free, err
		}
	}
	return 0, queue.ErrRequestsChanged
}

func (t *queueTable) deleteExactly(ctx context.Context, m redshiftsql.SubjectMatch, rows int64) error {
	t.site.engine.Log.InfoContext(ctx, "deleting", "table", m.Table.String(), "rows", rows)
	sameRows, deletion := m.Delete(rows)
	// It stands on both sides of the delete, since the catalog and a TRUNCATE are outside the snapshot.
	noAppend := rewrite.GuardNoPendingAppend(m.Table)
	statements := []redshiftsql.Statement{noAppend, sameRows, deletion, noAppend}
	for _, protection := range lists.Without(redshiftsql.Protections, t.site.queue.AcceptRisks) {
		statements = append(statements, protection.GuardAbsent(m.Table))
	}
	err := t.commit(ctx, m, rows, statements)
	refused, guarded := errors.AsType[*store.GuardError](err)
	switch {
	case !guarded:
		return err
	case refused.Guard == sameRows:
		return errRowsChanged
	case refused.Guard == noAppend:
		return rewrite.PendingAppendError(m.Table)
	}
	return cmp.Or(t.checkUnprotected(ctx), err)
}

func (t *queueTable) commit(ctx context.Context, m redshiftsql.SubjectMatch, rows int64, statements []redshiftsql.Statement) error {
	effect := trail.Deleted(trail.Erasure, t.listed.Table, nil, rows)
	if t.archive == nil {
		return t.site.engine.commitUnarchived(ctx, t.listed.Table, effect, statements)
	}
	totals, err := t.archive.totalsWithoutHot(ctx, m.Source, m.SurveyUnspared)
	if err != nil {
		return err
	}
	return t.archive.commitWriting(ctx, m.Table, effect, totals, nil, statements...)
}

func (t *queueTable) Elsewhere(ctx context.Context) (found []queue.Unreached, err error) {
	if t.archive == nil {
		return nil, nil
	}
	remedies, err := t.archive.otherTables(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.SortedFunc(maps.Keys(remedies), func(a, b sqlname.Relation) int { return cmp.Compare(a.String(), b.String()) })
	for _, name := range lists.Reject(names, t.site.queue.Lists) {
		other, err := t.countElsewhere(ctx, name)
		if err != nil {
			return nil, err
		}
		if other.Rows > 0 {
			other.Remedy = remedies[name]
			found = append(found, other)
		}
	}
	return found, nil
}

// countElsewhere finds no match in a table that is gone, or that lacks the column.
func (t *queueTable) countElsewhere(ctx context.Context, name sqlname.Relation) (queue.Unreached, error) {
	table, err := t.site.engine.findExtraTable(ctx, name, t.site.planned)
	if err != nil {
		return queue.Unreached{}, report.IgnoreInputError(err)
	}
	newest := t.hot[len(t.hot)-1]
	other := redshiftsql.SubjectMatch{Source: redshiftsql.Source{Table: table.Name}, Column: newest.Column, IsText: newest.IsText, Subjects: t.subjects}
	if !table.Has(other.Column) { // A restored table keeps the name that the column had then.
		column, _ := lists.Find(newest.Columns, func(c redshiftsql.Column) bool { return c.Name == newest.Column })
		other.Column = column.StoredAs
	}
	if !table.Has(other.Column) {
		return queue.Unreached{}, nil
	}
	counts, err := t.countEach(ctx, []redshiftsql.SubjectMatch{other})
	if err != nil {
		return queue.Unreached{}, err
	}
	return queue.Unreached{Place: placeOf(other), Rows: counts[0].Free}, nil
}
