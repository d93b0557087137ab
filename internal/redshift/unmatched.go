package redshift

import (
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// What keeps the rows that a where leaves hot from being taken for vanished, late or reloaded ones.

// periodTotals is the stored form of a table's archive.Totals.
type periodTotals struct {
	Table  sqlname.Relation `json:"external_table"`
	Totals archive.Totals   `json:"totals"`
}

func (t periodTotals) Key() store.Key {
	return store.Key{Kind: store.KindTotals, Name: t.Table.String()}
}

func (a *tableArchive) findTotals(ctx context.Context) (archive.Totals, error) {
	stored, err := store.DeclaredOrZero(ctx, a.store, periodTotals{Table: a.table.Name})
	return stored.Totals, err
}

func (a *tableArchive) findStayed(ctx context.Context) (map[period.Period]int64, error) {
	totals, err := a.findTotals(ctx)
	return totals.Stayed(a.ledger.Ledger), err
}

// all counts a period's rows, whether or not they match.
func (h hotCounts) all(p period.Period) int64 { return h.rows[p] + h.unmatched[p] }

// gained is how many more rows a period has than those that stayed.
func (h hotCounts) gained(p period.Period) int64 { return h.all(p) - h.stayed[p] }

// mayHaveArchivedRows reports whether a purged period, due or not, may have some of so many archived rows in the hot table again.
func (h hotCounts) mayHaveArchivedRows(p period.Period, archived int64) bool {
	if h.unmatched[p] > 0 {
		return h.gained(p) != 0
	}
	return h.rows[p] >= archived
}

// needsNoComparison is true of a frozen period whose rows have only come to match. Should one be a version of a frozen row after all, the key settles that later.
func (a *tableArchive) needsNoComparison(naive policyPlan, p period.Period, unreadable []ledger.Slice) bool {
	isWarm := func(s ledger.Slice) bool { return s.State != ledger.Cold }
	return a.hasKey() && naive.policy.Purge != PurgeNone && naive.hot.gained(p) <= 0 && !slices.ContainsFunc(unreadable, isWarm)
}

// recordTotals comes after the reloads are recorded, and before any purge.
func (a *tableArchive) recordTotals(ctx context.Context, plan policyPlan) error {
	stored, err := a.findTotals(ctx)
	if err != nil || !plan.policy.Period.IsZero() {
		return err
	}
	archived := a.slicesByPeriod(ledger.Purged, ledger.Cold)
	isLeft := map[period.Period]bool{}
	for _, p := range slices.Concat(plan.postponed, plan.warmed, plan.deferred) {
		isLeft[p] = true
	}
	judged := map[period.Period]int64{}
	for p := range plan.hot.unmatched {
		isPurged := len(archived[p]) > 0
		if !isPurged && plan.hot.rows[p] > 0 || isPurged && a.hasNoRowTwice(plan, p, isLeft[p]) {
			judged[p] = plan.hot.all(p)
		}
	}
	totals := stored.Updated(a.ledger.Ledger, judged, func(p period.Period) bool { return plan.hot.all(p) == 0 })
	if maps.Equal(totals, stored) {
		return nil
	}
	return a.commitDeclaring(ctx, periodTotals{Table: a.table.Name, Totals: totals}, nil)
}

// hasNoRowTwice reports whether a purged period's hot rows are known to be none of its archived ones, or that does not matter.
func (a *tableArchive) hasNoRowTwice(plan policyPlan, p period.Period, isLeft bool) bool {
	if plan.lateRows.obstacles.has(p) {
		return false
	}
	c, wasCompared := plan.lateRows.compared[p]
	// A key replaces nothing in a period that is left to a later apply, which may find it frozen.
	return a.hasKey() && !isLeft || plan.policy.KeepBoth || wasCompared && c.Verdict() == archive.NewRows
}

// withdrawCopies retires the copies of periods that have hot rows, of which none matches.
func (a *attempt) withdrawCopies(ctx context.Context, copies []ledger.Slice) error {
	retired := lists.Map(copies, a.archive.vanishingUnder(a.policy).retire)
	for i, slice := range retired {
		state, err := a.unlessStillHot(ctx, copies[i], slice.State)
		if err != nil {
			return err
		}
		retired[i].State = state
	}
	return a.archive.commit(ctx, retired)
}

// unlessStillHot discards a copy that would be stranded, if the rows that it has beyond the newer copy have only stopped matching.
func (a *attempt) unlessStillHot(ctx context.Context, old ledger.Slice, retired ledger.State) (ledger.State, error) {
	if retired != ledger.Stranded || !a.archive.leavesRows(a.policy) {
		return retired, nil
	}
	isHot, err := a.archive.isStillHot(ctx, old, a.policy.Where)
	if _, noReceipt := errors.AsType[report.Problem](err); err != nil && !noReceipt {
		return "", err
	}
	if isHot {
		return ledger.Discarded, nil
	}
	return retired, nil
}

// isStillHot reports whether each row and column of a copy has a counterpart in the hot table.
// Time alone pairs no rows here, since one that never matched may share the time of one that has vanished.
func (a *tableArchive) isStillHot(ctx context.Context, old ledger.Slice, where condition.Condition) (bool, error) {
	hasMore, err := a.hasDroppedColumn(ctx, old)
	if err != nil || hasMore {
		return false, err
	}
	files, err := a.files().List(ctx, a.sliceFolder(old.SliceID))
	if err != nil {
		return false, err
	}
	if !files.IsUsable(old) {
		return a.hasOnlyCopiedRows(ctx, old.Period)
	}
	written, err := a.asWritten(ctx, old.Run)
	if err != nil {
		return false, err
	}
	shared, err := a.sharedWithHot(ctx, old.SliceID)
	if err != nil {
		return false, err
	}
	c, err := a.compareSlice(ctx, old, written, shared, a.identityAmong(shared, where))
	if err != nil {
		return false, err
	}
	if a.mayHaveHeldVersions(old) {
		return c.Equal == old.Fingerprint.Rows, nil
	}
	return max(c.Equal, c.SamePrimaryKey) == old.Fingerprint.Rows, nil
}

// compareSlice loads a slice and compares it with the hot rows of its period. The identity takes the place of the primary key.
func (a *tableArchive) compareSlice(ctx context.Context, slice ledger.Slice, written, shared redshiftsql.Source, identity []sqlname.Identifier) (comparison, error) {
	rows, err := a.onStage(ctx, "", slice, written, shared.CompareStaged(identity, slice.Period))
	if err != nil {
		return comparison{}, err
	}
	return parseComparison(shared, rows[0][len(shared.Keys):])
}

// hasOnlyCopiedRows goes by fingerprints, for copies that cannot be read.
func (a *tableArchive) hasOnlyCopiedRows(ctx context.Context, p period.Period) (bool, error) {
	copies := fingerprintOf(a.slicesByPeriod(ledger.Verified, ledger.Restored)[p])
	if redshiftsql.CheckFingerprintVersion(copies.Version) != nil { // A sum over two versions equals no rows.
		return false, nil
	}
	periods := []period.Period{p}
	hot, err := a.fingerprints(ctx, a.hotTableOf(p).HashedLike(copies).FingerprintHot(periods), periods)
	return err == nil && hot[p] == copies, err
}

// identityAmong gives the columns by which a row is known after an update.
func (a *tableArchive) identityAmong(hot redshiftsql.Source, where condition.Condition) []sqlname.Identifier {
	if key := a.keyAmong(hot); key != nil {
		return key
	}
	if len(a.primaryKey) > 0 {
		return a.primaryKey
	}
	return archive.IdentityWithout(where, columnNames(hot), hot.Time.Name)
}

// keyAmong is nil unless there is a key, and the source has all its columns.
func (a *tableArchive) keyAmong(hot redshiftsql.Source) []sqlname.Identifier {
	key := lists.Filter(columnNames(hot), func(name sqlname.Identifier) bool { return slices.Contains(a.table.Source.Key, name.Folded()) })
	if !a.hasKey() || len(key) < len(a.table.Source.Key) {
		return nil
	}
	return key
}

func columnNames(s redshiftsql.Source) []sqlname.Identifier {
	return lists.Map(s.Columns, func(c redshiftsql.Column) sqlname.Identifier { return c.Name })
}
