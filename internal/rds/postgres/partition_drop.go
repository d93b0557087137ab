package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	smithytime "github.com/aws/smithy-go/time"
	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// Whoever asks for a lock after this transaction has asked for one that conflicts waits too, so every wait here is short.
const (
	// longestShareWait outlasts the default deadlock_timeout, after which autovacuum gives way.
	longestShareWait = 1500 * time.Millisecond
	// exclusiveWait is well under that, so that in a deadlock this transaction gives up before the other looks for one.
	exclusiveWait = 200 * time.Millisecond
	// longestDetach bounds the search for referring rows that a detach makes while readers wait.
	longestDetach = time.Second
	// pieceBytes is how much is fingerprinted between two looks for a waiting session.
	pieceBytes = 8 << 20
)

func (t transaction) LockPartition(ctx context.Context, p rds.Partition, timeout time.Duration) error {
	_, err := t.conn.Exec(ctx, lockTable(p.Name, "SHARE", min(timeout, longestShareWait)))
	if isUndefinedTable(err) {
		return rds.Classified(err, rds.ErrLocked) // Another session has just dropped or renamed it.
	}
	return classify(err)
}

// leavesQuery gives each table that has a partition's rows, its number of blocks, and how many of them make a piece of $2 bytes with their TOAST.
const leavesQuery = family + `SELECT nspname, relname, blocks, greatest(1, blocks * $2 / greatest(1, pg_table_size(member)))
FROM family JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace,
	LATERAL (SELECT pg_relation_size(member) / current_setting('block_size')::bigint) AS size (blocks) WHERE relkind <> 'p'`

type leaf struct {
	Schema, Name        sqlname.Identifier
	Blocks, PieceBlocks int64
}

// FingerprintPartition reads by blocks, so that no row escapes it. The lock keeps the pieces of one state.
func (t transaction) FingerprintPartition(ctx context.Context, p rds.Partition, columns []rowfile.Column) (found rowfile.Fingerprint, err error) {
	rows, _ := t.conn.Query(ctx, leavesQuery, p.Name.SQL(), pieceBytes)
	leaves, err := pgx.CollectRows(rows, pgx.RowToStructByPos[leaf])
	if err != nil {
		return found, classify(err)
	}
	for _, l := range leaves {
		table := selection{Description: rds.Description{Name: sqlname.Relation{Schema: l.Schema, Name: l.Name}, Columns: columns}}
		for first := int64(0); first < l.Blocks; first += l.PieceBlocks {
			if err := t.giveWay(ctx); err != nil {
				return found, err
			}
			if err := table.copyRows(ctx, t.conn, table.readBlocks(first, min(first+l.PieceBlocks, l.Blocks)), found.Add); err != nil {
				return found, classify(err)
			}
		}
	}
	return found, nil
}

func (s selection) readBlocks(first, end int64) string {
	return copyOut("SELECT %s FROM %s WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'", s.values(), s.Name.SQL(), first, end)
}

const isAwaitedQuery = "SELECT EXISTS (SELECT FROM pg_locks WHERE CASE WHEN NOT granted THEN pg_backend_pid() = ANY (pg_blocking_pids(pid)) END)"

// giveWay fails if a session waits for this one. An UPDATE that does not name the time column locks every partition, and so waits for any;
// it also holds the parent, so the drop could only end in a deadlock. Readers would queue behind a waiting ALTER TABLE.
func (t transaction) giveWay(ctx context.Context) error {
	var isAwaited bool
	if err := t.conn.QueryRow(ctx, isAwaitedQuery).Scan(&isAwaited); err != nil || !isAwaited {
		return err
	}
	return rds.Classified(errors.New("another session waits for the partition"), rds.ErrLocked)
}

// DropPartition tries in a savepoint, whose rollback lets the readers that have queued go on and keeps the writers out.
func (t transaction) DropPartition(ctx context.Context, p rds.Partition, timeout time.Duration) error {
	var isReferredTo bool
	if err := t.conn.QueryRow(ctx, family+"SELECT EXISTS (SELECT FROM "+keysToFamily+")", p.Name.SQL()).Scan(&isReferredTo); err != nil {
		return err
	}
	statement := dropPartition(p, isReferredTo, min(timeout, exclusiveWait))
	deadline := time.Now().Add(timeout)
	for {
		if err := t.giveWay(ctx); err != nil {
			return err
		}
		err := pgx.BeginFunc(ctx, t.tx, func(pgx.Tx) error {
			_, err := t.conn.Exec(ctx, statement)
			return classifyDrop(err)
		})
		if !errors.Is(err, rds.ErrLocked) || time.Now().After(deadline) {
			return err
		}
		if err := smithytime.SleepWithContext(ctx, exclusiveWait); err != nil {
			return err
		}
	}
}

// dropPartition leaves the locks to DROP TABLE, which takes the parent's first as a query does, and detaches the partition.
// Only a foreign key to the table needs a DETACH of its own, which would otherwise lock the tables that the partition refers to.
func dropPartition(p rds.Partition, isReferredTo bool, wait time.Duration) string {
	detach := ""
	if isReferredTo {
		detach = fmt.Sprintf("SET LOCAL statement_timeout = %d; ALTER TABLE %s DETACH PARTITION %s; SET LOCAL statement_timeout = 0; ",
			longestDetach.Milliseconds(), p.Parent.SQL(), p.Name.SQL())
	}
	return fmt.Sprintf("SET LOCAL lock_timeout = %d; %sDROP TABLE %s RESTRICT", wait.Milliseconds(), detach, p.Name.SQL())
}

func classifyDrop(err error) error {
	switch codeOf(err) {
	case queryCanceled:
		return rds.Classified(err, rds.ErrLocked)
	case dependentObjectsExist:
		return rds.Classified(err, rds.ErrReferenced)
	}
	return classify(err)
}
