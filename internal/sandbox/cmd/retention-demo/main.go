// Command retention-demo applies the quickstart example to a sandbox and checks that no row was lost.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/console"
)

const (
	accessKey = "demo"
	cluster   = "core"
	database  = "dev"
	bucket    = "acme-warehouse-archive"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: retention-demo TERRAFORM PROVIDER EXAMPLE_FOLDER")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

func run(terraform, provider, example string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	began := time.Now()

	announce("Starting the sandbox, a local stand-in for Redshift, S3 and Glue")
	box, err := sandbox.Start(ctx, sandbox.Options{BucketsOnFirstUse: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	dir, err := os.MkdirTemp("", "retention-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	d := demo{
		sql:       console.Console{API: redshiftdata.NewFromConfig(box.AWS(accessKey)), Cluster: cluster, Database: database, User: sandbox.Superuser},
		s3:        s3.NewFromConfig(box.AWS(accessKey)),
		workspace: workspace{program: terraform, dir: dir, env: box.Env(accessKey)},
	}
	if err := d.workspace.prepare(ctx, provider, example); err != nil {
		return err
	}
	if err := d.show(ctx, filepath.Join(example, "events.sql")); err != nil {
		return err
	}
	fmt.Printf("\nDone in %.0f s. The configuration is in %s.\n", time.Since(began).Seconds(), example)
	return nil
}

type demo struct {
	sql       console.Console
	s3        *s3.Client
	workspace workspace
}

func (d demo) show(ctx context.Context, script string) error {
	announce("Loading four years of events into " + hotTable)
	if err := d.sql.RunFile(ctx, script); err != nil {
		return err
	}
	before, err := d.survey(ctx, false)
	if err != nil {
		return err
	}

	if err := d.workspace.show(ctx, "plan", "-out=archive.tfplan"); err != nil {
		return err
	}
	if err := d.workspace.show(ctx, "apply", "archive.tfplan"); err != nil {
		return err
	}

	announce("Counting again")
	after, err := d.survey(ctx, true)
	if err != nil {
		return err
	}
	if err := compare(before, after); err != nil {
		return err
	}

	// It exits 2, which fails the demo, if anything is left to do.
	return d.workspace.show(ctx, "plan", "-detailed-exitcode")
}

func announce(step string) { fmt.Printf("\n==> %s\n", step) }
