package redshift

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// keyCheck records that the purged slices were searched for rows with the same key. From then on each purge keeps them apart.
type keyCheck struct {
	Table sqlname.Relation `json:"external_table"`
	// Unchecked periods were frozen, held or restored, and may still have outdated rows.
	Unchecked []period.Range `json:"unchecked,omitempty"`
}

func (c keyCheck) Key() store.Key { return store.Key{Kind: store.KindKeyCheck, Name: c.Table.String()} }

// findKeyCheck gives the zero value if the archive was never checked.
func (a *tableArchive) findKeyCheck(ctx context.Context) (keyCheck, error) {
	return store.DeclaredOrZero(ctx, a.store, keyCheck{Table: a.table.Name})
}

func (c keyCheck) isMissing() bool { return c.Table == sqlname.Relation{} }

// isDue reports whether any purged slice may have outdated rows.
func (c keyCheck) isDue(l ledger.Ledger) bool {
	return c.isMissing() || slices.ContainsFunc(l.Slices(ledger.Purged), c.isUnchecked)
}

func (c keyCheck) isUnchecked(s ledger.Slice) bool { return period.InAny(c.Unchecked, s.Period) }

func (a *tableArchive) saveKeyCheck(ctx context.Context, unchecked []ledger.Slice) error {
	periods := ledger.PeriodsOf(unchecked)
	slices.SortFunc(periods, period.Period.Compare)
	return a.commitDeclaring(ctx, keyCheck{Table: a.table.Name, Unchecked: period.Ranges(slices.Compact(periods))}, nil)
}

// noteUnchecked records slices that a purge passes over, or has, so that they may have older versions of its rows.
func (a *tableArchive) noteUnchecked(ctx context.Context, passedOver []ledger.Slice) error {
	check, err := a.findKeyCheck(ctx)
	if err != nil {
		return err
	}
	unnoted := lists.Reject(passedOver, check.isUnchecked)
	if check.isMissing() || len(unnoted) == 0 {
		return nil
	}
	return a.saveKeyCheck(ctx, append(unnoted, lists.Filter(a.ledger.Slices(ledger.Kept...), check.isUnchecked)...))
}

// outdatedRows is what a reading of the whole archive shows of its key.
type outdatedRows struct {
	// bySlice counts the rows that have a newer version.
	bySlice map[ledger.SliceID]int64
	// slices are those that have any, with the oldest rows first.
	slices []ledger.Slice
	// keyless slices have no row with a key, and ambiguous ones have different rows with the same key.
	keyless, ambiguous []ledger.Slice
	// short slices were not read whole.
	short []ledger.Slice
}

func (o outdatedRows) rowsIn(some []ledger.Slice) (total int64) {
	for _, slice := range some {
		total += o.bySlice[slice.SliceID]
	}
	return total
}

func (o outdatedRows) rows() int64 { return o.rowsIn(o.slices) }

func (a *tableArchive) findOutdated(ctx context.Context) (outdatedRows, error) {
	found := outdatedRows{bySlice: map[ledger.SliceID]int64{}}
	purged := lists.Reject(a.ledger.Slices(ledger.Purged), a.isDamageAccepted)
	if len(purged) == 0 {
		return found, nil
	}
	rows, err := a.warehouse.Query(ctx, a.versions().CountOutdated(a.newTableColumns()))
	if err != nil {
		return found, a.files().UnlessOvertaken(ctx, fmt.Errorf("looking for rows of %s that are archived twice: %w", a.table.Source, err))
	}
	counts := map[string]warehouse.Row{}
	for _, row := range rows {
		counts[row[1]+"/"+row[0]] = row[2:]
	}
	slices.SortStableFunc(purged, func(x, y ledger.Slice) int { return cmp.Compare(redshiftsql.VersionOf(x), redshiftsql.VersionOf(y)) })
	for _, slice := range purged {
		row := counts[slice.String()]
		switch {
		case row == nil || row[0] != strconv.FormatInt(slice.Fingerprint.Rows, 10):
			found.short = append(found.short, slice)
		case row[1] == "0":
			found.keyless = append(found.keyless, slice)
		case row[3] != "0":
			found.ambiguous = append(found.ambiguous, slice)
		case row[2] != "0":
			found.slices = append(found.slices, slice)
			found.bySlice[slice.SliceID], err = row.Int(2)
			if err != nil {
				return found, err
			}
		}
	}
	return found, nil
}

// checkIdentifies refuses a key that is seen not to identify a row, since every row that it took for outdated would be lost.
func (a *tableArchive) checkIdentifies(ctx context.Context, found outdatedRows) error {
	s := a.table.Source
	refuse := func(rows string) error {
		return report.Problemf("Nothing of %s is replaced: its key, %s, is not unique among %s that were in the table together. "+
			"Add the columns that tell them apart to key, or remove key.", s, report.Brief(s.Key), rows)
	}
	if len(found.ambiguous) > 0 {
		return refuse("archived rows of " + ledger.SpanOf(found.ambiguous))
	}
	if len(found.slices) == 0 || len(a.source.Columns) == 0 {
		return nil
	}
	repeated, err := a.count(ctx, a.versions().CountRepeatedKeys(a.hotTables()))
	if err != nil {
		return err
	}
	if repeated > 0 {
		return refuse("hot rows")
	}
	return nil
}

// hasNewKey reports whether the key is not the one that was declared.
func (a *tableArchive) hasNewKey(ctx context.Context) (bool, error) {
	declared, err := store.DeclaredOrZero(ctx, a.store, a.table)
	if err != nil {
		return false, err
	}
	return a.key() != nil && (declared.Source == nil || !slices.Equal(declared.Source.Key, a.table.Source.Key)), nil
}

// inspectKey counts the rows that are archived twice. It reads the archive only if the key is new, or some slices were never searched.
func (a *tableArchive) inspectKey(ctx context.Context, findings *report.Report) error {
	if a.key() == nil || len(a.ledger.Slices(ledger.Purged)) == 0 {
		return nil
	}
	isNew, err := a.hasNewKey(ctx)
	if err != nil {
		return err
	}
	check, err := a.findKeyCheck(ctx)
	if err != nil || !isNew && !check.isDue(a.ledger.Ledger) {
		return err
	}
	const pending = "search the archive of %s for rows with the same key, and keep the newest of each"
	found, err := a.findOutdated(ctx)
	if isUnreadArchive(err) || len(found.short) > 0 {
		findings.AddPending(pending, a.table.Source)
		findings.Preview = append(findings.Preview, report.Notice{
			Summary: "will permanently DELETE any outdated rows from the archive",
			Detail:  "A plan cannot count them until the external table is up to date. For each, a newer file has a row with the same key, which stays.",
			Impact:  report.Loss,
		})
		return nil
	}
	if err != nil {
		return err
	}
	if err := a.checkIdentifies(ctx, found); err != nil {
		return err
	}
	held, err := a.holdsOnReplaced(ctx, found.slices, a.versions().After)
	if err != nil {
		return err
	}
	free := lists.Reject(found.slices, held.Has)
	if isNew || check.isMissing() || len(free) > 0 || len(held) == 0 {
		findings.AddPending(pending, a.table.Source)
	}
	if len(free) > 0 {
		findings.Preview = append(findings.Preview, report.Notice{
			Summary: "will permanently DELETE " + report.Count(found.rowsIn(free), "outdated row") + " from the archive",
			Detail:  "They are of " + ledger.SpanOf(free) + ", and are archived twice. For each, a newer file has a row with the same key, which stays.",
			Impact:  report.Loss,
			Amount:  report.Amount{Effect: report.Destroy, Rows: found.rowsIn(free)},
		})
	}
	if len(found.keyless) > 0 {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: "the archived rows of " + ledger.SpanOf(found.keyless) + " have no key",
			Detail:  "It is null in all of them, as it is for a column that was added later. They are kept, and no newer version replaces them.",
		})
	}
	findings.Warnings = append(findings.Warnings, held.Blocking("removal of the outdated rows", found.slices)...)
	return nil
}

// admitKey comes before a new key is declared, and so before any view or run uses it.
func (a *tableArchive) admitKey(ctx context.Context) error {
	isNew, err := a.hasNewKey(ctx)
	if err != nil || !isNew {
		return err
	}
	found, err := a.findOutdated(ctx)
	if err != nil {
		return err
	}
	if err := a.checkIdentifies(ctx, found); err != nil {
		return err
	}
	return a.store.Withdraw(ctx, keyCheck{Table: a.table.Name})
}

// removeOutdated leaves only the newest version of each row in the purged slices.
func (a *tableArchive) removeOutdated(ctx context.Context) error {
	if a.key() == nil {
		return nil
	}
	check, err := a.findKeyCheck(ctx)
	if err != nil || !check.isDue(a.ledger.Ledger) {
		return err
	}
	found, err := a.findOutdated(ctx)
	if err != nil {
		return err
	}
	if len(found.short) > 0 {
		return a.files().UnlessOvertaken(ctx, shortRead(found.short))
	}
	if err := a.checkIdentifies(ctx, found); err != nil {
		return err
	}
	if err := a.heedDeclaredHolds(ctx); err != nil {
		return err
	}
	held, err := a.holdsOnReplaced(ctx, found.slices, a.versions().After)
	if err != nil {
		return err
	}
	for _, slice := range lists.Reject(found.slices, held.Has) {
		if err := a.removeVersions(ctx, slice, a.versions().After(slice), found.bySlice[slice.SliceID]); err != nil {
			return a.afterRewrites(ctx, err)
		}
	}
	searched := a.ledger.Token
	if err := a.saveKeyCheck(ctx, append(a.ledger.Slices(ledger.Cold), lists.Filter(found.slices, held.Has)...)); err != nil {
		return err
	}
	if err := a.followKeyCheck(ctx); err != nil {
		return err
	}
	if len(found.slices) == 0 {
		return a.files().RepublishSince(ctx, searched)
	}
	return a.repair(ctx)
}
