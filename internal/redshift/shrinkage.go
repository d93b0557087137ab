package redshift

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

func (e *Engine) checkNegatedSubquery(ctx context.Context, x TTL, planned []Table) error {
	if !x.Where.NegatesSubquery() {
		return nil
	}
	other, _ := x.Where.OtherTable()
	why, err := e.shrinkageOf(ctx, other, planned)
	if err != nil {
		return err
	}
	return ttl.CheckMayNegate(other, why)
}

// shrinkageOf leaves a missing table to the check of the condition, which explains it.
func (e *Engine) shrinkageOf(ctx context.Context, table sqlname.Relation, planned []Table) (archive.Shrinkage, error) {
	found, err := e.warehouse.FindTable(ctx, table)
	if err != nil && !errors.Is(err, warehouse.ErrNotFound) {
		return "", err
	}
	if err == nil && !found.IsTable {
		return archive.IsNotATable, nil
	}
	ttls, err := e.TTLs(ctx)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(ttls, func(x TTL) bool { return x.Table == table }) {
		return archive.HasTTL, nil
	}
	isPurged, err := e.isPurged(ctx, table, planned)
	if err != nil || !isPurged {
		return archive.KeepsItsRows, err
	}
	return archive.IsPurged, nil
}

// isPurged reports whether a table has lost rows to its archive, or will.
func (e *Engine) isPurged(ctx context.Context, table sqlname.Relation, planned []Table) (bool, error) {
	t, err := e.archiveOf(ctx, table, planned)
	if err != nil {
		return false, err
	}
	policy, err := e.policyOver(ctx, t)
	if err != nil {
		return false, err
	}
	// A ledger outlives its external table.
	stored, err := e.store.Load(ctx, cmp.Or(t.sourceTable(), table))
	if err != nil {
		return false, err
	}
	return policy.Purge != "" && policy.Purge != PurgeNone || len(stored.Slices(ledger.Purged, ledger.Cold)) > 0, nil
}
