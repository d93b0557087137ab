package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// family is a table, its partitions and its heirs. lineage adds the tables above it, through which its rows are also read.
const family = `WITH RECURSIVE family AS (
	SELECT to_regclass($1)::oid AS member UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member),
lineage AS (SELECT member FROM family UNION SELECT inhparent FROM pg_inherits JOIN lineage ON inhrelid = member) `

// downstream adds the views that read the lineage, themselves or through other views.
const downstream = `, downstream AS (SELECT member FROM lineage UNION
	SELECT ev_class FROM downstream JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = member AND classid = 'pg_rewrite'::regclass
	JOIN pg_rewrite r ON r.oid = objid AND ev_type = '1') `

// publishingDeletes are the publications that pass a purge on to their subscribers.
// OFFSET 0 keeps the view's own joins out of the planner's search, whose cost grows steeply with the number of tables.
const publishingDeletes = `pg_publication JOIN (SELECT pubname, schemaname, tablename FROM pg_publication_tables OFFSET 0) published USING (pubname)
	JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
	JOIN lineage ON c.oid = lineage.member WHERE pubdelete`

// userTriggers leaves out those of foreign keys. Before version 15, tgisinternal also marks the ones that a partition inherits.
const userTriggers = `SELECT format('%I on %s', tgname, tgrelid::regclass) FROM pg_trigger JOIN family ON tgrelid = member
	WHERE NOT EXISTS (SELECT FROM pg_constraint k WHERE k.oid = tgconstraint AND contype <> 't') AND tgenabled <> 'D'`

// hazard is a way in which archiving a table would destroy data that no file holds, show it to new readers, or could not work.
type hazard struct {
	// culprits selects names from the family.
	culprits string
	// complaint ends, if the hazard can be waived, where the line that waives it follows.
	complaint string
	onDelete  bool
	waivedBy  rds.Risk
	// isGuardable is set if a culprit is harmless once it is among the guards of the purge.
	isGuardable bool
}

var hazards = []hazard{
	{
		culprits:  "SELECT oid::regclass::text FROM pg_class JOIN family ON oid = member WHERE relkind NOT IN ('r', 'p')",
		complaint: "%s is not a plain or partitioned table: archive the tables that hold the rows",
	},
	{
		culprits:  "SELECT oid::regclass::text FROM pg_class JOIN family ON oid = member WHERE oid <> to_regclass($1) AND NOT relispartition",
		complaint: "it is inherited by %s, whose own columns would be lost: archive those tables one by one",
	},
	{
		culprits:  "SELECT oid::regclass::text FROM pg_class JOIN lineage ON oid = member WHERE relrowsecurity",
		complaint: "row-level security is on for %s, which can hide rows and does not protect the files: turn it off or, if this user bypasses it and the files may hold every row",
		waivedBy:  rds.RowLevelSecurity,
	},
	{
		// The extension PostgreSQL Anonymizer keeps its rules as security labels.
		culprits: "SELECT format('%I of %s', attname, attrelid::regclass) FROM pg_seclabel JOIN lineage ON objoid = member " +
			"JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid WHERE classoid = 'pg_class'::regclass AND label ILIKE 'masked with%'",
		complaint: "column %s is masked, which can alter a copy and does not protect the files: remove the mask or, if this user reads it in clear and the files may hold it so",
		waivedBy:  rds.Masking,
	},
	{
		culprits:  "SELECT current_user::text WHERE NOT has_table_privilege(to_regclass($1), 'SELECT')",
		complaint: "user %s may not read it: grant SELECT",
	},
	{
		culprits:  "SELECT current_user::text WHERE NOT has_table_privilege(to_regclass($1), 'DELETE')",
		complaint: `user %s may not delete from it: grant DELETE, or set purge = "none"`,
		onDelete:  true,
	},
	{
		culprits: "SELECT " + keyNameSQL + " FROM " + keysToFamily + " AND confdeltype IN ('c', 'n', 'd')",
		complaint: "foreign key %s would delete or change rows that are not archived: give that table a table block with time_from, so that its rows leave with these; " +
			`or make the key ON DELETE NO ACTION; or set purge = "none"`,
		onDelete: true, isGuardable: true,
	},
	{
		culprits:  userTriggers + " AND tgtype & 8 <> 0",
		complaint: "trigger %s runs on delete and may change data that is not archived: drop it or, if it is harmless",
		onDelete:  true, waivedBy: rds.DeleteTriggers,
	},
	{
		culprits:  "SELECT format('%I on %s', rulename, ev_class::regclass) FROM pg_rewrite JOIN family ON ev_class = member WHERE ev_type = '4' AND ev_enabled <> 'D'",
		complaint: `rule %s rewrites a delete: drop it, or set purge = "none"`,
		onDelete:  true,
	},
	{
		culprits:  "SELECT DISTINCT quote_ident(pubname) FROM " + publishingDeletes,
		complaint: "publication %s would delete the rows from its subscribers too: take delete out of what it publishes or, if recent rows are enough there",
		onDelete:  true, waivedBy: rds.Publications,
	},
	{
		culprits: `SELECT t.oid::regclass::text FROM pg_class t JOIN family ON t.oid = family.member
			WHERE relkind = 'r' AND relreplident <> 'f' AND EXISTS (SELECT FROM ` + publishingDeletes + `) AND NOT EXISTS (
			SELECT FROM pg_index WHERE indrelid = t.oid AND indimmediate AND (t.relreplident = 'd' AND indisprimary OR t.relreplident = 'i' AND indisreplident))`,
		complaint: "%s is published and has no replica identity, so PostgreSQL refuses to delete from it: give it a primary key, or set its REPLICA IDENTITY to FULL",
		onDelete:  true,
	},
	{
		culprits:  downstream + "SELECT oid::regclass::text FROM pg_class JOIN downstream ON oid = member WHERE relkind = 'm'",
		complaint: `materialized view %s would lose its history at the next refresh: set purge = "none" or, if recent rows are enough there`,
		onDelete:  true, waivedBy: rds.MaterializedViews,
	},
	{
		culprits: `, oid_types AS (SELECT 'oid'::regtype::oid AS id UNION SELECT t.oid FROM pg_type t JOIN oid_types ON id IN (typbasetype, typelem))
			SELECT quote_ident(attname) FROM pg_attribute JOIN oid_types ON atttypid = id
			WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped AND EXISTS (SELECT FROM pg_largeobject_metadata)`,
		complaint: "column %s may name large objects, which are not archived and which vacuumlo removes once no row names them: store them as bytea or, if it names none",
		onDelete:  true, waivedBy: rds.LargeObjects,
	},
}

// dropHazards are those of a table whose partitions are dropped.
var dropHazards = []hazard{
	{
		culprits: `SELECT DISTINCT format('GRANT %s TO %I', relowner::regrole, current_user) FROM pg_class JOIN family ON oid = member WHERE NOT pg_has_role(relowner, 'USAGE')
			UNION SELECT format('GRANT USAGE ON SCHEMA %s TO %I', relnamespace::regnamespace, current_user) FROM pg_class JOIN family ON oid = member
			WHERE NOT has_schema_privilege(relnamespace, 'USAGE')`,
		complaint: `this user may not drop its partitions, which takes the rights of their owner: run %s, or set purge = "delete"`,
	},
	{
		culprits: `SELECT quote_ident(evtname) FROM pg_event_trigger WHERE evtenabled <> 'D' AND evtevent IN ('ddl_command_start', 'ddl_command_end', 'sql_drop')
			AND coalesce(evttags && '{DROP TABLE,ALTER TABLE}', true)`,
		complaint: `event trigger %s runs when a partition is dropped, and may change other data or pass the drop on to another database: set purge = "delete" or, if it is harmless`,
		waivedBy:  rds.EventTriggers,
	},
}

// cannotLockRows is the hazard of a table whose family has a cascading key to it.
var cannotLockRows = hazard{
	culprits:  "SELECT current_user::text WHERE NOT has_any_column_privilege(to_regclass($1), 'UPDATE')",
	complaint: "user %s may not lock its rows, which keeps a cascade from taking a row that is not archived: grant UPDATE on any one of its columns",
}

func (i inspector) ArchiveHazards(ctx context.Context, t rds.Table, guards []rds.Reference) ([]string, error) {
	sought := hazards
	if t.Purge == rds.PurgeDropPartition && t.TimeFrom.IsZero() {
		sought = slices.Concat(hazards, dropHazards)
	}
	sought = lists.Reject(sought, func(h hazard) bool {
		return h.onDelete && !t.Purge.RemovesRows() || slices.Contains(t.AcceptRisks, h.waivedBy)
	})
	guarded := lists.Map(lists.Filter(guards, func(r rds.Reference) bool { return r.Cascades }), func(r rds.Reference) string { return r.Name })
	if len(guarded) > 0 {
		sought = append(sought, cannotLockRows)
	}
	found, err := findHazards(ctx, i.conn, t.Name, sought)
	if err != nil {
		return nil, err
	}
	inSubquery, err := i.subqueryHazards(ctx, t)
	found = append(withoutGuarded(found, guarded), inSubquery...)
	// Each complaint gives the one line that accepts them all.
	toAccept := slices.Clone(t.AcceptRisks)
	for _, h := range found {
		if h.waivedBy != "" {
			toAccept = append(toAccept, h.waivedBy)
		}
	}
	return complaints(found, toAccept), err
}

func withoutGuarded(found []foundHazard, guarded []string) []foundHazard {
	rest := lists.Map(found, func(h foundHazard) foundHazard {
		if h.isGuardable {
			h.names = lists.Without(h.names, guarded)
		}
		return h
	})
	return lists.Filter(rest, func(h foundHazard) bool { return len(h.names) > 0 })
}

// The hazards of a restore's target.
var (
	// Rows that land in a partition or go through a view may end up in an archived table, and be archived twice.
	notOnItsOwn = hazard{
		culprits:  "SELECT oid::regclass::text FROM pg_class WHERE oid = to_regclass($1) AND (relkind <> 'r' OR EXISTS (SELECT FROM pg_inherits WHERE oid IN (inhrelid, inhparent)))",
		complaint: "%s is a view, a partition or a parent: choose a plain table that stands alone",
	}
	// What an AFTER trigger does to a row does not show in RETURNING.
	insertTriggers = hazard{
		culprits:  userTriggers + " AND tgtype & 4 <> 0",
		complaint: "trigger %s runs on insert and may alter the rows or count them again: restore into a new table or, if it is harmless",
		waivedBy:  rds.InsertTriggers,
	}
)

func (i inspector) RestoreHazards(ctx context.Context, r rds.Restore) ([]string, error) {
	var sought []hazard
	if !r.GoesBack() {
		sought = append(sought, notOnItsOwn)
	}
	if !r.AcceptTriggers {
		sought = append(sought, insertTriggers)
	}
	found, err := findHazards(ctx, i.conn, r.Target(), sought)
	return complaints(found, []rds.Risk{rds.InsertTriggers}), err
}

// foundHazard is a hazard that a table has, with the names of its culprits.
type foundHazard struct {
	hazard
	names []string
}

func complaints(found []foundHazard, toAccept []rds.Risk) []string {
	return lists.Map(found, func(h foundHazard) string {
		complaint := fmt.Sprintf(h.complaint, report.Brief(h.names))
		if h.waivedBy == "" {
			return complaint
		}
		return complaint + ", set accept_risks = " + report.List(toAccept)
	})
}

func findHazards(ctx context.Context, conn *pgx.Conn, table sqlname.Relation, sought []hazard) ([]foundHazard, error) {
	var found []foundHazard
	var batch pgx.Batch
	// These cost far more to plan than to run, and every purge asks them again.
	batch.Queue("SELECT set_config('plan_cache_mode', 'force_generic_plan', true)")
	for _, h := range sought {
		batch.Queue(family+h.culprits+" ORDER BY 1", table.SQL()).Query(func(rows pgx.Rows) error {
			culprits, err := pgx.CollectRows(rows, pgx.RowTo[string])
			if len(culprits) > 0 {
				found = append(found, foundHazard{h, culprits})
			}
			return err
		})
	}
	batch.Queue("SELECT set_config('plan_cache_mode', 'auto', true)")
	if err := conn.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("reading the keys, triggers and rules of %s: %w", table, classify(err))
	}
	return found, nil
}

// A table that exists needs no CREATE. The catalog is read directly, as to_regclass fails without USAGE.
const schemaAccessQuery = `SELECT current_user::text, has_schema_privilege(n.oid, 'USAGE')
	AND (has_schema_privilege(n.oid, 'CREATE') OR EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = $2))
FROM pg_namespace n WHERE nspname = $1`

func (s source) CheckCanCreate(ctx context.Context, r rds.Restore) error {
	into := r.Into
	var user string
	var allowed bool
	err := s.conn.QueryRow(ctx, schemaAccessQuery, string(into.Schema), string(into.Name)).Scan(&user, &allowed)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return report.InputErrorf("into", "schema %s does not exist: create it, or choose one that does", into.Schema)
	case err != nil:
		return fmt.Errorf("looking up schema %s: %w", into.Schema, err)
	case !allowed:
		return report.InputErrorf("into", "user %[1]s may not put a table in schema %[2]s: run GRANT USAGE, CREATE ON SCHEMA %[2]s TO %[1]s, or choose another schema", sqlname.Identifier(user), into.Schema)
	}
	return s.checkJoinsNoPublication(ctx, r)
}
