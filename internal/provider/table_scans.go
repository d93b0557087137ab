package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/advice"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

type tableScansKind struct{}

type tableScansModel struct {
	Warehouse    types.String      `tfsdk:"warehouse"`
	Schemas      types.Set         `tfsdk:"schemas"`
	ExcludeUsers types.Set         `tfsdk:"exclude_users"`
	LookBack     types.String      `tfsdk:"look_back"`
	HistoryFrom  types.String      `tfsdk:"history_from"`
	HistoryDays  types.Float64     `tfsdk:"history_days"`
	Sources      types.List        `tfsdk:"sources"`
	AllUsers     types.Bool        `tfsdk:"all_users"`
	Tables       []tableUsageModel `tfsdk:"tables"`
}

type tableUsageModel struct {
	Name        string       `tfsdk:"name"`
	SizeMB      int64        `tfsdk:"size_mb"`
	Queries     int64        `tfsdk:"queries"`
	LastScanned types.String `tfsdk:"last_scanned"`
	Users       types.List   `tfsdk:"users"`
}

func (tableScansKind) TypeName() string { return "table_scans" }

func (tableScansKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Reports how often and how recently each Redshift table was scanned, and how much history that answer rests on. " +
			"Redshift keeps about 7 days of history. If the copies of a `retention_system_history` reach further back, the data source reads them too.",
		Attributes: map[string]schema.Attribute{
			"warehouse": warehouseArgument(),
			"schemas":   schemasArgument(),
			"exclude_users": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The database users whose queries do not count. Name your loaders, and the provider's own user, whose plans count rows.",
			},
			"look_back": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "How far back to look at most, such as `90 days`, and at least `1 day`. By default all the history is read.",
			},
			"history_from": computedString("The time at which the history that was read begins, in RFC 3339."),
			"history_days": computedFloat64("The number of days that the history covers, not counting its gaps."),
			"sources": schema.ListAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The names of what was read: the system view, and its copy if one was used.",
			},
			"all_users": schema.BoolAttribute{
				Computed: true,
				MarkdownDescription: "Whether the queries of all users are counted. " +
					"It is `false` if Redshift hides other users' queries from this user, or hid them from the last collection of the history.",
			},
			"tables": computedList("Every table that has rows, largest first.", map[string]schema.Attribute{
				"name":         computedString("The table, as `schema.name`."),
				"size_mb":      computedInt64("The size of the table, in blocks of 1 MB."),
				"queries":      computedInt64("The number of queries that scanned the table, including `UPDATE`, `DELETE` and `UNLOAD`."),
				"last_scanned": computedString("The time at which the last of those queries ended, in RFC 3339, or null if there was none."),
				"users":        schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The users who ran those queries."},
			}),
		},
	}
}

func (tableScansKind) Parse(p *parser, m *tableScansModel) advice.ScanQuestion {
	return advice.ScanQuestion{
		Schemas:      parseSet(p, path.Root("schemas"), m.Schemas, redshiftsql.ParseIdentifier),
		ExcludeUsers: parseSet(p, path.Root("exclude_users"), m.ExcludeUsers, redshiftsql.ParseIdentity),
		LookBack:     parse(p, path.Root("look_back"), m.LookBack, parseLimit),
	}
}

func (tableScansKind) Read(ctx context.Context, data *providerData, query advice.ScanQuestion, m *tableScansModel) error {
	adviser, err := data.adviser(&m.Warehouse)
	if err != nil {
		return err
	}
	usage, err := adviser.Scans(ctx, query)
	if err != nil {
		return err
	}
	m.HistoryFrom = instantOf(usage.From)
	m.HistoryDays = types.Float64Value(toTenths(usage.Covered.Hours() / 24))
	m.Sources = listOf(usage.Sources())
	m.AllUsers = types.BoolValue(usage.AllUsers)
	m.Tables = lists.Map(usage.Tables, func(t advice.TableUsage) tableUsageModel {
		return tableUsageModel{Name: t.Name.String(), SizeMB: t.Megabytes, Queries: t.Queries, LastScanned: instantOf(t.Last), Users: listOf(t.Users)}
	})
	if !usage.AllUsers {
		report.Notify(ctx, report.Notice{
			Summary: m.Warehouse.ValueString() + ": other users' scans are not counted",
			Detail: "Redshift shows a regular user only their own queries, so a busy table can look unread. " +
				"Have a superuser give SYSLOG ACCESS UNRESTRICTED to this user, and to the one that collects the history.",
		})
	}
	return nil
}
