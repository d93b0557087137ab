package rds

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// archiveDays copies and purges the due days, and lists those that it could not finish.
func (f *familyArchive) archiveDays(ctx context.Context, before period.Period, do steps, dropper *partitionDropper) (unsettled []period.Period, err error) {
	ctx, end := f.track(ctx, do)
	defer end()
	if root := f.root(); f.isPlain() {
		return root.archiveDays(ctx, root.due.toArchive, do, root.files, dropper)
	}
	if err := f.checkPlannedPurge(do); err != nil {
		return nil, err
	}
	var days []period.Period
	for _, m := range f.members {
		days = append(days, daysOf(m.due.toArchive)...)
	}
	slices.SortFunc(days, period.Period.Compare)
	days = slices.Compact(days)
	for _, m := range f.members {
		if err := m.commit(ctx, ledger.AllIn(ledger.Discarded, m.strandedToDiscard())...); err != nil {
			return nil, err
		}
	}

	// A row may have to leave before or with one of any other day, so with a crossing every day is copied first.
	perRound := 1
	if len(f.crossings) > 0 {
		perRound = max(1, len(days))
	}
	for round := range slices.Chunk(days, perRound) {
		left, err := f.archiveRound(ctx, round, before, do)
		if err != nil {
			return nil, err
		}
		unsettled = append(unsettled, left...)
	}
	slices.SortFunc(unsettled, period.Period.Compare)
	for _, m := range f.members {
		if err := m.saveStamps(ctx, lists.Filter(m.due.toArchive, func(hot hotDay) bool { return do.copy && !slices.Contains(unsettled, hot.day) })); err != nil {
			return nil, err
		}
	}
	return unsettled, nil
}

func (f *familyArchive) archiveRound(ctx context.Context, days []period.Period, before period.Period, do steps) (unsettled []period.Period, err error) {
	for _, day := range days {
		found := lists.Map(f.members, func(m *member) dayToCopy {
			hot, _ := lists.Find(m.due.toArchive, func(hot hotDay) bool { return hot.day == day })
			hot.day = day
			return dayToCopy{hot: hot, files: m.files}
		})
		isCopied, err := f.copyDay(ctx, found, do.copy)
		if err != nil {
			return nil, err
		}
		report.Complete(ctx, report.Copying, day)
		if !isCopied {
			unsettled = append(unsettled, day)
		}
	}
	if !do.purge {
		return unsettled, nil
	}
	left, err := f.purgeDays(ctx, lists.Without(days, unsettled), before)
	return append(unsettled, left...), err
}

// dayToCopy is what one member has of a day, in its table and in S3.
type dayToCopy struct {
	hot   hotDay
	files archive.Inventory
}

// copyDay brings each member's copies of a day up to date, the root's first.
func (f *familyArchive) copyDay(ctx context.Context, found []dayToCopy, mayCopy bool) (isCopied bool, err error) {
	for i, m := range f.members {
		x, err := m.newExporter()
		if err != nil {
			return false, err
		}
		if i == 0 {
			rows := batchRows(m.client.ChunkRows, lists.Map(found, func(d dayToCopy) hotDay { return d.hot }))
			x.size = ChunkSize{Wanted: rows, Max: rows}
		}
		isCopied, err := x.archiveDay(ctx, found[i].hot, steps{copy: mayCopy}, found[i].files)
		x.cursor.Close(ctx)
		if err != nil || !isCopied {
			return false, err
		}
	}
	return true, nil
}

// batchRows is the number of the root's rows that, with their share of the other tables' rows, make one chunk. The root comes first.
func batchRows(chunkRows int64, ofDay []hotDay) int64 {
	return max(1, chunkRows*ofDay[0].rows/max(1, rowsOf(ofDay)))
}

// copyAgain compares every copy of a day with its rows, after a purge has found a difference.
func (f *familyArchive) copyAgain(ctx context.Context, day period.Period) (isCopied bool, err error) {
	var found []dayToCopy
	for _, m := range f.members {
		days, err := m.survey(ctx, day, day.Next())
		if err != nil {
			return false, err
		}
		files, err := m.listDay(ctx, day)
		if err != nil {
			return false, err
		}
		hot := days[day]
		hot.day = day // The survey leaves out a day that has no rows any more.
		hot.changed = true
		found = append(found, dayToCopy{hot: hot, files: files})
	}
	return f.copyDay(ctx, found, true)
}

// isChild reports whether the table's rows leave in the batches of another.
func (a *tableArchive) isChild() bool { return len(a.relatives) > 0 && a.relatives[0] != a }

// batchOf is empty outside a family.
func (a *tableArchive) batchOf(slice ledger.Slice) Range {
	if len(a.relatives) == 0 {
		return ""
	}
	return a.ledger.Batches[slice.Run]
}

// batchesOf lists the batches that the root has copied of a day.
func (a *tableArchive) batchesOf(day period.Period) []Range {
	root := a.relatives[0]
	return lists.Map(root.ledger.slicesOf(day, ledger.Verified), root.batchOf)
}

// isOutsideBatches reports whether a copy belongs to no batch of its family, and so could never be purged.
func (a *tableArchive) isOutsideBatches(slice ledger.Slice) bool {
	batch := a.batchOf(slice)
	return len(a.relatives) > 0 && (batch == "" || !slices.Contains(a.batchesOf(slice.Period), batch))
}

// noteBatch records a new file's batch, which its claim then stores. A file of the root is its own batch.
func (a *tableArchive) noteBatch(run ledger.RunID, c chunk) {
	if len(a.relatives) == 0 {
		return
	}
	if a.ledger.Batches == nil {
		a.ledger.Batches = map[ledger.RunID]Range{}
	}
	a.ledger.Batches[run] = cmp.Or(c.batch, c.within)
}

// exportRest stores the rows of a day that lie outside its good copies.
func (x *exporter) exportRest(ctx context.Context, hot hotDay, good []ledger.Slice) error {
	if !x.isChild() {
		return x.export(ctx, hot, x.ledger.rangesOf(good), func(c chunk) error { return x.store(ctx, hot.day, c) })
	}
	for _, batch := range x.batchesOf(hot.day) {
		covered := x.ledger.rangesOf(lists.Filter(good, func(s ledger.Slice) bool { return x.batchOf(s) == batch }))
		if err := x.exportBatch(ctx, hot.day, batch, covered); err != nil {
			return err
		}
	}
	return nil
}

func (a *tableArchive) exportBatch(ctx context.Context, day period.Period, batch Range, covered []Range) error {
	rows := a.selection.InBatch(batch)
	counts, err := a.source.Survey(ctx, rows, day, day.Next())
	if err != nil {
		return fmt.Errorf("counting the rows of %s in %s: %w", day, a.table.Name, err)
	}
	x, err := a.exporterOf(rows)
	if err != nil {
		return err
	}
	defer x.cursor.Close(ctx)
	return x.export(ctx, hotDay{day: day, ranges: counts}, covered, func(c chunk) error {
		c.batch = batch
		return x.store(ctx, day, c)
	})
}

func (l storedLedger) rangesOf(of []ledger.Slice) []Range {
	return lists.Map(of, func(s ledger.Slice) Range { return l.ranges[s.SliceID] })
}
