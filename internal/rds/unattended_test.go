package rds_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestARunStopsOnceAnApplyHasSuspendedItsTable(t *testing.T) {
	w := parallelWorld(t)
	check.NoError(w.t, w.process().Declare(t.Context(), w.client))
	suspend := before("GetBucketLifecycleConfiguration", func() {
		w.table().Suspended = true
		check.NoError(w.t, w.process().Declare(t.Context(), w.client))
	})
	tasks, err := w.process(suspend).Tasks(t.Context(), w.client.Folder(), runner.Scope{AsOf: today})
	check.NoError(w.t, err)
	if err := tasks[1].Apply(t.Context()); !errors.Is(err, ledger.ErrRedeclared) {
		t.Fatalf("got %v, want it to give way", err)
	}
	w.wantHot(allRows...)
}

func TestARunCountsAgainOnlyIfAnotherHasBeenAtWork(t *testing.T) {
	w := parallelWorld(t)
	check.NoError(t, w.process().Declare(t.Context(), w.client))
	tasks := check.Must(w.process().Tasks(t.Context(), w.client.Folder(), runner.Scope{AsOf: today}))
	check.NoError(t, tasks[0].Apply(t.Context()))
	archiving := tasks[1]
	check.Must(archiving.Inspect(t.Context()))
	w.db.Exec("INSERT INTO issuance VALUES (6, '2025-05-10Z', 'uncounted')")
	check.NoError(t, archiving.Apply(t.Context()))
	w.wantHot("5:e", "6:uncounted")

	check.Must(archiving.Inspect(t.Context()))
	w.converge()
	w.db.Exec("INSERT INTO issuance VALUES (7, '2025-05-11Z', 'counted')")
	check.NoError(t, archiving.Apply(t.Context()))
	w.wantHot("5:e")
	w.wantEachRowOnce(append(allRows, "6:uncounted", "7:counted")...)
}

func TestARunNeverBringsBackARestoreOrTiersThatWereDestroyed(t *testing.T) {
	w := frozenWorld(t)
	check.Error(w.t, w.restore(restoreOfMay("")), "S3 is retrieving")
	tasks, err := w.process().Tasks(t.Context(), w.client.Folder(), runner.Scope{AsOf: today, Steps: []runner.Step{runner.Restore, runner.Tier}})
	check.NoError(w.t, err)
	tasks = lists.Reject(tasks, isUpkeep)
	if len(tasks) != 2 {
		t.Fatalf("got %d tasks, want one of each step", len(tasks))
	}
	check.NoError(w.t, w.process().DropRestore(t.Context(), w.client, restoreOfMay("")))
	check.NoError(w.t, w.process().DropTiers(t.Context(), w.client.Folder(), glacierAtOnce, ""))
	for _, task := range tasks {
		if err := task.Apply(t.Context()); !errors.Is(err, ledger.ErrRedeclared) {
			t.Errorf("step %s gives %v, want it to give way", task.Step, err)
		}
	}
}

// Terraform keeps no state for a create that failed, so nothing could ever withdraw its tiers.
func TestARunExpiresNothingByTiersWhoseFirstApplyFailed(t *testing.T) {
	w := parallelWorld(t)
	check.NoError(w.t, w.apply())
	ladder := archive.Schedule{ExpireAfter: period.Age{Days: 40}, ForeignRules: true}
	tierTasks := func() int {
		tasks, err := w.process().Tasks(t.Context(), w.client.Folder(), runner.Scope{AsOf: today, Steps: []runner.Step{runner.Tier}})
		check.NoError(w.t, err)
		return len(lists.Reject(tasks, isUpkeep))
	}
	failingApply := func() {
		defer w.Inject(sandbox.Deny, sandbox.Glue, "")()
		check.Error(w.t, w.applyTiers(ladder), "AccessDenied")
	}
	if failingApply(); tierTasks() != 0 {
		t.Fatal("a run would follow tiers that are in no state")
	}
	check.NoError(w.t, w.applyTiers(ladder))

	// An update that fails stays in state, and the shorter age that it replaces must not outlive it.
	ladder.ExpireAfter = period.Age{Days: 400}
	failingApply()
	if stored, err := w.process().FindTiers(t.Context(), w.client.Folder()); err != nil || stored.ExpireAfter != ladder.ExpireAfter || tierTasks() != 1 {
		t.Fatalf("a run would expire after %s (%v), want %s", stored.ExpireAfter, err, ladder.ExpireAfter)
	}
}

func isUpkeep(task runner.Task) bool { return task.Step == runner.Upkeep }

func TestWhatAFailedFirstApplyPurgedCanBeRestoredAndNoRunGoesOn(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, sandboxtest.ForSuite(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not this one'; END $$;
		CREATE TRIGGER refuse BEFORE DELETE ON issuance FOR EACH ROW WHEN (OLD.id = 4) EXECUTE FUNCTION refuse()`,
		"CREATE TABLE taken (note text UNIQUE); INSERT INTO taken VALUES ('not this one');"+
			"CREATE TRIGGER refuse BEFORE DELETE ON issuance FOR EACH ROW INSERT INTO taken SELECT 'not this one' FROM DUAL WHERE OLD.id = 4"))
	w.table().AcceptRisks = []rds.Risk{rds.DeleteTriggers}
	for range 2 { // The second try must not take the first one's declaration for a success.
		check.Error(t, w.apply(), "not this one")
	}
	w.wantHot("4:d", "5:e")
	w.db.Exec("DROP TRIGGER refuse" + w.db.Either(" ON issuance", ""))

	tasks, err := w.process().Tasks(t.Context(), w.client.Folder(), runner.Scope{AsOf: today})
	check.NoError(t, err)
	runner.Runner{Parallelism: 1, Log: slog.New(slog.DiscardHandler)}.Run(t.Context(), tasks)
	w.wantHot("4:d", "5:e")

	declared, err := w.process().FindArchive(t.Context(), w.client.Folder())
	check.NoError(t, err)
	check.NoError(t, w.process().ApplyRestore(t.Context(), declared, restoreOfMay("")))
	w.wantHot(allRows...)
}

// The first release ignores unknown fields, and stops only at a higher version.
func TestOnlyABrakeOnThePurgeRaisesTheDeclarationsVersion(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "archives of the first release")
	w := parallelWorld(t)
	for version, limits := range map[string][]archive.PurgeLimits{"1": {{}}, "2": {{MaxPurgeRows: 9}, {PurgeAfter: period.Age{Days: 1}}}} {
		for _, w.table().PurgeLimits = range limits {
			check.NoError(t, w.process().Declare(t.Context(), w.client))
			check.Contains(t, string(w.ReadObject("acme/_declaration.json")), `"format_version":`+version)
		}
	}
}

// runTasks gives the upkeep and the archiving of the table, and counts the times that they read Glue's partitions.
func (w *world) runTasks(reads *atomic.Int32) (upkeep, archiving runner.Task) {
	count := faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if strings.HasPrefix(c.Name, "GetPartitions") {
			reads.Add(1)
		}
		return send()
	})
	tasks := check.Must(w.process(count).Tasks(w.t.Context(), w.client.Folder(), runner.Scope{AsOf: today}))
	return tasks[0], tasks[1]
}

func TestARunRepairsATableAgainOnlyIfItsLedgerHasChanged(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	var reads atomic.Int32
	upkeep, archiving := w.runTasks(&reads)
	for _, checkUp := range []func() error{
		func() error { return upkeep.Apply(t.Context()) },
		func() error {
			_, err := upkeep.Inspect(t.Context())
			return err
		},
	} {
		check.NoError(t, checkUp())
		reads.Store(0)
		check.NoError(t, archiving.Apply(t.Context()))
		check.Equal(t, 0, reads.Load(), "the comparisons with Glue")

		// Another process dies after its claim.
		w.later("INSERT INTO issuance VALUES (6, '2025-05-02', 'f')")
		check.Error(t, w.apply(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
			if c.Name == "PutObject "+rds.ReceiptName {
				return faulttest.ErrInjected
			}
			return send()
		})), "injected")
		w.later("DELETE FROM issuance WHERE id = 6")
		check.NoError(t, archiving.Apply(t.Context()))
		w.wantSettled()
	}
}
