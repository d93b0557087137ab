package rds

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

// What keeps a TTL from passing over archived rows, or from taking them for rows that do not exist.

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

// checkHasNoOtherArchive refuses a table whose rows are archived under the name of its partition or its parent.
func (s *session) checkHasNoOtherArchive(ctx context.Context, table sqlname.Relation) error {
	sharing, err := s.source.SharingRows(ctx, table)
	if err != nil {
		return err
	}
	archived, err := s.archivedAmong(ctx, sharing)
	if err != nil || len(archived) == 0 {
		return err
	}
	return report.InputErrorf(ttl.ArgTable, "%s shares its rows with %s, whose archive this TTL would not reach: name the archived table, and use where to choose its rows",
		table, report.Brief(namesOfTables(archived)))
}
