package rds

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
)

// ApplyRestore loads what can be read, and asks S3 for the rest. It then returns Incomplete, and never waits.
func (e *Engine) ApplyRestore(ctx context.Context, client Archive, r Restore) error {
	return e.inSession(ctx, client, func(s *session) error { return s.restoreFamily(ctx, r) })
}

// resumeRestore gives the record from which a restore goes on. If that is not begun, its files are still to be chosen.
func (a *tableArchive) resumeRestore(ctx context.Context, r Restore) (l restoreRecord, begun bool, err error) {
	was, wasBegun := a.ledger.restore(r.Name())
	if unattended := a.client.unchanged != nil; unattended && !was.standsFor(r) {
		return l, false, ledger.ErrRedeclared
	}
	if was.Tentative && !r.GoesBack() {
		exists, err := checkEmpty(ctx, a.source, r.Into)
		hasMatchedNothing := exists && !was.Where.IsZero() && was.Matches == 0
		if err == nil && !hasMatchedNothing {
			a.ledger.forget(r.Name()) // Nothing is left of the earlier try.
		}
	}
	if err := a.forgetOtherChoice(ctx, r); err != nil {
		return l, false, err
	}
	if l, begun := a.ledger.restore(r.Name()); begun {
		return l, true, nil
	}
	return restoreRecord{Tentative: was.Tentative || !wasBegun, Created: was.Created}, false, nil
}

func (a *tableArchive) restore(ctx context.Context, r Restore) error {
	l, begun, err := a.resumeRestore(ctx, r)
	if err != nil {
		return err
	}
	missing, err := a.findLostRows(ctx, r)
	if err != nil {
		return err
	}
	wanted := slices.Concat(a.ledger.unloaded(r), missing.Archived(), missing.frozen)
	thaw, err := a.checkRestore(ctx, r, wanted)
	if err != nil {
		return err
	}
	chosen, err := a.checkWhere(ctx, r, wanted)
	if err != nil {
		return err
	}
	if err := a.commit(ctx, missing.Archived()...); err != nil {
		return err
	}
	plan, err := a.planLoads(ctx, r, ledger.Without(thaw.Ready, missing.frozen))
	if err != nil {
		return err
	}
	if !begun {
		l.Subquery = chosen.subquery
	}
	if !l.isSame(r) {
		l.Restore = r
		if err := a.declareRestore(ctx, &l, begun, wanted); err != nil {
			return err
		}
	}
	if err := a.noteMovedDays(ctx, &l, missing.moved); err != nil {
		return err
	}
	awaiting, err := a.awaitingParents(ctx, r, plan.toLoad)
	if err != nil {
		return err
	}
	plan.toLoad = ledger.Without(plan.toLoad, awaiting)
	// A subquery's result is unlikely to stay the same for as long as a retrieval takes.
	if chosen.isAwaited || r.hasSubquery() && len(thaw.Awaited) > 0 {
		plan.toLoad = nil
	}
	rivals, err := a.loadAll(ctx, &l, plan)
	// The rows may refer to those of a file that is still frozen.
	if mayWait := errors.Is(err, ErrReferenced) && len(thaw.Awaited) > 0; err != nil && !mayWait {
		return err
	}
	if err := a.noteVacantDays(ctx, &l, plan.toLoad); err != nil {
		return err
	}
	if err := a.reconcile(ctx); err != nil {
		return err
	}
	var outcome outcomes
	outcome.add(a.explainAwaitedParents(awaiting))
	if chosen.isAwaited {
		outcome.add(r.filter().AwaitedTable())
	}
	if !r.Where.IsZero() && len(wanted) > 0 && len(l.Waiting) == 0 {
		report.Notify(ctx, r.filter().Outcome(l.Matches))
	}
	outcome.add(thaw.Request(ctx, a.bucket, r.Retrieval))
	outcome.add(a.requestThaw(ctx, ledger.Without(rivals, thaw.Awaited), r.Retrieval))
	if len(outcome.failures) == 0 && len(a.client.ofFamily(r)) == 1 {
		outcome.add(a.confirmRestore(ctx, r))
	}
	return outcome.err()
}

// DropRestore lets the days be archived again. It drops no table and no row.
func (e *Engine) DropRestore(ctx context.Context, client Archive, r Restore) error {
	err := e.inSession(ctx, client, func(s *session) error {
		for _, each := range client.ofFamily(r) {
			if err := s.forgetRestore(ctx, each); err != nil {
				return err
			}
		}
		return nil
	})
	if _, notTheOwner := errors.AsType[report.Problem](err); notTheOwner {
		return nil
	}
	return err
}

func (s *session) forgetRestore(ctx context.Context, r Restore) error {
	table, _ := s.client.table(r.Table)
	return s.change(ctx, table, func(a *tableArchive) error {
		if _, begun := a.ledger.restore(r.Name()); !begun {
			return nil
		}
		return a.transact(ctx, func(h *head) { h.forget(r.Name()) }, nil, nil)
	})
}
