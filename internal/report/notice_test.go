package report_test

import (
	"testing"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestATablesNoticesBecomeOneWithEveryLossInItsHeadline(t *testing.T) {
	var found report.Report
	end := found.About("shop.lines")
	found.Preview = append(found.Preview, report.Notice{Summary: "will move 5 rows of shop.lines to S3", Detail: "Lines.", Impact: report.Transfer})
	end()
	found.Preview = append(found.Preview,
		report.Notice{Summary: "shop.orders has no index", Detail: "Add one.", Impact: report.Advice},
		report.Notice{Summary: "will move 3 rows of shop.orders to S3", Detail: "Orders.", Impact: report.Transfer},
		report.Notice{Summary: "1 view will lose rows", Detail: "That one.", Impact: report.SideEffect},
		report.Notice{Summary: "has a problem", Detail: "Mend it.", Impact: report.Obstacle},
		report.Notice{Summary: "has a problem", Detail: "Mend it.", Impact: report.Obstacle},
		report.Notice{Summary: "will DROP 1 partition of shop.orders_old", Detail: "For good.", Impact: report.Loss},
	)

	check.Equal(t, []report.Notice{
		{Table: "shop.lines", Summary: "will move 5 rows to S3", Detail: "Lines.", Impact: report.Transfer},
		{
			Table: "shop.orders", Summary: "will DROP 1 partition of shop.orders_old; has a problem; 1 view will lose rows", Impact: report.Loss,
			Detail: "For good.\n\nAlso: has a problem. Mend it.\n\nAlso: will move 3 rows to S3. Orders.\n\nAlso: 1 view will lose rows. That one.\n\nAlso: has no index. Add one.",
		},
	}, report.ByTable(found.Preview, "shop.orders"))
}
