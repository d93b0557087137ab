package redshift

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// foreignKey is one that another table declares. Redshift enforces none, but its planner trusts them, so orphans give wrong results.
type foreignKey struct {
	table   sqlname.Relation
	name    sqlname.Identifier
	columns []sqlname.Identifier
}

func (k foreignKey) String() string { return fmt.Sprintf("foreign key %s of %s", k.name, k.table) }

func findForeignKeys(ctx context.Context, client *warehouse.Client, table sqlname.Relation) ([]foreignKey, error) {
	rows, err := client.LookUp(ctx, redshiftsql.ForeignKeys.Lookup(), table)
	if err != nil {
		return nil, fmt.Errorf("listing the foreign keys to %s: %w", table, err)
	}
	return lists.Map(rows, func(row warehouse.Row) foreignKey {
		return foreignKey{
			table: sqlname.Relation{Schema: sqlname.Identifier(row[0]).Folded(), Name: sqlname.Identifier(row[1]).Folded()},
			name:  sqlname.Identifier(row[2]), columns: redshiftsql.ParseForeignKey(row[3]),
		}
	}), nil
}

// findOrphaningKeys lists the foreign keys to these tables, except those along which a child leaves with its parent.
func (a *tableArchive) findOrphaningKeys(ctx context.Context, tables []sqlname.Relation) ([]foreignKey, error) {
	related, err := a.engine.relativesOf(ctx, a.table)
	if err != nil {
		return nil, err
	}
	var keys []foreignKey
	for _, table := range tables {
		found, err := findForeignKeys(ctx, a.warehouse, table)
		if err != nil {
			return nil, err
		}
		for _, key := range found {
			link := related.links[key.table]
			if link.Parent != a.table.Source.Table || len(lists.Without(link.Columns(), key.columns)) > 0 {
				keys = append(keys, key)
			}
		}
	}
	return keys, nil
}

func (a *tableArchive) checkNoOrphans(ctx context.Context, accepted []redshiftsql.Risk, tables []sqlname.Relation) error {
	keys := func() ([]foreignKey, error) { return a.findOrphaningKeys(ctx, tables) }
	return a.purgeHazards(accepted).checkNoOrphans(keys, fmt.Sprintf("Give that table an external table with time_from { table = %q }, "+
		"joined on the key's columns, and its rows leave with these. Or, if they may stay without them", a.table.Source.String()))
}

// previewOrphans names the keys that an accepted risk lets a purge break.
func (a *tableArchive) previewOrphans(ctx context.Context, plan policyPlan) ([]report.Notice, error) {
	if !slices.Contains(plan.policy.AcceptRisks, redshiftsql.ForeignKeys) {
		return nil, nil
	}
	keys, err := a.findOrphaningKeys(ctx, a.tablesOf(plan.toPurge()))
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	return []report.Notice{{
		Summary: "may leave orphans behind " + report.Brief(keys),
		Detail:  "Redshift trusts a declared key when it plans a query, so orphans can make a join give wrong results. Drop the key, or archive that table with time_from.",
		Impact:  report.SideEffect,
	}}, nil
}
