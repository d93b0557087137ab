package rds

import (
	"context"
	"errors"
	"slices"
	"strings"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Requests is a queue's request table, and the tables that the queue keeps.
type Requests struct {
	queue.Place
	queue.OwnTables
}

// Subjects are some of those of a queue.
type Subjects struct {
	queue.Subjects
	Requests Requests
}

// Progress is a queue's tables in a database.
type Progress interface {
	queue.Progress
	// RecordKept stores under a key which of all the admitted subjects a file has in the match's one column.
	RecordKept(ctx context.Context, key queue.SliceKey, m ValueMatch, file *rowfile.File) error
	// Clear leaves only the number of the last batch.
	Clear(ctx context.Context) error
}

// KindOf is zero for a column that cannot have subjects.
func KindOf(c rowfile.Column) queue.Kind {
	switch equality := c.Equality(); {
	case equality == rowfile.AsText && (strings.HasPrefix(c.Type, "character(") || strings.HasPrefix(c.Type, "char(")):
		return queue.PaddedText
	case c.Form == rowfile.Numeric && c.Scale == 0 && !c.IsInteger():
		return queue.LongInteger
	default:
		return kindOfEquality[equality]
	}
}

var kindOfEquality = map[rowfile.Equality]queue.Kind{
	rowfile.AsText: queue.Text, rowfile.AsCaselessText: queue.CaselessText, rowfile.AsInteger: queue.Integer, rowfile.AsUUID: queue.UUID,
}

// queueSite is the queue.Site of a database.
type queueSite struct {
	session  *session
	queue    Queue
	requests Requests
	progress Progress
}

// openQueue refuses a request table of which this user may see a part, or masked values that could be someone else's.
func (s *session) openQueue(ctx context.Context, x Queue) (queueSite, error) {
	live, err := s.source.Describe(ctx, x.Requests)
	if err != nil {
		return queueSite{}, err
	}
	if !live.exists() {
		return queueSite{}, report.InputErrorf(queue.ArgRequests, "%s", s.source.ExplainMissing(ctx, x.Requests))
	}
	column, err := subjectColumnOf(live, x.SubjectColumn)
	if err != nil {
		return queueSite{}, &report.InputError{Argument: queue.ArgSubjectColumn, Err: err}
	}
	hazards, err := s.source.ArchiveHazards(ctx, Table{Name: x.Requests, Purge: PurgeNone, AcceptRisks: x.AcceptRisks}, nil)
	if err != nil {
		return queueSite{}, err
	}
	if len(hazards) > 0 {
		return queueSite{}, report.InputErrorf(queue.ArgRequests, "refusing to take requests from %s: %s", x.Requests, joinHazards(hazards))
	}
	requests := Requests{Place: placeOf(x.Requests, column), OwnTables: s.client.QueueTables(x.Rule)}
	return queueSite{session: s, queue: x, requests: requests, progress: s.source.Progress(requests, s.client.checkUnchanged)}, nil
}

func placeOf(table sqlname.Relation, column rowfile.Column) queue.Place {
	return queue.Place{Table: table, Column: sqlname.Identifier(column.Name), Kind: KindOf(column)}
}

func subjectColumnOf(table Description, name sqlname.Identifier) (rowfile.Column, error) {
	i := rowfile.Index(table.Columns, string(name))
	if i < 0 {
		return rowfile.Column{}, queue.NoSuchColumn(table.Name, name, identifiersOf(table.Columns))
	}
	if KindOf(table.Columns[i]) == 0 {
		return rowfile.Column{}, queue.UnusableType(table.Name, name, table.Columns[i].Type)
	}
	return table.Columns[i], nil
}

func (q queueSite) Links(context.Context) (family.Links, error) { return q.session.client.links(), nil }

func (q queueSite) Referrers(ctx context.Context, table sqlname.Relation) ([]sqlname.Relation, error) {
	keys, err := q.session.source.References(ctx, table)
	return lists.Map(keys, func(key Reference) sqlname.Relation { return key.From }), err
}

func (q queueSite) Read(ctx context.Context, listed queue.Listed, of queue.Subjects, look func(queue.Target) error) error {
	a, err := q.session.openIfArchived(ctx, listed.Table)
	if err != nil {
		return err
	}
	return q.withTarget(ctx, listed, of, a, look)
}

func (q queueSite) Change(ctx context.Context, listed queue.Listed, of queue.Subjects, work func(queue.Target) error) error {
	return q.session.underLock(ctx, listed.Table, func() error {
		return q.session.changeIfArchived(ctx, listed.Table, func(a *tableArchive) error { return q.withTarget(ctx, listed, of, a, work) })
	})
}

// withTarget takes a nil archive for a table that has none.
func (q queueSite) withTarget(ctx context.Context, listed queue.Listed, of queue.Subjects, a *tableArchive, work func(queue.Target) error) error {
	t, err := q.openTable(ctx, listed, Subjects{Subjects: of, Requests: q.requests}, a)
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return &report.InputError{Argument: queue.ArgTables, Err: fault.Err}
	}
	if err != nil {
		return err
	}
	target := queue.Target{Table: t, Kind: KindOf(t.column)}
	if a != nil {
		target.IsAdopting = a.adopting
		target.Archive = queueArchive{table: t, archive: a}
	}
	return work(target)
}

func (q queueSite) openTable(ctx context.Context, listed queue.Listed, subjects Subjects, a *tableArchive) (queueTable, error) {
	s := q.session
	t := queueTable{site: q, listed: listed, subjects: subjects}
	live, err := s.source.Describe(ctx, listed.Table)
	switch {
	case err != nil:
		return t, err
	case !live.exists() && a != nil:
		return t, queue.MissingTable(listed.Table)
	case !live.exists():
		return t, report.InputErrorf(queue.ArgTables, "%s", s.source.ExplainMissing(ctx, listed.Table))
	case a != nil && a.table.Excluded.Has(listed.Column):
		return t, queue.ExcludedColumn(listed)
	}
	t.live = live.Columns
	t.column, err = subjectColumnOf(live, listed.Column)
	if err != nil {
		return t, &report.InputError{Err: err}
	}
	if err := s.checkErasureReachesArchive(ctx, listed.Table, live, a); err != nil {
		return t, err
	}
	m := ValueMatch{Selection: Selection{Description: live}, Values: []ColumnValues{{Column: t.column, Subjects: &subjects}}}
	if a != nil {
		m, err = a.sparingAllHeld(ctx, m)
		if err != nil {
			return t, err
		}
	}
	// That a subscriber or a materialized view loses the rows is what an erasure is for.
	t.deleter, err = s.newMatchDeleter(ctx, a, m, slices.Concat(q.queue.AcceptRisks, []Risk{Publications, MaterializedViews}))
	if slices.ContainsFunc(t.deleter.keys, q.isFromSubjectColumn) {
		return t, queue.RequestsRefer(q.queue.Rule, listed.Table)
	}
	return t, err
}

func (q queueSite) isFromSubjectColumn(key Reference) bool {
	return key.From == q.queue.Requests && slices.ContainsFunc(key.Columns, func(pair ColumnPair) bool { return pair.From == q.queue.SubjectColumn })
}

// sparingAllHeld dates a match's rows, and spares those of the held periods and those that a row hold keeps.
func (a *tableArchive) sparingAllHeld(ctx context.Context, m ValueMatch) (ValueMatch, error) {
	dated, err := a.readAllDated(ctx, m.Name, a.ledger.TimeFrom)
	if err != nil {
		return m, err
	}
	if dated != nil {
		m.Selection = *dated
	}
	m.Spared = a.archive().LegalHolds
	if err := m.checkDated(); err != nil && len(m.Spared) > 0 {
		return m, err
	}
	m.Selection, err = a.sparingHeld(ctx, m.Selection)
	return m, err
}
