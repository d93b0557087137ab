package provider_test

import (
	"encoding/json"
	"slices"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestLookupFindsWhatTheDatabaseWouldOrSaysWhyNot(t *testing.T) {
	w := newClientWorld(t)
	w.db.Exec("DROP TABLE issuance",
		`CREATE TABLE issuance (id int, created_at timestamptz, who text, doc jsonb, opens time(3), host inet, card macaddr, total numeric, wait interval)`,
		`INSERT INTO issuance VALUES
			(1, '2025-01-05Z', 'ann', '{"b": [1.50, "é"], "a": 1}', '09:30', '10.0.0.1', '08:00:2b:01:02:03', 1000.0, '1 day'),
			(2, '2025-01-05Z', ' ann', '{"a": 1}', '21:30:00.5', '2001:db8::1/64', '08:00:2b:01:02:04', 0.5, '24 hours')`,
		"CREATE TABLE original AS TABLE issuance")
	w.configure(w.archive())
	w.apply(exitOK)
	lookup := func(wantExit int, where string, more ...string) output {
		t.Helper()
		return w.binary(wantExit, append([]string{"lookup", "--table", "public.issuance", "--where", where}, more...)...)
	}

	for _, where := range []string{
		`doc='{"a":1}'`, `doc='{"a":1.0,"b":[1.5,"\u00e9"]}'`, `doc='{"a":"1"}'`,
		"opens='09:30'", "opens='9:30 pm'", "opens='21:30:00.50'",
		"host='10.0.0.1/32'", "host='10.0.0.1/24'", "host='2001:0DB8:0:0::1/64'", "card='08-00-2B-01-02-03'",
		"total='1e3'", "total='.50'", "who=' ann'",
	} {
		var found struct{ Rows []rds.Match }
		check.NoError(t, json.Unmarshal([]byte(lookup(exitOK, where, "--json").text), &found))
		want := w.db.Query("SELECT id FROM original WHERE " + where)
		check.Equal(t, slices.Concat(want...), lists.Map(found.Rows, func(m rds.Match) string { return *m.Values["id"] }), where)
	}
	lookup(exitOK, "who=\ufeffann\r").says("Found 1 row")
	lookup(exitOK, `who="ann"`).says("Found 1 row")
	lookup(exitOK, "who= ann").says("Found 2 rows")
	lookup(exitError, "doc={a:1}").says("is not a value that column doc can hold")
	lookup(exitChanges, "wait=1 day").says("Found 1 row", "has type interval, which matches only as the database prints it")

	t.Log("A column that was added leaves no doubt, and one that was renamed does.")
	w.db.Exec("ALTER TABLE issuance ADD note text", "INSERT INTO issuance (id, created_at, who, note) VALUES (3, '2025-02-05Z', 'ann', 'x')")
	w.apply(exitOK)
	lookup(exitOK, "note=x").says("Found 1 row")
	lookup(exitOK, "note=x", "--through", "2025-01").says("Found 0 rows")
	w.db.Exec("ALTER TABLE issuance RENAME who TO person", "INSERT INTO issuance (id, created_at, person) VALUES (4, '2025-03-05Z', 'ann')")
	w.apply(exitOK)
	lookup(exitChanges, "person=ann").says("Found 1 row", "2025-01-05 and 2025-02-05 have no column person, and have who")
	lookup(exitChanges, "who=ann").says("Found 2 rows", "2025-03-05 have no column who, and have person")
	lookup(exitOK, "who=ann", "--through", "2025-02").says("Found 2 rows")
}
