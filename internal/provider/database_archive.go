package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
)

const maxChunkRows = 1_000_000

type databaseArchiveKind struct{}

var (
	_ parent[rds.Archive, *databaseSite]                          = databaseArchiveKind{}
	_ scheduled[databaseArchiveModel, rds.Archive, *databaseSite] = databaseArchiveKind{}
)

type databaseArchiveModel struct {
	common
	Client         types.String `tfsdk:"client"`
	Location       types.String `tfsdk:"location"`
	KMSKeyID       types.String `tfsdk:"kms_key_id"`
	GlueDatabase   types.String `tfsdk:"glue_database"`
	ChunkRows      types.Int64  `tfsdk:"chunk_rows"`
	LockTimeout    types.String `tfsdk:"lock_timeout"`
	Pause          types.String `tfsdk:"pause"`
	MaxReplicaLag  types.String `tfsdk:"max_replica_lag"`
	Database       types.Object `tfsdk:"database"`
	Tables         types.List   `tfsdk:"table"`
	ArchivedBefore types.Map    `tfsdk:"archived_before"`
}

func (databaseArchiveKind) TypeName() string { return "database_archive" }

func (databaseArchiveKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Archives the old rows of a PostgreSQL or MySQL database, on RDS or Aurora, to Parquet files in S3. " +
			"Each apply copies the days that are due, reads the files back, and deletes only the rows that equal their copy. " +
			"The resource needs no `warehouse` block in the provider. Destroying it stops the archiving and removes the Glue tables, and changes no data.\n\n" +
			"!> A table whose `purge` is `delete` or `drop_partition` loses its archived rows, so the files become the only copy. " +
			"The values of its `exclude_columns` are lost for good.",
		Attributes: withoutWarehouse("The id is the archive's folder, `<location><client>/`.", map[string]schema.Attribute{
			"client": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "Your name for the database, or for the customer whose data it has. It is also the name of the archive's folder under `location`. " +
					"Use letters, digits, `.`, `-` and `_`.",
			},
			"location": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "An S3 folder, such as `s3://acme-archive/rds/`, which several clients can share. " +
					"Files go under `<location><client>/<schema.table>/<day>/`.",
			},
			"kms_key_id": kmsKeyAttribute(),
			"glue_database": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The name of a Glue database, which is created if it does not exist. " +
					"Each table is registered there as `<client>_<schema>_<table>`, so that Athena and Spectrum can query its archive. " +
					"By default nothing is registered in Glue.",
			},
			"chunk_rows": schema.Int64Attribute{
				Optional: true, Computed: true, Default: int64default.StaticInt64(rds.DefaultChunkRows),
				MarkdownDescription: "The largest number of rows in one file, and so in one transaction, from 1 to 1,000,000. " +
					"A table with wide rows gets fewer, so that a file has about 10 MiB. Defaults to 100,000.",
			},
			"lock_timeout": stringWithDefault(rds.DefaultLockTimeout.String(), "How long a transaction waits for a lock before it gives up, from `1ms` to `1h`."),
			"pause": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "How long to wait after each delete, such as `500ms`, up to `1h`. By default there is no pause.",
			},
			"max_replica_lag": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "How far a read replica may be behind, from `1ms` to `1h`. " +
					"Each delete of a purge, a TTL or an erasure waits while a replica is further behind, or while its lag is unknown. " +
					"After five minutes of waiting, the remaining work is left to the next apply or `run`. By default no delete waits for a replica.",
			},
			"archived_before": schema.MapAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The cutoff of each table that is not suspended, as a date in the table's `time_zone`. " +
					"The plan shows it, and the apply touches no row from that day on." + cutoffFollowsApply,
			},
		}),
		Blocks: map[string]schema.Block{"database": databaseBlock(), "table": databaseTableBlock()},
	}
}

func (databaseArchiveKind) Parse(p *parser, m *databaseArchiveModel) (resourceID, rds.Archive) {
	spec := rds.Archive{
		Client:       parse(p, path.Root("client"), m.Client, rds.ParseClient),
		Location:     parseLocation(p, m.Location),
		Database:     parseDatabase(p, m.Database),
		KMSKey:       p.text(m.KMSKeyID),
		GlueDatabase: strings.ToLower(p.text(m.GlueDatabase)),
		ChunkRows:    p.number(path.Root("chunk_rows"), m.ChunkRows, 1, maxChunkRows),
		LockTimeout:  parse(p, path.Root("lock_timeout"), m.LockTimeout, waitOfAtLeast(time.Millisecond)),
		Pause:        parse(p, path.Root("pause"), m.Pause, waitOfAtLeast(0)),
	}
	spec.MaxReplicaLag = parse(p, path.Root("max_replica_lag"), m.MaxReplicaLag, waitOfAtLeast(time.Millisecond))
	spec.Tables, spec.Dimensions = parseDatabaseTables(p, m.Tables)
	if spec.Client == "" || spec.Location.Bucket == "" {
		return folderID(""), spec
	}
	return idInFolder(spec.Folder(), ""), spec
}

func waitOfAtLeast(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		wait, err := period.ParseWait(text)
		if err != nil || wait < least || wait > time.Hour {
			return 0, fmt.Errorf(`%q is not a time from %s to an hour: write it with its unit, such as "500ms" or "5s"`, text, least)
		}
		return wait, nil
	}
}

func (databaseArchiveKind) Share(s *databaseSite, name string, spec *rds.Archive) error {
	folder, err := rds.ParseFolder(name)
	if err != nil {
		return err
	}
	s.planArchive(folder, spec)
	return nil
}

func (databaseArchiveKind) Load(ctx context.Context, s *databaseSite, name string, set setter) error {
	folder, err := rds.ParseFolder(name)
	if err != nil {
		return err
	}
	declared, err := s.engine.FindArchive(ctx, folder)
	if err != nil {
		return err
	}
	declared, err = s.engine.WithRecordedHolds(ctx, declared)
	if err != nil {
		return err
	}
	set("client", declared.Client)
	set("location", stringOrNull(declared.Location))
	set("database", databaseModelOf(declared.Database))
	set("kms_key_id", stringOrNull(declared.KMSKey))
	set("glue_database", stringOrNull(declared.GlueDatabase))
	set("chunk_rows", declared.ChunkRows)
	set("lock_timeout", stringOrNull(declared.LockTimeout))
	set("pause", stringOrNull(declared.Pause))
	set("max_replica_lag", stringOrNull(declared.MaxReplicaLag))
	set("table", blocksOf(ctx, declared))
	return nil
}

func (databaseArchiveKind) Schedule(_ context.Context, _ *databaseSite, spec rds.Archive, now time.Time, m *databaseArchiveModel) error {
	days := map[string]attr.Value{}
	for table, cutoff := range spec.CutoffsAt(now) {
		days[table.String()] = dayOf(cutoff)
	}
	m.ArchivedBefore = types.MapValueMust(types.StringType, days)
	return nil
}

func (databaseArchiveKind) Unschedule(m *databaseArchiveModel) {
	m.ArchivedBefore = types.MapUnknown(types.StringType)
}

// cutoffs reads back what Schedule wrote.
func (m *databaseArchiveModel) cutoffs(spec rds.Archive) (rds.Cutoffs, error) {
	days := m.ArchivedBefore.Elements()
	cutoffs := rds.Cutoffs{}
	for _, table := range spec.Tables {
		day, planned := days[table.Name.String()].(types.String)
		if !planned {
			continue
		}
		cutoff, err := plannedDay(day)
		if err != nil {
			return nil, err
		}
		cutoffs[table.Name] = cutoff
	}
	return cutoffs, nil
}

func (databaseArchiveKind) Inspect(ctx context.Context, s *databaseSite, spec rds.Archive, m *databaseArchiveModel) (report.Report, error) {
	cutoffs, err := m.cutoffs(spec)
	if err != nil {
		return report.Report{}, err
	}
	return s.engine.InspectArchive(ctx, spec, cutoffs)
}

func (databaseArchiveKind) Apply(ctx context.Context, s *databaseSite, spec rds.Archive, m *databaseArchiveModel) error {
	cutoffs, err := m.cutoffs(spec)
	if err != nil {
		return err
	}
	return s.engine.ApplyArchive(ctx, spec, cutoffs)
}

func (databaseArchiveKind) Drop(ctx context.Context, s *databaseSite, spec rds.Archive) error {
	return s.engine.DropArchive(ctx, spec)
}
