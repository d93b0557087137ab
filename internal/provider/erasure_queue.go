package provider

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

const (
	defaultMaxSubjects    = 1000
	defaultCompleteWithin = "30 days"
	defaultRetrieveEvery  = "7 days"
)

// queueKind is an erasure queue of a warehouse or of a database.
type queueKind struct{}

var (
	_ pinned[queueModel, queueSpec, site] = queueKind{}
	_ destructive[queueModel]             = queueKind{}
)

type queueModel struct {
	common
	referenced
	retrievalModel
	DatabaseArchive types.String `tfsdk:"database_archive"`
	Requests        types.String `tfsdk:"requests"`
	SubjectColumn   types.String `tfsdk:"subject_column"`
	Tables          types.Map    `tfsdk:"tables"`
	PreviousColumns types.Map    `tfsdk:"previous_columns"`
	MaxSubjects     types.Int64  `tfsdk:"max_subjects"`
	CompleteWithin  types.String `tfsdk:"complete_within"`
	RetrieveEvery   types.String `tfsdk:"retrieve_every"`
	Suspended       types.Bool   `tfsdk:"suspended"`
	AcceptRisks     types.Set    `tfsdk:"accept_risks"`
	ProgressTable   types.String `tfsdk:"progress_table"`
	LastBatch       types.Int64  `tfsdk:"last_batch"`
	NewSubjects     types.Int64  `tfsdk:"new_subjects"`
	HoldChanges     types.List   `tfsdk:"hold_changes"`
}

// queueSpec has the risks of only one engine, and a folder only for a database.
type queueSpec struct {
	queue.Rule
	warehouseRisks []redshiftsql.Risk
	databaseRisks  []rds.Risk
	folder         bucket.Location
}

func (s queueSpec) inWarehouse() redshift.Queue {
	return redshift.Queue{Rule: s.Rule, AcceptRisks: s.warehouseRisks}
}

func (s queueSpec) inDatabase() rds.Queue {
	return rds.Queue{Rule: s.Rule, AcceptRisks: s.databaseRisks}
}

func (queueKind) TypeName() string { return "erasure_queue" }

var columnsType = types.ListType{ElemType: types.StringType}

func (queueKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Erases people on request. Your application writes each request as a row of a request table, with a subject such as a user id. " +
			"Each apply and each `run` takes the new requests, and deletes the subjects' rows from the listed tables and from their archives. " +
			"No subject appears in a plan, in the state or in a log. Destroying the resource stops the erasing, and empties `progress_table`. " +
			"See [The erasure queue](../guides/erasure-queue.md).\n\n" +
			"!> Erased rows are gone for good, and no copy is kept. Whoever can write to the request table can have a subject erased.",
		Attributes: withRetrievalSettings(map[string]schema.Attribute{
			"id": schema.StringAttribute{
				Computed: true,
				MarkdownDescription: "The id is made of the warehouse or the archive's folder, the request table, `/queue/` and `subject_column`, as in " +
					"`core/privacy.requests/queue/user_id`. It is known at plan, and is also the import id.",
			},
			"warehouse": warehouseAttribute(),
			"database_archive": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "For the tables of a database, the `id` of its `retention_database_archive`, which need not archive them. " +
					"Leave it out for Redshift.",
			},
			"requests": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The request table, as `schema.name`. The queue only reads it. Deleting a row withdraws that request.",
			},
			"subject_column": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The column of the request table that has the subjects, as text, integers or UUIDs. A NULL or blank value matches nothing.",
			},
			"tables": schema.MapAttribute{
				Required: true, ElementType: types.StringType,
				MarkdownDescription: "The tables to erase from, each with its column of subjects, such as `{ \"shop.orders\" = \"customer_id\" }`. " +
					"A key is a `schema.name` or a `table_pattern`. A table needs no archive and no time column.",
			},
			"previous_columns": schema.MapAttribute{
				Optional: true, ElementType: columnsType,
				MarkdownDescription: "The names that a table's column of subjects had in older archived files, by table, in the order in which to try them. " +
					"An empty list says that the column never had another name. " +
					"This is only for a database, because in Redshift the queue follows `renamed_columns`.",
			},
			"max_subjects": schema.Int64Attribute{
				Optional: true, Computed: true, Default: int64default.StaticInt64(defaultMaxSubjects),
				MarkdownDescription: "The largest number of new subjects that one apply or `run` may take, at least 1. " +
					"If more are waiting, it fails before it deletes anything. Defaults to 1,000.",
			},
			"complete_within": stringWithDefault(defaultCompleteWithin, "How long a request may stay open before the `status` command reports the queue as overdue, at least `1 day`."),
			"retrieve_every": stringWithDefault(defaultRetrieveEvery, "The shortest time between two retrievals from Glacier, at least `1 day`. "+
				"One retrieval gets the frozen files of all the tables, for all the subjects that are waiting."),
			"suspended": suspendedAttribute("no row is erased, and the requests wait"),
			"accept_risks": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The risks that you accept for this queue. By default each of them stops it, with an error that names the choice to add. " +
					"The choices are `row_level_security` and `masking`, in Redshift also `foreign_keys`, and in a database also `delete_triggers` and `large_objects`. " +
					"A publication or a materialized view does not stop a queue.",
			},
			"progress_table": schema.StringAttribute{
				Computed: true,
				MarkdownDescription: "The name of the table in which the queue records each `subject`, with its `batch`, `received_at` and `completed_at`. " +
					"The first apply that is not suspended creates the table, and grants it to no one. In MySQL it is in the database of the request table.",
			},
			"last_batch": schema.Int64Attribute{
				Computed:            true,
				MarkdownDescription: "The number of the last batch of requests that the plan saw. The apply leaves alone any batch that a `run` has taken since.",
			},
			"new_subjects": schema.Int64Attribute{
				Computed: true,
				MarkdownDescription: "The number of new subjects that the plan counted. " +
					"If more have arrived by the time of the apply, they all wait for the next apply or `run`.",
			},
			"reference":    referenceAttribute("each deletion"),
			"hold_changes": holdChangesAttribute(),
		}),
	}
}

func (queueKind) Parse(p *parser, m *queueModel) (resourceID, queueSpec) {
	spec := queueSpec{Rule: queue.Rule{
		Requests:       parse(p, path.Root("requests"), m.Requests, namesOf(m.DatabaseArchive).table),
		SubjectColumn:  parse(p, path.Root("subject_column"), m.SubjectColumn, namesOf(m.DatabaseArchive).column),
		Tables:         m.listed(p),
		MaxSubjects:    p.number(path.Root("max_subjects"), m.MaxSubjects, 1, math.MaxInt64),
		CompleteWithin: parse(p, path.Root("complete_within"), m.CompleteWithin, parsePositiveAge),
		RetrieveEvery:  parse(p, path.Root("retrieve_every"), m.RetrieveEvery, parsePositiveAge),
		Retrieval:      m.retrieval(p),
		Reference:      m.trailReference(p, path.Root),
		Suspended:      p.flag(m.Suspended),
	}}
	if err := spec.CheckTables(); err != nil {
		p.refuse(path.Root("tables"), "%s", err)
	}
	m.addPreviousColumns(p, spec.Tables)
	name := types.StringNull()
	if spec.Requests.Name != "" && spec.SubjectColumn != "" {
		name = types.StringValue(spec.ID())
	}
	if m.DatabaseArchive.IsNull() {
		spec.warehouseRisks = parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(redshiftsql.RowLevelSecurity, redshiftsql.Masking, redshiftsql.ForeignKeys))
		return idInWarehouse(p, m.Warehouse, name), spec
	}
	checkNamesOneSite(p, m.Warehouse, m.DatabaseArchive)
	spec.folder = parseArchiveReference(p, m.DatabaseArchive)
	spec.databaseRisks = parseSet(p, path.Root("accept_risks"), m.AcceptRisks, oneOf(rds.DeleteTriggers, rds.RowLevelSecurity, rds.Masking, rds.LargeObjects))
	if name.IsNull() {
		return folderID(""), spec
	}
	return idInFolder(spec.folder, spec.ID()), spec
}

// listed leaves out a table whose name cannot be read.
func (m *queueModel) listed(p *parser) (all []queue.Listed) {
	if !p.has(m.Tables) {
		return nil
	}
	if len(m.Tables.Elements()) == 0 {
		p.refuse(path.Root("tables"), "with no table every request would be complete at once: list at least one")
	}
	for key, value := range m.Tables.Elements() {
		at := path.Root("tables").AtMapKey(key)
		if value.IsNull() {
			p.refuse(at, "%s has no column: name the one that has the subjects", key)
		}
		listed := queue.Listed{Table: parse(p, at, types.StringValue(key), namesOf(m.DatabaseArchive).table), Column: parse(p, at, value.(types.String), namesOf(m.DatabaseArchive).column)}
		if listed.Table.Name != "" {
			all = append(all, listed)
		}
	}
	slices.SortFunc(all, func(a, b queue.Listed) int { return cmp.Compare(a.Table.String(), b.Table.String()) })
	return all
}

func (m *queueModel) addPreviousColumns(p *parser, tables []queue.Listed) {
	if !p.has(m.PreviousColumns) || m.Tables.IsUnknown() {
		return
	}
	if m.DatabaseArchive.IsNull() {
		p.refuse(path.Root("previous_columns"), "this is only for a database: in Redshift, set renamed_columns in the retention_external_table")
		return
	}
	for key, names := range m.PreviousColumns.Elements() {
		at := path.Root("previous_columns").AtMapKey(key)
		table := parse(p, at, types.StringValue(key), rds.ParseRelation)
		i := slices.IndexFunc(tables, func(l queue.Listed) bool { return l.Table == table })
		if i < 0 {
			p.refuse(at, "%s is not among the tables: list it there, or take it out here", key)
			continue
		}
		if p.has(names) {
			tables[i].Previous = append([]sqlname.Identifier{}, parseEach(p, at, names.(types.List), rds.ParseIdentifier)...)
		}
	}
}

func (queueKind) Load(ctx context.Context, s site, name string, set setter) error {
	spec, err := findQueue(ctx, s, name)
	if err != nil {
		return err
	}
	tables := map[string]string{}
	previous := map[string][]string{}
	for _, listed := range spec.Tables {
		tables[listed.Table.String()] = listed.Column.String()
		if listed.Previous != nil {
			previous[listed.Table.String()] = lists.Map(listed.Previous, sqlname.Identifier.String)
		}
	}
	set("database_archive", stringOrNull(spec.folder))
	set("requests", spec.Requests.String())
	set("subject_column", spec.SubjectColumn.String())
	set("tables", tables)
	if len(previous) > 0 {
		set("previous_columns", previous)
	}
	set("max_subjects", spec.MaxSubjects)
	set("complete_within", spec.CompleteWithin.String())
	set("retrieve_every", spec.RetrieveEvery.String())
	set("suspended", spec.Suspended)
	set("reference", stringOrNull(spec.Reference))
	set("retrieval_tier", string(spec.Retrieval.Tier))
	set("retrieval_days", int64(spec.Retrieval.Days))
	set("accept_risks", setOrNull(spec.warehouseRisks))
	if len(spec.databaseRisks) > 0 {
		set("accept_risks", setOrNull(spec.databaseRisks))
	}
	return nil
}

func findQueue(ctx context.Context, s site, name string) (queueSpec, error) {
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		rule, err := queue.ParseID(name, redshiftsql.ParseRelation, redshiftsql.ParseIdentifier)
		if err != nil {
			return queueSpec{}, err
		}
		x, err := store.Declared(ctx, w.store, redshift.Queue{Rule: rule})
		return queueSpec{Rule: x.Rule, warehouseRisks: x.AcceptRisks}, err
	}
	folder, rule, err := rds.ParseQueueID(name)
	if err != nil {
		return queueSpec{}, err
	}
	x, err := s.(*databaseSite).engine.FindQueue(ctx, folder, rule)
	return queueSpec{Rule: x.Rule, databaseRisks: x.AcceptRisks, folder: folder}, err
}

// Pin is for a suspended queue too, so that the plan which resumes it has a bound.
func (queueKind) Pin(ctx context.Context, s site, spec queueSpec, m *queueModel) error {
	bound, err := readQueueBound(ctx, s, spec)
	m.ProgressTable = types.StringValue(queueTablesOf(ctx, s, spec).Progress.String())
	m.LastBatch = types.Int64Value(int64(bound.LastBatch))
	m.NewSubjects = types.Int64Value(bound.NewSubjects)
	// Inspect reports what is wrong with the request table.
	if _, isProblem := errors.AsType[report.Problem](err); isProblem {
		return nil
	}
	return report.IgnoreInputError(err)
}

func queueTablesOf(ctx context.Context, s site, spec queueSpec) queue.OwnTables {
	databases, isDatabase := s.(*databaseSite)
	if !isDatabase {
		return spec.OwnTables()
	}
	client, _ := databases.archive(ctx, spec.folder) // readQueueBound has the same error.
	return client.QueueTables(spec.Rule)
}

func readQueueBound(ctx context.Context, s site, spec queueSpec) (queue.Bound, error) {
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		return w.planning().engine.QueueBound(ctx, spec.inWarehouse())
	}
	databases := s.(*databaseSite)
	client, err := databases.archive(ctx, spec.folder)
	if err != nil {
		return queue.Bound{}, err
	}
	return databases.engine.QueueBound(ctx, client, spec.inDatabase())
}

// PlanPin counts the requests of a new queue. If their number changes before the apply, Terraform's second plan differs, and it stops.
func (k queueKind) PlanPin(ctx context.Context, b *bound[queueModel, queueSpec, site], prior *queueModel) error {
	m := &b.model
	if prior != nil && prior.ID.Equal(m.ID) {
		m.ProgressTable = prior.ProgressTable
		m.LastBatch = prior.LastBatch
		m.NewSubjects = prior.NewSubjects
		return nil
	}
	if b.isOnline() {
		if err := k.Pin(ctx, b.site, b.spec, m); !errors.Is(err, errUnknown) {
			return err
		}
	}
	m.ProgressTable = types.StringUnknown()
	m.LastBatch = types.Int64Unknown()
	m.NewSubjects = types.Int64Unknown()
	return nil
}

func (queueKind) Targets(p *parser, m *queueModel) []resourceID {
	if !m.DatabaseArchive.IsNull() {
		return []resourceID{idOfArchive(p, m.DatabaseArchive)}
	}
	id := idInWarehouse(p, m.Warehouse, types.StringNull())
	if m.Tables.IsUnknown() {
		return []resourceID{id}
	}
	return lists.Map(m.listed(p), func(l queue.Listed) resourceID { return idOfHotTable(id.warehouse, l.Table) })
}

func (queueKind) HoldChanges(m *queueModel) *types.List { return &m.HoldChanges }

func (queueKind) Inspect(ctx context.Context, s site, spec queueSpec, _ *queueModel) (report.Report, error) {
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		return w.engine.InspectQueue(ctx, spec.inWarehouse(), w.engine.Now(), w.plannedTables()...)
	}
	databases := s.(*databaseSite)
	client, err := databases.archive(ctx, spec.folder)
	if err != nil {
		return report.Report{}, err
	}
	return databases.engine.InspectQueue(ctx, client, spec.inDatabase(), databases.engine.Now())
}

func (queueKind) Apply(ctx context.Context, s site, spec queueSpec, m *queueModel) error {
	planned := queue.Bound{LastBatch: queue.Batch(m.LastBatch.ValueInt64()), NewSubjects: m.NewSubjects.ValueInt64()}
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		return w.engine.ApplyQueue(ctx, spec.inWarehouse(), planned)
	}
	databases := s.(*databaseSite)
	client, err := databases.archive(ctx, spec.folder)
	if err != nil {
		return err
	}
	return databases.engine.ApplyQueue(ctx, client, spec.inDatabase(), planned)
}

func (queueKind) Drop(ctx context.Context, s site, spec queueSpec) error {
	if w, isWarehouse := s.(*warehouseSite); isWarehouse {
		return w.engine.DropQueue(ctx, spec.inWarehouse())
	}
	return s.(*databaseSite).engine.DropQueue(ctx, spec.folder, spec.Rule)
}
