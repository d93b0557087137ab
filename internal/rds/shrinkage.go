package rds

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

func (s *session) checkNegatedSubquery(ctx context.Context, x TTL) error {
	if !x.Where.NegatesSubquery() {
		return nil
	}
	other, _ := x.Where.OtherTable()
	why, err := s.shrinkageOf(ctx, other)
	if err != nil {
		return err
	}
	return ttl.CheckMayNegate(other, why)
}

// shrinkageOf also looks at the tables that share the rows, such as a partition's parent.
func (s *session) shrinkageOf(ctx context.Context, table sqlname.Relation) (archive.Shrinkage, error) {
	tables, _, err := s.source.ListTables(ctx, table.Schema)
	if err != nil {
		return "", err
	}
	sharing, err := s.source.SharingRows(ctx, table)
	if err != nil {
		return "", err
	}
	if isPartition := len(sharing) > 0; !isPartition && !slices.Contains(tables, table) {
		return archive.IsNotATable, nil
	}
	sharing = append(sharing, table)
	ttls, err := s.DeclaredTTLs(ctx, s.client)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(ttls, func(x TTL) bool { return slices.Contains(sharing, x.Table) }) {
		return archive.HasTTL, nil
	}
	isPurged, err := s.isAnyPurged(ctx, sharing)
	if err != nil || !isPurged {
		return archive.KeepsItsRows, err
	}
	return archive.IsPurged, nil
}

// isAnyPurged reports whether one of some tables has lost rows to an archive, or will.
func (s *session) isAnyPurged(ctx context.Context, names []sqlname.Relation) (bool, error) {
	archived, err := s.archivedAmong(ctx, names)
	if err != nil {
		return false, err
	}
	for _, table := range archived {
		stored, err := loadLedger(ctx, s.source, table.Name)
		if err != nil {
			return false, err
		}
		if table.Purge.RemovesRows() || len(stored.Slices(ledger.Purged, ledger.Cold)) > 0 {
			return true, nil
		}
	}
	return false, nil
}
