// Package mysql is the rds.Source for MySQL and MariaDB. It has all of the SQL and the driver, and takes none of the protocol's decisions.
//
// A relation's schema is a MySQL database. Sessions use standard quoting, so names and literals are written as for any other engine.
// A range is a stretch of a day in the order of the time and the primary key, or of the rows' digests in a table that has none.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// inspector reads the catalog, inside the connection's transaction if it has one.
type inspector struct{ conn *conn }

type source struct {
	inspector
	login    rds.LoginFunc
	replicas replicas
}

// Open connects to a database. It is an rds.OpenFunc.
func Open(ctx context.Context, login rds.LoginFunc) (rds.Source, error) { return open(ctx, login) }

func open(ctx context.Context, login rds.LoginFunc) (source, error) {
	conn, err := connect(ctx, login)
	return source{inspector{conn}, login, replicas{}}, err
}

func (s source) Close(context.Context) {
	s.replicas.close()
	s.conn.close()
}

func (s source) IsClosed() bool { return s.conn.isClosed() }

// lockName fits in the 64 characters that a lock's name may have. Locks are the server's, so it takes in the table's database.
const lockName = "SHA2(CONCAT('retention ', ?), 256)"

func (s source) TryLock(ctx context.Context, table sqlname.Relation) (locked bool, err error) {
	err = s.conn.scan(ctx, "SELECT GET_LOCK("+lockName+", 0)", []any{table.String()}, &locked)
	return locked, err
}

func (s source) Unlock(ctx context.Context, table sqlname.Relation) {
	_, _ = s.conn.exec(ctx, "DO RELEASE_LOCK("+lockName+")", table.String()) // It fails only once the session is about to end.
}

// Survey gives each day as one range, with no stamp: InnoDB does not show which transaction wrote a row.
func (s source) Survey(ctx context.Context, rows rds.Selection, from, before period.Period) ([]rds.RangeCount, error) {
	var counts []rds.RangeCount
	var day dayNumber
	var count int64
	err := s.conn.each(ctx, selection(rows).countByDay(from, before), nil, []any{&day, &count}, func() error {
		counts = append(counts, rds.RangeCount{Day: day.day(), Range: extent{}.asRange(), Rows: count})
		return nil
	})
	return counts, err
}

func (s source) Read(ctx context.Context, rows rds.Selection, day period.Period, r rds.Range, receive rowfile.Receiver) error {
	within, err := parseExtent(r)
	if err != nil {
		return err
	}
	return s.conn.readRows(ctx, rows.Columns, selection(rows).source(day, within), receive)
}

func (s source) ReadAll(ctx context.Context, table rds.Description, receive rowfile.Receiver) error {
	return s.conn.readRows(ctx, table.Columns, "FROM "+table.Name.SQL(), receive)
}

func (s source) KeyFaults(ctx context.Context, rows rds.Selection, key []string) ([]rds.KeyFault, error) {
	var faults []rds.KeyFault
	var day dayNumber
	var digest sql.Null[rds.KeyDigest]
	var count int64
	err := s.conn.each(ctx, selection(rows).keyFaults(key), nil, []any{&day, &digest, &count}, func() error {
		if len(faults) == 0 || faults[len(faults)-1].Day != day.day() {
			faults = append(faults, rds.KeyFault{Day: day.day()})
		}
		fault := &faults[len(faults)-1]
		fault.Rows += count
		if digest.Valid && len(fault.Repeated) <= rds.MaxOmittedKeys {
			fault.Repeated = append(fault.Repeated, digest.V)
		}
		return nil
	})
	return faults, err
}

func (s source) AccountForUnplaced(ctx context.Context, rows rds.Selection, before period.Period) (archive.HotRows, error) {
	var h archive.HotRows
	var least, greatest string
	if err := s.conn.scan(ctx, selection(rows).countUnplaced(before), nil, &h.Undated, &h.Implausible, &least, &greatest); err != nil {
		return h, fmt.Errorf("counting the rows of %s that belong to no day: %w", rows.Name, err)
	}
	h.LikelyFormat = string(cmp.Or(period.LikelyFormat(least), period.LikelyFormat(greatest)))
	if h.Rows() == 0 {
		return h, nil
	}
	if err := s.conn.scan(ctx, selection(rows).countPlaced(before), nil, &h.Due, &h.NotYetDue); err != nil {
		return h, fmt.Errorf("counting the rows of %s: %w", rows.Name, err)
	}
	return h, nil
}
