package provider_test

import "testing"

func TestADatabaseRowThatComesBackNeedsAKey(t *testing.T) {
	w := newClientWorld(t)
	with := func(setting string) string { return replace(t, w.archive(), `"delete"`, `"delete"`+"\n"+setting) }
	w.db.Exec("ALTER TABLE issuance ADD PRIMARY KEY (id)")
	w.configure(w.archive())
	w.converge().says(`Set key = ["id"]`)

	w.db.Exec("INSERT INTO issuance VALUES (2, '2025-05-31 23:59Z', 'corrected')")
	w.apply(exitError).says("2025-05-31", "set key")
	w.configure(with(`key = ["number"]`))
	w.plan(exitError).says("has no column named number")
	w.configure(with(`key = ["id"]` + "\n" + `late_rows = "keep_both"`))
	w.plan(exitError).says("remove late_rows or key")

	w.configure(with(`key = ["ID"]`))
	w.converge().says("public.issuance (acme): will permanently REPLACE 1 archived row")
	w.wantIDs("issuance", "3 4")
	w.binary(exitOK, "lookup", "--table", "public.issuance", "--where", "id=2").says("corrected", "Found 1 row")
}
