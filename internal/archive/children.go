package archive

import (
	"fmt"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Behind gives cutoffs under which no period freezes while one of its children's slices is served, and none expires while one is kept.
func (c Cutoffs) Behind(children []ledger.Slice) Cutoffs {
	c.served = map[period.Period]bool{}
	c.kept = map[period.Period]bool{}
	for _, slice := range children {
		if slice.State.IsOnlyCopy() {
			c.kept[slice.Period] = true
		}
		if slice.State == ledger.Purged {
			c.served[slice.Period] = true
		}
	}
	return c
}

// waitingForChildren warns of the moves that Behind holds back.
func (c Cutoffs) waitingForChildren(l ledger.Ledger) []report.Notice {
	const remedy = "Rows that take their time from these are still in their own archive, and would be left with no parent. " +
		"Give those tables tiers that are as early, unless a hold keeps them. This happens in the first apply that finds them gone, which may be this one."
	var warnings []report.Notice
	expires := func(s ledger.Slice) bool { return !c.Expiry.IsZero() && s.Period.Before(c.Expiry) }
	if kept := lists.Filter(l.Slices(ledger.Purged, ledger.Cold, ledger.Stranded), func(s ledger.Slice) bool { return expires(s) && c.kept[s.Period] }); len(kept) > 0 {
		warnings = append(warnings, report.Notice{
			Summary: fmt.Sprintf("will permanently DELETE %s of %s once their children have expired", report.Count(ledger.RowsOf(kept), "archived row"), ledger.SpanOf(kept)),
			Detail:  remedy,
			Impact:  report.Loss,
		})
	}
	if served := lists.Filter(l.Slices(ledger.Purged), func(s ledger.Slice) bool { return c.freezes(s.Period) && c.served[s.Period] }); len(served) > 0 {
		warnings = append(warnings, report.Notice{Summary: "will freeze " + ledger.SpanOf(served) + " once its children are frozen", Detail: remedy})
	}
	return warnings
}
