package rewrite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// GuardNoPendingAppend fails while a table is between a TRUNCATE and its APPEND, when it only looks empty.
func GuardNoPendingAppend(table sqlname.Relation) redshiftsql.Statement {
	return redshiftsql.GuardNoTable(stagingFor(table, forAppend))
}

// PendingAppendError explains the failure of GuardNoPendingAppend.
func PendingAppendError(table sqlname.Relation) error {
	return report.Problemf("The rows of %s are in %s, from where its retention_compaction or retention_snapshot_load has yet to move them back. Apply that resource, and then this one again.",
		table, stagingFor(table, forAppend))
}

// CheckNoPendingAppend is GuardNoPendingAppend outside a transaction.
func CheckNoPendingAppend(ctx context.Context, client *warehouse.Client, table sqlname.Relation) error {
	_, err := client.FindRelation(ctx, stagingFor(table, forAppend))
	if errors.Is(err, warehouse.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return PendingAppendError(table)
}

// CheckNoPendingAppends is CheckNoPendingAppend, in one statement, for the tables of a pattern. There must be at least one.
func CheckNoPendingAppends(ctx context.Context, client *warehouse.Client, tables []sqlname.Relation) error {
	byStaging := map[string]sqlname.Relation{}
	prefix := []rune(stagingFor(tables[0], forAppend).Name)
	for _, table := range tables {
		name := string(stagingFor(table, forAppend).Name)
		byStaging[name] = table
		for !strings.HasPrefix(name, string(prefix)) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	rows, err := client.Query(ctx, redshiftsql.SelectTablesNamed(relation(tables[0].Schema, string(prefix))))
	if err != nil {
		return fmt.Errorf("listing the staging tables of %s: %w", tables[0], err)
	}
	for _, row := range rows {
		if table, isPending := byStaging[row[0]]; isPending {
			return PendingAppendError(table)
		}
	}
	return nil
}
