package archive_test

import (
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func TestATTLDoesNotTakeArchivedRowsForAbsentOnes(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.converge()
		w.engine.exec("CREATE TABLE clicks (id INTEGER, happened_at TIMESTAMP)")
		w.engine.exec("INSERT INTO clicks VALUES (1, '2025-01-10')")

		check.Error(w.t, w.applyTTL(keepFor("clicks", 30, "id NOT IN (SELECT id FROM public.events)")), "public.events loses its old rows", "use IN")
		w.wantIDs("clicks", "1")
	})
}
