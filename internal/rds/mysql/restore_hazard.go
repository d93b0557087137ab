package mysql

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// RestoreHazards asks for the privileges of a table that does not exist yet too, as the first load will.
func (i inspector) RestoreHazards(ctx context.Context, r rds.Restore) ([]string, error) {
	target := r.Target()
	table, err := i.readTable(ctx, target)
	if err != nil {
		return nil, err
	}
	switch {
	case isOwnTable(target):
		return []string{"it holds the ledger: choose another table"}, nil
	case table.isView():
		return []string{fmt.Sprintf("%s is a view: choose a plain table", target)}, nil
	case table.engine != innoDB && table.kind != "":
		return []string{fmt.Sprintf("its engine is %s, in which a load cannot commit with the ledger: change it to InnoDB, or restore into a new table", table.engine)}, nil
	}
	rights, err := i.readGrants(ctx)
	if err != nil {
		return nil, err
	}
	var hazards []string
	for _, p := range []privilege{selectPrivilege, insertPrivilege} {
		if !rights.hasOn(target, p) {
			hazards = append(hazards, fmt.Sprintf("this user lacks the %s privilege on it: run %s", p, rights.statement(p, target)))
		}
	}
	if r.AcceptTriggers {
		return hazards, nil
	}
	triggers, err := i.insertTriggerHazards(ctx, target, rights)
	return append(hazards, triggers...), err
}

func (i inspector) insertTriggerHazards(ctx context.Context, table sqlname.Relation, rights grants) ([]string, error) {
	accept := "set accept_risks = " + report.List([]rds.Risk{rds.InsertTriggers})
	if !rights.hasOn(table, triggerPrivilege) {
		return []string{fmt.Sprintf("this user cannot see its triggers, and one may count the rows again: run %s or, if none does, %s", rights.statement(triggerPrivilege, table), accept)}, nil
	}
	triggers, err := i.triggersOn(ctx, table, insertPrivilege)
	if err != nil || len(triggers) == 0 {
		return nil, err
	}
	return []string{fmt.Sprintf("trigger %s runs on insert and may alter the rows or count them again: restore into a new table or, if it is harmless, %s", report.Brief(triggers), accept)}, nil
}

// CheckCanCreate takes a table that exists as it is, since whoever made it chose its readers.
func (s source) CheckCanCreate(ctx context.Context, r rds.Restore) error {
	into := r.Into
	table, err := s.readTable(ctx, into)
	if err != nil || table.kind != "" {
		return err
	}
	var foldsNames bool
	if err := s.conn.scan(ctx, "SELECT @@lower_case_table_names = 1", nil, &foldsNames); err != nil {
		return err
	}
	if foldsNames && into.Name != into.Name.Folded() {
		return report.InputErrorf("into", "this server stores the name of every table in lower case: write %s so", into)
	}
	_, isVisible, err := s.ListTables(ctx, into.Schema)
	if err != nil {
		return err
	}
	if !isVisible {
		return report.InputErrorf("into", "database %s does not exist, or this user has no privilege in it: create it, or choose one that does", into.Schema)
	}
	rights, err := s.readGrants(ctx)
	if err != nil {
		return err
	}
	if !rights.hasOn(into, createPrivilege) {
		return report.InputErrorf("into", "this user may not create %s: run %s, or create the table yourself", into, rights.statement(createPrivilege, into))
	}
	return s.checkNoNewReader(ctx, r, rights)
}

// readersQuery gives the grants of SELECT on databases and on tables. A grant on a table outlasts it, and holds for the next of that name.
const readersQuery = `SELECT User, Host, Db, '' FROM mysql.db WHERE Select_priv = 'Y' UNION ALL SELECT User, Host, '', '' FROM mysql.user WHERE Select_priv = 'Y'
UNION ALL SELECT User, Host, Db, Table_name FROM mysql.tables_priv WHERE FIND_IN_SET('Select', Table_priv) OR FIND_IN_SET('Select', Column_priv) AND Db = ? AND Table_name = ?`

// revokesQuery gives the databases that are taken out of a grant of SELECT on the whole server.
const revokesQuery = `SELECT User, Host, revoked.name, '' FROM mysql.user,
JSON_TABLE(User_attributes, '$.Restrictions[*]' COLUMNS (name VARCHAR(64) CHARACTER SET utf8mb4 PATH '$.Database', taken JSON PATH '$.Privileges')) AS revoked
WHERE JSON_CONTAINS(revoked.taken, '"SELECT"')`

// readReaders gives the lines of each account that bear on who may read a table, or any whole table.
func (s source) readReaders(ctx context.Context, table sqlname.Relation, hasRevokes bool) (map[string][]grant, error) {
	byAccount := map[string][]grant{}
	read := func(query string, args []any, isRevoke bool) error {
		var user, host string
		var on sqlname.Relation
		return s.conn.each(ctx, query, args, []any{&user, &host, &on.Schema, &on.Name}, func() error {
			account := literal(user) + "@" + literal(host)
			byAccount[account] = append(byAccount[account], grant{isRevoke: isRevoke, privileges: []privilege{selectPrivilege}, on: on})
			return nil
		})
	}
	if err := read(readersQuery, nameArgs(table), false); err != nil || !hasRevokes {
		return byAccount, err
	}
	return byAccount, read(revokesQuery, nil, true)
}

// checkNoNewReader refuses a new table that someone could read who cannot read the archived one. MySQL cannot take a grant back from one table of a database.
func (s source) checkNoNewReader(ctx context.Context, r rds.Restore, own grants) error {
	remedy := fmt.Sprintf("if they may read the rows, run CREATE TABLE %s.%s LIKE %s.%s yourself",
		backticked(r.Into.Schema), backticked(r.Into.Name), backticked(r.Table.Schema), backticked(r.Table.Name))
	byAccount, err := s.readReaders(ctx, r.Into, !own.hasPatterns) // The setting that allows partial revokes turns patterns off.
	switch {
	case isDenied(err) && r.Into.Schema == r.Table.Schema:
		return nil
	case isDenied(err):
		return report.InputErrorf("into", "this user cannot see who may read database %s, and they could read the restored rows: choose a table in database %s or, %s",
			r.Into.Schema, r.Table.Schema, remedy)
	case err != nil:
		return fmt.Errorf("listing the readers of database %s: %w", r.Into.Schema, err)
	}
	var gaining []string
	for account, lines := range byAccount {
		theirs := grants{lines: lines, hasPatterns: own.hasPatterns}
		if account != own.account && theirs.hasOn(r.Into, selectPrivilege) && !theirs.hasOn(r.Table, selectPrivilege) {
			gaining = append(gaining, account)
		}
	}
	if len(gaining) == 0 {
		return nil
	}
	slices.Sort(gaining)
	return report.InputErrorf("into", "%s could read %s, and cannot read %s: choose another table or, %s", report.Brief(gaining), r.Into, r.Table, remedy)
}
