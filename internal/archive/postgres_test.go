package archive_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"terraform-provider-retention/internal/rds/sources"
	"terraform-provider-retention/internal/sqlname"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

type inDatabase struct {
	t   *testing.T
	box *sandboxtest.World
	db  *sandboxtest.Database
}

func newDatabase(t *testing.T, box *sandboxtest.World) engine {
	return inDatabase{t, box, sandboxtest.NewDatabase(t, box.Name)}
}

func newMySQL(t *testing.T, box *sandboxtest.World) engine {
	return inDatabase{t, box, sandboxtest.NewMySQLInstance(t)}
}

func (e inDatabase) clone() engine { return inDatabase{e.t, e.box, e.db.Clone(e.box.Name + "clone")} }

func (e inDatabase) job(c config, options ...faulttest.Option) (*rds.Engine, rds.Archive) {
	aws := withOptions(e.box, options)
	process := rds.New(aws, bucket.New(aws), sources.All, quiet)
	process.Now = func() time.Time { return c.now }

	table := rds.Table{
		Name: cmp.Or(c.renamed, events), Previous: c.previous, TimeColumn: "happened_at", HotFor: hotFor, Purge: rds.PurgeDelete,
		Suspended: c.suspended, PurgeLimits: c.limits, AcceptDamage: c.acceptDamage, Adopt: c.adopt, Key: c.key,
	}
	table.AcceptRisks = risksOf[rds.Risk](c)
	table.RowHolds = c.rowHolds
	table.Where = c.where
	table.DiscardVanished = c.discardVanished
	table.Lock = c.lock
	table.LegalHolds = c.holds
	table.Excluded = c.excluded
	table.Dating = rds.Dating{TimeFormat: c.timeFormat, TimeZone: rds.Zone(c.zone)}
	if c.keepBoth {
		table.LateRows = rds.KeepBoth
	}
	if c.copyOnly {
		table.Purge = rds.PurgeNone
	}
	return process, rds.Archive{
		Client: "acme", Location: bucket.Location{Bucket: cmp.Or(c.bucket, e.box.Bucket)}, GlueDatabase: e.box.GlueDatabase,
		Database:  rds.Database{Engine: rds.DatabaseEngine(e.db.Either("", "mysql")), Host: e.db.Host, Port: e.db.Port, Name: e.db.Name, User: e.db.User, SSLMode: rds.SSLDisable},
		ChunkRows: rds.DefaultChunkRows, LockTimeout: rds.DefaultLockTimeout, Tables: []rds.Table{table}, KMSKey: c.kmsKey,
		SeenHolds: rds.HoldsByTable{events: {Periods: c.seenHolds, Rows: c.seenRowHolds}},
	}
}

func (e inDatabase) plan(c config, options ...faulttest.Option) (report.Report, error) {
	ctx := e.t.Context()
	process, client := e.job(c, options...)
	return merge(
		func() (report.Report, error) { return process.InspectArchive(ctx, client, client.CutoffsAt(c.now)) },
		func() (report.Report, error) {
			if c.tiers == nil {
				return report.Report{}, nil
			}
			return process.InspectTiers(ctx, client, *c.tiers, rds.TierCutoffs(*c.tiers, c.now))
		})
}

func (e inDatabase) apply(c config, options ...faulttest.Option) error {
	process, client := e.job(c, options...)
	if err := process.ApplyArchive(e.t.Context(), client, client.CutoffsAt(c.now)); err != nil || c.tiers == nil {
		return err
	}
	return process.ApplyTiers(e.t.Context(), client, *c.tiers, rds.TierCutoffs(*c.tiers, c.now))
}

func (e inDatabase) destroy(c config) error {
	process, client := e.job(c)
	if c.tiers != nil {
		if err := process.DropTiers(e.t.Context(), client.Folder(), *c.tiers, client.Database.Identity()); err != nil {
			return err
		}
	}
	return process.DropArchive(e.t.Context(), client)
}

func (e inDatabase) tasks(c config, scope runner.Scope) ([]runner.Task, error) {
	process, client := e.job(c)
	return process.Tasks(e.t.Context(), client.Folder(), scope)
}

func (e inDatabase) exec(statement string) { e.db.Exec(statement) }

func (e inDatabase) hot() []string { return slices.Concat(e.db.Query("SELECT id FROM events")...) }

func (e inDatabase) served() []string {
	return append(e.hot(), e.inGlue(idOf)...)
}

func (e inDatabase) servedNotes() []string {
	return append(slices.Concat(e.db.Query("SELECT id || ':' || note FROM events")...), e.inGlue(func(row rowfile.Row) string {
		_, rest := row.Cut()
		_, rest = rest.Cut()
		note, _ := rest.Cut()
		return idOf(row) + ":" + string(note)
	})...)
}

func idOf(row rowfile.Row) string {
	id, _ := row.Cut()
	return fmt.Sprint(binary.BigEndian.Uint32(id))
}

// inGlue reads the files of the Glue table's partitions, as Athena would.
func (e inDatabase) inGlue(spell func(rowfile.Row) string) []string {
	return e.inGlueTable(events.Name, spell)
}

func (e inDatabase) inGlueTable(name sqlname.Identifier, spell func(rowfile.Row) string) []string {
	var rows []string
	client := bucket.New(e.box.AWS)
	table := catalog.TableName{Database: e.box.GlueDatabase, Name: "acme_public_" + string(name)}
	for _, partition := range check.Must(catalog.New(e.box.AWS).Partitions(e.t.Context(), table)) {
		at := check.Must(bucket.ParseLocation(partition.Location))
		for _, object := range check.Must(client.List(e.t.Context(), at)) {
			if object.Key != at.Key("rows.parquet") {
				continue
			}
			body, _, err := client.Get(e.t.Context(), at.Bucket, object.Key)
			check.NoError(e.t, err)
			file := check.Must(rowfile.Open(bytes.NewReader(body), int64(len(body))))
			check.NoError(e.t, file.Each(func(row rowfile.Row) error {
				rows = append(rows, spell(row))
				return nil
			}))
		}
	}
	return rows
}

func (e inDatabase) addToDeclaration(field string) {
	const key = "acme/_declaration.json"
	e.box.WriteObject(key, bytes.Replace(e.box.ReadObject(key), []byte(`"purge":`), []byte(field+`,"purge":`), 1))
}
