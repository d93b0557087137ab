package redshift

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// retainedHolds are the legal holds of a destroyed external table of which S3 keeps no trace. They stop the TTLs of its source,
// and pass to the source's next external table, whose plan can then lift them.
type retainedHolds struct {
	Source sqlname.Relation `json:"source"`
	Holds  archive.HoldSet  `json:"holds"`
}

func (r retainedHolds) Key() store.Key {
	return store.Key{Kind: store.KindRetainedHolds, Name: r.Source.String()}
}

// StopsFirstRelease implements store.Strict: that release would archive the source again, and expire the held rows.
func (retainedHolds) StopsFirstRelease() bool { return true }

func (e *Engine) retainedHoldsOf(ctx context.Context, sources ...sqlname.Relation) ([]retainedHolds, error) {
	all, err := store.AllDeclared[retainedHolds](ctx, e.store)
	return lists.Filter(all, func(r retainedHolds) bool { return slices.Contains(sources, r.Source) }), err
}

// retainHolds comes before a table's declaration is withdrawn.
func (e *Engine) retainHolds(ctx context.Context, t Table) error {
	declared, err := store.DeclaredOrZero(ctx, e.store, t)
	if err != nil || declared.Holds().IsZero() {
		return err
	}
	holds := declared.Holds()
	if len(holds.Periods) > 0 {
		canLock, err := e.Bucket.CanLock(ctx, declared.Location.Bucket)
		if err != nil {
			return err
		}
		if canLock {
			holds.Periods = nil
		}
	}
	if holds.IsZero() {
		return nil
	}
	report.Notify(ctx, report.Notice{
		Summary: "leaves the legal hold on " + holds.String() + " in force",
		Detail:  fmt.Sprintf("It stops every TTL of %s, and passes to that table's next external table. Apply that one with no legal_hold to lift it.", declared.Source),
	})
	return e.store.Declare(ctx, retainedHolds{Source: declared.Source.Table, Holds: holds})
}

// forgetRetainedHolds follows the declaration that has taken them over.
func (a *tableArchive) forgetRetainedHolds(ctx context.Context) error {
	retained, err := a.engine.retainedHoldsOf(ctx, a.table.Source.Table, a.table.Source.Previous)
	if err != nil {
		return err
	}
	for _, r := range retained {
		if err := a.store.Withdraw(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// checkNoRetainedHold is for a removal from a table that has no archive.
func (e *Engine) checkNoRetainedHold(ctx context.Context, table sqlname.Relation) error {
	retained, err := e.retainedHoldsOf(ctx, table)
	if err != nil || len(retained) == 0 {
		return err
	}
	return report.Problemf("Refusing to delete from %s: its external table was destroyed with a legal hold on %s. "+
		"Create that again, with a legal_hold block to keep the hold, or with none to lift it.", table, retained[0].Holds)
}
