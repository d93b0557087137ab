package rds

import (
	"context"
	"errors"
	"fmt"

	smithytime "github.com/aws/smithy-go/time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

const purgeAttempts = 3

// purgeable lists a day's copies that have waited long enough.
func (a *tableArchive) purgeable(day period.Period) []ledger.Slice {
	return lists.Filter(a.ledger.slicesOf(day, ledger.Verified), a.hasWaited)
}

func (t Table) checkPurgeSize(rows int64) error {
	return t.CheckPurgeSize(rows, "start "+t.Name.String()+" with a longer hot_for and shorten it in steps")
}

// purgeDay deletes the rows of a day's copies. Rows that changed after their copy are copied again, a few times.
func (x *exporter) purgeDay(ctx context.Context, day period.Period) (settled bool, err error) {
	for range purgeAttempts {
		outdated, err := x.purgeCopies(ctx, day)
		if err != nil {
			return false, err
		}
		if len(x.purgeable(day)) == 0 {
			report.Complete(ctx, report.Purging, day)
			return true, nil
		}
		if len(outdated) == 0 {
			continue
		}
		days, err := x.survey(ctx, day, day.Next())
		if err != nil {
			return false, err
		}
		hot := days[day]
		hot.day = day // The survey leaves out a day that has no rows any more.
		isClear, err := x.clearToCopy(ctx, hot)
		if err != nil || !isClear {
			return false, err
		}
		outdated = append(outdated, x.ledger.slicesOf(day, ledger.Restored)...)
		if err := x.copyRest(ctx, hot, outdated); err != nil {
			return false, err
		}
	}
	return len(x.purgeable(day)) == 0, nil
}

// purgeCopies tries each copy once. It passes over one whose rows are locked or referred to, and lists those that are of no more use.
func (x *exporter) purgeCopies(ctx context.Context, day period.Period) (outdated []ledger.Slice, err error) {
	copies := x.purgeable(day)
	if len(copies) == 0 {
		return nil, nil
	}
	files, err := x.listDay(ctx, day)
	if err != nil {
		return nil, err
	}
	if err := x.archive().CheckWillLast(ctx, "purge", copies, files); err != nil {
		return nil, err
	}
	if err := x.saveMarker(ctx); err != nil {
		return nil, err
	}
	report.Begin(ctx, report.Purging)
	var deleted int64
	for _, slice := range copies {
		if err := x.table.checkPurgeSize(x.purgedRows + slice.Fingerprint.Rows); err != nil {
			return nil, err
		}
		err := x.purge(ctx, slice, files)
		switch {
		case err == nil:
			deleted += slice.Fingerprint.Rows
			x.purgedRows += slice.Fingerprint.Rows
		case errors.Is(err, ErrRowsChanged), errors.Is(err, errDamaged):
			outdated = append(outdated, slice)
		case !errors.Is(err, ErrLocked) && !errors.Is(err, ErrReferenced):
			return nil, fmt.Errorf("purging %s of %s: %w", day, x.table.Name, err)
		}
		if err := smithytime.SleepWithContext(ctx, x.client.Pause); err != nil {
			return nil, err
		}
	}
	x.log.InfoContext(ctx, "deleted", "client", x.client.Client, "table", x.table.Name.String(), "day", day.String(), "rows", deleted)
	return outdated, nil
}

// purge deletes the rows of a copy.
func (a *tableArchive) purge(ctx context.Context, slice ledger.Slice, files archive.Inventory) error {
	if err := a.checkProved(ctx, slice, files); err != nil {
		return err
	}
	return deleteExactly(ctx, a.removalOf([]ledger.Slice{slice}))
}

// checkProved makes sure that this process has read a copy back, and that it still fits the table.
func (a *tableArchive) checkProved(ctx context.Context, slice ledger.Slice, files archive.Inventory) error {
	if !files.IsUsable(slice) {
		return errDamaged
	}
	if slice.ColumnsDigest != columnsDigest(a.selection.Columns) || a.isOutsideBatches(slice) {
		return ErrRowsChanged
	}
	if _, proved := a.readBack.Load(slice.SliceID); proved {
		return nil
	}
	_, _, err := a.fetch(ctx, slice)
	return err
}
