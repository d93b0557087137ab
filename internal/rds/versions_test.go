package rds_test

import (
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

const addExtra = "ALTER TABLE issuance ADD extra int DEFAULT 7"

func TestAReloadHealsBesideAnOldStrandedCopy(t *testing.T) {
	w := parallelWorld(t)
	w.copy()
	w.later("UPDATE issuance SET note = 'new' WHERE id = 1")
	w.converge()
	check.SameItems(t, []string{"1:a", "2:null"}, w.archived(ledger.Stranded), "the stranded rows")

	w.later("TRUNCATE issuance", fillIssuance, "UPDATE issuance SET note = 'new' WHERE id = 1")
	w.converge()
	w.wantHot("5:e")
	w.wantEachRowOnce("1:new", "2:null", "3:", "4:d", "5:e")
}

// wantExtraOf wants a restore of everything to bring back the dropped column of some rows.
func (w *world) wantExtraOf(want ...string) {
	w.t.Helper()
	all := restoreOfMay("back")
	all.IncludeStranded = true
	check.NoError(w.t, w.restore(all))
	check.SameItems(w.t, want, w.hot("back WHERE extra = 7"), "the rows that have the dropped column")
}

func TestAReplacedVersionKeepsItsDroppedColumn(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, addExtra)
	w.table().Key = byID
	w.converge()
	w.later("ALTER TABLE issuance DROP extra")
	for range 2 {
		w.later("INSERT INTO issuance VALUES (1, '2025-05-01 00:00Z', 'a'), (4, '2025-05-20', 'moved')")
		w.converge()
		w.wantEachRowOnce("1:a", "2:null", "3:", "4:moved", "5:e")
		check.SameItems(t, []string{"1:a", "4:d"}, w.archived(ledger.Stranded), "the stranded rows")
	}
	w.wantExtraOf(dueRows...)
}

func TestMendingKeepsADroppedColumn(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, addExtra)
	w.converge()
	w.later("ALTER TABLE issuance DROP extra", "INSERT INTO issuance VALUES (1, '2025-05-20', 'moved')")
	w.converge()
	w.table().Key = byID
	w.converge()
	w.wantEachRowOnce("1:moved", "2:null", "3:", "4:d", "5:e")
	w.wantExtraOf(dueRows...)
}

func TestAKeyThatRepeatsInARetrievedFileReplacesNothing(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, "DELETE FROM issuance WHERE id = 4", "ALTER TABLE issuance ADD padding text",
		"UPDATE issuance SET padding = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 12000) n)")
	w.converge()
	check.NoError(t, w.applyTiers(glacierAtOnce))
	w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)
	check.Error(t, w.restore(restoreOfMay("back")), "retrieving")
	w.S3Server().FinishRestores(w.Bucket)
	check.NoError(t, w.restore(restoreOfMay("back")))
	w.table().Key = []sqlname.Identifier{"padding"}
	w.later("UPDATE issuance SET id = 6, created_at = '2025-05-20'")
	check.Error(t, w.apply(), "repeats among archived rows")
	w.wantEachRowOnce("1:a", "2:null", "3:", "6:e")
}

func TestAnOldVersionWithNoReceiptIsNotAdoptedAsTheNewest(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.later("INSERT INTO issuance VALUES (4, '2025-05-20', 'moved')")
	w.converge()
	for _, key := range w.Objects(issuanceFolder + "2025-05-31/") {
		if !strings.HasSuffix(key, rds.RowsName) {
			w.DeleteObject(key)
		}
	}
	w.elapsed += time.Hour
	w.db.Exec("DROP SCHEMA retention CASCADE")
	_, offer, _ := strings.Cut(w.apply().Error(), `adopt = "`)
	w.table().Adopt, _, _ = strings.Cut(offer, `"`)
	w.table().Key = byID
	w.converge()
	w.wantEachRowOnce("1:a", "2:null", "3:", "4:moved", "5:e")
}

func TestAnOlderPurgedFileReleasesNoNewerStrandedCopy(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, addKey)
	w.table().LateRows = rds.KeepBoth
	w.copy()
	w.later("DELETE FROM issuance WHERE id = 1")
	w.converge()

	w.later("INSERT INTO issuance VALUES (2, '2025-05-01 12:00Z', 'new')")
	w.copy()
	w.later("DELETE FROM issuance WHERE id = 2")
	w.converge()
	check.SameItems(t, []string{"1:a", "2:null", "2:new"}, w.archived(ledger.Stranded), "the stranded rows")
}

func TestAColumnThatAPrimaryKeyOnlyIncludesHidesNoNewVersion(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "INCLUDE")
	w := parallelWorld(t, createIssuance, fillIssuance, "ALTER TABLE issuance ADD PRIMARY KEY (id) INCLUDE (note)")
	w.converge()
	w.later("INSERT INTO issuance VALUES (1, '2025-05-01 09:00Z', 'new')")
	check.Error(t, w.apply(), "may be new versions")
	w.wantHot("1:new", "5:e")
}
