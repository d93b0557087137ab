// Command retention-sandbox runs the local stand-in for Redshift, S3 and Glue until it is interrupted, or for one command.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/console"
)

const accessKey = "sandbox"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() > 0 {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	opts := sandbox.Options{BucketsOnFirstUse: true}
	var scripts []string
	command := &cobra.Command{
		Use:   "retention-sandbox [flags] [-- COMMAND...]",
		Short: "Run a local stand-in for the Redshift Data API, S3 and Glue",
		Long: `Run a local stand-in for the Redshift Data API, S3 and Glue, on one port.

It accepts any credentials, so keep it on loopback. Clusters, workgroups, databases
and buckets are made on first use, and user "admin" is a superuser. Everything in it
is lost when it stops. It needs PostgreSQL's server programs on this machine.

Given a command, it runs that with the sandbox's environment, and stops with its exit code.`,
		Example:      "  retention-sandbox --load core/dev=tests/events.sql -- terraform test",
		SilenceUsage: true,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && command.ArgsLenAtDash() != 0 {
				return fmt.Errorf("%q is no flag: to run a command, put -- before it", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			box, err := sandbox.Start(command.Context(), opts)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, box.Close()) }()
			for _, script := range scripts {
				if err := load(command.Context(), box, script); err != nil {
					return err
				}
			}
			if len(args) > 0 {
				return runWith(command, box, args)
			}
			serve(command, box)
			return nil
		},
	}
	command.Flags().StringVar(&opts.Listen, "listen", "127.0.0.1:4566", "`host:port` to listen on; port 0 picks a free one")
	command.Flags().StringVar(&opts.StorageEndpoint, "storage-endpoint", "", "`URL` of another S3 and Glue to use; make its buckets yourself")
	command.Flags().StringArrayVar(&scripts, "load", nil, "run a file of SQL first, as `CLUSTER/DATABASE=FILE`; repeatable")
	return command
}

func load(ctx context.Context, box *sandbox.Sandbox, script string) error {
	target, file, _ := strings.Cut(script, "=")
	cluster, database, _ := strings.Cut(target, "/")
	if cluster == "" || database == "" || file == "" {
		return fmt.Errorf("cannot load %q: write it like core/dev=events.sql", script)
	}
	api := redshiftdata.NewFromConfig(box.AWS(accessKey))
	return console.Console{API: api, Cluster: strings.ToLower(cluster), Database: database, User: sandbox.Superuser}.RunFile(ctx, file)
}

func runWith(command *cobra.Command, box *sandbox.Sandbox, args []string) error {
	child := exec.Command(args[0], args[1:]...)
	child.Env = append(os.Environ(), box.Env(accessKey)...)
	child.Stdin, child.Stdout, child.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
	if err := child.Start(); err != nil {
		return err
	}
	// The sandbox outlives the command, which may need it to clean up.
	defer context.AfterFunc(command.Context(), func() { _ = child.Process.Signal(syscall.SIGTERM) })()
	return child.Wait()
}

func serve(command *cobra.Command, box *sandbox.Sandbox) {
	out := command.OutOrStdout()
	fmt.Fprintf(out, "# The sandbox is ready at %s. Ctrl-C stops it. To use it from another shell:\n", box.URL)
	for _, variable := range box.Env(accessKey) {
		fmt.Fprintln(out, "export", variable)
	}
	<-command.Context().Done()
}
