package archive_test

import (
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestOneApplyRevertsATierWhoseRowsASuspensionKeepsFromExpiring(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.tiers = tierAfter(120, bucket.DeepArchive)
		w.converge()
		w.insert("(1, '2025-03-10 01:00', 'moved')")
		w.converge()
		w.wantNotes("1:moved", "3:c", "4:d")

		w.suspended = true
		w.converge()
		w.tiers = expireAfter(120)
		w.tiers.ForeignRules = false
		check.Contains(w.t, w.plan().Pending, "bring 2025-01-10")
		w.converge()
		w.wantNotes("1:moved", "2:b", "3:c", "4:d")
	})
}

func TestFreezingRowsThatCameBackIsNoProblemWhereNothingIsPurged(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.converge()
		w.copyOnly = true
		w.reload(createNotes, history)
		w.tiers = tierAfter(120, bucket.DeepArchive)
		w.converge()
		w.converge()
		w.wantHot("1", "2", "3", "4")
	})
}

func TestOneApplyRevertsATierWhoseRowsAHoldKeepsFromExpiring(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.rowHolds = archive.RowHolds{holdWhere("id = 1")}
		w.tiers = tierAfter(120, bucket.DeepArchive)
		w.converge()
		w.insert("(5, '2025-03-10 05:00', 'e')")
		w.converge()
		w.wantServed("3", "4", "5")

		w.tiers = expireAfter(120)
		w.tiers.ForeignRules = false
		w.converge()
		w.wantServed("1", "3", "4", "5")
	})
}

func TestOneApplyPurgesAndFreezesKeyedRowsOfAFrozenPeriod(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.where = check.Must(condition.Parse("id <> 2"))
		w.tiers = tierAfter(120, bucket.DeepArchive)
		w.converge()
		w.wantHot("2", "4")

		w.where = condition.Condition{}
		w.converge()
		w.wantHot("4")
		w.wantServed("3", "4")
		if e, isWarehouse := w.engine.(inWarehouse); isWarehouse {
			j := e.job(w.config)
			check.Equal(w.t, nil, check.Must(j.InspectView(w.t.Context(), j.table, j.view)).Pending, "the view's plan")
		}
	})
}

func TestTiersThatReplaceAViewFollowAColumnAddedSinceThePolicy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today, key: byID, where: check.Must(condition.Parse("id <> 2")), tiers: tierAfter(120, bucket.DeepArchive)})
	w.exec(createNotes)
	w.insert(history)
	w.converge()
	w.where = condition.Condition{}
	policyOnly := w.config
	policyOnly.tiers = nil
	check.NoError(t, w.engine.apply(policyOnly))

	w.exec("ALTER TABLE events ADD COLUMN extra INTEGER")
	check.NoError(t, w.applyTiers())
	w.wantServed("3", "4")
}

func TestReloadedRowsThatAnApplyLeftStayHotOnceTheirPeriodIsFrozenAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today, key: byID, where: check.Must(condition.Parse("id <> 2"))})
	w.exec(createNotes)
	w.insert(history)
	w.tiers = tierAfter(120, bucket.DeepArchive)
	w.converge()
	// With no tiers declared, the next apply warms January, leaves its hot rows, and freezes it again.
	untiered := w.config
	untiered.tiers = &archive.Schedule{}
	check.NoError(t, w.life().dropTiers(t.Context(), untiered))
	w.reload(createNotes, history)
	check.NoError(t, w.apply())

	w.wantProblem("stay hot", "Glacier")
	w.wantHot("1", "2", "4")
}
