package trail_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

var events = sqlname.Relation{Schema: "public", Name: "events"}

// slice has ten bytes for each row.
func slice(run ledger.RunID, month string, state ledger.State, rows int64) ledger.Slice {
	id := ledger.SliceID{Run: run, Period: check.Must(period.Parse(month))}
	return ledger.Slice{SliceID: id, State: state, Fingerprint: ledger.Fingerprint{Rows: rows}, Bytes: 10 * rows}
}

func spell(e trail.Event) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s [%s] %d %d %s", e.Action, e.Place, e.Periods, e.Rows, e.Bytes, e.Detail))
}

func TestAChangeOfALedgerCountsTheRowsThatReallyGo(t *testing.T) {
	january := slice("a", "2024-01", ledger.Purged, 5)
	february := slice("a", "2024-02", ledger.Cold, 7)
	april := slice("a", "2024-04", ledger.Purged, 1)
	copied := slice("b", "2024-01", ledger.Verified, 9)
	stranded := slice("c", "2024-01", ledger.Stranded, 4)
	fresh := func(run ledger.RunID, state ledger.State, rows int64) ledger.Slice {
		return slice(run, "2024-01", state, rows)
	}
	before := ledger.Ledger{}.With(january, february, april, copied, stranded, fresh("n", ledger.Unloading, 0), fresh("m", ledger.Unloading, 0))
	frozen := january.In(ledger.Cold)
	frozen.Class = bucket.StorageClass("GLACIER")
	erasure := trail.Cause{Action: trail.Erasure}
	type all = []ledger.Slice

	for name, c := range map[string]struct {
		cause   trail.Cause
		changed []ledger.Slice
		want    []string
	}{
		"an expiry leaves out a gap": {changed: ledger.AllIn(ledger.Expired, all{april, january, february, stranded}),
			want: []string{"expiry archive [2024-01 to 2024-02, 2024-04] 13 130", "expiry stranded [2024-01] 4 40"}},
		"an abandoned copy expires":  {changed: all{copied.In(ledger.Expired)}, want: []string{"expiry stranded [2024-01] 9 90"}},
		"a TTL counts no copy":       {cause: trail.Cause{Action: trail.TTL}, changed: ledger.AllIn(ledger.Expired, all{january, copied}), want: []string{"ttl archive [2024-01] 5 50"}},
		"an erasure rewrites":        {cause: erasure, changed: all{january.In(ledger.Superseded), fresh("n", ledger.Purged, 3)}, want: []string{"erasure archive [2024-01] 2 20"}},
		"an erasure empties a slice": {cause: erasure, changed: all{january.In(ledger.Superseded), fresh("n", ledger.Discarded, 0)}, want: []string{"erasure archive [2024-01] 5 50"}},
		"an erasure rewrites a copy": {cause: erasure, changed: all{copied.In(ledger.Superseded), fresh("n", ledger.Verified, 3)}},
		"an erasure rewrites a stranded copy": {cause: erasure, changed: all{stranded.In(ledger.Superseded), fresh("n", ledger.Stranded, 3)},
			want: []string{"erasure stranded [2024-01] 1 10"}},
		"a key replaces rows": {changed: all{january.In(ledger.Superseded), fresh("n", ledger.Purged, 4), copied.In(ledger.Stranded), fresh("m", ledger.Verified, 8)},
			want: []string{"replacement archive [2024-01] 1 10"}},
		"replaced rows are set aside":   {changed: all{january.In(ledger.Superseded), fresh("n", ledger.Purged, 4), fresh("m", ledger.Stranded, 1)}},
		"a replaced slice is set aside": {changed: all{january.In(ledger.Stranded), fresh("n", ledger.Purged, 4)}},
		"a stranded copy is given up":   {changed: all{stranded.In(ledger.Discarded)}, want: []string{"discard stranded [2024-01] 4 40"}},
		"a redundant one is discarded":  {cause: trail.Cause{IsRedundant: true}, changed: all{stranded.In(ledger.Discarded)}},
		"copies fail":                   {changed: all{copied.In(ledger.Discarded), fresh("n", ledger.Discarded, 0)}},
		"a slice leaves the view":       {changed: all{january.In(ledger.Cold)}},
		"its files are tagged":          {changed: all{frozen}, want: []string{"tier archive [2024-01] 5 50 GLACIER"}},
	} {
		check.Equal(t, c.want, append([]string(nil), lists.Map(trail.Derive(c.cause, events, before, c.changed), spell)...), name)
	}
}
