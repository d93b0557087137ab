package warehouse_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/lists"
	shipped "terraform-provider-retention/internal/redshift/probe"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

type probeCase struct {
	name, assumption string
	run              func(*probe)
}

// probes are what the provider takes for granted and AWS's documents do not promise.
// Those on which rows depend are in package probe, since the doctor command runs them too.
var probes = []probeCase{
	{"FileNames", "UNLOAD writes key=value folders of numbered Parquet files, and one manifest with each file's size and rows.", (*probe).fileNames},
	{"NoRows", "An UNLOAD of no rows succeeds, and leaves no file but perhaps a manifest.", (*probe).noRows},
	{"OddNames", "Reserved, spaced, quoted and non-ASCII column names survive UNLOAD, Glue and Spectrum.", (*probe).oddNames},
	{"OversizeValues", "A SUPER or VARBYTE value too large for the archive can be counted without an error.", (*probe).oversizeValues},
	{"ThousandColumns", "Redshift compiles the UNLOAD, the fingerprint and the view of 1,000 columns.", (*probe).thousandColumns},
	{"TimeColumns", "Redshift places each kind of time value in the same period as the provider does.", (*probe).timeColumns},
	{"Restore", "COPY into a temporary table, and an INSERT from it in the same batch, give back each type's values.", (*probe).restore},
	{"Versions", "Spectrum's rows can be joined, ranked and compared with hot ones, also in a view and a DELETE, and the catalog spells a primary key.", (*probe).versions},
	{"Conditions", "A subquery works inside CASE, and what a rebuild keeps under a condition is what a DELETE leaves.", (*probe).conditions},
	{"Families", "UNLOAD and DELETE take the subqueries that find a parent, LOCK takes several tables, and the catalog spells a foreign key.", (*probe).families},
	{"Filters", "A condition with a subquery picks the same rows through Spectrum as in a staging table, and FNV_HASH takes the subquery's values.", (*probe).filters},
	{"Subjects", "The subjects of a request table pick the same rows in a table and through Spectrum, and a blank one picks none.", (*probe).subjects},
	{"Identity", "The catalog marks an IDENTITY column, and COPY from Parquet with EXPLICIT_IDS keeps its values.", (*probe).identity},

	{"ErasedFile", "A file can be deleted by the version ids that S3 lists, and a conditional write over it is then refused.", (*probe).erasedFile},
	{"LifecycleRules", "S3 takes a tagged rule of day 0, gives it back as it was written, and shows a confirmed change to another process.", (*probe).lifecycleRules},

	{"LockWriters", "A DELETE of no rows keeps a table's writers out until its transaction ends, and not its readers.", (*probe).lockWriters},
	{"LockTimeout", "SET LOCAL statement_timeout in a batch ends a wait for LOCK, the Data API names that statement, and DEFAULT undoes the setting.", (*probe).lockTimeout},

	{"ReplaceView", "Replacing a late-binding view may change its columns, keeps its grants, and changes its text in the catalog.", (*probe).replaceView},
	{"CheckView", "A late-binding view can be read in the transaction that makes it, and a failure restores the old one.", (*probe).checkView},
	{"LostLedger", "A row of constants can stand in for a ledger's head under LISTAGG, and an INSERT can count its own table.", (*probe).lostLedger},
	{"RenamedLedger", "One transaction can update a table, drop another and give the first its name.", (*probe).renamedLedger},
	{"ColumnTypes", "The catalog lists a table's live columns in order, with types spelt as the provider reads them.", (*probe).columnTypes},
	{"Namespace", "current_namespace names the warehouse, the same in every session.", (*probe).namespace},
	{"ExternalSchema", "An external schema shows its Glue database, role, owner and grants, and can be remade in one transaction.", (*probe).externalSchema},
	{"DefaultPrivileges", "A REVOKE beside a CREATE takes back default privileges, and pg_default_acl shows an ordinary user those that it gives a role.", (*probe).defaultPrivileges},
	{"ScopedPermissions", "The system views show scoped permissions, of a schema and of the current database.", (*probe).scopedPermissions},
	{"DatashareRoles", "A holder of sys:monitor sees the role of a datashare among the grantees of a table in it.", (*probe).datashareRoles},
	{"MaterializedViews", "The text of a materialized view is in the catalog, and names the table that it reads.", (*probe).materializedViews},
	{"SystemViews", "The Data API describes the columns of each default system view, and a table of those types takes its rows.", (*probe).systemViews},
	{"ScannedTables", "SYS_QUERY_DETAIL names a scanned table as database.schema.name, as SVV_TABLE_INFO spells them.", (*probe).scannedTables},
	{"PrivateLabel", "The query log keeps a comment at the start of a statement in a batch.", (*probe).privateLabel},
	{"Swap", "A batch sees its own new table in the catalog and the privilege views, which list a TRUNCATE grant too.", (*probe).swap},
	{"RegrantAll", "GRANT takes each privilege that the privilege views list for GRANT ALL, and those are all that it gave.", (*probe).regrantAll},
	{"Obstacles", "The catalog shows a superuser a table's bound views, foreign keys, default identity and attached policies.", (*probe).obstacles},
	{"TruncateAndAppend", "A TRUNCATE that ends a batch commits a staging table made LIKE its table, and APPEND accepts that table.", (*probe).truncateAndAppend},
	{"LookUpTogether", "One catalog query about several relations gives what a query about each does.", (*probe).lookUpTogether},
	{"ReadTogether", "One batch can read the leader's catalog and the system views, and guard that some of those queries find nothing.", (*probe).readTogether},
}

// TestProbe uses only AWS's APIs, so that it runs unchanged on a real account. There it must run as a superuser.
func TestProbe(t *testing.T) {
	probes := append(lists.Map(shipped.All, shippedCase), probes...)
	verdicts := make([]string, len(probes))
	t.Cleanup(func() {
		subject := "the sandbox, which proves nothing about AWS"
		if sandboxtest.OnAWS() {
			subject = "this account"
		}
		t.Logf("Assumptions tried on %s:\n%s", subject, strings.Join(verdicts, ""))
	})
	for i, each := range probes {
		t.Run(each.name, func(t *testing.T) {
			if !sandboxtest.OnAWS() {
				t.Parallel()
			}
			t.Cleanup(func() { verdicts[i] = fmt.Sprintf("%-8s%s: %s\n", probeVerdict(t), each.name, each.assumption) })
			w := sandboxtest.New(t)
			p := &probe{World: w, t: t}
			p.client = p.clientAs(w.User)
			p.trial = shipped.NewTrial(t.Context(), p.scratch())
			each.run(p)
		})
	}
}

func probeVerdict(t *testing.T) string {
	switch {
	case t.Failed():
		return "FAILED"
	case t.Skipped():
		return "untried"
	}
	return "held"
}

// probe is an empty database, and the provider's own client for it.
type probe struct {
	*sandboxtest.World
	t      *testing.T
	client *warehouse.Client
	trial  *shipped.Trial
}

func (p *probe) scratch() shipped.Scratch {
	patience := time.Second
	if sandboxtest.OnAWS() {
		patience = 30 * time.Second
	}
	return shipped.Scratch{
		Warehouse: p.client, Glue: catalog.New(p.AWS), Bucket: bucket.New(p.AWS), Role: redshiftsql.Role(p.Role), Patience: patience,
		Schema: "public", ExternalSchema: "archive", GlueDatabase: p.GlueDatabase, Folder: bucket.Location{Bucket: p.Bucket, Prefix: p.Prefix},
	}
}

func (p *probe) checkTrial() { check.NoError(p.t, p.trial.Err()) }

func shippedCase(each shipped.Probe) probeCase {
	return probeCase{each.Name, each.Assumption, func(p *probe) {
		p.createExternalSchema()
		scratch := p.scratch()
		scratch.Prefix = sqlname.Identifier(p.Name + "_")
		outcome, removal := each.Run(p.t.Context(), scratch)
		check.NoError(p.t, removal)
		if sandboxtest.OnAWS() && shipped.IsUntried(outcome) {
			p.t.Skip(outcome)
		}
		check.NoError(p.t, outcome)
	}}
}

var (
	probeTable = sqlname.Relation{Schema: "public", Name: "hot"}
	probeView  = sqlname.Relation{Schema: "public", Name: "whole"}
)

func (p *probe) clientAs(user string) *warehouse.Client {
	return warehouse.New(p.AWS, warehouse.Target{ClusterIdentifier: p.Cluster, WorkgroupName: p.Workgroup, Database: p.Database, DBUser: user}, 1)
}

// want compares a query's values, row after row.
func (p *probe) want(query redshiftsql.Statement, values ...string) {
	p.t.Helper()
	if got := slices.Concat(p.Query(string(query))...); !slices.Equal(got, values) {
		p.t.Errorf("%.200s gave %q, want %q", query, got, values)
	}
}

func (p *probe) plainView(columns ...sqlname.Identifier) redshiftsql.Statement {
	return redshiftsql.CreatePlainView(probeView, []redshiftsql.ViewTable{{Name: probeTable, Columns: columns}})
}

func (p *probe) wantPublic(privilege redshiftsql.Privilege) {
	p.t.Helper()
	holders, err := p.client.Holders(p.t.Context(), privilege)
	check.NoError(p.t, err)
	if !slices.ContainsFunc(holders, redshiftsql.Grantee{Kind: redshiftsql.GranteePublic}.Is) {
		p.t.Errorf("the holders are %v, want PUBLIC among them", holders)
	}
}

func (p *probe) replaceView() {
	ctx := p.t.Context()
	p.Exec("CREATE TABLE hot (a INT, b DATE)", "INSERT INTO hot VALUES (1, '2024-01-15')", string(p.plainView("a")), "GRANT SELECT ON whole TO PUBLIC")
	before, err := p.client.FindRelation(ctx, probeView)
	check.NoError(p.t, err)
	check.NoError(p.t, p.client.Transact(ctx, p.plainView("b", "a")))
	after, err := p.client.FindRelation(ctx, probeView)
	check.NoError(p.t, err)

	p.want("SELECT * FROM whole", "2024-01-15", "1")
	p.wantPublic(redshiftsql.Select(probeView))
	if !after.IsView || !after.LateBinding || after.TextDigest == before.TextDigest {
		p.t.Errorf("the catalog showed %+v and then %+v", before, after)
	}
}

func (p *probe) checkView() {
	p.Exec("CREATE TABLE hot (a INT)", "INSERT INTO hot VALUES (1)")
	check.NoError(p.t, p.client.Transact(p.t.Context(), p.plainView("a"), redshiftsql.CheckView(probeView)))
	if p.client.Transact(p.t.Context(), p.plainView("absent"), redshiftsql.CheckView(probeView)) == nil {
		p.t.Error("a view of an absent column passed its check")
	}
	p.want("SELECT * FROM whole", "1")
}

func (p *probe) columnTypes() {
	definitions := "gone INT"
	for i, c := range shipped.Samples {
		definitions += fmt.Sprintf(", c%d %s", i, c.Type)
	}
	p.Exec("CREATE TABLE hot ("+definitions+")", "ALTER TABLE hot DROP COLUMN gone")
	table, err := p.client.FindTable(p.t.Context(), probeTable)
	check.NoError(p.t, err)
	if !table.IsTable || len(table.Columns) != len(shipped.Samples) {
		p.t.Fatalf("the catalog has %+v", table)
	}
	for i, column := range table.Columns {
		if got, err := redshiftsql.ParseType(column.Type); err != nil || got.String() != shipped.Samples[i].Type {
			p.t.Errorf("%s is spelt %q, and read as %s, %v", shipped.Samples[i].Type, column.Type, got, err)
		}
	}
}

func (p *probe) namespace() {
	first, errFirst := p.client.Identity(p.t.Context())
	second, errSecond := p.client.Identity(p.t.Context())
	check.NoError(p.t, cmp.Or(errFirst, errSecond))
	if namespace, database, _ := strings.Cut(first, "/"); first != second || namespace == "" || database != p.Database {
		p.t.Errorf("the warehouse is %q and then %q", first, second)
	}
}

func (p *probe) externalSchema() {
	ctx, create := p.t.Context(), p.createExternalSchema()
	check.NoError(p.t, p.client.Transact(ctx, redshiftsql.DropSchema("archive"), create))
	p.Exec("GRANT USAGE ON SCHEMA archive TO PUBLIC")

	schema, err := p.client.FindExternalSchema(ctx, "archive")
	check.NoError(p.t, err)
	owner, err := p.client.FindSchemaOwner(ctx, "archive")
	check.NoError(p.t, err)
	if want := (warehouse.ExternalSchema{GlueDatabase: p.GlueDatabase, Role: redshiftsql.Role(p.Role), Owner: owner}); schema != want {
		p.t.Errorf("got %+v, want %+v", schema, want)
	}
	p.wantPublic(redshiftsql.Usage("archive"))
}

func (p *probe) materializedViews() {
	p.Exec("CREATE TABLE hot (a INT)", "CREATE MATERIALIZED VIEW totals AS SELECT SUM(a) AS total FROM hot",
		"CREATE VIEW bound AS SELECT a FROM hot", "CREATE VIEW late AS SELECT a FROM public.bound WITH NO SCHEMA BINDING")
	found, err := p.client.FindDownstream(p.t.Context(), []sqlname.Relation{probeTable}, nil)
	if err != nil || fmt.Sprint(found.MaterializedViews, found.Views) != "[public.totals] [public.bound public.late]" {
		p.t.Errorf("downstream are %v, %v", found, err)
	}
}
