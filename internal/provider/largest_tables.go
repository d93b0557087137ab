package provider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

const (
	defaultTableLimit = 20
	// maxTableLimit is the most tables that any Redshift warehouse can have.
	maxTableLimit = 200_000
)

type largestTablesKind struct{}

type largestTablesQuery struct {
	schemas []sqlname.Identifier
	limit   int
}

type largestTablesModel struct {
	Warehouse types.String     `tfsdk:"warehouse"`
	Schemas   types.Set        `tfsdk:"schemas"`
	Limit     types.Int64      `tfsdk:"limit"`
	Tables    []tableSizeModel `tfsdk:"tables"`
}

type tableSizeModel struct {
	Name            string       `tfsdk:"name"`
	SizeMB          int64        `tfsdk:"size_mb"`
	Rows            int64        `tfsdk:"rows"`
	GhostPercent    float64      `tfsdk:"ghost_percent"`
	UnsortedPercent *float64     `tfsdk:"unsorted_percent"`
	SortKey         types.String `tfsdk:"sort_key"`
	Distribution    string       `tfsdk:"distribution"`
}

func (largestTablesKind) TypeName() string { return "largest_tables" }

func (largestTablesKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Lists the largest tables of a Redshift database, and shows what makes them large. It scans no table. " +
			"It reads `SVV_TABLE_INFO`, which leaves out empty tables.",
		Attributes: map[string]schema.Attribute{
			"warehouse": warehouseArgument(),
			"schemas":   schemasArgument(),
			"limit":     schema.Int64Attribute{Optional: true, MarkdownDescription: "How many tables to list, from 1 to 200,000. Defaults to 20."},
			"tables": computedList("The tables, largest first.", map[string]schema.Attribute{
				"name":             computedString("The table, as `schema.name`."),
				"size_mb":          computedInt64("The size of the table, in blocks of 1 MB."),
				"rows":             computedInt64("Redshift's estimate of the number of live rows."),
				"ghost_percent":    computedFloat64("The percentage of stored rows that are deleted and not yet vacuumed. `retention_compaction` gives that space back."),
				"unsorted_percent": computedFloat64("The percentage of rows that are out of order, or null if the table has no sort key."),
				"sort_key":         computedString("The first column of the sort key, or a style such as `AUTO(SORTKEY)`, or null if there is neither."),
				"distribution":     computedString("The distribution style, such as `EVEN`, `KEY(account_id)` or `AUTO(ALL)`."),
			}),
		},
	}
}

func (largestTablesKind) Parse(p *parser, m *largestTablesModel) largestTablesQuery {
	return largestTablesQuery{
		schemas: parseSet(p, path.Root("schemas"), m.Schemas, redshiftsql.ParseIdentifier),
		limit:   int(cmp.Or(p.number(path.Root("limit"), m.Limit, 1, maxTableLimit), defaultTableLimit)),
	}
}

func (largestTablesKind) Read(ctx context.Context, data *providerData, query largestTablesQuery, m *largestTablesModel) error {
	adviser, err := data.adviser(&m.Warehouse)
	if err != nil {
		return err
	}
	tables, err := adviser.Tables(ctx, query.schemas)
	if err != nil {
		return err
	}
	m.Tables = make([]tableSizeModel, min(len(tables), query.limit))
	for i, t := range tables[:len(m.Tables)] {
		m.Tables[i] = tableSizeModel{
			Name:            t.Name.String(),
			SizeMB:          t.Megabytes,
			Rows:            t.LiveRows,
			GhostPercent:    toTenths(t.GhostPercent()),
			UnsortedPercent: t.UnsortedPercent,
			SortKey:         stringOrNull(t.SortKey),
			Distribution:    t.Distribution,
		}
	}
	return nil
}
