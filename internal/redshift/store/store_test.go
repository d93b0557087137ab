package store_test

import (
	"strings"
	"testing"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/trail"
)

// The store has no warehouse, so a transition that got past the check would panic.
func TestCommitRefusesATransitionThatCouldLoseOrDoubleRows(t *testing.T) {
	january, err := period.Parse("2024-01")
	if err != nil {
		t.Fatal(err)
	}
	old, fresh := ledger.Slice{SliceID: ledger.SliceID{Run: "old", Period: january}}, ledger.Slice{SliceID: ledger.SliceID{Run: "new", Period: january}}
	for name, c := range map[string]struct{ before, change []ledger.Slice }{
		"purging what was never verified":  {[]ledger.Slice{old.In(ledger.Unloading)}, []ledger.Slice{old.In(ledger.Purged)}},
		"recording what was never claimed": {nil, []ledger.Slice{old.In(ledger.Verified)}},
		"discarding the only copy":         {[]ledger.Slice{old.In(ledger.Purged)}, []ledger.Slice{old.In(ledger.Discarded)}},
		"discarding a cold slice":          {[]ledger.Slice{old.In(ledger.Cold)}, []ledger.Slice{old.In(ledger.Discarded)}},
		"reviving a discarded slice":       {[]ledger.Slice{old.In(ledger.Discarded)}, []ledger.Slice{old.In(ledger.Verified)}},
		"serving a stranded slice":         {[]ledger.Slice{old.In(ledger.Stranded)}, []ledger.Slice{old.In(ledger.Purged)}},
		"serving the rewrite of a mere copy": {
			[]ledger.Slice{old.In(ledger.Verified), fresh.In(ledger.Unloading)}, []ledger.Slice{old.In(ledger.Superseded), fresh.In(ledger.Purged)},
		},
	} {
		_, err := store.NewStore(nil).Commit(t.Context(), store.Ledger{}.With(c.before...), c.change)
		if err == nil || !strings.Contains(err.Error(), "refusing to move") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestADeleteWithNoEventIsRefused(t *testing.T) {
	t.Parallel()
	remove := redshiftsql.Statement(`DELETE FROM "public"."events" WHERE id = 1`)
	for _, statement := range []redshiftsql.Statement{remove, remove.Private()} {
		_, err := store.NewStore(nil).Recording(trail.Event{}).Commit(t.Context(), store.Ledger{}, nil, statement)
		check.Error(t, err, "no event for the audit trail")
		_, err = store.NewStore(nil).CommitTogether(t.Context(), []store.Change{{}}, statement)
		check.Error(t, err, "no event for the audit trail")
	}
}
