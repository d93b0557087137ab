package redshift

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// relatives has the tables that time_from links to one archived table.
type relatives struct {
	links family.Links
	chain family.Chain
	// ancestors are the tables on its chain that have an archive, nearest first.
	ancestors []Table
	// descendants take their time through it. Each comes after its parent.
	descendants []Table
}

// Seeing gives an engine for which the tables of a plan stand in for those that are declared.
func (e *Engine) Seeing(planned func() []Table) *Engine {
	seeing := e.withStore(e.store)
	seeing.plannedTables = planned
	return seeing
}

// relativesOf calls nothing once the declarations are read.
func (e *Engine) relativesOf(ctx context.Context, t Table) (relatives, error) {
	tables, err := e.Archives(ctx)
	if err != nil {
		return relatives{}, err
	}
	if e.plannedTables != nil {
		tables = append(tables, e.plannedTables()...)
	}
	latest := map[sqlname.Relation]Table{}
	for _, table := range append(tables, t) {
		latest[table.Name] = table
	}
	related := relatives{links: family.Links{}}
	bySource := map[sqlname.Relation]Table{}
	for _, table := range latest {
		if table.Source != nil && (table.Name == t.Name || table.Source.Table != t.Source.Table) {
			related.links[table.Source.Table] = table.Source.TimeFrom
			bySource[table.Source.Table] = table
		}
	}
	related.chain, err = related.links.Chain(t.Source.Table)
	if err != nil {
		return relatives{}, &report.InputError{Argument: ArgTimeFrom, Err: err}
	}
	for _, parent := range related.chain.Parents() {
		if table, isArchived := bySource[parent]; isArchived {
			related.ancestors = append(related.ancestors, table)
		}
	}
	related.descendants = lists.Map(related.links.Members(t.Source.Table)[1:], func(source sqlname.Relation) Table { return bySource[source] })
	return related, nil
}

// linksOf lets a later table stand in for an earlier one with the same source.
func linksOf(tables []Table) family.Links {
	links := family.Links{}
	for _, t := range tables {
		if t.Source != nil {
			links[t.Source.Table] = t.Source.TimeFrom
		}
	}
	return links
}

// checkSameCalendar refuses a table whose rows could fall in another period than their parents.
func (r relatives) checkSameCalendar(t Table) error {
	if len(r.ancestors) == 0 {
		return nil
	}
	own := t.Source
	parent := r.ancestors[0].Source
	for _, setting := range []struct {
		argument     report.Argument
		own, parents string
	}{
		{ArgTimeColumn, string(own.TimeColumn), string(parent.TimeColumn)},
		{ArgTimeFormat, string(own.TimeFormat), string(parent.TimeFormat)},
		{ArgGrain, string(own.Grain), string(parent.Grain)},
		{ArgTimeZone, own.Zone, parent.Zone},
	} {
		if setting.own != setting.parents {
			return report.InputErrorf(setting.argument, "%s takes its time from %s, so the two must have the same periods: in the external table of %[1]s, set %[3]s to %[4]q",
				own, parent, setting.argument, setting.parents)
		}
	}
	return nil
}

// checkNoChildIsMissed refuses a table whose children name it in a way that does not make them a family.
func (r relatives) checkNoChildIsMissed(t Table) error {
	for child, link := range r.links {
		_, isAnothers := r.links[link.Parent]
		switch {
		case link.IsZero():
		case t.Source.IsPattern && t.Source.includes(link.Parent):
			return report.InputErrorf(ArgExternalTable, "%s takes its time from %s, and the tables of a table_pattern cannot have children: remove that time_from, or give %[2]s an external table of its own", child, link.Parent)
		case link.Parent == t.Source.Previous && !isAnothers:
			return report.InputErrorf(ArgExternalTable, "%s takes its time from %s, which is now %s: give the new name in its time_from", child, link.Parent, t.Source)
		}
	}
	return nil
}

// lineage names a table's external table, then those of its ancestors.
func (r relatives) lineage(t Table) []sqlname.Relation {
	return append([]sqlname.Relation{t.Name}, namesOf(r.ancestors)...)
}

func namesOf(tables []Table) []sqlname.Relation {
	return lists.Map(tables, func(t Table) sqlname.Relation { return t.Name })
}

// policyOver finds the declared policy that selects a table's rows: its own, or an ancestor's. It is zero if there is none.
func (e *Engine) policyOver(ctx context.Context, t Table) (Policy, error) {
	own, err := store.DeclaredOrZero(ctx, e.store, Policy{Table: t.Name})
	if err != nil || own.Purge != "" || t.Source == nil || t.Source.TimeFrom.IsZero() {
		return own, err
	}
	related, err := e.relativesOf(ctx, t)
	if err != nil {
		return Policy{}, err
	}
	for _, ancestor := range related.ancestors {
		policy, err := store.DeclaredOrZero(ctx, e.store, Policy{Table: ancestor.Name})
		if err != nil || policy.Purge != "" {
			return policy, err
		}
	}
	return Policy{}, nil
}

// restoresOver keeps the restores that load a table's slices: its own, and those that put an ancestor's rows back.
func (e *Engine) restoresOver(ctx context.Context, t Table, all []Restore) ([]Restore, error) {
	lineage := []sqlname.Relation{t.Name}
	if !t.Source.TimeFrom.IsZero() {
		related, err := e.relativesOf(ctx, t)
		if err != nil {
			return nil, err
		}
		lineage = related.lineage(t)
	}
	return lists.Filter(all, func(r Restore) bool { return r.Table == t.Name || r.InPlace() && slices.Contains(lineage, r.Table) }), nil
}
