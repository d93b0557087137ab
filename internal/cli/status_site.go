package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
	"terraform-provider-retention/internal/trail"
)

// statusSite is what a report is made from: a warehouse, or one client of a database archive.
type statusSite struct {
	engine    status.Engine
	subjects  []status.Subject
	tasks     []runner.Task
	readTrail trail.Reader
	parse     func(string) (sqlname.Relation, error)
}

// gather reports on the tables that --table names, or on all if it names none. One that is no longer declared may still have a trail.
func (s statusSite) gather(ctx context.Context, now time.Time, names []string, span *trail.Query) (status.Report, error) {
	var tables []string
	for _, name := range names {
		table, err := s.hotTableOf(name)
		if err != nil {
			return status.Report{}, err
		}
		tables = append(tables, table)
	}
	var events *status.Trail
	if span != nil {
		events = status.ReadTrail(ctx, s.readTrail, *span, tables)
	}
	declared := lists.Map(s.subjects, s.nameOf)
	for _, table := range lists.Without(tables, declared) {
		if events == nil || !events.Has(table) && events.Problem == "" {
			known := lists.Map(s.subjects, func(subject status.Subject) string { return subject.Table })
			return status.Report{}, fmt.Errorf("%s has no archive and no TTL: leave --table out, or choose from %s", table, cmp.Or(report.Brief(known), "those in the trail"))
		}
	}
	found := status.Gather(ctx, s.engine, now, s.choose(tables), s.tasks)
	found.Trail = events
	return found, nil
}

// choose adds the request tables of the queues that erase from the tables, since only those say whether an erasure is blocked.
func (s statusSite) choose(tables []string) []status.Subject {
	if len(tables) == 0 {
		return s.subjects
	}
	isNamed := func(subject status.Subject) bool { return slices.Contains(tables, s.nameOf(subject)) }
	var requestTables []string
	for _, subject := range lists.Filter(s.subjects, isNamed) {
		requestTables = append(requestTables, subject.ErasedFor...)
	}
	return lists.Filter(s.subjects, func(subject status.Subject) bool {
		return isNamed(subject) || slices.Contains(requestTables, subject.Table)
	})
}

// hotTableOf also takes the name of an external table.
func (s statusSite) hotTableOf(name string) (string, error) {
	table, err := s.parse(name)
	if err != nil {
		return "", fmt.Errorf("reading --table: %w", err)
	}
	if subject, isExternal := lists.Find(s.subjects, func(subject status.Subject) bool { return subject.ExternalTable == table.String() }); isExternal {
		return s.nameOf(subject), nil
	}
	return table.String(), nil
}

// nameOf spells a subject as the trail does. A table_pattern is printed without the quotes that a name would need.
func (s statusSite) nameOf(subject status.Subject) string {
	table, err := s.parse(subject.Table)
	if err != nil {
		return subject.Table
	}
	return table.String()
}
