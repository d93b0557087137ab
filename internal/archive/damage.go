package archive

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// Problems lists what only a person can mend: damage to files that are the only copy of their rows,
// a bucket rule that threatens them, and files that do not belong.
func (a Archive) Problems(ctx context.Context, files Inventory) ([]string, error) {
	problems, err := a.describeAllDamage(ctx, files)
	if err != nil {
		return nil, err
	}

	rule, err := a.threateningRule(ctx, a.Ledger.Current().Slices(ledger.Purged, ledger.Cold), files)
	if err != nil {
		return nil, err
	}
	if rule != "" {
		problems = append(problems, fmt.Sprintf("Lifecycle rule %q of bucket %s will delete the archived files of %s, or move them where Spectrum cannot read. "+
			"Narrow or remove it now, and use retention_lifecycle_tiers instead.", rule, a.Location.Bucket, a.Table))
	}
	archiveTiers, err := a.describeArchiveTiers(ctx, files)
	if err != nil {
		return nil, err
	}
	problems = append(problems, archiveTiers...)
	if len(files.Foreign) > 0 {
		problems = append(problems, a.describeForeign(files))
	}
	if len(problems) == 0 {
		return nil, nil
	}

	// A listing and a ledger from different moments disagree without any damage.
	if movedOn, err := a.hasMovedOn(ctx); err != nil || movedOn {
		return nil, err
	}
	return problems, nil
}

func (a Archive) describeAllDamage(ctx context.Context, files Inventory) ([]string, error) {
	damaged, err := a.withoutExpiring(ctx, a.damaged(files), files)
	if err != nil {
		return nil, err
	}
	var problems []string
	for _, slice := range damaged[:min(len(damaged), report.NamedInBrief)] {
		fault, err := a.describeDamage(ctx, slice, files)
		if err != nil {
			return nil, err
		}
		problems = append(problems, fmt.Sprintf("%s, or add %q to accept_damage to go on without those rows.", fault, slice.String()))
	}
	if rest := damaged[len(problems):]; len(rest) > 0 {
		problems = append(problems, fmt.Sprintf("The files of %s are damaged too. They are described once those above are dealt with.", ledger.SpanOf(rest)))
	}
	return problems, nil
}

func (a Archive) damaged(files Inventory) []ledger.Slice {
	return lists.Reject(a.Ledger.Current().Slices(ledger.Purged, ledger.Cold), func(s ledger.Slice) bool {
		isSound := files.IsIntact(s) && (s.State == ledger.Cold || files.IsReadable(s))
		return isSound || slices.Contains(a.AcceptDamage, s.String())
	})
}

// withoutExpiring leaves out the slices that the declared tiers expire today. Their damage would only hold that expiry up.
// A slice that may have held rows does not expire whole.
func (a Archive) withoutExpiring(ctx context.Context, damaged []ledger.Slice, files Inventory) ([]ledger.Slice, error) {
	if len(damaged) == 0 {
		return nil, nil
	}
	declared, err := a.Ledger.Declared(ctx)
	if err != nil {
		return nil, err
	}
	due := PlanTiers(ledger.Ledger{}.With(damaged...), declared.Schedule.CutoffsAt(a.Calendar, a.Now())).ToExpire
	expiring, _, err := a.freeToExpire(ctx, lists.Reject(due, a.RowHolds.Cover), files)
	if err != nil {
		return nil, err
	}
	return ledger.Without(damaged, expiring), nil
}

func (a Archive) describeDamage(ctx context.Context, slice ledger.Slice, files Inventory) (string, error) {
	found := files.BySlice[slice.SliceID]
	if files.IsIntact(slice) {
		frozen, _ := lists.Find(found, File.isFrozen)
		return fmt.Sprintf("%s of %s is unexpectedly in %s, which Spectrum cannot read. Remove the rule that moved it, restore it and copy it over itself as STANDARD",
			frozen.url(a.Location), slice.Period, frozen.Class), nil
	}

	receipts, err := a.Reader.Receipts(ctx, []ledger.Slice{slice})
	if err != nil {
		return "", err
	}
	faults := compareFiles(a.Location, receipts[slice.SliceID].Files, found)
	if len(faults) == 0 {
		faults = []string{"a file under " + a.FolderURL(slice) + " is missing or has changed"}
	}
	return fmt.Sprintf("The archive of %s is damaged: %s. Put the files back as they were, from the bucket's versions or a replica", slice.Period, report.Brief(faults)), nil
}

// compareFiles finds nothing where no file was recorded.
func compareFiles(root bucket.Location, recorded, found []File) []string {
	if len(recorded) == 0 {
		return nil
	}
	var faults []string
	for _, want := range recorded {
		got, exists := lists.Find(found, want.hasSamePath)
		switch {
		case !exists:
			faults = append(faults, want.url(root)+" is missing")
		case got.Size != want.Size || got.ETag != want.ETag:
			faults = append(faults, want.url(root)+" has changed")
		}
	}
	for _, got := range found {
		if !slices.ContainsFunc(recorded, got.hasSamePath) {
			faults = append(faults, got.url(root)+" was added")
		}
	}
	return faults
}

// FolderURL is the s3:// address of a slice's folder.
func (a Archive) FolderURL(slice ledger.Slice) string {
	return a.Location.String() + a.Layout.SliceFolder(slice.SliceID)
}

// rereadable lists the damaged slices that may only have been copied, which can change an ETag and no row.
func (a Archive) rereadable(files Inventory) []ledger.Slice {
	return lists.Filter(a.damaged(files), files.canReread)
}

func (i Inventory) canReread(slice ledger.Slice) bool {
	return slice.Files > 0 && int64(len(i.BySlice[slice.SliceID])) == slice.Files && i.IsReadable(slice)
}

// HasItsRows reads a slice's files, whatever their ETags, and reports whether they have the rows that were archived.
func (a Archive) HasItsRows(ctx context.Context, slice ledger.Slice, files Inventory) (bool, error) {
	if !files.canReread(slice) {
		return false, nil
	}
	read, err := a.Reader.Fingerprints(ctx, []ledger.Slice{slice})
	if err != nil && !isUnreadable(err) {
		return false, err
	}
	return read[slice.Period] == slice.Fingerprint, nil
}

// reacceptFiles reads changed files back, and records those that hold the rows that were archived.
func (a Archive) reacceptFiles(ctx context.Context, files Inventory) error {
	for _, slice := range a.rereadable(files) {
		same, err := a.HasItsRows(ctx, slice, files)
		if err != nil {
			return err
		}
		if !same {
			continue
		}
		if err := a.Ledger.Commit(ctx, []ledger.Slice{WithFiles(slice, files.BySlice[slice.SliceID])}); err != nil {
			return err
		}
	}
	return nil
}

// CheckIntact refuses to go on with slices whose files are not those that were verified.
func (a Archive) CheckIntact(ctx context.Context, needed []ledger.Slice, files Inventory) error {
	damaged := lists.Reject(needed, files.IsIntact)
	if len(damaged) == 0 {
		return nil
	}
	fault, err := a.describeDamage(ctx, damaged[0], files)
	if err != nil {
		return err
	}
	return report.Problem(fault + ".")
}
