package postgres

import (
	"cmp"
	"context"
	"fmt"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// unindexedQuery tells whether any partition lacks an index that starts with one of some columns.
const unindexedQuery = family + `SELECT EXISTS (SELECT FROM pg_class c JOIN family ON c.oid = member WHERE relkind = 'r' AND NOT EXISTS (
	SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] WHERE indrelid = c.oid AND attname = ANY ($2) AND indisvalid AND indpred IS NULL))`

func (s source) Warnings(ctx context.Context, t rds.Table, rows rds.Selection) ([]report.Notice, error) {
	var unindexed bool
	err := s.conn.QueryRow(ctx, unindexedQuery, rows.Name.SQL(), rows.DatedBy()).Scan(&unindexed)
	if err != nil {
		return nil, err
	}
	notices, err := s.warnOfPartman(ctx, t.Name)
	if column := sqlname.Identifier(rows.DatedBy()[0]); unindexed {
		notices = append(notices, report.Notice{
			Summary: fmt.Sprintf("%s has no index on %s", t.Name, column),
			Detail:  fmt.Sprintf("Every plan and every run reads the whole table to find what is due. Create an index that starts with %s.", column),
			Impact:  report.Advice,
		})
	}
	return append(notices, rows.HiddenKeyWarnings()...), err
}

func (s source) AccountForUnplaced(ctx context.Context, rows rds.Selection, before period.Period) (archive.HotRows, error) {
	var h archive.HotRows
	var least, greatest string
	if err := s.conn.QueryRow(ctx, selection(rows).countUnplaced()).Scan(&h.Undated, &h.Implausible, &least, &greatest); err != nil {
		return h, fmt.Errorf("counting the rows of %s that belong to no day: %w", rows.Name, err)
	}
	h.LikelyFormat = string(cmp.Or(period.LikelyFormat(least), period.LikelyFormat(greatest)))
	if h.Rows() == 0 {
		return h, nil
	}
	if err := s.conn.QueryRow(ctx, selection(rows).countPlaced(before)).Scan(&h.Due, &h.NotYetDue); err != nil {
		return h, fmt.Errorf("counting the rows of %s: %w", rows.Name, err)
	}
	return h, nil
}
