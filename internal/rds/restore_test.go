package rds_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func TestARestoreHoldsItsDaysUntilItIsDropped(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	r := restoreOfMay("")
	r.Days.Through = day("2025-05-30")
	check.NoError(w.t, w.restore(r))
	check.NoError(w.t, w.restore(r))
	w.converge()
	w.wantHot("1:a", "2:null", "3:", "5:e")

	check.NoError(w.t, w.process().DropRestore(t.Context(), w.client, r))
	w.converge()
	w.wantHot("5:e")
	w.wantEachRowOnce(allRows...)
	check.SameItems(w.t, nil, w.archived(ledger.Restored, ledger.Stranded), "the rows of older files")
}

func TestARestoreIntoAnotherTableGoesByEachFilesColumns(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.db.Exec("ALTER TABLE issuance DROP note, ADD size int, ALTER id TYPE bigint", "INSERT INTO issuance VALUES (6, '2025-05-02Z', 9)")
	check.Contains(w.t, w.report().Warnings, "changes from int to bigint in Glue")
	w.converge()

	check.Error(w.t, w.restore(restoreOfMay("")), "the archived rows have a column note, and the table has not")
	check.NoError(w.t, w.restore(restoreOfMay("audit")))
	check.NoError(w.t, w.restore(restoreOfMay("audit")))
	check.SameItems(w.t, append(dueRows, "6:null"), w.hot("audit"), "the restored rows")
	check.Contains(w.t, w.db.Query("SELECT sum(size) FROM audit"), "9")

	check.NoError(w.t, w.process().DropRestore(t.Context(), w.client, restoreOfMay("audit")))
	check.Error(w.t, w.restore(restoreOfMay("audit")), "public.audit has rows already")
	check.Error(w.t, w.restore(restoreOfMay("issuance")), "is itself archived")
}

func TestARestoreThatWouldAlterRowsLoadsNone(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.db.Exec(w.db.Either(`CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.created_at = now(); RETURN NEW; END';
		CREATE TRIGGER touch BEFORE INSERT ON issuance FOR EACH ROW EXECUTE FUNCTION touch()`,
		"CREATE TRIGGER touch BEFORE INSERT ON issuance FOR EACH ROW SET NEW.created_at = now()"))
	r := restoreOfMay("")
	check.Error(w.t, w.restore(r), "trigger touch on public.issuance runs on insert")
	r.AcceptTriggers = true
	check.Error(w.t, w.restore(r), "would alter the rows")
	w.wantHot("5:e")
	w.wantEachRowOnce(allRows...)
	if w.ledger().KeepsHot(day("2025-05-01")) {
		t.Error("a restore that failed, and so is in no state, holds its days")
	}
}

func TestARestoreNeverLeadsToRowsBeingArchivedTwice(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "partitions that are tables")
	w := parallelWorld(t, "CREATE TABLE issuance (id int, created_at timestamptz, note text, seen date DEFAULT '2020-01-01') PARTITION BY RANGE (created_at)",
		"CREATE TABLE may PARTITION OF issuance FOR VALUES FROM ('2025-05-01Z') TO ('2025-06-01Z'); CREATE TABLE rest PARTITION OF issuance DEFAULT",
		"CREATE VIEW old AS SELECT * FROM may", fillIssuance)
	w.converge()
	for _, into := range []sqlname.Identifier{"may", "old"} {
		check.Error(w.t, w.restore(restoreOfMay(into)), "is a view, a partition or a parent")
	}
	w.table().TimeColumn = "seen"
	check.Error(w.t, w.restore(restoreOfMay("")), "was archived by column created_at")
	w.wantHot("5:e")
}

func TestADayThatIsHalfArchivedAgainIsNotRestoredTwice(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	check.NoError(w.t, w.restore(restoreOfMay("")))
	check.NoError(w.t, w.process().DropRestore(t.Context(), w.client, restoreOfMay("")))
	receipts := 0
	check.Error(w.t, w.apply(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if c.Name == "PutObject "+rds.ReceiptName {
			if receipts++; receipts == 2 {
				return faulttest.ErrInjected
			}
		}
		return send()
	})), "injected")
	check.NoError(w.t, w.restore(restoreOfMay("audit")))
	// Which two rows of the first day are in its one new file depends on the order in which they had been restored.
	restored := slices.Sorted(slices.Values(w.hot("audit")))
	if len(restored) != 3 || len(slices.Compact(slices.Clone(restored))) != 3 {
		t.Errorf("restored %q, want the three rows that have a current copy, once each", restored)
	}
	w.converge()
	w.wantEachRowOnce(allRows...)
	check.SameItems(w.t, nil, w.archived(ledger.Stranded), "the stranded rows")
}

func TestARestoreCallsNoFunctionOfTheUsers(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "a search path")
	w := parallelWorld(t, createIssuance, fillIssuance, "ALTER TABLE issuance ADD tags text[] DEFAULT '{}'",
		"CREATE FUNCTION concat(text[]) RETURNS text LANGUAGE sql AS 'SELECT 1::text'")
	w.converge()
	check.NoError(w.t, w.restore(restoreOfMay("")))
}

func TestAnInterruptedRestoreIntoAnotherTableGoesOnOrStartsAgain(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	for _, table := range []sqlname.Identifier{"kept", "dropped"} {
		downloads := 0
		check.Error(w.t, w.restore(restoreOfMay(table), faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
			if c.Name == "GetObject" && len(w.db.Query("SELECT 1 FROM information_schema.tables WHERE table_name = '"+string(table)+"'")) > 0 {
				if downloads++; downloads == 2 {
					return faulttest.ErrInjected
				}
			}
			return send()
		})), "injected")
		w.db.Exec("DROP TABLE IF EXISTS dropped")
		check.NoError(w.t, w.restore(restoreOfMay(table)))
		check.SameItems(w.t, dueRows, w.hot(string(table)), "the restored rows")
	}
}

func TestStrandedRowsAreRestoredOnlyOnRequest(t *testing.T) {
	w := parallelWorld(t)
	w.copy()
	w.db.Exec("TRUNCATE issuance")
	w.converge()
	r := restoreOfMay("audit")
	check.Error(w.t, w.restore(r), "include_stranded")
	r.IncludeStranded = true
	check.NoError(w.t, w.restore(r))
	check.SameItems(w.t, dueRows, w.hot("audit"), "the restored rows")
}

var glacierAtOnce = archive.Schedule{Steps: []archive.Step{{After: period.Age{Days: 30}, Class: bucket.Glacier}}}

// frozenWorld has 1 May in Glacier, in a file that is large enough for S3 to move.
func frozenWorld(t *testing.T, key ...sqlname.Identifier) *world {
	w := parallelWorld(t, createIssuance, fillIssuance, "ALTER TABLE issuance ADD padding text",
		"UPDATE issuance SET padding = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 12000) n)")
	w.table().Key = key
	f, err := w.process().InspectTiers(t.Context(), w.client, glacierAtOnce, rds.TierCutoffs(glacierAtOnce, today))
	check.NoError(w.t, err)
	check.Contains(w.t, f.Pending, "move 2025-05-01 to GLACIER")
	w.converge()
	check.NoError(w.t, w.applyTiers(glacierAtOnce))
	w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)
	w.wantSettled()
	return w
}

func TestARestoreFromGlacierTakesTwoApplies(t *testing.T) {
	w := frozenWorld(t)
	if _, incomplete := errors.AsType[report.Incomplete](w.restore(restoreOfMay("audit"))); !incomplete {
		t.Fatal("the restore does not say that it is waiting")
	}
	check.SameItems(w.t, []string{"4:d"}, w.hot("audit"), "the rows that needed no retrieval")
	w.S3Server().FinishRestores(w.Bucket)
	check.NoError(w.t, w.restore(restoreOfMay("audit")))
	check.SameItems(w.t, dueRows, w.hot("audit"), "the restored rows")
}

func TestAMistypedTierIsUndoneBeforeS3ActsOnIt(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	check.NoError(w.t, w.applyTiers(glacierAtOnce))
	check.SameItems(w.t, dueRows[:3], w.archived(ledger.Cold), "the cold rows")
	check.NoError(w.t, w.applyTiers(archive.Schedule{Steps: []archive.Step{{After: period.Age{Days: 300}, Class: bucket.Glacier}}}))
	check.SameItems(w.t, dueRows, w.archived(ledger.Purged), "the readable rows")
	w.wantSettled()
}

func TestARestoreNeedsNoPartitionByTimeWhereAnotherKindTakesItsRows(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these partitions")
	w := parallelWorld(t, "CREATE TABLE issuance (id int, created_at timestamptz, note text) PARTITION BY LIST (id)", "CREATE TABLE others PARTITION OF issuance DEFAULT",
		"CREATE TABLE fifth PARTITION OF issuance FOR VALUES IN (5) PARTITION BY RANGE (created_at)", partitionOf("fifth", "june", "2025-06-01Z", "2025-07-01Z"), fillIssuance)
	w.converge()
	check.NoError(t, w.restore(restoreOfMay("")))
	w.wantHot(allRows...)
}
