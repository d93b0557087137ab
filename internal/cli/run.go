package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
)

const (
	defaultParallelism = 4
	// databaseGCPercent keeps the memory of a database archive low. Its heap is a few large files, which are cheap to collect.
	databaseGCPercent = 25
	// maxWindDown is the most of --stop-after that is kept back, to cancel statements and remove their files.
	maxWindDown = time.Minute
)

var errOutOfTime = errors.New("the time of --stop-after ran out; the next run goes on from here")

type runFlags struct {
	connection     connection
	archive        archiveFlags
	tables, steps  []string
	asOf           string
	stopAfter      time.Duration
	parallelism    int
	dryRun, asJSON bool
}

func newRun() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run",
		Short: "Do what is due, as terraform apply would",
		Long: "Reads what Terraform has declared in a warehouse, or for one client of a database archive, and does what is due with the same checks as an apply.\n" +
			"It may be stopped at any moment, and may overlap an apply or another run.\n" +
			"Exits with 0 if nothing failed, also when the time ran out, and with 1 if anything failed or a signal came.",
		Example: "  terraform-provider-retention run --cluster-identifier core --database dev --db-user admin --stop-after 50m\n" +
			"  terraform-provider-retention run --location s3://acme-rds-archive/ --client acme",
		Args: onlyFlags,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	f.connection.addFlags(command)
	f.archive.addFlags(command)
	flags := command.Flags()
	flags.StringArrayVar(&f.tables, "table", nil, "a hot or external table, as schema.name; repeatable (default: all)")
	flags.StringSliceVar(&f.steps, "step", nil, stepChoices()+"; tier includes expiry; repeatable (default: all)")
	flags.StringVar(&f.asOf, "as-of", "", "the clock, as a date or an RFC 3339 time; a future one needs --dry-run (default: now)")
	flags.Func("stop-after", "end within this `time`, such as 50m (default: no limit)", func(text string) (err error) {
		f.stopAfter, err = period.ParseWait(text)
		return err
	})
	flags.IntVar(&f.parallelism, "parallelism", defaultParallelism, "how many tables to work on at once")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the plan, and change nothing")
	flags.BoolVar(&f.asJSON, "json", false, "print the report as JSON")
	return command
}

func stepChoices() string {
	names := lists.Map(runner.Steps, func(step runner.Step) string { return string(step) })
	return english.WordSeries(names, "or")
}

func (f runFlags) run(command *cobra.Command) error {
	if err := f.archive.checkNoWarehouse(command); err != nil {
		return err
	}
	scope, err := f.scope()
	if err != nil {
		return err
	}
	ctx := command.Context()
	if f.stopAfter > 0 {
		windDown := min(f.stopAfter/4, maxWindDown)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.stopAfter-windDown, errOutOfTime)
		defer cancel()
	}
	ctx, shown := showProgress(ctx, command)
	results, err := f.work(ctx, shown, scope)
	shown.stop()
	if err != nil {
		return err
	}

	output := newRunReport(scope, results)
	if err := writeReport(command.OutOrStdout(), output, f.asJSON); err != nil {
		return err
	}
	if command.Context().Err() != nil {
		return errors.New("the run was interrupted; nothing is lost, and the next one goes on from here")
	}
	if output.Failed > 0 {
		return fmt.Errorf("%s failed", report.Count(output.Failed, "task"))
	}
	return nil
}

func (f runFlags) work(ctx context.Context, shown *display, scope runner.Scope) ([]runner.Result, error) {
	all, err := f.tasks(ctx, shown.engineLog, scope)
	if err != nil {
		return nil, err
	}
	tasks, err := runner.Choose(all, f.tables)
	if err != nil {
		return nil, err
	}
	shown.expect(len(tasks), "task")
	worker := runner.Runner{DryRun: f.dryRun, Parallelism: f.parallelism, Log: shown.taskLog, TaskEnded: shown.countOne}
	if f.archive.isSet() {
		// Foreign keys set the order, and one table at a time bounds the memory.
		worker.InOrder = true
		worker.Parallelism = 1
		debug.SetGCPercent(databaseGCPercent)
	}
	return worker.Run(ctx, tasks), nil
}

func (f runFlags) scope() (runner.Scope, error) {
	var steps []runner.Step
	for _, name := range f.steps {
		step := runner.Step(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(runner.Steps, step) {
			return runner.Scope{}, fmt.Errorf("there is no step %q: give --step one of %s", name, stepChoices())
		}
		steps = append(steps, step)
	}
	asOf, err := parseAsOf(f.asOf)
	if err != nil {
		return runner.Scope{}, err
	}
	if asOf.After(time.Now()) && !f.dryRun {
		return runner.Scope{}, fmt.Errorf("--as-of %s is in the future, which may be planned and never applied: add --dry-run, or leave it out", f.asOf)
	}
	if f.parallelism < 1 {
		return runner.Scope{}, errors.New("--parallelism must be at least 1")
	}
	return runner.Scope{Steps: steps, AsOf: asOf, DryRun: f.dryRun}, nil
}

func parseAsOf(text string) (time.Time, error) {
	if text == "" {
		return time.Now(), nil
	}
	asOf, err := period.ParseInstant(text)
	if err != nil {
		return asOf, fmt.Errorf("reading --as-of: %w", err)
	}
	return asOf, nil
}

func (f runFlags) tasks(ctx context.Context, log *slog.Logger, scope runner.Scope) ([]runner.Task, error) {
	if f.archive.isSet() {
		engine, folder, err := f.archive.open(ctx, f.connection, log)
		if err != nil {
			return nil, err
		}
		return engine.Tasks(ctx, folder, scope)
	}
	s, err := f.connection.open(ctx, log)
	if err != nil {
		return nil, err
	}
	return s.tasks(ctx, scope)
}
