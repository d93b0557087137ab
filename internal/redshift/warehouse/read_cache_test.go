package warehouse_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func (p *probe) lookUpTogether() {
	p.Exec("CREATE TABLE hot (a INT, b DATE)", "CREATE TABLE other (c INT)", string(p.plainView("a")), "GRANT SELECT ON whole TO PUBLIC")
	lookups := []redshiftsql.Lookup{redshiftsql.ColumnsLookup, redshiftsql.RelationLookup, redshiftsql.Select(probeView).Holders, redshiftsql.DatasharesLookup}
	p.Exec("ALTER TABLE hot ROW LEVEL SECURITY ON", "CREATE MASKING POLICY blank WITH (a INT) USING (0)", "ATTACH MASKING POLICY blank ON hot (a) TO PUBLIC")
	for _, protection := range redshiftsql.Protections {
		lookups = append(lookups, protection.Lookup())
	}
	peers := []sqlname.Relation{{Schema: "public", Name: "other"}, {Schema: "public", Name: "o'absent"}, probeTable, probeView}
	planning := p.planning(peers...)
	for _, lookup := range lookups {
		for _, relation := range peers {
			alone, err := p.client.LookUp(p.t.Context(), lookup, relation)
			check.NoError(p.t, err)
			together, err := planning.LookUp(p.t.Context(), lookup, relation)
			check.NoError(p.t, err)
			if diff := cmp.Diff(alone, together); diff != "" {
				p.t.Errorf("%s (-alone +together):\n%s", lookup.Of(relation), diff)
			}
		}
	}

	ctx := p.t.Context()
	check.Equal(p.t, check.Must(p.client.Identity(ctx)), check.Must(planning.Identity(ctx)), "the identity in the overview")
	check.Equal(p.t, check.Must(p.client.FindTable(ctx, probeTable)), check.Must(planning.FindTable(ctx, probeTable)), "a table in the overview")
	check.Equal(p.t, check.Must(p.client.FindRelation(ctx, probeView)), check.Must(planning.FindRelation(ctx, probeView)), "a view in the overview")
}

func (p *probe) readTogether() {
	ctx := p.t.Context()
	p.Exec("CREATE TABLE hot (a INT, b DATE)")
	reads := warehouse.Reads{
		Empty:  []redshiftsql.Statement{redshiftsql.SelectDatabaseUsers, redshiftsql.RelationLookup.Of(probeView), redshiftsql.Shares(probeView).Select()},
		Others: []redshiftsql.Statement{redshiftsql.SelectSuperuser, redshiftsql.ColumnsLookup.Of(probeTable)},
	}
	for _, risk := range redshiftsql.Risks {
		reads.Empty = append(reads.Empty, risk.Lookup().Of(probeTable))
	}
	wantSameAsAlone := func() {
		checking := p.client.ForCheck()
		checking.Prefetch(ctx, reads)
		for _, query := range slices.Concat(reads.Empty, reads.Others) {
			check.Equal(p.t, check.Must(p.client.Query(ctx, query)), check.Must(checking.QueryShared(ctx, query)), string(query))
		}
	}
	wantSameAsAlone()
	p.Exec("ALTER TABLE hot ROW LEVEL SECURITY ON")
	wantSameAsAlone()

	// Only a batch that has run can give the old columns.
	p.Exec("ALTER TABLE hot ROW LEVEL SECURITY OFF")
	checking := p.client.ForCheck()
	checking.Prefetch(ctx, reads)
	p.Exec("ALTER TABLE hot ADD COLUMN c INT")
	check.Equal(p.t, 2, len(check.Must(checking.FindTable(ctx, probeTable)).Columns), "the columns that the batch read")
}

func newProbe(t *testing.T) *probe {
	t.Parallel()
	p := &probe{World: sandboxtest.New(t), t: t}
	p.client = p.clientAs(p.User)
	return p
}

func TestOnlyAPlanSeesAnEarlierAnswer(t *testing.T) {
	p := newProbe(t)
	p.Exec("CREATE TABLE hot (a INT)")
	planning := p.planning(probeTable)
	width := func(client *warehouse.Client) int {
		table, err := client.FindTable(t.Context(), probeTable)
		check.NoError(p.t, err)
		return len(table.Columns)
	}

	allow := p.Inject(sandbox.Deny, sandbox.DataAPI, "")
	if _, err := planning.FindTable(t.Context(), probeTable); err == nil {
		t.Fatal("a denied lookup succeeded")
	}
	allow()
	widths := []int{width(planning), width(p.client)}
	p.Exec("ALTER TABLE hot ADD COLUMN b INT")
	if widths = append(widths, width(planning), width(p.client)); !slices.Equal(widths, []int{1, 1, 1, 2}) {
		t.Errorf("a plan and an apply saw %v columns before a new one, and %v after", widths[:2], widths[2:])
	}
}

func TestAClientRunsNoMoreStatementsAtOnceThanItMay(t *testing.T) {
	p := newProbe(t)
	const limit = 2
	client := warehouse.New(p.AWS, warehouse.Target{ClusterIdentifier: p.Cluster, Database: p.Database, DBUser: p.User}, limit)
	var running, most atomic.Int32
	p.BeforeSQL(func(context.Context, dataapi.SQL) error {
		now := running.Add(1)
		defer running.Add(-1)
		if now > most.Load() {
			most.Store(now)
		}
		return p.TryExec("SELECT 1") // Long enough for the others to arrive.
	})
	var all errgroup.Group
	for range 20 {
		all.Go(func() error { return client.Exec(t.Context(), "SELECT 1") })
	}
	if check.NoError(p.t, all.Wait()); most.Load() > limit {
		t.Errorf("%d statements ran at once", most.Load())
	}
}

func (p *probe) planning(peers ...sqlname.Relation) *warehouse.Client {
	return p.client.WithCache(&memo.Cache{}, func(context.Context) ([]sqlname.Relation, error) { return peers, nil })
}
