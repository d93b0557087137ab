package archive_test

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/sandbox/check"
)

const inLitigation = "tenant IN (SELECT id FROM public.litigants)"

func holdWhere(text string) archive.RowHold {
	return archive.RowHold{Where: check.Must(condition.Parse(text))}
}

// addLitigants is addTenants, with a table that names tenant 1 and one that has no rows.
func (w *world) addLitigants() {
	w.addTenants()
	w.exec("CREATE TABLE litigants (id INTEGER)", "INSERT INTO litigants VALUES (1), (99)")
}

// wantFiles counts all the versions of the data files of January and March.
func (w *world) wantFiles(want int) {
	w.t.Helper()
	check.Equal(w.t, want, w.versions(time.January)+w.versions(time.March), "the files of January and March")
}

func TestAnExpiryKeepsTheHeldRowsAlone(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.exec("INSERT INTO events VALUES (21, '2025-01-10', NULL), (35, '2025-02-10', 3), (36, '2025-04-10', 3)")
		inApril := holdWhere("tenant = 3")
		inApril.Periods = days("2025-04-01", "2025-04-30")
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation), inApril}
		w.converge()
		april := w.file(time.April)

		w.tiers = expireAfter(45)
		check.Contains(w.t, w.plan().Preview, "DELETE 1 archived row before 2025-05-01", "DELETE 3 archived rows of public.events", "keeps 2 rows of 2025-01-10")
		w.converge()
		w.wantServed("11", "12", "36", "3", "13", "4", "14")
		w.wantFiles(2)
		check.Equal(w.t, 0, w.versions(time.February), "the files of February")
		check.Equal(w.t, april, w.file(time.April), "the file whose rows are all held")
		check.Equal(w.t, 0, w.archiveReads(func() {
			check.Contains(w.t, w.plan().Warnings, "a legal hold keeps 3 archived rows of public.events past expire_after")
		}), "the reads of a later plan")

		w.exec("DELETE FROM litigants")
		w.converge()
		check.Contains(w.t, w.plan().Warnings, "keeps every row while public.litigants is empty")
		w.wantFiles(2)

		w.exec("INSERT INTO litigants VALUES (99)")
		check.Contains(w.t, w.plan().Preview, "DELETE 2 archived rows before 2025-05-01")
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantServed("36", "3", "13", "4", "14")
		w.wantFiles(0)
	})
}

func TestARowThatComesToBeHeldDuringAnExpiryStays(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation)}
		w.converge()

		w.tiers = expireAfter(45)
		err := w.apply(afterCopy(func() { w.exec("INSERT INTO litigants VALUES (2)") }))
		check.Error(w.t, err, "has another result")
		w.converge()
		w.wantServed("1", "11", "2", "12", "3", "13", "4", "14")
		w.wantFiles(2)
	})
}

func TestATTLSparesHeldRowsUntilTheyAreFree(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation)}
		w.converge()

		rule := keepFor("events", 2, "")
		plan := w.planTTL(rule)
		check.Contains(w.t, plan.Preview, "DELETE 4 rows")
		check.Contains(w.t, plan.Warnings, "It keeps 1 hot row past keep_for")
		w.convergeTTL(rule)
		w.wantServed("11", "12", "13", "14")

		w.exec("DELETE FROM litigants WHERE id = 1")
		w.convergeTTL(rule)
		w.wantServed()
		w.wantFiles(0)
	})
}
