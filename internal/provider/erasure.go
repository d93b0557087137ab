package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// maxMatchBytes limits the SQL of the values. One batch must have room for them twice, and for a wide table's fingerprint.
const maxMatchBytes = 20_000

type erasureKind struct{}

var (
	_ observed[erasureModel, erasureSpec, site] = erasureKind{}
	_ randomlyNamed[erasureSpec]                = erasureKind{}
)

type erasureModel struct {
	common
	referenced
	retrieving
	erasureOutcome
	DatabaseArchive types.String `tfsdk:"database_archive"`
	Table           types.String `tfsdk:"table"`
	Match           types.Map    `tfsdk:"match"`
	ExactValues     types.Bool   `tfsdk:"exact_values"`
	AcceptRisks     types.Set    `tfsdk:"accept_risks"`
	HoldChanges     types.List   `tfsdk:"hold_changes"`
}

// erasureSpec has the erasure of only one engine, and a folder only for a database.
type erasureSpec struct {
	inWarehouse redshift.Erasure
	inDatabase  rds.Erasure
	folder      bucket.Location
}

type erasureOutcome struct {
	Complete     types.Bool   `tfsdk:"complete"`
	CompletedAt  types.String `tfsdk:"completed_at"`
	HotRows      types.Int64  `tfsdk:"hot_rows"`
	ArchivedRows types.Int64  `tfsdk:"archived_rows"`
}

func (erasureKind) TypeName() string { return "erasure" }

func (erasureKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Deletes the rows that match some values from a table and from every file of its archive, old object versions included. " +
			"It works on a Redshift table, with `external_table`, or on a database table, with `database_archive` and `table`. " +
			"Each apply continues the erasure until it is complete, and after that it never runs again. " +
			"Destroying the resource keeps the erasure's record. See [Erasure](../guides/erasure.md).\n\n" +
			"!> Erased rows are gone for good. No copy is kept, and destroying the resource brings nothing back.",
		Attributes: withRetrievalSettings(map[string]schema.Attribute{
			"external_table": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "For a Redshift table, the `id` of its `retention_external_table`. Set this or `database_archive`.",
			},
			"database_archive": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "For a database table, the `id` of the database's `retention_database_archive`, which need not archive the table. " +
					"Set this or `external_table`.",
			},
			"table": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The table to erase from, as `schema.name`. It is required with `database_archive`, and needs no time column.",
			},
			"match": schema.MapAttribute{
				Required: true, Sensitive: true, ElementType: types.ListType{ElemType: types.StringType},
				MarkdownDescription: "The values to erase, by column, such as `{ account_id = [\"7781\"] }`. " +
					"A row is erased if **every** named column has **one** of its values. " +
					"A column may have text, integers, decimals, booleans or dates, and in a database also UUIDs or IP addresses. " +
					"Text is compared as the table compares it, so letter case usually matters. A byte order mark, line endings and blank values are ignored. " +
					"A plan never shows the values.",
			},
			"exact_values": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Whether to take each value of `match` exactly as it is written. Defaults to `false`. " +
					"The provider then refuses a text with blanks or quotes around it or with several lines, and a blank text matches nothing.",
			},
			"accept_risks": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The risks that you accept for this erasure. By default each of them stops it. " +
					"`masking` and `row_level_security` allow the erasure although that protection applies to the table, or cannot be ruled out. " +
					"Either can hide a matching row. " +
					"A database also has `delete_triggers`, `publications`, `materialized_views` and `large_objects`, as in `retention_database_archive`. " +
					"In MySQL, `similar_rows` lets the erasure be complete although rows are left that differ from a value only in letter case, " +
					"accents or trailing spaces.",
			},
			"reference":    referenceAttribute("each deletion, and with the completion"),
			"hold_changes": holdChangesAttribute(),
			"id": schema.StringAttribute{
				Computed: true,
				MarkdownDescription: "The id is made of the table's id and a random name, which is also the name of the erasure's record. " +
					"It is not known until the first apply. An erasure cannot be imported.",
			},
			"complete": schema.BoolAttribute{
				Computed: true,
				MarkdownDescription: "Whether every matching row is gone. " +
					"It is `false` while the erasure waits for a retrieval from Glacier, for a hold, or for a row that refers to a matching row. " +
					"It is also `false` while a restored table, or one of a view's `extra_tables`, has a matching row. " +
					"In MySQL, it is `false` while rows are left that nearly match, unless `accept_risks` has `similar_rows`.",
			},
			"completed_at":  schema.StringAttribute{Computed: true, MarkdownDescription: "The time at which the erasure became complete, in RFC 3339, or null."},
			"hot_rows":      schema.Int64Attribute{Computed: true, MarkdownDescription: "The number of rows that were erased from the hot table."},
			"archived_rows": schema.Int64Attribute{Computed: true, MarkdownDescription: "The number of rows that were erased from the archive, not counting copies of hot rows."},
		}),
	}
}

func (erasureKind) Parse(p *parser, m *erasureModel) (resourceID, erasureSpec) {
	if !checkNamesOneTable(p, m.ExternalTable, m.DatabaseArchive, m.Table) {
		return warehouseID{}, erasureSpec{}
	}
	if m.DatabaseArchive.IsNull() {
		return m.parseInWarehouse(p)
	}
	return m.parseInDatabase(p)
}

func (m *erasureModel) parseInWarehouse(p *parser) (resourceID, erasureSpec) {
	table := parseTableReference(p, m.ExternalTable)
	x := redshift.Erasure{Table: table.name, Match: parseMatch(p, m.Match, redshiftsql.ParseIdentifier), ExactValues: p.flag(m.ExactValues)}
	checkMatchSize(p, x.Match)
	id := newErasureID(p, table.idOf(types.StringValue(x.Table.String()+"/erasure")), x.Match, x.ExactValues)
	x.Retrieval = m.retrieval(p)
	x.Reference = m.trailReference(p, path.Root)
	x.AcceptRisks = parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(redshiftsql.Protections...))
	return id, erasureSpec{inWarehouse: x}
}

func (m *erasureModel) parseInDatabase(p *parser) (resourceID, erasureSpec) {
	folder := parseArchiveReference(p, m.DatabaseArchive)
	x := rds.Erasure{Table: parse(p, path.Root("table"), m.Table, rds.ParseRelation), Match: parseMatch(p, m.Match, rds.ParseIdentifier), ExactValues: p.flag(m.ExactValues)}
	id := newErasureID(p, idInFolder(folder, x.Table.String()+"/erasure"), x.Match, x.ExactValues)
	x.Retrieval = m.retrieval(p)
	x.Reference = m.trailReference(p, path.Root)
	x.AcceptRisks = parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(rds.ErasureRisks...))
	return id, erasureSpec{inDatabase: x, folder: folder}
}

// erasureID tells erasures apart within one process. It prints without its match, and is not the id in state.
type erasureID struct {
	resourceID
	match string
}

// newErasureID must come before the other arguments are read, since the id depends only on the table and the match.
func newErasureID(p *parser, table resourceID, match map[sqlname.Identifier][]string, exactValues bool) erasureID {
	if p.unknown {
		return erasureID{resourceID: warehouseID{}}
	}
	return erasureID{resourceID: table, match: fmt.Sprintf("%q %t", match, exactValues)}
}

func (id erasureID) locate(data *providerData) (site, resourceID, error) {
	s, inFull, err := id.resourceID.locate(data)
	if err != nil {
		return nil, nil, err
	}
	id.resourceID = inFull
	return s, id, nil
}

func (erasureKind) WithID(spec erasureSpec, id types.String) erasureSpec {
	return spec.withID(id.ValueString()[strings.LastIndex(id.ValueString(), "/")+1:])
}

func (s erasureSpec) withID(id string) erasureSpec {
	s.inWarehouse.ID = id
	s.inDatabase.ID = id
	return s
}

// identified gives the spec the ID that is in state or, for a new resource, the one that the engine chooses.
func (k erasureKind) identified(ctx context.Context, engine erasureEngine, spec erasureSpec, m *erasureModel) (erasureSpec, error) {
	if !m.ID.IsUnknown() {
		return k.WithID(spec, m.ID), nil
	}
	id, err := engine.identifyErasure(ctx, spec)
	return spec.withID(id), err
}

func parseMatch(p *parser, value types.Map, parseColumn func(string) (sqlname.Identifier, error)) map[sqlname.Identifier][]string {
	if !p.has(value) {
		return nil
	}
	at := path.Root("match")
	match := map[sqlname.Identifier][]string{}
	for key, element := range value.Elements() {
		column := parse(p, at, types.StringValue(key), parseColumn)
		values := element.(types.List)
		if _, twice := match[column]; twice {
			p.refuse(at, "column %s is named twice: put all its values in one list", column)
		}
		if !values.IsUnknown() && len(values.Elements()) == 0 {
			p.refuse(at, "column %s has no values: list at least one", column)
		}
		match[column] = parseSet(p, at, values, func(text string) (string, error) { return text, nil })
	}
	if len(match) == 0 {
		p.refuse(at, `no column is named: write match = { account_id = ["7781"] }`)
	}
	return match
}

// checkMatchSize is for Redshift, where the values are part of each statement.
func checkMatchSize(p *parser, match map[sqlname.Identifier][]string) {
	size := 0
	for _, text := range slices.Concat(slices.Collect(maps.Values(match))...) {
		size += len(redshiftsql.Literal(text)) + len(", ")
		if decomposed := norm.NFD.String(text); decomposed != text {
			size += len(redshiftsql.Literal(decomposed)) + len(", ")
		}
	}
	if size > maxMatchBytes {
		p.refuse(path.Root("match"), "the values take %d bytes of SQL, and the limit is %d: split them between several erasures", size, maxMatchBytes)
	}
}

func (erasureKind) Load(context.Context, site, string, setter) error {
	return errors.New("an erasure cannot be imported, because its record does not hold its values: apply its configuration, which erases whatever matches then")
}

func (k erasureKind) Observe(ctx context.Context, s site, spec erasureSpec, m *erasureModel) error {
	record, err := s.(erasureEngine).erasureRecord(ctx, k.WithID(spec, m.ID))
	m.erasureOutcome = erasureOutcome{
		Complete:     types.BoolValue(record.IsComplete()),
		HotRows:      types.Int64Value(record.HotRows),
		ArchivedRows: types.Int64Value(record.ArchivedRows),
	}
	if record.IsComplete() {
		m.CompletedAt = types.StringValue(record.CompletedAt.Format(time.RFC3339))
	}
	return err
}

func (erasureKind) Expect(m, same *erasureModel) {
	if same != nil {
		m.erasureOutcome = same.erasureOutcome
		return
	}
	m.erasureOutcome = erasureOutcome{
		Complete:     types.BoolUnknown(),
		CompletedAt:  types.StringUnknown(),
		HotRows:      types.Int64Unknown(),
		ArchivedRows: types.Int64Unknown(),
	}
}

func (k erasureKind) Inspect(ctx context.Context, s site, spec erasureSpec, m *erasureModel) (report.Report, error) {
	engine := s.(erasureEngine)
	spec, err := k.identified(ctx, engine, spec, m)
	if err != nil {
		return report.Report{}, err
	}
	return engine.inspectErasure(ctx, spec)
}

func (k erasureKind) Apply(ctx context.Context, s site, spec erasureSpec, m *erasureModel) error {
	engine := s.(erasureEngine)
	spec, err := k.identified(ctx, engine, spec, m)
	if err != nil {
		return err
	}
	m.ID = types.StringValue(engine.erasureID(spec))
	return engine.applyErasure(ctx, spec)
}

func (erasureKind) Drop(ctx context.Context, s site, spec erasureSpec) error {
	return s.(erasureEngine).dropErasure(ctx, spec)
}
