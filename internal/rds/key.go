package rds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	smithytime "github.com/aws/smithy-go/time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// With a key, no two files in Glue have the same one: a copy becomes verified in the transaction that takes the older versions
// of its rows away. Any other file that may have an older version is listed in the head as uncompared, until deduplicate has seen it.

// useKey takes on a table's key, which the next change of the ledger stores. Under a new one nothing has been compared.
func (b *storedLedger) useKey(key []string) {
	if slices.Equal(b.Key, key) {
		return
	}
	b.Key = key
	b.Uncompared = nil
	b.Outdated = nil
	b.markUncompared(b.Slices(ledger.Kept...))
}

func (h *head) markUncompared(doubtful []ledger.Slice) {
	if len(h.Key) == 0 {
		return
	}
	runs := slices.Concat(h.Uncompared, lists.Map(doubtful, func(s ledger.Slice) ledger.RunID { return s.Run }))
	slices.Sort(runs)
	h.Uncompared = slices.Compact(runs)
}

func (t Table) keyNames() []string {
	return lists.Map(t.Key, func(column sqlname.Identifier) string { return string(column) })
}

// identity gives the columns that identify a row: the key, else the primary key, else none.
func (a *tableArchive) identity(ctx context.Context) ([]string, error) {
	if len(a.ledger.Key) > 0 {
		return a.ledger.Key, nil
	}
	return a.source.PrimaryKey(ctx, a.table.Name)
}

func (a *tableArchive) suggestKey(ctx context.Context) ([]report.Notice, error) {
	if len(a.table.Key) > 0 || a.table.LateRows != ArchiveLateRows {
		return nil, nil
	}
	primary, err := a.source.PrimaryKey(ctx, a.table.Name)
	if err != nil {
		return nil, err
	}
	spelt := lists.Map(primary, func(name string) string { return sqlname.Identifier(name).String() })
	return archive.SuggestKey(a.table.Name.String(), spelt, namesOf(a.selection.Columns)), nil
}

func namesOf(columns []rowfile.Column) []string {
	return lists.Map(columns, func(c rowfile.Column) string { return c.Name })
}

// storeNewest stores a chunk in the place of the archived versions of its rows.
func (x *exporter) storeNewest(ctx context.Context, day period.Period, c chunk) error {
	file, err := rowfile.Open(bytes.NewReader(c.body), int64(len(c.body)))
	if err != nil {
		return err
	}
	keys := rowfile.NewKeys(file.Columns, x.ledger.Key)
	if err := file.Each(keys.Add); err != nil {
		return err
	}
	if int64(keys.Len()) != c.fingerprint.Rows {
		return fmt.Errorf("a key of %s in %s became null or repeated meanwhile; nothing is lost: run again", day, x.table.Name)
	}
	older := withKeyIn(x.ledger.Key, keys.Has)
	archived, err := x.findKeyMatches(ctx, keys, x.ledger.Slices(ledger.Purged, ledger.Cold))
	if err != nil {
		return err
	}
	if len(archived.repeating) > 0 {
		return x.notUnique("archived rows of " + ledger.SpanOf(archived.repeating))
	}
	copies, err := x.findKeyMatches(ctx, keys, x.ledger.Slices(ledger.Verified, ledger.Restored, ledger.Stranded))
	if err != nil {
		return err
	}
	doubtful := slices.Concat(archived.frozen, copies.frozen, copies.slices)
	if x.skipsUnchanged && len(doubtful) == 0 && archived.rows == c.fingerprint.Rows {
		purged, err := x.purgeUnchanged(ctx, day, c, archived.slices, older)
		if err != nil || purged {
			return err
		}
	}
	if err := x.ledger.checkNotAwaited(archived.slices); err != nil {
		return err
	}

	holds, err := x.holdsOn(ctx, archived.slices)
	if err != nil {
		return err
	}
	heldVersions, err := x.withHeldVersions(ctx, archived.slices, older)
	if err != nil {
		return err
	}
	if len(holds)+len(heldVersions) > 0 {
		return report.Incomplete(fmt.Sprintf("Rows of %s in %s have just come to have versions in files that are held. The next run leaves that day hot.", day, x.table.Name))
	}
	r, err := x.upload(ctx, x.provenanceOf(day), c)
	if err != nil {
		return err
	}
	var rewrites []rewritten
	for _, old := range archived.slices {
		next, err := x.rewriteReplaced(ctx, old, older, x.hasColumnBeyond(old, file.Columns))
		if err != nil {
			return err
		}
		rewrites = append(rewrites, next)
	}
	// A copy that has one of the keys was made before that row moved.
	outdated := lists.Filter(copies.slices, func(s ledger.Slice) bool { return s.State == ledger.Verified })
	edit := func(h *head) {
		h.Columns = rowfile.Union(h.Columns, r.Columns)
		h.markUncompared(doubtful)
	}
	if err := x.swap(ctx, rewrites, edit, append(ledger.AllIn(ledger.Stranded, outdated), r.slice())...); err != nil {
		return err
	}
	if len(rewrites)+len(outdated) == 0 {
		return nil
	}
	return x.reconcile(ctx)
}

// checkNotAwaited spares the files that a restore into another table has chosen. It would get neither version of a replaced row.
func (h head) checkNotAwaited(toRewrite []ledger.Slice) error {
	for _, l := range h.standingRestores() {
		if !l.GoesBack() && slices.ContainsFunc(toRewrite, l.needs) {
			return report.Incomplete(fmt.Sprintf("Rows of %s have versions in files that the restore into %s has yet to load. The first run after that archives them.", l.Table, l.Into))
		}
	}
	return nil
}

// purgeUnchanged deletes the rows of a chunk if the archive has each of them as it is, so that they need no file.
func (x *exporter) purgeUnchanged(ctx context.Context, day period.Period, c chunk, archived []ledger.Slice, versions rowFilter) (purged bool, err error) {
	var found rowfile.Fingerprint
	for _, slice := range archived {
		if slice.Period != day || slice.ColumnsDigest != columnsDigest(x.selection.Columns) {
			return false, nil
		}
		file, _, err := x.fetch(ctx, slice)
		if err != nil {
			return false, err
		}
		isVersion := versions(file.Columns)
		err = file.Each(func(row rowfile.Row) error {
			if !isVersion(row) {
				return nil
			}
			return found.Add(row)
		})
		if err != nil {
			return false, err
		}
	}
	if found != c.fingerprint {
		return false, nil
	}
	files, err := x.listDay(ctx, day)
	if err != nil {
		return false, err
	}
	if err := x.archive().CheckWillLast(ctx, "purge", archived, files); err != nil {
		return false, err
	}
	if err := x.table.checkPurgeSize(x.purgedRows + found.Rows); err != nil {
		return false, err
	}
	err = deleteExactly(ctx, removal{of: x.tableArchive, parts: []Part{{Day: day, Range: c.within}}, archived: inLedger(found)})
	if errors.Is(err, ErrRowsChanged) || errors.Is(err, ErrLocked) || errors.Is(err, ErrReferenced) {
		return false, nil // The usual copy and purge know what to do about each.
	}
	if err != nil {
		return false, fmt.Errorf("purging %s of %s: %w", day, x.table.Name, err)
	}
	x.purgedRows += found.Rows
	return true, smithytime.SleepWithContext(ctx, x.client.Pause)
}

// findReplaced finds the archived rows that have a version among the rows of some days.
func (a *tableArchive) findReplaced(ctx context.Context, days []hotDay) (keyMatches, error) {
	archived := a.ledger.Slices(ledger.Purged, ledger.Cold)
	if len(a.ledger.Key) == 0 || len(archived) == 0 {
		return keyMatches{}, nil
	}
	onlyKey := a.selection
	onlyKey.Columns = onlyNamed(onlyKey.Columns, a.ledger.Key)
	keys := rowfile.NewKeys(onlyKey.Columns, a.ledger.Key)
	var replaced keyMatches
	count := func() error {
		if keys.Len() == 0 {
			return nil
		}
		found, err := a.findKeyMatches(ctx, keys, archived)
		if err != nil {
			return err
		}
		held, err := a.withHeldVersions(ctx, found.slices, withKeyIn(a.ledger.Key, keys.Has))
		replaced.hasHeld = replaced.hasHeld || len(held) > 0
		replaced.rows += found.rows
		replaced.slices = append(ledger.Without(replaced.slices, found.slices), found.slices...)
		replaced.frozen = append(ledger.Without(replaced.frozen, found.frozen), found.frozen...)
		keys = rowfile.NewKeys(onlyKey.Columns, a.ledger.Key)
		return err
	}
	for _, hot := range days {
		err := a.readDay(ctx, onlyKey, hot, func(row rowfile.Row) error {
			if err := keys.Add(row); err != nil || keys.Len() < comparedAtOnce {
				return err
			}
			return count()
		})
		if err != nil {
			return keyMatches{}, err
		}
	}
	err := count()
	return replaced, err
}

// replacesHeld reports whether the rows of a day would take the place of archived rows that a hold keeps.
func (a *tableArchive) replacesHeld(ctx context.Context, hot hotDay) (bool, error) {
	if len(a.ledger.Key) == 0 || hot.rows == 0 || a.matchesCopies(hot) || len(a.ledger.Slices(ledger.Purged, ledger.Cold)) == 0 {
		return false, nil
	}
	mayBeHeld, err := a.mayBeHeld(ctx)
	if err != nil || !mayBeHeld {
		return false, err
	}
	replaced, err := a.findReplaced(ctx, []hotDay{hot})
	if err != nil {
		return false, err
	}
	holds, err := a.holdsOn(ctx, replaced.slices)
	return len(holds) > 0 || replaced.hasHeld, err
}

func (a *tableArchive) previewReplaced(ctx context.Context, f *report.Report, days []hotDay) error {
	replaced, err := a.findReplaced(ctx, days)
	if err != nil || replaced.rows == 0 {
		return err
	}
	f.Preview = append(f.Preview, report.Notice{
		Summary: fmt.Sprintf("will permanently REPLACE %s of %s", report.Count(replaced.rows, "archived row"), a.table.Name),
		Detail: fmt.Sprintf("They are of %s, and the table has rows with the same key. Where the two differ, the archived version is permanently deleted. "+
			"One with a column that the table has dropped is kept as a stranded copy.", ledger.SpanOf(replaced.slices)),
		Impact: report.Loss,
		Amount: report.Amount{Effect: report.Destroy, Rows: replaced.rows, IsUpperBound: true},
	})
	return nil
}
