package rds

import (
	"context"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

// What keeps a TTL from passing over archived rows, or from taking them for rows that do not exist.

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
