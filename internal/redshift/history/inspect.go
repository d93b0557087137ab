package history

import (
	"context"
	"errors"
	"fmt"
	"time"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Inspect says what Apply would do. A view is pending once in each interval, so drift checks are quiet in between.
func (e *Engine) Inspect(ctx context.Context, h History, bounds Bounds) (report.Report, error) {
	c, found, err := e.prepare(ctx, h, bounds)
	if err != nil {
		return found, err
	}
	if !c.user.SeesAll {
		found.Warnings = append(found.Warnings, report.Notice{
			Summary: "collects only the queries of user " + c.user.Name.String(),
			Detail: fmt.Sprintf("Redshift hides other users' rows from it. Have a superuser run ALTER USER %s SYSLOG ACCESS UNRESTRICTED. "+
				"The next collection then adds those that Redshift still has.", c.user.Name.SQL()),
		})
	}
	if len(c.due) == 0 {
		return found, nil
	}
	if err := e.checkLocalSchema(ctx, h.Schema); err != nil {
		return found, err
	}
	found.AddPending("collect %s", report.Brief(c.due))
	var feeds []redshiftsql.Feed
	for _, view := range c.due {
		feed, err := c.checkView(ctx, view)
		found, err = found.WithProblem(err)
		if err != nil {
			return found, err
		}
		feeds = append(feeds, feed)
	}
	c.reportGap(&found, feeds)
	err = c.previewTrim(ctx, &found)
	return found, err
}

func (e *Engine) checkLocalSchema(ctx context.Context, schema sqlname.Identifier) error {
	_, err := e.warehouse.FindExternalSchema(ctx, schema)
	if errors.Is(err, warehouse.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return report.InputErrorf(ArgSchema, "schema %s is an external schema, and the copies are local tables: choose another name", schema)
}

// checkView fails if a view cannot be read, or its copy cannot be made or take its rows. The feed is zero only in the first case.
func (c collector) checkView(ctx context.Context, view sqlname.Identifier) (redshiftsql.Feed, error) {
	s, err := c.engine.describe(ctx, view, c.user)
	if err != nil {
		return redshiftsql.Feed{}, err
	}
	if err := c.checkScope(ctx, view); err != nil {
		return s.feed, err
	}
	_, err = c.state.changesFor(s)
	return s.feed, err
}

func (c collector) reportGap(found *report.Report, feeds []redshiftsql.Feed) {
	var views names
	var longest time.Duration
	for _, feed := range feeds {
		if lost := c.lost(feed); lost > 0 {
			views = append(views, feed.View)
			longest = max(longest, lost)
		}
	}
	if len(views) == 0 {
		return
	}
	const layout = "2006-01-02 15:04"
	horizon := c.now.Add(-Retention)
	found.Warnings = append(found.Warnings, report.Notice{
		Summary: fmt.Sprintf("has a gap from %s to %s UTC", horizon.Add(-longest).Format(layout), horizon.Format(layout)),
		Detail: fmt.Sprintf("Redshift keeps %s, and nothing has collected %s for longer. The next collection copies what is left, "+
			"and records the gap in %s. Schedule the run command so that it does not happen again.", Interval(Retention), report.Brief(views), c.state.Log()),
	})
}

func (c collector) previewTrim(ctx context.Context, found *report.Report) error {
	if c.trimBefore.IsZero() {
		return nil
	}
	var trimmed, spared []sqlname.Relation
	var total int64
	for _, view := range c.due {
		if !c.state.HasCopy(view) {
			continue
		}
		rows, err := c.countBefore(ctx, view)
		if err != nil {
			return err
		}
		if rows == 0 {
			continue
		}
		trim, err := c.trims(ctx, view)
		if err != nil {
			return err
		}
		if trim {
			trimmed = append(trimmed, c.state.Copy(view))
			total += rows
		} else {
			spared = append(spared, c.state.Copy(view))
		}
	}
	if total > 0 {
		found.Preview = append(found.Preview, report.Notice{
			Summary: fmt.Sprintf("will DELETE %s before %s", report.Count(total, "row"), c.trimBefore.Format(time.DateOnly)),
			Detail:  fmt.Sprintf("They are older than keep_for, in %s.", report.Brief(trimmed)),
			Impact:  report.Loss,
		})
	}
	if len(spared) > 0 {
		found.Warnings = append(found.Warnings, report.Notice{
			Summary: "does not trim " + report.Brief(spared),
			Detail:  "A copy that is the source of an archive loses rows only to its retention_policy, so keep_for does not apply to it.",
			Impact:  report.Aside,
		})
	}
	return nil
}

func (c collector) countBefore(ctx context.Context, view sqlname.Identifier) (int64, error) {
	rows, err := c.engine.warehouse.Query(ctx, c.state.CountBefore(view, c.trimBefore))
	if err != nil {
		return 0, fmt.Errorf("counting the old rows of %s: %w", c.state.Copy(view), err)
	}
	return rows[0].Int(0)
}
