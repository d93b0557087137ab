package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/status"
	"terraform-provider-retention/internal/trail"
)

type statusReport struct {
	Version int `json:"format_version"`
	status.Report
}

func (r statusReport) writeText(out io.Writer) error { return r.WriteText(out) }

func (r statusReport) writeJSON(out io.Writer) error { return writeJSON(out, r) }

type statusFlags struct {
	connection            connection
	archive               archiveFlags
	tables                []string
	format                string
	asOf, since           string
	asJSON, failOnOverdue bool
}

func newStatus() *cobra.Command {
	var f statusFlags
	command := &cobra.Command{
		Use:   "status",
		Short: "Show each table's policy, where its rows are, and what is overdue",
		Long: "Counts the hot rows, and reads the ledgers and the listings of the files. It changes nothing.\n" +
			"Exits with 1 if a table could not be read, and 2 if rows seem to be in another time_format, so that it cannot tell whether they are overdue.",
		Example: "  terraform-provider-retention status --cluster-identifier core --database dev --db-user admin --format html > retention.html\n" +
			"  terraform-provider-retention status --location s3://acme-rds-archive/ --client acme --fail-on-overdue",
		Args: onlyFlags,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	f.connection.addFlags(command)
	f.archive.addFlags(command)
	flags := command.Flags()
	flags.StringArrayVar(&f.tables, "table", nil, "a hot or external table, as schema.name; repeatable (default: all)")
	flags.StringVar(&f.format, "format", "text", "text, markdown, html or json")
	flags.BoolVar(&f.asJSON, "json", false, "the same as --format json")
	flags.StringVar(&f.asOf, "as-of", "", "the clock, as a date or an RFC 3339 time (default: now)")
	flags.StringVar(&f.since, "since", "", "also list the audit trail from a date or an age, such as 2025-01-31 or 90d (default: none; for html, 1 year)")
	flags.BoolVar(&f.failOnOverdue, "fail-on-overdue", false, "exit with 2 if any work is overdue or blocked, or a table has a problem")
	return command
}

func (f statusFlags) run(command *cobra.Command) error {
	if f.asJSON && command.Flags().Changed("format") {
		return errors.New("--json is a format of its own: leave out --json or --format")
	}
	if err := f.archive.checkNoWarehouse(command); err != nil {
		return err
	}
	write, err := f.writer()
	if err != nil {
		return err
	}
	now, err := parseAsOf(f.asOf)
	if err != nil {
		return err
	}
	now = now.UTC().Truncate(time.Second)
	span, err := f.trailSpan(now, command.Flags().Changed("since"))
	if err != nil {
		return err
	}
	open := f.openWarehouse
	if f.archive.isSet() {
		open = f.openDatabase
	}
	site, err := open(command.Context(), newLog(command.ErrOrStderr()), now)
	if err != nil {
		return err
	}
	found, err := site.gather(command.Context(), now, f.tables, span)
	if err != nil {
		return err
	}
	output := statusReport{Version: reportVersion, Report: found}
	if err := writePrintable(command.OutOrStdout(), func(page io.Writer) error { return write(output, page) }); err != nil {
		return err
	}

	if unread := found.Unread(); len(unread) > 0 {
		return fmt.Errorf("could not read %s: the report says why", strings.Join(unread, ", "))
	}
	if found.Trail != nil && found.Trail.Problem != "" {
		return errors.New("could not read the audit trail: the report says why")
	}
	if found.Has(func(s status.Standing) bool { return s == status.Unknown || f.failOnOverdue && s.NeedsAttention() }) {
		return errDifferences
	}
	return nil
}

// writer returns the method that prints a report in the chosen format.
func (f statusFlags) writer() (func(statusReport, io.Writer) error, error) {
	if f.asJSON {
		return statusReport.writeJSON, nil
	}
	switch strings.ToLower(strings.TrimSpace(f.format)) {
	case "text":
		return statusReport.WriteText, nil
	case "markdown", "md":
		return statusReport.WriteMarkdown, nil
	case "html":
		return statusReport.WriteHTML, nil
	case "json":
		return statusReport.writeJSON, nil
	}
	return nil, fmt.Errorf("there is no format %q: give --format text, markdown, html or json", f.format)
}

// pageTrailAge is how much of the audit trail the HTML page has without --since.
const pageTrailAge = "1 year"

// trailSpan is nil if the report is to have no audit trail. The trail ends at an --as-of that was given.
func (f statusFlags) trailSpan(now time.Time, hasSince bool) (*trail.Query, error) {
	text := f.since
	if !hasSince {
		if !strings.EqualFold(strings.TrimSpace(f.format), "html") {
			return nil, nil
		}
		text = pageTrailAge
	}
	since, err := period.ParseSince(text, now)
	if err != nil {
		return nil, fmt.Errorf("reading --since: %w", err)
	}
	if since.After(now) {
		return nil, fmt.Errorf("--since %s is later than the report's own time, %s: give an earlier one", text, now.Format(time.RFC3339))
	}
	if f.asOf == "" {
		return &trail.Query{Since: since}, nil
	}
	return &trail.Query{Since: since, Until: now}, nil
}

func (f statusFlags) openWarehouse(ctx context.Context, log *slog.Logger, now time.Time) (statusSite, error) {
	s, err := f.connection.open(ctx, log)
	if err != nil {
		return statusSite{}, err
	}
	subjects, err := s.engine.Subjects(ctx, now)
	if err != nil {
		return statusSite{}, err
	}
	if len(subjects) == 0 {
		// The trail outlives what was declared.
		wasUsed, err := s.store.WasEverUsed(ctx)
		if err != nil || !wasUsed || f.since == "" {
			return statusSite{}, cmp.Or(err, errNoArchive)
		}
	}
	tasks, err := s.engine.Tasks(ctx, status.Scope(now))
	return statusSite{engine: status.Redshift, subjects: subjects, tasks: tasks, readTrail: s.engine.ReadTrail, parse: redshiftsql.ParseRelation}, err
}

func (f statusFlags) openDatabase(ctx context.Context, log *slog.Logger, now time.Time) (statusSite, error) {
	engine, folder, err := f.archive.open(ctx, f.connection, log)
	if err != nil {
		return statusSite{}, err
	}
	subjects, err := engine.Subjects(ctx, folder, now)
	if err != nil {
		return statusSite{}, err
	}
	tasks, err := engine.Tasks(ctx, folder, status.Scope(now))
	return statusSite{engine: status.Database, subjects: subjects, tasks: tasks, readTrail: engine.TrailIn(folder), parse: rds.ParseRelation}, err
}
