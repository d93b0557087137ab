package rds

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	smithytime "github.com/aws/smithy-go/time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
	"terraform-provider-retention/internal/ttl"
)

// ttlTable is the ttl.Table of a table in a database.
type ttlTable struct {
	session *session
	rule    TTL
	rows    Selection
	// obstacles keep a row that another still refers to. It is counted all the same, since another TTL may take that one first.
	obstacles []Obstacle
	// surveyed has the ranges of each day that Count has found.
	surveyed map[period.Period][]RangeCount
	// archive is nil for a table that has none.
	archive *tableArchive
}

func ttlInputErrorf(argument, format string, args ...any) error {
	return report.InputErrorf(report.Argument(argument), format, args...)
}

func (s *session) openTTL(ctx context.Context, x TTL) (ttlTable, error) {
	if x.Table.Schema == "retention" {
		return ttlTable{}, report.InputErrorf(ttl.ArgTable, "schema retention holds the ledger: choose a table outside it")
	}
	if err := x.CheckNotInFamily(LinksOf(s.client.Blocks())); err != nil {
		return ttlTable{}, err
	}
	if err := s.checkNoHoldSelectsFrom(ctx, x.Table); err != nil {
		return ttlTable{}, err
	}
	rows, err := s.selectionOfTTL(ctx, x)
	if err != nil {
		return ttlTable{}, err
	}
	if err := s.checkHasNoOtherArchive(ctx, x.Table); err != nil {
		return ttlTable{}, err
	}
	if err := s.checkNegatedSubquery(ctx, x); err != nil {
		return ttlTable{}, err
	}
	keys, err := s.source.References(ctx, x.Table)
	if err != nil {
		return ttlTable{}, err
	}
	t := ttlTable{session: s, rule: x, rows: rows, surveyed: map[period.Period][]RangeCount{}}
	for _, key := range lists.Reject(keys, func(key Reference) bool { return key.Hidden }) {
		t.obstacles = append(t.obstacles, Obstacle{Path: Path{key}})
	}
	return t, t.CheckMayDelete(ctx)
}

func (s *session) selectionOfTTL(ctx context.Context, x TTL) (Selection, error) {
	live, err := s.source.Describe(ctx, x.Table)
	if err != nil {
		return Selection{}, err
	}
	if !live.exists() {
		return Selection{}, report.InputErrorf(ttl.ArgTable, "%s", s.source.ExplainMissing(ctx, x.Table))
	}
	zone, err := ParseZone(x.Zone)
	if err != nil {
		return Selection{}, err
	}
	rows, err := readTime(live, Table{TimeColumn: x.TimeColumn, Dating: Dating{x.TimeFormat, zone}}, ttlInputErrorf)
	if err != nil {
		return Selection{}, err
	}
	where, err := checkCondition(ctx, s.source, x.Where, x.Table, ttlInputErrorf)
	rows.Where = where.ForDeletion()
	return rows, err
}

// withArchive gives the table with its archive, and with that one's row holds. The archive is nil for a table that has none.
func (t ttlTable) withArchive(ctx context.Context, a *tableArchive) (_ ttlTable, err error) {
	if a == nil {
		return t, nil
	}
	t.archive = a
	if err := t.rule.CheckSameTime(a.ledger.TimeColumn, a.ledger.TimeFormat, a.ledger.TimeZone.String()); err != nil {
		return t, err
	}
	t.rows, err = a.sparingHeld(ctx, t.rows)
	return t, err
}

func (t ttlTable) pass(before period.Period) ttl.Pass {
	pass := ttl.Pass{Rule: t.rule.Rule, Before: before, Table: t}
	if t.archive != nil {
		match := newFilter(t.rows, t.rule.Where, FirstDay, before)
		pass.Archive = ttlArchive{fileFilter: fileFilter{archive: t.archive, match: match}, rule: t.rule.Rule}
	}
	return pass
}

func (t ttlTable) Count(ctx context.Context, before period.Period) (map[period.Period]int64, archive.Unplaced, error) {
	counts, err := t.session.source.Survey(ctx, t.rows, FirstDay, before)
	if err != nil {
		return nil, archive.Unplaced{}, fmt.Errorf("counting the rows of %s before %s: %w", t.rule.Table, before, err)
	}
	clear(t.surveyed)
	rows := map[period.Period]int64{}
	for _, count := range counts {
		rows[count.Day] += count.Rows
		t.surveyed[count.Day] = append(t.surveyed[count.Day], count)
	}
	hot, err := t.session.source.AccountForUnplaced(ctx, t.rows, before)
	return rows, hot.Unplaced, err
}

func (t ttlTable) Subquery(ctx context.Context) (archive.Subquery, error) {
	other, _ := t.rule.Where.OtherTable()
	subquery, err := t.session.source.ReadSubquery(ctx, t.rows.Where, other)
	if err != nil {
		return subquery, fmt.Errorf("reading %s for the subquery: %w", other, err)
	}
	return subquery, nil
}

func (t ttlTable) CheckMayDelete(ctx context.Context) error {
	return t.checkHazards(ctx, t.session.source)
}

// withoutPurgeAdvice takes out of a hazard's remedy the settings that a TTL does not have.
var withoutPurgeAdvice = regexp.MustCompile(`[,;] or set purge = "none"|set purge = "none" or, |give that table a table block [^;]*; or `)

func (t ttlTable) checkHazards(ctx context.Context, db Inspector) error {
	hazards, err := db.ArchiveHazards(ctx, Table{Name: t.rule.Table, Purge: PurgeDelete, AcceptRisks: t.rule.AcceptRisks, Where: t.rule.Where}, nil)
	if err != nil || len(hazards) == 0 {
		return err
	}
	return report.InputErrorf(ttl.ArgTable, "refusing to delete from %s: %s", t.rule.Table, withoutPurgeAdvice.ReplaceAllString(joinHazards(hazards), ""))
}

// Delete passes over rows that are locked or still referred to, so that they do not hold back the others.
func (t ttlTable) Delete(ctx context.Context, days []ttl.Day) (deleted int64, err error) {
	var locked, referenced []period.Period
	for _, day := range days {
		t.session.log.InfoContext(ctx, "deleting", "client", t.session.client.Client, "table", t.rule.Table.String(), "day", day.Period.String(), "rows", day.Rows)
		for _, count := range t.surveyed[day.Period] {
			rows, err := t.deleteRange(ctx, count)
			deleted += rows
			switch {
			case errors.Is(err, ErrLocked):
				locked = append(locked, day.Period)
			case errors.Is(err, ErrReferenced):
				referenced = append(referenced, day.Period)
			case err != nil:
				return deleted, fmt.Errorf("deleting %s of %s: %w", day.Period, t.rule.Table, err)
			}
		}
	}
	var left []string
	if len(referenced) > 0 {
		left = append(left, fmt.Sprintf("Some rows of %s in %s are still referred to by a foreign key. They go once the rows that refer to them have gone.", report.Span(referenced), t.rule.Table))
	}
	if len(locked) > 0 {
		left = append(left, fmt.Sprintf("Some rows of %s in %s were locked, and are still in the database. The next run tries again.", report.Span(locked), t.rule.Table))
	}
	if len(left) > 0 {
		return deleted, report.Incomplete(strings.Join(left, " "))
	}
	return deleted, nil
}

func (t ttlTable) deleteRange(ctx context.Context, count RangeCount) (deleted int64, err error) {
	if t.archive == nil {
		return t.deleteChunks(ctx, count)
	}
	going := map[period.Period]int64{count.Day: count.Rows}
	err = t.archive.withLoweredTotals(ctx, going, func() (stayed map[period.Period]int64, err error) {
		deleted, err = t.deleteChunks(ctx, count)
		if errors.Is(err, ErrReferenced) {
			stayed = map[period.Period]int64{count.Day: count.Rows - deleted}
		}
		return stayed, err
	})
	return deleted, err
}

func (t ttlTable) deleteChunks(ctx context.Context, count RangeCount) (deleted int64, err error) {
	client := t.session.client
	for deleted < count.Rows {
		rows, err := t.deleteChunk(ctx, count, min(client.ChunkRows, count.Rows-deleted))
		if err != nil {
			return deleted, err
		}
		if rows == 0 {
			return deleted, t.explainRest(ctx, count.Day)
		}
		deleted += rows
		report.Advance(ctx, report.Deleting, count.Day, rows)
		if err := smithytime.SleepWithContext(ctx, client.Pause); err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}

// explainRest returns ErrReferenced if an obstacle has kept rows of a day. Otherwise someone else has taken or changed them.
func (t ttlTable) explainRest(ctx context.Context, day period.Period) error {
	if len(t.obstacles) == 0 {
		return nil
	}
	rest, err := t.session.source.Survey(ctx, t.rows, day, day.Next())
	if err != nil || len(rest) == 0 {
		return err
	}
	return ErrReferenced
}

func (t ttlTable) deleteChunk(ctx context.Context, within RangeCount, limit int64) (deleted int64, err error) {
	if err := t.session.awaitReplicas(ctx); err != nil {
		return 0, err
	}
	err = t.session.transactOn(ctx, t.rule.Table, t.archive, func(tx Tx) ([]trail.Event, error) {
		deleted, err = t.deleteIn(ctx, tx, within, limit)
		return []trail.Event{trail.Deleted(trail.TTL, t.rule.Table, []period.Period{within.Day}, deleted)}, err
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

func (t ttlTable) deleteIn(ctx context.Context, tx Tx, within RangeCount, limit int64) (int64, error) {
	if err := tx.LockTable(ctx, t.rule.Table, t.session.client.LockTimeout); err != nil {
		return 0, err
	}
	if err := t.rows.CheckUnchanged(ctx, tx); err != nil {
		return 0, err
	}
	if err := t.checkHazards(ctx, tx); err != nil {
		return 0, err
	}
	free := t.rows
	free.Obstacles = t.obstacles
	deleted, err := tx.DeleteUpTo(ctx, free, within.Day, within.Range, limit)
	if err != nil {
		return 0, err
	}
	// The delete may have waited for a lock, and an apply may have stopped the TTL meanwhile.
	return deleted, t.session.client.checkUnchanged(ctx)
}
