package rds_test

import (
	"slices"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestWhatADeleteWouldLoseOrTripOverIsRefusedAtPlan(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these hazards")
	t.Parallel()
	partitioned := []string{
		"CREATE TABLE everything (id int, created_at timestamptz, note text) PARTITION BY RANGE (created_at)",
		"CREATE TABLE issuance PARTITION OF everything DEFAULT", fillIssuance,
	}
	plain := []string{createIssuance, fillIssuance}
	for name, c := range map[string]struct {
		table, then  []string
		says, remedy string
	}{
		"a large object": {
			plain, []string{"CREATE DOMAIN lo AS oid", "ALTER TABLE issuance ADD scan lo", "UPDATE issuance SET scan = lo_from_bytea(0, 'pdf')"},
			`column scan may name large objects`, "ALTER TABLE issuance DROP scan",
		},
		"a trigger that a partition inherits in version 14": {
			partitioned, []string{
				"CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
				"CREATE TRIGGER audit AFTER DELETE ON everything FOR EACH ROW EXECUTE FUNCTION nothing()",
				"UPDATE pg_trigger SET tgisinternal = true WHERE tgrelid = 'issuance'::regclass",
			},
			"trigger audit on public.issuance runs on delete", "DROP TRIGGER audit ON everything",
		},
		"a published table with no key": {
			plain, []string{"CREATE PUBLICATION feed FOR TABLE issuance"},
			"issuance is published and has no replica identity", "ALTER PUBLICATION feed SET (publish = 'insert')",
		},
		"a partition that is published as its parent": {
			partitioned, []string{"ALTER TABLE issuance ADD PRIMARY KEY (id)", "CREATE PUBLICATION feed FOR TABLE everything WITH (publish_via_partition_root)"},
			"publication feed would delete", "DROP PUBLICATION feed",
		},
		"a materialized view of the parent": {
			partitioned, []string{"CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM everything"},
			"materialized view public.totals would lose", "DROP MATERIALIZED VIEW totals",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t, slices.Concat(c.table, c.then)...)
			_, err := w.inspect()
			check.Error(t, err, c.says)
			check.Error(t, w.apply(), c.says)
			w.wantHot(allRows...)

			w.db.Exec(c.remedy)
			check.NoError(t, w.apply())
			w.wantHot("5:e")
		})
	}
}

func TestARestoredTableGetsNothingFromDefaultPrivileges(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these hazards")
	w := parallelWorld(t)
	reader := `"` + w.Name + ` Reader"`
	w.db.Exec("CREATE ROLE "+reader, "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO "+reader, "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO PUBLIC")
	w.converge()
	check.NoError(t, w.restore(restoreOfMay("may")))
	check.Equal(t, [][]string{{"4", "f"}}, w.db.Query("SELECT count(*), has_table_privilege('"+w.Name+" Reader', 'may', 'SELECT, INSERT') FROM may"))
}

func TestARestoreMakesNoTableThatAPublicationWouldTakeIn(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these hazards")
	t.Parallel()
	for _, scope := range []string{"ALL TABLES", "TABLES IN SCHEMA public"} {
		t.Run(scope, func(t *testing.T) {
			w := parallelWorld(t)
			w.converge()
			w.db.Exec("CREATE SCHEMA other", "CREATE PUBLICATION elsewhere FOR TABLES IN SCHEMA other",
				"CREATE PUBLICATION partners FOR "+scope+" WITH (publish = 'insert')")
			r := restoreOfMay("may")
			remedy := "CREATE TABLE public.may (LIKE public.issuance)"
			_, err := w.process().InspectRestore(t.Context(), w.client, r)
			check.Error(t, err, "publication partners would send", remedy)
			check.Error(t, w.restore(r), "publication partners would send", remedy)

			w.db.Exec(remedy)
			check.NoError(t, w.restore(r))
			check.Equal(t, [][]string{{"4"}}, w.db.Query("SELECT count(*) FROM may"))
		})
	}
}
