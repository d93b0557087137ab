package redshift

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// CheckAudience refuses the readers of a declared table who cannot read its source.
func (e *Engine) CheckAudience(ctx context.Context, table sqlname.Relation, audience external.Audience) error {
	t, err := store.Declared(ctx, e.store, Table{Name: table})
	if err != nil || t.Source == nil {
		return err
	}
	hot, err := e.findHotTables(ctx, *t.Source)
	if err != nil {
		return err
	}
	return e.checkAudiences(ctx, *t.Source, hot, []external.Audience{audience})
}

// findHotTables gives none for a source that does not exist.
func (e *Engine) findHotTables(ctx context.Context, s Source) ([]sqlname.Relation, error) {
	if s.IsPattern {
		tables, err := e.warehouse.FindPeriodTables(ctx, s.pattern())
		return lists.Map(tables, func(t warehouse.Table) sqlname.Relation { return t.Name }), err
	}
	table, err := e.warehouse.FindTable(ctx, s.Table)
	if errors.Is(err, warehouse.ErrNotFound) {
		return nil, nil
	}
	return []sqlname.Relation{table.Name}, err
}

// hotNames gives none for a source that does not exist.
func (a *tableArchive) hotNames() []sqlname.Relation {
	if len(a.source.Columns) == 0 {
		return nil
	}
	return lists.Map(a.hotTables(), func(s redshiftsql.Source) sqlname.Relation { return s.Table })
}

// checkAudiences refuses those who can read an archive through an external schema, and cannot read its source.
func (e *Engine) checkAudiences(ctx context.Context, source Source, hot []sqlname.Relation, audiences []external.Audience) error {
	var problems []string
	for _, audience := range audiences {
		outsiders, err := e.warehouse.FindOutsiders(ctx, audience.Accepted.Unaccepted(source.Table, audience.Readers), hot)
		if err != nil {
			return err
		}
		if len(outsiders.Readers) > 0 {
			problems = append(problems, fmt.Sprintf("%s A schema opens every table of its Glue database, so give each audience a retention_archive_schema and a glue_database of its own. "+
				"To allow it, give the retention_archive_schema %s this line: %s",
				refuseReaders("schema "+audience.Schema.String(), source.String(), outsiders), audience.Schema, audience.Accepted.LineWith(source.Table, outsiders.Readers)))
		}
	}
	return report.AsProblem(problems)
}

func refuseReaders(through, table string, outsiders warehouse.Outsiders) string {
	return fmt.Sprintf("Refusing to let %s read the rows of %s through %s. They cannot read all of that table, because %s.",
		report.Brief(outsiders.Readers), table, through, outsiders.Reason)
}

// checkAllReaders comes before rows become readable in the archive's schema, and so also looks at grants made by other means.
func (e *Engine) checkAllReaders(ctx context.Context, t Table, hot []sqlname.Relation, planned []external.Schema) error {
	e = e.forCheck()
	e.warehouse.Prefetch(ctx, e.External().AudienceReads(ctx, t.Name.Schema, planned))
	audiences, err := e.External().Audiences(ctx, t.Name.Schema, planned)
	if err != nil {
		return err
	}
	return e.checkAudiences(ctx, *t.Source, hot, audiences)
}

// checkDeclaredReaders finds those who have lost the source and kept its archive. A source that is gone takes access from no one.
func (e *Engine) checkDeclaredReaders(ctx context.Context, t Table, hot []sqlname.Relation, planned []external.Schema) error {
	if len(hot) == 0 {
		return nil
	}
	audiences, err := e.External().DeclaredAudiences(ctx, t.Name.Schema, planned)
	if err != nil {
		return err
	}
	return e.checkAudiences(ctx, *t.Source, hot, audiences)
}

// isNewInSchema reports whether the schema's readers have yet to be given this archive.
func (e *Engine) isNewInSchema(ctx context.Context, t Table) (bool, error) {
	had, err := store.DeclaredOrZero(ctx, e.store, t)
	return had.Source == nil || had.Location != t.Location, err
}

// inspectReaders makes the check that ApplyTable will.
func (e *Engine) inspectReaders(ctx context.Context, t Table, planned []external.Schema) error {
	isNew, err := e.isNewInSchema(ctx, t)
	if err != nil {
		return err
	}
	hot, err := e.findHotTables(ctx, *t.Source)
	if err != nil {
		return err
	}
	if isNew {
		return e.checkAllReaders(ctx, t, hot, planned)
	}
	return e.checkDeclaredReaders(ctx, t, hot, planned)
}

// checkViewReaders refuses the readers of a view who cannot read a local table that it reads. An external one is left to its schema.
func (e *Engine) checkViewReaders(ctx context.Context, t Table, v View, s viewState, planned []Table) error {
	if s.gainsTable(v) {
		if err := e.checkViewScope(ctx, t, v, planned); err != nil {
			return err
		}
	}
	readers, err := e.readersOf(ctx, v, s)
	if err != nil || len(readers) == 0 {
		return err
	}
	sources, err := e.localSourcesOf(ctx, t, v, planned)
	if err != nil {
		return err
	}
	for _, source := range sources {
		hot, err := e.findHotTables(ctx, source)
		if err != nil {
			return err
		}
		outsiders, err := e.warehouse.FindOutsiders(ctx, v.AcceptReaders.Unaccepted(source.Table, readers), hot)
		if err != nil {
			return err
		}
		if len(outsiders.Readers) > 0 {
			return report.Problemf("%s Take the view from them or, to allow it, give the retention_union_view this line: %s",
				refuseReaders("view "+v.Name.String(), source.String(), outsiders), v.AcceptReaders.LineWith(source.Table, outsiders.Readers))
		}
	}
	return nil
}

// readersOf counts those who were granted a view by other means only when it is to read other tables than before.
func (e *Engine) readersOf(ctx context.Context, v View, s viewState) ([]redshiftsql.Grantee, error) {
	if !s.exists || !s.gainsTable(v) {
		return v.Grants, nil
	}
	holders, err := e.warehouse.Holders(ctx, redshiftsql.Select(v.Name))
	return redshiftsql.Union(v.Grants, redshiftsql.Without(holders, s.had.Grants)), err
}

func (s viewState) gainsTable(v View) bool {
	return !s.exists || s.had.Table != v.Table || len(lists.Without(v.ExtraTables, s.had.ExtraTables)) > 0
}

func (e *Engine) localSourcesOf(ctx context.Context, t Table, v View, planned []Table) (sources []Source, err error) {
	if t.Source != nil {
		sources = append(sources, *t.Source)
	}
	for _, extra := range v.ExtraTables {
		_, err := e.findPlannedTable(ctx, extra, planned)
		switch {
		case errors.Is(err, store.ErrNotDeclared):
			sources = append(sources, Source{Table: extra})
		case err != nil:
			return nil, err
		}
	}
	return sources, nil
}
