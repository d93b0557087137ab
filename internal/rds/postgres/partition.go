package postgres

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
)

var (
	_ rds.Partitioner = source{}
	_ rds.PartitionTx = transaction{}
)

// timePartitions gives each partition of a table that is cut by ranges of the column $2 alone, with its two bounds as text.
// The catalog has a bound only as an expression. That of a default partition does not match.
const timePartitions = `SELECT relid::oid AS id, parentrelid::oid AS parent, relid = partdefid AS is_default,
		regexp_match(pg_get_expr(relpartbound, relid), '^FOR VALUES FROM \(''?([^'']+)''?\) TO \(''?([^'']+)''?\)$') AS bounds
	FROM pg_partition_tree(to_regclass($1)) JOIN pg_class c ON c.oid = relid JOIN pg_inherits ON inhrelid = relid
	JOIN pg_partitioned_table ON partrelid = parentrelid JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0]
	WHERE level > 0 AND NOT inhdetachpending AND partstrat = 'r' AND partnatts = 1 AND attname = $2`

// dependentsSQL names what DROP TABLE would refuse to drop with the tables in members, which is what depends on one and is no part of one.
// A detach takes away the copies of the foreign keys to the parent. Two things would go without a word:
// a sequence, from which others may draw, and a partition that is being detached, whose rows no query of the table shows.
const dependentsSQL = `
	SELECT CASE classid WHEN 'pg_rewrite'::regclass THEN (SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite WHERE oid = objid)
		ELSE pg_describe_object(classid, objid, objsubid) END
	FROM pg_class m JOIN pg_type t ON t.oid = reltype,
		LATERAL (VALUES ('pg_class'::regclass, m.oid), ('pg_type'::regclass, t.oid), ('pg_type'::regclass, typarray)) AS used (catalog, id),
		LATERAL (SELECT * FROM pg_depend WHERE refclassid = catalog AND refobjid = used.id AND deptype = 'n' OFFSET 0) AS d
	WHERE m.oid = ANY (members) AND NOT (classid = 'pg_class'::regclass AND objid = ANY (members))
		AND NOT (classid = 'pg_constraint'::regclass AND EXISTS (SELECT FROM pg_constraint WHERE oid = objid AND conparentid <> 0))
		AND NOT EXISTS (SELECT FROM pg_depend part WHERE part.classid = d.classid AND part.objid = d.objid AND part.deptype IN ('a', 'i')
			AND part.refclassid = 'pg_class'::regclass AND part.refobjid = ANY (members))
	UNION SELECT 'the users of ' || pg_describe_object(classid, objid, 0) FROM pg_depend JOIN pg_sequence ON seqrelid = objid
	WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = ANY (members) AND deptype = 'a'
	UNION SELECT 'the unfinished detach of ' || inhrelid::regclass FROM pg_inherits WHERE inhparent = ANY (members) AND inhdetachpending
	ORDER BY 1`

// deleteFirstQuery says what would miss rows that left with their partition, if anything would.
const deleteFirstQuery = family + `SELECT CASE
	WHEN EXISTS (SELECT FROM ` + keysToFamily + `) THEN 'a foreign key refers to the table'
	WHEN EXISTS (` + userTriggers + ` AND tgtype & 8 <> 0) THEN 'a trigger runs on delete'
	WHEN EXISTS (SELECT FROM ` + publishingDeletes + `) THEN 'a publication passes deletes on'
	ELSE '' END`

// partitionsQuery adds the days of each partition's least and greatest value. One is null if the bound is open, or no plausible time.
func (c timeColumn) partitionsQuery() string {
	boundType, step := c.WireType(), "1"
	if c.Form == rowfile.Timestamp || c.Form == rowfile.Timestamptz {
		step = "interval '1 microsecond'"
	}
	dayOf := func(value string) string {
		return fmt.Sprintf("(SELECT %s FROM (SELECT %s) AS bound (%s))", c.dayIfAny(), value, c.sql())
	}
	return fmt.Sprintf(`WITH listed AS MATERIALIZED (%[1]s), bounded AS MATERIALIZED (
		SELECT id, parent, is_default, nullif(bounds[1], 'MINVALUE')::%[2]s AS low, nullif(bounds[2], 'MAXVALUE')::%[2]s AS high,
			array(SELECT relid::oid FROM pg_partition_tree(id) ORDER BY 1) AS members FROM listed)
		SELECT id::text, n.nspname, c.relname, pn.nspname, p.relname, array_remove(members, id)::text[], is_default, %[3]s, %[4]s, array(%[5]s)
		FROM bounded JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_class p ON p.oid = parent JOIN pg_namespace pn ON pn.oid = p.relnamespace ORDER BY high, id`,
		timePartitions, boundType, dayOf("low"), dayOf("high - "+step), dependentsSQL)
}

func (i inspector) Partitions(ctx context.Context, rows rds.Selection) ([]rds.Partition, error) {
	var deleteFirst string
	if err := i.conn.QueryRow(ctx, deleteFirstQuery, rows.Name.SQL()).Scan(&deleteFirst); err != nil {
		return nil, fmt.Errorf("reading the keys, triggers and publications of %s: %w", rows.Name, classify(err))
	}
	// A detach looks for referring rows with the user's own rights.
	hidden := lists.Map(lists.Filter(rows.Keys, func(key rds.Reference) bool { return key.Hidden }), func(key rds.Reference) string {
		return "foreign key " + key.Name + ", until this user may read all of that table"
	})
	result, _ := i.conn.Query(ctx, timeColumn(rows.Time).partitionsQuery(), rows.Name.SQL(), rows.Time.Name)
	partitions, err := pgx.CollectRows(result, func(row pgx.CollectableRow) (rds.Partition, error) {
		p := rds.Partition{DeleteFirst: deleteFirst}
		var first, last *time.Time
		err := row.Scan(&p.ID, &p.Name.Schema, &p.Name.Name, &p.Parent.Schema, &p.Parent.Name, &p.Below, &p.IsDefault, &first, &last, &p.Dependents)
		p.Days = period.Range{From: dayOr(first, rds.FirstDay), Through: dayOr(last, period.Horizon(period.Day))}
		p.Dependents = append(p.Dependents, hidden...)
		return p, err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the partitions of %s: %w", rows.Name, classify(err))
	}
	return partitions, nil
}

func dayOr(date *time.Time, otherwise period.Period) period.Period {
	if date == nil {
		return otherwise
	}
	return rds.DayOf(*date)
}

func (inspector) PartitionOf(r rds.Range) rds.PartitionID {
	e, _ := parseExtent(r) // The zero extent lies in no partition.
	return rds.PartitionID(strconv.FormatUint(uint64(e.partition), 10))
}
