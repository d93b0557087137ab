package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	smithytime "github.com/aws/smithy-go/time"
	"github.com/jackc/pgx/v5"

	"terraform-provider-retention/internal/period"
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
	// longestSilence is how long the server keeps the locks of a client that has been suspended or cut off.
	longestSilence = 10 * time.Second
	// pieceBytes is how much is fingerprinted between two looks for a waiting session.
	pieceBytes = 8 << 20
)

func (t transaction) LockPartition(ctx context.Context, p rds.Partition, timeout time.Duration) error {
	endIfSilent := fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %[1]d; SET LOCAL tcp_user_timeout = %[1]d; ", longestSilence.Milliseconds())
	_, err := t.conn.Exec(ctx, endIfSilent+lockTable(p.Name, "SHARE", min(timeout, longestShareWait)))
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
func (t transaction) FingerprintPartition(ctx context.Context, p rds.Partition, rows rds.Selection) (found rowfile.Fingerprint, err error) {
	result, _ := t.conn.Query(ctx, leavesQuery, p.Name.SQL(), pieceBytes)
	leaves, err := pgx.CollectRows(result, pgx.RowToStructByPos[leaf])
	if err != nil {
		return found, classify(err)
	}
	for _, l := range leaves {
		table := selection{Description: rds.Description{Name: sqlname.Relation{Schema: l.Schema, Name: l.Name}, Columns: rows.Columns}, Where: rows.Where, Omitted: rows.Omitted}
		for first := int64(0); first < l.Blocks; first += l.PieceBlocks {
			if err := t.giveWay(ctx); err != nil {
				return found, err
			}
			if err := t.addPiece(ctx, table, inBlocks(first, min(first+l.PieceBlocks, l.Blocks)), &found); err != nil {
				return found, classify(err)
			}
		}
	}
	return found, nil
}

func inBlocks(first, end int64) string {
	return fmt.Sprintf("ctid >= '(%d,0)' AND ctid < '(%d,0)'", first, end)
}

// addPiece takes in all the rows of a piece. A row can leave the selection after its copy and with no write to it, so the selected ones are counted too.
func (t transaction) addPiece(ctx context.Context, table selection, piece string, found *rowfile.Fingerprint) error {
	earlier := found.Rows
	if err := table.copyRows(ctx, t.conn, copyOut("SELECT %s FROM %s WHERE %s", table.values(), table.Name.SQL(), piece), found.Add); err != nil {
		return err
	}
	narrowing := table.narrowing(rds.FirstDay, period.Horizon(period.Day))
	if narrowing == "" {
		return nil
	}
	var selected int64
	if err := t.conn.QueryRow(ctx, "SELECT count(*) FROM "+table.Name.SQL()+" WHERE "+piece+narrowing).Scan(&selected); err != nil {
		return err
	}
	if selected != found.Rows-earlier {
		return rds.Classified(errors.New("the partition has rows that must stay"), rds.ErrRowsChanged)
	}
	return nil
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
			if _, err := t.conn.Exec(ctx, statement); err != nil {
				return classifyDrop(err)
			}
			return t.checkIsGone(ctx, p)
		})
		if !errors.Is(err, rds.ErrLocked) || time.Now().After(deadline) {
			return err
		}
		if err := smithytime.SleepWithContext(ctx, exclusiveWait); err != nil {
			return err
		}
	}
}

// checkIsGone makes sure that the name still meant the partition. No lock on a table keeps another schema from taking the name of its own.
func (t transaction) checkIsGone(ctx context.Context, p rds.Partition) error {
	var exists bool
	if err := t.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_class WHERE oid = $1::text::oid)", string(p.ID)).Scan(&exists); err != nil || !exists {
		return err
	}
	return rds.Classified(errors.New("another table has taken the partition's name"), rds.ErrRowsChanged)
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
