package redshift

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// findDownstream leaves out the archive's own union views, which lose nothing.
func (a *tableArchive) findDownstream(ctx context.Context, tables []sqlname.Relation) (warehouse.Downstream, error) {
	views, err := store.AllDeclared[createdView](ctx, a.engine.store)
	if err != nil {
		return warehouse.Downstream{}, err
	}
	own := lists.Filter(views, func(v createdView) bool { return v.Table == a.table.Name })
	return a.warehouse.FindDownstream(ctx, tables, lists.Map(own, func(v createdView) sqlname.Relation { return v.Name }))
}

// removalHazards makes the checks that a purge and a TTL share. Each takes the words that come before accept_risks in its refusal.
type removalHazards struct {
	client *warehouse.Client
	// action and table say what is refused, as in "purge" and "public.events".
	action, table string
	accepted      []redshiftsql.Risk
}

func (a *tableArchive) purgeHazards(accepted []redshiftsql.Risk) removalHazards {
	return removalHazards{client: a.warehouse, action: "purge", table: a.table.Source.String(), accepted: accepted}
}

func (h removalHazards) refuse(reason string, risks ...redshiftsql.Risk) report.Problem {
	return report.Problemf("Refusing to %s %s: %s, set accept_risks = %s.", h.action, h.table, reason, report.List(slices.Concat(h.accepted, risks)))
}

const losesHistory = `would lose its history. Set purge = "none" or, if recent rows are enough there`

// checkDownstream refuses a purge that would take history from a datashare or a materialized view.
func (a *tableArchive) checkDownstream(ctx context.Context, accepted []redshiftsql.Risk, tables []sqlname.Relation) error {
	if len(tables) == 0 {
		return nil
	}
	found, err := a.findDownstream(ctx, tables)
	if err != nil {
		return err
	}
	return a.purgeHazards(accepted).checkDownstream(ctx, found, losesHistory)
}

func (h removalHazards) checkDownstream(ctx context.Context, found warehouse.Downstream, loss string) error {
	if losers, risks := describeLosers(found, h.accepted); len(losers) > 0 {
		return h.refuse(report.Brief(losers)+" "+loss, risks...)
	}
	if slices.Contains(h.accepted, redshiftsql.Datashares) {
		return nil
	}
	sees, err := h.client.SeesAllDatashares(ctx)
	if err != nil || sees {
		return err
	}
	return h.refuse("this user cannot see whether it is in a datashare, whose consumers would lose its history. "+
		"Grant it the role sys:monitor or, if you know that no datashare needs those rows", redshiftsql.Datashares)
}

func (h removalHazards) checkNoOrphans(findKeys func() ([]foreignKey, error), remedy string) error {
	if slices.Contains(h.accepted, redshiftsql.ForeignKeys) {
		return nil
	}
	keys, err := findKeys()
	if err != nil || len(keys) == 0 {
		return err
	}
	return h.refuse(report.Brief(keys)+" refers to it, so rows there would lose their parents. "+remedy, redshiftsql.ForeignKeys)
}

// describeLosers names the datashares and materialized views whose risk is not accepted, and those risks.
func describeLosers(found warehouse.Downstream, accepted []redshiftsql.Risk) (losers []string, risks []redshiftsql.Risk) {
	if len(found.Datashares) > 0 && !slices.Contains(accepted, redshiftsql.Datashares) {
		losers = append(losers, "datashare "+report.Brief(found.Datashares))
		risks = append(risks, redshiftsql.Datashares)
	}
	if len(found.MaterializedViews) > 0 && !slices.Contains(accepted, redshiftsql.MaterializedViews) {
		losers = append(losers, "materialized view "+report.Brief(found.MaterializedViews))
		risks = append(risks, redshiftsql.MaterializedViews)
	}
	return losers, risks
}

// previewDownstream names all that an allowed purge takes rows from.
func (a *tableArchive) previewDownstream(ctx context.Context, tables []sqlname.Relation) ([]report.Notice, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	found, err := a.findDownstream(ctx, tables)
	if err != nil {
		return nil, err
	}
	notices := archive.ViewsNotice(a.table.Source.String(), lists.Map(found.Views, sqlname.Relation.String))
	if losers, _ := describeLosers(found, nil); len(losers) > 0 {
		notices = append(notices, report.Notice{
			Summary: "the readers of " + report.Brief(losers) + " will lose history",
			Detail:  fmt.Sprintf("They read %s itself and not the union view, so purged rows leave their results.", a.table.Source),
			Impact:  report.SideEffect,
		})
	}
	return notices, nil
}
