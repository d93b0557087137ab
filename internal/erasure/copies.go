package erasure

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// A copy of hot rows is searched by its own values. If a row came to match after it was copied, the copy has the person under another value.

func copiesAmong(all []ledger.Slice) []ledger.Slice {
	return lists.Filter(all, func(slice ledger.Slice) bool { return slice.State.CopiesHotRows() })
}

// countHotMatchesOf counts the matching hot rows in the periods of some slices.
func (p *Pass) countHotMatchesOf(ctx context.Context, of []ledger.Slice) (int64, error) {
	if len(of) == 0 {
		return 0, nil
	}
	periods := slices.Compact(slices.SortedFunc(slices.Values(ledger.PeriodsOf(of)), period.Period.Compare))
	return p.Table.CountIn(ctx, period.Ranges(periods))
}

// checkCopiesCanFollow refuses to erase hot rows whose copies could not be found, for lack of the column.
func (p *Pass) checkCopiesCanFollow(ctx context.Context, lacking []ledger.Slice) error {
	copied, err := p.countHotMatchesOf(ctx, lacking)
	if err != nil {
		return err
	}
	if copied > 0 {
		return report.InputErrorf(ArgMatch, "the copy of %s was made before a column of the match was added, so it would keep %s: match by a column that it has",
			ledger.SpanOf(lacking), report.Count(copied, "matching row"))
	}
	return nil
}

// checkUnreadCopies checks the copies that a plan cannot read. The hot rows wait for one that S3 must first retrieve.
func (p *Pass) checkUnreadCopies(ctx context.Context, s search) error {
	matches, err := p.countHotMatchesOf(ctx, copiesAmong(s.thaw.Awaited))
	if err != nil {
		return err
	}
	if matches > 0 {
		return s.thaw.Request(ctx, p.Archive.Files().Bucket, p.Request.Retrieval)
	}
	return p.checkCopiesAgree(ctx, copiesAmong(s.thaw.Ready))
}

// checkCopiesAgree refuses to erase a hot row whose copy would stay. It must come first, as only the hot row leads to that copy.
func (p *Pass) checkCopiesAgree(ctx context.Context, copies []ledger.Slice) error {
	// Most copies have no matching hot row, so halving finds the others in few statements.
	matches, err := p.countHotMatchesOf(ctx, copies)
	if err != nil {
		return err
	}
	if matches == 0 {
		return nil
	}
	if len(copies) == 1 {
		return p.checkCopyAgrees(ctx, copies[0])
	}
	for half := range slices.Chunk(copies, (len(copies)+1)/2) {
		if err := p.checkCopiesAgree(ctx, half); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pass) checkCopyAgrees(ctx context.Context, copied ledger.Slice) error {
	changed, err := p.Archive.CountChanged(ctx, copied)
	if err != nil {
		return err
	}
	if changed > 0 {
		return report.InputErrorf(ArgMatch, "a column of the match was updated after the copy of %s was made, so the copy would keep %s under the old value: "+
			"match by a column that has not changed, such as the rows' ids", copied.Period, report.Count(changed, "matching row"))
	}
	return nil
}
