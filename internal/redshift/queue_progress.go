package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// queueProgress is the queue.Progress of a warehouse.
type queueProgress struct {
	engine     *Engine
	statements redshiftsql.Queue
}

func queueStatements(r queue.Rule) redshiftsql.Queue {
	own := r.OwnTables()
	return redshiftsql.Queue{MaxBytes: queue.MaxSubjectBytes, Progress: own.Progress, Kept: own.Kept, Notes: own.Notes}
}

// openProgress refuses a request table of which this user may see a part, or masked values that could be someone else's.
func (e *Engine) openProgress(ctx context.Context, x Queue) (queueProgress, error) {
	p := queueProgress{engine: e, statements: queueStatements(x.Rule)}
	requests, err := e.findPlainTable(ctx, queue.ArgRequests, x.Requests)
	if err != nil {
		return p, err
	}
	column, err := subjectColumnOf(requests, x.SubjectColumn)
	if err != nil {
		return p, &report.InputError{Argument: queue.ArgSubjectColumn, Err: err}
	}
	p.statements.Requests = requests.Name
	p.statements.Column = column.Column
	p.statements.IsText = column.IsText
	err = e.checkSubqueryIsWhole(ctx, x.Requests, x.AcceptRisks)
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return p, &report.InputError{Argument: queue.ArgRequests, Err: fault.Err}
	}
	return p, err
}

func (e *Engine) findPlainTable(ctx context.Context, argument report.Argument, name sqlname.Relation) (warehouse.Table, error) {
	table, err := e.warehouse.FindTable(ctx, name)
	switch {
	case errors.Is(err, warehouse.ErrNotFound):
		return table, report.InputErrorf(argument, "table %s does not exist, or is a late-binding view: check its schema and name, and the database in the warehouse block", name)
	case errors.Is(err, warehouse.ErrAmbiguous):
		return table, report.InputErrorf(argument, "%w: rename one", err)
	case err == nil && !table.IsTable:
		return table, report.InputErrorf(argument, "%s is a view: name a table", name)
	}
	return table, err
}

func subjectColumnOf(table warehouse.Table, name sqlname.Identifier) (redshiftsql.SubjectColumn, error) {
	column, found := lists.Find(table.Columns, func(c warehouse.Column) bool { return c.Name.Folded() == name })
	if !found {
		return redshiftsql.SubjectColumn{}, queue.NoSuchColumn(table.Name, name, lists.Map(table.Columns, func(c warehouse.Column) sqlname.Identifier { return c.Name }))
	}
	columnType, err := redshiftsql.ParseType(column.Type)
	if err != nil || !columnType.NamesSubjects() {
		return redshiftsql.SubjectColumn{}, queue.UnusableType(table.Name, name, column.Type)
	}
	return redshiftsql.SubjectColumn{Table: table.Name, Column: column.Name, IsText: columnType.IsText()}, nil
}

func (p queueProgress) subjects(of queue.Subjects) redshiftsql.Subjects {
	if of.AreRequested {
		return p.statements.Requested()
	}
	return p.statements.Admitted(int64(of.Through))
}

// query reads one of the queue's own tables, and reports whether that exists.
func (p queueProgress) query(ctx context.Context, table sqlname.Relation, query redshiftsql.Statement) ([]warehouse.Row, bool, error) {
	rows, err := p.engine.warehouse.QueryShared(ctx, query)
	if _, refused := errors.AsType[*warehouse.StatementError](err); !refused {
		return rows, true, err
	}
	rows, exists, err := p.engine.store.QueryIfExists(ctx, table, query)
	if warehouse.IsDenied(err) {
		return nil, true, report.Problemf("This user may not read the requests or the queue's own tables: %s. It needs SELECT on %s, and ALL on %s.",
			err, p.statements.Requests, report.Brief(p.ownTables()))
	}
	return rows, exists, err
}

func (p queueProgress) ownTables() []sqlname.Relation {
	return []sqlname.Relation{p.statements.Progress, p.statements.Kept, p.statements.Notes}
}

func (p queueProgress) Census(ctx context.Context) (c queue.Census, err error) {
	rows, exists, err := p.query(ctx, p.statements.Progress, p.statements.Census(true))
	if !exists {
		rows, err = p.engine.warehouse.QueryShared(ctx, p.statements.Census(false))
	}
	if err != nil {
		return c, fmt.Errorf("counting the requests of %s: %w", p.statements.Requests, err)
	}
	row := rows[0]
	var highest int64
	var errs [8]error
	c.New, errs[0] = row.Int(0)
	c.Withdrawn, errs[1] = row.Int(1)
	c.Open, errs[2] = row.Int(2)
	c.Complete, errs[3] = row.Int(3)
	highest, errs[4] = row.Int(4)
	c.OldestOpen, errs[5] = row.Time(5)
	c.NewNonIntegers, errs[6] = row.Int(6)
	c.Ignored, errs[7] = row.Int(7)
	c.Highest = queue.Batch(highest)
	return c, errors.Join(errs[:]...)
}

func (p queueProgress) Notes(ctx context.Context) (map[string]string, queue.Batch, error) {
	rows, _, err := p.query(ctx, p.statements.Notes, p.statements.SelectNotes())
	if err != nil {
		return nil, 0, fmt.Errorf("reading %s: %w", p.statements.Notes, err)
	}
	notes := map[string]string{}
	var last queue.Batch
	for _, row := range rows {
		batch, err := row.Int(1)
		if err != nil {
			return nil, 0, err
		}
		last = max(last, queue.Batch(batch))
		notes[row[0]] = row[2]
	}
	return notes, last, nil
}

func (p queueProgress) commit(ctx context.Context, statements []redshiftsql.Statement) error {
	return p.engine.store.CommitLocking(ctx, p.statements.Progress, statements...)
}

func (p queueProgress) SetNote(ctx context.Context, name, body string) error {
	return p.commit(ctx, p.statements.SetNote(name, body))
}

func (p queueProgress) Create(ctx context.Context) error {
	if err := p.checkNoScopedReader(ctx); err != nil {
		return err
	}
	return p.engine.store.CreateClosed(ctx, p.statements.Requests, p.ownTables(), p.statements.Create()...)
}

func (p queueProgress) Admit(ctx context.Context, batch queue.Batch, limit int64, at time.Time) error {
	err := p.commit(ctx, p.statements.Admit(int64(batch), limit, at))
	if _, refused := errors.AsType[*store.GuardError](err); refused {
		return queue.ErrRequestsChanged
	}
	return err
}

// checkNoScopedReader refuses to copy subjects to where a permission on the whole schema would give them a new reader.
func (p queueProgress) checkNoScopedReader(ctx context.Context) error {
	client := p.engine.warehouse
	readers, err := client.ScopedReaders(ctx, store.Schema)
	if err != nil || len(readers) == 0 {
		return err
	}
	outsiders, err := client.FindScopedOutsiders(ctx, store.Schema, readers, []sqlname.Relation{p.statements.Requests})
	if err != nil || len(outsiders.Readers) == 0 {
		return err
	}
	return report.Problemf("%s A scoped permission (FOR TABLES IN) lets them read whatever is made in schema %s. Revoke it, or grant them SELECT on %s.",
		refuseReaders("table "+p.statements.Progress.String(), p.statements.Requests.String(), outsiders), store.Schema, p.statements.Requests)
}

func (p queueProgress) Forget(ctx context.Context) error { return p.commit(ctx, p.statements.Forget()) }

// sliceKeysAtOnce keeps a statement far inside the Data API's size.
const sliceKeysAtOnce = 2000

// keysOf names some slices. Of many it gives only enough to cover their subjects, since one person under a hold may be in every slice.
func (p queueProgress) keysOf(ctx context.Context, of []queue.SliceKey) (keys []string, err error) {
	all := lists.Map(of, func(key queue.SliceKey) string { return string(key) })
	if len(all) <= sliceKeysAtOnce {
		return all, nil
	}
	for some := range slices.Chunk(all, sliceKeysAtOnce) {
		rows, err := p.engine.warehouse.Query(ctx, p.statements.SelectCoveringKeys(some))
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", p.statements.Kept, err)
		}
		keys = append(keys, lists.Map(rows, func(row warehouse.Row) string { return row[0] })...)
	}
	return keys, nil
}

func (p queueProgress) completionOf(ctx context.Context, c queue.Completion) (redshiftsql.Completion, error) {
	keys, err := p.keysOf(ctx, c.Slices)
	return redshiftsql.Completion{
		Completes: int64(c.Completes()), Clean: int64(c.Clean), Searched: int64(c.Searched), Keys: keys,
		Columns: lists.Map(c.Places, func(place queue.Place) redshiftsql.SubjectColumn {
			return redshiftsql.SubjectColumn{Table: place.Table, Column: place.Column, IsText: place.Kind == queue.Text}
		}),
	}, err
}

func (p queueProgress) Tally(ctx context.Context, c queue.Completion) (queue.Tally, error) {
	completion, err := p.completionOf(ctx, c)
	if err != nil {
		return queue.Tally{}, err
	}
	rows, err := p.engine.warehouse.QueryShared(ctx, p.statements.Tally(completion))
	if err != nil {
		return queue.Tally{}, fmt.Errorf("counting the complete requests of %s: %w", p.statements.Requests, err)
	}
	unsettled, errUnsettled := rows[0].Int(0)
	kept, errKept := rows[0].Int(1)
	return queue.Tally{Unsettled: unsettled, Kept: kept}, errors.Join(errUnsettled, errKept)
}

func (p queueProgress) Settle(ctx context.Context, c queue.Completion, at time.Time) error {
	completion, err := p.completionOf(ctx, c)
	if err != nil {
		return err
	}
	return p.commit(ctx, p.statements.Settle(completion, at))
}
