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

// Lineage is how a ledger that adopts an archive stands to the one that wrote the marker.
// It says how far the marker can be believed about which rows have left the hot table.
type Lineage int

// The lineages.
const (
	// Unrelated: the ledger is new, so the hot table may or may not have the archived rows.
	Unrelated Lineage = iota
	// Earlier: the ledger is from a snapshot, so the hot table has rows that were archived later, perhaps with other values.
	Earlier
	// Same: it is the ledger that wrote the marker, and the hot table is as the marker says.
	Same
)

// LostSlicesConflict says, in the middle of an offer of adoption, that a ledger lacks slices which the marker has.
func LostSlicesConflict(lost []ledger.Slice) string {
	return fmt.Sprintf("has %s that its ledger has lost (%s), as when a table in schema retention is emptied or dropped. The files are untouched. "+
		"To rebuild the ledger from them", report.Count(len(lost), "slice"), ledger.SpanOf(lost))
}

// CopyConflict says, in the middle of an offer of adoption, that the archive is a copy.
func CopyConflict(original bucket.Location) string {
	return fmt.Sprintf("is a copy of the one at %s. To read every file back and go on with the copy, in place of the original", original)
}

// OutdatedCopy refuses a location whose marker lacks some of what the ledger has done at the original one.
func OutdatedCopy(at, original bucket.Location) error {
	return report.Problemf("The files at %s are another archive than the one at %s, or an outdated copy of it. Go back to that location or, to move the archive, "+
		"copy it again, %s included, after an apply there has succeeded.", at, original, MarkerName)
}

// AdoptionNotice tells a plan's reader what an adoption does. The original is zero unless the archive is a copy.
func AdoptionNotice(at, original bucket.Location) report.Notice {
	if original == (bucket.Location{}) {
		return report.Notice{
			Summary: "will adopt the archive at " + at.String(),
			Detail:  "The ledger is brought up to date with the marker. Archived rows that the hot table may also have, in any version, are set aside and reported.",
			Impact:  report.SideEffect,
		}
	}
	return report.Notice{
		Summary: "will read back and adopt the copy at " + at.String(),
		Detail:  fmt.Sprintf("The files at %s stay, and no expiry or erasure reaches them any more. Delete them once the apply has succeeded.", original),
		Impact:  report.SideEffect,
	}
}

// DescribeRename reports that an archive is still to be carried over to its table's new name.
func DescribeRename(f *report.Report, previous, now string) {
	f.AddPending("carry the archive of %s over to %s", previous, now)
	f.Preview = append(f.Preview, report.Notice{
		Summary: fmt.Sprintf("will carry the archive of %s over to %s", previous, now),
		Detail:  "The ledger takes the new name, and the files stay where they are.",
	})
}

// ProveCopy reads back the files of a ledger's slices at the archive's new location, and gives the slices whose ETags have changed.
// It refuses a copy that lacks any row which is no longer hot. A frozen file cannot be read, so it must have kept its ETag.
func (a Archive) ProveCopy(ctx context.Context, l ledger.Ledger) ([]ledger.Slice, error) {
	files, err := a.ListAgainst(ctx, l, "")
	if err != nil {
		return nil, err
	}
	var changed, faulty []ledger.Slice
	for _, slice := range l.Slices(ledger.Kept...) {
		same, err := a.HasItsRows(ctx, slice, files)
		if err != nil {
			return nil, err
		}
		isFrozenAndIntact := !files.IsReadable(slice) && files.IsIntact(slice)
		switch {
		case same && !files.IsIntact(slice):
			changed = append(changed, WithFiles(slice, files.BySlice[slice.SliceID]))
		case !same && !isFrozenAndIntact && a.mustBeCopied(slice):
			faulty = append(faulty, slice)
		}
	}
	if len(faulty) > 0 {
		return nil, report.Problemf("The copy at %s is not adopted: the files under %s are missing, hold other rows, or are in Glacier with a new ETag. "+
			"Copy them again, in a class that can be read, or add %s to accept_damage to go on without those rows.",
			a.Location, report.Brief(lists.Map(faulty, a.FolderURL)), report.Brief(lists.Map(faulty, func(s ledger.Slice) string { return fmt.Sprintf("%q", s.String()) })))
	}
	return changed, nil
}

// mustBeCopied is false for a slice whose rows are hot, that never had files, or whose loss is accepted.
func (a Archive) mustBeCopied(slice ledger.Slice) bool {
	return !slice.State.CopiesHotRows() && slice.FilesDigest != "" && !slices.Contains(a.AcceptDamage, slice.String())
}
