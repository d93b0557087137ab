package redshift_test

import (
	"strings"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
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

func TestAPlanCountsItsTablesTogetherAndGivesEachItsOwnRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders := w.withOrders()
	for _, each := range []*world{w, orders} {
		each.write("DELETE FROM " + each.table.Source.Table.SQL() + " WHERE event_ts IS NULL") // Such a row calls for a second count.
		check.NoError(t, each.applyPolicy())
	}
	w.insert(events[:1]...)
	orders.insert(events[:3]...)
	p := w.process()
	inspect := func(e *redshift.Engine, of *world) report.Report {
		return check.Must(e.InspectPolicy(t.Context(), of.table, of.policy, check.Must(of.policy.Cutoff(of.table, p.Now()))))
	}
	alone := []report.Report{inspect(p.Engine, w), inspect(p.Engine, orders)}

	w.ResetHistory()
	planning := p.Planning().Seeing(func() []redshift.Table { return []redshift.Table{w.table, orders.table} }).At(p.Now())
	check.Equal(t, alone[0].Pending, inspect(planning, w).Pending, "the work for events")
	check.Equal(t, alone[1].Pending, inspect(planning, orders).Pending, "the work for orders")
	check.Equal(t, 1, len(lists.Filter(w.Statements(), func(sql string) bool { return strings.Contains(sql, "AS surveyed") })), "the counts")
}
