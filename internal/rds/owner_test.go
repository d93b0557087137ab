package rds_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestDestroyKeepsTheArchiveAndCreateFindsIt(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	files := w.files()
	inState := w.client
	inState.Database.SSLMode = "" // As after an update that failed.
	check.NoError(w.t, w.process().DropArchive(t.Context(), inState))
	_, err := w.process().FindArchive(t.Context(), w.client.Folder())
	check.Error(w.t, err, "no retention_database_archive is declared")
	check.Contains(w.t, w.report().Pending, "bring Glue table")
	w.converge()
	check.SameItems(w.t, files, w.files(), "the files")

	w.client.Client = "other"
	check.Error(w.t, w.apply(), "already archived at")
}

var adoptCode = regexp.MustCompile(`adopt = "(\w+)"`)

func TestACloneChangesNothingUntilItIsAdopted(t *testing.T) {
	w := parallelWorld(t)
	w.table().Purge = rds.PurgeNone
	w.converge()
	live, clone := w.db, w.db.Clone(w.Name+"clone")
	w.use(clone)
	check.Error(w.t, w.apply(), "was last changed from another database") // although it runs first

	w.use(live)
	w.db.Exec("INSERT INTO issuance VALUES (6, '2025-05-02Z', 'after the snapshot')")
	w.table().Purge = rds.PurgeDelete
	w.converge()
	files := w.files()

	w.use(clone)
	w.db.Exec("UPDATE issuance SET note = 'tested on' WHERE id = 4")
	err := w.apply()
	check.Error(w.t, err, "was last changed from another database")
	check.NoError(w.t, w.process().DropArchive(t.Context(), w.client))
	check.SameItems(w.t, files, w.files(), "the files")
	if stored, err := w.process().FindArchive(t.Context(), w.client.Folder()); err != nil || stored.Database.Name != live.Name {
		t.Fatalf("the declaration names %q (%v), want the live database", stored.Database.Name, err)
	}

	w.table().Adopt, w.table().DiscardVanished = adoptCode.FindStringSubmatch(err.Error())[1], true
	w.converge()
	w.converge()
	w.wantEachRowOnce("1:a", "2:null", "3:", "4:tested on", "5:e", "6:after the snapshot")

	w.use(live)
	check.Error(w.t, w.apply(), "was last changed from another database")
}

func TestALedgerThatWentBackInTimeChangesNothing(t *testing.T) {
	w := parallelWorld(t)
	w.copy()
	w.db.Exec("CREATE TABLE snapshot AS TABLE retention.archives")
	w.converge()
	w.db.Exec("DELETE FROM retention.archives; INSERT INTO retention.archives TABLE snapshot")
	check.Error(w.t, w.apply(), "is ahead of this database's ledger")
}

// adopt moves the configuration to another database.
func (w *world) adopt(db *sandboxtest.Database) {
	w.t.Helper()
	w.use(db)
	err := w.apply()
	check.Error(w.t, err, "adopt")
	w.table().Adopt = adoptCode.FindStringSubmatch(err.Error())[1]
	w.converge()
}

func TestANewDatabaseServesTheHistoryThatItAdopts(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.DeleteObject(strings.Replace(w.files()[0], rds.RowsName, rds.ReceiptName, 1))
	fresh := sandboxtest.NewClientDatabase(t, w.Name+"new")
	fresh.Exec(createIssuance)
	w.adopt(fresh)
	w.wantEachRowOnce(dueRows...)

	check.NoError(t, w.restore(restoreOfMay("")))
	w.wantHot(dueRows...)
	check.NoError(t, w.process().DropRestore(t.Context(), w.client, restoreOfMay("")))
	w.converge()
	w.wantEachRowOnce(dueRows...)
	check.Equal(t, nil, w.archived(ledger.Stranded), "the stranded rows")
}

func TestAdoptionSetsAsideADayThatTheTableAlsoHas(t *testing.T) {
	w := parallelWorld(t)
	snapshot := w.db.Clone(w.Name + "snapshot")
	snapshot.Exec("DELETE FROM issuance WHERE id = 4")
	w.converge()
	w.adopt(snapshot)
	w.wantEachRowOnce(allRows...)
	check.SameItems(t, dueRows[:3], w.archived(ledger.Stranded), "the stranded rows")
}

func TestAdoptedState(t *testing.T) {
	none := archive.File{}
	readable := archive.File{Path: "rows.parquet", Class: bucket.Standard}
	frozen := archive.File{Path: "rows.parquet", Class: bucket.Glacier}
	for _, c := range []struct {
		theirs  ledger.State
		file    archive.File
		inDoubt bool
		want    ledger.State
	}{
		{ledger.Purged, readable, false, ledger.Purged},
		{ledger.Purged, readable, true, ledger.Stranded},
		{ledger.Purged, frozen, false, ledger.Cold},
		{ledger.Purged, none, false, ledger.Purged},
		{ledger.Purged, none, true, ledger.Stranded},
		{ledger.Cold, readable, false, ledger.Cold},
		{ledger.Restored, readable, false, ledger.Purged},
		{ledger.Verified, readable, false, ledger.Stranded},
		{ledger.Discarded, readable, false, ledger.Stranded},
		{"", readable, false, ledger.Stranded},
		{ledger.Expired, none, false, ledger.Expired},
		{ledger.Unloading, none, false, ledger.Discarded},
	} {
		check.Equal(t, c.want, rds.AdoptedState(c.theirs, c.file, c.inDoubt), fmt.Sprint(c))
	}
}

func TestAMarkerThatAFirstApplyAbandonedIsNoArchive(t *testing.T) {
	w := parallelWorld(t)
	marker := `{"format_version":1,"engine":"postgresql","database":%q,"source":%s}`
	source := check.Must(json.Marshal(issuance))
	w.WriteObject(archive.MarkerName, fmt.Appendf(nil, marker, "another", source))
	check.Error(t, w.apply(), "inside the archive at")
	w.WriteObject(archive.MarkerName, fmt.Appendf(nil, marker, w.client.Database.Identity(), source))
	w.converge()
}
