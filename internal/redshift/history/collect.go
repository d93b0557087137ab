package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

const (
	// minRowAge is how old a row must be, so that a query's steps have been summed over every slice.
	minRowAge = time.Minute
	// overlap is how late Redshift may log a row and still have it collected.
	overlap = 6 * time.Hour
)

// collector is one collection. All its views share the end of their window.
type collector struct {
	engine *Engine
	state  State
	user   warehouse.Viewer
	due    names
	// accepted may read a new copy by a scoped permission.
	accepted []sqlname.Identifier
	// now is by the warehouse's clock, which stamps the rows.
	now        time.Time
	trimBefore time.Time
}

// prepare works out what a collection would do, and starts its report. It only reads.
func (e *Engine) prepare(ctx context.Context, h History, bounds Bounds) (collector, report.Report, error) {
	views, err := e.Views(ctx, h)
	if err != nil {
		return collector{}, report.Report{}, err
	}
	found, err := e.store.InspectDeclaration(ctx, h)
	if err != nil {
		return collector{}, found, err
	}
	state, err := e.ReadState(ctx, h.Schema)
	if err != nil {
		return collector{}, found, err
	}
	user, err := e.warehouse.Viewer(ctx)
	if err != nil {
		return collector{}, found, err
	}

	c := collector{engine: e, state: state, user: user, due: views, accepted: h.AcceptReaders}
	// New settings make every view due, so that the plan which brings a keep_for shows what it deletes.
	if len(found.Pending) == 0 {
		c.due = state.due(views, h.Every, bounds.Now)
	}
	if len(c.due) == 0 {
		return c, found, nil
	}
	c.now, err = e.warehouse.Clock(ctx)
	if err != nil {
		return collector{}, found, err
	}
	c.trimBefore = trimCutoff(bounds.TrimBefore, h.BoundsAt(c.now).TrimBefore)
	return c, found, nil
}

// trimCutoff takes the earlier of the planned cutoff and the one by the warehouse's clock. It is zero if either is.
func trimCutoff(planned, current period.Period) time.Time {
	if planned.IsZero() || current.IsZero() {
		return time.Time{}
	}
	return slices.MinFunc([]period.Period{planned, current}, period.Period.Compare).FirstDay()
}

func (c collector) collectAll(ctx context.Context) error {
	if len(c.due) == 0 {
		return nil
	}
	if !c.state.hasControlTables() {
		if err := c.engine.alter(ctx, c.state, func(state State) error { return c.engine.createControlTables(ctx, state) }); err != nil {
			return err
		}
		state, err := c.engine.ReadState(ctx, c.state.Schema)
		if err != nil {
			return err
		}
		c.state = state
	}
	var errs []error
	for _, view := range c.due {
		err := c.collect(ctx, view)
		errs = append(errs, err)
		if ctx.Err() != nil || errors.Is(err, ledger.ErrRedeclared) {
			break
		}
	}
	return errors.Join(append(errs, ctx.Err())...)
}

// collect does nothing if another collector has taken the view in the meantime.
func (c collector) collect(ctx context.Context, view sqlname.Identifier) error {
	defer report.Busy(ctx, string(view), report.Collecting)()
	s, err := c.engine.describe(ctx, view, c.user)
	if err != nil {
		return err
	}
	if err := c.checkScope(ctx, view); err != nil {
		return err
	}
	if err := c.engine.alter(ctx, c.state, func(state State) error { return c.engine.migrateCopy(ctx, state, s) }); err != nil {
		return err
	}
	collection, err := c.nextWindow(ctx, s)
	if err != nil {
		return err
	}
	statements := collection.Statements()
	trim, err := c.trims(ctx, view)
	if err != nil {
		return err
	}
	if trim {
		statements = append(statements, c.state.Trim(view, c.trimBefore))
	}
	followed, err := c.engine.store.GuardFollowed()
	if err != nil {
		return err
	}
	statements = append(statements, followed...)
	err = warehouse.RetryConflicts(ctx, func() error { return c.engine.warehouse.Transact(ctx, statements...) })
	index, guarded := warehouse.FailedGuard(err)
	switch {
	case guarded && statements[index] == collection.GuardUnmoved():
		return nil
	case guarded && slices.Contains(followed, statements[index]):
		return ledger.ErrRedeclared
	case err != nil:
		return fmt.Errorf("collecting %s: %w", view, err)
	}
	c.engine.log.InfoContext(ctx, "collected", "view", view, "into", c.state.Copy(view).String(), "until", collection.Mark.Until)
	return nil
}

// trims reports whether this collection deletes the old rows of a view's copy.
func (c collector) trims(ctx context.Context, view sqlname.Identifier) (bool, error) {
	if c.trimBefore.IsZero() {
		return false, nil
	}
	archived, err := c.engine.isArchived(ctx, c.state.Copy(view))
	return !archived, err
}

// nextWindow plans a view's next collection. It never begins before the last one did, as the digests of older rows are gone.
func (c collector) nextWindow(ctx context.Context, s source) (redshiftsql.Collection, error) {
	last, marked := c.state.marks[s.feed.View]
	next := redshiftsql.Mark{
		Sequence:    last.Sequence + 1,
		CollectedAt: later(c.now, last.CollectedAt.Add(time.Second)), // It tells one snapshot from another.
		Until:       later(last.Until, c.now.Add(-minRowAge)),
		AllUsers:    c.user.SeesAll,
	}
	key := s.key
	var err error
	if marked {
		next.From, key, err = resumeFrom(last, s)
	} else {
		next.From, err = c.latestRow(ctx, s.feed.View)
		next.Until = later(next.From, next.Until)
	}
	if err != nil {
		return redshiftsql.Collection{}, err
	}
	keyText, err := json.Marshal(key)
	if err != nil {
		return redshiftsql.Collection{}, err
	}
	next.Key = string(keyText)
	return redshiftsql.Collection{
		History: c.state.History, Feed: s.feed, Columns: s.columns, Key: pick(s.columns, key), Mark: next, Lost: c.lost(s.feed),
	}, nil
}

// resumeFrom gives the start of the window that follows a watermark, and the columns behind its digests.
func resumeFrom(last redshiftsql.Mark, s source) (time.Time, names, error) {
	var key names
	if err := json.Unmarshal([]byte(last.Key), &key); err != nil {
		return time.Time{}, nil, err
	}
	if len(pick(s.columns, key)) < len(key) {
		// The view has lost a key column. The stored digests are then of no use, so the windows must not overlap.
		return last.Until, s.key, nil
	}
	if !last.AllUsers {
		// Other users' rows may have become visible since.
		return later(last.From, last.Until.Add(-Retention)), key, nil
	}
	return later(last.From, last.Until.Add(-overlap)), key, nil
}

// latestRow is where a view without a watermark begins: at the epoch, unless its copy has outlived the watermark.
func (c collector) latestRow(ctx context.Context, view sqlname.Identifier) (time.Time, error) {
	epoch := time.Unix(0, 0)
	if !c.state.HasCopy(view) {
		return epoch, nil
	}
	latest, err := c.engine.warehouse.QueryTime(ctx, c.state.SelectLatest(view))
	if err != nil {
		return epoch, fmt.Errorf("reading %s: %w", c.state.Copy(view), err)
	}
	return later(epoch, latest), nil
}

// lost is how much of a view's history Redshift has forgotten since the last collection.
func (c collector) lost(feed redshiftsql.Feed) time.Duration {
	last, marked := c.state.marks[feed.View]
	if !marked || feed.IsSnapshot() {
		return 0
	}
	return max(0, c.now.Sub(last.Until)-Retention)
}

func later(a, state time.Time) time.Time {
	if a.After(state) {
		return a
	}
	return state
}
