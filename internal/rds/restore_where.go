package rds

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// isSame reports whether two restores differ at most in how their conditions are spelt.
func (r Restore) isSame(other Restore) bool {
	isSameWhere := r.Where.Equal(other.Where)
	r.Where = other.Where
	return isSameWhere && r == other
}

func (r Restore) filter() archive.RestoreFilter {
	return archive.RestoreFilter{Where: r.Where, Table: r.Table, Into: r.Into}
}

func (r Restore) hasSubquery() bool {
	_, found := r.Where.OtherTable()
	return found
}

// choice is what a restore's condition has been found to be.
type choice struct {
	// subquery is the digest of its result. All the files of a restore are searched under the same one.
	subquery string
	// isAwaited is set while another restore has yet to fill the subquery's table. Nothing is checked until then.
	isAwaited bool
	warnings  []report.Notice
}

// checkWhere holds a restore's condition to the columns of each file, and reads no archived row.
func (a *tableArchive) checkWhere(ctx context.Context, r Restore, wanted []ledger.Slice) (choice, error) {
	if r.Where.IsZero() || len(wanted) == 0 {
		return choice{}, nil
	}
	c, err := a.checkSubqueryTable(ctx, r)
	if err != nil || c.isAwaited {
		return c, err
	}
	groups, err := a.groupByColumns(ctx, wanted)
	if err != nil {
		return c, err
	}
	lacking := archive.SlicesByColumn{}
	for _, group := range groups {
		for _, name := range r.Where.Columns() {
			if rowfile.Index(group.columns, string(name)) < 0 {
				lacking[name] = append(lacking[name], group.slices...)
			}
		}
	}
	warnings, err := r.filter().CheckLacking(lacking, a.ledger.Excluded)
	if err != nil {
		return c, err
	}
	c.warnings = append(c.warnings, warnings...)
	var checked condition.Checked
	for _, group := range groups {
		checked, err = a.checkOnColumns(ctx, r, group.columns)
		if err != nil {
			return c, r.filter().Unfit(group.slices, err)
		}
	}
	c.subquery, err = a.digestSubquery(ctx, r, checked)
	return c, err
}

func (a *tableArchive) checkSubqueryTable(ctx context.Context, r Restore) (choice, error) {
	other, hasSubquery := r.Where.OtherTable()
	if !hasSubquery {
		return choice{}, nil
	}
	isAwaited, err := a.isBeingRestored(ctx, other)
	if err != nil || isAwaited {
		return choice{isAwaited: isAwaited}, err
	}
	live, err := a.source.Describe(ctx, other)
	if err != nil {
		return choice{}, err
	}
	if !live.exists() {
		return choice{}, r.filter().RefuseMissingTable()
	}
	theirs, err := loadLedger(ctx, a.source, other)
	if err != nil {
		return choice{}, err
	}
	warnings, err := r.filter().CheckSubqueryIsHot(theirs.Ledger, a.table.TimeFrom.Parent)
	return choice{warnings: warnings}, err
}

// isBeingRestored reports whether a restore has files left to load into a table.
func (s *session) isBeingRestored(ctx context.Context, into sqlname.Relation) (bool, error) {
	tables, err := s.archivedTables(ctx)
	if err != nil {
		return false, err
	}
	for _, table := range tables {
		stored, err := loadLedger(ctx, s.source, table.Name)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(stored.standingRestores(), func(l restoreRecord) bool { return l.Into == into && len(l.Waiting) > 0 }) {
			return true, nil
		}
	}
	return false, nil
}

// alikeFiles are slices that have the same columns.
type alikeFiles struct {
	columns []rowfile.Column
	slices  []ledger.Slice
}

// groupByColumns reads one receipt of each group. If that is lost, it takes the files to have every column.
func (a *tableArchive) groupByColumns(ctx context.Context, rest []ledger.Slice) (groups []alikeFiles, err error) {
	for len(rest) > 0 {
		first := rest[0]
		r, err := a.readReceipt(ctx, a.at, first.SliceID)
		if archive.IsLost(err) {
			r.Columns = a.ledger.Columns
		} else if err != nil {
			return nil, err
		}
		isAlike := func(s ledger.Slice) bool { return s.ColumnsDigest == first.ColumnsDigest }
		groups = append(groups, alikeFiles{columns: r.Columns, slices: lists.Filter(rest, isAlike)})
		rest = lists.Reject(rest, isAlike)
	}
	return groups, nil
}

// checkOnColumns offers the condition every column that the archive has ever had, in the type that a file gives it.
func (a *tableArchive) checkOnColumns(ctx context.Context, r Restore, written []rowfile.Column) (condition.Checked, error) {
	return a.source.CheckConditionOnFiles(ctx, r.Where, r.Table, rowfile.Union(a.ledger.Columns, written))
}

// digestSubquery is empty for a condition that has none.
func (a *tableArchive) digestSubquery(ctx context.Context, r Restore, checked condition.Checked) (string, error) {
	other, hasSubquery := r.Where.OtherTable()
	if !hasSubquery {
		return "", nil
	}
	subquery, err := a.source.ReadSubquery(ctx, checked, other)
	if err != nil {
		return "", fmt.Errorf("reading %s for the subquery: %w", other, err)
	}
	return subquery.Digest, nil
}

// forgetOtherChoice lets a restore begin afresh if its rows are now to be chosen otherwise, and its table has none. It changes only this process's ledger.
func (a *tableArchive) forgetOtherChoice(ctx context.Context, r Restore) error {
	l, begun := a.ledger.restore(r.Name())
	if !begun || r.GoesBack() {
		return nil
	}
	refusal := r.filter().RefuseChange()
	if l.Where.Equal(r.Where) {
		if !r.hasSubquery() || len(l.Waiting) == 0 {
			return nil
		}
		now, err := a.checkWhere(ctx, r, a.ledger.unloaded(r))
		if err != nil || now.isAwaited || now.subquery == l.Subquery {
			return err
		}
		refusal = subqueryChanged(r)
	}
	if _, err := checkEmpty(ctx, a.source, r.Into); err != nil {
		return cmp.Or(report.IgnoreInputError(err), refusal)
	}
	a.ledger.forget(r.Name())
	return nil
}

func subqueryChanged(r Restore) error {
	return report.Problemf("The result of the subquery has changed since the restore into %[1]s began, so the rest of its rows would be chosen otherwise than the first. "+
		"Empty or drop %[1]s, and the next apply or run begins afresh.", r.Into)
}

// keepMatches gives a file of only the rows that match a restore's condition, and their fingerprint. Equal rows match alike, so they are known by their values.
func (a *tableArchive) keepMatches(ctx context.Context, l restoreRecord, file *rowfile.File) (*rowfile.File, ledger.Fingerprint, error) {
	match, err := a.matchOf(ctx, l.Restore, file.Columns)
	if err != nil {
		return nil, ledger.Fingerprint{}, err
	}
	var matches rowfile.Fingerprint
	isMatch := map[[sha256.Size]byte]bool{}
	err = a.source.MatchFile(ctx, match, file, func(row rowfile.Row) error {
		isMatch[sha256.Sum256(row)] = true
		return matches.Add(row)
	})
	if err != nil {
		return nil, ledger.Fingerprint{}, err
	}
	subquery, err := a.digestSubquery(ctx, l.Restore, match.Where)
	if err != nil {
		return nil, ledger.Fingerprint{}, err
	}
	if subquery != l.Subquery {
		return nil, ledger.Fingerprint{}, subqueryChanged(l.Restore)
	}
	kept, err := without(file, func([]rowfile.Column) func(rowfile.Row) bool {
		return func(row rowfile.Row) bool { return !isMatch[sha256.Sum256(row)] }
	})
	if err != nil {
		return nil, ledger.Fingerprint{}, err
	}
	file, err = rowfile.Open(bytes.NewReader(kept.body), int64(len(kept.body)))
	// The load commits only if the table has stored the very rows that the database found to match.
	return file, inLedger(matches), err
}

// matchOf takes the collations of the columns from the hot table, if that still has them.
func (a *tableArchive) matchOf(ctx context.Context, r Restore, written []rowfile.Column) (ValueMatch, error) {
	checked, err := a.checkOnColumns(ctx, r, written)
	if err != nil {
		return ValueMatch{}, err
	}
	live, err := a.source.Describe(ctx, r.Table)
	if err != nil {
		return ValueMatch{}, err
	}
	named := lists.Filter(rowfile.Union(a.ledger.Columns, written), func(c rowfile.Column) bool {
		return slices.Contains(r.Where.Columns(), sqlname.Identifier(c.Name))
	})
	return ValueMatch{Selection: Selection{Description: live, Where: checked}, Named: named}, nil
}

// stopFirstReleaseFor comes before a restore with a condition is recorded, since that release would load every row.
func (a *tableArchive) stopFirstReleaseFor(ctx context.Context, r Restore) error {
	if r.Where.IsZero() || a.marker.Version >= markerVersion && a.marked {
		return nil
	}
	a.leastMarkerVersion = markerVersion
	return a.mark(ctx, nil)
}
