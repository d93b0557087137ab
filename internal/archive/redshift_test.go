package archive_test

import (
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/external"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

type inWarehouse struct {
	t       *testing.T
	box     *sandboxtest.World
	cluster string
}

func newWarehouse(t *testing.T, box *sandboxtest.World) engine {
	return inWarehouse{t, box, box.Cluster}
}

func (e inWarehouse) clone() engine { return inWarehouse{e.t, e.box, e.box.Clone("clone")} }

// warehouseJob is a process and its resources.
type warehouseJob struct {
	*redshift.Engine
	schema  external.Schema
	table   redshift.Table
	view    redshift.View
	policy  redshift.Policy
	before  period.Period
	tiers   redshift.Tiers
	cutoffs archive.Cutoffs
}

func (e inWarehouse) job(c config, options ...faulttest.Option) warehouseJob {
	aws := withOptions(e.box, options)
	services := redshift.NewServices(aws, quiet)
	services.Now = func() time.Time { return c.now }
	client := warehouse.New(aws, warehouse.Target{ClusterIdentifier: e.cluster, Database: e.box.Database, DBUser: e.box.User}, 4)

	name := sqlname.Relation{Schema: "archive", Name: "events"}
	j := warehouseJob{
		Engine: redshift.New(services, client, store.NewStore(client)),
		schema: external.Schema{Name: name.Schema, GlueDatabase: e.box.GlueDatabase, Role: redshiftsql.Role(e.box.Role)},
		table: redshift.Table{
			Name: name, Location: bucket.Location{Bucket: cmp.Or(c.bucket, e.box.Bucket), Prefix: folder}, MaxFileSizeMB: 256, AcceptDamage: c.acceptDamage, Adopt: c.adopt,
			Source: &redshift.Source{Table: cmp.Or(c.renamed, events), Previous: c.previous, TimeColumn: "happened_at", Grain: period.Day, Zone: "UTC", PartitionPrefix: "event", Key: c.key},
		},
		view:   redshift.View{Name: sqlname.Relation{Schema: "public", Name: "events_all"}, Table: name},
		policy: redshift.Policy{Table: name, HotFor: hotFor, Purge: redshift.PurgeDelete, Suspended: c.suspended, PurgeLimits: c.limits, KeepBoth: c.keepBoth},
	}
	j.policy.AcceptRisks = risksOf[redshiftsql.Risk](c)
	if c.copyOnly {
		j.policy.Purge = redshift.PurgeNone
	}
	j.table.Source.Dropped = c.dropped
	j.table.Source.Renamed = c.renamedColumns
	j.table.Source.Excluded = c.excluded
	j.table.Source.TimeFormat = c.timeFormat
	j.table.Source.Zone = cmp.Or(c.zone, "UTC")
	j.table.RowHolds = c.rowHolds
	j.table.KMSKey = c.kmsKey
	j.table.Lock = c.lock
	j.table.LegalHolds = c.holds
	j.table.SeenHolds = archive.HoldSet{Periods: c.seenHolds, Rows: c.seenRowHolds}
	j.policy.Where = c.where
	j.policy.DiscardVanished = c.discardVanished
	j.before = check.Must(j.policy.Cutoff(j.table, c.now))
	if c.tiers != nil {
		j.tiers = redshift.Tiers{Table: name, Schedule: *c.tiers}
		j.cutoffs = check.Must(j.tiers.Cutoffs(j.table, c.now))
	}
	return j
}

func (e inWarehouse) plan(c config, options ...faulttest.Option) (report.Report, error) {
	ctx, j := e.t.Context(), e.job(c, options...)
	return merge(
		func() (report.Report, error) { return j.InspectTable(ctx, j.table) },
		func() (report.Report, error) { return j.InspectPolicy(ctx, j.table, j.policy, j.before) },
		func() (report.Report, error) {
			if c.tiers == nil {
				return report.Report{}, nil
			}
			return j.InspectTiers(ctx, j.table, j.tiers, j.cutoffs)
		})
}

func (e inWarehouse) apply(c config, options ...faulttest.Option) error {
	ctx, j := e.t.Context(), e.job(c, options...)
	if err := j.External().ApplySchema(ctx, j.schema); err != nil {
		return err
	}
	if err := j.ApplyTable(ctx, j.table); err != nil {
		return err
	}
	if err := j.ApplyView(ctx, j.table, j.view); err != nil {
		return err
	}
	if err := j.ApplyPolicy(ctx, j.table, j.policy, j.before); err != nil || c.tiers == nil {
		return err
	}
	return j.ApplyTiers(ctx, j.table, j.tiers, j.cutoffs)
}

func (e inWarehouse) destroy(c config) error {
	ctx, j := e.t.Context(), e.job(c)
	if c.tiers != nil {
		if err := j.DropTiers(ctx, j.table, j.tiers); err != nil {
			return err
		}
	}
	return errors.Join(j.DropPolicy(ctx, j.policy), j.DropView(ctx, j.view.Name), j.DropTable(ctx, j.table))
}

func (e inWarehouse) tasks(c config, scope runner.Scope) ([]runner.Task, error) {
	return e.job(c).Tasks(e.t.Context(), scope)
}

func (e inWarehouse) exec(statement string) { e.box.On(e.cluster).Exec(statement) }

func (e inWarehouse) hot() []string {
	return slices.Concat(e.box.On(e.cluster).Query("SELECT id FROM events")...)
}

func (e inWarehouse) served() []string {
	return slices.Concat(e.box.On(e.cluster).Query("SELECT id FROM events_all")...)
}

func (e inWarehouse) servedNotes() []string {
	return slices.Concat(e.box.On(e.cluster).Query("SELECT CAST(id AS VARCHAR) || ':' || note FROM events_all")...)
}

func (e inWarehouse) addToDeclaration(field string) {
	e.exec(`UPDATE retention.declarations SET body = REPLACE(body, '"purge":', '` + field + `,"purge":') WHERE kind = 'policy'`)
}
