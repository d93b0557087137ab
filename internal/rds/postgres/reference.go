package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// keysToFamily are the foreign keys that reach a table's rows, without the copies that PostgreSQL makes of them for partitions.
const keysToFamily = `pg_constraint k WHERE contype = 'f' AND conparentid = 0 AND confrelid IN (
	SELECT member FROM family UNION SELECT relid FROM pg_partition_ancestors(to_regclass($1)))`

const keyNameSQL = "format('%I on %s', conname, conrelid::regclass)"

// pairsSQL gives a key's columns with the operator, casts and collation by which PostgreSQL enforces it.
const pairsSQL = `SELECT json_agg(json_build_object('From', f.attname, 'To', t.attname,
		'Operator', format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname),
		'ToCast', (SELECT format('::%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE oid = oprleft AND typtype <> 'p'),
		'FromCast', concat(
			(SELECT format('::%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE oid = oprright AND typtype <> 'p'),
			(SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = t.attcollation AND f.attcollation NOT IN (0, oid)))) ORDER BY place)
	FROM unnest(conkey, confkey, conpfeqop) WITH ORDINALITY AS pair (own, other, operator, place) JOIN pg_operator o ON o.oid = operator
	JOIN pg_attribute f ON f.attrelid = conrelid AND f.attnum = own JOIN pg_attribute t ON t.attrelid = confrelid AND t.attnum = other`

const referencesQuery = family + `SELECT ` + keyNameSQL + `, nspname, relname, (` + pairsSQL + `), confdeltype IN ('c', 'n', 'd'),
	NOT (has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')) OR row_security_active(c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, ` + keysToFamily + ` AND c.oid = conrelid ORDER BY 1`

func (i inspector) References(ctx context.Context, table sqlname.Relation) ([]rds.Reference, error) {
	rows, _ := i.conn.Query(ctx, referencesQuery, table.SQL())
	keys, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (rds.Reference, error) {
		key := rds.Reference{To: table}
		var pairs []struct{ From, To, Operator, FromCast, ToCast string }
		err := row.Scan(&key.Name, &key.From.Schema, &key.From.Name, &pairs, &key.Cascades, &key.Hidden)
		for _, p := range pairs {
			key.Columns = append(key.Columns, rds.ColumnPair{
				From: sqlname.Identifier(p.From), To: sqlname.Identifier(p.To), Operator: p.Operator, FromCast: p.FromCast, ToCast: p.ToCast,
			})
		}
		return key, err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the foreign keys to %s: %w", table, classify(err))
	}
	return keys, nil
}

func (s source) CheckLink(ctx context.Context, link rds.Reference) error {
	var isTable bool
	if err := s.conn.QueryRow(ctx, "SELECT relkind IN ('r', 'p', 'm') FROM pg_class WHERE oid = to_regclass($1)", link.To.SQL()).Scan(&isTable); err != nil {
		return err
	}
	if !isTable {
		return report.InputErrorf("", "%s is not a table: name the table that has its rows", link.To)
	}
	_, err := s.conn.Exec(ctx, fmt.Sprintf("SELECT FROM %s AS child, %s AS parent WHERE %s LIMIT 0", link.From.SQL(), link.To.SQL(), joinSQL(link, "child", "parent")))
	fault, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case fromServer && fault.Code == insufficientPrivilege:
		return report.InputErrorf("", "this user must read every row of %s and %s (%s): grant it SELECT, and let it bypass any row-level security", link.From, link.To, fault.Message)
	case fromServer && fault.Code == undefinedFunction:
		return report.InputErrorf("", "the columns of %s cannot be compared with those of %s (%s): join on columns of the same type", link.From, link.To, fault.Message)
	}
	return err
}

func (s source) CountUnlinked(ctx context.Context, rows rds.Selection) (rds.Unlinked, error) {
	var u rds.Unlinked
	if err := s.conn.QueryRow(ctx, selection(rows).countUnlinked()).Scan(&u.NoParent, &u.SeveralParents, &u.UndatedParent); err != nil {
		return u, fmt.Errorf("counting the rows of %s that belong to no day: %w", rows.Name, err)
	}
	return u, nil
}

func (s source) FindReferred(ctx context.Context, rows rds.Selection, crossings []rds.Crossing, before period.Period, staying []period.Range, limit int) (map[period.Period][]rds.Range, error) {
	referred := map[period.Period][]rds.Range{}
	var start time.Time
	var partition uint32
	var at pgtype.TID
	var found int
	err := s.followEdges(ctx, selection(rows).findReferred(crossings, before, staying, limit+1), []any{&start, &partition, &at}, func() {
		day, row := rds.DayOf(start), addressOf(at.BlockNumber, at.OffsetNumber)
		referred[day] = append(referred[day], extent{partition, row, row}.asRange())
		found++
	})
	if found > limit {
		return nil, rds.ErrTooManyReferred
	}
	return referred, err
}

func (s source) FindDependencies(ctx context.Context, rows rds.Selection, crossings []rds.Crossing, parts []rds.Part) ([]rds.Dependency, error) {
	located, err := locate(parts)
	if err != nil {
		return nil, err
	}
	var all []rds.Dependency
	var d rds.Dependency
	err = s.followEdges(ctx, selection(rows).findDependencies(crossings, located), []any{&d.From, &d.To}, func() { all = append(all, d) })
	return all, err
}

// followEdges runs a query that joins its own intermediate results. The planner takes those for tiny, and would loop over them.
func (s source) followEdges(ctx context.Context, query string, scans []any, receive func()) error {
	return pgx.BeginFunc(ctx, s.conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL enable_nestloop = off"); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, query)
		_, err := pgx.ForEachRow(rows, scans, func() error {
			receive()
			return nil
		})
		return err
	})
}

func (t transaction) InsertedOrphans(ctx context.Context, rows rds.Selection) (bool, error) {
	var hasOrphans bool
	err := t.conn.QueryRow(ctx, selection(rows).hasStagedOrphans()).Scan(&hasOrphans)
	return hasOrphans, err
}

// part is an rds.Part whose range has been read.
type part struct {
	rds.Part
	extent
}

func locate(parts []rds.Part) ([]part, error) {
	return lists.TryMap(parts, func(p rds.Part) (part, error) {
		e, err := parseExtent(p.Range)
		return part{p, e}, err
	})
}
