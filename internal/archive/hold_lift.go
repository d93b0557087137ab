package archive

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// leftOutHolds splits the declared holds that the settings lack into those that the plan has seen, and the rest.
func (a Archive) leftOutHolds(ctx context.Context) (toLift, toKeep []period.Range, err error) {
	declared, err := a.Ledger.Declared(ctx)
	if err != nil {
		return nil, nil, err
	}
	leftOut := period.Subtract(declared.LegalHolds, a.LegalHolds)
	toKeep = period.Subtract(leftOut, a.SeenHolds)
	return period.Subtract(leftOut, toKeep), toKeep, nil
}

// HoldsToDeclare adds to the settings' holds those that an apply may not lift.
func (a Archive) HoldsToDeclare(ctx context.Context) ([]period.Range, error) {
	_, toKeep, err := a.leftOutHolds(ctx)
	if err != nil {
		return nil, err
	}
	if len(toKeep) > 0 {
		report.Notify(ctx, a.keptHoldNotice(toKeep))
	}
	return slices.Concat(a.LegalHolds, toKeep), nil
}

// InspectHolds reports the holds that an apply would lift, or keep although the settings lack them.
func (a Archive) InspectHolds(ctx context.Context, f *report.Report) error {
	toLift, toKeep, err := a.leftOutHolds(ctx)
	if err != nil {
		return err
	}
	if len(toKeep) > 0 {
		f.Warnings = append(f.Warnings, a.keptHoldNotice(toKeep))
	}
	for _, hold := range toLift {
		held := lists.Filter(a.Ledger.Current().Slices(ledger.Kept...), func(s ledger.Slice) bool { return hold.Contains(s.Period) })
		f.AddPending("lift the legal hold on %s", a.ofTable(hold.String()))
		f.Preview = append(f.Preview, report.Notice{
			Summary: "will lift the legal hold on " + a.ofTable(hold.String()),
			Detail:  fmt.Sprintf("Expiry and erasure can then reach %s, and any hot rows of these periods.", report.Count(ledger.RowsOf(held), "archived row")),
		})
	}
	return nil
}

func (s Settings) keptHoldNotice(holds []period.Range) report.Notice {
	return report.Notice{
		Summary: "keeps the legal hold on " + s.ofTable(report.Brief(holds)) + ", which this configuration lacks",
		Detail:  "Another apply declared it, and this plan does not lift it. Add a legal_hold block to keep it, or the next plan will offer to lift it.",
	}
}
