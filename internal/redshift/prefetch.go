package redshift

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
)

// These functions only read ahead, in fewer calls. A result serves only the very same query, so a wrong guess costs a call
// and changes no answer. They leave errors to the code that needs the result.
//
// None reads a hot table. A transaction that read several would hold a lock on one while it waits for another, and could deadlock a loader.

// forCheck gives an engine for one check, which reads nothing twice. Call no Apply or Drop on it.
func (e *Engine) forCheck() *Engine {
	checking := e.withStore(e.store)
	checking.warehouse = e.warehouse.ForCheck()
	return checking
}

func (a *tableArchive) forCheck() *tableArchive {
	checking := *a
	checking.engine = a.engine.forCheck()
	checking.warehouse = checking.engine.warehouse
	checking.external = checking.engine.External()
	return &checking
}

// InspectSchema is that of External. A schema comes first in a plan, so it also reads what the tables will need.
func (e *Engine) InspectSchema(ctx context.Context, s external.Schema) (report.Report, error) {
	if sources, _ := e.declaredSources(ctx); len(sources) > 0 {
		ledgers := e.store.SelectEach(sources[:min(len(sources), ledgersPerRead)])
		reads := warehouse.Reads{Others: []redshiftsql.Statement{redshiftsql.SelectExternalSchema(s.Name), ledgers}}
		bounded, cancel := context.WithTimeout(ctx, peersReadTime)
		defer cancel()
		e.warehouse.Prefetch(bounded, e.warehouse.OverviewReads(ctx).With(reads))
	}
	return e.External().InspectSchema(ctx, s)
}

// prefetchNewView reads for a view that is not declared, and so as a rule does not exist.
func (e *Engine) prefetchNewView(ctx context.Context, v View) {
	if had, err := store.DeclaredOrZero(ctx, e.store, createdView{View: v}); err != nil || had.Name == v.Name {
		return
	}
	e.warehouse.Prefetch(ctx, warehouse.Reads{
		Empty:  []redshiftsql.Statement{redshiftsql.RelationLookup.Of(v.Name), redshiftsql.SelectSchemaReaders(v.Name.Schema), redshiftsql.SelectDatabaseReaders},
		Others: []redshiftsql.Statement{redshiftsql.SelectSchemaOwner(v.Name.Schema)},
	})
}

// prefetchChecks reads for checkMayArchive.
func (a *tableArchive) prefetchChecks(ctx context.Context, plan policyPlan) {
	var reads warehouse.Reads
	if len(plan.toCopy) > 0 {
		reads = a.external.AudienceReads(ctx, a.table.Name.Schema, plan.scope.planned)
	}
	if len(plan.toPurge()) > 0 && len(a.periodTables) == 0 {
		// Materialized views are found among the views over the table.
		risks := lists.Without(redshiftsql.Risks, append(slices.Clone(plan.policy.AcceptRisks), redshiftsql.MaterializedViews))
		reads = reads.With(warehouse.Reads{
			Empty: lists.Map(risks, func(r redshiftsql.Risk) redshiftsql.Statement {
				return a.warehouse.LookupQuery(ctx, r.Lookup(), a.source.Table)
			}),
			Others: []redshiftsql.Statement{redshiftsql.SelectSuperuser, redshiftsql.SelectViewsOver(a.source.Table)},
		})
	}
	a.warehouse.Prefetch(ctx, reads)
}
