package lifetest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/sources"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

type inDatabase struct {
	t            testing.TB
	box          *sandboxtest.World
	db, snapshot *sandboxtest.Database
	clones       int
}

func newDatabase(t testing.TB, box *sandboxtest.World) engine {
	d := &inDatabase{t: t, box: box, db: sandboxtest.NewDatabase(t, box.Name)}
	return d
}

func newMySQL(t testing.TB, box *sandboxtest.World) engine {
	return &inDatabase{t: t, box: box, db: sandboxtest.NewMySQLInstance(t)}
}

func (d *inDatabase) has(f feature) bool {
	if f == defaultPrivileges || f == partitions {
		return !d.db.IsMySQL()
	}
	return slices.Contains([]feature{sessionLock, erasures, rowHolds}, f)
}

func (d *inDatabase) start(c config, options []faulttest.Option) *rds.Engine {
	aws := withOptions(d.box, options)
	e := rds.New(aws, bucket.New(aws), sources.All, quiet)
	e.Now = func() time.Time { return c.now }
	return e
}

func (d *inDatabase) client(c config) rds.Archive {
	table := rds.Table{Name: c.table.name(), TimeColumn: "happened_at", HotFor: hotFor, Purge: rds.PurgeDelete, Suspended: c.policy == suspended, Adopt: c.adopt}
	table.TimeFormat = c.table.timeFormat()
	table.Excluded = c.table.excluded()
	table.Key = c.key()
	table.Previous = c.table.previousName()
	table.Where = c.condition()
	table.LegalHolds = c.legalHolds()
	table.RowHolds = c.rowHolds()
	if c.table.isPartitioned {
		table.Purge = rds.PurgeDropPartition
	}
	if c.policy == copying {
		table.Purge = rds.PurgeNone
	}
	tables := []rds.Table{table}
	if c.table.hasChild {
		tables = append(tables, rds.Table{
			Name: childName, TimeFrom: c.table.link(), TimeColumn: table.TimeColumn, Dating: table.Dating, HotFor: hotFor, Purge: table.Purge, Key: table.Key, Adopt: c.adoptChild,
			LegalHolds: table.LegalHolds,
		})
	}
	return rds.Archive{
		Client: "acme", Location: bucket.Location{Bucket: d.box.Bucket}, GlueDatabase: d.box.GlueDatabase,
		Database:  rds.Database{Engine: rds.DatabaseEngine(d.db.Either("", "mysql")), Host: d.db.Host, Port: d.db.Port, Name: d.db.Name, User: d.db.User, SSLMode: rds.SSLDisable},
		ChunkRows: rds.DefaultChunkRows, LockTimeout: rds.DefaultLockTimeout, Tables: tables,
	}
}

func (d *inDatabase) resources(c config, options ...faulttest.Option) []resource {
	e := d.start(c, options)
	client := d.client(c)
	all := []resource{databaseArchive(e, client, c.now)}
	if c.published {
		all = append(all, databaseIceberg(e, client, c.table.name(), icebergTable(d.box)))
	}
	if !c.restored.IsZero() {
		all = append(all, databaseRestore(e, client, rds.Restore{Table: c.table.name(), Days: rangeOf(c.restored), Retrieval: retrieval}))
	}
	if c.isErasing(aTTL) {
		all = append(all, databaseTTL(e, client, c))
	} else if c.isErasing(anErasure) {
		all = append(all, databaseErasure(e, client, c))
	}
	if c.isErasing(aQueue) {
		all = append(all, databaseQueue(e, client, c))
	}
	if c.tiers != (tiers{}) {
		all = append(all, databaseTiers(e, client, c))
	}
	return all
}

func (d *inDatabase) restoreInto(c config, day time.Time, person int, options ...faulttest.Option) resource {
	return databaseRestore(d.start(c, options), d.client(c), rds.Restore{Table: c.table.name(), Days: rangeOf(day), Into: copyName, Where: wherePersonIs(person), Retrieval: retrieval})
}

func (d *inDatabase) tasks(ctx context.Context, c config, options ...faulttest.Option) ([]runner.Task, error) {
	return d.start(c, options).Tasks(ctx, d.client(c).Folder(), runner.Scope{AsOf: c.now})
}

func (d *inDatabase) readTrail(ctx context.Context, c config, receive func(trail.Event)) error {
	return d.start(c, nil).ReadTrail(ctx, d.client(c), trail.Query{}, receive)
}

// asPlanned gives an archive as a plan passes it to the resources that depend on it, with the holds that it will lift.
func asPlanned(ctx context.Context, e *rds.Engine, client rds.Archive, now time.Time) rds.Archive {
	_, client.SeenHolds, _ = e.RefreshArchive(ctx, client, client.CutoffsAt(now)) // What follows meets the same error.
	return client
}

func databaseArchive(e *rds.Engine, client rds.Archive, now time.Time) resource {
	cutoffs := client.CutoffsAt(now)
	refreshed := func(ctx context.Context) rds.Archive { return asPlanned(ctx, e, client, now) }
	return resource{
		kind: archiveKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.InspectArchive(ctx, refreshed(ctx), cutoffs)
		},
		apply:       func(ctx context.Context) error { return e.ApplyArchive(ctx, refreshed(ctx), cutoffs) },
		drop:        func(ctx context.Context) error { return e.DropArchive(ctx, client) },
		checkImport: imports(client, func(ctx context.Context) (rds.Archive, error) { return e.FindArchive(ctx, client.Folder()) }),
	}
}

func databaseRestore(e *rds.Engine, client rds.Archive, r rds.Restore) resource {
	return resource{
		kind:        restoreKind,
		inspect:     func(ctx context.Context) (report.Report, error) { return e.InspectRestore(ctx, client, r) },
		apply:       func(ctx context.Context) error { return e.ApplyRestore(ctx, client, r) },
		drop:        func(ctx context.Context) error { return e.DropRestore(ctx, client, r) },
		checkImport: imports(r, func(ctx context.Context) (rds.Restore, error) { return e.FindRestore(ctx, client, r.Name()) }),
	}
}

func databaseErasure(e *rds.Engine, client rds.Archive, c config) resource {
	x := rds.Erasure{Table: c.table.name(), ID: archive.Digest(strconv.Itoa(c.erased)), Match: c.match(), Retrieval: retrieval}
	return resource{
		kind: erasureKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.InspectErasure(ctx, asPlanned(ctx, e, client, c.now), x)
		},
		apply: func(ctx context.Context) error { return e.ApplyErasure(ctx, client, x) },
		drop:  func(ctx context.Context) error { return e.DropErasure(ctx, client, x) },
	}
}

func databaseTiers(e *rds.Engine, client rds.Archive, c config) resource {
	s := c.tiers.schedule()
	cutoffs := rds.TierCutoffs(s, c.now)
	return resource{
		kind: tiersKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.InspectTiers(ctx, asPlanned(ctx, e, client, c.now), s, cutoffs)
		},
		apply: func(ctx context.Context) error { return e.ApplyTiers(ctx, client, s, cutoffs) },
		drop: func(ctx context.Context) error {
			return e.DropTiers(ctx, client.Folder(), s, client.Database.Identity())
		},
		checkImport: imports(s, func(ctx context.Context) (archive.Schedule, error) { return e.FindTiers(ctx, client.Folder()) }),
	}
}

func (d *inDatabase) exec(statement string)             { d.db.Exec(statement) }
func (d *inDatabase) query(statement string) [][]string { return d.db.Query(statement) }

func (d *inDatabase) glueTable(hot sqlname.Relation) catalog.TableName {
	return catalog.TableName{Database: d.box.GlueDatabase, Name: "acme_public_" + string(hot.Name)}
}

func (*inDatabase) ledgerTables(sqlname.Relation) (head, slices string) {
	return "retention.archives", "retention.slices"
}

func (d *inDatabase) takeSnapshot() { d.snapshot = d.clone() }
func (d *inDatabase) moveToClone()  { d.db = d.clone() }
func (d *inDatabase) rollBack()     { d.db.RestoreFrom(d.snapshot) }

func (d *inDatabase) clone() *sandboxtest.Database {
	d.clones++
	return d.db.Clone(fmt.Sprint(d.box.Name, "clone", d.clones))
}
