package redshift

import (
	"context"
	"slices"
	"sync"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// These functions only read ahead, in fewer calls. A result serves only the very same query, so a wrong guess costs a call
// and changes no answer. They leave errors to the code that needs the result.

const surveysPerRead = 25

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

// At gives an engine for a plan whose cutoffs are those of an instant.
func (e *Engine) At(now time.Time) *Engine {
	planning := e.withStore(e.store)
	planning.plannedAt = now
	return planning
}

// surveyGroups deals the tables of a plan into groups, each of which is counted by one statement.
type surveyGroups struct {
	mu      sync.Mutex
	byTable map[sqlname.Relation]*surveyGroup
}

type surveyGroup struct {
	tables []Table
	once   sync.Once
}

// of gives a table's group. A new one takes in other tables that have none yet.
func (g *surveyGroups) of(t Table, others []Table) *surveyGroup {
	g.mu.Lock()
	defer g.mu.Unlock()
	if group := g.byTable[t.Name]; group != nil {
		return group
	}
	group := &surveyGroup{}
	for _, member := range append([]Table{t}, others...) {
		if member.Source != nil && g.byTable[member.Name] == nil && len(group.tables) < surveysPerRead {
			group.tables = append(group.tables, member)
			g.byTable[member.Name] = group
		}
	}
	return group
}

// prefetchSurveys counts a table's due rows together with those of the plan's other tables. It scans no table that the plan lacks,
// and does nothing in an apply.
func (e *Engine) prefetchSurveys(ctx context.Context, t Table) {
	if e.cache == nil || e.plannedTables == nil || e.plannedAt.IsZero() {
		return
	}
	type key struct{}
	groups, _ := memo.Share(ctx, e.cache, key{}, func(context.Context) (*surveyGroups, error) {
		return &surveyGroups{byTable: map[sqlname.Relation]*surveyGroup{}}, nil
	})
	group := groups.of(t, e.plannedTables())
	group.once.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, peersReadTime)
		defer cancel()
		var surveys []redshiftsql.Statement
		for _, member := range group.tables {
			if survey := e.likelySurvey(ctx, member); survey != "" {
				surveys = append(surveys, survey)
			}
		}
		e.warehouse.PrefetchSurveys(ctx, surveys)
	})
}

// likelySurvey gives the count that a table's declared policy calls for. It is empty unless that reads the table alone.
func (e *Engine) likelySurvey(ctx context.Context, t Table) redshiftsql.Statement {
	p, err := e.FindPolicy(ctx, t.Name, period.Period{})
	if err != nil || p.Suspended || t.Source == nil || t.Source.IsPattern || !t.Source.TimeFrom.IsZero() {
		return ""
	}
	before, err := p.Cutoff(t, e.plannedAt)
	if err != nil {
		return ""
	}
	a, err := e.openWithSource(ctx, t)
	if err != nil || a.undatable != nil {
		return ""
	}
	return a.source.Survey(a.pastPurged(before))
}
