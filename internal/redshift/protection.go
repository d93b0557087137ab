package redshift

import (
	"context"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// checkUnprotected refuses to act on a table of which this user may see only a part.
func (a *tableArchive) checkUnprotected(ctx context.Context, action string, accepted []redshiftsql.Risk, tables []sqlname.Relation) error {
	return checkUnprotected(ctx, a.warehouse, action, a.table.Source.String(), accepted, tables)
}

// checkUnprotected takes the name by which a refusal calls the tables together.
func checkUnprotected(ctx context.Context, client *warehouse.Client, action, name string, accepted []redshiftsql.Risk, tables []sqlname.Relation) error {
	unaccepted := lists.Without(redshiftsql.Protections, accepted)
	if len(unaccepted) == 0 || len(tables) == 0 {
		return nil
	}
	sees, err := client.MayJudgePolicies(ctx)
	if err != nil {
		return err
	}
	if !sees {
		return report.Problemf("Refusing to %s %s: this user cannot see whether masking or row-level security applies, and either would let a damaged copy pass every check. "+
			"Grant it the roles sys:secadmin and sys:monitor or, if you know that neither applies, set accept_risks = %s.", action, name, report.List(slices.Concat(accepted, unaccepted)))
	}
	for _, table := range tables {
		for _, protection := range unaccepted {
			rows, err := client.LookUp(ctx, protection.Lookup(), table)
			if err != nil {
				return err
			}
			if len(rows) > 0 {
				return refuseProtected(action, table.String(), protection, accepted)
			}
		}
	}
	return nil
}

// guardRisks gives the guards that repeat the checks inside a purge, and a function that explains the failure of one of them.
func (p Policy) guardRisks(tables ...sqlname.Relation) ([]redshiftsql.Statement, func(failed redshiftsql.Statement) error) {
	accepted := p.AcceptRisks
	// A foreign key that is declared this late costs no row its safety.
	risks := lists.Without(redshiftsql.Risks, append(slices.Clone(accepted), redshiftsql.ForeignKeys))
	guards := lists.Map(risks, func(r redshiftsql.Risk) redshiftsql.Statement { return r.GuardAbsent(tables...) })
	// A rebuild is a superuser's, who sees every datashare itself.
	if slices.Contains(risks, redshiftsql.Datashares) && p.Purge != PurgeRebuild {
		risks = append(risks, redshiftsql.Datashares)
		guards = append(guards, redshiftsql.GuardNoDatashareRole(tables...))
	}
	return guards, func(failed redshiftsql.Statement) error {
		i := slices.Index(guards, failed)
		if i < 0 {
			return nil
		}
		table := strings.Join(lists.Map(tables, sqlname.Relation.String), " or ")
		purge := removalHazards{action: "purge", table: table, accepted: accepted}
		switch risk := risks[i]; risk {
		case redshiftsql.Datashares:
			return purge.refuse("a new datashare "+losesHistory, risk)
		case redshiftsql.MaterializedViews:
			return purge.refuse("a new materialized view "+losesHistory, risk)
		default:
			return refuseProtected("purge", table, risk, accepted)
		}
	}
}

func refuseProtected(action, table string, protection redshiftsql.Risk, accepted []redshiftsql.Risk) report.Problem {
	return report.Problemf("Refusing to %[3]s %[1]s: it has %[2]s, so this user may read less than the table holds, and the archive would not be protected. "+
		"Detach the policy or, if this user reads every row unmasked and the files may hold them so, add %[2]q to accept_risks: accept_risks = %[4]s.",
		table, protection, action, report.List(append(slices.Clone(accepted), protection)))
}
