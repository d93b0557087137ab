package archive

import (
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// TierPlan is what an archive's tiers have to do.
type TierPlan struct {
	ToExpire []ledger.Slice
	ToTag    map[bucket.StorageClass][]ledger.Slice
	// ToWarm are cold slices that no tier wants any more, as after a mistyped age.
	ToWarm []ledger.Slice
	// StillHot are rows past their expiry that are still in the hot table. The tiers can expire them only after a purge.
	StillHot HotExpiry
	// Held has, for each table, the slices that are due to expire and that a row hold covers.
	Held     []HeldExpiry
	Warnings []report.Notice
}

// PlanTiers finds the moves that the cutoffs ask of a ledger.
func PlanTiers(l ledger.Ledger, c Cutoffs) TierPlan {
	plan := TierPlan{ToTag: map[bucket.StorageClass][]ledger.Slice{}, Warnings: c.waitingForChildren(l)}
	for _, slice := range l.Slices(ledger.Verified, ledger.Purged, ledger.Cold, ledger.Stranded) {
		// A copy whose rows are still hot must stay readable, to be checked again before a purge.
		isCopy := slice.State == ledger.Verified
		if !isCopy && !c.Expiry.IsZero() && slice.Period.Before(c.Expiry) && !c.kept[slice.Period] {
			plan.ToExpire = append(plan.ToExpire, slice)
			continue
		}
		if c.isUntiered(slice) {
			plan.ToWarm = append(plan.ToWarm, slice)
			continue
		}
		mayFreeze := !isCopy && !c.served[slice.Period]
		if target := c.coldestDue(slice, mayFreeze); target != slice.Class {
			plan.ToTag[target] = append(plan.ToTag[target], slice)
		}
	}
	return plan
}

func (c Cutoffs) isUntiered(s ledger.Slice) bool {
	return s.State == ledger.Cold && !c.freezes(s.Period)
}

// coldestDue gives the coldest class that a slice is due for, or its own if that is colder.
func (c Cutoffs) coldestDue(slice ledger.Slice, mayFreeze bool) bucket.StorageClass {
	coldest := slice.Class
	for class, cutoff := range c.Classes {
		isDue := slice.Period.Before(cutoff) && (class.Readable() || mayFreeze)
		if isDue && (coldest == "" || class.ColderThan(coldest)) {
			coldest = class
		}
	}
	return coldest
}

// CopiesPastExpiry lists the copies of hot rows that would expire if those rows were gone.
func CopiesPastExpiry(l ledger.Ledger, c Cutoffs) []ledger.Slice {
	if c.Expiry.IsZero() {
		return nil
	}
	return lists.Filter(l.Slices(ledger.Verified, ledger.Restored), func(s ledger.Slice) bool { return s.Period.Before(c.Expiry) })
}

// Leaving gives the slices that expire or are about to freeze, in their new states.
func (plan TierPlan) Leaving() []ledger.Slice {
	leaving := ledger.AllIn(ledger.Expired, plan.ToExpire)
	for class, moved := range plan.ToTag {
		for _, slice := range moved {
			if slice.State == ledger.Purged && !class.Readable() {
				leaving = append(leaving, slice.In(ledger.Cold))
			}
		}
	}
	return leaving
}

// Expires reports whether any row may go for good.
func (plan TierPlan) Expires() bool {
	return len(plan.ToExpire) > 0 || slices.ContainsFunc(plan.Held, func(e HeldExpiry) bool { return len(e.losing()) > 0 })
}

// Returning gives the slices to warm, as they will be once their tags are off.
func (plan TierPlan) Returning() []ledger.Slice {
	return ledger.AllIn(ledger.Purged, Tagged("", plan.ToWarm))
}

// Tagged gives the slices as they are once their files are tagged for a class.
func Tagged(class bucket.StorageClass, of []ledger.Slice) []ledger.Slice {
	return lists.Map(of, func(s ledger.Slice) ledger.Slice {
		s.Class = class
		return s
	})
}

// DescribeWork lists the moves as pending work. readers names what can no longer read rows once they are in Glacier, such as "the view".
func (plan TierPlan) DescribeWork(f *report.Report, c Cutoffs, readers string) {
	for _, class := range slices.Sorted(maps.Keys(plan.ToTag)) {
		if class.Readable() {
			f.AddPending("move %s to %s", ledger.SpanOf(plan.ToTag[class]), class)
			continue
		}
		f.AddPending("move %s to %s, out of %s", ledger.SpanOf(plan.ToTag[class]), class, readers)
	}
	for _, held := range plan.Held {
		end := f.About(held.table)
		held.describe(f, c.Expiry)
		end()
	}
	if len(plan.ToWarm) > 0 {
		f.AddPending("bring %s back into %s", ledger.SpanOf(plan.ToWarm), readers)
	}
	if len(plan.ToExpire) > 0 {
		f.AddPending("expire %s", ledger.SpanOf(plan.ToExpire))
	}
}

// Preview counts the rows of one table that expire or freeze. It follows DescribeWork, and isChanged is set for new settings.
func (plan TierPlan) Preview(f *report.Report, c Cutoffs, readers string, isChanged bool) {
	f.Warnings = append(f.Warnings, plan.Warnings...)
	if len(plan.ToExpire) > 0 {
		f.Preview = append(f.Preview, report.Notice{
			Summary: fmt.Sprintf("will permanently DELETE %s before %s", report.Count(ledger.RowsOf(plan.ToExpire), "archived row"), report.Day(c.Expiry)),
			Detail:  fmt.Sprintf("The files of %s go, with all their versions. A period before that date that this apply archives expires at once.", ledger.SpanOf(plan.ToExpire)),
			Impact:  report.Loss,
			Amount:  report.Amount{Effect: report.Destroy, Rows: ledger.RowsOf(plan.ToExpire)},
		})
	}
	if len(f.Pending) > 0 && len(plan.StillHot.Slices) > 0 {
		f.Preview = append(f.Preview, plan.StillHot.Notice(c.Expiry))
	}
	for _, class := range slices.Sorted(maps.Keys(plan.ToTag)) {
		if !class.Readable() {
			f.Preview = append(f.Preview, freezingNotice(plan.ToTag[class], class, c, readers, isChanged))
		}
	}
}

// freezingNotice is an aside unless new settings take away rows that are in the archive already.
func freezingNotice(moved []ledger.Slice, class bucket.StorageClass, c Cutoffs, readers string, isChanged bool) report.Notice {
	notice := report.Notice{
		Summary: fmt.Sprintf("will take %s before %s out of %s", report.Count(ledger.RowsOf(moved), "row"), report.Day(c.Classes[class]), readers),
		Detail:  fmt.Sprintf("Spectrum cannot read %s, where %s will go. Getting a file back from there takes hours.", class, ledger.SpanOf(moved)),
		Impact:  report.Aside,
		Amount:  report.Amount{Effect: report.Freeze, Rows: ledger.RowsOf(moved)},
	}
	if isChanged && slices.ContainsFunc(moved, func(s ledger.Slice) bool { return s.Run != "" }) {
		notice.Impact = report.Transfer
	}
	return notice
}

// Add merges the work of another table into this plan.
func (plan *TierPlan) Add(other TierPlan) {
	plan.ToExpire = append(plan.ToExpire, other.ToExpire...)
	plan.ToWarm = append(plan.ToWarm, other.ToWarm...)
	plan.Held = append(plan.Held, other.Held...)
	if plan.ToTag == nil {
		plan.ToTag = map[bucket.StorageClass][]ledger.Slice{}
	}
	for class, moved := range other.ToTag {
		plan.ToTag[class] = append(plan.ToTag[class], moved...)
	}
}

// Forecast stands for the slice that a purge of some rows will leave. It belongs to no run, and is never committed.
func Forecast(p period.Period, rows int64) ledger.Slice {
	return ledger.Slice{SliceID: ledger.SliceID{Period: p}, State: ledger.Purged, Fingerprint: ledger.Fingerprint{Rows: rows}}
}
