package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Without pg_read_all_stats, pg_stat_replication has only nulls for another user's replica.
const replicaAccessQuery = `SELECT current_user::text, pg_has_role('pg_read_all_stats', 'USAGE'), to_regproc('pg_catalog.aurora_replica_status') IS NOT NULL`

// standbysQuery gives each physical replica's name, its lag in seconds, and why that is unknown.
// A replica that has caught up keeps its last replay_lag for a while, and one that has stopped answering keeps it until the connection times out.
// One that has just connected counts its replay_lag from then, however much log it still has to fetch.
// One that is not connected shows only as its slot. Logical subscribers and backups are no replicas.
const standbysQuery = `
SELECT coalesce(slot_name::text, concat_ws(' at ', application_name, host(client_addr))),
	CASE WHEN replay_lsn >= pg_current_wal_flush_lsn() THEN 0
		WHEN state = 'streaming' AND replay_lag IS NOT NULL THEN extract(epoch FROM greatest(replay_lag, clock_timestamp() - reply_time)) END::float8,
	'is behind by a time that it has not reported'
FROM pg_stat_replication LEFT JOIN pg_replication_slots ON active_pid = pid
WHERE slot_type IS DISTINCT FROM 'logical' AND state <> 'backup'
UNION ALL
SELECT slot_name::text, NULL, 'is not connected to its replication slot' FROM pg_replication_slots
WHERE slot_type = 'physical' AND NOT active AND restart_lsn IS NOT NULL
ORDER BY 1`

// auroraReadersQuery does the same for Aurora, whose readers share the writer's storage and so are not in pg_stat_replication.
// It leaves out an instance that has been silent for five minutes, as AWS's own drivers do.
const auroraReadersQuery = `
SELECT server_id::text, replica_lag_in_msec::float8 / 1000, 'reports no lag' FROM pg_catalog.aurora_replica_status()
WHERE session_id IS DISTINCT FROM 'MASTER_SESSION_ID' AND coalesce(last_update_timestamp, now()) > now() - interval '5 minutes'
ORDER BY 1`

func (s source) Replicas(ctx context.Context) ([]rds.Replica, error) {
	var user sqlname.Identifier
	var seesLag, isAurora bool
	if err := s.conn.QueryRow(ctx, replicaAccessQuery).Scan(&user, &seesLag, &isAurora); err != nil {
		return nil, err
	}
	if isAurora {
		return s.queryReplicas(ctx, auroraReadersQuery)
	}
	if !seesLag {
		return nil, report.InputErrorf(rds.ArgMaxReplicaLag, "user %[1]s may not see how far replicas are behind: run GRANT pg_monitor TO %[1]s, or remove max_replica_lag", user)
	}
	return s.queryReplicas(ctx, standbysQuery)
}

func (s source) queryReplicas(ctx context.Context, query string) ([]rds.Replica, error) {
	rows, _ := s.conn.Query(ctx, query)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (rds.Replica, error) {
		var name, unknown string
		var seconds *float64
		if err := row.Scan(&name, &seconds, &unknown); err != nil {
			return rds.Replica{}, err
		}
		if seconds == nil || *seconds < 0 {
			return rds.Replica{Name: name, Unknown: unknown}, nil
		}
		return rds.Replica{Name: name, Lag: time.Duration(*seconds * float64(time.Second))}, nil
	})
}
