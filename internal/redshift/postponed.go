package redshift

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sqlname"
)

// An erasure or a TTL can remove what keeps a period hot, such as a frozen slice or an ambiguous row, and a cold slice can come back.
// The plan counted none of that period's rows, so the policy of the same apply leaves them to the next.

// takeTurnToRemove is takeTurn for work that removes rows. It first notes the periods that the table's policy leaves hot.
func (e *Engine) takeTurnToRemove(ctx context.Context, table sqlname.Relation) (release func(), err error) {
	release, err = e.takeTurn(ctx, table)
	if err != nil {
		return nil, err
	}
	err = report.IgnoreInputError(e.postponeKeptPeriods(ctx, table))
	// What stops a policy must not stop an erasure.
	if _, isProblem := errors.AsType[report.Problem](err); err != nil && !isProblem {
		release()
		return nil, err
	}
	return release, nil
}

func (e *Engine) postponeKeptPeriods(ctx context.Context, table sqlname.Relation) error {
	t, err := store.DeclaredOrZero(ctx, e.store, Table{Name: table})
	if err != nil {
		return err
	}
	p, err := e.policyOver(ctx, t)
	if err != nil || p.Purge == "" {
		return err
	}
	root, err := store.DeclaredOrZero(ctx, e.store, Table{Name: p.Table})
	if err != nil {
		return err
	}
	before, err := p.Cutoff(root, e.Now())
	if err != nil {
		return err
	}
	m, err := e.openFamily(ctx, root, p)
	if err != nil {
		return err
	}
	plan, err := m.plan(ctx, p, policyScope{before: before, step: runner.Archive, isPreview: true})
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, member := range plan.each {
		e.postponed[p.Table] = slices.Concat(e.postponed[p.Table], member.keptHot, slices.Collect(maps.Keys(member.lateRows.obstacles)))
	}
	return nil
}

// noteWarmed is for cold slices that are served again, so that the late rows of their periods can be compared.
func (e *Engine) noteWarmed(table sqlname.Relation, returning []ledger.Slice) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.warmed[table] = slices.Concat(e.warmed[table], ledger.PeriodsOf(returning))
}

func (e *Engine) warmedPeriods(table sqlname.Relation) []period.Period {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.warmed[table]
}

func (e *Engine) postponedPeriods(table sqlname.Relation) []period.Period {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.postponed[table]
}

func (plan policyPlan) notifyPostponed(ctx context.Context, s Source) {
	left := slices.Concat(plan.postponed, plan.warmed)
	if len(left) == 0 {
		return
	}
	slices.SortFunc(left, period.Period.Compare)
	report.Notify(ctx, report.Notice{
		Summary: fmt.Sprintf("leaves %s of %s in %s to the next apply", report.Count(plan.rowsIn(left), "row"), s, report.Span(left)),
		Detail:  "This apply has changed the archive of those periods, so its plan may not have counted all that archiving them does. The next plan does.",
	})
}
