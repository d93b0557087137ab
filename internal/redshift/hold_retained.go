package redshift

import (
	"context"
	"fmt"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// retainedHolds are the legal holds of a destroyed external table. They stop any removal from its source, whose hot rows no
// Object Lock keeps, and pass to the source's next external table, whose plan can then lift them.
type retainedHolds struct {
	Source    sqlname.Relation `json:"source"`
	IsPattern bool             `json:"is_pattern,omitempty"`
	Holds     archive.HoldSet  `json:"holds"`
	// IsEnforced is set if S3 keeps every archived row that they cover.
	IsEnforced bool `json:"is_enforced,omitempty"`
}

func (r retainedHolds) Key() store.Key {
	return store.Key{Kind: store.KindRetainedHolds, Name: r.Source.String()}
}

// StopsFirstRelease implements store.Strict: that release would archive the source again, and expire the held rows.
func (r retainedHolds) StopsFirstRelease() bool { return !r.IsEnforced }

// holdsRetainedFor gives those that an external table with this source takes over.
func (e *Engine) holdsRetainedFor(ctx context.Context, s Source) ([]retainedHolds, error) {
	all, err := store.AllDeclared[retainedHolds](ctx, e.store)
	return lists.Filter(all, func(r retainedHolds) bool { return r.Source == s.Table || r.Source == s.Previous }), err
}

// retainHolds comes before a table's declaration is withdrawn.
func (e *Engine) retainHolds(ctx context.Context, t Table) error {
	declared, err := store.DeclaredOrZero(ctx, e.store, t)
	if err != nil || declared.Holds().IsZero() {
		return err
	}
	retained := retainedHolds{Source: declared.Source.Table, IsPattern: declared.Source.IsPattern, Holds: declared.Holds()}
	if len(declared.RowHolds) == 0 {
		retained.IsEnforced, err = e.Bucket.CanLock(ctx, declared.Location.Bucket)
		if err != nil {
			return err
		}
	}
	report.Notify(ctx, report.Notice{
		Summary: "leaves the legal hold on " + retained.Holds.String() + " in force",
		Detail:  fmt.Sprintf("It stops every TTL and erasure of %s, and passes to that table's next external table. Apply that one with no legal_hold to lift it.", declared.Source),
	})
	return e.store.Declare(ctx, retained)
}

// forgetRetainedHolds follows the declaration that has taken them over.
func (a *tableArchive) forgetRetainedHolds(ctx context.Context) error {
	retained, err := a.engine.holdsRetainedFor(ctx, *a.table.Source)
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
	all, err := store.AllDeclared[retainedHolds](ctx, e.store)
	retained, found := lists.Find(all, func(r retainedHolds) bool { return Source{Table: r.Source, IsPattern: r.IsPattern}.includes(table) })
	if err != nil || !found {
		return err
	}
	return report.Problemf("Refusing to delete from %s: its external table was destroyed with a legal hold on %s. "+
		"Create that again, with a legal_hold block to keep the hold, or with none to lift it.", table, retained.Holds)
}
