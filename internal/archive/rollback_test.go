package archive_test

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/sandbox/check"
	sandboxed "terraform-provider-retention/internal/sandbox/redshift"
)

// snapshot gives a function that takes the warehouse back to now, in place. A database comes back under another name.
func (w *world) snapshot() (rollBack func()) {
	earlier := w.engine.clone()
	e, isWarehouse := earlier.(inWarehouse)
	if !isWarehouse {
		return func() { w.engine = earlier }
	}
	target := func(cluster string) sandboxed.Target {
		return sandboxed.Target{Cluster: cluster, Database: w.Database, User: w.User}
	}
	return func() {
		check.NoError(w.t, w.Sandbox().Warehouse.Clone(w.t.Context(), target(e.cluster), target(w.Cluster)))
	}
}

func TestASnapshotFromBeforeAHoldExpiresNothing(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.tiers = expireAfter(160)
		w.converge()
		rollBack := w.snapshot()
		w.rowHolds = archive.RowHolds{holdWhere("id = 1")}
		w.converge()

		rollBack()
		w.now = today.AddDate(0, 0, 7)
		w.run()
		check.Equal(w.t, 1, w.versions(time.January), "the files of January")
		w.takeAdoptionCode()
		w.converge()
		w.wantServed("1", "2", "3", "4")
	})
}

func TestARollbackKeepsARowWhoseArchivedVersionWasReplacedByACopy(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.converge()
		snapshot := w.engine.clone()
		w.copyOnly = true
		w.insert("(1, '2025-05-10 01:00', 'A')")
		w.converge()

		w.engine = snapshot
		w.takeAdoptionCode()
		w.converge()
		w.wantServed("1", "2", "3", "4")
	})
}

func TestAReloadHealsAfterARollbackAndAdoption(t *testing.T) {
	withHistory(t, func(w *world) {
		const late = "(5, '2025-01-10 05:00', 'e')"
		w.converge()
		w.insert(late)
		snapshot := w.engine.clone()
		w.converge()

		w.engine = snapshot
		w.insert("(6, '2025-06-10 06:00', 'f')")
		w.takeAdoptionCode()
		w.converge()

		w.reload(createNotes, history+", "+late)
		check.NoError(w.t, w.apply())
		w.wantNotes("1:a", "2:b", "3:c", "4:d", "5:e")
		w.wantHot("4")
	})
}

func TestThePlanOfAnAdoptionCountsRowsWhoseFileWasReplacedSinceTheSnapshot(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.tiers = tierAfter(120, bucket.StandardIA)
		w.converge()
		w.insert("(1, '2025-01-10 01:00', 'A')")
		snapshot := w.engine.clone()
		w.converge()

		w.engine = snapshot
		w.takeAdoptionCode()
		plan := w.plan()
		check.Equal(w.t, nil, plan.Problems, "the problems")
		check.Contains(w.t, plan.Preview, "move 1 row", "will permanently")
		w.converge()
		w.wantHot("4")
	})
}

func TestThePlanOfAnAdoptionComparesThePeriodsThatStillHaveTheirFiles(t *testing.T) {
	withHistory(t, func(w *world) {
		w.converge()
		snapshot := w.engine.clone()
		w.tiers = expireAfter(120)
		w.converge()

		w.engine = snapshot
		w.insert("(3, '2025-03-10 03:00', 'C')")
		w.takeAdoptionCode()
		check.Contains(w.t, w.plan().Problems, "2025-03-10", "set key")
	})
}
