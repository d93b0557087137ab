package archive_test

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestPlanTiers(t *testing.T) {
	year := func(text string) period.Period { return check.Must(period.Parse(text)) }
	cutoffs := archive.Cutoffs{
		Classes: map[bucket.StorageClass]period.Period{bucket.StandardIA: year("2024"), bucket.Glacier: year("2022")},
		Expiry:  year("2020"),
	}
	for _, c := range []struct {
		period string
		state  ledger.State
		class  bucket.StorageClass
		want   string
	}{
		{"2024", ledger.Purged, "", ""},
		{"2023", ledger.Purged, "", "tag STANDARD_IA"},
		{"2023", ledger.Purged, bucket.StandardIA, ""},
		{"2023", ledger.Purged, bucket.GlacierIR, ""},
		{"2022", ledger.Cold, bucket.Glacier, "become purged"},
		{"2021", ledger.Purged, bucket.StandardIA, "tag GLACIER, become cold"},
		{"2021", ledger.Cold, "", "tag GLACIER"},
		{"2021", ledger.Stranded, "", "tag GLACIER"},
		{"2020", ledger.Cold, bucket.Glacier, ""},
		{"2019", ledger.Cold, bucket.Glacier, "become expired"},
		{"2019", ledger.Stranded, "", "become expired"},
		// A copy of hot rows stays readable, and never expires.
		{"2019", ledger.Verified, "", "tag STANDARD_IA"},
		{"2019", ledger.Restored, "", ""},
		{"2019", ledger.Unloading, "", ""},
		{"2019", ledger.Expired, "", ""},
	} {
		slice := ledger.Slice{SliceID: ledger.SliceID{Run: "r", Period: year(c.period)}, State: c.state, Class: c.class}
		plan := archive.PlanTiers(ledger.Ledger{}.With(slice), cutoffs)
		var moves []string
		for class := range plan.ToTag {
			moves = append(moves, "tag "+string(class))
		}
		for _, changed := range slices.Concat(plan.Leaving(), plan.Returning()) {
			moves = append(moves, "become "+string(changed.State))
		}
		check.Equal(t, c.want, strings.Join(moves, ", "), c.period, string(c.state), string(c.class))
	}
}

func TestAColdParentThatItsChildKeepsFromExpiringIsWarmedIfNoTierFreezesIt(t *testing.T) {
	cold := []ledger.Slice{{SliceID: ledger.SliceID{Run: "r", Period: check.Must(period.Parse("2019"))}, State: ledger.Cold}}
	cutoffs := archive.Cutoffs{Expiry: check.Must(period.Parse("2020"))}.Behind(cold)
	check.Equal(t, 1, len(archive.PlanTiers(ledger.Ledger{}.With(cold...), cutoffs).ToWarm), "the slices to warm")
}
