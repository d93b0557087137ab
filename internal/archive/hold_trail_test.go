package archive_test

import (
	"fmt"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/trail"
)

func TestEachHoldsEventHasTheReferenceOfItsBlockAndNoValue(t *testing.T) {
	months := func(from, through string) period.Range {
		return period.Range{From: check.Must(period.Parse(from)), Through: check.Must(period.Parse(through))}
	}
	where := check.Must(condition.Parse("customer = 'zzann'"))
	refs := archive.HoldReferences{{Periods: months("2024-01", "2024-02"), Reference: "A"}, {Where: where, Reference: "B"}}
	holds := archive.HoldSet{Periods: []period.Range{months("2024-02", "2024-04")}, Rows: archive.RowHolds{{Where: where}}}
	february := ledger.Slice{SliceID: ledger.SliceID{Period: holds.Periods[0].From}, State: ledger.Cold, Fingerprint: ledger.Fingerprint{Rows: 7}}

	got := lists.Map(refs.Events(trail.HoldPlaced, holds, events, ledger.Ledger{}.With(february)), func(e trail.Event) string {
		return fmt.Sprintf("%s|%d|%s|%s", e.Periods, e.Rows, e.Detail, e.Reference)
	})
	check.Equal(t, []string{"2024-02|7||A", "2024-03 to 2024-04|0||", "|0|on the rows that meet a condition on customer|B"}, got)
}
