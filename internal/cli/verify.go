package cli

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

type verifyReport struct {
	Version     int             `json:"format_version"`
	CheckedAt   time.Time       `json:"checked_at"`
	Differences int             `json:"differences"`
	Archives    []archive.Audit `json:"archives"`
}

type verifyFlags struct {
	connection connection
	archive    archiveFlags
	tables     []string
	asJSON     bool
}

func newVerify() *cobra.Command {
	var f verifyFlags
	command := &cobra.Command{
		Use:   "verify",
		Short: "Read archives back and compare them with their receipts",
		Long: "Reads every archived row, and compares each slice with its receipt. It changes nothing.\n" +
			"A warehouse's rows are read through Spectrum, which bills for it, and the files of a database archive are downloaded.\n" +
			"Exits with 0 if all agree, 2 if anything differs, and 1 if the check could not be made.",
		Example: "  terraform-provider-retention verify --cluster-identifier core --database dev --db-user admin\n" +
			"  terraform-provider-retention verify --location s3://acme-rds-archive/ --client acme",
		Args: onlyFlags,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	f.connection.addFlags(command)
	f.archive.addFlags(command)
	flags := command.Flags()
	flags.StringArrayVar(&f.tables, "table", nil, "a hot or external table, as schema.name; repeatable (default: all)")
	flags.BoolVar(&f.asJSON, "json", false, "print the report as JSON")
	return command
}

func (f verifyFlags) run(command *cobra.Command) error {
	if err := f.archive.checkNoWarehouse(command); err != nil {
		return err
	}
	output := verifyReport{Version: reportVersion, CheckedAt: time.Now().UTC().Truncate(time.Second)}
	audit := f.auditWarehouse
	if f.archive.isSet() {
		audit = f.auditDatabase
	}
	ctx, shown := showProgress(command.Context(), command)
	var err error
	output.Archives, err = audit(ctx, shown)
	shown.stop()
	if err != nil {
		return err
	}
	for _, found := range output.Archives {
		output.Differences += found.Differences()
	}
	if err := writeReport(command.OutOrStdout(), output, f.asJSON); err != nil {
		return err
	}
	if output.Differences > 0 {
		return errDifferences
	}
	return nil
}

func (f verifyFlags) auditWarehouse(ctx context.Context, shown *display) ([]archive.Audit, error) {
	s, err := f.connection.open(ctx, shown.engineLog)
	if err != nil {
		return nil, err
	}
	tables, err := s.archives(ctx, f.tables)
	if err != nil {
		return nil, err
	}
	shown.expect(len(tables), "archive")
	audits := make([]archive.Audit, len(tables))
	for i, table := range tables {
		audits[i], err = s.engine.Audit(ctx, table)
		if err != nil {
			return nil, fmt.Errorf("verifying %s: %w", table.Name, err)
		}
		shown.countOne()
	}
	return audits, nil
}

func (f verifyFlags) auditDatabase(ctx context.Context, shown *display) ([]archive.Audit, error) {
	engine, folder, err := f.archive.open(ctx, f.connection, shown.engineLog)
	if err != nil {
		return nil, err
	}
	client, all, err := engine.Archives(ctx, folder)
	if err != nil {
		return nil, err
	}
	namesOf := func(table sqlname.Relation) []sqlname.Relation { return []sqlname.Relation{table} }
	tables, err := chooseTables(all, namesOf, f.tables, rds.ParseRelation)
	if err != nil {
		return nil, err
	}
	shown.expect(len(tables), "archive")
	audits := make([]archive.Audit, len(tables))
	for i, table := range tables {
		audits[i], err = engine.Audit(ctx, client, table)
		if err != nil {
			return nil, fmt.Errorf("verifying %s: %w", table, err)
		}
		shown.countOne()
	}
	return audits, nil
}

func (r verifyReport) writeText(out io.Writer) error {
	page := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	rows := map[archive.Outcome]int64{}
	for _, audit := range r.Archives {
		title := "The archive"
		if audit.Table != "" {
			title = audit.Table + ", the archive"
		}
		fmt.Fprintf(page, "%s of %s at %s\n\n  PERIOD\tSTATE\tROWS\tRUN\tRESULT\n", title, audit.Source, audit.Location)
		for _, slice := range audit.Slices {
			result := string(slice.Outcome)
			if slice.Difference != "" {
				result = "DIFFERS: " + slice.Difference
			}
			fmt.Fprintf(page, "  %s\t%s\t%s\t%s\t%s\n", slice.Period, slice.State, humanize.Comma(slice.Rows), slice.Run, result)
			rows[slice.Outcome] += slice.Rows
		}
		for _, url := range audit.ForeignFiles {
			fmt.Fprintf(page, "  In no receipt: %s\n", url)
		}
		if audit.ArchivedTwice > 0 {
			fmt.Fprintf(page, "  Archived twice: %s. Set key to the columns that identify a row, and an apply keeps the newest of each. "+
				"If they are different rows, set late_rows = \"keep_both\".\n", report.Count(audit.ArchivedTwice, "row"))
		}
		fmt.Fprintln(page)
	}
	fmt.Fprintf(page, "Checked at %s: %s.\nRows read back and equal to their receipts: %s.\n",
		r.CheckedAt.Format(time.RFC3339), report.Count(r.Differences, "difference"), humanize.Comma(rows[archive.RowsMatch]))
	if unread := rows[archive.FilesMatch]; unread > 0 {
		fmt.Fprintf(page, "Rows outside the catalog, checked only by their files' names, sizes and ETags: %s.\n", humanize.Comma(unread))
	}
	return page.Flush()
}
