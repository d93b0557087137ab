package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/dustin/go-humanize"
)

const (
	hotTable      = "analytics.fact_events"
	externalTable = "archive.fact_events"
	unionView     = "analytics.fact_events_all"
)

type totals struct {
	rows   int64
	amount string // a DECIMAL, kept as text so that comparing is exact
}

// A survey is where the rows are at one moment.
type survey struct {
	hot, archived, all totals
	files, bytes       int64
}

func (d demo) survey(ctx context.Context, applied bool) (s survey, err error) {
	if s.hot, err = d.total(ctx, hotTable); err != nil {
		return s, err
	}
	s.all = s.hot
	if applied {
		if s.archived, err = d.total(ctx, externalTable); err != nil {
			return s, err
		}
		if s.all, err = d.total(ctx, unionView); err != nil {
			return s, err
		}
	}
	pages := s3.NewListObjectsV2Paginator(d.s3, &s3.ListObjectsV2Input{Bucket: aws.String(bucket)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return s, fmt.Errorf("listing the bucket: %w", err)
		}
		for _, object := range page.Contents {
			if strings.HasSuffix(*object.Key, ".parquet") {
				s.files++
				s.bytes += *object.Size
			}
		}
	}
	return s, nil
}

func (d demo) total(ctx context.Context, relation string) (totals, error) {
	result, err := d.sql.Query(ctx, "SELECT COUNT(*), SUM(amount) FROM "+relation)
	if err != nil {
		return totals{}, fmt.Errorf("counting %s: %w", relation, err)
	}
	rows, err := strconv.ParseInt(result[0][0], 10, 64)
	return totals{rows: rows, amount: result[0][1]}, err
}

// compare prints both surveys, and fails unless rows moved and the history is whole.
func compare(before, after survey) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', tabwriter.AlignRight)
	line := func(label string, value func(survey) string) {
		fmt.Fprintf(table, "%-30s\t%s\t%s\t\n", label, value(before), value(after))
	}
	fmt.Fprint(table, "\n\tbefore\tafter\t\n")
	line("Hot rows, in Redshift", func(s survey) string { return humanize.Comma(s.hot.rows) })
	line("Archived rows, in S3", func(s survey) string { return humanize.Comma(s.archived.rows) })
	line("Parquet files", func(s survey) string { return humanize.Comma(s.files) })
	line("Parquet size", func(s survey) string { return humanize.Bytes(uint64(s.bytes)) })
	line("All rows (table, then view)", func(s survey) string { return humanize.Comma(s.all.rows) })
	line("SUM(amount) (table, then view)", func(s survey) string { return s.all.amount })
	if err := table.Flush(); err != nil {
		return err
	}

	switch {
	case after.all != before.all:
		return fmt.Errorf("%s does not return the original rows", unionView)
	case after.archived.rows == 0 || after.hot.rows+after.archived.rows != before.hot.rows:
		return errors.New("the old rows did not move from Redshift to S3")
	}
	fmt.Printf("\n%s has the same count and total as the original table.\n", unionView)
	return nil
}
