package archive

import (
	"context"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// findUntiered finds the cold slices whose tiers are gone, and whose files S3 has not frozen yet.
func (a Archive) findUntiered(ctx context.Context, files Inventory) ([]ledger.Slice, error) {
	readable := lists.Filter(a.Ledger.Current().Slices(ledger.Cold), files.IsUsable)
	if len(readable) == 0 {
		return nil, nil
	}
	declared, err := a.Ledger.Declared(ctx)
	if err != nil || declared.Schedule.Freezes() {
		return nil, err
	}
	return readable, nil
}

// warmUntiered serves again the slices that no tier wants frozen.
func (a Archive) warmUntiered(ctx context.Context, files Inventory) error {
	untiered, err := a.findUntiered(ctx, files)
	if err != nil || len(untiered) == 0 {
		return err
	}
	if err := a.warm(ctx, TierPlan{ToWarm: untiered}.Returning()); err != nil {
		return err
	}
	return a.Ledger.ReadBack(ctx)
}

// Untier follows the withdrawal of an archive's tiers. It serves again what S3 has not frozen, and names the rest.
func (a Archive) Untier(ctx context.Context) error {
	if len(a.Ledger.Current().Slices(ledger.Cold)) == 0 {
		return nil
	}
	files, err := a.List(ctx, "")
	if err != nil {
		return err
	}
	if frozen := lists.Reject(a.Ledger.Current().Slices(ledger.Cold), files.IsReadable); len(frozen) > 0 {
		report.Notify(ctx, a.frozenNotice(frozen))
	}
	before := a.Ledger.Current().Token
	if err := a.warmUntiered(ctx, files); err != nil {
		return err
	}
	return a.RepublishSince(ctx, before)
}

// NotifyStillTiered reports a failed Untier. It must not fail a destroy, and the archive's next plan shows the work.
func NotifyStillTiered(ctx context.Context, cause error) {
	report.Notify(ctx, report.Notice{
		Summary: "could not bring the tiered rows back within reach of queries",
		Detail:  "The next apply or run of the archive does that for the files that S3 has not frozen. The cause was: " + cause.Error(),
	})
}

func (a Archive) frozenNotice(frozen []ledger.Slice) report.Notice {
	return report.Notice{
		Summary: "cannot bring " + ledger.SpanOf(frozen) + " back into " + a.Readers,
		Detail:  "No tier reaches these periods any more, but S3 has already moved their files where Spectrum cannot read. A restore gets the rows back.",
	}
}
