package redshift_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

func TestARewrittenSliceIsNoNewerOnceItsLedgerIsRebuilt(t *testing.T) {
	t.Parallel()
	for name, erase := range map[string]func(*world){
		"twice": func(w *world) {
			check.NoError(w.t, w.erase(w.erasing("id", "2")))
			w.now = w.now.Add(time.Hour)
			check.NoError(w.t, w.erase(w.erasing("id", "7")))
		},
		"by the first release, whose receipt has the time of the erasure": func(w *world) {
			check.NoError(w.t, w.erase(w.erasing("id", "2", "7")))
			receipt := slices.Max(w.files("_receipt.json"))
			w.WriteObject(receipt, bytes.Replace(w.ReadObject(receipt), []byte(`"verified_at":"2025-05-15T12`), []byte(`"verified_at":"2025-05-15T14`), 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.insert("(7, '2024-01-21', 1.00, 'third')")
			w.archiveTwice(movedEvent)
			w.now = w.now.Add(time.Hour)
			w.forget("2", "7")
			erase(w)
			ledger := store.Table(w.table.Source.Table).String()
			w.Exec("DROP TABLE " + ledger + ", " + ledger + "_head")
			w.table.Adopt = w.wantShutOut("has lost its ledger")
			check.NoError(t, w.apply())

			w.useKey("id")
			w.converge()
		})
	}
}

func TestAReplacementKeepsTheValuesOfADroppedColumn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Exec("ALTER TABLE events ADD COLUMN extra INTEGER DEFAULT 7")
	w.useKey("id")
	check.NoError(t, w.apply())
	w.reload()
	w.table.Source.Dropped = []sqlname.Identifier{"extra"}
	w.insert("(7, '2024-01-21', 1.00, 'late')")
	w.converge()
	w.wantHot("5", "6")
	w.wantSlices("2024-01 purged", "2024-01 stranded", "2024-03 purged")

	w.upsert(changedEvent)
	w.converge()
	w.wantSlices("2024-01 purged", "2024-01 stranded", "2024-03 purged", "2024-03 purged", "2024-03 stranded")
}

func TestARestoredSliceGivesBackNoRowThatWasArchivedAnewSince(t *testing.T) {
	w := archivedByID(t)
	january := w.restoring()
	january.Periods = monthsOf2024(1, 1)
	check.NoError(t, w.restore(january))
	w.now = w.now.Add(time.Hour)
	w.write("UPDATE events SET event_ts = '2024-03-09', note = 'moved' WHERE id = 1")
	check.NoError(t, w.applyPolicy())

	aside := january
	aside.Into = restoredTable
	check.NoError(t, w.restore(aside))
	check.Equal(t, [][]string{{"2"}}, w.Query("SELECT id FROM restored"), "the restored ids")

	w.Exec("DELETE FROM events WHERE id = 2") // The restore loads a period again once it is empty.
	check.NoError(t, w.restore(january))
	w.wantHot("2", "5", "6")
	w.wantEachRowOnce()
}

func TestARowThatChangesBackIsNotTakenForItsOutdatedVersion(t *testing.T) {
	w := lockableWorld(t)
	w.archiveTwice(changedEvent)
	w.table.LegalHolds = []period.Range{monthsOf2024(3, 3)}
	w.useKey("id")
	check.NoError(t, w.apply())
	w.upsert(events[2])
	check.NoError(t, w.apply())
	w.wantEachRowOnce()

	w.table.LegalHolds = nil
	w.converge()
	w.wantHot("5", "6")
}
