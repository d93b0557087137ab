package archive

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Outcome is what an audit found of one slice.
type Outcome string

// The outcomes of an audit.
const (
	// RowsMatch: every row was read, and they are those of the receipt.
	RowsMatch Outcome = "rows match"
	// FilesMatch: the slice is not in the catalog, so only its files' names, sizes and ETags were compared.
	FilesMatch Outcome = "files match"
	Differs    Outcome = "differs"
)

// Audit is one archive, read back and compared with its receipts.
type Audit struct {
	// Table is empty for a database's archive that is not in Glue.
	Table    string       `json:"external_table"`
	Source   string       `json:"source"`
	Location string       `json:"location"`
	Slices   []SliceAudit `json:"slices"`
	// ForeignFiles are in the archive's folder and in no receipt.
	ForeignFiles []string `json:"foreign_files"`
	// ArchivedTwice counts the rows that another slice has too. They are looked for only if nothing else differs.
	ArchivedTwice int64 `json:"rows_archived_twice,omitempty"`
}

// SliceAudit is the audit of one slice. The rows and the hash sum are those that were recorded.
type SliceAudit struct {
	Period     period.Period `json:"period"`
	Run        ledger.RunID  `json:"run"`
	State      ledger.State  `json:"state"`
	Rows       int64         `json:"rows"`
	HashSum    string        `json:"hash_sum"`
	Outcome    Outcome       `json:"outcome"`
	Difference string        `json:"difference,omitempty"`
}

// Differences counts the slices that differ, the foreign files and the rows that are archived twice.
func (a Audit) Differences() int {
	return int(a.ArchivedTwice) + len(a.ForeignFiles) + len(lists.Filter(a.Slices, func(s SliceAudit) bool { return s.Outcome == Differs }))
}

// Audit reads every published slice back, and compares the files of the others. It changes nothing.
// The engine fills in the names of the tables.
func (a Archive) Audit(ctx context.Context) (Audit, error) {
	files, err := a.List(ctx, "")
	if err != nil {
		return Audit{}, err
	}
	audit := Audit{Location: a.Location.String(), Slices: []SliceAudit{}, ForeignFiles: URLs(a.Location, files.Foreign)}
	kept := a.Ledger.Current().Slices(ledger.Kept...)
	ctx, end := a.Track(ctx, report.Verifying, kept)
	defer end()
	for _, run := range ledger.ByRun(kept) {
		receipts, err := a.Reader.Receipts(ctx, run)
		if err != nil {
			return Audit{}, err
		}
		found, err := a.auditRun(ctx, run, receipts, files)
		if err != nil {
			return Audit{}, err
		}
		audit.Slices = append(audit.Slices, found...)
		Advance(ctx, report.Verifying, run...)
	}
	slices.SortStableFunc(audit.Slices, func(x, y SliceAudit) int { return x.Period.Compare(y.Period) })
	if audit.Differences() > 0 {
		// An apply that ran meanwhile would explain any of them.
		return audit, a.UnlessOvertaken(ctx, nil)
	}
	return audit, nil
}

func (a Archive) auditRun(ctx context.Context, run []ledger.Slice, receipts map[ledger.SliceID]Receipt, files Inventory) ([]SliceAudit, error) {
	published := lists.Filter(run, func(s ledger.Slice) bool { return s.State.IsRegistered() })
	var read map[period.Period]ledger.Fingerprint
	var readErr error
	if len(published) > 0 && len(receipts) > 0 {
		read, readErr = a.Reader.Fingerprints(ctx, published)
	}
	if readErr != nil && !isUnreadable(readErr) {
		return nil, readErr
	}
	if readErr != nil && len(run) > 1 {
		// One bad file fails the whole read. Halve it to find which.
		first, err := a.auditRun(ctx, run[:len(run)/2], receipts, files)
		if err != nil {
			return nil, err
		}
		second, err := a.auditRun(ctx, run[len(run)/2:], receipts, files)
		return append(first, second...), err
	}

	return lists.Map(run, func(slice ledger.Slice) SliceAudit {
		result := SliceAudit{Period: slice.Period, Run: slice.Run, State: slice.State, Rows: slice.Fingerprint.Rows, HashSum: slice.Fingerprint.Sum, Outcome: Differs}
		recorded, inReceipt := receipts[slice.SliceID]
		got := read[slice.Period]
		switch {
		case !inReceipt:
			result.Difference = "its receipt is missing or damaged"
		case recorded.Fingerprint != slice.Fingerprint:
			result.Difference = "its receipt and the ledger disagree"
		case readErr != nil:
			result.Difference = readErr.Error()
		case slice.State.IsRegistered() && got.Rows != slice.Fingerprint.Rows:
			result.Difference = a.Reader.Name() + " reads " + report.Count(got.Rows, "row")
		case slice.State.IsRegistered() && got != slice.Fingerprint:
			result.Difference = a.Reader.Name() + " reads as many rows, with other values"
		case slice.State.IsRegistered():
			result.Outcome = RowsMatch
		case files.IsIntact(slice):
			result.Outcome = FilesMatch
		default:
			result.Difference = "a file is missing or has changed"
		}
		return result
	}), nil
}
