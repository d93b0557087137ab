package archive_test

import (
	"fmt"
	"testing"
	"time"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

const (
	createNotes = "CREATE TABLE events (id INTEGER, happened_at TIMESTAMP, note VARCHAR(20))"
	keyedNotes  = "CREATE TABLE events (id INTEGER PRIMARY KEY, happened_at TIMESTAMP, note VARCHAR(20))"
	history     = "(1, '2025-01-10 01:00', 'a'), (2, '2025-01-10 02:00', 'b'), (3, '2025-03-10 03:00', 'c'), (4, '2025-06-10 04:00', 'd')"
)

var byID = []sqlname.Identifier{"id"}

// withHistory runs a test on a table with notes. Nothing has been applied.
func withHistory(t *testing.T, test func(*world)) {
	forEachEngine(t, func(w *world) {
		w.reload(createNotes, history)
		test(w)
	})
}

// reload drops the table and loads it again an hour later, as dbt does.
func (w *world) reload(create, rows string) {
	w.engine.exec("DROP TABLE events")
	w.engine.exec(create)
	w.insert(rows)
}

// insert adds rows an hour later.
func (w *world) insert(rows string) {
	w.now = w.now.Add(time.Hour)
	w.engine.exec("INSERT INTO events VALUES " + rows)
}

func (w *world) wantNotes(want ...string) {
	w.t.Helper()
	check.SameItems(w.t, want, w.engine.servedNotes(), "the rows that queries read")
}

func TestAReloadLeavesEachRowOnce(t *testing.T) {
	withHistory(t, func(w *world) {
		w.converge()

		w.reload(createNotes, history)
		w.converge()
		w.wantNotes("1:a", "2:b", "3:c", "4:d")

		w.reload(createNotes, history+", (5, '2025-01-10 05:00', 'e')")
		check.Equal(w.t, nil, w.run(), "the failed tasks")
		w.wantNotes("1:a", "2:b", "3:c", "4:d", "5:e")
		w.wantHot("4")
	})
}

func TestANewLateRowIsArchived(t *testing.T) {
	withHistory(t, func(w *world) {
		w.converge()
		w.insert("(5, '2025-01-10 01:00', 'e')")
		w.converge()
		w.wantNotes("1:a", "2:b", "3:c", "4:d", "5:e")
		w.wantHot("4")
	})
}

func TestRowsThatMayBeVersionsStayHotUntilThereIsAKey(t *testing.T) {
	withHistory(t, func(w *world) {
		w.converge()
		w.reload(createNotes, "(1, '2025-01-10 01:00', 'A'), (2, '2025-01-10 02:00', 'B'), (4, '2025-06-10 04:00', 'D'), (5, '2025-05-10', 'e')")
		w.wantProblem("2025-01-10", "set key", "keep_both")
		w.wantHot("1", "2", "4")

		w.key = byID
		w.converge()
		w.wantNotes("1:A", "2:B", "3:c", "4:D", "5:e")
		w.wantHot("4")
	})
}

func TestKeepBothArchivesRowsThatMayBeVersions(t *testing.T) {
	withHistory(t, func(w *world) {
		w.converge()
		w.insert("(1, '2025-01-10 01:00', 'a')")
		check.Contains(w.t, w.plan().Problems, "keep_both")

		w.keepBoth = true
		w.converge()
		w.wantNotes("1:a", "1:a", "2:b", "3:c", "4:d")
		w.wantHot("4")
	})
}

func TestAPrimaryKeyShowsVersionsAndIsSuggested(t *testing.T) {
	withHistory(t, func(w *world) {
		w.reload(keyedNotes, history)
		w.converge()
		check.Contains(w.t, w.plan().Warnings, `Set key = ["id"]`)
		w.insert("(1, '2025-01-10 09:00', 'A')")
		check.Contains(w.t, w.plan().Problems, "set key")
	})
}

func TestWithAKeyARowReplacesItsVersionInAnyPeriod(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.converge()
		w.insert("(1, '2025-05-10', 'A'), (3, '2025-03-10 03:00', 'C')")
		w.converge()
		w.wantNotes("1:A", "2:b", "3:C", "4:d")
		w.wantHot("4")
		check.Equal(w.t, 1, w.versions(time.January), "the files of January")
		w.wantTrail("public.events purge hot 5", "public.events replacement archive 2")
	})
}

func TestWithAKeyUnchangedRowsWriteNoFile(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.converge()
		file := w.file(time.January)
		w.reload(createNotes, history)
		w.converge()
		w.wantNotes("1:a", "2:b", "3:c", "4:d")
		w.wantHot("4")
		check.Equal(w.t, file, w.file(time.January), "the file")
		w.wantTrail("public.events purge hot 6")
	})
}

func TestAKeyThatIsNullOrRepeatsCostsNoRow(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = []sqlname.Identifier{"note"}
		w.converge()
		w.insert("(5, '2025-02-10', 'x'), (6, '2025-04-10', 'x'), (7, '2025-05-10', NULL)")
		_ = w.apply() // An engine may fail or only warn.
		w.wantHot("4", "5", "6", "7")
		w.wantServed("1", "2", "3", "4", "5", "6", "7")
		f := w.plan()
		check.Contains(w.t, fmt.Sprint(f.Problems, f.Warnings), "key", "2025-02-10")
	})
}

func TestSettingAKeyMendsRowsThatAreArchivedTwice(t *testing.T) {
	withHistory(t, func(w *world) {
		w.keepBoth = true
		w.converge()
		w.insert("(1, '2025-01-10 01:00', 'a'), (3, '2025-05-10', 'C')")
		w.converge()
		w.wantNotes("1:a", "1:a", "2:b", "3:c", "3:C", "4:d")

		w.keepBoth = false
		w.key = byID
		check.Contains(w.t, w.plan().Preview, "2 ")
		w.converge()
		w.wantNotes("1:a", "2:b", "3:C", "4:d")
	})
}
