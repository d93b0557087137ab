package redshift

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// familyAttempt is one apply's pass through the protocol for a table and its descendants. Each member copies and proves
// its rows as it would alone, and holds the proof. The purge is then one transaction for all.
type familyAttempt struct {
	members members
	// each is in the order of the members.
	each   []*attempt
	policy Policy
	scope  policyScope
	// purgedRows counts those of all the members.
	purgedRows int64
}

func newFamilyAttempt(m members, p Policy, scope policyScope) *familyAttempt {
	f := &familyAttempt{members: m, policy: p, scope: scope}
	for _, a := range m {
		f.each = append(f.each, &attempt{archive: a, policy: p.forChild(), scope: scope})
	}
	f.each[0].policy = p
	return f
}

func (f *familyAttempt) run(ctx context.Context) error {
	for _, member := range f.each {
		if err := member.prepare(ctx); err != nil {
			return err
		}
	}
	plan, err := f.members.plan(ctx, f.policy, f.scope)
	if err != nil {
		return err
	}
	if err := f.checkMayArchive(ctx, plan); err != nil {
		return err
	}
	work := func() (err error) {
		plan, err = f.execute(ctx, plan)
		return err
	}
	for i, member := range f.each {
		inner := work
		work = func() error { return member.reclaiming(ctx, plan.each[i], inner) }
	}
	failure := work()
	outcomes := []error{failure}
	for i, member := range f.each {
		if failure != nil {
			outcomes = append(outcomes, member.archive.recoverFrom(ctx, failure))
		} else {
			outcomes = append(outcomes, member.finish(ctx, plan.each[i]))
		}
	}
	return errors.Join(outcomes...)
}

func (f *familyAttempt) checkMayArchive(ctx context.Context, plan familyPlan) error {
	if err := plan.checkSize(); err != nil {
		return err
	}
	for i, a := range f.members {
		if err := a.checkMayArchive(ctx, plan.each[i]); err != nil {
			return err
		}
	}
	return nil
}

// execute plans anew for the periods that changed before their purge, and gives its last plan.
func (f *familyAttempt) execute(ctx context.Context, plan familyPlan) (familyPlan, error) {
	unlimited := f.policy
	unlimited.MaxPeriods = 0
	for try := 1; ; try++ {
		if err := f.prove(ctx, plan); err != nil {
			return plan, err
		}
		changed, err := f.purgeProved(ctx, plan)
		if err != nil || len(changed) == 0 {
			return plan, err
		}
		if try == copyTries {
			for _, p := range changed {
				f.each[0].failures[p] = "its rows, or their children, changed between the copy and the delete"
			}
			return plan, nil
		}
		for _, a := range f.members {
			if err := a.followSource(ctx); err != nil {
				return plan, err
			}
		}
		next, err := f.members.plan(ctx, unlimited, f.scope)
		if err != nil {
			return plan, err
		}
		next.keepOnly(changed)
		plan = next
	}
}

// prove takes each member up to its purge. The failures of an earlier try stand, since it does not repeat those periods.
func (f *familyAttempt) prove(ctx context.Context, plan familyPlan) error {
	for i, member := range f.each {
		earlier := member.failures
		member.proof = &pendingProof{unchanged: fingerprints{}}
		if err := member.execute(ctx, plan.each[i]); err != nil {
			return err
		}
		maps.Copy(member.failures, earlier)
	}
	return nil
}

// archiveDue runs the attempt that suits the members, and then the tiers that this apply has approved, children first.
func (m members) archiveDue(ctx context.Context, p Policy, scope policyScope) error {
	work := (&attempt{archive: m.root(), policy: p, scope: scope}).run
	if len(m) > 1 {
		work = newFamilyAttempt(m, p, scope).run
	}
	for _, a := range m {
		inner := work
		work = func(ctx context.Context) error { return a.searchingAfter(ctx, inner) }
	}
	if err := work(ctx); err != nil {
		return err
	}
	if err := m.root().repeatTTLs(ctx); err != nil {
		return err
	}
	for _, a := range slices.Backward(m) {
		cutoffs, isApproved := a.engine.approvedCutoffs(a.table.Name)
		if !isApproved {
			continue
		}
		if err := a.tier(ctx, cutoffs); err != nil {
			return err
		}
	}
	// A copy that was made before the Iceberg table has no field ids, and may just have been purged.
	for _, a := range m {
		if err := a.tryToConvert(ctx); err != nil {
			return err
		}
	}
	return nil
}
