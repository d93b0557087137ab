package archive

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// leftOutHolds splits the declared holds that the settings lack into those that the plan has seen, and the rest.
func (s Settings) leftOutHolds(declared HoldSet) (toLift, toKeep HoldSet) {
	leftOut := declared.Without(s.Holds())
	toKeep = leftOut.Without(s.SeenHolds)
	return leftOut.Without(toKeep), toKeep
}

// HoldsToDeclare adds to the settings' holds those that an apply may not lift.
func (a Archive) HoldsToDeclare(ctx context.Context) (HoldSet, error) {
	declared, err := a.Ledger.Declared(ctx)
	if err != nil {
		return HoldSet{}, err
	}
	_, toKeep := a.leftOutHolds(declared.Holds)
	if !toKeep.IsZero() {
		report.Notify(ctx, a.keptHoldNotice(toKeep))
	}
	return HoldSet{Periods: slices.Concat(a.LegalHolds, toKeep.Periods), Rows: slices.Concat(a.RowHolds, toKeep.Rows)}, nil
}

// InspectHolds reports the holds by condition that an apply would place, and all that it would lift, or keep although the settings lack them.
func (a Archive) InspectHolds(ctx context.Context, f *report.Report) error {
	declared, err := a.Ledger.Declared(ctx)
	if err != nil {
		return err
	}
	for _, hold := range a.RowHolds.Without(declared.Holds.Rows) {
		f.AddPending("put a legal hold on %s", a.inTable(hold.Redacted()))
		f.Preview = append(f.Preview, a.placementNotice(hold, declared.Children))
	}
	toLift, toKeep := a.leftOutHolds(declared.Holds)
	if !toKeep.IsZero() {
		f.Warnings = append(f.Warnings, a.keptHoldNotice(toKeep))
	}
	kept := a.Ledger.Current().Slices(ledger.Kept...)
	for _, hold := range toLift.Periods {
		held := lists.Filter(kept, func(s ledger.Slice) bool { return hold.Contains(s.Period) })
		f.AddPending("lift the legal hold on %s", a.ofTable(hold.String()))
		f.Preview = append(f.Preview, report.Notice{
			Summary: "will lift the legal hold on " + a.ofTable(hold.String()),
			Detail:  fmt.Sprintf("Expiry and erasure can then reach %s, and any hot rows of these periods.", report.Count(ledger.RowsOf(held), "archived row")),
			Impact:  report.Loss,
		})
	}
	for _, hold := range toLift.Rows {
		covered := lists.Filter(kept, RowHolds{hold}.Cover)
		f.AddPending("lift the legal hold on %s", a.inTable(hold.Redacted()))
		f.Preview = append(f.Preview, report.Notice{
			Summary: "will lift the legal hold on " + a.inTable(hold.Redacted()),
			Detail: fmt.Sprintf("It is on %s. Unless another hold keeps them, expiry, TTLs and erasure can then reach those, in the hot table and among %s.",
				hold, report.Count(ledger.RowsOf(covered), "archived row")),
			Impact: report.Loss,
		})
	}
	return nil
}

// inTable adds the table's name to some of its rows, where a resource has several tables.
func (s Settings) inTable(rows string) string {
	if s.IsOneOfMany {
		return rows + ", in " + s.Table
	}
	return rows
}

func (s Settings) keptHoldNotice(holds HoldSet) report.Notice {
	name := s.ofTable(holds.String())
	if len(holds.Rows) > 0 {
		name = s.inTable(holds.String())
	}
	return report.Notice{
		Summary: "keeps the legal hold on " + name + ", which this configuration lacks",
		Detail:  "Another apply declared it, and this plan does not lift it. Add a legal_hold block to keep it, or the next plan will offer to lift it.",
	}
}
