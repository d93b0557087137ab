package rds_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

var byID = []sqlname.Identifier{"id"}

// later moves the clock on by an hour and runs statements.
func (w *world) later(statements ...string) {
	w.elapsed += time.Hour
	w.db.Exec(statements...)
}

func keyedWorld(t *testing.T) *world {
	w := parallelWorld(t)
	w.table().Key = byID
	w.converge()
	return w
}

// lookUp gives the notes that the archive has for an id.
func (w *world) lookUp(id string) []string {
	w.t.Helper()
	search := rds.Search{Table: issuance, Days: restoreOfMay("").Days, Conditions: []rowfile.Condition{{Column: "id", Values: []string{id}}}, Limit: 9}
	found := check.Must(w.process().Lookup(w.t.Context(), w.client.Folder(), search))
	return lists.Map(found.Rows, func(m rds.Match) string { return *m.Values["note"] })
}

func TestAnUpdateOfACopiedRowIsCopied(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, addKey)
	w.table().Purge = rds.PurgeNone
	w.converge()
	w.later("UPDATE issuance SET note = 'new' WHERE id = 4")
	check.Contains(t, w.report().Pending, "copy 2025-05-31")
	w.converge()
	check.Equal(t, []string{"new"}, w.lookUp("4"), "the notes")
	check.NoError(t, w.restore(restoreOfMay("back")))
	check.SameItems(t, []string{"1:a", "2:null", "3:", "4:new"}, w.hot("back"), "the restored rows")
}

func TestCopiesAreNotReadAgainUntilARowIsWritten(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "stamps")
	w := parallelWorld(t)
	w.table().Purge = rds.PurgeNone
	w.converge()
	// Reading the rows would show the new column.
	w.later("ALTER TABLE issuance ADD COLUMN extra int")
	check.Equal(t, nil, w.report().Pending, "what is pending")
}

func TestACopiedRowThatMovesLeavesNoOldVersion(t *testing.T) {
	w := parallelWorld(t)
	w.table().Purge = rds.PurgeNone
	w.table().Key = byID
	w.converge()
	w.later("UPDATE issuance SET created_at = '2025-05-20', note = 'moved' WHERE id IN (1, 4)")
	w.converge()
	check.SameItems(t, []string{"1:moved", "2:null", "3:", "4:moved"}, w.archived(ledger.Kept...), "the archived rows")
}

func TestARestoreRefusesToMissRowsThatVanished(t *testing.T) {
	w := parallelWorld(t)
	w.table().Purge = rds.PurgeNone
	w.converge()
	w.later("DELETE FROM issuance WHERE id < 4")
	check.Error(t, w.restore(restoreOfMay("")), "2025-05-01", "include_stranded")
	w.converge()
	all := restoreOfMay("back")
	check.Error(t, w.restore(all), "2025-05-01", "include_stranded")
	all.IncludeStranded = true
	check.NoError(t, w.restore(all))
	check.SameItems(t, dueRows, w.hot("back"), "the restored rows")
}

func TestARestoreLeavesTheHotVersion(t *testing.T) {
	w := keyedWorld(t)
	w.later("INSERT INTO issuance VALUES (1, '2025-06-12', 'new'), (4, '2025-05-31', 'new')")
	check.NoError(t, w.restore(restoreOfMay("")))
	w.wantHot("1:new", "2:null", "3:", "4:new", "5:e")
}

func TestADayWhoseRowsAllMovedIsNotRestoredForEver(t *testing.T) {
	w := keyedWorld(t)
	w.later("INSERT INTO issuance VALUES (4, '2025-06-12', 'new')")
	check.NoError(t, w.restore(restoreOfMay("")))
	check.Equal(t, nil, check.Must(w.process().InspectRestore(t.Context(), w.client, restoreOfMay(""))).Pending)
}

func TestARestoreWithNoKeyComparesTheHotRows(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.later("INSERT INTO issuance VALUES (4, '2025-05-31 23:59:59.999999Z', 'new')")
	check.Error(t, w.restore(restoreOfMay("")), "2025-05-31", "Set key")
	w.later("UPDATE issuance SET note = 'd' WHERE id = 4")
	check.NoError(t, w.restore(restoreOfMay("")))
	w.wantHot(allRows...)
	eachRowOnce(w)
}

func TestLateRowsCanBeHeld(t *testing.T) {
	w := parallelWorld(t)
	w.table().LateRows = rds.HoldLateRows
	w.converge()
	w.later("INSERT INTO issuance VALUES (6, '2025-05-01', 'late'), (7, '2025-05-02', 'first')")
	w.converge()
	w.wantHot("5:e", "6:late")
	check.Contains(t, w.report().Warnings, "holds 1 late row in 2025-05-01")
}

func TestEqualRowsThatAPurgeLeftAreNoReload(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "equal rows in several files")
	w := parallelWorld(t, createIssuance, "INSERT INTO issuance SELECT 1, '2025-05-01', 'a' FROM generate_series(1, 4)")
	w.copy()
	w.client.Pause = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for len(w.hot("issuance")) == 4 {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	check.Error(t, w.process().PurgeOnly(ctx, w.client), "canceled")
	w.client.Pause = 0
	w.later("INSERT INTO issuance VALUES (2, '2025-05-01 01:00', 'late')")
	w.converge()
	w.wantEachRowOnce("1:a", "1:a", "1:a", "1:a", "2:late")
}

func TestAKeyMatchesAcrossAWidening(t *testing.T) {
	w := keyedWorld(t)
	w.later("ALTER TABLE issuance ALTER id TYPE bigint", "INSERT INTO issuance VALUES (1, '2025-05-02', 'new')")
	check.Contains(t, w.report().Preview, "will permanently REPLACE 1 archived row")
	w.converge()
	check.Equal(t, []string{"new"}, w.lookUp("1"), "the notes")
}

func TestReceiptsRuleFilesOutOfTheComparison(t *testing.T) {
	w := keyedWorld(t)
	w.later("INSERT INTO issuance VALUES (6, '2025-05-02', 'f')")
	for _, key := range w.files() {
		w.WriteObject(key, []byte("not Parquet"))
	}
	check.Contains(t, w.report().Preview, "will move 1 row")
}

func TestAKeyThatRepeatsInTheArchiveMendsNothing(t *testing.T) {
	for name, statement := range map[string]string{
		"in one file": "UPDATE issuance SET note = 'a' WHERE id = 2",
		"in one run":  "UPDATE issuance SET note = 'a' WHERE id = 4",
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t, createIssuance, fillIssuance, statement)
			rows := w.hot("issuance")
			w.client.ChunkRows = 3
			w.converge()
			w.table().Key = []sqlname.Identifier{"note"}
			check.Contains(t, w.report().Problems, "repeats among archived rows")
			check.Error(t, w.apply(), "repeats among archived rows")
			w.wantEachRowOnce(rows...)
		})
	}
}

func TestAKeyThatRepeatsInTheTableMendsNothing(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.later("INSERT INTO issuance VALUES (6, '2025-05-02', 'a'), (7, '2025-06-12', 'e')")
	w.converge()
	w.table().Key = []sqlname.Identifier{"note"}
	check.Error(t, w.apply(), "repeats among rows of 2025-06-01")
	w.wantEachRowOnce("1:a", "2:null", "3:", "4:d", "5:e", "6:a", "7:e")
}

func TestAFrozenFileNeverGivesBackAnOutdatedVersion(t *testing.T) {
	w := frozenWorld(t, byID...)
	w.later("INSERT INTO issuance VALUES (1, '2025-05-20', 'moved'), (6, '2025-05-01', 'late')")
	check.Error(t, w.apply(), "2025-05-01", "frozen")
	w.wantHot("5:e", "6:late")

	check.Error(t, w.restore(restoreOfMay("back")), "retrieving")
	w.S3Server().FinishRestores(w.Bucket)
	check.NoError(t, w.restore(restoreOfMay("back")))
	check.SameItems(t, []string{"1:moved", "2:null", "3:", "4:d"}, w.hot("back"), "the restored rows")
}

func TestReloadsHealAfterAColumnWasDropped(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, "ALTER TABLE issuance ADD extra int DEFAULT 7")
	w.converge()
	for range 2 {
		w.later("DROP TABLE issuance", createIssuance, fillIssuance)
		w.converge()
		eachRowOnce(w)
	}
	check.SameItems(t, dueRows, w.archived(ledger.Stranded), "the rows that still have the column")
}

func TestAReplacementWaitsForARestoreThatChoseTheFile(t *testing.T) {
	w := frozenWorld(t, byID...)
	check.Error(t, w.restore(restoreOfMay("back")), "retrieving")
	w.S3Server().FinishRestores(w.Bucket)
	w.later("INSERT INTO issuance VALUES (1, '2025-05-01', 'new')")
	check.Error(t, w.apply(), "has yet to load")
	check.NoError(t, w.restore(restoreOfMay("back")))
	check.SameItems(t, dueRows[1:], w.hot("back"), "the restored rows, less the one that has a newer version")

	w.converge()
	w.wantEachRowOnce("1:new", "2:null", "3:", "4:d", "5:e")
	check.SameItems(t, []string{"2:null", "3:"}, w.archived(ledger.Cold), "the cold rows")
}

func TestKeysOfOtherTypesMatchInTheArchiveAndInARestore(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these types")
	const rows = `INSERT INTO issuance SELECT n, '2025-05-01', 'NOTE', md5(n::text)::uuid, n / 4.0, 'x', make_interval(days => n) FROM generate_series(1, 3) n`
	w := parallelWorld(t, "CREATE TABLE issuance (id int, created_at date, note text, u uuid, n numeric(9, 2), c char(3), i interval)", strings.Replace(rows, "NOTE", "old", 1))
	w.table().Key = []sqlname.Identifier{"u", "n", "c", "i"}
	w.converge()
	w.later("ALTER TABLE issuance ALTER n TYPE numeric(12, 4)", strings.Replace(rows, "NOTE", "new", 1)+" WHERE n = 1")
	w.converge()
	w.later(strings.Replace(rows, "NOTE", "hot", 1) + " WHERE n = 2")
	check.NoError(t, w.restore(restoreOfMay("")))
	w.wantHot("1:new", "2:hot", "3:old")
}

func TestSoakMoreRowsThanAreComparedAtOnce(t *testing.T) {
	if !faulttest.Soak {
		t.Skip("takes a minute")
	}
	const load = "INSERT INTO issuance SELECT n, '2025-05-01', 'a' FROM generate_series(1, 600000) n"
	w := parallelWorld(t, createIssuance, load)
	w.client.ChunkRows = rds.DefaultChunkRows
	w.converge()
	w.later(load)
	w.converge()
	check.Equal(t, 600_000, ledger.RowsOf(w.ledger().Slices(ledger.Kept...)), "the archived rows")

	w.table().Key = byID
	w.later(load, "UPDATE issuance SET note = 'new' WHERE id = 7")
	check.Contains(t, w.report().Preview, "will permanently REPLACE 600,000 archived rows")
	w.converge()
	check.Equal(t, 600_000, ledger.RowsOf(w.ledger().Slices(ledger.Kept...)), "the archived rows")
	check.Equal(t, []string{"new"}, w.lookUp("7"), "the notes")
}

func TestAPlanDoesNotTakeAFileThatWasJustReplacedForDamage(t *testing.T) {
	t.Parallel()
	// A plan takes no lock, so an apply may come before any of its reads.
	for read, isOvertaken := int32(1), true; isOvertaken; read++ {
		w := newWorld(t)
		w.table().Key = byID
		archiveThenInsert(w, "(1, '2025-05-20', 'new')")
		var reads atomic.Int32
		plan := w.process(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
			if c.Name == "GetObject" && reads.Add(1) == read {
				check.NoError(t, w.apply())
			}
			return send()
		}))
		f, err := plan.InspectArchive(t.Context(), w.client, w.client.CutoffsAt(today))
		if !errors.Is(err, ledger.ErrOvertaken) {
			check.NoError(t, err)
		}
		check.Equal(t, nil, f.Problems, fmt.Sprintf("the problems of a plan that is overtaken at read %d", read))
		isOvertaken = reads.Load() >= read
	}
}
