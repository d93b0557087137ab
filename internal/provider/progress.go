package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/terminal"
)

// progressInterval is that of Terraform's own "Still creating...".
const progressInterval = 10 * time.Second

// showProgress tells of an apply's long work. The plugin protocol has no message for that until a resource is done, and Terraform
// keeps a provider's output to itself. So each line goes to the log and, if a person is watching, straight to the terminal.
func showProgress(ctx context.Context) (_ context.Context, stop func()) {
	return report.Sample(ctx, progressInterval, func(p report.Progress) {
		line := p.Line(report.LineWidth)
		tflog.Info(ctx, line)
		terminal.Print(line)
	})
}
