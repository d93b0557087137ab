package mysql

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const (
	createDue = "CREATE TABLE t (id INT PRIMARY KEY, at DATETIME, KEY (at))"
	fillDue   = "INSERT INTO t VALUES (1, '2025-05-01 01:00'), (2, '2025-05-01 02:00'), (3, '2025-05-01 03:00'), (9, '2025-06-01')"
)

// deleteMayDay commits if the delete succeeds.
func deleteMayDay(t *testing.T, s source, rows rds.Selection) error {
	return s.conn.inTransaction(t.Context(), func() error {
		tx := transaction{s.inspector}
		if err := tx.LockTable(t.Context(), rows.Name, time.Minute); err != nil {
			return err
		}
		_, err := tx.Delete(t.Context(), rows, []rds.Part{{Day: mayDay, Range: extent{}.asRange()}})
		return err
	})
}

// deleteAround commits statements while the purge has read the first rows, and waits for the third.
func deleteAround(t *testing.T, s source, db *sandboxtest.Database, rows rds.Selection, statements ...string) error {
	t.Helper()
	holder := db.Session()
	holder.Exec("BEGIN", "SELECT * FROM t WHERE id = 3 FOR UPDATE")
	var purge errgroup.Group
	purge.Go(func() error { return deleteMayDay(t, s, rows) })
	holder.AwaitWaiter()
	db.Exec(append([]string{"SET innodb_lock_wait_timeout = 5"}, statements...)...)
	holder.Exec("COMMIT")
	return purge.Wait()
}

func wantIDs(t *testing.T, db *sandboxtest.Database, ids ...string) {
	t.Helper()
	check.SameItems(t, ids, slices.Concat(db.Query("SELECT id FROM t")...), "the rows")
}

func TestARowThatArrivesUnderThePurgeIsNeitherBlockedNorTaken(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, createDue, fillDue)
	err := deleteAround(t, s, db, selectionOf(t, s), "INSERT INTO t VALUES (4, '2025-05-01 01:30'), (10, '2025-06-02')")
	check.ErrorIs(t, err, rds.ErrRowsChanged)
	wantIDs(t, db, "1", "2", "3", "4", "9", "10")
}

// One row stops matching and another starts to, so a DELETE by the same condition would count as many as were read.
func TestASubqueryThatChangesUnderThePurgeSwapsNoRow(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, createDue, fillDue, "CREATE TABLE closed (id INT PRIMARY KEY); INSERT INTO closed VALUES (1), (3)")
	rows := selectionOf(t, s)
	where := check.Must(condition.Parse("id IN (SELECT id FROM " + db.Name + ".closed)"))
	rows.Where = check.Must(s.CheckCondition(t.Context(), where, rows.Name))
	check.NoError(t, deleteAround(t, s, db, rows, "UPDATE closed SET id = 2 WHERE id = 1"))
	wantIDs(t, db, "2", "9")
}

func TestALockOnARowThatIsNotDueHoldsUpNoPurge(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, createDue, fillDue)
	db.Session().Exec("BEGIN", "INSERT INTO t VALUES (10, '2025-06-02')")
	check.NoError(t, deleteMayDay(t, s, selectionOf(t, s)))
	wantIDs(t, db, "9")
}

func TestADeleteLooksForACascadeOnceItsRowsAreLocked(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, createDue, fillDue, "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE); INSERT INTO child VALUES (1)")
	rows := selectionOf(t, s)
	check.Error(t, deleteMayDay(t, s, rows), "were changed meanwhile")
	check.Error(t, s.conn.inTransaction(t.Context(), func() error {
		_, err := transaction{s.inspector}.DeleteUpTo(t.Context(), rows, mayDay, extent{}.asRange(), 10)
		return err
	}), "were changed meanwhile")
	check.Equal(t, [][]string{{"1"}}, db.Query("SELECT id FROM child"))
}

func TestRowsThatReferToEachOtherLeaveNoOrphan(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, createDue, fillDue, "ALTER TABLE t ADD next INT, ADD FOREIGN KEY (next) REFERENCES t (id); UPDATE t SET next = id % 3 + 1",
		"CREATE TABLE other (id INT, FOREIGN KEY (id) REFERENCES t (id)); INSERT INTO other VALUES (2)")
	rows := selectionOf(t, s)
	rows.Guards = check.Must(s.References(t.Context(), rows.Name))[1:]
	check.NoError(t, deleteMayDay(t, s, rows)) // Row 9 stays, and refers to the first.
	wantIDs(t, db, "1", "2", "3", "9")

	db.Exec("UPDATE t SET next = NULL WHERE id = 9")
	check.ErrorIs(t, deleteMayDay(t, s, rows), rds.ErrReferenced)
	db.Exec("DELETE FROM other")
	check.NoError(t, deleteMayDay(t, s, rows))
	wantIDs(t, db, "9")
	check.Equal(t, []bool{true}, check.Must(collect[bool](t.Context(), s.conn, "SELECT @@foreign_key_checks")))
}
