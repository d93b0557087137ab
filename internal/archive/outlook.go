package archive

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Outlook is what the same apply may do to an archive before its tiers have their turn.
type Outlook struct {
	// Slices are those that it is about to purge, set aside or adopt, in their new states.
	Slices []ledger.Slice
	// Hot counts the hot table's rows by period, whether or not they are known to be purged.
	Hot map[period.Period]int64
}

// PreviewMoves is PlanMoves for a plan, which must also count what has yet to reach the ledger.
func (a Archive) PreviewMoves(ctx context.Context, c Cutoffs, ahead Outlook) (TierPlan, error) {
	m, err := a.PlanMoves(ctx, c, ahead.Slices...)
	if err != nil {
		return TierPlan{}, err
	}
	others := maps.Clone(ahead.Hot)
	for _, slice := range ahead.Slices {
		if slice.Run == "" && others != nil {
			others[slice.Period] -= slice.Fingerprint.Rows
		}
	}
	maps.DeleteFunc(others, func(_ period.Period, rows int64) bool { return rows <= 0 })
	m.StillHot = a.HotPastExpiry(others, c.Expiry)
	return m, nil
}

// HotExpiry is a forecast of the hot rows that would expire as soon as they were purged.
type HotExpiry struct {
	Slices []ledger.Slice
	// mayBeHeld is set if a row hold may keep some of them.
	mayBeHeld bool
}

// HotPastExpiry takes the number of hot rows of each period.
func (a Archive) HotPastExpiry(hot map[period.Period]int64, expiry period.Period) HotExpiry {
	var past []ledger.Slice
	for _, p := range slices.SortedFunc(maps.Keys(hot), period.Period.Compare) {
		if !expiry.IsZero() && p.Before(expiry) && !a.wantedLock(p).IsInForce(a.Now()) {
			past = append(past, Forecast(p, hot[p]))
		}
	}
	return HotExpiry{Slices: past, mayBeHeld: slices.ContainsFunc(past, a.RowHolds.Cover)}
}

// Notice counts the rows.
func (e HotExpiry) Notice(expiry period.Period) report.Notice {
	rows := report.Count(ledger.RowsOf(e.Slices), "row")
	detail := "The hot rows of " + ledger.SpanOf(e.Slices) + " are already past expire_after. Once they are purged, the same apply or the next apply or run deletes their files."
	if e.mayBeHeld {
		rows = "up to " + rows
		detail += " The rows that a legal hold keeps are counted here, and stay."
	}
	return report.Notice{
		Summary: fmt.Sprintf("will permanently DELETE %s before %s, once archived", rows, report.Day(expiry)),
		Detail:  detail,
		Impact:  report.Loss,
		Amount:  report.Amount{Effect: report.Destroy, Rows: ledger.RowsOf(e.Slices), IsUpperBound: true},
	}
}

// AsAdopted gives, of a marker's slices, those that an adoption may add to what a ledger can expire.
// A plan cannot tell which of them will turn out to be copies of hot rows, so it counts them all.
func AsAdopted(marked []ledger.Slice, ours ledger.Ledger) []ledger.Slice {
	var adopted []ledger.Slice
	for _, slice := range marked {
		known, _ := ours.Slice(slice.SliceID)
		if slice.State == known.State || !slices.Contains(ledger.Kept, slice.State) {
			continue
		}
		if slice.State.CopiesHotRows() {
			slice.State = ledger.Stranded
		}
		adopted = append(adopted, slice)
	}
	return adopted
}
