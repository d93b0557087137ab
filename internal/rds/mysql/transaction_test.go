package mysql

import (
	"context"
	"testing"
	"time"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
)

const twoRows = "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)"

func TestALockTimeoutFailsTheWholeTransaction(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, twoRows)
	db.Session().Exec("BEGIN", "SELECT * FROM t WHERE id = 2 FOR UPDATE")
	tx, err := s.beginPlain(t.Context())
	check.NoError(t, err)
	check.NoError(t, tx.LockTable(t.Context(), s.table("t"), time.Millisecond))
	_, err = s.conn.exec(t.Context(), "DELETE FROM t WHERE id = 1")
	check.NoError(t, err)

	_, err = s.conn.exec(t.Context(), "DELETE FROM t WHERE id = 2")
	check.ErrorIs(t, err, rds.ErrLocked)
	check.ErrorIs(t, tx.Commit(t.Context()), rds.ErrLocked)
	tx.Rollback(t.Context())

	ids, err := collect[int](t.Context(), s.conn, "SELECT id FROM t")
	check.NoError(t, err)
	check.Equal(t, []int{1, 2}, ids, "the rows")
}

func TestARollbackThatIsNotSentEndsTheSession(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t, twoRows)
	tx, err := s.beginPlain(t.Context())
	check.NoError(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	tx.Rollback(cancelled)
	if !s.IsClosed() {
		t.Error("the session goes on, and its next transaction would commit this one")
	}
}

func TestASecondTransactionDoesNotCommitTheFirst(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, twoRows)
	tx := check.Must(s.beginPlain(t.Context()))
	check.Must(s.conn.exec(t.Context(), "DELETE FROM t"))
	_, err := s.beginPlain(t.Context())
	check.Error(t, err, "would commit")
	tx.Rollback(t.Context())
	wantIDs(t, db, "1", "2")
}
