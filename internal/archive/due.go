package archive

import (
	"fmt"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// Due is hot rows that a plan finds due.
type Due struct {
	Rows int64
	// Periods are in order.
	Periods []period.Period
	Before  period.Period
	// Table is set if the same work covers other tables too.
	Table string
}

// MoveNotice announces a purge. It avoids the words of a deletion, which a reviewer must be able to spot among many tables.
func MoveNotice(d Due) report.Notice {
	return d.notice(report.Move, "will move %s to S3", "Rows leave the table only once their copy is verified.")
}

// CopyNotice announces a copy that no purge follows yet.
func CopyNotice(d Due) report.Notice {
	return d.notice(report.Copy, "will copy %s to S3", "This apply leaves the rows in the table.")
}

func (d Due) notice(effect report.Effect, summary, closing string) report.Notice {
	rows := report.Count(d.Rows, "row")
	if d.Table != "" {
		rows += " of " + d.Table
	}
	return report.Notice{
		Summary: fmt.Sprintf(summary, rows+" before "+report.Day(d.Before)),
		Detail:  "Periods: " + report.Span(d.Periods) + ". " + closing,
		Impact:  report.Transfer,
		Amount:  report.Amount{Effect: effect, Rows: d.Rows},
	}
}
