package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/rewrite"
)

// dropChildren drops those of these children that are empty. Their rows went in the purge, by DELETE, which blocks
// no reader. So the lock that a drop needs is held for a moment, and not while a fingerprint is taken.
func (a *attempt) dropChildren(ctx context.Context, periods []period.Period) error {
	for _, p := range periods {
		if err := a.dropChild(ctx, p); err != nil {
			return err
		}
	}
	if len(periods) == 0 {
		return nil
	}
	// A child may have been added while this attempt ran.
	current, err := a.openWithSource(ctx, a.table)
	if err != nil {
		return err
	}
	return current.refreshViews(ctx)
}

// dropChild takes the child out of the views in the same transaction, so that they can always be read.
func (a *attempt) dropChild(ctx context.Context, p period.Period) error {
	i := slices.IndexFunc(a.children, func(c redshiftsql.Child) bool { return c.Period == p })
	if i < 0 || i == len(a.children)-1 {
		return nil
	}
	table, rest := a.children[i].Table, *a.archive
	rest.children = slices.Delete(slices.Clone(a.children), i, i+1)
	rest.source = rest.children[len(rest.children)-1].Source
	views, err := rest.viewStatements(ctx)
	if err != nil {
		return err
	}
	guards, explain := a.guardUnprotected(table)
	whole := rewrite.GuardWhole(table)
	a.Log.InfoContext(ctx, "dropping", "table", table.String())
	err = a.commitLocking(ctx, table, nil, slices.Concat(append(guards, whole), redshiftsql.DropIfEmpty(table), views)...)
	switch refused, guarded := errors.AsType[*ledger.GuardError](err); {
	case guarded && refused.Guard == whole:
		return rewrite.NotWhole(table)
	case guarded: // Unless it is protected, it has rows again, and the next apply takes them.
		return explain(refused.Guard)
	case err != nil:
		return fmt.Errorf("dropping %s, whose rows are all archived: %w", table, err)
	}
	a.children = rest.children
	return nil
}
