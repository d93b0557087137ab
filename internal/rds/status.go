package rds

import (
	"context"
	"errors"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
)

// Subjects lists the tables of the client in a folder that have an archive or a TTL.
func (e *Engine) Subjects(ctx context.Context, folder bucket.Location, now time.Time) ([]status.Subject, error) {
	client, tables, err := e.Archives(ctx, folder)
	if err != nil {
		return nil, err
	}
	tiers, err := tiersDocument.read(ctx, e, folder)
	if err != nil && !errors.Is(err, bucket.ErrNotFound) {
		return nil, err
	}
	if !tiers.belongsTo(client.Database.Identity()) {
		tiers = declaredTiers{}
	}
	ttls, err := e.DeclaredTTLs(ctx, client)
	if err != nil {
		return nil, err
	}
	subjects := lists.Map(tables, func(name sqlname.Relation) status.Subject {
		count := func(ctx context.Context) (status.Count, error) { return e.Count(ctx, client, name, now) }
		// A marker that cannot be read is reported by the table's count.
		_, m, _ := e.findMarker(ctx, folder, name)
		rules := client.statusRules(name, tiers.Schedule)
		rules.LegalHolds = period.Union(rules.LegalHolds, m.LegalHolds)
		rules.RowHolds = rules.RowHolds.With(m.RowHolds)
		return status.Subject{Rules: rules, Count: count}
	})
	var erasures map[string]int
	err = e.inSession(ctx, client, func(s *session) (err error) {
		erasures, err = s.unfinishedErasures(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	subjects = status.WithErasures(status.WithTTLs(subjects, rulesOf(ttls)), erasures)
	queues, err := e.queuesAt(ctx, client, now)
	return status.WithQueues(subjects, queues), err
}

func (c Archive) statusRules(name sqlname.Relation, tiers archive.Schedule) status.Rules {
	rules := status.Rules{Table: name.String(), Location: c.Folder(), Steps: tiers.Steps, ExpireAfter: tiers.ExpireAfter}
	t, isDeclared := c.table(name)
	if !isDeclared {
		return rules
	}
	rules.HotFor = t.HotFor
	rules.Purge = string(t.Purge)
	rules.Where = t.Where
	rules.Lock = t.Lock
	rules.LegalHolds = t.LegalHolds
	rules.RowHolds = t.RowHolds
	rules.Suspended = c.isSuspended(t)
	if c.isLed(t) {
		rules.LeavesWith = c.leavingWith(name)[0].Name.String()
	}
	return rules
}

// Count reads a table's ledger and the listing of its files and, if the table is declared, counts its hot rows.
func (e *Engine) Count(ctx context.Context, client Archive, table sqlname.Relation, now time.Time) (count status.Count, err error) {
	err = e.inArchive(ctx, client, table, func(a *tableArchive) (err error) {
		count, err = a.count(ctx, now)
		return err
	})
	findings, err := report.Report{Problems: count.Status.Problems}.WithProblem(err)
	count.Status.Problems = findings.Problems
	return count, err
}

func (a *tableArchive) count(ctx context.Context, now time.Time) (status.Count, error) {
	live, err := a.source.Describe(ctx, a.table.Name)
	if err != nil {
		return status.Count{}, err
	}
	_, isDeclared := a.client.table(a.table.Name)
	var selectionErr error
	if isDeclared && live.exists() {
		a.selection, selectionErr = a.readSelection(ctx, a.table)
		if selectionErr == nil {
			return a.countWithHot(ctx, a.table.Calendar().Cutoff(now, a.table.HotFor))
		}
	}
	files, err := a.archive().Status(ctx, nil, archive.Unplaced{})
	return status.Count{Status: files, IsRetired: !live.exists()}, errors.Join(selectionErr, err)
}

func (a *tableArchive) countWithHot(ctx context.Context, before period.Period) (status.Count, error) {
	days, err := a.survey(ctx, FirstDay, period.Horizon(period.Day))
	if err != nil {
		return status.Count{}, err
	}
	byDay := map[period.Period]int64{}
	var unmatched int64
	for day, hot := range days {
		byDay[day] = hot.whole().rows
		if day.Before(before) {
			unmatched += hot.unmatched
		}
	}
	unplaced, err := a.countUnplaced(ctx, before)
	if err != nil {
		return status.Count{}, err
	}
	bytes, err := a.source.Size(ctx, a.table.Name)
	if err != nil {
		return status.Count{}, err
	}
	rows, err := a.archive().Status(ctx, byDay, unplaced)
	if err != nil {
		return status.Count{}, err
	}
	hot := rows.HotRows(func(day period.Period) bool { return day.Before(before) }).WithUnmatched(unmatched)
	return status.Count{Status: rows, Hot: &status.HotTable{Rows: hot, Bytes: bytes}}, nil
}

func (a *tableArchive) countUnplaced(ctx context.Context, before period.Period) (archive.Unplaced, error) {
	if a.selection.Parent == nil {
		hot, err := a.source.AccountForUnplaced(ctx, a.selection, before)
		return hot.Unplaced, err
	}
	unlinked, err := a.source.CountUnlinked(ctx, a.selection)
	return archive.Unplaced{Undated: unlinked.NoParent + unlinked.SeveralParents + unlinked.UndatedParent}, err
}
