package archive

import (
	"context"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// ReceiptName is the file in a run's folder that says what was proved of the run.
const ReceiptName = "_receipt.json"

const concurrentReceipts = 16

// ReceiptETags has the ETag of each run's receipt when it was last known to be sound, so that a listing shows any change.
type ReceiptETags map[ledger.RunID]string

// With gives both sets together. The later one wins.
func (e ReceiptETags) With(later ReceiptETags) ReceiptETags {
	all := ReceiptETags{}
	maps.Copy(all, e)
	maps.Copy(all, later)
	return all
}

// KeptIn leaves out the runs whose slices are all over.
func (e ReceiptETags) KeptIn(l ledger.Ledger) ReceiptETags {
	kept := ReceiptETags{}
	for slice := range l.All() {
		if etag := e[slice.Run]; etag != "" && !slice.State.IsTerminal() {
			kept[slice.Run] = etag
		}
	}
	return kept
}

// receiptETag is empty for a run that has no receipt.
func (i Inventory) receiptETag(run ledger.RunID) string {
	receipt, _ := lists.Find(i.ByRun[run], func(f File) bool { return path.Base(f.Path) == ReceiptName })
	return receipt.ETag
}

// unprovedRuns lists the kept runs whose receipt is missing, or is not the one that the marker records.
func (a Archive) unprovedRuns(files Inventory) [][]ledger.Slice {
	recorded := a.Ledger.ReceiptETags()
	return lists.Filter(ledger.ByRun(a.Ledger.Current().Slices(ledger.Kept...)), func(run []ledger.Slice) bool {
		listed := files.receiptETag(run[0].Run)
		return listed == "" || listed != recorded[run[0].Run]
	})
}

// readReceipts sorts runs by whether their receipt agrees with the ledger.
func (a Archive) readReceipts(ctx context.Context, runs [][]ledger.Slice, files Inventory) (sound ReceiptETags, lost [][]ledger.Slice, err error) {
	agrees := make([]bool, len(runs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReceipts)
	for i, run := range runs {
		if files.receiptETag(run[0].Run) == "" {
			continue
		}
		group.Go(func() error {
			receipts, err := a.Reader.Receipts(ctx, run)
			agrees[i] = !slices.ContainsFunc(run, func(s ledger.Slice) bool { return receipts[s.SliceID].Fingerprint != s.Fingerprint })
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	sound = ReceiptETags{}
	for i, run := range runs {
		if agrees[i] {
			sound[run[0].Run] = files.receiptETag(run[0].Run)
		} else {
			lost = append(lost, run)
		}
	}
	return sound, lost, nil
}

// inspectReceipts reads only the receipts that are known to have changed. Those that no marker has recorded wait for a repair.
func (a Archive) inspectReceipts(ctx context.Context, f *report.Report, files Inventory) error {
	recorded := a.Ledger.ReceiptETags()
	suspect := lists.Filter(a.unprovedRuns(files), func(run []ledger.Slice) bool {
		return recorded[run[0].Run] != "" || files.receiptETag(run[0].Run) == ""
	})
	_, lost, err := a.readReceipts(ctx, suspect, files)
	if err != nil {
		return err
	}
	var toWrite, frozen []ledger.Slice
	for _, run := range lost {
		switch {
		case slices.ContainsFunc(run, files.IsUsable):
			toWrite = append(toWrite, run...)
		case !slices.ContainsFunc(run, files.IsReadable):
			frozen = append(frozen, run...)
		}
	}
	if len(toWrite) > 0 {
		f.AddPending("write the receipt of %s again, as it is missing or damaged", a.spanOf(toWrite))
	}
	if len(frozen) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: "the receipt of " + ledger.SpanOf(frozen) + " of " + a.Table + " is missing or damaged",
			Detail:  "The files are in Glacier, so it cannot be written again from them. They can still be restored. Bring it back from the bucket's versions if you can.",
		})
	}
	return nil
}

// repairReceipts writes the lost receipts again, and records every sound one in the marker.
func (a Archive) repairReceipts(ctx context.Context, files Inventory) error {
	sound, lost, err := a.readReceipts(ctx, a.unprovedRuns(files), files)
	if err != nil {
		return err
	}
	for _, run := range lost {
		if !slices.ContainsFunc(run, files.IsUsable) {
			continue
		}
		sound[run[0].Run], err = a.Reader.RewriteReceipt(ctx, run, files)
		if err != nil {
			return a.UnlessOvertaken(ctx, err)
		}
	}
	if len(sound) == 0 {
		return nil
	}
	return a.Ledger.RecordReceipts(ctx, sound)
}
