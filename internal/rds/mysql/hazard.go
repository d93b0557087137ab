package mysql

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// mostUnindexedRows bounds a table that is purged with no index. Each chunk then reads all of it, and waits for every row that is locked.
const mostUnindexedRows = 1_000_000

func (i inspector) ArchiveHazards(ctx context.Context, t rds.Table, guards []rds.Reference) ([]string, error) {
	if complaint := i.misplaced(t.Name); complaint != "" {
		return []string{complaint}, nil
	}
	table, err := i.readTable(ctx, t.Name)
	if err != nil {
		return nil, err
	}
	if table.isView() || table.kind == "SEQUENCE" {
		return []string{fmt.Sprintf("%s is not a plain or partitioned table: archive the tables that hold the rows", t.Name)}, nil
	}
	rights, err := i.readGrants(ctx)
	if err != nil {
		return nil, err
	}
	hazards, err := i.copyHazards(ctx, t, rights)
	if err != nil || t.Purge == rds.PurgeNone {
		return hazards, err
	}
	hazards = append(hazards, tableHazards(table, rights)...)
	cascades, err := i.cascadeHazards(ctx, t.Name, guards, rights)
	if err != nil {
		return nil, err
	}
	triggers, err := i.deleteTriggerHazards(ctx, t, rights)
	if err != nil {
		return nil, err
	}
	unindexed, err := i.indexHazards(ctx, t, table)
	return slices.Concat(hazards, cascades, triggers, unindexed), err
}

// misplaced keeps a table with its ledger, so that it cannot have two, and a dump or a replica of its database has both.
func (i inspector) misplaced(table sqlname.Relation) string {
	switch {
	case table.Schema != i.conn.database:
		return fmt.Sprintf("it is not in database %s, which has the ledger: use a retention_database_archive whose database block has name = %q", i.conn.database, string(table.Schema))
	case isOwnTable(table):
		return "it holds the ledger: choose another table"
	}
	return ""
}

func (i inspector) copyHazards(ctx context.Context, t rds.Table, rights grants) ([]string, error) {
	var isReadOnly, logsStatements bool
	err := i.conn.scan(ctx, "SELECT @@read_only OR @@innodb_read_only, @@log_bin AND @@binlog_format = 'STATEMENT'", nil, &isReadOnly, &logsStatements)
	if err != nil {
		return nil, fmt.Errorf("reading the server's settings: %w", err)
	}
	live, err := i.Describe(ctx, t.Name)
	hazards := typeHazards(lists.Reject(live.Columns, func(c rowfile.Column) bool { return t.Excluded.Has(sqlname.Identifier(c.Name)) }))
	if isReadOnly {
		hazards = append(hazards, "the server is read-only, as a replica is: set host to the writer's endpoint")
	}
	if logsStatements {
		hazards = append(hazards, "the server's binlog_format is STATEMENT, with which it takes no write at READ COMMITTED: set it to ROW or MIXED in the parameter group")
	}
	// The catalog shows only the columns that the user has a right to.
	if !rights.hasOn(t.Name, selectPrivilege) {
		hazards = append(hazards, "this user may not read all of it: run "+rights.statement(selectPrivilege, t.Name))
	}
	return hazards, err
}

func tableHazards(table catalogTable, rights grants) (hazards []string) {
	if !rights.hasOn(table.name, deletePrivilege) {
		hazards = append(hazards, fmt.Sprintf(`this user may not delete from it: run %s, or set purge = "none"`, rights.statement(deletePrivilege, table.name)))
	}
	if table.engine != innoDB {
		hazards = append(hazards, fmt.Sprintf(`its engine is %s, in which a delete cannot commit with the ledger: change it to InnoDB, or set purge = "none"`, table.engine))
	}
	if table.kind == "SYSTEM VERSIONED" {
		hazards = append(hazards, `it is system-versioned, so a deleted row would stay as history: drop its versioning, or set purge = "none"`)
	}
	return hazards
}

func (i inspector) cascadeHazards(ctx context.Context, table sqlname.Relation, guards []rds.Reference, rights grants) ([]string, error) {
	if !rights.hasOnServer(processPrivilege) {
		return []string{fmt.Sprintf(`this user cannot see every foreign key to it, and one may delete rows that are not archived: run %s, or set purge = "none"`,
			rights.statement(processPrivilege, sqlname.Relation{}))}, nil
	}
	keys, err := i.foreignKeys(ctx, table)
	cascades := unguardedCascades(keys, guards)
	if err != nil || len(cascades) == 0 {
		return nil, err
	}
	return []string{fmt.Sprintf("foreign key %s would delete or change rows that are not archived: give that table a table block with time_from, so that its rows leave with these; "+
		`or make the key ON DELETE NO ACTION; or set purge = "none"`, report.Brief(cascades))}, nil
}

func (i inspector) deleteTriggerHazards(ctx context.Context, t rds.Table, rights grants) ([]string, error) {
	if slices.Contains(t.AcceptRisks, rds.DeleteTriggers) {
		return nil, nil
	}
	accept := "set accept_risks = " + report.List(append(slices.Clone(t.AcceptRisks), rds.DeleteTriggers))
	if !rights.hasOn(t.Name, triggerPrivilege) {
		return []string{fmt.Sprintf("this user cannot see its triggers, and one may change data that is not archived: run %s or, if none does, %s",
			rights.statement(triggerPrivilege, t.Name), accept)}, nil
	}
	triggers, err := i.triggersOn(ctx, t.Name, deletePrivilege)
	if err != nil || len(triggers) == 0 {
		return nil, err
	}
	return []string{fmt.Sprintf("trigger %s runs on delete and may change data that is not archived: drop it or, if it is harmless, %s", report.Brief(triggers), accept)}, nil
}

// triggersOn names those that run on an INSERT or a DELETE. It finds none unless the user has the TRIGGER privilege on the table.
func (i inspector) triggersOn(ctx context.Context, table sqlname.Relation, event privilege) ([]string, error) {
	const query = "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ? AND LOCATE(?, EVENT_MANIPULATION) > 0 ORDER BY 1"
	names, err := collect[sqlname.Identifier](ctx, i.conn, query, append(nameArgs(table), string(event))...)
	if err != nil {
		return nil, fmt.Errorf("reading the triggers of %s: %w", table, err)
	}
	return lists.Map(names, func(name sqlname.Identifier) string { return fmt.Sprintf("%s on %s", name, table) }), nil
}

func (i inspector) indexHazards(ctx context.Context, t rds.Table, table catalogTable) ([]string, error) {
	columns := []sqlname.Identifier{t.TimeColumn}
	if !t.TimeFrom.IsZero() {
		columns = t.TimeFrom.Columns()
	}
	if table.rows <= mostUnindexedRows || columns[0] == "" {
		return nil, nil
	}
	all, err := i.readIndexes(ctx, t.Name)
	if err != nil || all.startingWith(lists.Map(columns, func(name sqlname.Identifier) string { return string(name) })) != "" {
		return nil, err
	}
	return []string{fmt.Sprintf(`it has more than %s and no index that starts with %s, so each delete would go through them all: create one, or set purge = "none"`,
		report.Count(mostUnindexedRows, "row"), columns[0])}, nil
}

func (s source) Warnings(ctx context.Context, t rds.Table, rows rds.Selection) ([]report.Notice, error) {
	all, err := s.readIndexes(ctx, rows.Name)
	if err != nil {
		return nil, err
	}
	var notices []report.Notice
	if column := sqlname.Identifier(rows.DatedBy()[0]); all.startingWith(rows.DatedBy()) == "" {
		notices = append(notices, report.Notice{
			Summary: fmt.Sprintf("%s has no index on %s", t.Name, column),
			Detail: fmt.Sprintf("Every plan and every chunk reads the whole table, and a purge is refused once it has more than %s. Create an index that starts with %s.",
				report.Count(mostUnindexedRows, "row"), column),
			Impact: report.Advice,
		})
	}
	if len(all.primaryKey()) == 0 && t.Purge != rds.PurgeNone {
		table, err := s.readTable(ctx, rows.Name)
		if err != nil {
			return nil, err
		}
		if table.rows > rds.DefaultChunkRows {
			notices = append(notices, report.Notice{
				Summary: fmt.Sprintf("%s has no primary key", t.Name),
				Detail:  "A replica may search the table for each row that is deleted, and so fall far behind. Give the table a primary key, which may be invisible, or set max_replica_lag.",
				Impact:  report.Advice,
			})
		}
	}
	return append(notices, rows.HiddenKeyWarnings()...), nil
}
