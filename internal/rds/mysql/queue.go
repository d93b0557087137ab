package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

const subjectsTable sqlname.Identifier = "retention_subjects"

// progress is the rds.Progress of one queue.
type progress struct {
	source
	requests requests
	// mayCommit fails once the queue's settings have changed.
	mayCommit func(context.Context) error
}

func (s source) Progress(r rds.Requests, mayCommit func(context.Context) error) rds.Progress {
	return progress{source: s, requests: requests(r), mayCommit: mayCommit}
}

// exists fails if the user may not read the progress table, which the catalog would pass off as missing.
func (p progress) exists(ctx context.Context) (bool, error) {
	_, err := p.conn.exec(ctx, "SELECT 1 FROM "+p.requests.Progress.SQL()+" LIMIT 0")
	if isCode(err, noSuchTable) {
		return false, nil
	}
	return err == nil, p.explainDenial(err)
}

func (p progress) explainDenial(err error) error {
	if !isDenied(err) {
		return err
	}
	return fmt.Errorf("%w: grant this user CREATE, SELECT, INSERT, UPDATE and DELETE on database %s, or on each of the queue's tables %s",
		err, p.requests.Table.Schema, joined(p.requests.All(), sqlname.Relation.String))
}

// Create adds no reader: a grant that reaches a new table reaches its whole database, and so the requests too.
func (p progress) Create(ctx context.Context) error {
	for _, statement := range p.requests.create() {
		if _, err := p.conn.exec(ctx, statement); err != nil {
			return fmt.Errorf("creating %s: %w", p.requests.Progress, p.explainDenial(err))
		}
	}
	return nil
}

func (p progress) Census(ctx context.Context) (c queue.Census, err error) {
	column, err := p.subjectColumn(ctx, p.requests)
	if err != nil {
		return c, err
	}
	exists, err := p.exists(ctx)
	if err != nil {
		return c, err
	}
	admitted := noProgress
	if exists {
		admitted = p.requests.Progress.SQL()
	}
	var oldest sql.Null[instant]
	err = p.conn.scan(ctx, p.requests.census(column, admitted), nil, &c.New, &c.Withdrawn, &c.Open, &c.Complete, &c.Highest, &oldest, &c.Ignored, &c.NewNonIntegers)
	if err != nil {
		return c, fmt.Errorf("counting the requests of %s: %w", p.requests.Table, withoutValues(err))
	}
	c.OldestOpen = time.Time(oldest.V)
	return c, nil
}

func (p progress) Notes(ctx context.Context) (notes map[string]string, last queue.Batch, err error) {
	exists, err := p.exists(ctx)
	if err != nil || !exists {
		return nil, 0, err
	}
	notes = map[string]string{}
	var name, body string
	var batch queue.Batch
	err = p.conn.each(ctx, "SELECT name, batch, body FROM "+p.requests.Notes.SQL(), nil, []any{&name, &batch, &body}, func() error {
		notes[name] = body
		last = max(last, batch)
		return nil
	})
	return notes, last, err
}

// change takes a lock that keeps other passes out, and lets readers go on.
func (p progress) change(ctx context.Context, write func() error) error {
	return withoutValues(p.conn.inTransaction(ctx, func() error {
		if err := p.exec(ctx, p.requests.lock()); err != nil {
			return err
		}
		if err := write(); err != nil {
			return err
		}
		return p.mayCommit(ctx)
	}))
}

func (p progress) exec(ctx context.Context, statement string, args ...any) error {
	_, err := p.conn.exec(ctx, statement, args...)
	return err
}

func (p progress) execAll(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := p.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (p progress) SetNote(ctx context.Context, name, body string) error {
	return p.change(ctx, func() error {
		if body == "" {
			return p.exec(ctx, "DELETE FROM "+p.requests.Notes.SQL()+" WHERE name = ?", name)
		}
		return p.exec(ctx, p.requests.setNote(), name, 0, body)
	})
}

func (p progress) Admit(ctx context.Context, batch queue.Batch, limit int64, at time.Time) error {
	r := p.requests
	column, err := p.subjectColumn(ctx, r)
	if err != nil {
		return err
	}
	return p.change(ctx, func() error {
		var isGiven bool
		given := fmt.Sprintf("SELECT EXISTS (SELECT 1 FROM %s WHERE batch >= %d) OR EXISTS (SELECT 1 FROM %s WHERE batch >= %[2]d)", r.Notes.SQL(), batch, r.Progress.SQL())
		if err := p.conn.scan(ctx, given, nil, &isGiven); err != nil {
			return err
		}
		admitted, err := p.conn.exec(ctx, r.admit(column), batch, instant(at))
		if err != nil {
			return err
		}
		if isGiven || admitted > limit {
			return queue.ErrRequestsChanged
		}
		return p.exec(ctx, r.setNote(), lastBatchNote, batch, "")
	})
}

// newSubjectSet makes a temporary table, and gives its name and the start of a statement that adds to it.
func (p progress) newSubjectSet(ctx context.Context) (table, insert string, err error) {
	table = p.conn.temporary(subjectsTable)
	return table, "INSERT IGNORE INTO " + table + " (subject) ", p.conn.createTemporary(ctx, subjectsTable, subjectDefinition+" UNIQUE")
}

func (p progress) Forget(ctx context.Context) error {
	column, err := p.subjectColumn(ctx, p.requests)
	if err != nil {
		return err
	}
	return p.change(ctx, func() error {
		requested, insert, err := p.newSubjectSet(ctx)
		if err != nil {
			return err
		}
		return p.execAll(ctx, insert+p.requests.requested(column), p.requests.forget(requested), p.requests.forgetKept())
	})
}

func (p progress) Clear(ctx context.Context) error {
	r := p.requests
	exists, err := p.exists(ctx)
	if err != nil || !exists {
		return err
	}
	return p.change(ctx, func() error {
		return p.execAll(ctx, "DELETE FROM "+r.Progress.SQL(), "DELETE FROM "+r.Kept.SQL(), "DELETE FROM "+r.Notes.SQL()+" WHERE batch = 0")
	})
}

// loadKept gives a temporary table of the subjects that still have a row in some slice, or a row or a similar one in some place.
func (p progress) loadKept(ctx context.Context, c queue.Completion) (string, error) {
	kept, insert, err := p.newSubjectSet(ctx)
	if err != nil {
		return "", err
	}
	for _, place := range c.Places {
		column, err := p.subjectColumn(ctx, requests{Place: place})
		if err != nil {
			return "", err
		}
		w, err := p.conn.loadWanted(ctx, 0, column, p.requests.admitted(), p.requests.Kind)
		if err != nil {
			return "", err
		}
		if err := p.exec(ctx, insert+w.subjectsIn(place.Table.SQL())); err != nil {
			return "", err
		}
	}
	for keys := range slices.Chunk(c.Slices, keysPerStatement) {
		among := strings.Join(lists.Map(keys, func(key queue.SliceKey) string { return literal(string(key)) }), ", ")
		if err := p.exec(ctx, insert+"SELECT subject FROM "+p.requests.Kept.SQL()+" WHERE slice_key IN ("+among+")"); err != nil {
			return "", err
		}
	}
	return kept, nil
}

func (p progress) Tally(ctx context.Context, c queue.Completion) (tally queue.Tally, err error) {
	err = p.conn.inRollback(ctx, func() error {
		kept, err := p.loadKept(ctx, c)
		if err != nil {
			return err
		}
		return p.conn.scan(ctx, p.requests.tally(kept, c), nil, &tally.Unsettled, &tally.Kept)
	})
	return tally, withoutValues(err)
}

func (p progress) Settle(ctx context.Context, c queue.Completion, at time.Time) error {
	return p.change(ctx, func() error {
		kept, err := p.loadKept(ctx, c)
		if err != nil {
			return err
		}
		return p.exec(ctx, p.requests.settle(kept, c), instant(at))
	})
}

func (p progress) RecordKept(ctx context.Context, key queue.SliceKey, m rds.ValueMatch, file *rowfile.File) error {
	r := p.requests
	columns := stagedColumns(rds.ValueMatch{Values: m.Values[:1]}, file.Columns)
	return p.change(ctx, func() error {
		if err := p.conn.stage(ctx, stagedTable, columns, file); err != nil {
			return err
		}
		w, err := p.conn.loadWanted(ctx, 0, columns[0], r.admitted(), r.Kind)
		if err != nil {
			return err
		}
		if err := p.exec(ctx, "DELETE FROM "+r.Kept.SQL()+" WHERE slice_key = ?", key); err != nil {
			return err
		}
		return p.exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT DISTINCT ?, retention_subject FROM (%s) AS kept", r.Kept.SQL(), w.subjectsIn(p.conn.temporary(stagedTable))), key)
	})
}
