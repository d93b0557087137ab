package redshift

import (
	"context"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sqlname"
)

// behindChildren gives the cutoffs with the periods that a descendant still has in its archive, which the parent must not lose first.
// A plan looks ahead to the descendants' declared tiers. Their ledgers are read after the table's own, which every purge of the family moves on.
func (a *tableArchive) behindChildren(ctx context.Context, c archive.Cutoffs, looksAhead bool) (archive.Cutoffs, error) {
	related, err := a.engine.relativesOf(ctx, a.table)
	if err != nil {
		return c, err
	}
	var children []ledger.Slice
	for _, table := range related.descendants {
		child, err := a.engine.open(ctx, table)
		if err != nil {
			return c, asFamilyError(err, a.table, table)
		}
		after := child.ledger.Ledger
		if looksAhead {
			leaving, err := child.leavingAt(ctx, c.At)
			if err != nil {
				return c, err
			}
			after = after.With(leaving...)
		}
		children = append(children, after.Slices(ledger.Purged, ledger.Cold)...)
	}
	return c.Behind(children), nil
}

// leavingAt gives the slices that the declared tiers freeze or expire at an instant, in their new states.
func (a *tableArchive) leavingAt(ctx context.Context, now time.Time) ([]ledger.Slice, error) {
	tiers, err := store.DeclaredOrZero(ctx, a.store, Tiers{Table: a.table.Name})
	if err != nil {
		return nil, err
	}
	moves, err := a.files().PlanMoves(ctx, tiers.CutoffsAt(a.source.Time.Calendar, now))
	return moves.Leaving(), err
}

// tierAncestors goes on with the tiers that this apply has run before a descendant's, and that may have waited for them.
func (e *Engine) tierAncestors(ctx context.Context, t Table) error {
	related, err := e.relativesOf(ctx, t)
	if err != nil {
		return err
	}
	for _, ancestor := range related.ancestors {
		cutoffs, isApproved := e.approvedCutoffs(ancestor.Name)
		if !isApproved {
			continue
		}
		if err := e.moveDue(ctx, ancestor, cutoffs); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) approvedCutoffs(table sqlname.Relation) (archive.Cutoffs, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	cutoffs, isApproved := e.approvedTiers[table]
	return cutoffs, isApproved
}

// planUnder gives a table's share of the work of a policy, which may be an ancestor's.
func (a *tableArchive) planUnder(ctx context.Context, p Policy, scope policyScope) (policyPlan, error) {
	root := a.table
	if p.Table != root.Name {
		related, err := a.engine.relativesOf(ctx, a.table)
		if err != nil {
			return policyPlan{}, err
		}
		root, _ = lists.Find(related.ancestors, func(t Table) bool { return t.Name == p.Table })
	}
	m, err := a.engine.openFamily(ctx, root, p)
	if err != nil {
		return policyPlan{}, err
	}
	plan, err := m.plan(ctx, p, scope)
	if err != nil {
		return policyPlan{}, err
	}
	i := slices.IndexFunc(m, func(member *tableArchive) bool { return member.table.Name == a.table.Name })
	if i < 0 { // The plan gives it another parent than the policy's table.
		return policyPlan{}, nil
	}
	return plan.each[i], nil
}
