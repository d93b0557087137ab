package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
)

// newestFirst orders loads so that a row's newest version is in the target before any older one is staged.
func newestFirst(loads []load) {
	slices.SortStableFunc(loads, func(x, y load) int {
		return cmp.Compare(redshiftsql.VersionOf(y.slices[0]), redshiftsql.VersionOf(x.slices[0]))
	})
}

// deleteOutdated gives the statements that take from a load's staging table the rows that have a newer version.
func (r *restoration) deleteOutdated(ctx context.Context, l load) ([]redshiftsql.Statement, error) {
	if r.archive.key() == nil {
		return nil, nil
	}
	a := r.archive
	versions := a.versions()
	var deletes []redshiftsql.Statement
	if r.restore.InPlace() {
		deletes = append(deletes, versions.DeleteStaged(l.target, versions.InTable(a.source)))
	} else {
		work := redshiftsql.Source{Table: r.restore.workTable(), Columns: a.newTableColumns()}
		deletes = append(deletes, versions.DeleteStaged(l.target, versions.InTable(work)))
		if len(a.source.Columns) > 0 {
			deletes = append(deletes, versions.DeleteStagedIfChanged(l.target, a.hotTables()))
		}
	}
	check, err := a.findKeyCheck(ctx)
	if err != nil {
		return nil, err
	}
	// A purge removes older versions only from the slices that the view reads.
	wasPassedOver := func(s ledger.Slice) bool { return s.State == ledger.Restored || s.State == ledger.Stranded }
	if check.isMissing() || len(check.Unchecked) > 0 || slices.ContainsFunc(l.slices, wasPassedOver) {
		deletes = append(deletes, versions.DeleteStaged(l.target, versions.After(l.slices[0])))
	}
	if len(r.newerFrozen) > 0 || r.listsKeys() {
		deletes = append(deletes, versions.DeleteStaged(l.target, versions.ListedAfter(r.restore.keyTable(r.archive.store), l.slices[0])))
	}
	return deletes, nil
}

// currentRows gives the fingerprints of a load's rows that have no newer version and match any condition, and the statements that leave only those staged.
func (r *restoration) currentRows(ctx context.Context, l load, stage []redshiftsql.Statement) (fingerprints, []redshiftsql.Statement, error) {
	all := fingerprints{}
	for _, slice := range l.slices {
		all[slice.Period] = slice.Fingerprint
	}
	if r.archive.key() == nil && r.restore.Where.IsZero() {
		return all, nil, nil
	}
	deletes, err := r.deleteOutdated(ctx, l)
	if err != nil {
		return all, nil, err
	}
	periods := ledger.PeriodsOf(l.slices)
	staged := l.target.Staged()
	filter := append([]redshiftsql.Statement{staged.GuardUnchanged(periods, fingerprintOf(l.slices))}, deletes...)
	rows, err := r.archive.warehouse.QueryLast(ctx, "", slices.Concat(stage, filter, r.deleteUnwanted(l), []redshiftsql.Statement{staged.FingerprintHot(periods)})...)
	if _, refused := warehouse.FailedGuard(err); refused {
		err = errors.New("its files do not hold the rows that were archived: run the verify command")
	}
	if err != nil {
		return all, nil, r.archive.files().UnlessOvertaken(ctx, fmt.Errorf("choosing the rows of %s: %w", report.Span(periods), err))
	}
	current, err := parseFingerprints(staged, rows, periods)
	if err != nil {
		return all, nil, err
	}
	if r.listsKeys() {
		filter = append(filter, r.archive.key().InsertStaged(r.restore.keyTable(r.archive.store), l.target, l.slices[0]))
	}
	switch left := sumOf(current).Rows; {
	case !r.restore.Where.IsZero():
		return current, append(filter, r.deleteUnwanted(l)...), nil
	case left == ledger.RowsOf(l.slices):
		return all, nil, nil
	case l.direct && left > 0:
		return all, nil, report.InputErrorf(ArgInto, "some archived rows of %s have a newer version, and COPY, which alone can set an IDENTITY column, cannot leave them out: "+
			"set into, to restore into a new table", report.Span(periods))
	}
	return current, filter, nil
}

// skipReloaded is for a restore into a hot table with no key. It records the slices whose rows are there already as restored,
// and refuses to put archived rows beside what may be their newer versions.
func (r *restoration) skipReloaded(ctx context.Context) error {
	a := r.archive
	if a.hasKey() || len(r.todo) == 0 {
		return nil
	}
	hot, err := a.countHot(ctx, r.restore.Periods.Through.Next(), period.Period{})
	if err != nil {
		return err
	}
	policy, err := a.engine.policyOver(ctx, a.table)
	if err != nil {
		return err
	}
	begun := a.slicesByPeriod(ledger.Restored)
	archived := a.slicesByPeriod(ledger.Purged, ledger.Cold)
	var ambiguous []period.Period
	for _, p := range slices.Compact(ledger.PeriodsOf(r.todo)) {
		if hot.rows[p] == 0 || len(begun[p]) > 0 {
			continue
		}
		overlap, guards, err := a.compareStaged(ctx, archived[p])
		if err != nil {
			return err
		}
		if overlap.Verdict() == archive.Ambiguous && !policy.KeepBoth {
			ambiguous = append(ambiguous, p)
		}
		if overlap.Verdict() != archive.Reloaded {
			continue
		}
		if err := a.commitWith(ctx, ledger.AllIn(ledger.Restored, archived[p]), guards...); err != nil {
			return fmt.Errorf("recording that %s is in the hot table again: %w", p, err)
		}
	}
	if len(ambiguous) > 0 {
		return report.Problemf("Refusing to restore %s into %s: it has rows of those periods that may be new versions of the archived ones. "+
			`If they are, set key to the columns that identify a row. If they are all new rows, set late_rows = "keep_both" on its policy.`, report.Span(ambiguous), a.table.Source)
	}
	return nil
}

// compareStaged compares the slices of one period with its hot rows, by loading them: Spectrum cannot read a frozen one, even once it is retrieved.
// The guards fail if those rows have changed since.
func (a *tableArchive) compareStaged(ctx context.Context, archived []ledger.Slice) (archive.Overlap, []redshiftsql.Statement, error) {
	stayed, err := a.findStayed(ctx)
	if err != nil {
		return archive.Overlap{}, nil, err
	}
	total := archive.Overlap{HasExclusion: len(a.everExcluded()) > 0}
	var guards []redshiftsql.Statement
	for _, slice := range archived {
		written, err := a.asWritten(ctx, slice.Run)
		if err != nil {
			return total, nil, err
		}
		shared, err := a.sharedWithHot(ctx, slice.SliceID)
		if err != nil {
			return total, nil, err
		}
		c, err := a.compareSlice(ctx, slice, written, shared, a.primaryKey)
		if err != nil {
			return total, nil, err
		}
		total.Hot = c.Hot
		total.Stayed = stayed[slice.Period]
		total.Archived += c.Archived
		total.Equal += c.Equal
		total.SamePrimaryKey += c.SamePrimaryKey
		total.SameTime += c.SameTime
		if guard := c.guard(slice.Period); !slices.Contains(guards, guard) {
			guards = append(guards, guard)
		}
	}
	return total, guards, nil
}
