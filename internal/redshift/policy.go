package redshift

import (
	"context"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Policy says which periods of a table to archive: those older than HotFor or, if Period is set, that one.
type Policy struct {
	Table  sqlname.Relation `json:"external_table"`
	HotFor period.Age       `json:"hot_for,omitzero"`
	Period period.Period    `json:"period,omitzero"`
	Purge  PurgeMethod      `json:"purge"`

	// Vacuum follows a purge by DELETE.
	Vacuum bool `json:"vacuum,omitempty"`

	Suspended bool `json:"suspended,omitempty"`
	archive.PurgeLimits
	// MaxPeriods leaves all but the oldest periods to later applies. Zero is no limit.
	MaxPeriods int `json:"max_periods_per_apply,omitempty"`
	// HoldLateRows leaves alone the rows that arrive in a period after its purge.
	HoldLateRows bool `json:"hold_late_rows,omitempty"`
	// DiscardVanished gives up a copy of rows that something else deleted from the hot table.
	DiscardVanished bool               `json:"discard_vanished_rows,omitempty"`
	AcceptRisks     []redshiftsql.Risk `json:"accept_risks,omitempty"`
	// KeepBoth takes late rows that may be versions of archived rows for new ones.
	KeepBoth bool `json:"keep_both,omitempty"`
	// Where leaves hot the rows that do not match it.
	Where     condition.Condition `json:"where,omitzero"`
	Reference trail.Reference     `json:"reference,omitempty"`
}

func (p Policy) Key() store.Key {
	if p.Period.IsZero() {
		return store.Key{Kind: store.KindPolicy, Name: p.Table.String()}
	}
	return store.Key{Kind: store.KindPolicy, Name: p.Table.String() + "/" + p.Period.String()}
}

// Cutoff gives the first period that stays hot at an instant.
func (p Policy) Cutoff(t Table, now time.Time) (period.Period, error) {
	calendar, err := t.Calendar()
	if err != nil {
		return period.Period{}, err
	}
	cutoff := calendar.Cutoff(now, p.HotFor)
	switch {
	case p.Purge == PurgeDropTable && !t.Source.IsPattern:
		return period.Period{}, report.InputErrorf(ArgPurge, `drop_table needs a table for each period, and %s is one table: use "delete" or "rebuild", or give its source block a table_pattern`, t.Source)
	case p.KeepBoth && len(t.Source.Key) > 0:
		return period.Period{}, report.InputErrorf(ArgLateRows, "%s has a key, which keeps only the newest version of a row: remove late_rows or key", t.Source)
	case p.Period.IsZero():
		return cutoff, nil
	case p.Period.Grain() != calendar.Grain:
		_, err := period.ParseAs(calendar.Grain, p.Period.String())
		return period.Period{}, &report.InputError{Argument: ArgPeriod, Err: err}
	case !p.Period.Before(cutoff):
		return period.Period{}, report.InputErrorf(ArgPeriod, "%s has not ended, so it can still gain rows: archive it after %s", p.Period, calendar.End(p.Period).Format(time.RFC3339))
	}
	return p.Period.Next(), nil
}

// policyScope is how much of a policy's work one plan or apply may do.
type policyScope struct {
	// before is the first period that stays hot.
	before period.Period
	// step is runner.Copy or runner.Purge for a run that does only that, and otherwise runner.Archive.
	step runner.Step
	// isPreview is set for a plan, which comes before the external table is brought up to date.
	isPreview bool
	// planned stand in, during a plan, for the schemas that the warehouse has.
	planned []external.Schema
	// postponed are the periods that had to stay hot before this apply removed any rows.
	postponed []period.Period
}

// FindPolicy reads the policy declared for a table or, unless it is zero, for one period of it.
func (e *Engine) FindPolicy(ctx context.Context, table sqlname.Relation, only period.Period) (Policy, error) {
	return store.Declared(ctx, e.store, Policy{Table: table, Period: only})
}

// InspectPolicy finds the work that is due before a cutoff. It counts hot rows and reads no archived data.
func (e *Engine) InspectPolicy(ctx context.Context, t Table, p Policy, before period.Period, planned ...external.Schema) (report.Report, error) {
	return e.inspectPolicy(ctx, t, p, policyScope{before: before, step: runner.Archive, planned: planned})
}

func (e *Engine) inspectPolicy(ctx context.Context, t Table, p Policy, scope policyScope) (report.Report, error) {
	findings, err := e.store.InspectDeclaration(ctx, p)
	if err != nil {
		return findings, err
	}
	if p.Suspended {
		return findings, nil
	}
	isChanged := len(findings.Pending) > 0
	m, err := e.openFamily(ctx, t, p)
	if err != nil {
		return findings.WithProblem(err)
	}
	m.root().describeRedeclaring(&findings)
	scope.isPreview = true
	plan, err := m.plan(ctx, p, scope)
	if err != nil {
		return findings.WithProblem(err)
	}
	m.root().prefetchChecks(ctx, plan.each[0])
	findings, err = m.root().describePolicy(ctx, findings, plan.each[0], isChanged)
	if err != nil || len(m) == 1 {
		return findings, err
	}
	plan.describe(&findings, t.Source)
	for i, child := range m[1:] {
		own, err := child.describePolicy(ctx, report.Report{}, plan.each[i+1], isChanged)
		if err != nil {
			return findings, asFamilyError(err, t, child.table)
		}
		addOfChild(&findings, child.table.Source, own)
	}
	if len(findings.Problems) > 0 {
		return findings, nil
	}
	return findings.WithProblem(plan.checkSize())
}

// describePolicy adds one table's work to the findings.
func (a *tableArchive) describePolicy(ctx context.Context, findings report.Report, plan policyPlan, isChanged bool) (report.Report, error) {
	t := a.table
	p := plan.policy
	plan.describe(&findings)
	plan.describeLateRows(&findings, *t.Source)
	plan.describeWhere(&findings, *t.Source)
	if isChanged {
		if err := a.previewExpiry(ctx, &findings, plan); err != nil {
			return findings, err
		}
	}
	findings.Warnings = append(findings.Warnings, a.suggestKey(p)...)
	findings.Preview = append(findings.Preview, a.previewFullScans(plan)...)
	if t.Lock.IsIrreversible() && len(plan.toCopy) > 0 {
		findings.Preview = append(findings.Preview, t.Lock.Notice())
	}
	if dropped := a.tablesOf(plan.toDrop()); len(dropped) > 0 {
		findings.AddPending("drop table %s", report.Brief(dropped))
		findings.Preview = append(findings.Preview, report.Notice{
			Summary: "will DROP " + report.Brief(dropped),
			Detail:  "A table is dropped only if it is empty once its rows are archived. Its grants go with it, and it leaves the union view at the same instant.",
			Impact:  report.Loss,
		})
	}
	if len(plan.toPurge()) > 0 {
		findings.Preview = append(findings.Preview, t.Source.Excluded.Notices(t.Source.String())...)
	}
	if p.Purge == PurgeRebuild && len(plan.toPurge()) > 0 {
		findings.Preview = append(findings.Preview, report.Notice{
			Summary: "will REBUILD " + report.Brief(a.tablesOf(plan.toPurge())),
			Detail:  "The rows that stay are copied into a new table, once for all the periods. It needs room beside the old one. Readers and writers wait meanwhile.",
			Impact:  report.Transfer,
		})
	}
	downstream, err := a.previewDownstream(ctx, a.tablesOf(plan.toPurge()))
	if err != nil {
		return findings, err
	}
	orphans, err := a.previewOrphans(ctx, plan)
	if err != nil {
		return findings, err
	}
	findings.Preview = slices.Concat(findings.Preview, downstream, orphans)
	return findings.WithProblem(a.checkMayArchive(ctx, plan))
}

// ApplyPolicy archives what is due before a cutoff, and never passes it.
func (e *Engine) ApplyPolicy(ctx context.Context, t Table, p Policy, before period.Period) error {
	return e.applyPolicy(ctx, t, p, policyScope{before: before, step: runner.Archive})
}

func (e *Engine) applyPolicy(ctx context.Context, t Table, p Policy, scope policyScope) error {
	ctx = trail.WithReference(ctx, p.Reference)
	due, err := p.Cutoff(t, e.Now())
	if err != nil {
		return err
	}
	if due.Before(scope.before) {
		return report.NotYetDue(scope.before, due)
	}
	release, err := e.takeFamilyTurns(ctx, t)
	if err != nil {
		return err
	}
	defer release()
	if p.Suspended {
		if err := e.store.Declare(ctx, p); err != nil {
			return err
		}
		return e.outlastPurge(ctx, t)
	}
	return e.store.DeclareWith(ctx, p, func() error { return e.archiveDue(ctx, t, p, scope) })
}

func (e *Engine) archiveDue(ctx context.Context, t Table, p Policy, scope policyScope) error {
	m, err := e.openFamily(ctx, t, p)
	if err != nil {
		return err
	}
	p.DiscardVanished = p.DiscardVanished && !e.adopted.Load()
	if p.DiscardVanished {
		for _, member := range m {
			if err := member.heedDeclaredHolds(ctx); err != nil {
				return err
			}
		}
	}
	scope.postponed = e.postponedPeriods(t.Name)
	return m.archiveDue(ctx, p, scope)
}

// DropPolicy stops the archiving. What is archived stays so.
func (e *Engine) DropPolicy(ctx context.Context, p Policy) error {
	t, err := store.DeclaredOrZero(ctx, e.store, Table{Name: p.Table})
	if err != nil {
		return err
	}
	if err := e.store.Withdraw(ctx, p); err != nil {
		return err
	}
	return e.outlastPurge(ctx, t)
}

// outlastPurge waits for a run's purge that began under the old declaration, so that no row goes once a policy is seen to have stopped.
func (e *Engine) outlastPurge(ctx context.Context, t Table) error {
	if t.Source == nil {
		return nil
	}
	return e.store.AwaitChanges(ctx, t.Source.Table)
}

// checkMayArchive refuses a plan whose purge is not safe, or whose copies would have new readers.
func (a *tableArchive) checkMayArchive(ctx context.Context, plan policyPlan) error {
	a = a.forCheck()
	a.prefetchChecks(ctx, plan)
	if err := a.checkMayPurge(ctx, plan); err != nil || len(plan.toCopy) == 0 {
		return err
	}
	// checkMayPurge has looked at the other tables.
	onlyCopied := lists.Without(a.tablesOf(plan.toCopy), a.tablesOf(plan.toPurge()))
	if err := a.checkUnprotected(ctx, "copy", plan.policy.AcceptRisks, onlyCopied); err != nil {
		return err
	}
	return a.engine.checkAllReaders(ctx, a.table, a.hotNames(), plan.scope.planned)
}

// checkMayPurge refuses work that passes the policy's limit, has a risk that is not accepted, or whose proof could not be trusted.
func (a *tableArchive) checkMayPurge(ctx context.Context, plan policyPlan) error {
	for _, table := range a.tablesOf(ledger.PeriodsOf(plan.toStrand)) {
		if err := rewrite.CheckNoPendingAppend(ctx, a.warehouse, table); err != nil {
			return err
		}
	}
	// A period table may only look empty, to a user from whom row-level security hides its rows.
	emptied := slices.Concat(plan.toPurge(), plan.toDrop())
	slices.SortFunc(emptied, period.Period.Compare)
	if len(emptied) == 0 {
		return nil
	}
	if err := plan.policy.checkPurgeSize(plan.rowsIn(plan.toPurge())); err != nil {
		return err
	}
	if err := a.checkUnprotected(ctx, "purge", plan.policy.AcceptRisks, append(a.tablesOf(emptied), a.source.Ancestors()...)); err != nil {
		return err
	}
	if err := a.checkMethodFits(ctx, plan); err != nil {
		return err
	}
	if err := a.checkNoOrphans(ctx, plan.policy.AcceptRisks, a.tablesOf(plan.toPurge())); err != nil {
		return err
	}
	return a.checkDownstream(ctx, plan.policy.AcceptRisks, a.tablesOf(plan.toPurge()))
}

func (p Policy) checkPurgeSize(rows int64) error {
	return p.CheckPurgeSize(rows, "spread the work with max_periods_per_apply")
}
