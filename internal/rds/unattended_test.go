package rds

import (
	"errors"
	"testing"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/runner"
)

func TestARunStopsOnceAnApplyHasSuspendedItsTable(t *testing.T) {
	w := parallelWorld(t)
	w.must(archiveDocument.write(t.Context(), w.process(), w.client, w.client))
	suspend := before("GetBucketLifecycleConfiguration", func() {
		w.table().Suspended = true
		w.must(archiveDocument.write(t.Context(), w.process(), w.client, w.client))
	})
	tasks, err := w.process(suspend).Tasks(t.Context(), w.client.Folder(), runner.Scope{AsOf: today})
	w.must(err)
	if err := tasks[0].Apply(t.Context()); !errors.Is(err, ledger.ErrRedeclared) {
		t.Fatalf("got %v, want it to give way", err)
	}
	w.wantHot(allRows...)
}

func TestARunNeverBringsBackARestoreOrTiersThatWereDestroyed(t *testing.T) {
	w := frozenWorld(t)
	w.wantError(w.restore(restoreOfMay("")), "S3 is retrieving")
	tasks, err := w.process().Tasks(t.Context(), w.client.Folder(), runner.Scope{AsOf: today, Steps: []runner.Step{runner.Restore, runner.Tier}})
	if w.must(err); len(tasks) != 2 {
		t.Fatalf("got %d tasks, want one of each step", len(tasks))
	}
	w.must(w.process().DropRestore(t.Context(), w.client, restoreOfMay("")))
	w.must(w.process().DropTiers(t.Context(), w.client.Folder(), glacierAtOnce))
	for _, task := range tasks {
		if err := task.Apply(t.Context()); !errors.Is(err, ledger.ErrRedeclared) {
			t.Errorf("step %s gives %v, want it to give way", task.Step, err)
		}
	}
}
