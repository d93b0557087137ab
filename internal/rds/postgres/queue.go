package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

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

func (p progress) exists(ctx context.Context, table sqlname.Relation) (exists bool, err error) {
	const query = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2)"
	err = p.conn.QueryRow(ctx, query, string(table.Schema), string(table.Name)).Scan(&exists)
	return exists, err
}

func (p progress) Census(ctx context.Context) (c queue.Census, err error) {
	hasProgress, err := p.exists(ctx, p.requests.Progress)
	if err != nil {
		return c, err
	}
	var oldest pgtype.Timestamptz
	err = p.conn.QueryRow(ctx, p.requests.census(hasProgress)).Scan(&c.New, &c.Withdrawn, &c.Open, &c.Complete, &c.Highest, &oldest, &c.Ignored, &c.NewNonIntegers)
	if err != nil {
		return c, fmt.Errorf("counting the requests of %s: %w", p.requests.Table, withoutValues(err))
	}
	c.OldestOpen = oldest.Time
	return c, nil
}

func (p progress) Notes(ctx context.Context) (notes map[string]string, last queue.Batch, err error) {
	hasNotes, err := p.exists(ctx, p.requests.Notes)
	if err != nil || !hasNotes {
		return nil, 0, err
	}
	notes = map[string]string{}
	var name, body string
	var batch queue.Batch
	rows, _ := p.conn.Query(ctx, "SELECT name, batch, body FROM "+p.requests.Notes.SQL())
	_, err = pgx.ForEachRow(rows, []any{&name, &batch, &body}, func() error {
		notes[name] = body
		last = max(last, batch)
		return nil
	})
	return notes, last, err
}

// change takes a lock that keeps other passes out, and lets readers go on.
func (p progress) change(ctx context.Context, write func(transaction) error) error {
	t, err := p.beginPlain(ctx)
	if err != nil {
		return err
	}
	defer t.Rollback(ctx)
	if _, err := p.conn.Exec(ctx, "LOCK TABLE "+p.requests.Progress.SQL()+" IN EXCLUSIVE MODE"); err != nil {
		return err
	}
	if err := write(t); err != nil {
		return withoutValues(err)
	}
	if err := p.mayCommit(ctx); err != nil {
		return err
	}
	return t.Commit(ctx)
}

func (p progress) SetNote(ctx context.Context, name, body string) error {
	return p.change(ctx, func(transaction) (err error) {
		if body == "" {
			_, err = p.conn.Exec(ctx, "DELETE FROM "+p.requests.Notes.SQL()+" WHERE name = $1", name)
			return err
		}
		_, err = p.conn.Exec(ctx, p.requests.setNote(), name, 0, body)
		return err
	})
}

func (p progress) Create(ctx context.Context) error {
	if err := p.createTables(ctx); err != nil {
		return fmt.Errorf("creating %s: %w", p.requests.Progress, err)
	}
	return nil
}

// createTables takes back what default privileges grant on them.
func (p progress) createTables(ctx context.Context) error {
	if err := createLedgers(ctx, p.conn); err != nil {
		return err
	}
	t, err := p.beginPlain(ctx)
	if err != nil {
		return err
	}
	defer t.Rollback(ctx)
	if _, err := p.conn.Exec(ctx, "SELECT pg_advisory_xact_lock("+lockKey+")", p.requests.Progress.String()); err != nil {
		return err
	}
	exists, err := p.exists(ctx, p.requests.Progress)
	if err != nil || exists {
		return err
	}
	if _, err := p.conn.Exec(ctx, p.requests.create()); err != nil {
		return err
	}
	for _, table := range p.requests.All() {
		if err := t.revokeDefaults(ctx, table); err != nil {
			return err
		}
	}
	return t.Commit(ctx)
}

func (p progress) Admit(ctx context.Context, batch queue.Batch, limit int64, at time.Time) error {
	return p.change(ctx, func(transaction) error {
		var isGiven bool
		given := fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE batch >= $1 UNION ALL SELECT FROM %s WHERE batch >= $1)", p.requests.Notes.SQL(), p.requests.Progress.SQL())
		if err := p.conn.QueryRow(ctx, given, batch).Scan(&isGiven); err != nil {
			return err
		}
		admitted, err := p.conn.Exec(ctx, p.requests.admit(), batch, at)
		if err != nil {
			return err
		}
		if isGiven || admitted.RowsAffected() > limit {
			return queue.ErrRequestsChanged
		}
		if _, err := p.conn.Exec(ctx, p.requests.setNote(), lastBatchNote, batch, ""); err != nil {
			return err
		}
		_, err = p.conn.Exec(ctx, "ANALYZE "+p.requests.Progress.SQL())
		return err
	})
}

func (p progress) exec(ctx context.Context, statements ...string) error {
	return p.change(ctx, func(transaction) error {
		_, err := p.conn.Exec(ctx, strings.Join(statements, "; "))
		return err
	})
}

func (p progress) Forget(ctx context.Context) error {
	return p.exec(ctx, p.requests.forget(), p.requests.forgetKept())
}

func (p progress) Clear(ctx context.Context) error {
	r := p.requests
	exists, err := p.exists(ctx, r.Progress)
	if err != nil || !exists {
		return err
	}
	return p.exec(ctx, "DELETE FROM "+r.Progress.SQL(), "DELETE FROM "+r.Kept.SQL(), "DELETE FROM "+r.Notes.SQL()+" WHERE batch = 0")
}

func (p progress) Tally(ctx context.Context, c queue.Completion) (tally queue.Tally, err error) {
	err = p.conn.QueryRow(ctx, p.requests.tally(c.Places), c.Slices, c.Searched, c.Completes(), c.Clean).Scan(&tally.Unsettled, &tally.Kept)
	return tally, withoutValues(err)
}

func (p progress) Settle(ctx context.Context, c queue.Completion, at time.Time) error {
	return p.change(ctx, func(transaction) error {
		_, err := p.conn.Exec(ctx, p.requests.settle(c.Places), c.Slices, c.Searched, c.Completes(), c.Clean, at)
		return err
	})
}

func (p progress) RecordKept(ctx context.Context, key queue.SliceKey, m rds.ValueMatch, file *rowfile.File) error {
	column := m.Values[0].Column
	kept := p.requests.havingRowsIn("("+match(m).typed(file.Columns)+")", sqlname.Identifier(column.Name), rds.KindOf(column))
	return p.change(ctx, func(t transaction) error {
		if err := t.Stage(ctx, file); err != nil {
			return err
		}
		if _, err := p.conn.Exec(ctx, "DELETE FROM "+p.requests.Kept.SQL()+" WHERE slice_key = $1", key); err != nil {
			return err
		}
		_, err := p.conn.Exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT $1, subject FROM (%s) AS kept", p.requests.Kept.SQL(), kept), key)
		return err
	})
}

func (s source) CountMatchesByDay(ctx context.Context, m rds.ValueMatch) (map[period.Period]int64, error) {
	query := fmt.Sprintf("SELECT day, count(*) FROM (SELECT %s FROM %s WHERE %s AND %s) AS matches (day) WHERE day IS NOT NULL GROUP BY 1",
		match(m).rows().dayIfAny(), m.Name.SQL(), match(m).sql(), match(m).isUnspared())
	byDay := map[period.Period]int64{}
	err := s.withValues(ctx, m, func(transaction) error {
		var start time.Time
		var count int64
		rows, _ := s.conn.Query(ctx, query)
		_, err := pgx.ForEachRow(rows, []any{&start, &count}, func() error {
			byDay[rds.DayOf(start)] = count
			return nil
		})
		return err
	})
	return byDay, err
}
