package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// valuesPrefix starts the last part of the id of a partition by values, as in core/archive.legacy/values=2019,1.
const valuesPrefix = "values="

type partitionKind struct{}

var (
	_ scheduled[partitionModel, partitionSpec, *warehouseSite] = partitionKind{}
	_ aliased[partitionSpec, *warehouseSite]                   = partitionKind{}
)

type partitionModel struct {
	common
	archiving
	Period   types.String `tfsdk:"period"`
	Values   types.List   `tfsdk:"values"`
	Location types.String `tfsdk:"location"`
}

// partitionSpec is either a policy for one period or, if existing is set, files to register.
type partitionSpec struct {
	policy   redshift.Policy
	existing *external.Partition
}

func (partitionKind) TypeName() string { return "partition" }

func (partitionKind) Schema() schema.Schema {
	attributes := map[string]schema.Attribute{
		"period": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "The period to archive, which must have ended. Write it in quotes and in the table's grain: " +
				"`\"2024\"`, `\"2024-Q1\"`, `\"2024-01\"` or `\"2024-01-31\"`. Set this or `values`.",
		},
		"purge": schema.StringAttribute{Optional: true, MarkdownDescription: purgeDescription + " It is required with `period`."},
		"values": schema.ListAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "The partition values of files that already exist, one for each `partition_key` of the table and in the same order. " +
				"Each value must fit the type of its key, and is compared as that type. Set this or `period`.",
		},
		"location": schema.StringAttribute{Optional: true, MarkdownDescription: "The S3 folder of the files that already exist. It is required with `values`."},
	}
	maps.Copy(attributes, archivingAttributes())
	return schema.Schema{
		MarkdownDescription: "Manages one partition of an external table, in either of two ways. " +
			"With `period`, it archives that period as a `retention_policy` would, and the table can have a policy too. " +
			"Destroying the resource then changes no data. With `values` and `location`, it registers files that already exist. " +
			"Destroying the resource then unregisters them, and leaves the files.\n\n" +
			"!> With any `purge` but `none`, the period's rows leave the hot table, so the files become the only copy. " +
			"The values of the source's `exclude_columns` are lost for good.",
		Attributes: attributes,
	}
}

func (partitionKind) Parse(p *parser, m *partitionModel) (resourceID, partitionSpec) {
	table, policy := m.parse(p)
	policy.Period = parse(p, path.Root("period"), m.Period, period.Parse)
	values := parseEach(p, path.Root("values"), m.Values, parsePartitionValue)
	location := parseLocation(p, m.Location)

	byPeriod := !m.Period.IsNull()
	byValues := !m.Values.IsNull()
	switch {
	case m.Period.IsUnknown() || m.Values.IsUnknown():
		return warehouseID{}, partitionSpec{}
	case byPeriod == byValues:
		p.refuse(path.Root("period"), "a partition is either a period to archive or files that already exist: set period and purge, or values and location")
	case byPeriod && m.Purge.IsNull():
		p.refuse(path.Root("purge"), `a period needs purge: write "none" to copy and verify only, or "delete"`)
	case byPeriod && p.has(m.Location):
		p.refuse(path.Root("location"), "a period's files go under the external table's location: remove this one")
	case byValues && m.Location.IsNull():
		p.refuse(path.Root("location"), "values need a location: give the folder of the files")
	case byValues && policy.Reference != "":
		p.refuse(path.Root("reference"), "registering files moves no row, so the audit trail has no event for it: remove this argument")
	case byValues && policy.Purge == redshift.PurgeDelete:
		p.refuse(path.Root("purge"), "files that already exist are not verified, so no row can be purged for them: remove purge")
	}

	if !byValues {
		return table.idOf(types.StringValue(table.name.String() + "/" + policy.Period.String())), partitionSpec{policy: policy}
	}
	spec := partitionSpec{existing: &external.Partition{Table: table.name, Values: values, Location: location}}
	if slices.Contains(values, "") { // It is unknown, or was refused.
		return warehouseID{}, spec
	}
	return table.idOf(types.StringValue(nameByValues(table.name, values))), spec
}

func nameByValues(table sqlname.Relation, values []string) string {
	return table.String() + "/" + valuesPrefix + strings.Join(lists.Map(values, url.PathEscape), ",")
}

// CanonicalID is the same for "01" and "1" of an integer key.
func (partitionKind) CanonicalID(ctx context.Context, s *warehouseSite, id resourceID, spec partitionSpec) resourceID {
	if spec.existing == nil {
		return id
	}
	table, err := tableOfPartition(ctx, s, *spec.existing)
	if err != nil {
		return id // Inspect reports it.
	}
	values, err := table.CanonicalValues(spec.existing.Values)
	if err != nil {
		return id // And this too.
	}
	return warehouseID{warehouse: s.name, name: nameByValues(table.Name, values)}
}

func parsePartitionValue(text string) (string, error) {
	if text == "" {
		return "", errors.New("a value is empty: give the text that its folder has after the =")
	}
	return text, nil
}

func (partitionKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	slash := strings.LastIndex(name, "/")
	if slash < 0 {
		return fmt.Errorf("the id names no partition: add /2024-01 for a period, or /%s2024,1 for files that already exist", valuesPrefix)
	}
	table, err := redshiftsql.ParseRelation(name[:slash])
	if err != nil {
		return err
	}
	last := name[slash+1:]
	if escaped, byValues := strings.CutPrefix(last, valuesPrefix); byValues {
		return loadPartitionByValues(ctx, s, table, escaped, set)
	}
	return loadPartitionByPeriod(ctx, s, table, last, set)
}

func loadPartitionByPeriod(ctx context.Context, s *warehouseSite, table sqlname.Relation, text string, set setter) error {
	only, err := period.Parse(text)
	if err != nil {
		return err
	}
	policy, err := s.engine.FindPolicy(ctx, table, only)
	if err != nil {
		return err
	}
	loadArchiving(s, policy, set)
	set("period", stringOrNull(only))
	return nil
}

func loadPartitionByValues(ctx context.Context, s *warehouseSite, table sqlname.Relation, escaped string, set setter) error {
	var values []string
	for part := range strings.SplitSeq(escaped, ",") {
		value, err := url.PathUnescape(part)
		if err != nil {
			return err
		}
		values = append(values, value)
	}
	found, err := s.engine.External().FindPartition(ctx, table, values)
	if err != nil {
		return err
	}
	loadArchiving(s, redshift.Policy{Table: table}, set)
	set("values", values)
	set("location", stringOrNull(found.Location))
	return nil
}

func (partitionKind) Schedule(ctx context.Context, s *warehouseSite, spec partitionSpec, now time.Time, m *partitionModel) error {
	if spec.existing != nil {
		m.ArchivedBefore = types.StringNull()
		return nil
	}
	return m.schedule(ctx, s, spec.policy, now)
}

func (partitionKind) Unschedule(m *partitionModel) { m.ArchivedBefore = types.StringUnknown() }

func (partitionKind) Inspect(ctx context.Context, s *warehouseSite, spec partitionSpec, m *partitionModel) (report.Report, error) {
	if spec.existing == nil {
		return m.inspect(ctx, s, spec.policy)
	}
	table, err := tableOfPartition(ctx, s, *spec.existing)
	if err != nil {
		return report.Report{}, err
	}
	return s.engine.External().InspectPartition(ctx, table, *spec.existing)
}

func (partitionKind) Apply(ctx context.Context, s *warehouseSite, spec partitionSpec, m *partitionModel) error {
	if spec.existing == nil {
		return m.apply(ctx, s, spec.policy)
	}
	table, err := tableOfPartition(ctx, s, *spec.existing)
	if err != nil {
		return err
	}
	return s.engine.External().ApplyPartition(ctx, table, *spec.existing)
}

func (partitionKind) Drop(ctx context.Context, s *warehouseSite, spec partitionSpec) error {
	if spec.existing == nil {
		return s.engine.DropPolicy(ctx, spec.policy)
	}
	return s.engine.External().DropPartition(ctx, *spec.existing)
}

func tableOfPartition(ctx context.Context, s *warehouseSite, p external.Partition) (external.Table, error) {
	table, err := s.table(ctx, p.Table)
	if err != nil {
		return external.Table{}, err
	}
	return table.ForPartitions()
}
