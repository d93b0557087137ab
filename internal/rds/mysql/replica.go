package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"slices"
	"time"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
)

// Aurora keeps the row of an instance that is gone for a while. Its own drivers pass over one that is five minutes old.
const auroraReaders = `SELECT SERVER_ID, REPLICA_LAG_IN_MILLISECONDS FROM information_schema.replica_host_status
WHERE SESSION_ID <> 'MASTER_SESSION_ID' AND LAST_UPDATE_TIMESTAMP >= NOW() - INTERVAL 5 MINUTE ORDER BY 1`

// replicaTimeout bounds a login and a question. SHOW REPLICA STATUS waits for as long as a STOP REPLICA does.
const replicaTimeout = loginTimeout + 10*time.Second

// replicas has a connection to each of the replica_hosts that has been asked.
type replicas map[string]*conn

func (r replicas) close() {
	for _, c := range r {
		c.close()
	}
}

// Replicas asks each of the replica_hosts, since only Aurora's writer knows the lag of its readers.
func (s source) Replicas(ctx context.Context) ([]rds.Replica, error) {
	all, err := s.auroraReaders(ctx)
	switch isAurora := !isCode(err, unknownTable, noSuchTable); {
	case isAurora && isDenied(err):
		return nil, report.InputErrorf(rds.ArgMaxReplicaLag, "this user may not see the lag of the readers (%s): grant it what that names, or remove max_replica_lag", err)
	case isAurora && err != nil:
		return nil, err
	case !isAurora && len(s.conn.replicaHosts) == 0:
		return nil, report.InputErrorf(rds.ArgMaxReplicaLag, "this server does not know how far behind its replicas are: name them in replica_hosts in the database block, or remove max_replica_lag")
	}
	for _, host := range s.conn.replicaHosts {
		replica, err := s.askReplica(ctx, host)
		if err != nil {
			return nil, err
		}
		all = append(all, replica)
	}
	return all, nil
}

func (s source) auroraReaders(ctx context.Context) (all []rds.Replica, err error) {
	var name string
	var milliseconds sql.Null[float64]
	err = s.conn.each(ctx, auroraReaders, nil, []any{&name, &milliseconds}, func() error {
		reader := rds.Replica{Name: name, Lag: time.Duration(milliseconds.V * float64(time.Millisecond))}
		if !milliseconds.Valid || milliseconds.V < 0 {
			reader.Unknown = "reports no lag"
		}
		all = append(all, reader)
		return nil
	})
	return all, err
}

func (s source) askReplica(ctx context.Context, host string) (rds.Replica, error) {
	lags, err := s.readLags(ctx, host)
	switch {
	case ctx.Err() != nil:
		return rds.Replica{}, ctx.Err()
	case isDenied(err):
		return rds.Replica{}, report.InputErrorf(rds.ArgMaxReplicaLag, "this user may not see the lag of %s: grant it REPLICATION CLIENT or, in MariaDB, REPLICA MONITOR", host)
	case err != nil:
		return rds.Replica{Name: host, Unknown: fmt.Sprintf("cannot be reached (%s)", err)}, nil
	case len(lags) == 0:
		return rds.Replica{}, report.InputErrorf("database.replica_hosts", "%s is not a replica: remove it", host)
	}
	replica := rds.Replica{Name: host}
	for _, seconds := range lags {
		replica.Lag = max(replica.Lag, time.Duration(seconds.V)*time.Second)
		if !seconds.Valid {
			replica.Unknown = "is not replicating"
		}
	}
	return replica, nil
}

// readLags gives the lag of each channel, in seconds.
func (s source) readLags(ctx context.Context, host string) (lags []sql.Null[int64], err error) {
	ctx, cancel := context.WithTimeout(ctx, replicaTimeout)
	defer cancel()
	c, isOpen := s.replicas[host]
	if !isOpen || c.isClosed() {
		if isOpen {
			c.close()
		}
		c, err = connect(ctx, atHost(s.login, host))
		if err != nil {
			return nil, err
		}
		s.replicas[host] = c
	}
	rows, err := c.session.QueryContext(ctx, c.replicaStatus())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var seconds sql.Null[int64]
	fields := slices.Repeat([]any{new(any)}, len(names))
	for i, name := range names {
		if name == "Seconds_Behind_Source" || name == "Seconds_Behind_Master" {
			fields[i] = &seconds
		}
	}
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
		lags = append(lags, seconds)
	}
	return lags, rows.Err()
}

func (c *conn) replicaStatus() string {
	if c.isMariaDB {
		return "SHOW ALL REPLICAS STATUS"
	}
	return "SHOW REPLICA STATUS"
}

// atHost gives the same login at a host, which may have a port.
func atHost(newLogin rds.LoginFunc, host string) rds.LoginFunc {
	return func(ctx context.Context) (rds.Login, error) {
		login, err := newLogin(ctx)
		login.Host = host
		if name, port, errSplit := net.SplitHostPort(host); errSplit == nil {
			login.Host = name
			login.Port = port
		}
		return login, err
	}
}
