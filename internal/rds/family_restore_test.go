package rds_test

import (
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestARestoreKeepsTheFilesOfAFamilyThatIsOnlyCopied(t *testing.T) {
	t.Parallel()
	w := newShop(t, restricting)
	check.NoError(t, w.apply())
	w.forEachTable(func(table *rds.Table) { table.Purge = rds.PurgeNone })
	check.NoError(t, w.restore(restoreOf("lines")))
	w.settle()

	w.db.Exec("DELETE FROM notes; DELETE FROM lines; DELETE FROM orders")
	check.NoError(t, w.apply())
	check.NoError(t, w.restore(restoreOf("lines")))
	wantIDs(t, lists.Without(wholeShop, recentShop), w.hotIDs(), "the rows that were loaded again")
}
