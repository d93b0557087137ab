package rds

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// load inserts one slice, less its outdated rows, those that do not match and those whose key the table has, and any others that must arrive with it.
// It commits only if what the table stored is exactly what was archived.
func (a *tableArchive) load(ctx context.Context, l *restoreRecord, slice ledger.Slice, outdated map[rowfile.Hash]bool, others ...ledger.Slice) error {
	file, current, err := a.fetchCurrent(ctx, slice, outdated)
	if err != nil {
		return err
	}
	next := *l
	if !l.Where.IsZero() {
		file, current, err = a.keepMatches(ctx, *l, file)
		if err != nil {
			return fmt.Errorf("searching %s%s: %w", a.at, rowsPath(slice.SliceID), err)
		}
	}
	if !l.GoesBack() {
		file, current, err = a.withoutHotVersions(ctx, slice, file, current)
		if err != nil {
			return err
		}
	}
	if !l.Where.IsZero() {
		next.Matches += current.Rows
	}
	fingerprint := inLedger(sumOf(others).Plus(sumOf([]ledger.Slice{{Fingerprint: current}})))
	all := append([]ledger.Slice{slice}, others...)
	var changed []ledger.Slice
	var key []string
	if l.GoesBack() && rowfile.HasAll(file.Columns, a.ledger.Key) {
		key = a.ledger.Key
	}
	for _, each := range all {
		next.Waiting = lists.Without(next.Waiting, []ledger.RunID{each.Run})
		if !l.GoesBack() {
			continue
		}
		if err := a.checkSameDays(ctx, each); err != nil {
			return err
		}
		changed = append(changed, each.In(ledger.Restored))
	}
	err = a.transact(ctx, next.record, changed, func(tx Tx) ([]trail.Event, error) {
		if err := tx.LockTable(ctx, l.Target(), a.client.LockTimeout); err != nil {
			return nil, err
		}
		if err := a.stage(ctx, tx, others); err != nil {
			return nil, err
		}
		rows, err := insertExactly(ctx, tx, next, file, fingerprint, key)
		if err != nil {
			return nil, err
		}
		return []trail.Event{trail.Restored(a.table.Name, l.Target(), all, rows)}, a.checkHaveParents(ctx, tx, l.Restore)
	})
	if err != nil {
		return fmt.Errorf("restoring %s into %s: %w", ledger.SpanOf(all), l.Target(), err)
	}
	*l = next
	archive.Advance(ctx, report.Restoring, all...)
	a.log.InfoContext(ctx, "restored", "client", a.client.Client, "table", l.Target().String(), "day", ledger.SpanOf(all), "rows", ledger.RowsOf(all))
	return nil
}

// insertExactly gives the number of rows that the table gained.
func insertExactly(ctx context.Context, tx Tx, r restoreRecord, file *rowfile.File, archived ledger.Fingerprint, key []string) (int64, error) {
	target, err := tx.Describe(ctx, r.Target())
	if err != nil {
		return 0, err
	}
	for _, column := range file.Columns {
		if rowfile.Index(target.Columns, column.Name) < 0 {
			return 0, fmt.Errorf("the archived rows have a column %s, and the table has not: add it as %s, or restore into a new table", sqlname.Identifier(column.Name), column.Type)
		}
	}
	if err := checkRestoreHazards(ctx, tx, r.Restore); err != nil {
		return 0, err
	}
	stored, inserted, err := tx.Insert(ctx, target, file, key, r.Created)
	if err != nil {
		return 0, err
	}
	if inLedger(stored) != archived {
		return 0, errors.New("a trigger, a generated column or a changed type would alter the rows, so none was loaded: restore into a new table")
	}
	return inserted, nil
}

// checkSameDays refuses rows that would now fall on other days, which the restore does not keep hot.
func (a *tableArchive) checkSameDays(ctx context.Context, slice ledger.Slice) error {
	r, err := a.readReceipt(ctx, a.at, slice.SliceID)
	switch {
	case archive.IsLost(err):
		return nil
	case err != nil:
		return err
	case r.TimeColumn != a.ledger.TimeColumn:
		return report.InputErrorf("into", "%s was archived by column %s and the table now is by %s, so the next run could take the rows again: set into",
			slice.Period, r.TimeColumn, a.ledger.TimeColumn)
	case !joinAlike(r.TimeFrom, a.ledger.TimeFrom):
		return report.InputErrorf("into", "%s was archived with another time_from than the table has now, so the next run could take the rows again: set into", slice.Period)
	}
	return nil
}
