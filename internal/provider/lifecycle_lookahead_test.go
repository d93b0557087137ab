package provider_test

import "testing"

func TestOneApplyArchivesAndTiersLateRows(t *testing.T) {
	w := newWorld(t)
	w.configure(job{}.String(), `
resource "retention_lifecycle_tiers" "events" {
  external_table = retention_external_table.events.id
  expire_after   = "5 years"

  tier {
    after         = "3 years"
    storage_class = "DEEP_ARCHIVE"
  }
}`)
	w.apply(exitOK)
	w.insert(event(6, "2019-02-03"), event(7, "2021-02-03"))
	w.converge().says("expire 2019-02", "will permanently DELETE 1 archived row", "move 2021-02 to DEEP_ARCHIVE")
	w.wantIDs("public.events_all", 1, 2, 3, 4, 5)
}
