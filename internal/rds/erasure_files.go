package rds

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
)

// fileEraser is the erasure.Archive of a table in a database.
type fileEraser struct{ *eraser }

func (r fileEraser) Files() archive.Archive { return r.archive.archive() }

// PrepareSweep has no table to drop, as those that hold a file's rows end with their transaction.
func (r fileEraser) PrepareSweep(ctx context.Context) error { return r.archive.saveMarker(ctx) }

func nothingFound() erasure.Found {
	return erasure.Found{Matches: map[ledger.SliceID]int64{}, Similar: map[ledger.SliceID]int64{}}
}

// Search downloads each slice that is not frozen.
func (r fileEraser) Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (erasure.Found, error) {
	ctx, end := r.archive.archive().Track(ctx, report.Searching, among)
	defer end()
	found := nothingFound()
	for _, slice := range among {
		var err error
		if files.IsReadable(slice) {
			err = r.searchFile(ctx, &found, slice)
		} else {
			err = r.searchReceipt(ctx, &found, slice)
		}
		if err != nil {
			return found, err
		}
		archive.Advance(ctx, report.Searching, slice)
	}
	return found, nil
}

func (r fileEraser) searchFile(ctx context.Context, found *erasure.Found, slice ledger.Slice) error {
	file, err := r.fetch(ctx, slice)
	if err != nil {
		return err
	}
	if !rowfile.HasAll(file.Columns, r.columns()) {
		found.Lacking = append(found.Lacking, slice)
		return r.searchPredecessors(ctx, slice, file)
	}
	m, err := r.matchIn(file)
	if err != nil {
		return err
	}
	var matches int64
	similar, err := r.archive.matchSlice(ctx, m, slice, file, func(rowfile.Row) error {
		matches++
		return nil
	})
	if matches > 0 {
		found.Matches[slice.SliceID] = matches
	}
	found.Similar[slice.SliceID] = similar
	return err
}

// searchReceipt spares a frozen file its retrieval if it was written before a column of the match was added.
func (r fileEraser) searchReceipt(ctx context.Context, found *erasure.Found, slice ledger.Slice) error {
	receipt, err := r.archive.readReceipt(ctx, r.archive.at, slice.SliceID)
	if err != nil && !archive.IsLost(err) {
		return err
	}
	isTrue := err == nil && columnsDigest(receipt.Columns) == slice.ColumnsDigest
	if !isTrue || rowfile.HasAll(receipt.Columns, r.columns()) {
		found.Unread = append(found.Unread, slice)
		return nil
	}
	found.Lacking = append(found.Lacking, slice)
	suspects, err := r.predecessorsIn(slice, receipt.Columns)
	if len(suspects) > 0 {
		found.Unread = append(found.Unread, slice)
	}
	return err
}

func (r fileEraser) Count(ctx context.Context, slice ledger.Slice) (erasure.SliceCount, error) {
	found := nothingFound()
	err := r.searchFile(ctx, &found, slice)
	return erasure.SliceCount{Matches: found.Matches[slice.SliceID], Similar: found.Similar[slice.SliceID]}, err
}

func (r fileEraser) fetch(ctx context.Context, slice ledger.Slice) (*rowfile.File, error) {
	file, _, err := r.archive.fetch(ctx, slice)
	if err != nil {
		return nil, r.Files().UnlessOvertaken(ctx, err)
	}
	return file, nil
}

// matchIn gives the match in those of its columns that a file has.
func (r fileEraser) matchIn(file *rowfile.File) (ValueMatch, error) {
	values, err := r.valuesFor(file.Columns)
	return ValueMatch{Selection: Selection{Description: r.live}, Values: values}, err
}

// each sends the rows of a slice's file that match in those columns of the match that it has, and in any others that are given.
func (r fileEraser) each(ctx context.Context, slice ledger.Slice, file *rowfile.File, receive rowfile.Receiver, others ...ColumnValues) error {
	m, err := r.matchIn(file)
	if err != nil {
		return err
	}
	m.Values = append(m.Values, others...)
	if err := r.session.source.MatchFile(ctx, m, file, receive); err != nil {
		return fmt.Errorf("searching %s%s: %w", r.archive.at, rowsPath(slice.SliceID), err)
	}
	return nil
}

// eachFree sends the matches of a slice that no row hold keeps.
func (r fileEraser) eachFree(ctx context.Context, slice ledger.Slice, receive rowfile.Receiver) error {
	file, isHeld, err := r.archive.fetchWithHeld(ctx, slice)
	if err != nil {
		return err
	}
	return r.each(ctx, slice, file, func(row rowfile.Row) error {
		if isHeld(row) {
			return nil
		}
		return receive(row)
	})
}

func (r fileEraser) SearchFree(ctx context.Context, among []ledger.Slice, _ archive.Inventory) (map[ledger.SliceID]int64, error) {
	free := map[ledger.SliceID]int64{}
	for _, slice := range among {
		rows, err := r.CountFree(ctx, slice)
		if err != nil {
			return nil, err
		}
		free[slice.SliceID] = rows
	}
	return free, nil
}

func (r fileEraser) CountFree(ctx context.Context, slice ledger.Slice) (free int64, err error) {
	err = r.eachFree(ctx, slice, func(rowfile.Row) error {
		free++
		return nil
	})
	return free, err
}

func (r fileEraser) Remove(ctx context.Context, old ledger.Slice, matches int64, record *erasure.Record) error {
	a := r.archive
	a.log.InfoContext(ctx, "erasing", "client", a.client.Client, "table", a.table.Name.String(), "day", old.Period.String())
	done, err := a.rewriteWithout(ctx, old, matches, func(receive rowfile.Receiver) error { return r.eachFree(ctx, old, receive) })
	if err != nil {
		return err
	}
	if done.removed.Rows != matches {
		return archive.ErrHeldRowsChanged
	}
	*record = record.AfterRewrite(old, done.next, done.removed.Rows)
	return a.swapWith(ctx, []rewritten{done}, done.uncount, a.savingErasure(ctx, a.table.Name, *record))
}

// CountChanged pairs the rows of a day by their time, or by their parent. It takes all the day's copies together, since an updated row moves.
func (r fileEraser) CountChanged(ctx context.Context, copied ledger.Slice) (int64, error) {
	tally := pairing{by: r.hot.DatedBy(), gained: map[rowfile.Hash]int64{}, lost: map[rowfile.Hash]int64{}, isCopied: map[rowfile.Hash]bool{}}
	files, err := r.archive.listDay(ctx, copied.Period)
	if err != nil {
		return 0, err
	}
	copies := lists.Filter(r.archive.ledger.slicesOf(copied.Period, ledger.Verified, ledger.Restored), files.IsIntact)
	thaw, err := r.Files().SurveyThaw(ctx, copies, files)
	if err != nil {
		return 0, err
	}
	for _, slice := range thaw.Ready {
		if err := r.tallyCopy(ctx, tally, slice); err != nil {
			return 0, err
		}
	}
	if err := r.tallyHot(ctx, tally, copied.Period); err != nil {
		return 0, fmt.Errorf("comparing the matching rows of %s with their copy: %w", copied.Period, err)
	}
	return tally.changed(), nil
}

// pairing compares a day's hot rows with their copies. Where a row has come to match, the table has gained a match and lost one of the other rows.
// A late row gives only the first.
type pairing struct {
	by           []string
	gained, lost map[rowfile.Hash]int64
	// isCopied leaves out the hot matches of other days.
	isCopied map[rowfile.Hash]bool
}

// adding gives a receiver that counts each row into both sums.
func (p pairing) adding(columns []rowfile.Column, gained, lost int64) rowfile.Receiver {
	return hashed(columns, p.by, func(hash rowfile.Hash) {
		p.gained[hash] += gained
		p.lost[hash] += lost
	})
}

func (p pairing) changed() (rows int64) {
	for hash, gained := range p.gained {
		if p.isCopied[hash] && gained > 0 && p.lost[hash] > 0 {
			rows += gained
		}
	}
	return rows
}

// tallyHot leaves out the other rows that where keeps hot: they are in no copy, and would take the place of a copied row that has come to match.
func (r fileEraser) tallyHot(ctx context.Context, tally pairing, day period.Period) error {
	a := r.archive
	m := *r.hot
	m.Columns = columnsNamed(m.Columns, tally.by)
	if err := a.source.ReadMatches(ctx, m, tally.adding(m.Columns, 1, 0)); err != nil {
		return err
	}
	var err error
	m.Where, err = checkCondition(ctx, a.source, a.table.Where, a.table.Name, a.client.inputErrorsOf(a.table.Name))
	if err != nil {
		return asArchiveProblem(a.table.Name, err)
	}
	if err := a.source.ReadMatches(ctx, m, tally.adding(m.Columns, 0, 1)); err != nil {
		return err
	}
	ranges, err := a.source.Survey(ctx, m.Selection, day, day.Next())
	if err != nil {
		return err
	}
	return a.readDay(ctx, m.Selection, hotDay{day: day, ranges: ranges}, tally.adding(m.Columns, 0, -1))
}

func (r fileEraser) tallyCopy(ctx context.Context, tally pairing, slice ledger.Slice) error {
	file, err := r.fetch(ctx, slice)
	if err != nil || !rowfile.HasAll(file.Columns, slices.Concat(tally.by, r.columns())) {
		return err
	}
	err = file.Each(hashed(file.Columns, tally.by, func(hash rowfile.Hash) {
		tally.isCopied[hash] = true
		tally.lost[hash]++
	}))
	if err != nil {
		return err
	}
	return r.each(ctx, slice, file, tally.adding(file.Columns, -1, -1))
}
