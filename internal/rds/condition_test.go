package rds_test

import (
	"testing"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func (w *world) setWhere(text string) { w.table().Where = check.Must(condition.Parse(text)) }

func TestWhereKnowsEnumsUUIDsAndDomains(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "domains")
	const token = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	w := parallelWorld(t, createIssuance, fillIssuance,
		"CREATE TYPE stage AS ENUM ('open', 'closed'); CREATE DOMAIN step AS stage; CREATE DOMAIN cents AS numeric; CREATE TABLE final (step step)",
		"ALTER TABLE issuance ADD stage stage DEFAULT 'closed', ADD step step DEFAULT 'closed', ADD price cents DEFAULT 5, ADD token uuid, ADD extra json",
		`INSERT INTO final VALUES ('closed'); UPDATE issuance SET note = 'a\b''%', token = '`+token+`' WHERE id IN (1, 3); UPDATE issuance SET step = 'open' WHERE id = 3`)
	for text, want := range map[string]string{
		"stage = 'clsoed'": `refuses a value in the condition (invalid input value for enum public.stage: "clsoed")`,
		"token = 'abc'":    "refuses a value in the condition",
		"stage > 'open'":   "use =, <> or IN",
		"price = 'cheap'":  "write a number",
		"extra = '{}'":     "can only be tested with IS NULL",
	} {
		w.setWhere(text)
		_, err := w.inspect()
		check.Error(t, err, want)
	}

	w.setWhere(`stage = 'closed' AND step <> 'open' AND step IN (SELECT step FROM public.final WHERE step = 'closed') AND price > 4.5 AND note = 'a\b''%' AND token = '` + token + `'`)
	w.converge()
	w.wantHot("2:null", `3:a\b'%`, "4:d", "5:e")
	check.Contains(t, string(w.ReadObject("acme/_declaration.json")), `"format_version":2`)
}

func TestASubqueryThatMayMissValuesIsRefused(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "row-level security")
	w := parallelWorld(t, createIssuance, fillIssuance, "CREATE TABLE kept (id int); INSERT INTO kept VALUES (4); CREATE VIEW kept_ids AS SELECT id FROM kept")
	w.client.Database.User = w.Name + "_archiver"
	user := sqlname.Identifier(w.client.Database.User).SQL()
	w.db.Exec("CREATE ROLE "+user+" LOGIN", "GRANT ALL ON issuance TO "+user, "GRANT CREATE ON DATABASE "+sqlname.Identifier(w.db.Name).SQL()+" TO "+user)
	w.setWhere("id NOT IN (SELECT id FROM public.kept)")
	check.Error(t, w.apply(), "permission denied for table kept", "grant it SELECT")

	w.db.Exec("GRANT SELECT ON kept, kept_ids TO "+user, "ALTER TABLE kept ENABLE ROW LEVEL SECURITY")
	check.Error(t, w.apply(), "row-level security policy for table")

	w.db.Exec("ALTER TABLE kept DISABLE ROW LEVEL SECURITY", "INSERT INTO pg_seclabel VALUES ('kept'::regclass, 'pg_class'::regclass, 1, 'anon', 'MASKED WITH VALUE 0')")
	w.setWhere("id NOT IN (SELECT id FROM public.kept_ids)")
	check.Error(t, w.apply(), "column id of public.kept is masked", "accept_risks")
	check.Equal(t, nil, w.files(), "the files")

	w.table().AcceptRisks = []rds.Risk{rds.Masking}
	w.converge()
	w.wantHot("4:d", "5:e")
}

func TestACopyFollowsASubqueryThatPicksAsManyOtherRows(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, "CREATE TABLE wanted (id int); INSERT INTO wanted VALUES (1)")
	w.table().Purge = rds.PurgeNone
	w.setWhere("id IN (SELECT id FROM public.wanted)")
	w.converge()
	w.db.Exec("UPDATE wanted SET id = 3")
	w.converge()
	check.Equal(t, []string{"3:"}, w.archived(ledger.Kept...), "the copied rows")
}

func TestABadKeyInARowThatDoesNotMatchIsNoProblem(t *testing.T) {
	w := parallelWorld(t)
	w.table().Key = []sqlname.Identifier{"note"}
	w.setWhere("id <> 2")
	w.converge()
	w.wantHot("2:null", "5:e")
}
