// Command retention-sandbox runs the local stand-in for Redshift, S3 and Glue until it is interrupted.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/sandbox"
)

const accessKey = "sandbox"

func main() {
	opts := sandbox.Options{BucketsOnFirstUse: true}
	command := &cobra.Command{
		Use:   "retention-sandbox",
		Short: "Run a local stand-in for the Redshift Data API, S3 and Glue",
		Long: `Run a local stand-in for the Redshift Data API, S3 and Glue, on one port.

It accepts any credentials, so keep it on loopback. Clusters, workgroups, databases
and buckets are made on first use, and user "admin" is a superuser. Everything in it
is lost when it stops. It needs PostgreSQL's server programs on this machine.`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			return serve(command.Context(), opts, command.OutOrStdout())
		},
	}
	command.Flags().StringVar(&opts.Listen, "listen", "127.0.0.1:4566", "`host:port` to listen on; port 0 picks a free one")
	command.Flags().StringVar(&opts.StorageEndpoint, "storage-endpoint", "", "`URL` of another S3 and Glue to use; make its buckets yourself")
	if command.Execute() != nil {
		os.Exit(1)
	}
}

func serve(ctx context.Context, opts sandbox.Options, out io.Writer) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	box, err := sandbox.Start(ctx, opts)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "# The sandbox is ready at %s. Ctrl-C stops it. To use it from another shell:\n", box.URL)
	for _, variable := range box.Env(accessKey) {
		fmt.Fprintln(out, "export", variable)
	}
	<-ctx.Done()
	return box.Close()
}
