package archive

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

const heededOnlyHere = "Only this provider heeds it, so anyone who may delete the bucket's objects still can."

// placementNotice says what a new hold by condition does not do.
func (s Settings) placementNotice(hold RowHold, children []sqlname.Relation) report.Notice {
	paragraphs := []string{
		fmt.Sprintf("No expiry, TTL or erasure will take %s, hot or archived. They are still archived and purged, and the other rows go as before.", hold),
		heededOnlyHere + " S3 Object Lock would stop that, but for whole files: " +
			"in a bucket that has it, object_lock or a legal_hold with no where keeps every row of its periods.",
	}
	if len(s.Excluded) > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("The values of %s still end with the purge. To keep them, take them out of exclude_columns.", report.Brief(s.Excluded)))
	}
	if len(children) > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("It does not keep the rows of %s that take their time from these. To keep those too, add a legal_hold there.", report.Brief(children)))
	}
	return report.Notice{Summary: "will put a legal hold on " + s.inTable(hold.Redacted()), Detail: strings.Join(paragraphs, "\n\n")}
}

// warnOfUnenforcedHolds is for holds on periods in a bucket without Object Lock.
func (a Archive) warnOfUnenforcedHolds(ctx context.Context, f *report.Report) error {
	if len(a.LegalHolds) == 0 {
		return nil
	}
	can, err := a.Bucket.CanLock(ctx, a.Location.Bucket)
	if err != nil || can {
		return err
	}
	f.Warnings = append(f.Warnings, report.Notice{
		Summary: "S3 does not enforce the legal hold on " + a.ofTable(report.Brief(a.LegalHolds)),
		Detail: fmt.Sprintf("%s Bucket %s does not have Object Lock. If you turn that on, which cannot be undone, the next apply puts an S3 legal hold on each of these files.",
			heededOnlyHere, a.Location.Bucket),
		Impact: report.Advice,
	})
	return nil
}
