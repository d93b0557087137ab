package postgres

import (
	"context"
	"slices"
	"testing"
	"time"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	server "terraform-provider-retention/internal/sandbox/postgres"
)

// A temporary table takes the place of the system view.
func TestAnUnknownLagIsNotTakenForNone(t *testing.T) {
	conn := connectTo(t, newDatabase(t))
	db := source{inspector: inspector{conn}}
	check.Must(conn.Exec(t.Context(), `CREATE TEMPORARY TABLE pg_stat_replication AS TABLE pg_catalog.pg_stat_replication WITH NO DATA;
		INSERT INTO pg_stat_replication (application_name, state, replay_lsn, replay_lag, reply_time) VALUES ('returned', 'catchup', '0/1', '1 ms', now())`))
	check.Equal(t, []rds.Replica{{Name: "returned", Unknown: "is behind by a time that it has not reported"}}, check.Must(db.Replicas(t.Context())))

	check.Must(conn.Exec(t.Context(), `CREATE FUNCTION pg_catalog.aurora_replica_status(OUT server_id text, OUT session_id text, OUT replica_lag_in_msec real,
		OUT last_update_timestamp timestamptz) LANGUAGE sql AS $$ SELECT 'starting', NULL, NULL::real, now() $$`))
	check.Equal(t, []rds.Replica{{Name: "starting", Unknown: "reports no lag"}}, check.Must(db.Replicas(t.Context())))
}

func TestTheLagOfAStandbyIsSeen(t *testing.T) {
	ctx := t.Context()
	settings := []string{"wal_level=replica", "max_wal_senders=4", "synchronous_commit=on", "autovacuum=off"}
	primary := check.Must(server.Start(ctx, server.Config{Superuser: "postgres", Settings: settings}))
	defer primary.Close()
	standby := check.Must(server.Start(ctx, server.Config{Superuser: "postgres", Settings: settings, Primary: primary}))
	defer standby.Close()
	on := func(s *server.Server, statement string) {
		conn := check.Must(s.Connect(ctx, "postgres"))
		defer conn.Close(ctx)
		check.NoError(t, conn.Exec(ctx, statement).Close())
	}
	db := check.Must(Open(ctx, func(context.Context) (rds.Login, error) {
		return rds.Login{Host: primary.Folder(), Port: "5432", Name: "postgres", User: "postgres", SSLMode: rds.SSLDisable}, nil
	}))
	defer db.Close(ctx)
	await := func(what string, isSo func(rds.Replica) bool) {
		t.Helper()
		var replicas []rds.Replica
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			replicas = check.Must(db.Replicas(ctx))
			if len(replicas) == 1 && slices.ContainsFunc(replicas, isSo) {
				return
			}
		}
		t.Fatalf("got %v, want one replica that %s", replicas, what)
	}
	hasCaughtUp := func(r rds.Replica) bool { return r == rds.Replica{Name: server.StandbySlot} }

	on(primary, "SELECT pg_create_physical_replication_slot('never_used'); CREATE TABLE written ()")
	await("has caught up", hasCaughtUp)
	on(standby, "SELECT pg_wal_replay_pause()")
	on(primary, "INSERT INTO written DEFAULT VALUES")
	await("falls behind", func(r rds.Replica) bool { return r.Lag > 300*time.Millisecond })
	on(standby, "SELECT pg_wal_replay_resume()")
	await("has caught up again", hasCaughtUp)
	check.NoError(t, standby.Close())
	await("is not connected", func(r rds.Replica) bool { return r.Unknown == "is not connected to its replication slot" })
}
