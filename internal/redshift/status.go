package redshift

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
)

// Status reads the hot table's counts, the ledger and the listing of the files.
func (e *Engine) Status(ctx context.Context, t Table) (archive.Status, error) {
	a, err := e.openWithSourceIfAny(ctx, t)
	if err != nil {
		findings, err := report.Report{}.WithProblem(err)
		return archive.Status{Problems: findings.Problems}, err
	}
	return a.status(ctx)
}

func (a *tableArchive) status(ctx context.Context) (archive.Status, error) {
	if len(a.source.Columns) == 0 {
		return a.files().Status(ctx, nil, archive.Unplaced{})
	}
	hot, err := a.countAllHot(ctx)
	if err != nil {
		return archive.Status{}, err
	}
	return a.files().Status(ctx, hot.rows, hot.unplaced)
}

// Subjects lists the tables that have an archive or a TTL.
func (e *Engine) Subjects(ctx context.Context, now time.Time) ([]status.Subject, error) {
	archives, err := e.Archives(ctx)
	if err != nil {
		return nil, err
	}
	ttls, err := e.TTLs(ctx)
	if err != nil {
		return nil, err
	}
	var subjects []status.Subject
	for _, t := range archives {
		subject, err := e.subjectOf(ctx, t, archives, now)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, subject)
	}
	queues, err := e.queuesAt(ctx, now)
	return status.WithQueues(status.WithTTLs(subjects, rulesOf(ttls)), queues), err
}

func (e *Engine) subjectOf(ctx context.Context, t Table, archives []Table, now time.Time) (status.Subject, error) {
	policy, err := e.policyOver(ctx, t)
	if err != nil {
		return status.Subject{}, err
	}
	tiers, err := store.DeclaredOrZero(ctx, e.store, Tiers{Table: t.Name})
	if err != nil {
		return status.Subject{}, err
	}
	erasures, err := e.countUnfinishedErasures(ctx, t.Name)
	if err != nil {
		return status.Subject{}, err
	}
	rules := status.Rules{
		Table: t.Source.String(), ExternalTable: t.Name.String(), Location: t.Location, Lock: t.Lock, LegalHolds: t.LegalHolds, RowHolds: t.RowHolds,
		HotFor: policy.HotFor, Purge: string(policy.Purge), Where: policy.Where, Suspended: policy.Suspended,
		Steps: tiers.Steps, ExpireAfter: tiers.ExpireAfter, UnfinishedErasures: erasures,
	}
	if root, isLed := lists.Find(archives, func(other Table) bool { return other.Name == policy.Table && other.Name != t.Name }); isLed && policy.Purge != "" {
		rules.LeavesWith = root.Source.String()
	}
	count := func(ctx context.Context) (status.Count, error) { return e.Planning().count(ctx, t, policy, now) }
	return status.Subject{Rules: rules, Count: count}, nil
}

// countUnfinishedErasures leaves out those that were destroyed, whose records have lost their digest.
func (e *Engine) countUnfinishedErasures(ctx context.Context, table sqlname.Relation) (int, error) {
	awaited, err := store.AllDeclared[awaitedErasure](ctx, e.store)
	if err != nil {
		return 0, err
	}
	records, err := store.AllDeclared[ErasureRecord](ctx, e.store)
	if err != nil {
		return 0, err
	}
	isUnfinished := map[string]bool{}
	for _, x := range awaited {
		isUnfinished[x.Name()] = true
	}
	for _, record := range records {
		isUnfinished[record.Name] = record.CompletedAt.IsZero() && (isUnfinished[record.Name] || record.MatchDigest != "")
	}
	var count int
	for name, unfinished := range isUnfinished {
		if unfinished && strings.HasPrefix(name, table.String()+"/") {
			count++
		}
	}
	return count, nil
}

func (e *Engine) count(ctx context.Context, t Table, policy Policy, now time.Time) (status.Count, error) {
	a, err := e.open(ctx, t)
	if err != nil {
		findings, err := report.Report{}.WithProblem(err)
		return status.Count{Status: archive.Status{Problems: findings.Problems}}, err
	}
	if sourceErr := a.readSource(ctx); sourceErr != nil {
		files, err := a.files().Status(ctx, nil, archive.Unplaced{})
		if errors.Is(sourceErr, errNoSource) {
			return status.Count{Status: files, IsRetired: true}, err
		}
		return status.Count{Status: files}, errors.Join(sourceErr, err)
	}
	rows, err := a.status(ctx)
	if err != nil {
		return status.Count{}, err
	}
	hot, err := a.describeHot(ctx, rows, policy, now)
	return status.Count{Status: rows, Hot: hot}, err
}

func (a *tableArchive) describeHot(ctx context.Context, rows archive.Status, policy Policy, now time.Time) (*status.HotTable, error) {
	// A user who may not see sizes gets the rest.
	size, err := a.engine.measure(ctx, a.hotNames())
	if _, denied := errors.AsType[report.Problem](err); err != nil && !denied {
		return nil, err
	}
	isDue, err := policy.dueAt(a.table, now)
	if err != nil {
		return nil, err
	}
	unmatched, err := a.countUnmatched(ctx, policy, now)
	if err != nil {
		return nil, err
	}
	return &status.HotTable{Rows: rows.HotRows(isDue).WithUnmatched(unmatched), Bytes: size.Megabytes * humanize.MiByte, GhostRows: size.GhostRows}, nil
}

// dueAt tells which periods are due. Under the zero policy none is.
func (p Policy) dueAt(t Table, now time.Time) (func(period.Period) bool, error) {
	if p.Purge == "" {
		return func(period.Period) bool { return false }, nil
	}
	before, err := p.Cutoff(t, now)
	return func(due period.Period) bool { return due.Before(before) && (p.Period.IsZero() || p.Period == due) }, err
}
