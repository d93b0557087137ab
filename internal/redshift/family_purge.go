package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// pendingProof is the rows of one member that this attempt has read back from S3, while they wait for those of the others.
type pendingProof struct {
	copies []ledger.Slice
	// unchanged are the hot rows that the purged slices of their periods have already.
	unchanged fingerprints
}

func (proof *pendingProof) periods() []period.Period {
	return slices.AppendSeq(ledger.PeriodsOf(proof.copies), maps.Keys(proof.unchanged))
}

// removalIn gives the member's share of a purge. It has no rows if the member has none in those periods.
func (proof *pendingProof) removalIn(periods []period.Period) removal {
	rows := removalOf(lists.Filter(proof.copies, func(s ledger.Slice) bool { return slices.Contains(periods, s.Period) }))
	for _, p := range periods {
		rows.fingerprint = redshiftsql.AddFingerprints(rows.fingerprint, proof.unchanged[p])
		if proof.unchanged[p].Rows > 0 {
			rows.periods = append(rows.periods, p)
		}
	}
	return rows
}

// purgeProved removes the periods in which some member has proved its rows and none has failed. It gives those in which a member has other rows than it proved.
func (f *familyAttempt) purgeProved(ctx context.Context, plan familyPlan) (changed []period.Period, err error) {
	var proved []period.Period
	for _, member := range f.each {
		if err := member.checkProvedWillLast(ctx); err != nil {
			return nil, err
		}
		proved = append(proved, member.proof.periods()...)
	}
	rows := map[period.Period]int64{}
	for i, member := range f.each {
		proved = lists.Without(proved, slices.AppendSeq(slices.Clone(member.unsettled), maps.Keys(member.failures)))
		for p, n := range plan.each[i].hot.rows {
			rows[p] += n
		}
	}
	slices.SortFunc(proved, period.Period.Compare)
	proved = slices.Compact(proved)
	ctx, end := report.Track(ctx, f.members.root().table.Source.String(), stageOf(report.Purging, proved, rows))
	defer end()
	for _, periods := range f.members.root().cutIntoRuns(proved, rows) {
		more, err := f.purgeUnlessChanged(ctx, plan, periods)
		if err != nil {
			return nil, err
		}
		changed = append(changed, more...)
		report.Complete(ctx, report.Purging, lists.Without(periods, more)...)
	}
	return changed, nil
}

// checkProvedWillLast looks at the files once more, since the other members may have taken hours.
func (a *attempt) checkProvedWillLast(ctx context.Context) error {
	lasting, err := a.withLastingFiles(ctx, pendingRebuild{source: a.archive.source, slices: a.proof.copies, unchanged: a.proof.unchanged})
	a.proof.copies = lasting.slices
	return err
}

// purgeUnlessChanged halves the periods until it has found those that have changed, so that they do not hold back the others.
func (f *familyAttempt) purgeUnlessChanged(ctx context.Context, plan familyPlan, periods []period.Period) (changed []period.Period, err error) {
	err = f.purge(ctx, plan, periods)
	if errors.Is(err, errRedefined) || errors.Is(err, errRowsChanged) && len(periods) == 1 {
		return periods, nil
	}
	if !errors.Is(err, errRowsChanged) {
		return nil, err
	}
	for half := range slices.Chunk(periods, (len(periods)+1)/2) {
		more, err := f.purgeUnlessChanged(ctx, plan, half)
		if err != nil {
			return nil, err
		}
		changed = append(changed, more...)
	}
	return changed, nil
}

// purge is one transaction, so every table and every view changes at one instant.
func (f *familyAttempt) purge(ctx context.Context, plan familyPlan, periods []period.Period) error {
	removals := lists.Map(f.each, func(member *attempt) removal { return member.proof.removalIn(periods) })
	var total int64
	for _, rows := range removals {
		total += rows.fingerprint.Rows
	}
	if err := f.policy.checkPurgeSize(f.purgedRows + total); err != nil {
		return err
	}
	root := f.members.root()
	root.logStep(ctx, "purging", root.source.Table, periods)
	var sources []redshiftsql.Source
	for i, a := range f.members {
		sources = append(sources, a.selection(plan.each[i]))
	}
	sameColumns := redshiftsql.GuardAllColumns(sources)
	noRisk, explain := f.each[0].policy.guardRisks(lists.Map(sources, func(s redshiftsql.Source) sqlname.Relation { return s.Table })...)
	statements := slices.Concat(f.members.removeChildrenFirst(sources, periods, removals), []redshiftsql.Statement{sameColumns}, noRisk)

	err := f.members.commitTogether(ctx, removals, statements)
	refused, guarded := errors.AsType[*store.GuardError](err)
	switch {
	case guarded && refused.Guard == sameColumns:
		return errRedefined
	case guarded:
		return cmp.Or(explain(refused.Guard), errRowsChanged)
	case err != nil:
		return fmt.Errorf("purging %s: %w", report.Span(periods), err)
	}
	f.purgedRows += total
	for i, member := range f.each {
		member.purgedRows += removals[i].fingerprint.Rows
	}
	return nil
}

// removeChildrenFirst deletes each table's rows while their parents still tell their time. Each guard comes straight before its DELETE,
// so that it sees what the earlier ones have done to a condition that reads those tables.
func (m members) removeChildrenFirst(sources []redshiftsql.Source, periods []period.Period, removals []removal) []redshiftsql.Statement {
	statements := []redshiftsql.Statement{sources[0].GuardNoneNeeded(periods, m.childrenOf(m.root()))}
	for i, source := range slices.Backward(sources) {
		if proved := removals[i].fingerprint; proved.Rows > 0 {
			statements = append(statements, source.GuardUnchanged(periods, proved), source.Delete(periods))
		} else {
			statements = append(statements, source.GuardNoneSelected(periods))
		}
	}
	return statements
}

func (m members) commitTogether(ctx context.Context, removals []removal, statements []redshiftsql.Statement) error {
	var changes []store.Change
	var effects []trail.Event
	for i, a := range m {
		if err := a.checkMayCommit(); err != nil {
			return err
		}
		changes = append(changes, store.Change{Base: a.ledger, Changed: removals[i].purged})
		effects = append(effects, removals[i].eventOf(a))
	}
	next, err := m.root().store.Recording(effects...).CommitTogether(ctx, changes, statements...)
	if err != nil {
		return err
	}
	var saved []error
	for i, a := range m {
		a.ledger = next[i]
		saved = append(saved, a.saveMarker(ctx))
	}
	return errors.Join(saved...)
}
