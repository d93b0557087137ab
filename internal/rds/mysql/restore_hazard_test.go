package mysql

import (
	"strings"
	"testing"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func TestARestoreIsRefusedWhereItCannotBeProved(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE things (n int)", "CREATE TABLE loose (n int) ENGINE = MyISAM", "CREATE VIEW seen AS SELECT * FROM things",
		"CREATE TRIGGER counts AFTER INSERT ON things FOR EACH ROW SET @n = NEW.n")
	user := "restorer_" + db.Name
	db.Exec("CREATE USER "+user+"@localhost", "GRANT SELECT ON "+db.Name+".* TO "+user+"@localhost")
	limited := openAs(t, db, user)
	hazards := func(s source, r rds.Restore) string {
		r.Table = s.table("things")
		return strings.Join(check.Must(s.RestoreHazards(t.Context(), r)), "\n")
	}
	check.Contains(t, hazards(s, rds.Restore{}), "trigger counts on")
	check.Equal(t, "", hazards(s, rds.Restore{AcceptTriggers: true}))
	check.Equal(t, "", hazards(s, rds.Restore{Into: s.table("fresh")}))
	check.Contains(t, hazards(s, rds.Restore{Into: s.table("loose")}), "its engine is MyISAM")
	check.Contains(t, hazards(s, rds.Restore{Into: s.table("seen")}), "is a view")
	check.Contains(t, hazards(limited, rds.Restore{}), "cannot see its triggers", "lacks the INSERT privilege")
	check.Error(t, limited.CheckCanCreate(t.Context(), rds.Restore{Table: s.table("things"), Into: s.table("fresh")}), "GRANT CREATE ON")
}

func TestARestoresOwnTableGetsNoNewReader(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE things (n int)")
	elsewhere := sandboxtest.NewMySQL(t, "")
	canCreate := func(s source, database string) error {
		return s.CheckCanCreate(t.Context(), rds.Restore{Table: s.table("things"), Into: sqlname.Relation{Schema: sqlname.Identifier(database), Name: "fresh"}})
	}
	user := "maker_" + db.Name
	maker, reader := user+"@localhost", "reader_"+db.Name+"@localhost"
	db.Exec("CREATE USER "+maker+", "+reader, "GRANT ALL ON "+db.Name+".* TO "+maker, "GRANT ALL ON "+elsewhere.Name+".* TO "+maker)
	limited := openAs(t, db, user)
	check.NoError(t, canCreate(limited, db.Name))
	check.Error(t, canCreate(limited, elsewhere.Name), "cannot see who may read database")
	check.Error(t, canCreate(s, "missing"), "database missing does not exist")
	check.NoError(t, canCreate(s, elsewhere.Name))

	db.Exec(`GRANT SELECT ON "` + elsewhere.Name + `%".* TO ` + reader)
	check.Error(t, canCreate(s, elsewhere.Name), "'reader_"+db.Name+"'@'localhost' could read")
	db.Exec("CREATE TABLE fresh (n int)", "GRANT SELECT (n) ON fresh TO "+reader)
	check.NoError(t, canCreate(s, db.Name))
	db.Exec("DROP TABLE fresh")
	check.Error(t, canCreate(s, db.Name), "could read")

	db.Exec("GRANT SELECT ON things TO " + reader)
	check.NoError(t, canCreate(s, elsewhere.Name))
}
