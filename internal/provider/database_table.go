package provider

import (
	"context"
	"math"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
)

type databaseTableModel struct {
	referenced
	Name           types.String `tfsdk:"name"`
	TimeColumn     types.String `tfsdk:"time_column"`
	TimeFormat     types.String `tfsdk:"time_format"`
	TimeZone       types.String `tfsdk:"time_zone"`
	ExcludeColumns types.Set    `tfsdk:"exclude_columns"`
	HotFor         types.String `tfsdk:"hot_for"`
	Purge          types.String `tfsdk:"purge"`
	Suspended      types.Bool   `tfsdk:"suspended"`
	VanishedRows   types.String `tfsdk:"vanished_rows"`
	AcceptRisks    types.Set    `tfsdk:"accept_risks"`
	Adopt          types.String `tfsdk:"adopt"`
	AcceptDamage   types.Set    `tfsdk:"accept_damage"`
	PurgeAfter     types.String `tfsdk:"purge_after"`
	MaxPurgeRows   types.Int64  `tfsdk:"max_purge_rows"`
	Key            types.List   `tfsdk:"key"`
	LateRows       types.String `tfsdk:"late_rows"`
	Where          types.String `tfsdk:"where"`
	PreviousTable  types.String `tfsdk:"previous_table"`
	TimeFrom       types.Object `tfsdk:"time_from"`
	ObjectLock     types.Object `tfsdk:"object_lock"`
	LegalHolds     types.List   `tfsdk:"legal_hold"`
}

func databaseTableBlock() schema.Block {
	return schema.ListNestedBlock{
		MarkdownDescription: "A table to archive. " +
			"Tables are archived in the order of their blocks, so put a table before those that its foreign keys refer to. " +
			"A [family](../guides/database-families.md) is archived at the place of its root table. " +
			"You can leave out all `table` blocks if the resource only tells a TTL or an erasure how to reach the database.",
		NestedObject: schema.NestedBlockObject{Blocks: map[string]schema.Block{
			"time_from": timeFromBlock(), "object_lock": objectLockBlock(), "legal_hold": legalHoldBlock(),
		}, Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "The name of a plain or partitioned table, as `schema.name`, or in MySQL as `database.name`. " +
					"Put a name in double quotes or backticks to keep its capitals.",
			},
			"time_column": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "The column that places a row in a day. " +
					"It is a `date`, a `timestamp` or `datetime` (taken as UTC), a `timestamptz`, or an integer or text with `time_format`. " +
					"With `time_from`, it is a column of the table from which the time comes.",
			},
			"time_format": schema.StringAttribute{Optional: true, MarkdownDescription: timeFormatDescription + " It cannot change once rows are archived."},
			"time_zone": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The IANA time zone in which days begin, such as `Europe/Berlin`. It cannot change once rows are archived. Defaults to `UTC`.",
			},
			"hot_for": inheritedString(types.StringValue(defaultHotFor), "How long rows stay in the table, such as `90 days` or `1 year`. "+
				"A day is archived once its end is this old. Defaults to `14 days`. In a family, it defaults to the value of the root table."),
			"purge": inheritedString(types.StringNull(), "What happens to the rows of the table once their copy in S3 is verified. "+
				"`none` keeps them, and `delete` deletes them. "+
				"In PostgreSQL, `drop_partition` drops each [partition](../guides/partitions.md) whose rows can all go, and deletes the other rows. "+
				"It is required, with two exceptions. A child in a family has the value of the root table. "+
				"A table that only leads other tables to their time, and is not archived itself, has none."),
			"where":           whereAttribute(policyWhereEffect),
			"suspended":       suspendedAttribute("no row of the table is copied, deleted, expired or reported as due"),
			"key":             keyAttribute("A row that comes back replaces its archived version when it is archived, in whichever day that version is."),
			"exclude_columns": excludeColumnsAttribute(),
			"late_rows":       schema.StringAttribute{Optional: true, MarkdownDescription: lateRowsDescription + " Defaults to `archive`."},
			"vanished_rows": stringWithDefault(keepVanished, "What to do with a verified copy when something else has deleted some of its rows from the table. "+
				"Such a copy is called stranded. `keep` keeps its files, leaves them out of Glue and reports them. `discard` deletes the files."),
			"accept_risks": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The risks that you accept for this table. By default each of them stops the work. " +
					"`row_level_security` and `masking` allow a copy although that protection applies. " +
					"The database user must bypass it, and it does not protect the files. " +
					"`delete_triggers` allows a purge although the triggers fire for every archived row. " +
					"`publications` and `materialized_views` allow a purge although those lose the purged rows too. " +
					"`large_objects` allows a purge although a column may refer to large objects, which are not archived. " +
					"`event_triggers` allows `drop_partition` although the database has event triggers.",
			},
			"purge_after":    purgeAfterAttribute(),
			"max_purge_rows": maxPurgeRowsAttribute("Each table has its own limit, but the limit of a family's root counts the rows of the whole family."),
			"accept_damage": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The slices whose files are lost or changed for good, each as `day/run` from the entry in `problems`. " +
					"The table is then archived again, without their rows.",
			},
			"previous_table": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The name that the table had before it was renamed. " +
					"The archive is carried over to the new name, and its files stay in their folder. You can remove the argument after the apply.",
			},
			"reference": referenceAttribute("each purge, adoption, hold and lock of the table. The reference of a family's root serves the whole family"),
			"adopt": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A code that makes this database the owner of an existing archive. " +
					"The provider gives the code in an error when the archive belongs to another database, is ahead of the database's ledger, or is a copy. " +
					"The code also lets a table begin its own archive if it only resembles a table that is gone. Each code works once.",
			},
		}},
	}
}

func parseDatabaseTables(p *parser, value types.List) (tables []rds.Table, dimensions []rds.Dimension) {
	seen := map[sqlname.Relation]bool{}
	for i, m := range blocks[databaseTableModel](p, value) {
		at := path.Root("table").AtListIndex(i)
		t := rds.Table{
			Name:            parse(p, at.AtName("name"), m.Name, rds.ParseRelation),
			TimeColumn:      parse(p, at.AtName("time_column"), m.TimeColumn, rds.ParseIdentifier),
			HotFor:          parse(p, at.AtName("hot_for"), m.HotFor, period.ParseAge),
			Purge:           parse(p, at.AtName("purge"), m.Purge, oneOf(rds.PurgeNone, rds.PurgeDelete, rds.PurgeDropPartition)),
			Suspended:       p.flag(m.Suspended),
			DiscardVanished: parse(p, at.AtName("vanished_rows"), m.VanishedRows, oneOf(keepVanished, discardVanished)) == discardVanished,
			AcceptRisks:     parseSet(p, at.AtName("accept_risks"), m.AcceptRisks, oneOf(rds.TableRisks...)),
			Adopt:           strings.ToLower(p.text(m.Adopt)),
			AcceptDamage:    parseAcceptDamage(p, at.AtName("accept_damage"), m.AcceptDamage),
		}
		t.TimeFormat = parse(p, at.AtName("time_format"), m.TimeFormat, oneOf(period.TimeFormats...))
		t.TimeZone = parseAmbiguous(p, at.AtName("time_zone"), m.TimeZone, rds.ParseZone, period.ZoneAmbiguity)
		t.PurgeAfter = parse(p, at.AtName("purge_after"), m.PurgeAfter, period.ParseAge)
		t.MaxPurgeRows = p.number(at.AtName("max_purge_rows"), m.MaxPurgeRows, 1, math.MaxInt64)
		t.Excluded = parseSet(p, at.AtName("exclude_columns"), m.ExcludeColumns, rds.ParseIdentifier)
		t.Key = parseKey(p, at.AtName("key"), m.Key, databaseNames)
		if choice := parse(p, at.AtName("late_rows"), m.LateRows, oneOf(archiveLate, rds.HoldLateRows, rds.KeepBoth)); choice != archiveLate {
			t.LateRows = choice
		}
		t.Reference = m.trailReference(p, at.AtName)
		t.Where = parseDatabaseWhere(p, at.AtName("where"), m.Where)
		t.Previous = parse(p, at.AtName("previous_table"), m.PreviousTable, rds.ParseRelation)
		t.TimeFrom = parseTimeFrom(p, at.AtName("time_from"), m.TimeFrom, databaseNames)
		t.Lock = parseObjectLock(p, at.AtName("object_lock"), m.ObjectLock)
		t.HoldReferences = parseHoldReferences(p, at.AtName("legal_hold"), m.LegalHolds, parseDatabaseWhere)
		holds := parseDatabaseHolds(p, at.AtName("legal_hold"), m.LegalHolds)
		t.LegalHolds = holds.Periods
		t.RowHolds = holds.Rows
		switch {
		case len(t.Key) > 0 && t.LateRows == rds.KeepBoth:
			p.refuse(at.AtName("late_rows"), "a key keeps only the newest version of a row: remove late_rows or key")
		case t.LateRows == rds.HoldLateRows && !t.Where.IsZero():
			p.refuse(at.AtName("late_rows"), "%s", archive.ErrHoldsLateRows)
		case t.Name.Schema == "retention":
			p.refuse(at.AtName("name"), "schema retention holds the ledger: choose a table outside it")
		case t.Name.Name != "" && seen[t.Name]:
			p.refuse(at.AtName("name"), "two table blocks name %s: keep one", t.Name)
		}
		seen[t.Name] = true
		tables = append(tables, t)
	}
	for i, t := range tables {
		if t.Previous.Name != "" && seen[t.Previous] {
			p.refuse(path.Root("table").AtListIndex(i).AtName("previous_table"), "a table block also names %s, and its archive can belong to only one table: give the name that this table had before", t.Previous)
		}
		seen[t.Previous] = true
	}
	return inheritPolicies(p, familyBlocks{tables, blocks[databaseTableModel](p, value)})
}

func databaseTableModelOf(ctx context.Context, t rds.Table) databaseTableModel {
	key := types.ListNull(types.StringType)
	if len(t.Key) > 0 {
		key = types.ListValueMust(types.StringType, stringValues(t.Key))
	}
	return databaseTableModel{
		referenced:     referencedBy(t.Reference),
		Name:           stringOrNull(t.Name),
		TimeColumn:     stringOrNull(t.TimeColumn),
		TimeFormat:     stringOrNull(t.TimeFormat),
		TimeZone:       stringOrNull(string(t.TimeZone)),
		HotFor:         types.StringValue(t.HotFor.String()),
		Purge:          stringOrNull(t.Purge),
		Suspended:      types.BoolValue(t.Suspended),
		VanishedRows:   types.StringValue(vanishedRowsOf(t.DiscardVanished)),
		AcceptRisks:    setOrNull(t.AcceptRisks),
		Adopt:          stringOrNull(t.Adopt),
		AcceptDamage:   setOrNull(t.AcceptDamage),
		PurgeAfter:     stringOrNull(t.PurgeAfter),
		MaxPurgeRows:   int64OrNull(t.MaxPurgeRows),
		Key:            key,
		LateRows:       stringOrNull(t.LateRows),
		ExcludeColumns: setOrNull(t.Excluded),
		Where:          stringOrNull(t.Where),
		PreviousTable:  stringOrNull(t.Previous),
		TimeFrom:       timeFromValueOf(t.TimeFrom),
		ObjectLock:     objectLockValueOf(ctx, t.Lock),
		LegalHolds:     legalHoldsValueOf(ctx, t.Holds(), t.HoldReferences),
	}
}
