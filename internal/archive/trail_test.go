package archive_test

import (
	"testing"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestTheTrailHasEachStepOfARowsLifeAndOutlivesADestroy(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		w.converge()
		w.engine.exec("INSERT INTO events VALUES (5, '2025-03-10')")
		w.converge()
		w.wantTrail()

		w.copyOnly = false
		w.tiers = tierAfter(60, bucket.Glacier)
		w.converge()
		w.tiers = expireAfter(120)
		check.NoError(w.t, w.apply())
		check.NoError(w.t, w.engine.destroy(w.config))
		// Three rows were bound for Glacier, and the two that did not expire came back.
		w.wantTrail("public.events purge hot 4", "public.events tier archive 5", "public.events expiry archive 1")
	})
}
