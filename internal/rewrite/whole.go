package rewrite

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/warehouse"
)

// GuardWhole fails while a table is between a TRUNCATE and its APPEND, when it only looks empty.
func GuardWhole(table redshiftsql.Relation) redshiftsql.Statement {
	return redshiftsql.GuardNoTable(stagingFor(table, forAppend))
}

// NotWhole explains the failure of GuardWhole.
func NotWhole(table redshiftsql.Relation) error {
	return finding.Problemf("The rows of %s are in %s, from where its retention_compaction or retention_snapshot_load has yet to move them back. Apply that resource, and then this one again.",
		table, stagingFor(table, forAppend))
}

// CheckWhole is GuardWhole outside a transaction.
func CheckWhole(ctx context.Context, client *warehouse.Client, table redshiftsql.Relation) error {
	switch _, err := client.FindRelation(ctx, stagingFor(table, forAppend)); {
	case err == nil:
		return NotWhole(table)
	case errors.Is(err, warehouse.ErrNotFound):
		return nil
	default:
		return err
	}
}
