package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

func (s source) ReadSubquery(ctx context.Context, where condition.Checked, other sqlname.Relation) (archive.Subquery, error) {
	var read archive.Subquery
	err := s.conn.QueryRow(ctx, digestSubquery(where, other)).Scan(&read.Digest, &read.IsTableEmpty)
	return read, err
}

// digestSubquery gives the number and the summed hashes of a subquery's different values, and whether its table is empty.
func digestSubquery(where condition.Checked, other sqlname.Relation) string {
	query, _ := where.Subquery(dialect)
	return fmt.Sprintf("SELECT concat(count(*), ' ', sum(digest)), NOT EXISTS (SELECT FROM %s) FROM (SELECT DISTINCT %s FROM (%s) AS chosen) AS different (digest)",
		other.SQL(), digestSQL("ROW("+condition.ValueColumn.SQL()+")"), query)
}

// Matching loads the file into a temporary table, in a transaction that is rolled back.
func (s source) Matching(ctx context.Context, m rds.Filter, file *rowfile.File, receive rowfile.Receiver) error {
	t, err := s.beginPlain(ctx)
	if err != nil {
		return err
	}
	defer t.Rollback(ctx)
	if err := t.Stage(ctx, file); err != nil {
		return err
	}
	_, err = s.conn.PgConn().CopyTo(ctx, receive, stagedMatches(m, file.Columns))
	return err
}

// stagedMatches gives back the staged rows that match, as they were loaded. The union with none of the table's rows
// gives each column the collation that it has there.
func stagedMatches(m rds.Filter, archived []rowfile.Column) string {
	asArchived := func(hot rowfile.Column) string {
		c := archived[rowfile.Index(archived, hot.Name)]
		if c.Type != hot.Type && strings.Contains(c.Type, ".") { // A user's type may have gone with the column's change.
			return nameOf(c)
		}
		return nameOf(c) + "::" + c.Type
	}
	typed := fmt.Sprintf("SELECT ctid AS retention_address, %s FROM %s WHERE false UNION ALL SELECT ctid, %s FROM %s",
		listed(m.Named, nameOf), m.Name.SQL(), listed(m.Named, asArchived), stagingTable)
	return copyOut("SELECT %s FROM %s WHERE ctid IN (SELECT retention_address FROM (%s) AS typed WHERE %s)",
		listed(archived, nameOf), stagingTable, typed, selection(m.Selection).between(m.From, m.Before))
}

func (s source) BeginUnrecorded(ctx context.Context) (rds.Tx, error) { return s.beginPlain(ctx) }

// beginPlain does not leave the isolation to the session, which a pooler may have exchanged: a drop would take the rows that an older snapshot hides.
func (s source) beginPlain(ctx context.Context) (transaction, error) {
	tx, err := s.conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	return transaction{s.inspector, tx}, err
}

func (t transaction) DeleteUpTo(ctx context.Context, rows rds.Selection, day period.Period, r rds.Range, limit int64) (int64, error) {
	within, err := parseExtent(r)
	if err != nil {
		return 0, err
	}
	if _, err := t.conn.Exec(ctx, inAddressOrder); err != nil {
		return 0, err
	}
	deleted, err := t.conn.Exec(ctx, selection(rows).deleteUpTo(day, within, limit))
	return deleted.RowsAffected(), classify(err)
}

// deleteUpTo has the condition twice, since a row may be updated between the two.
func (s selection) deleteUpTo(day period.Period, e extent, limit int64) string {
	return fmt.Sprintf("DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s WHERE %[2]s LIMIT %[3]d)) AND tableoid = %[4]d AND %[5]s",
		s.Name.SQL(), s.within(day, e), limit, e.partition, s.between(day, day.Next()))
}

const sharingRowsQuery = family + `SELECT nspname, relname FROM lineage JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace
WHERE member <> to_regclass($1) ORDER BY 1, 2`

func (s source) SharingRows(ctx context.Context, table sqlname.Relation) ([]sqlname.Relation, error) {
	rows, _ := s.conn.Query(ctx, sharingRowsQuery, table.SQL())
	others, err := pgx.CollectRows(rows, pgx.RowToStructByPos[sqlname.Relation])
	if err != nil {
		return nil, fmt.Errorf("listing the partitions and parents of %s: %w", table, err)
	}
	return others, nil
}
