package redshift

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
)

// outlook looks ahead to an adoption and to the declared policy. The same plan may bring a new policy, which tiers cannot see,
// so changed tiers count the hot rows in any case.
func (a *tableArchive) outlook(ctx context.Context, c archive.Cutoffs, isChanged bool) (archive.Outlook, error) {
	var ahead archive.Outlook
	if a.adopting {
		marked, err := a.describeMarked(ctx)
		if err != nil {
			return ahead, err
		}
		ahead.Slices = archive.AsAdopted(marked, a.ledger.Ledger)
	}
	policy, err := a.engine.policyOver(ctx, a.table)
	if err != nil {
		return ahead, err
	}
	looksAhead := policy.Purge != "" && policy.Purge != PurgeNone && !policy.Suspended
	countsAll := isChanged && !c.Expiry.IsZero()
	if !looksAhead && !countsAll {
		return ahead, nil
	}
	if err := a.readSource(ctx); err != nil || a.undatable != nil {
		return ahead, report.IgnoreInputError(err)
	}
	if looksAhead {
		scope := policyScope{before: a.source.Time.Calendar.Cutoff(c.At, policy.HotFor), step: runner.Archive, isPreview: true}
		plan, err := a.planUnder(ctx, policy, scope)
		if report.IgnoreInputError(err) != nil {
			return ahead, err
		}
		// The same plan may mend a policy that does not fit, so its rows are still counted.
		fits := err == nil
		if fits {
			ahead.Slices = append(ahead.Slices, plan.forecast()...)
			ahead.Hot = plan.hot.rows
		}
		if !countsAll || fits && !scope.before.Before(c.Expiry) && policy.Where.IsZero() {
			return ahead, nil
		}
	}
	hot, err := a.countHot(ctx, c.Expiry, period.Period{})
	ahead.Hot = hot.rows
	return ahead, err
}

// forecast gives the slices that the plan adds to those that can expire.
func (plan policyPlan) forecast() []ledger.Slice {
	purged := lists.Map(plan.toPurge(), func(p period.Period) ledger.Slice { return archive.Forecast(p, plan.hot.rows[p]) })
	return append(purged, lists.Map(slices.Concat(plan.toStrand, plan.toWithdraw), plan.vanishing.retire)...)
}

// previewExpiry counts what the declared tiers will expire of a new policy's rows. Their own plan goes by the old one.
func (a *tableArchive) previewExpiry(ctx context.Context, findings *report.Report, plan policyPlan) error {
	tiers, err := store.DeclaredOrZero(ctx, a.store, Tiers{Table: a.table.Name})
	if err != nil || plan.policy.Purge == PurgeNone {
		return err
	}
	expiry := tiers.CutoffsAt(a.source.Time.Calendar, a.Now()).Expiry
	due := maps.Clone(plan.hot.rows)
	maps.DeleteFunc(due, func(p period.Period, _ int64) bool { return !plan.covers(p) })
	if past := a.files().HotPastExpiry(due, expiry); len(past.Slices) > 0 {
		findings.Preview = append(findings.Preview, past.Notice(expiry))
	}
	return nil
}

// tier first finds the holds, the restores and the suspension that have begun since this process did.
func (a *tableArchive) tier(ctx context.Context, c archive.Cutoffs) error {
	if len(archive.PlanTiers(a.ledger.Ledger, c).ToExpire)+len(archive.CopiesPastExpiry(a.ledger.Ledger, c)) > 0 {
		over, err := a.engine.policyOver(ctx, a.table)
		if err != nil {
			return err
		}
		policy := Policy{Table: cmp.Or(over.Table, a.table.Name)}.Key()
		if err := a.store.Reread(ctx, a.table.Key(), policy, store.Key{Kind: store.KindRestore}, store.Key{Kind: store.KindRestoredTable}, store.Key{Kind: store.KindTentativeRestore}); err != nil {
			return err
		}
		if err := a.heedDeclaredHolds(ctx, policy); err != nil {
			return err
		}
	}
	c, err := a.behindChildren(ctx, c, false)
	if err != nil {
		return err
	}
	frozen := ledger.PeriodsOf(a.ledger.Slices(ledger.Cold))
	served := a.ledger.Slices(ledger.Purged)
	if err := a.unhidingAfter(ctx, func() error { return a.files().Tier(ctx, c) }); err != nil {
		return err
	}
	// What an expiry leaves of a cold slice returns under another id.
	hasReturned := func(s ledger.Slice) bool { return slices.Contains(frozen, s.Period) }
	if !slices.ContainsFunc(ledger.Without(a.ledger.Slices(ledger.Purged), served), hasReturned) {
		return nil
	}
	return a.updateReturned(ctx)
}

// updateReturned does what slices have missed while they were cold: their rows may have got newer versions, and the archive an Iceberg table.
func (a *tableArchive) updateReturned(ctx context.Context) error {
	if a.key() == nil && !a.hasIceberg() {
		return nil
	}
	// The views need the hot table to follow a swap.
	if err := a.readSource(ctx); err != nil && !errors.Is(err, errNoSource) {
		return err
	}
	if err := a.removeOutdated(ctx); err != nil {
		return err
	}
	return a.tryToConvert(ctx)
}

// previewOutdated announces the search that follows the return of cold slices.
func (a *tableArchive) previewOutdated(findings *report.Report, returning []ledger.Slice) {
	if a.key() == nil || len(returning) == 0 {
		return
	}
	findings.Preview = append(findings.Preview, report.Notice{
		Summary: "will permanently DELETE any outdated rows of " + ledger.SpanOf(returning) + " from the archive",
		Detail:  "A plan cannot count them while those periods are cold. For each, a newer file has a row with the same key, which stays.",
		Impact:  report.Loss,
	})
}
