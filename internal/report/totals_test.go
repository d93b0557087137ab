package report_test

import (
	"testing"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestTotalsPutLossesFirstAndHideNone(t *testing.T) {
	totals := report.TotalsOf([]report.Notice{
		{Impact: report.Transfer, Amount: report.Amount{Effect: report.Move, Rows: 1200}},
		{Impact: report.Transfer, Amount: report.Amount{Effect: report.Move, Rows: 34}},
		{Impact: report.Transfer, Amount: report.Amount{Effect: report.Restore, Rows: 1, IsUpperBound: true}},
		{Impact: report.Loss, Amount: report.Amount{Effect: report.Destroy, Rows: 5}},
		{Impact: report.Loss, Amount: report.Amount{Effect: report.Destroy, Rows: 2}},
		{Impact: report.Loss},
		{Impact: report.Advice},
	})
	check.Equal(t, `Delete for good: up to 7 rows
Move to S3:      1,234 rows
Restore:         up to 1 row
Not counted:     1 change that cannot be undone, named above`, totals.Lines())
}
