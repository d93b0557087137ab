package postgres

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

func TestADropTakesOnlyWhatItsLockAndFingerprintCover(t *testing.T) {
	ctx := t.Context()
	db := newDatabase(t)
	db.Exec("CREATE SCHEMA blue; CREATE SCHEMA green; CREATE TABLE green.may AS SELECT 'unarchived' AS note",
		"CREATE TABLE events (at date) PARTITION BY RANGE (at); CREATE TABLE blue.may PARTITION OF events FOR VALUES FROM ('2025-05-01') TO ('2025-06-01')")
	conn := connectTo(t, db)
	check.Must(conn.Exec(ctx, "SET default_transaction_isolation = 'repeatable read'"))
	tx := check.Must(source{inspector: inspector{conn}}.beginPlain(ctx))
	live := check.Must(tx.Describe(ctx, sqlname.Relation{Schema: "public", Name: "events"}))
	rows := rds.Selection{Description: live, Time: rds.TimeColumn{Column: live.Columns[0]}}
	may := check.Must(tx.Partitions(ctx, rows))[0]

	db.Exec("INSERT INTO events VALUES ('2025-05-02')")
	check.NoError(t, tx.LockPartition(ctx, may, time.Minute))
	check.Equal(t, int64(1), check.Must(tx.FingerprintPartition(ctx, may, rows)).Rows, "the rows that came before the lock")

	var silence string
	check.NoError(t, conn.QueryRow(ctx, "SHOW idle_in_transaction_session_timeout").Scan(&silence))
	check.Equal(t, "10s", silence, "how long the locks outlast a suspended client")

	db.Exec("ALTER SCHEMA blue RENAME TO former; ALTER SCHEMA green RENAME TO blue")
	check.ErrorIs(t, tx.DropPartition(ctx, may, time.Minute), rds.ErrRowsChanged)
	check.NoError(t, tx.Commit(ctx))
	check.Equal(t, "unarchived", db.Query("SELECT note FROM blue.may, former.may AS kept")[0][0])
}
