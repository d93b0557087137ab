package rds

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
)

// hotDay is what the table has of one day.
type hotDay struct {
	day    period.Period
	rows   int64
	ranges []RangeCount
	stamp  uint64
	// changed is set if the rows are known to differ from their copies.
	changed bool
	// unmatched counts the other rows, which do not match where. If there are any, everyRange has both kinds.
	unmatched  int64
	everyRange []RangeCount
}

func (a *tableArchive) survey(ctx context.Context, from, before period.Period) (map[period.Period]hotDay, error) {
	counts, err := a.source.Survey(ctx, a.selection, from, before)
	if err != nil {
		return nil, fmt.Errorf("counting the rows of %s before %s: %w", a.table.Name, before, err)
	}
	days := map[period.Period]hotDay{}
	for _, count := range counts {
		hot := days[count.Day]
		days[count.Day] = hotDay{day: count.Day, rows: hot.rows + count.Rows, ranges: append(hot.ranges, count), stamp: hot.stamp + count.Stamp}
	}
	return days, a.addUnmatched(ctx, days, from, before)
}

// sharedSurvey is what a task's inspection has counted, for the apply that follows it at once.
type sharedSurvey struct {
	rows   Selection
	before period.Period
	token  string
	days   map[period.Period]hotDay
}

// surveyOnce takes the inspection's count if no run has changed the ledger since. Rows may change after any survey, so no proof rests on its age.
func (a *tableArchive) surveyOnce(ctx context.Context, before period.Period) (map[period.Period]hotDay, error) {
	shared := a.sharedSurvey
	if shared == nil || a.selection.Parent != nil {
		return a.survey(ctx, FirstDay, before)
	}
	if days := shared.days; days != nil && shared.before == before && shared.token == a.ledger.Token && reflect.DeepEqual(shared.rows, a.selection) {
		return maps.Clone(days), nil
	}
	days, err := a.survey(ctx, FirstDay, before)
	if err != nil {
		return nil, err
	}
	*shared = sharedSurvey{rows: a.selection, before: before, token: a.ledger.Token, days: maps.Clone(days)}
	return days, nil
}

// dueDays lists, oldest first, the days before a cutoff that have rows in the table or should have, less those that a restore keeps hot.
func (a *tableArchive) dueDays(ctx context.Context, before period.Period) ([]hotDay, error) {
	defer report.Busy(ctx, a.table.Name.String(), report.Counting)()
	days, err := a.surveyOnce(ctx, before)
	if err != nil {
		return nil, err
	}
	for _, slice := range a.ledger.Slices(ledger.Verified, ledger.Restored) {
		if _, hot := days[slice.Period]; !hot && slice.Period.Before(before) {
			days[slice.Period] = hotDay{day: slice.Period}
		}
	}
	maps.DeleteFunc(days, func(day period.Period, _ hotDay) bool { return a.keepsHot(day) })
	return slices.SortedFunc(maps.Values(days), func(x, y hotDay) int { return x.day.Compare(y.day) }), nil
}

func (l storedLedger) slicesOf(day period.Period, states ...ledger.State) []ledger.Slice {
	return lists.Filter(l.Slices(states...), func(s ledger.Slice) bool { return s.Period == day })
}

// isCopied reports whether a day needs no new copy.
func (a *tableArchive) isCopied(hot hotDay, files archive.Inventory) bool {
	copies := a.ledger.slicesOf(hot.day, ledger.Verified, ledger.Restored)
	mustCopyAgain := func(s ledger.Slice) bool {
		return s.State == ledger.Restored || !files.IsUsable(s) || a.isOutsideBatches(s)
	}
	return a.matchesCopies(hot) && !slices.ContainsFunc(copies, mustCopyAgain)
}

// dayPlan is what a table's policy has to do. Each day has the rows that the step is about.
type dayPlan struct{ toCopy, toPurge, waiting, toWithdraw []hotDay }

func (a *tableArchive) planDays(due []hotDay, do steps, files archive.Inventory) dayPlan {
	var plan dayPlan
	purges := do.purge && a.table.Purge.RemovesRows()
	for _, hot := range due {
		if hot.rows == 0 && hot.unmatched > 0 {
			if do.copy {
				plan.toWithdraw = append(plan.toWithdraw, hot)
			}
			continue
		}
		if a.purgesAtOnce(do) {
			plan.toPurge = append(plan.toPurge, hot)
			continue
		}
		if do.copy && !a.isCopied(hot, files) {
			plan.toCopy = append(plan.toCopy, hot)
		}
		if !purges {
			continue
		}
		ripe := a.purgeable(hot.day)
		if len(ripe) > 0 {
			plan.toPurge = append(plan.toPurge, hotDay{day: hot.day, rows: ledger.RowsOf(ripe)})
		}
		if young := ledger.Without(a.ledger.slicesOf(hot.day, ledger.Verified), ripe); len(young) > 0 {
			plan.waiting = append(plan.waiting, hotDay{day: hot.day, rows: ledger.RowsOf(young)})
		}
	}
	return plan
}

func daysOf(days []hotDay) []period.Period {
	return lists.Map(days, func(hot hotDay) period.Period { return hot.day })
}

func rowsOf(days []hotDay) int64 {
	var rows int64
	for _, hot := range days {
		rows += hot.rows
	}
	return rows
}

// copyDay keeps the copies that still match their rows, and copies the rest of the day.
func (x *exporter) copyDay(ctx context.Context, hot hotDay, files archive.Inventory) error {
	outdated := x.ledger.slicesOf(hot.day, ledger.Restored)
	for _, slice := range x.ledger.slicesOf(hot.day, ledger.Verified) {
		if !files.IsUsable(slice) || slice.ColumnsDigest != columnsDigest(x.selection.Columns) || x.isOutsideBatches(slice) {
			outdated = append(outdated, slice)
			continue
		}
		var now rowfile.Fingerprint
		if err := x.source.Read(ctx, x.selection.InBatch(x.batchOf(slice)), hot.day, x.ledger.ranges[slice.SliceID], now.Add); err != nil {
			return fmt.Errorf("comparing %s of %s with its copy: %w", hot.day, x.table.Name, err)
		}
		if inLedger(now) != slice.Fingerprint {
			outdated = append(outdated, slice)
		}
	}
	return x.copyRest(ctx, hot, outdated)
}

// copyRest copies the rows that lie outside the ranges of the day's good copies. An outdated one is kept until its rows are in a new one.
func (x *exporter) copyRest(ctx context.Context, hot hotDay, outdated []ledger.Slice) error {
	if err := x.strand(ctx, outdated); err != nil {
		return err
	}
	good := x.ledger.slicesOf(hot.day, ledger.Verified)
	report.Begin(ctx, report.Copying)
	if err := x.exportRest(ctx, hot, good); err != nil {
		return err
	}
	fresh := slices.DeleteFunc(x.ledger.slicesOf(hot.day, ledger.Verified), func(s ledger.Slice) bool { return slices.Contains(good, s) })
	x.log.InfoContext(ctx, "copied and read back", "client", x.client.Client, "table", x.table.Name.String(), "day", hot.day.String(), "rows", ledger.RowsOf(fresh))
	if err := x.release(ctx, hot.day, fresh); err != nil {
		return err
	}
	if err := x.releaseStillHot(ctx, hot); err != nil {
		return err
	}
	if err := x.vacate(ctx, hot.day); err != nil {
		return err
	}
	return x.archive().Publish(ctx, fresh)
}
