package archive_test

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestAnErasureWaitsOnlyForItsOwnHeldRows(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.insert("(21, '2025-01-10', 3), (24, '2025-06-10', 3), (31, '2025-01-10', 1)")
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation + " AND id < 30")}
		w.freezeJanuary()

		other := erasing("tenant", "3")
		w.wantWaiting(other, "S3 is retrieving")
		w.S3Server().FinishRestores(w.Bucket)
		check.NoError(w.t, w.erase(other))
		w.wantRecord(other, "1 hot, 1 archived, complete: true")

		litigant := erasing("tenant", "1")
		plan := w.planErasure(litigant)
		check.Contains(w.t, plan.Preview, "ERASE")
		check.Contains(w.t, plan.Warnings, "blocks the erasure of 1 hot row")
		w.wantWaiting(litigant, "blocks the erasure of 3 archived rows", "blocks the erasure of 1 hot row")
		w.wantRecord(litigant, "0 hot, 1 archived, complete: false")

		// What is known of a frozen slice is not asked of Glacier again.
		w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)
		w.wantWaiting(litigant, "blocks the erasure of 3 archived rows")

		w.exec("DELETE FROM litigants WHERE id = 1")
		w.wantWaiting(litigant, "S3 is retrieving")
		w.S3Server().FinishRestores(w.Bucket)
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantRecord(litigant, "1 hot, 4 archived, complete: true")
		w.wantServed("2", "3", "4")
	})
}

// Spectrum may count the trailing blanks that Redshift ignores, and then sees no held row.
func TestAHoldMeansInAFileWhatItMeansInTheTable(t *testing.T) {
	withHistory(t, func(w *world) {
		w.insert("(5, '2025-02-10', 'a  ')")
		w.rowHolds = archive.RowHolds{holdWhere("note = 'a'")}
		heldWhileHot := w.ttls().idsIn("events WHERE note = 'a'")
		w.tiers = expireAfter(45)
		w.converge()
		w.wantServed(append(heldWhileHot, "4")...)
	})
}

func TestAHoldRefusesASubqueryThatMayHideRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today})
	w.exec(createEvents, fillEvents)
	w.addLitigants()
	w.rowHolds = archive.RowHolds{holdWhere(inLitigation)}
	w.converge()

	w.tiers = expireAfter(45)
	err := w.applyTiers(afterCopy(func() {
		w.exec("CREATE RLS POLICY own WITH (id INTEGER) USING (id > 0)", "ATTACH RLS POLICY own ON litigants TO PUBLIC", "ALTER TABLE litigants ROW LEVEL SECURITY ON")
	}))
	check.Error(t, err, "no more of them were removed")
	w.wantInputError("public.litigants has row_level_security")
	check.Error(t, w.applyTiers(), "public.litigants has row_level_security")
	w.wantServed("1", "2", "3", "4", "11", "12", "13", "14")
}
