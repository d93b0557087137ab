package rds

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// A TTL, an erasure and a queue work on a table whether or not it has an archive. These functions find and open the archive if it has one.

// archiveOf finds a table that is archived, or was and still has its files. If the ledger is lost, only the marker says so.
func (s *session) archiveOf(ctx context.Context, name sqlname.Relation) (table Table, found bool, err error) {
	table, isDeclared := s.client.table(name)
	if isDeclared {
		return table, true, nil
	}
	stored, err := loadLedger(ctx, s.source, name)
	if err != nil || !stored.IsUnused() || !stored.holds().IsZero() {
		return table, true, err
	}
	_, m, err := s.findMarker(ctx, s.client.Folder(), name)
	if err != nil || m.Source == name && !m.isUnused() {
		return table, true, err
	}
	return table, false, s.checkNoHeldTableIsMissing(ctx, name)
}

// archivedAmong picks the tables that are archived, or were.
func (s *session) archivedAmong(ctx context.Context, names []sqlname.Relation) ([]Table, error) {
	if len(names) == 0 {
		return nil, nil
	}
	all, err := s.tieredTables(ctx)
	return lists.Filter(all, func(t Table) bool { return slices.Contains(names, t.Name) }), err
}

// openIfArchived gives nil for a table that has no archive.
func (s *session) openIfArchived(ctx context.Context, name sqlname.Relation) (*tableArchive, error) {
	table, isArchived, err := s.archiveOf(ctx, name)
	if err != nil || !isArchived {
		return nil, err
	}
	a, err := s.open(ctx, table)
	if err != nil {
		return nil, asArchiveProblem(name, err)
	}
	return a, nil
}

// changeIfArchived gives nil to the work on a table that has no archive.
func (s *session) changeIfArchived(ctx context.Context, name sqlname.Relation, work func(*tableArchive) error) error {
	table, isArchived, err := s.archiveOf(ctx, name)
	if err != nil {
		return err
	}
	if !isArchived {
		return work(nil)
	}
	return s.change(ctx, table, func(a *tableArchive) error {
		// A run that died may have left a file with matching rows, which the sweep then deletes.
		if err := a.discardClaims(ctx); err != nil {
			return err
		}
		return work(a)
	})
}

// asArchiveProblem turns an error in a table block into a problem, since a TTL, an erasure or a queue has no such argument to show it on.
func asArchiveProblem(table sqlname.Relation, err error) error {
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return report.Problemf("The archive of %s cannot be opened until its table block is put right: %s.", table, fault)
	}
	return err
}
