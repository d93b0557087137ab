// Package cli is the provider's binary as people run it, without Terraform.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/report"
)

// The exit codes follow those of terraform plan -detailed-exitcode.
const (
	exitOK = iota
	exitError
	exitDifferences
)

// errDifferences sets the exit code and is not printed, because the report already says what differs or was not searched.
var errDifferences = errors.New("the archive differs from its receipts")

// onlyFlags refuses a bare word, which cobra would call an unknown command.
func onlyFlags(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags: put one, such as --table, before %q, or quote a value that has spaces", command.Name(), args[0])
	}
	return nil
}

// Main runs the process's command line. An interrupt or SIGTERM ends it cleanly.
func Main(version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return Run(ctx, version, os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs one command line and gives its exit code.
func Run(ctx context.Context, version string, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:     "terraform-provider-retention",
		Long:    "This is a Terraform provider, which Terraform starts by itself. The commands below work without Terraform and its state.",
		Version: version,

		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf(`%w; "%s --help" lists the flags`, err, command.CommandPath())
	})
	root.AddCommand(newDoctor(), newRun(), newStatus(), newVerify(), newLookup())
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errDifferences):
		return exitDifferences
	default:
		fmt.Fprintln(stderr, "Error:", report.Printable(err.Error()))
		return exitError
	}
}
