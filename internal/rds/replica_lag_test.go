package rds_test

import (
	"fmt"
	"testing"
	"time"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

// likeAurora has the function by which Aurora reports its instances. The writer has no lag, and neither has a reader that is gone.
const likeAurora = `CREATE TABLE instances (server_id text, session_id text, replica_lag_in_msec real, last_update_timestamp timestamptz);
	INSERT INTO instances VALUES ('writer', 'MASTER_SESSION_ID', NULL, NULL), ('gone', 'b', NULL, now() - interval '1 hour'), ('reader', 'a', 9000, now());
	CREATE FUNCTION pg_catalog.aurora_replica_status() RETURNS SETOF instances LANGUAGE sql AS 'TABLE public.instances'`

func TestEveryDeleteWaitsForTheReplicas(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these replicas")
	w := parallelWorld(t, createIssuance, fillIssuance, likeAurora, "CREATE TABLE visits (id int, at timestamptz); INSERT INTO visits VALUES (1, '2025-01-01Z'), (2, '2025-06-15Z')")
	w.client.MaxReplicaLag = time.Second
	impatient := w.process()
	impatient.SetLagWait(0)
	rule := ttl.Rule{Table: public("visits"), TimeColumn: "at", Zone: "UTC", KeepFor: period.Age{Days: 30}}
	erasure := rds.Erasure{Table: public("visits"), ID: "0123456789abcdef", Match: map[sqlname.Identifier][]string{"id": {"2"}}}
	deletes := []func(*rds.Engine) error{
		func(e *rds.Engine) error { return e.ApplyArchive(t.Context(), w.client, w.client.CutoffsAt(today)) },
		func(e *rds.Engine) error {
			return e.ApplyTTL(t.Context(), w.client, rds.TTL{Rule: rule}, check.Must(rule.Cutoff(today)))
		},
		func(e *rds.Engine) error { return e.ApplyErasure(t.Context(), w.client, erasure) },
	}
	check.Contains(t, w.report().Warnings, "max_replica_lag is 1s, and replica reader is 9s behind")
	for _, apply := range deletes {
		check.Error(t, apply(impatient), "replica reader is 9s behind", "The next apply or run does the rest")
		impatient.SetLagWait(time.Hour) // One wait that has run out is enough.
	}
	check.Contains(t, string(w.ReadObject("acme/_declaration.json")), `"format_version":2`)
	w.db.Exec("UPDATE instances SET replica_lag_in_msec = NULL")
	check.Error(t, deletes[0](impatient), "replica reader reports no lag")
	w.wantHot(allRows...)
	w.wantIDsIn("visits", "1 2")

	// The reader catches up while the purge waits.
	w.db.Exec("CREATE SEQUENCE looks", `CREATE OR REPLACE FUNCTION pg_catalog.aurora_replica_status() RETURNS SETOF instances LANGUAGE sql AS
		$$ SELECT 'reader', 'a', CASE WHEN nextval('public.looks') < 3 THEN 1001 ELSE 1000 END::real, now() $$`)
	for _, apply := range deletes {
		check.NoError(t, apply(w.process()))
	}
	w.wantHot("5:e")
	w.wantIDsIn("visits", "")
}

func TestAUserWhoCannotSeeTheLagIsRefusedAtPlan(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these replicas")
	w := parallelWorld(t)
	user := w.Name + "_archiver"
	w.db.Exec("CREATE USER "+user, "GRANT SELECT, DELETE ON issuance TO "+user, fmt.Sprintf("GRANT CREATE ON DATABASE %s TO %s", w.db.Name, user))
	w.client.Database.User = user
	w.client.MaxReplicaLag = time.Second
	grant := "GRANT pg_monitor TO " + user
	_, err := w.inspect()
	check.Error(t, err, grant)
	check.Error(t, w.apply(), grant)
	w.wantHot(allRows...)

	w.db.Exec(grant)
	w.converge()
	w.wantHot("5:e")
}
