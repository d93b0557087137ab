package provider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/advice"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

type tablePeriodsKind struct{}

type tablePeriodsModel struct {
	Warehouse     types.String     `tfsdk:"warehouse"`
	Table         types.String     `tfsdk:"table"`
	TimeColumn    types.String     `tfsdk:"time_column"`
	TimeFormat    types.String     `tfsdk:"time_format"`
	Grain         types.String     `tfsdk:"grain"`
	TimeZone      types.String     `tfsdk:"time_zone"`
	RowsByPeriod  map[string]int64 `tfsdk:"rows_by_period"`
	BytesByPeriod map[string]int64 `tfsdk:"bytes_by_period"`
	UndatedRows   types.Int64      `tfsdk:"undated_rows"`
	FutureRows    types.Int64      `tfsdk:"future_rows"`
}

func (tablePeriodsKind) TypeName() string { return "table_periods" }

func (tablePeriodsKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Counts the rows of a Redshift table by period, as a policy would count them. The table needs no archive. " +
			"Each plan scans the table's time column.",
		Attributes: map[string]schema.Attribute{
			"warehouse": warehouseArgument(),
			"table":     schema.StringAttribute{Required: true, MarkdownDescription: "The table, as `schema.name`."},
			"time_column": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "The column that places a row in a period. " +
					"It is a `DATE`, a `TIMESTAMP` (taken as UTC), a `TIMESTAMPTZ`, or an integer or text with `time_format`.",
			},
			"time_format": schema.StringAttribute{Optional: true, MarkdownDescription: timeFormatDescription},
			"grain":       schema.StringAttribute{Optional: true, MarkdownDescription: "The length of a period: `day`, `month`, `quarter` or `year`. Defaults to `month`."},
			"time_zone":   schema.StringAttribute{Optional: true, MarkdownDescription: "The IANA time zone in which periods begin, such as `Europe/Berlin`. Defaults to `UTC`."},
			"rows_by_period": schema.MapAttribute{
				Computed: true, ElementType: types.Int64Type,
				MarkdownDescription: "The number of rows in each period, by a key such as `2024-01`. It leaves out empty periods and those after the current one.",
			},
			"bytes_by_period": schema.MapAttribute{
				Computed: true, ElementType: types.Int64Type,
				MarkdownDescription: "Each period's share of the table's size, in bytes, as if all rows were equally large. " +
					"The space of deleted rows that are not yet vacuumed is in no period.",
			},
			"undated_rows": computedInt64("The number of rows whose time is NULL or too early to be real. A policy leaves them in the hot table."),
			"future_rows":  computedInt64("The number of rows whose time is after the current period."),
		},
	}
}

func (tablePeriodsKind) Parse(p *parser, m *tablePeriodsModel) advice.Division {
	return advice.Division{
		Table:      parse(p, path.Root("table"), m.Table, redshiftsql.ParseRelation),
		TimeColumn: parse(p, path.Root("time_column"), m.TimeColumn, redshiftsql.ParseIdentifier),
		TimeFormat: parse(p, path.Root("time_format"), m.TimeFormat, oneOf(period.TimeFormats...)),
		Calendar: period.Calendar{
			Grain: cmp.Or(parse(p, path.Root("grain"), m.Grain, period.ParseGrain), period.Month),
			Zone:  parseAmbiguous(p, path.Root("time_zone"), m.TimeZone, period.ParseZone, period.ZoneAmbiguity),
		},
	}
}

func (tablePeriodsKind) Read(ctx context.Context, data *providerData, division advice.Division, m *tablePeriodsModel) error {
	adviser, err := data.adviser(&m.Warehouse)
	if err != nil {
		return err
	}
	timeline, err := adviser.Timeline(ctx, division, data.now())
	if err != nil {
		return err
	}
	m.RowsByPeriod = map[string]int64{}
	m.BytesByPeriod = map[string]int64{}
	for _, p := range timeline.Periods {
		m.RowsByPeriod[p.Period.String()] = p.Rows
		m.BytesByPeriod[p.Period.String()] = p.Bytes
	}
	m.UndatedRows = types.Int64Value(timeline.UndatedRows)
	m.FutureRows = types.Int64Value(timeline.FutureRows)
	return nil
}
