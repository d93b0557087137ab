package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/warehouse"
)

const (
	// settling is how old a row must be, so that a query's steps have been summed over every slice.
	settling = time.Minute
	// overlap is how late Redshift may log a row and still have it collected.
	overlap = 6 * time.Hour
)

// Collected is one view's part in a collection.
type Collected struct {
	View  redshiftsql.Identifier
	Copy  redshiftsql.Relation
	Until time.Time
	// Lost is how much history Redshift had forgotten before it could be copied.
	Lost time.Duration
}

// collector is one collection. All its views share the end of their window.
type collector struct {
	*Engine
	books Books
	user  warehouse.Viewer
	// now is by the warehouse's clock, which stamps the rows.
	now        time.Time
	trimBefore time.Time
}

// Collect copies the views that are due, and trims their copies. One view's failure does not stop the others.
// It leaves the declaration alone, so an unattended run cannot undo a change or a destroy.
func (e *Engine) Collect(ctx context.Context, h History, bounds Bounds) ([]Collected, error) {
	c, due, err := e.prepare(ctx, h, bounds)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	if err := e.alter(ctx, c.books, func(b Books) error { return e.createBooks(ctx, b) }); err != nil {
		return nil, err
	}
	if !c.user.SeesAll {
		e.log.WarnContext(ctx, "the system views show this user only its own rows", "user", c.user.Name)
	}
	var done []Collected
	var errs []error
	for _, view := range due {
		collected, err := c.collect(ctx, view)
		if err != nil {
			errs = append(errs, err)
		} else if collected != nil {
			done = append(done, *collected)
		}
		if ctx.Err() != nil {
			return done, errors.Join(append(errs, ctx.Err())...)
		}
	}
	return done, errors.Join(errs...)
}

func (e *Engine) prepare(ctx context.Context, h History, bounds Bounds) (c collector, due names, err error) {
	c.Engine = e
	views, err := e.Views(h)
	if err != nil {
		return c, nil, err
	}
	if c.books, err = e.Books(ctx, h); err != nil {
		return c, nil, err
	}
	if c.user, err = e.warehouse.Viewer(ctx); err != nil {
		return c, nil, err
	}
	if c.now, err = e.warehouse.Clock(ctx); err != nil {
		return c, nil, err
	}
	// Whatever was planned, nothing is trimmed that is not yet due by the warehouse's clock.
	if today := h.BoundsAt(c.now).TrimBefore; !bounds.TrimBefore.IsZero() && !today.IsZero() {
		if c.trimBefore = bounds.TrimBefore.FirstDay(); today.Before(bounds.TrimBefore) {
			c.trimBefore = today.FirstDay()
		}
	}
	return c, c.books.due(views, h.Every, bounds.Now), nil
}

// collect gives nil if another collector has taken the view in the meantime.
func (c collector) collect(ctx context.Context, view redshiftsql.Identifier) (*Collected, error) {
	s, err := c.describe(ctx, view, c.user)
	if err != nil {
		return nil, err
	}
	if err := c.alter(ctx, c.books, func(b Books) error { return c.fitCopy(ctx, b, s) }); err != nil {
		return nil, err
	}
	collection, err := c.nextWindow(ctx, s)
	if err != nil {
		return nil, err
	}
	statements := collection.Statements()
	if trim, err := c.trims(ctx, view); err != nil {
		return nil, err
	} else if trim {
		statements = append(statements, c.books.Trim(view, c.trimBefore))
	}
	err = warehouse.RetryConflicts(ctx, func() error { return c.warehouse.Transact(ctx, statements...) })
	if index, failed := warehouse.FailedGuard(err); failed && statements[index] == collection.GuardUnmoved() {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("collecting %s: %w", view, err)
	}
	done := &Collected{View: view, Copy: c.books.Copy(view), Until: collection.Mark.Until, Lost: collection.Lost}
	c.log.InfoContext(ctx, "collected", "view", view, "into", done.Copy.String(), "until", done.Until)
	if done.Lost > 0 {
		c.log.WarnContext(ctx, "Redshift had forgotten part of the history", "view", view, "lost", done.Lost.String())
	}
	return done, nil
}

func (c collector) trims(ctx context.Context, view redshiftsql.Identifier) (bool, error) {
	if c.trimBefore.IsZero() {
		return false, nil
	}
	archived, err := c.isArchived(ctx, c.books.Copy(view))
	return !archived, err
}

// nextWindow never begins before the last one did, as the digests of older rows are gone.
func (c collector) nextWindow(ctx context.Context, s source) (redshiftsql.Collection, error) {
	view := s.feed.View
	last, marked := c.books.marks[view]
	next := redshiftsql.Mark{Sequence: last.Sequence + 1, CollectedAt: c.now, Until: later(last.Until, c.now.Add(-settling)), AllUsers: c.user.SeesAll}
	var key names
	var err error
	if marked {
		err = json.Unmarshal([]byte(last.Key), &key)
	}
	switch {
	case !marked:
		key = s.key
		next.From, err = c.latestRow(ctx, view)
		next.Until = later(next.From, next.Until)
	case len(pick(s.columns, key)) < len(key), !c.books.has(c.books.Seen()): // The digests are of no use, so there can be no overlap.
		key, next.From = s.key, last.Until
	case last.AllUsers:
		next.From = later(last.From, last.Until.Add(-overlap))
	default: // Other users' rows may have become visible since.
		next.From = later(last.From, last.Until.Add(-Retention))
	}
	keyText, keyErr := json.Marshal(key)
	next.Key = string(keyText)
	return redshiftsql.Collection{
		History: c.books.History, Feed: s.feed, Columns: s.columns, Key: pick(s.columns, key), Mark: next, Lost: c.lost(s.feed),
	}, cmp.Or(err, keyErr)
}

// latestRow is where a view without a watermark begins: at the epoch, unless its copy has outlived the watermark.
func (c collector) latestRow(ctx context.Context, view redshiftsql.Identifier) (time.Time, error) {
	if !c.books.HasCopy(view) {
		return time.Unix(0, 0), nil
	}
	rows, err := c.warehouse.Query(ctx, c.books.SelectLatest(view))
	if err != nil {
		return time.Time{}, fmt.Errorf("reading %s: %w", c.books.Copy(view), err)
	}
	if rows[0][0] == "" {
		return time.Unix(0, 0), nil
	}
	return time.Parse(time.DateTime, rows[0][0])
}

func (c collector) lost(feed redshiftsql.Feed) time.Duration {
	last, marked := c.books.marks[feed.View]
	if !marked || feed.IsSnapshot() {
		return 0
	}
	return max(0, c.now.Sub(last.Until)-Retention)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
