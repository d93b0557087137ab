package provider

import (
	"fmt"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

type sourceModel struct {
	Table           types.String `tfsdk:"table"`
	TablePattern    types.String `tfsdk:"table_pattern"`
	TimeColumn      types.String `tfsdk:"time_column"`
	TimeFormat      types.String `tfsdk:"time_format"`
	Grain           types.String `tfsdk:"grain"`
	TimeZone        types.String `tfsdk:"time_zone"`
	PartitionPrefix types.String `tfsdk:"partition_prefix"`
	RenamedColumns  types.Map    `tfsdk:"renamed_columns"`
	DroppedColumns  types.Set    `tfsdk:"dropped_columns"`
	ExcludeColumns  types.Set    `tfsdk:"exclude_columns"`
	PreviousTable   types.String `tfsdk:"previous_table"`
	Key             types.List   `tfsdk:"key"`
	TimeFrom        types.Object `tfsdk:"time_from"`
}

const timeFormatDescription = "How an integer or text `time_column` encodes a time. " +
	"For an integer, write `epoch_seconds`, `epoch_milliseconds`, `epoch_microseconds`, `epoch_nanoseconds`, `yyyymmdd` or `julian_day`. " +
	"For text, write `iso8601`. Leave it out for a date or a timestamp."

func excludeColumnsAttribute() schema.Attribute {
	return schema.SetAttribute{
		Optional: true, ElementType: types.StringType,
		MarkdownDescription: "The columns that are never archived. " +
			"**Their values are lost for good when the rows are purged.** Files whose rows were purged earlier keep these columns. " +
			"The table must have each of them, and none may be `time_column` or in `key`.",
	}
}

func sourceBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "The hot table to archive. " +
			"Once a period is archived, you can change only `key`, `exclude_columns`, `renamed_columns`, `dropped_columns` and, with `previous_table`, the " +
			"table's name.",
		Blocks: map[string]schema.Block{"time_from": timeFromBlock()},
		Attributes: map[string]schema.Attribute{
			"table": schema.StringAttribute{Optional: true, MarkdownDescription: "The hot table, as `schema.name`. Set this or `table_pattern`."},
			"table_pattern": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The pattern of the names of several tables that have one period each, such as `analytics.fact_events_{yyyy}_{mm}`. " +
					"The placeholders are `{yyyy}`, `{q}`, `{mm}` and `{dd}`, and they must agree with `grain`. Set this or `table`.",
			},
			"previous_table": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The name or pattern that the table had before it was renamed. The archive is carried over to the new name. " +
					"You can remove the argument after the apply.",
			},
			"time_column": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The column that places a row in a period. " +
					"It is a `DATE`, a `TIMESTAMP` (taken as UTC), a `TIMESTAMPTZ`, or an integer or text with `time_format`. " +
					"With `time_from`, it is a column of the table from which the time comes. A row whose time is NULL stays in the hot table. " +
					"It is required in this block.",
			},
			"time_format": schema.StringAttribute{Optional: true, MarkdownDescription: timeFormatDescription},
			"grain":       stringWithDefault(string(period.Month), "The length of a period: `day`, `month`, `quarter` or `year`."),
			"time_zone":   stringWithDefault("UTC", "The IANA time zone in which periods begin, such as `Europe/Berlin`."),
			"partition_prefix": stringWithDefault("event",
				"The first word of the names of the partition columns, as in `event_year` and `event_month`. Change it if the table already has columns with those names."),
			"key": keyAttribute("A row that comes back hides its archived version in the union view at once. " +
				"It replaces that version when it is archived, in whichever period the version is."),
			"renamed_columns": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The columns that were renamed after rows were archived. " +
					"Each key is a column's name in the archive, and its value is the column's name in the table now.",
			},
			"exclude_columns": excludeColumnsAttribute(),
			"dropped_columns": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The columns that were dropped from the table after rows were archived. They leave the union view, and stay in the external table.",
			},
		},
	}
}

func parseSource(p *parser, value types.Object) *redshift.Source {
	m := block[sourceModel](p, value)
	if m == nil {
		return nil
	}
	at := path.Root("source").AtName
	if m.Table.IsNull() && m.TablePattern.IsNull() {
		p.refuse(at("table"), `the source block names no table: add table = "schema.name"`)
	}
	if !m.Table.IsNull() && !m.TablePattern.IsNull() && !m.Table.IsUnknown() && !m.TablePattern.IsUnknown() {
		p.refuse(at("table_pattern"), "the source block has both table and table_pattern: remove one")
	}
	if m.TimeColumn.IsNull() {
		p.refuse(at("time_column"), "the source block has no time_column: name the column that tells each row's time")
	}
	s := &redshift.Source{
		Table:           parse(p, at("table"), m.Table, redshiftsql.ParseRelation),
		TimeColumn:      parse(p, at("time_column"), m.TimeColumn, redshiftsql.ParseIdentifier),
		TimeFormat:      parse(p, at("time_format"), m.TimeFormat, oneOf(period.TimeFormats...)),
		Grain:           parse(p, at("grain"), m.Grain, period.ParseGrain),
		Zone:            parseAmbiguous(p, at("time_zone"), m.TimeZone, parseZoneName, period.ZoneAmbiguity),
		PartitionPrefix: parse(p, at("partition_prefix"), m.PartitionPrefix, parsePartitionPrefix),
		Renamed:         parseRenames(p, at("renamed_columns"), m.RenamedColumns),
		Dropped:         parseSet(p, at("dropped_columns"), m.DroppedColumns, redshiftsql.ParseIdentifier),
	}
	s.Excluded = parseSet(p, at("exclude_columns"), m.ExcludeColumns, redshiftsql.ParseIdentifier)
	s.TimeFrom = parseTimeFrom(p, at("time_from"), m.TimeFrom, warehouseNames)
	if !m.TimeFrom.IsNull() && !m.TimeFrom.IsUnknown() && !m.TablePattern.IsNull() && !m.TablePattern.IsUnknown() {
		p.refuse(at("time_from"), "each table of a table_pattern needs a time column of its own: remove time_from, or name one table")
	}
	s.Key = parseKey(p, at("key"), m.Key, warehouseNames)
	pattern := parse(p, at("table_pattern"), m.TablePattern, redshiftsql.ParsePattern)
	if m.TablePattern.IsNull() {
		s.Previous = parse(p, at("previous_table"), m.PreviousTable, redshiftsql.ParseRelation)
	} else {
		s.Previous = sqlname.Relation(parse(p, at("previous_table"), m.PreviousTable, redshiftsql.ParsePattern))
	}
	if s.Previous.Name != "" && (s.Previous == s.Table || s.Previous == sqlname.Relation(pattern)) {
		p.refuse(at("previous_table"), "this is the table's name now: give the one that it had before, or remove previous_table")
	}
	if pattern.Grain() == "" {
		return s
	}
	s.Table = sqlname.Relation(pattern)
	s.IsPattern = true
	if s.Grain != "" && s.Grain != pattern.Grain() {
		p.refuse(at("table_pattern"), "each table of %s holds a %s, and grain is %[3]s: set grain = %[2]q", pattern, pattern.Grain(), s.Grain)
	}
	return s
}

func parseKey(p *parser, at path.Path, value types.List, names nameParsers) []sqlname.Identifier {
	if p.has(value) && len(value.Elements()) == 0 {
		p.refuse(at, "it names no column: give those that identify a row, or remove key")
	}
	return parseEach(p, at, value, names.column)
}

func parseZoneName(text string) (string, error) {
	zone, err := period.ParseZone(text)
	if err != nil {
		return "", err
	}
	return zone.String(), nil
}

var partitionPrefix = regexp.MustCompile(`^([a-z][a-z0-9_]{0,38}?)_?$`)

func parsePartitionPrefix(text string) (sqlname.Identifier, error) {
	name, _ := redshiftsql.ParseIdentifier(text) // A malformed name is empty, and is refused below.
	match := partitionPrefix.FindStringSubmatch(string(name))
	if match == nil {
		return "", fmt.Errorf("%q cannot start a folder's name: use up to 39 letters, digits and underscores, a letter first", text)
	}
	return sqlname.Identifier(match[1]), nil
}

func parseRenames(p *parser, at path.Path, values types.Map) map[sqlname.Identifier]sqlname.Identifier {
	if !p.has(values) || len(values.Elements()) == 0 {
		return nil
	}
	renamed := map[sqlname.Identifier]sqlname.Identifier{}
	storedAs := map[sqlname.Identifier]sqlname.Identifier{}
	for key, value := range values.Elements() {
		stored := parse(p, at, types.StringValue(key), redshiftsql.ParseIdentifier)
		current := parse(p, at, value.(types.String), redshiftsql.ParseIdentifier)
		_, storedTwice := renamed[stored]
		other, taken := storedAs[current]
		currentTwice := current != "" && taken && firstStoredName(other) != firstStoredName(stored)
		if storedTwice || currentTwice || value.IsNull() {
			p.refuse(at, "each column has one name in the archive and one in the table: correct the entry for %q", key)
		}
		renamed[stored] = current
		storedAs[current] = stored
	}
	return renamed
}

// firstStoredName takes off the suffix that each change of a column's type has added to its name in the archive.
func firstStoredName(stored sqlname.Identifier) string {
	return retypeSuffixes.ReplaceAllString(string(stored), "")
}

var retypeSuffixes = regexp.MustCompile(`(_2)+$`)

func sourceModelOf(s *redshift.Source) *sourceModel {
	if s == nil {
		return nil
	}
	m := &sourceModel{
		Table:           stringOrNull(s.Table),
		TimeColumn:      stringOrNull(s.TimeColumn),
		TimeFormat:      stringOrNull(s.TimeFormat),
		Grain:           stringOrNull(s.Grain),
		TimeZone:        stringOrNull(s.Zone),
		PartitionPrefix: stringOrNull(s.PartitionPrefix),
		RenamedColumns:  types.MapNull(types.StringType),
		DroppedColumns:  setOrNull(s.Dropped),
		ExcludeColumns:  setOrNull(s.Excluded),
		PreviousTable:   stringOrNull(s.Previous),
		Key:             types.ListNull(types.StringType),
		TimeFrom:        timeFromValueOf(s.TimeFrom),
	}
	if len(s.Key) > 0 {
		m.Key = listOf(s.Key)
	}
	if s.IsPattern {
		m.Table = types.StringNull()
		m.TablePattern = types.StringValue(s.String())
		if s.Previous.Name != "" {
			m.PreviousTable = types.StringValue(redshiftsql.Pattern(s.Previous).String())
		}
	}
	if len(s.Renamed) > 0 {
		renamed := map[string]attr.Value{}
		for stored, current := range s.Renamed {
			renamed[stored.String()] = stringOrNull(current)
		}
		m.RenamedColumns = types.MapValueMust(types.StringType, renamed)
	}
	return m
}
