package redshift_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
)

// withOrders adds a second table to the warehouse, so that a plan reads their ledgers together.
func (w *world) withOrders() *world {
	orders := w.forTable("orders")
	orders.useEvents()
	return orders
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
	planning := p.Planning().Seeing(func() []redshift.Table { return []redshift.Table{w.table, orders.table} })
	before := check.Must(w.policy.Cutoff(w.table, p.Now()))

	loader := w.Session()
	check.NoError(t, loader.TryExec("BEGIN", "LOCK public.orders"))
	loaded := make(chan error, 1)
	var once sync.Once
	w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if strings.Contains(sql.Text, `FROM "public"."events"`) {
			once.Do(func() {
				time.AfterFunc(time.Second, func() { loaded <- loader.TryExec("LOCK public.events", "COMMIT") })
			})
		}
		return nil
	})

	_, err := planning.InspectPolicy(t.Context(), w.table, w.policy, before)
	check.NoError(t, err)
	check.NoError(t, <-loaded)
}
