package redshift_test

import (
	"testing"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestAnApplyPurgesNoRowThatOnlyItsErasureOrTTLHasFreed(t *testing.T) {
	t.Parallel()
	applyBoth := func(w *world, remove func(*process) error) []report.Notice {
		ctx, told := report.Collect(t.Context())
		p := w.process()
		check.NoError(t, remove(p))
		check.NoError(t, p.applyPolicy(ctx))
		return told()
	}
	w := newWorld(t)
	w.converge()
	w.retrieveJanuary()
	w.insert("(7, '2024-01-09', 1, 'late')", "(8, '2024-02-09', 1, 'planned')")
	plan := w.plan()
	check.Contains(t, plan.Problems, "2024-01", "frozen")
	check.Contains(t, plan.Preview, "move 1 row before")
	told := applyBoth(w, func(p *process) error { return p.ApplyErasure(t.Context(), w.table, w.erasing("id", "1", "2")) })
	check.Contains(t, told, "leaves 1 row of public.events in 2024-01 to the next apply")
	w.wantHot("5", "6", "7")
	check.NoError(t, w.applyPolicy())
	w.wantHot("5", "6")

	t.Log("A TTL deletes the row that makes a period ambiguous.")
	w.Exec("INSERT INTO events VALUES "+events[2], "INSERT INTO events VALUES (9, '2024-03-09', 1, 'late')")
	check.Contains(t, w.plan().Problems, "2024-03", "new versions")
	applyBoth(w, func(p *process) error { return p.applyTTL(w.keepingFor(30, "id = 3")) })
	w.wantHot("5", "6", "9")
	check.NoError(t, w.applyPolicy())
	w.wantHot("5", "6")
}
