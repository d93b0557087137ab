package rds

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// countHot counts the table's rows on the days of some slices, which are in order. It gives nil if the table or its time column is gone.
func (a *tableArchive) countHot(ctx context.Context, of []ledger.Slice) (map[period.Period]int64, error) {
	days, err := a.surveyTarget(ctx, Restore{Table: a.table.Name, Days: period.Range{From: of[0].Period, Through: of[len(of)-1].Period}})
	if err != nil || days == nil {
		return nil, err
	}
	rows := map[period.Period]int64{}
	for day, hot := range days {
		rows[day] = hot.rows
	}
	return rows, nil
}

func (l databaseLedger) Abandoned(ctx context.Context, copies []ledger.Slice) ([]ledger.Slice, error) {
	a := l.of
	// A declared table strands its own copies, and one that is gone fails every plan until it is taken off the list.
	if _, declared := a.client.table(a.table.Name); declared {
		return nil, nil
	}
	hot, err := a.countHot(ctx, copies)
	if err != nil {
		return nil, err
	}
	return lists.Filter(copies, func(s ledger.Slice) bool { return hot[s.Period] == 0 }), nil
}

// findMissingRows finds what the table lacks of the rows that a restore put back.
func (a *tableArchive) findMissingRows(ctx context.Context, r Restore) (archive.MissingRows, error) {
	l, _ := a.ledger.restore(r.Name())
	emptyForGood := slices.Concat(l.Vacant, a.movedDays(l))
	restored := lists.Reject(archive.RestoredIn(a.ledger.Ledger, r.Days), func(s ledger.Slice) bool { return slices.Contains(emptyForGood, s.Period) })
	if !r.GoesBack() || len(restored) == 0 {
		return archive.MissingRows{}, nil
	}
	hot, err := a.countHot(ctx, restored)
	if err != nil || hot == nil {
		return archive.MissingRows{}, err
	}
	return archive.FindMissingRows(restored, hot), nil
}

// noteVacantDays follows the loads, and keeps a day that had nothing to load from looking lost for ever.
func (a *tableArchive) noteVacantDays(ctx context.Context, l *restoreRecord, loaded []ledger.Slice) error {
	if len(a.ledger.Key) == 0 || len(loaded) == 0 {
		return nil
	}
	missing, err := a.findMissingRows(ctx, l.Restore)
	if err != nil || len(missing.Lost) == 0 {
		return err
	}
	l.Vacant = append(l.Vacant, slices.Compact(ledger.PeriodsOf(missing.Lost))...)
	return a.transact(ctx, l.record, nil, nil)
}
