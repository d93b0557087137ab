package archive_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func TestOtherResourcesKeepTheIcebergTableCurrent(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.keepVersions()
		w.watchLake()
		w.key = []sqlname.Identifier{"id"}
		w.copyOnly = true
		w.beginLake()
		check.NoError(w.t, w.apply())
		w.wantLake() // The rows are still hot.

		w.copyOnly = false
		check.NoError(w.t, w.apply())
		w.wantLake("1", "2", "3")

		// Late rows, and a new version of an archived one.
		w.exec("INSERT INTO events VALUES (5, '2025-03-10'), (6, '2025-03-10'), (3, '2025-03-10')")
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantLake("1", "2", "3", "5", "6")

		check.NoError(w.t, w.applyTTL(keepFor("events", 30, "id = 6")))
		w.wantLake("1", "2", "3", "5")

		check.NoError(w.t, w.erase(erasing("id", "5")))
		w.wantLake("1", "2", "3")
		versions := check.Must(w.S3.ListObjectVersions(w.t.Context(), &s3.ListObjectVersionsInput{Bucket: &w.Bucket, Prefix: new(lakeFolder)}))
		check.Equal(w.t, 3, len(versions.Versions)+len(versions.DeleteMarkers), "the versions of metadata after an erasure")
		entries := check.Must(w.Glue.GetTableVersions(w.t.Context(), &glue.GetTableVersionsInput{DatabaseName: &w.GlueDatabase, TableName: new(lakeName)}))
		check.Equal(w.t, 1, len(entries.TableVersions), "the versions of the Glue entry")

		w.tiers = tierAfter(120, bucket.DeepArchive)
		check.NoError(w.t, w.apply())
		w.wantLake("2", "3")
		w.tiers = expireAfter(400)
		check.NoError(w.t, w.apply())
		w.wantLake("1", "2", "3")
		w.tiers = expireAfter(120)
		check.NoError(w.t, w.apply())
		w.wantLake("2", "3")

		check.NoError(w.t, w.life().applyRestore(w.config))
		w.wantHot("2", "3", "4")
		w.wantLake()
	})
}

func TestTheIcebergTableHasNoOutdatedVersionOfARow(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.exec("INSERT INTO events VALUES (11, '2025-01-10'), (12, '2025-01-10')")
		w.beginLake()
		check.NoError(w.t, w.apply())
		w.now = w.now.Add(time.Hour)
		w.exec("INSERT INTO events VALUES (1, '2025-04-10')")
		check.NoError(w.t, w.apply())

		w.key = []sqlname.Identifier{"id"}
		w.holds = holdOn(time.January, time.January)
		check.NoError(w.t, w.apply())
		w.wantLake("1", "2", "3")
		check.Contains(w.t, w.planLake().Warnings, "the Iceberg table lacks 3 rows of 2025-01-10", "older versions")

		w.watchLake()
		w.seenHolds = w.holds
		w.holds = nil
		check.NoError(w.t, w.apply())
		w.wantLake("1", "11", "12", "2", "3")

		// While January is bound for Glacier, first one of its rows gets a newer version, and then none.
		for _, row := range []string{"(11, '2025-04-20')", "(2, '2025-04-21')"} {
			w.tiers = tierAfter(120, bucket.DeepArchive)
			check.NoError(w.t, w.apply())
			w.now = w.now.Add(time.Hour)
			w.exec("INSERT INTO events VALUES " + row)
			check.NoError(w.t, w.apply())
			w.tiers = expireAfter(400)
			check.NoError(w.t, w.apply())
			w.wantLake("1", "11", "12", "2", "3")
		}
	})
}

func TestAnIcebergTableIsAddedMendedAndDestroyed(t *testing.T) {
	forEachEngine(t, func(w *world) {
		check.NoError(w.t, w.apply())
		check.Equal(w.t, nil, w.Objects("lake/"))
		for location, refusal := range map[string]string{"acme/": "overlaps the archive", folder + "lake/": "overlaps the archive", "taken/": "has other files"} {
			w.WriteObject("taken/report.csv", nil)
			table := w.lake()
			table.Location.Prefix = location
			_, err := w.icebergs().planIceberg(w.config, table)
			check.Error(w.t, err, refusal)
			check.Error(w.t, w.icebergs().applyIceberg(w.config, table), refusal)
		}
		taken := w.lake()
		taken.Name = map[bool]string{true: "events", false: "acme_public_events"}[w.isWarehouse()]
		check.Error(w.t, w.icebergs().applyIceberg(w.config, taken), "is not the Iceberg table of the archive")
		check.NoError(w.t, w.icebergs().destroyIceberg(w.config, taken))
		w.wantServed("1", "2", "3", "4")

		check.Contains(w.t, w.planLake().Preview, "will rewrite")
		check.NoError(w.t, w.publish())
		w.wantLake("1", "2", "3")
		check.Contains(w.t, string(w.ReadObject(folder+"_archive.json")), `"format_version":2`)

		for _, damage := range []func(){
			w.deleteLakeEntry,
			func() { w.DeleteObject(strings.TrimPrefix(w.lakeSnapshot().MetadataURL, w.Location(""))) },
			func() { w.commitElsewhere(`"gc.enabled":"false"`, `"gc.enabled":"true"`) },
			func() {
				w.editLakeEntry(func(entry *gluetypes.TableInput) { entry.StorageDescriptor.Location = new(w.Location("acme")) })
			},
		} {
			before := w.lakeSnapshot().Sequence
			damage()
			check.Contains(w.t, w.planLake().Pending, "Iceberg table")
			check.NoError(w.t, w.publish())
			check.Equal(w.t, before+1, w.lakeSnapshot().Sequence, "the sequence number")
		}
		w.wantLake("1", "2", "3")
		check.Contains(w.t, string(check.Must(w.ReadURL(w.lakeSnapshot().MetadataURL))), `"gc.enabled":"false"`)

		renamed := w.lake()
		renamed.Name += "_2"
		check.NoError(w.t, w.icebergs().applyIceberg(w.config, renamed))
		check.Equal(w.t, "", w.lakeSnapshot().MetadataURL, "the table under its old name")
		check.Equal(w.t, 3, len(check.Must(w.Iceberg(renamed.Name)).Files), "the files under its new name")
		check.NoError(w.t, w.erase(erasing("id", "99"))) // The old metadata is not another engine's.
		check.NoError(w.t, w.publish())

		files := w.Objects("")
		check.NoError(w.t, w.icebergs().destroyIceberg(w.config, w.lake()))
		check.Equal(w.t, files, w.Objects(""), "the objects after a destroy")
		w.exec("INSERT INTO events VALUES (5, '2025-05-20')")
		check.Equal(w.t, nil, w.run(), "the run's failures")
		check.Equal(w.t, "", w.lakeSnapshot().MetadataURL, "the table after a destroy and a run")
	})
}

func TestAnotherEnginesSnapshotIsAProblemAndKeepsItsFiles(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(nil)
		w.beginLake()
		check.NoError(w.t, w.apply())
		w.commitElsewhere(`"retention.ledger_token"`, `"trino_query_id"`)
		theirs := w.lakeSnapshot().MetadataURL

		const problem = "Another engine has written"
		check.Contains(w.t, w.planLake().Problems, problem, "aws glue delete-table")
		check.Error(w.t, w.publish(), problem)
		w.holds = []period.Range{{From: period.Of(period.Day, today.AddDate(0, -3, -5)), Through: period.Of(period.Day, today.AddDate(0, -3, -5))}}
		w.wantProblem(problem)
		check.Contains(w.t, w.lockOn(time.March), "ON")
		x := erasing("id", "1")
		check.Error(w.t, w.erase(x), problem)
		check.Equal(w.t, false, check.Must(w.erasures().erasureRecord(w.config, x)).IsComplete(), "whether the erasure is complete")
		check.Equal(w.t, theirs, w.lakeSnapshot().MetadataURL)
		check.SameItems(w.t, []string{"1", "2", "3"}, check.Must(w.readLake()))

		renamed := w.lake()
		renamed.Name += "_2"
		renamed.Location.Prefix = "other/"
		check.Error(w.t, w.icebergs().applyIceberg(w.config, renamed), problem)

		const compacted = lakeFolder + "data/compacted.parquet"
		w.WriteObject(compacted, nil)
		w.deleteLakeEntry()
		check.Error(w.t, w.erase(x), "No erasure is complete", compacted)
		w.DeleteObject(compacted)
		check.Error(w.t, w.erase(x), "No erasure is complete", compacted) // A delete marker only hides it.
		check.NoError(w.t, w.s3().VersionsIn(w.lake().Location).Erase(w.t.Context(), []string{w.lake().Location.Key("data/compacted.parquet")}))
		check.NoError(w.t, w.erase(x))
		w.wantLake("2", "3")
	})
}

func TestOnlyTheOwnersCopyTakesTheIcebergTable(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.beginLake()
		check.NoError(w.t, w.apply())
		published := w.lakeSnapshot()

		clone := *w
		clone.engine = w.engine.clone()
		check.NoError(w.t, clone.icebergs().destroyIceberg(clone.config, w.lake()))
		check.Equal(w.t, published, w.lakeSnapshot(), "the table after a clone's destroy")

		w.bucket = w.newBucket()
		w.copyTo(w.bucket)
		w.takeAdoptionCode()
		check.NoError(w.t, w.apply())
		w.wantLake("1", "2", "3")
		check.Contains(w.t, w.lakeSnapshot().Files[0].URL, "s3://"+w.bucket+"/")
	})
}

// stallingAt holds a process up at its first call of a name.
func stallingAt(call string, meanwhile func()) faulttest.Option {
	stall := sync.OnceFunc(meanwhile)
	return faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if c.Name == call {
			stall()
		}
		return send()
	})
}

// A database's lock keeps two publishers apart, so only a warehouse has these races.
func TestASlowPublisherBringsNothingBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today})
	w.exec(createEvents, fillEvents)
	w.beginLake()
	check.NoError(t, w.apply())
	w.watchLake()

	// The row comes and goes while its publisher waits, so the other has no file to add or remove.
	w.exec("INSERT INTO events VALUES (5, '2025-05-20')")
	err := w.apply(stallingAt("UpdateTable", func() { check.NoError(t, w.erase(erasing("id", "5"))) }))
	if !errors.Is(err, ledger.ErrOvertaken) {
		check.NoError(t, err)
	}
	w.wantLake("1", "2", "3")

	w.deleteLakeEntry()
	check.NoError(t, w.apply(stallingAt("CreateTable", func() { check.NoError(t, w.icebergs().destroyIceberg(w.config, w.lake())) })))
	check.Equal(t, "", w.lakeSnapshot().MetadataURL, "the table after a destroy")
}

func TestAnIcebergTableGivesNoSchemaANewReader(t *testing.T) {
	t.Parallel()
	box := sandboxtest.New(t)
	box.Sandbox()
	e := newWarehouse(t, box).(inWarehouse)
	w := &world{World: box, t: t, config: config{now: today, suspended: true}, engine: e}
	outsider := box.Name + "outsider"
	w.exec(createEvents, "CREATE USER "+outsider+" PASSWORD DISABLE")
	check.NoError(t, w.apply())
	table := w.lake()
	table.Database += "lake"
	applySchema := func(readers ...redshiftsql.Grantee) error {
		j := e.job(w.config)
		return j.External().ApplySchema(t.Context(), external.Schema{Name: "lake", GlueDatabase: table.Database, Role: j.schema.Role, Grants: readers})
	}
	reader := redshiftsql.User(sqlname.Identifier(outsider))

	check.NoError(t, applySchema(reader))
	check.Contains(t, check.Must(e.planIceberg(w.config, table)).Problems, "Refusing to let", outsider)
	check.Error(t, e.applyIceberg(w.config, table), "Refusing to let", outsider)

	check.NoError(t, applySchema())
	check.NoError(t, e.applyIceberg(w.config, table))
	check.Error(t, applySchema(reader), "Refusing to let", outsider)
}

// TestSweepPublishing strikes an erasure, whose publishing swaps one file for another. In a warehouse a stalled call races with a second publisher.
func TestSweepPublishing(t *testing.T) {
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 1, func(t *testing.T, trial *faulttest.Trial) {
				w := newWorld(t, start, config{now: today})
				w.exec(createEvents, "INSERT INTO events VALUES (1, '2025-01-10'), (2, '2025-01-10')")
				w.beginLake()
				check.NoError(t, w.apply())
				x := erasing("id", "2")
				// The erasure dies between its swap and its publishing, so that the trial's calls are those of publishing.
				undo := w.Inject(sandbox.Deny, sandbox.Glue, "UpdateTable")
				check.Error(t, w.erase(x), "UpdateTable")
				undo()
				check.SameItems(t, []string{"1", "2"}, check.Must(w.readLake()), "the rows of a table that lags")
				check.Contains(t, w.planLake().Pending, "up to date")

				overtake := w.unlessLocked(func() error { return w.publish() })
				err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.publish(option) }, overtake)
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				_, err = w.readLake()
				check.NoError(t, err)

				check.NoError(t, w.publish())
				w.wantLake("1")
				check.Equal(t, 1, w.storedFiles(time.January), "the files")
				current := fmt.Sprintf("metadata/%05d-", w.lakeSnapshot().Sequence)
				isEarlier := func(path string) bool { return path < lakeFolder+current }
				if metadata := w.Objects(lakeFolder); slices.ContainsFunc(metadata, isEarlier) {
					t.Errorf("metadata that names a deleted file is left: %v", metadata)
				}
			})
		})
	}
}
