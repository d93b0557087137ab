package archive_test

import (
	"slices"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestACopyOfRowsThatCameBackDoesNotDoubleThemInGlue(t *testing.T) {
	t.Parallel()
	w := &world{World: sandboxtest.New(t), t: t, config: config{now: today, key: byID}}
	w.Sandbox()
	w.engine = newWarehouse(t, w.World)
	w.engine.exec(createNotes)
	w.insert(history)
	w.converge()

	w.copyOnly = true
	w.reload(createNotes, history+", (5, '2025-01-10 05:00', 'e')")
	w.converge()
	check.SameItems(t, []string{"1", "2", "3"}, slices.Concat(w.Query("SELECT id FROM archive.events")...), "the Glue table")
	check.Contains(t, w.plan().Warnings, "does not copy the hot rows of 2025-01-10")

	w.copyOnly = false
	w.converge()
	w.wantHot("4")
	w.wantNotes("1:a", "2:b", "3:c", "4:d", "5:e")
}

func TestRewritingAPurgedSliceIsNoReasonToCopyItsDayAgain(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "stamps")
	t.Parallel()
	w := newWorld(t, newDatabase, config{now: today})
	w.exec(createNotes)
	w.insert(history)
	w.converge()
	w.copyOnly = true
	w.insert("(5, '2025-01-10 05:00', 'e')")
	w.converge()

	// Reading the hot rows would show the new column.
	w.exec("ALTER TABLE events ADD COLUMN extra INTEGER")
	w.convergeTTL(keepFor("events", 30, "id = 1"))
	check.Equal(t, nil, w.plan().Pending, "the plan")
}
