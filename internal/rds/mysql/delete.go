package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// A DELETE in MySQL returns no rows, and takes those that were committed after any read. So rows are first read with a lock,
// and then deleted by a condition on their own values alone. A locked row cannot stop meeting that, so if the DELETE counts
// as many rows as were locked, it took those and no other. A condition that reads another table would not prove it.

// keysPerStatement stays below the length from which MariaDB turns a list into a subquery.
const keysPerStatement = 900

// chosen is some rows that the transaction has locked.
type chosen struct {
	table sqlname.Relation
	// identity names a row, and index finds it if that is set. Both are empty if ranges pick the rows.
	identity terms
	index    sqlname.Identifier
	ids      []tuple
	ranges   []scan
}

// scans find the chosen rows again, and read no other table.
func (c chosen) scans() []scan {
	scans := c.ranges
	for ids := range slices.Chunk(c.ids, keysPerStatement) {
		scans = append(scans, scan{c.table, c.index, c.identity.among(ids)})
	}
	return scans
}

// chooseByIdentity names rows by their primary key. With none it takes their digest, after the columns that are likely to have an index.
func (t transaction) chooseByIdentity(ctx context.Context, rows selection) (chosen, error) {
	primary, err := t.PrimaryKey(ctx, rows.Name)
	if err != nil {
		return chosen{}, err
	}
	all := slices.Concat(rows.Columns, rows.Excluded)
	if key, _ := termsOf(all, primary); len(key) > 0 {
		return chosen{table: rows.Name, index: primaryIndex, identity: key}, nil
	}
	dating, _ := termsOf(all, rds.Selection(rows).DatedBy())
	return chosen{table: rows.Name, identity: append(dating, term{digested: all})}, nil
}

// isByRange reports whether the time alone picks the rows, which is the fastest way to delete them.
func (s selection) isByRange() bool {
	return s.Parent == nil && s.Time.TimeFormat != period.ISO8601 && s.Where.IsZero() &&
		len(s.Holds)+len(s.Obstacles)+len(s.Skipped) == 0 && !slices.ContainsFunc(s.Guards, rds.Reference.IsToItself)
}

func (t transaction) LockRows(ctx context.Context, rows rds.Selection, parts []rds.Part) (rowfile.Fingerprint, error) {
	_, locked, err := t.lockParts(ctx, selection(rows), parts)
	return locked, err
}

func (t transaction) lockParts(ctx context.Context, rows selection, parts []rds.Part) (chosen, rowfile.Fingerprint, error) {
	c, locked, err := t.readLocking(ctx, rows, parts)
	if errors.Is(err, rds.ErrReadAgain) {
		return t.readLocking(ctx, rows, parts)
	}
	return c, locked, err
}

func (t transaction) readLocking(ctx context.Context, rows selection, parts []rds.Part) (c chosen, locked rowfile.Fingerprint, err error) {
	located, err := locate(parts)
	if err != nil {
		return c, locked, err
	}
	c = chosen{table: rows.Name}
	if !rows.isByRange() {
		c, err = t.chooseByIdentity(ctx, rows)
		if err != nil {
			return c, locked, err
		}
	}
	receive := func(row rowfile.Row, id []driver.Value) error {
		if len(id) > 0 {
			c.ids = append(c.ids, tupleOf(id))
		}
		return locked.Add(row)
	}
	for _, p := range located {
		way, err := t.planScan(ctx, rows, selection(rds.Selection(rows).InBatch(p.Batch)).within(p.Day, p.extent))
		if err != nil {
			return c, locked, err
		}
		if rows.isByRange() {
			c.ranges = append(c.ranges, way)
		}
		if err := t.conn.readBulk(ctx, rows, c.identity, way.sql()+" FOR UPDATE", receive); err != nil {
			return c, locked, err
		}
	}
	return c, locked, nil
}

func (t transaction) Delete(ctx context.Context, rows rds.Selection, parts []rds.Part) (rowfile.Fingerprint, error) {
	var none rowfile.Fingerprint
	c, locked, err := t.lockParts(ctx, selection(rows), parts)
	if err != nil {
		return none, err
	}
	for _, way := range c.scans() {
		if err := t.lockReferred(ctx, c.table, way.sql(), cascading(rows.Guards)); err != nil {
			return none, err
		}
	}
	if isReached, err := t.isReached(ctx, c, rows.Guards); err != nil || isReached {
		return none, err
	}
	if slices.ContainsFunc(rows.Guards, rds.Reference.IsToItself) {
		if err := t.takeOverKeyChecks(ctx, c); err != nil {
			return none, err
		}
	}
	var deleted int64
	for _, way := range c.scans() {
		count, err := t.conn.exec(ctx, fmt.Sprintf("DELETE %s %s", c.table.SQL(), way.sql()))
		if err != nil {
			return none, err
		}
		deleted += count
	}
	if err := t.checkNoNewCascade(ctx, rows.Name, rows.Guards); err != nil {
		return none, err
	}
	if deleted != locked.Rows {
		return none, rds.ErrRowsChanged
	}
	return locked, t.resumeKeyChecks(ctx)
}

// isReached reports whether a row that stays refers to a chosen one.
func (t transaction) isReached(ctx context.Context, c chosen, references []rds.Reference) (bool, error) {
	if len(references) == 0 {
		return false, nil
	}
	isChosen := map[string]bool{}
	for _, id := range c.ids {
		isChosen[id.String()] = true
	}
	isReached := false
	for _, way := range c.scans() {
		for _, r := range references {
			err := t.conn.stream(ctx, c.referrers(r, way), nil, func(id []driver.Value) error {
				isReached = isReached || !r.IsToItself() || !isChosen[tupleOf(id).String()]
				return nil
			})
			if err != nil || isReached {
				return isReached, err
			}
		}
	}
	return false, nil
}

// referrers gives the identities of the table's own rows that refer to some of the chosen. Of another table's, one row is enough.
func (c chosen) referrers(r rds.Reference, way scan) string {
	columns := joined(r.Columns, func(pair rds.ColumnPair) string { return pair.To.SQL() })
	source := fmt.Sprintf("FROM (SELECT %s %s) AS referred JOIN %s AS referrer ON %s", columns, way.sql(), r.From.SQL(), joinSQL(r, "referrer", "referred"))
	if r.IsToItself() {
		return "SELECT " + c.identity.printed("referrer") + " " + source
	}
	return "SELECT 1 " + source + " LIMIT 1"
}

// takeOverKeyChecks lets rows that refer to each other go together, which InnoDB refuses, as it checks row by row.
// It makes the server's checks itself, and so leaves them to the server if one of the referring tables cannot be read.
func (t transaction) takeOverKeyChecks(ctx context.Context, c chosen) error {
	keys, err := t.foreignKeys(ctx, c.table)
	if err != nil || slices.ContainsFunc(keys, func(key rds.Reference) bool { return key.Hidden }) {
		return err
	}
	for _, way := range c.scans() {
		if err := t.lockReferred(ctx, c.table, way.sql(), keys); err != nil {
			return err
		}
	}
	isReached, err := t.isReached(ctx, c, keys)
	if err != nil {
		return err
	}
	if isReached {
		return rds.ErrReferenced
	}
	t.conn.hasOwnSettings = true
	_, err = t.conn.exec(ctx, "SET foreign_key_checks = 0")
	return err
}

func (t transaction) resumeKeyChecks(ctx context.Context) error {
	_, err := t.conn.exec(ctx, "SET foreign_key_checks = 1")
	return err
}

func (t transaction) DeleteUpTo(ctx context.Context, rows rds.Selection, day period.Period, r rds.Range, limit int64) (int64, error) {
	within, err := parseExtent(r)
	if err != nil {
		return 0, err
	}
	return t.deleteWhere(ctx, selection(rows), selection(rows).within(day, within), limit)
}

// deleteWhere removes rows that have no copy, up to a limit. The condition may read any table, also this one.
func (t transaction) deleteWhere(ctx context.Context, rows selection, condition string, limit int64, args ...any) (deleted int64, err error) {
	c, err := t.chooseByIdentity(ctx, rows)
	if err != nil {
		return 0, err
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT %d FOR UPDATE", c.identity.printed(""), rows.Name.SQL(), condition, limit)
	err = t.conn.stream(ctx, query, args, func(id []driver.Value) error {
		c.ids = append(c.ids, tupleOf(id))
		return nil
	})
	if err != nil {
		return 0, err
	}
	for _, way := range c.scans() {
		// In a table with no key, more rows may equal a chosen one.
		count, err := t.conn.exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s LIMIT %d", c.table.SQL(), way.condition, limit-deleted))
		if err != nil {
			return 0, err
		}
		deleted += count
	}
	return deleted, t.checkNoNewCascade(ctx, rows.Name, nil)
}
