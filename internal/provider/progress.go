package provider

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform-provider-retention/internal/report"
)

// progressInterval is that of Terraform's own "Still creating...".
const progressInterval = 10 * time.Second

// showProgress tells of an apply's long work. The plugin protocol has no message for that until a resource is done, and Terraform
// keeps a provider's output to itself. So each line goes to the log and, if a person is watching, straight to the terminal.
func showProgress(ctx context.Context) (_ context.Context, stop func()) {
	return report.Sample(ctx, progressInterval, func(p report.Progress) {
		line := p.Line(report.LineWidth)
		tflog.Info(ctx, line)
		if os.Getenv("TF_IN_AUTOMATION") == "" {
			printOnTerminal(line)
		}
	})
}

// printOnTerminal ignores every failure, since the work must not depend on it.
func printOnTerminal(line string) {
	terminal, isOpen := openTerminal()
	if !isOpen {
		return
	}
	defer terminal.Close()
	_, _ = fmt.Fprintln(terminal, line)
}
