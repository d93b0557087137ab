package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// Converter gives an engine's files the form that an Iceberg table needs: field ids, and timestamps in INT64.
type Converter interface {
	// Schema calls nothing.
	Schema() field.Schema
	// Convert swaps a purged slice for one in that form, once both are proved to have the same rows.
	Convert(ctx context.Context, old ledger.Slice) error
}

// conversion sorts the slices that are all that is left of their rows, and that an Iceberg table cannot read.
type conversion struct {
	ready, frozen, damaged []ledger.Slice
	// held also has those that a restore has yet to load.
	held  []ledger.Slice
	holds Holds
}

// Unconverted lists the purged slices that an Iceberg table cannot read. It calls nothing.
func (a Archive) Unconverted() []ledger.Slice { return a.unconvertedIn(ledger.Purged) }

func (a Archive) unconvertedIn(state ledger.State) []ledger.Slice {
	schema := a.Converter.Schema()
	return lists.Reject(a.Ledger.Current().Slices(state), func(s ledger.Slice) bool {
		_, isRead := schema.Reads(s.Run)
		return isRead
	})
}

func (a Archive) planConversion(ctx context.Context) (conversion, error) {
	c := conversion{frozen: a.unconvertedIn(ledger.Cold)}
	purged := a.Unconverted()
	if len(purged) == 0 {
		return c, nil
	}
	files, err := a.List(ctx, "")
	if err != nil {
		return c, err
	}
	c.damaged = lists.Reject(purged, files.IsIntact)
	c.frozen = append(c.frozen, lists.Reject(lists.Filter(purged, files.IsIntact), files.IsReadable)...)
	usable := lists.Filter(purged, files.IsUsable)
	c.holds, err = a.HoldsOn(ctx, usable, files)
	if err != nil {
		return c, err
	}
	declared, err := a.Ledger.Declared(ctx)
	if err != nil {
		return c, err
	}
	for _, restore := range declared.Restores {
		for _, slice := range lists.Filter(lists.Reject(usable, c.holds.Has), restore.Needs) {
			c.holds[slice.SliceID] = "restore " + restore.Name + ", which has not finished"
		}
	}
	c.held = lists.Filter(usable, c.holds.Has)
	c.ready = lists.Reject(usable, c.holds.Has)
	return c, nil
}

// InspectConversion reports what Convert would rewrite, and what it could not. It reads no archived row.
func (a Archive) InspectConversion(ctx context.Context, f *report.Report) error {
	c, err := a.planConversion(ctx)
	if err != nil {
		return err
	}
	if len(c.ready) > 0 {
		f.AddPending("rewrite the files of %s with field ids", a.spanOf(c.ready))
		f.Preview = append(f.Preview, a.conversionPreview(c.ready))
	}
	leftOut := func(of []ledger.Slice, why string) {
		if len(of) > 0 {
			f.Warnings = append(f.Warnings, a.leftOutOfIceberg(of, "Their files have no field ids, and cannot be rewritten: "+why))
		}
	}
	leftOut(c.held, c.holds.Explain(c.held)+". The first apply or run after that ends rewrites them.")
	leftOut(c.frozen, "they are in Glacier, or bound for it. An Iceberg table never lists such files.")
	leftOut(c.damaged, "some are missing or changed. Put them back as they were.")
	return nil
}

func (a Archive) conversionPreview(ready []ledger.Slice) report.Notice {
	var bytes int64
	for _, slice := range ready {
		bytes += slice.Bytes
	}
	detail := fmt.Sprintf("The %s of %s stay as they are. Each new file is proved to have the rows of the old one, which is then deleted.",
		report.Count(ledger.RowsOf(ready), "row"), ledger.SpanOf(ready))
	if slices.ContainsFunc(ready, func(s ledger.Slice) bool { return s.Class != "" }) {
		detail += " Files in a colder class go back to it, and S3 may charge for their retrieval and early deletion."
	}
	return report.Notice{Summary: fmt.Sprintf("will rewrite %s of the archive of %s, once, so that Iceberg readers can read it", humanize.IBytes(uint64(bytes)), a.Table), Detail: detail, Impact: report.Transfer}
}

// Convert rewrites the slices that InspectConversion calls pending, and deletes their old files.
func (a Archive) Convert(ctx context.Context) error {
	c, err := a.planConversion(ctx)
	if err != nil || len(c.ready) == 0 {
		return err
	}
	ctx, end := a.Track(ctx, report.Rewriting, c.ready)
	defer end()
	for _, slice := range c.ready {
		a.Log.InfoContext(ctx, "rewriting with field ids", "table", a.Table, "periods", slice.Period.String())
		if err := a.Converter.Convert(ctx, slice); err != nil {
			return err
		}
		Advance(ctx, report.Rewriting, slice)
	}
	_, err = a.Reconcile(ctx)
	return err
}

// PassOverConversion makes a notice of a conversion that has failed and been cleared away, since the archive's erasures and expiries must go on.
// It returns any other failure.
func (a Archive) PassOverConversion(ctx context.Context, failure error, cleanUp func(context.Context) error) error {
	if failure == nil || errors.Is(failure, ledger.ErrOvertaken) || ctx.Err() != nil {
		return failure
	}
	if cleanUp(ctx) != nil {
		return failure
	}
	report.Notify(ctx, report.Notice{
		Summary: "could not rewrite the older files of " + a.Table + " for its Iceberg table",
		Detail:  "They stay as they are, and out of that table. The next apply or run tries again. The cause was: " + failure.Error(),
	})
	return nil
}
