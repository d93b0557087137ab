package mysql

import (
	"strings"
	"testing"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	sandbox "terraform-provider-retention/internal/sandbox/mysql"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestHazards(t *testing.T) {
	t.Parallel()
	const (
		enough  = "GRANT SELECT, DELETE, TRIGGER ON `ö-t` TO $me; GRANT PROCESS ON *.* TO $me; "
		cascade = "CREATE TABLE $other.`é.child` (id INT, CONSTRAINT unseen FOREIGN KEY (id) REFERENCES $db.`ö-t` (id) ON DELETE "
		trigger = "CREATE TRIGGER audit AFTER DELETE ON `ö-t` FOR EACH ROW SET @a = 1; "
		role    = "CREATE ROLE $role; GRANT SELECT, DELETE, TRIGGER ON $db.* TO $role; GRANT PROCESS ON *.* TO $role; GRANT $role TO $me; GRANT SELECT ON `ö-t` TO $me; "
	)
	useRole := "SET DEFAULT ROLE $role TO $me"
	if sandbox.IsMariaDB() {
		useRole = "SET DEFAULT ROLE $role FOR $me"
	}
	for name, c := range map[string]struct {
		setUp    string
		accepted []rds.Risk
		says     []string
	}{
		"the least grants":           {setUp: enough + cascade + "NO ACTION ON UPDATE CASCADE)"},
		"grants by a role":           {setUp: role + useRole},
		"a role that is not active":  {setUp: role, says: []string{"GRANT DELETE ON", "GRANT PROCESS ON *.* TO", "GRANT TRIGGER ON"}},
		"a cascade from elsewhere":   {setUp: enough + cascade + "CASCADE)", says: []string{`"é.child" would delete or change`}},
		"a SET NULL from elsewhere":  {setUp: enough + cascade + "SET NULL)", says: []string{"foreign key unseen on"}},
		"no sight of keys":           {setUp: enough + "REVOKE PROCESS ON *.* FROM $me", says: []string{"cannot see every foreign key"}},
		"a trigger":                  {setUp: enough + trigger, says: []string{"trigger audit on"}},
		"no sight of a trigger":      {setUp: enough + trigger + "REVOKE TRIGGER ON `ö-t` FROM $me", says: []string{"cannot see its triggers"}},
		"triggers that are accepted": {setUp: enough + trigger + "REVOKE TRIGGER ON `ö-t` FROM $me", accepted: []rds.Risk{rds.DeleteTriggers}},
		"a grant that another hides": {
			setUp: "GRANT PROCESS ON *.* TO $me; GRANT ALL ON `d%`.* TO $me; GRANT SELECT, DELETE ON $db.* TO $me; " + trigger, says: []string{"cannot see its triggers"},
		},
		"sight of some columns": {setUp: enough + "REVOKE SELECT ON `ö-t` FROM $me; GRANT SELECT (id, at) ON `ö-t` TO $me", says: []string{"may not read all of it"}},
		"no transactions":       {setUp: enough + "ALTER TABLE `ö-t` ENGINE = MyISAM", says: []string{"its engine is MyISAM"}},
		"a view":                {setUp: "RENAME TABLE `ö-t` TO base; CREATE VIEW `ö-t` AS SELECT * FROM base; " + enough, says: []string{"is not a plain"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			other := sandboxtest.NewMySQL(t, "")
			db := sandboxtest.NewMySQL(t, "")
			names := strings.NewReplacer("$me", db.Name, "$role", db.Name+"r", "$db", db.Name, "$other", other.Name)
			db.Exec("CREATE TABLE `ö-t` (id INT PRIMARY KEY, at DATE, note TEXT)", "CREATE USER "+db.Name, names.Replace(strings.TrimSuffix(c.setUp, "; ")))
			s := openAs(t, db, db.Name)

			found, err := s.ArchiveHazards(t.Context(), rds.Table{Name: s.table("ö-t"), TimeColumn: "at", Purge: rds.PurgeDelete, AcceptRisks: c.accepted}, nil)
			check.NoError(t, err)
			check.Equal(t, len(c.says), len(found), found...)
			check.Contains(t, found, c.says...)
		})
	}
}

func TestALargeTableNeedsAnIndex(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE t (id INT, at DATE, KEY (id, at))")
	policy, large := rds.Table{Name: s.table("t"), TimeColumn: "at"}, catalogTable{rows: mostUnindexedRows + 1}
	check.Contains(t, check.Must(s.indexHazards(t.Context(), policy, large)), "no index that starts with at")
	db.Exec("ALTER TABLE t ADD KEY (at, id)")
	check.Equal(t, nil, check.Must(s.indexHazards(t.Context(), policy, large)))
}

func TestATableStaysWithItsLedger(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t)
	other, _ := newSource(t, createDue)
	check.Contains(t, check.Must(s.ArchiveHazards(t.Context(), rds.Table{Name: other.table("t"), Purge: rds.PurgeNone}, nil)), "which has the ledger")
	check.Contains(t, check.Must(s.ArchiveHazards(t.Context(), rds.Table{Name: s.table(trailTable), Purge: rds.PurgeNone}, nil)), "it holds the ledger")
}

func TestALedgerThatCannotBeReadIsNotEmpty(t *testing.T) {
	t.Parallel()
	owner, db := newSource(t, createDue)
	check.NoError(t, owner.PrepareTrail(t.Context()))
	db.Exec("CREATE USER "+db.Name, "GRANT ALL ON t TO "+db.Name)
	s := openAs(t, db, db.Name)
	_, _, err := s.LoadLedger(t.Context(), s.table("t"))
	check.Error(t, err, "grant this user")
	_, err = s.ListLedgers(t.Context())
	check.Error(t, err, "grant this user")

	db.Exec("ALTER TABLE retention_archives ENGINE = MyISAM")
	_, _, err = owner.LoadLedger(t.Context(), s.table("t"))
	check.Error(t, err, "has no transactions")
}

func TestViewsAreFollowed(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, createDue, "CREATE VIEW recent AS SELECT id FROM t; CREATE VIEW latest AS SELECT MAX(id) AS id FROM recent",
		"CREATE TABLE t_old (id INT); CREATE VIEW unrelated AS SELECT id FROM t_old")
	check.Equal(t, []string{db.Name + ".latest", db.Name + ".recent"}, check.Must(s.Views(t.Context(), s.table("t"))))
}

func TestAPartialRevokeTakesAPrivilegeAway(t *testing.T) {
	t.Parallel()
	g := grants{lines: parseGrants([]string{
		`GRANT SELECT, TRIGGER ON *.* TO "me"@"%"`, `REVOKE TRIGGER ON "shop".* FROM "me"@"%"`, `GRANT TRIGGER ON "sh_p".* TO "me"@"%"`,
		`GRANT INSERT ("a), TRIGGER, (b") ON "shop"."t" TO "me"@"%"`,
	})}
	table := check.Must(rds.ParseRelation("shop.t"))
	check.Equal(t, []bool{true, false}, []bool{g.hasOn(table, selectPrivilege), g.hasOn(table, triggerPrivilege)})
}
