package redshift_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sqlname"
)

// withOrders adds a second table to the warehouse, so that a plan reads their ledgers together.
func (w *world) withOrders() *world {
	orders := w.forTable("orders")
	orders.useEvents()
	return orders
}

// planOf gives the engine of a plan that has these tables.
func (p *process) planOf(worlds ...*world) *redshift.Engine {
	tables := lists.Map(worlds, func(w *world) redshift.Table { return w.table })
	return p.Planning().Seeing(func() []redshift.Table { return tables }).ListingGlueTables().BatchingCountsAt(p.Now())
}

func TestAPlanDoesNotTakeALedgerThatItReadEarlyForOneThatWentBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders, p := w.withOrders(), w.process()
	planning := p.Planning()
	_, err := planning.InspectTable(t.Context(), w.table)
	check.NoError(w.t, err)

	check.NoError(w.t, orders.applyPolicy())
	f, err := planning.InspectTable(t.Context(), orders.table)
	check.NoError(w.t, err)
	check.Equal(w.t, nil, append(f.Problems, f.Pending...), "findings")
}

func TestADamagedLedgerSpoilsOnlyItsOwnPlan(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders, p := w.withOrders(), w.process()
	w.Exec("ALTER TABLE " + store.Table(orders.table.Source.Table).SQL() + " DROP COLUMN hash_sum")
	planning := p.Planning()

	f, err := planning.InspectTable(t.Context(), w.table)
	check.NoError(w.t, err)
	check.Equal(w.t, nil, append(f.Problems, f.Pending...), "findings")
	_, err = planning.InspectTable(t.Context(), orders.table)
	check.Error(w.t, err, "reading ledger retention.public_orders")
}

func TestAPolicySeesARestoreThatCameAfterItsApplyBegan(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check.NoError(w.t, w.applyPolicy())
	p := w.process()
	check.NoError(w.t, p.define(t.Context()))

	check.NoError(w.t, w.restore(w.restoring()))
	check.NoError(w.t, p.applyPolicy(t.Context()))
	w.wantHot("1", "2", "3", "4", "5", "6")
}

// A count of several tables would hold a lock on one while it waits for another, and Redshift may end the loader to break that deadlock.
func TestAPlanCannotDeadlockALoaderOfTwoTables(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders := w.withOrders()
	check.NoError(t, w.applyPolicy())
	check.NoError(t, orders.applyPolicy())
	p := w.process()
	planning := p.planOf(w, orders)
	before := check.Must(w.policy.Cutoff(w.table, p.Now()))

	loader := w.Session()
	check.NoError(t, loader.TryExec("BEGIN", "LOCK public.orders"))
	loaded := make(chan error, 1)
	var once sync.Once
	w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if strings.Contains(sql.Text, `FROM "public"."events"`) {
			once.Do(func() {
				if len(sql.Batch) != 2 {
					t.Errorf("the counts went in a batch of %d", len(sql.Batch))
				}
				time.AfterFunc(time.Second, func() { loaded <- loader.TryExec("LOCK public.events", "COMMIT") })
			})
		}
		return nil
	})

	_, err := planning.InspectPolicy(t.Context(), w.table, w.policy, before)
	check.NoError(t, err)
	check.NoError(t, <-loaded)
}

func TestAPlanGivesEachTableItsOwnCountWhateverBecomesOfTheBatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders := w.withOrders()
	for _, each := range []*world{w, orders} {
		each.write("DELETE FROM " + each.table.Source.Table.SQL() + " WHERE event_ts IS NULL") // Such a row calls for a second count.
		check.NoError(t, each.applyPolicy())
	}
	w.insert(events[:1]...)
	orders.insert(events[:3]...)
	inspect := func(p *process, e *redshift.Engine) []report.Report {
		return lists.Map([]*world{w, orders}, func(of *world) report.Report {
			return check.Must(e.InspectPolicy(t.Context(), of.table, of.policy, check.Must(of.policy.Cutoff(of.table, p.Now()))))
		})
	}
	p := w.process()
	want := inspect(p, p.Engine)

	isCount := func(sql dataapi.SQL) bool { return strings.Contains(sql.Text, "AS surveyed") }
	inBatch := func(index int, act func(context.Context) error) func() func() {
		return func() func() {
			return w.BeforeSQL(func(ctx context.Context, sql dataapi.SQL) error {
				if isCount(sql) && len(sql.Batch) > 1 && sql.Index == index {
					return act(ctx)
				}
				return nil
			})
		}
	}
	fail := func(context.Context) error { return errors.New("out of memory") }
	hang := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for _, c := range []struct {
		name           string
		arrange        func() (undo func())
		alone, cancels int
	}{
		{"it finishes", func() func() { return func() {} }, 0, 0},
		{"a count fails", inBatch(0, fail), 1, 0},
		{"a count is slow", inBatch(1, hang), 1, 1},
		{"it is refused", func() func() { return w.Inject(sandbox.Deny, sandbox.DataAPI, "BatchExecuteStatement") }, 2, 0},
		{"the endpoint may not know AUTO_COMMIT", w.DisableLongPolling, 2, 0},
	} {
		undo := c.arrange()
		w.ResetHistory()
		p := w.process()
		for i, got := range inspect(p, p.planOf(w, orders)) {
			check.Equal(t, want[i].Pending, got.Pending, "the work when "+c.name)
		}
		alone := lists.Filter(w.Calls(), func(call sandbox.Call) bool {
			return call.Operation == "ExecuteStatement" && strings.Contains(string(call.Body), "AS surveyed")
		})
		check.Equal(t, c.alone, len(alone), "the counts that ran alone when "+c.name)
		check.Equal(t, c.cancels, w.Count(sandbox.DataAPI, "CancelStatement"), "the cancels when "+c.name)
		undo()
	}
}

func TestAPlanStartsNoBatchOfCountsAfterASlowOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	worlds := []*world{w}
	for _, name := range []sqlname.Identifier{"orders", "visits", "clicks"} {
		other := w.forTable(name)
		other.useEvents()
		worlds = append(worlds, other)
	}
	for _, each := range worlds {
		check.NoError(t, each.applyPolicy())
	}

	for batchTime, want := range map[time.Duration]int{2 * time.Second: 2, 3 * time.Second: 1} {
		var batches atomic.Int32
		undo := w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
			if strings.Contains(sql.Text, "AS surveyed") && len(sql.Batch) > 1 && sql.Index == 0 {
				batches.Add(1)
			}
			return nil
		})
		p := w.process()
		p.Now = func() time.Time { return w.now.Add(time.Duration(batches.Load()) * batchTime) }
		for pair := range slices.Chunk(worlds, 2) {
			first := pair[0]
			_, err := p.planOf(pair...).InspectPolicy(t.Context(), first.table, first.policy, check.Must(first.policy.Cutoff(first.table, w.now)))
			check.NoError(t, err)
		}
		check.Equal(t, want, int(batches.Load()), "the batches, if each takes "+batchTime.String())
		undo()
	}
}
