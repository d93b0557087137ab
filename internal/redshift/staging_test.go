package redshift_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

func (w *world) stagingTables() []string {
	tables := check.Must(w.Glue.GetTables(w.t.Context(), &glue.GetTablesInput{DatabaseName: &w.GlueDatabase}))
	names := lists.Map(tables.TableList, func(table gluetypes.Table) string { return *table.Name })
	return lists.Filter(names, func(name string) bool { return strings.HasPrefix(name, "retention_staging_") })
}

func (w *world) wantNoRowTwiceInGlue() {
	w.t.Helper()
	twice := w.Query("SELECT id FROM " + w.table.Name.SQL() + " GROUP BY id HAVING COUNT(*) > 1")
	check.Equal(w.t, nil, slices.Concat(twice...), "the ids that the Glue table has twice")
}

// readingAfterEachWrite checks every state that a kill could leave. The view has its old rows until it has the wanted ones.
func (w *world) readingAfterEachWrite() faulttest.Option {
	before := w.rows(w.view.Name)
	return faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		err := send()
		if !c.Writes || strings.HasPrefix(c.Name, "PutObject") {
			return err
		}
		w.wantNoRowTwiceInGlue()
		if got := w.rows(w.view.Name); !slices.Equal(got, before) {
			check.Equal(w.t, w.want, got, "the view's rows after", c.Name)
			before = w.want
		}
		return err
	})
}

// killedAt lets no call through from the first that is picked.
func killedAt(picks func(*faulttest.Call) bool) faulttest.Option {
	var dead atomic.Bool
	return faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if dead.Load() || picks(c) {
			dead.Store(true)
			return faulttest.ErrInjected
		}
		return send()
	})
}

// outdateCopies leaves January with a copy that a late row has outdated, and March with a restored slice.
func (w *world) outdateCopies() {
	check.NoError(w.t, w.applyPolicy())
	r := w.restoring()
	check.NoError(w.t, w.restore(r))
	r.Periods = monthsOf2024(3, 3)
	check.NoError(w.t, w.process().DropRestore(w.t.Context(), w.restoring()))
	check.NoError(w.t, w.restore(r))
	w.policy.Purge = redshift.PurgeNone
	check.NoError(w.t, w.applyPolicy())
	check.NoError(w.t, w.process().DropRestore(w.t.Context(), r))
	w.insert("(7, '2024-01-21', 1, 'late')")
	w.policy.Purge = redshift.PurgeDelete
}

func TestGlueHasNoRowTwiceDuringASecondCopy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.outdateCopies()
	check.NoError(t, w.process(w.readingAfterEachWrite()).applyPolicy(t.Context()))
	w.wantHot("5", "6")
	w.wantSettled()
}

func TestAnApplyThatGivesWayWithdrawsTheCopyThatItMadeTooLate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.policy.Purge = redshift.PurgeNone
	err := w.strike(&faulttest.Trial{At: "UNLOAD 1", Fault: faulttest.Stall}, (*process).applyPolicy)
	check.Error(w.t, err, "gave way")
	w.wantNoRowTwiceInGlue()
	w.wantSettled()
}

func TestARepairWithdrawsAPartitionThatWasReplacedWhileItPublished(t *testing.T) {
	t.Parallel()
	for fate, change := range map[string]func(*world){
		"discarded": func(w *world) { w.insert("(7, '2024-01-21', 1, 'late')") },
		"stranded":  func(w *world) { w.Exec("DELETE FROM " + w.table.Source.Table.SQL() + " WHERE id = 1") },
	} {
		t.Run(fate, func(t *testing.T) {
			w := newWorld(t)
			w.policy.Purge = redshift.PurgeNone
			var isOvertaken, isReplaced bool
			err := w.process(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
				switch {
				case !isOvertaken && c.Name == "UNLOAD":
					isOvertaken = true
					check.NoError(t, w.applyPolicy())
				case isOvertaken && !isReplaced && c.Name == "GetPartitions":
					isReplaced = true
					change(w)
					check.NoError(t, w.applyPolicy())
				}
				return send()
			})).applyPolicy(t.Context())
			check.Error(t, err, "gave way")
			check.Equal(t, true, isReplaced, "whether the copy was replaced")
			w.wantNoRowTwiceInGlue()
			check.Equal(t, nil, w.plan().Pending, "the plan")
		})
	}
}

func TestAFirstCopyNeedsNoStagingTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.ResetHistory()
	check.NoError(t, w.applyPolicy())
	for _, call := range []string{"CreateTable", "DeleteTable", "BatchDeletePartition"} {
		check.Equal(t, 0, w.Count(sandbox.Glue, call), call)
	}
}

func TestGlueHasNoRowTwiceDuringAnErasure(t *testing.T) {
	t.Parallel()
	for _, purge := range []redshift.PurgeMethod{redshift.PurgeDelete, redshift.PurgeNone} {
		w := newWorld(t)
		w.policy.Purge = purge
		check.NoError(t, w.applyPolicy())
		w.forget("1")
		check.NoError(t, w.process(w.readingAfterEachWrite()).ApplyErasure(t.Context(), w.table, w.erasing("id", "1")))
		w.wantSettled()
	}
}

func TestAKilledErasureLeavesNoStagingTableForGood(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(*world){
		"an apply": (*world).converge,
		"an apply of the view alone": func(w *world) {
			check.NoError(w.t, w.process().ApplyView(w.t.Context(), w.table, w.view))
			w.wantEachRowOnce()
		},
		"a destroy": func(w *world) { check.NoError(w.t, w.process().DropTable(w.t.Context(), w.table)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			check.NoError(t, w.applyPolicy())
			w.forget("1")
			killed := w.process(killedAt(func(c *faulttest.Call) bool { return c.Name == "BatchDeletePartition" }))
			check.Error(t, killed.ApplyErasure(t.Context(), w.table, w.erasing("id", "1")), "injected")
			w.wantEachRowOnce()
			check.Equal(t, 1, len(w.stagingTables()), "the staging tables after the kill")
			check.Contains(t, w.plan().Pending, "drop its staging table")

			next(w)
			check.Equal(t, nil, w.stagingTables(), "the staging tables")
		})
	}
}

func TestAKilledSecondCopyLeavesNoStagingTableForGood(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.outdateCopies()
	killed := w.process(killedAt(func(c *faulttest.Call) bool { return c.Name == "DeleteTable" }))
	check.Error(t, killed.applyPolicy(t.Context()), "injected")
	check.Equal(t, 1, len(w.stagingTables()), "the staging tables after the kill")
	w.converge()
}

func TestSweepSecondCopy(t *testing.T) {
	faulttest.Sweep(t, 2, operation{
		prepare: (*world).outdateCopies,
		run:     (*process).applyPolicy,
		always:  (*world).wantNoRowTwiceInGlue,
		done:    func(w *world) { w.wantHot("5", "6") },
	}.try)
}

func TestAKillBetweenTheCommitsOfALargeChangeDoublesNoRow(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.table.Source.Grain = period.Day
	w.policy.DiscardVanished = true // It spares the comparison of each old slice.
	w.createEvents()
	check.NoError(t, w.process().define(t.Context()))
	const days = store.MaxChange/3 + 1
	for batch := range 2 {
		var rows []string
		for day := range days {
			rows = append(rows, fmt.Sprintf("(%d, '%s', 1, NULL)", batch*days+day, time.Date(2024, 1, 1+day, batch, 0, 0, 0, time.UTC).Format(time.DateTime)))
		}
		w.insert(rows...)
		check.NoError(t, w.applyPolicy())
	}
	r := w.restoring()
	r.Periods = period.Range{From: check.Must(period.Parse("2024-01-01")), Through: check.Must(period.Parse("2024-03-31"))}
	check.NoError(t, w.restore(r))
	check.NoError(t, w.process().DropRestore(t.Context(), r))

	isHalfDone := func(c *faulttest.Call) bool {
		return c.Writes && w.Value("SELECT COUNT(*) FROM "+store.Table(w.table.Source.Table).SQL()+" WHERE state = 'verified'") != "0"
	}
	check.Error(t, w.process(killedAt(isHalfDone)).applyPolicy(t.Context()), "injected")
	check.Contains(t, w.slices(), "verified", "restored")

	r.Into = restoredTable
	check.NoError(t, w.restore(r))
	check.Equal(t, w.want, w.rows(restoredTable), "the restored rows")
}
