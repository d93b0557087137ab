package lifetest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	sandboxed "terraform-provider-retention/internal/sandbox/redshift"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

var externalName = sqlname.Relation{Schema: "archive", Name: "events"}

type inWarehouse struct {
	t       testing.TB
	box     *sandboxtest.World
	cluster string
	clones  int
}

func newWarehouse(t testing.TB, box *sandboxtest.World) engine {
	return &inWarehouse{t: t, box: box, cluster: box.Cluster}
}

func (*inWarehouse) has(f feature) bool {
	return slices.Contains([]feature{unionView, defaultPrivileges, externalNames, erasures, rowHolds}, f)
}

// warehouseProcess plans as the provider does, which knows every table of the configuration.
type warehouseProcess struct {
	*redshift.Engine
	tables []redshift.Table
}

func (p warehouseProcess) Planning() *redshift.Engine {
	return p.Engine.Planning().Seeing(func() []redshift.Table { return p.tables })
}

func (w *inWarehouse) start(c config, options []faulttest.Option) warehouseProcess {
	aws := withOptions(w.box, options)
	services := redshift.NewServices(aws, quiet)
	services.Now = func() time.Time { return c.now }
	client := warehouse.New(aws, warehouse.Target{ClusterIdentifier: w.cluster, Database: w.box.Database, DBUser: w.box.User}, 4)
	return warehouseProcess{redshift.New(services, client, store.NewStore(client)), w.tables(c)}
}

func (w *inWarehouse) table(c config) redshift.Table {
	source := &redshift.Source{Table: c.table.name(), Previous: c.table.previousName(), TimeColumn: "happened_at", Grain: period.Day, Zone: "UTC", PartitionPrefix: "event"}
	source.TimeFormat = c.table.timeFormat()
	source.Excluded = c.table.excluded()
	source.Key = c.key()
	renamed := map[sqlname.Identifier]sqlname.Identifier{}
	if c.table.renamedAmount {
		renamed["amount"] = "total"
	}
	if c.table.widenedAmount {
		renamed["amount_2"] = sqlname.Identifier(c.table.amount())
	}
	if len(renamed) > 0 {
		source.Renamed = renamed
	}
	if c.table.droppedSpare {
		source.Dropped = []sqlname.Identifier{"spare"}
	}
	table := redshift.Table{Name: externalName, Location: bucket.Location{Bucket: w.box.Bucket, Prefix: "events/"}, Source: source, MaxFileSizeMB: 256, Adopt: c.adopt}
	table.LegalHolds = c.legalHolds()
	table.RowHolds = c.rowHolds()
	return table
}

// tables has the parent first.
func (w *inWarehouse) tables(c config) []redshift.Table {
	parent := w.table(c)
	if !c.table.hasChild {
		return []redshift.Table{parent}
	}
	child := parent
	child.Name.Name = childName.Name
	child.Location.Prefix = string(childName.Name) + "/"
	child.Adopt = c.adoptChild
	child.Source = &redshift.Source{
		Table: childName, TimeFrom: c.table.link(), TimeColumn: "happened_at", TimeFormat: c.table.timeFormat(), Grain: period.Day, Zone: "UTC", PartitionPrefix: "event", Key: c.key(),
	}
	return []redshift.Table{parent, child}
}

func (w *inWarehouse) resources(c config, options ...faulttest.Option) []resource {
	e := w.start(c, options)
	t := w.table(c)
	schema := external.Schema{Name: externalName.Schema, GlueDatabase: w.box.GlueDatabase, Role: redshiftsql.Role(w.box.Role)}
	all := []resource{schemaResource(e, schema)}
	for _, each := range e.tables {
		all = append(all, tableResource(e, each))
	}
	for _, each := range e.tables {
		all = append(all, viewResource(e, each))
	}
	if c.published {
		all = append(all, warehouseIceberg(e, t, icebergTable(w.box)))
	}
	if !c.restored.IsZero() {
		all = append(all, restoreResource(e, t, redshift.Restore{Table: t.Name, Periods: rangeOf(c.restored), Retrieval: retrieval}))
	}
	if c.isErasing(aTTL) {
		all = append(all, warehouseTTL(e, t, c))
	} else if c.isErasing(anErasure) {
		all = append(all, erasureResource(e, t, c))
	}
	if c.policy != noPolicy {
		all = append(all, policyResource(e, t, c))
	}
	if c.isErasing(aQueue) {
		all = append(all, warehouseQueue(e, c))
	}
	if c.tiers != (tiers{}) {
		for _, each := range slices.Backward(e.tables) {
			all = append(all, tiersResource(e, each, c))
		}
	}
	return all
}

func (w *inWarehouse) restoreInto(c config, day time.Time, person int, options ...faulttest.Option) resource {
	return restoreResource(w.start(c, options), w.table(c), redshift.Restore{Table: externalName, Periods: rangeOf(day), Into: copyName, Where: wherePersonIs(person), Retrieval: retrieval})
}

func (w *inWarehouse) tasks(ctx context.Context, c config, options ...faulttest.Option) ([]runner.Task, error) {
	return w.start(c, options).Tasks(ctx, runner.Scope{AsOf: c.now})
}

func (w *inWarehouse) readTrail(ctx context.Context, c config, receive func(trail.Event)) error {
	return w.start(c, nil).ReadTrail(ctx, trail.Query{}, receive)
}

func schemaResource(e warehouseProcess, s external.Schema) resource {
	return resource{
		kind: schemaKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.Planning().InspectSchema(ctx, s)
		},
		apply:       func(ctx context.Context) error { return e.External().ApplySchema(ctx, s) },
		drop:        func(ctx context.Context) error { return e.External().DropSchema(ctx, s.Name) },
		checkImport: imports(s, func(ctx context.Context) (external.Schema, error) { return e.External().FindSchema(ctx, s.Name) }),
	}
}

func tableResource(e warehouseProcess, t redshift.Table) resource {
	refreshed := func(ctx context.Context) redshift.Table {
		seeing := t
		seeing.SeenHolds, _ = e.DeclaredHolds(ctx, t) // What follows meets the same error.
		return seeing
	}
	return resource{
		kind: archiveKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.Planning().InspectTable(ctx, refreshed(ctx))
		},
		apply: func(ctx context.Context) error { return e.ApplyTable(ctx, refreshed(ctx)) },
		drop: func(ctx context.Context) error {
			inState := t // A killed apply leaves in state the hold that it was to lift.
			inState.LegalHolds = refreshed(ctx).SeenHolds.Periods
			inState.RowHolds = refreshed(ctx).SeenHolds.Rows
			return e.DropTable(ctx, inState)
		},
		checkImport: imports(t, func(ctx context.Context) (redshift.Table, error) { return e.FindTable(ctx, t.Name) }),
	}
}

func viewResource(e warehouseProcess, t redshift.Table) resource {
	v := redshift.View{Name: viewName, Table: t.Name}
	if t.Source.Table == childName {
		v.Name = childView
	}
	return resource{
		kind:        viewKind,
		inspect:     func(ctx context.Context) (report.Report, error) { return e.Planning().InspectView(ctx, t, v) },
		apply:       func(ctx context.Context) error { return e.ApplyView(ctx, t, v) },
		drop:        func(ctx context.Context) error { return e.DropView(ctx, v.Name) },
		checkImport: imports(v, func(ctx context.Context) (redshift.View, error) { return e.FindView(ctx, v.Name) }),
	}
}

func restoreResource(e warehouseProcess, t redshift.Table, r redshift.Restore) resource {
	return resource{
		kind:        restoreKind,
		inspect:     func(ctx context.Context) (report.Report, error) { return e.Planning().InspectRestore(ctx, t, r) },
		apply:       func(ctx context.Context) error { return e.ApplyRestore(ctx, t, r) },
		drop:        func(ctx context.Context) error { return e.DropRestore(ctx, r) },
		checkImport: imports(r, func(ctx context.Context) (redshift.Restore, error) { return e.FindRestore(ctx, r.Name()) }),
	}
}

func erasureResource(e warehouseProcess, t redshift.Table, c config) resource {
	x := redshift.Erasure{Table: t.Name, Match: c.match(), Retrieval: retrieval}
	return resource{
		kind:    erasureKind,
		inspect: func(ctx context.Context) (report.Report, error) { return e.Planning().InspectErasure(ctx, t, x) },
		apply:   func(ctx context.Context) error { return e.ApplyErasure(ctx, t, x) },
		drop:    func(ctx context.Context) error { return e.DropErasure(ctx, x) },
	}
}

func policyResource(e warehouseProcess, t redshift.Table, c config) resource {
	p := redshift.Policy{Table: t.Name, HotFor: hotFor, Purge: redshift.PurgeDelete, Suspended: c.policy == suspended}
	p.Where = c.condition()
	if c.policy == copying {
		p.Purge = redshift.PurgeNone
	}
	before := check.Must(p.Cutoff(t, c.now))
	return resource{
		kind: policyKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.Planning().InspectPolicy(ctx, t, p, before)
		},
		apply:       func(ctx context.Context) error { return e.ApplyPolicy(ctx, t, p, before) },
		drop:        func(ctx context.Context) error { return e.DropPolicy(ctx, p) },
		checkImport: imports(p, func(ctx context.Context) (redshift.Policy, error) { return e.FindPolicy(ctx, t.Name, period.Period{}) }),
	}
}

func tiersResource(e warehouseProcess, t redshift.Table, c config) resource {
	s := redshift.Tiers{Table: t.Name, Schedule: c.tiers.schedule()}
	cutoffs := check.Must(s.Cutoffs(t, c.now))
	return resource{
		kind: tiersKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.Planning().InspectTiers(ctx, t, s, cutoffs)
		},
		apply:       func(ctx context.Context) error { return e.ApplyTiers(ctx, t, s, cutoffs) },
		drop:        func(ctx context.Context) error { return e.DropTiers(ctx, t, s) },
		checkImport: imports(s, func(ctx context.Context) (redshift.Tiers, error) { return e.FindTiers(ctx, s) }),
	}
}

func (w *inWarehouse) exec(statement string)             { w.box.On(w.cluster).Exec(statement) }
func (w *inWarehouse) query(statement string) [][]string { return w.box.On(w.cluster).Query(statement) }

func (w *inWarehouse) glueTable(hot sqlname.Relation) catalog.TableName {
	if hot == childName {
		return catalog.TableName{Database: w.box.GlueDatabase, Name: string(childName.Name)}
	}
	return catalog.TableName{Database: w.box.GlueDatabase, Name: string(externalName.Name)}
}

func (*inWarehouse) ledgerTables(hot sqlname.Relation) (head, slices string) {
	slices = store.Table(hot).String()
	return slices + "_head", slices
}

func (w *inWarehouse) takeSnapshot() { w.copyCluster(w.cluster, w.box.Cluster+"-snapshot") }
func (w *inWarehouse) rollBack()     { w.copyCluster(w.box.Cluster+"-snapshot", w.cluster) }

func (w *inWarehouse) moveToClone() {
	w.clones++
	clone := fmt.Sprint(w.box.Cluster, "-clone", w.clones)
	w.copyCluster(w.cluster, clone)
	w.cluster = clone
}

func (w *inWarehouse) copyCluster(from, to string) {
	target := func(cluster string) sandboxed.Target {
		return sandboxed.Target{Cluster: cluster, Database: w.box.Database, User: w.box.User}
	}
	clusters := w.box.Sandbox().Warehouse
	check.NoError(w.t, clusters.Clone(w.t.Context(), target(from), target(to)))
	w.t.Cleanup(func() { _ = clusters.Drop(context.Background(), target(to)) }) // It only frees the disk early.
}
