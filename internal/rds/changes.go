package rds

import (
	"context"
	"fmt"
	"maps"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
)

// readDay sends the rows that a survey found of a day.
func (a *tableArchive) readDay(ctx context.Context, rows Selection, hot hotDay, receive rowfile.Receiver) error {
	for _, count := range hot.ranges {
		if err := a.source.Read(ctx, rows, hot.day, count.Range, receive); err != nil {
			return fmt.Errorf("reading %s of %s: %w", hot.day, a.table.Name, err)
		}
	}
	return nil
}

// hasExactly reports whether the table's rows of a day are those of some slices.
func (a *tableArchive) hasExactly(ctx context.Context, hot hotDay, copies []ledger.Slice) (bool, error) {
	if hot.rows != ledger.RowsOf(copies) {
		return false, nil
	}
	var read rowfile.Fingerprint
	err := a.readDay(ctx, a.selection, hot, read.Add)
	return read == sumOf(copies), err
}

func (a *tableArchive) purgesAtOnce(do steps) bool {
	return do.purge && a.table.Purge.RemovesRows() && a.table.PurgeAfter.IsZero()
}

// matchesCopies reports whether nothing shows that a day's rows differ from its copies.
func (a *tableArchive) matchesCopies(hot hotDay) bool {
	return !hot.changed && hot.rows == ledger.RowsOf(a.ledger.slicesOf(hot.day, ledger.Verified, ledger.Restored))
}

// findChanged marks the days that have as many rows as their copies, and other values. It reads only those that were written to
// since they were last compared. A purge that follows at once makes that comparison itself.
func (a *tableArchive) findChanged(ctx context.Context, due []hotDay, do steps) error {
	if !do.copy || a.purgesAtOnce(do) {
		return nil
	}
	for i, hot := range due {
		if a.predatesExclusion(hot.day) {
			due[i].changed = true
			continue
		}
		if hot.stamp != 0 && hot.stamp == a.ledger.Stamps[hot.day] {
			continue
		}
		same, err := a.hasExactly(ctx, hot, a.ledger.slicesOf(hot.day, ledger.Verified))
		if err != nil {
			return err
		}
		due[i].changed = !same
	}
	return nil
}

// saveStamps records the stamps of days whose copies were made or compared after their survey.
func (a *tableArchive) saveStamps(ctx context.Context, current []hotDay) error {
	stamps := map[period.Period]uint64{}
	for _, slice := range a.ledger.Slices(ledger.Verified) {
		stamps[slice.Period] = a.ledger.Stamps[slice.Period]
	}
	for _, hot := range current {
		if _, hasCopies := stamps[hot.day]; hasCopies {
			stamps[hot.day] = hot.stamp
		}
	}
	maps.DeleteFunc(stamps, func(_ period.Period, stamp uint64) bool { return stamp == 0 })
	if maps.Equal(stamps, a.ledger.Stamps) {
		return nil
	}
	return a.transact(ctx, func(h *head) { h.Stamps = stamps }, nil, nil)
}
