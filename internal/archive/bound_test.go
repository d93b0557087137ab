package archive_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
)

func TestAFirstPlanCountsWhatExpires(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.tiers = expireAfter(60)

		preview := w.plan().Preview
		check.Contains(w.t, preview, "will permanently DELETE 2 ")
		w.converge()
		w.wantServed("3", "4")
	})
}

func TestAPlanThatStartsToPurgeCountsWhatStandingTiersExpire(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		w.tiers = expireAfter(60)
		w.converge()

		w.copyOnly = false
		check.Contains(w.t, w.plan().Preview, "will permanently DELETE 2 ")
	})
}

func TestAPlanThatAdoptsCountsWhatExpiresOfTheAdoptedRows(t *testing.T) {
	forEachEngine(t, func(w *world) {
		successor := w.engine.clone()
		successor.exec("DELETE FROM events WHERE id < 4")
		w.converge()

		w.engine = successor
		w.tiers = expireAfter(60)
		w.takeAdoptionCode()
		check.Contains(w.t, w.plan().Preview, "will permanently DELETE 2 archived rows")
		w.converge()
		w.wantServed("3", "4")
	})
}

func TestAfterAnAdoptionARunFollowsOnlyWhatWasDeclaredAgain(t *testing.T) {
	for name, destroys := range map[string]bool{"tiers that were destroyed": true, "tiers of the old owner": false} {
		t.Run(name, func(t *testing.T) {
			forEachEngine(t, func(w *world) {
				w.tiers = expireAfter(200)
				w.converge()
				snapshot := w.engine.clone()
				if destroys {
					check.NoError(w.t, w.life().dropTiers(w.t.Context(), w.config))
				}

				w.engine = snapshot
				w.tiers = nil
				w.takeAdoptionCode()
				w.converge()
				w.now = today.AddDate(1, 0, 0)
				check.Equal(w.t, nil, w.run(), "the run's failures")
				w.wantHot()
				w.wantServed("1", "2", "3", "4")
			})
		})
	}
}

// interruptRestore fails a restore once it is on record, at its next call. A process that is killed makes none after that.
func (w *world) interruptRestore(isKilled bool) {
	var struck atomic.Bool
	check.Error(w.t, w.life().applyRestore(w.config, faulttest.AroundCalls(false, func(_ *faulttest.Call, send func() error) error {
		if struck.Load() && isKilled || !struck.Load() && w.hasRestoreOnRecord() {
			struck.Store(true)
			return faulttest.ErrInjected
		}
		return send()
	})), "injected")
}

func (w *world) hasRestoreOnRecord() bool {
	if e, isDatabase := w.engine.(inDatabase); isDatabase {
		return strings.Contains(fmt.Sprint(e.db.Query("SELECT * FROM retention.archives")), "restores")
	}
	return len(w.Query("SELECT name FROM retention.declarations WHERE kind = 'restore'")) > 0
}

func TestARunNeitherFinishesNorWaitsForARestoreThatNoApplyFinished(t *testing.T) {
	for name, isKilled := range map[string]bool{"failed": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			forEachEngine(t, func(w *world) {
				w.tiers = expireAfter(200)
				w.converge()
				w.interruptRestore(isKilled)

				check.Equal(w.t, nil, w.run(), "the run's failures")
				check.Equal(w.t, false, slices.Contains(w.engine.hot(), "2"), "whether March was restored")
				w.now = today.AddDate(0, 0, 120)
				check.Equal(w.t, nil, w.run(), "the later run's failures")
				check.Equal(w.t, 0, w.versions(time.March), "March's versions")
			})
		})
	}
}

func TestTheValuesOfADroppedColumnOutliveARestore(t *testing.T) {
	for name, key := range map[string][]sqlname.Identifier{"no key": nil, "a key": byID} {
		t.Run(name, func(t *testing.T) {
			withHistory(t, func(w *world) {
				w.key = key
				w.converge()
				january := w.file(time.January)
				content := w.ReadObject(january)
				check.NoError(w.t, w.life().applyRestore(w.config))

				w.engine.exec("ALTER TABLE events DROP COLUMN note")
				w.dropped = []sqlname.Identifier{"note"}
				w.dropRestore()
				w.converge()
				w.wantHot("4")
				w.wantServed("1", "2", "3", "4")
				check.Equal(w.t, true, bytes.Equal(content, w.ReadObject(january)), "whether January's first file is kept")
				check.Contains(w.t, w.plan().Warnings, "stranded")
			})
		})
	}
}

func (w *world) dropRestore() {
	switch e := w.engine.(type) {
	case inWarehouse:
		j := e.job(w.config)
		check.NoError(w.t, j.DropRestore(w.t.Context(), j.restore()))
	case inDatabase:
		process, client := e.job(w.config)
		check.NoError(w.t, process.DropRestore(w.t.Context(), client, databaseRestore))
	}
}

func TestAGlueTableOfAnotherKindIsRefusedAtPlan(t *testing.T) {
	for kind, parameters := range map[string]map[string]string{
		"a table of files that are not Parquet": {"classification": "csv"},
		"an Iceberg table":                      {"table_type": "ICEBERG"},
	} {
		t.Run(kind, func(t *testing.T) {
			forEachEngine(t, func(w *world) {
				name := "events"
				if _, isDatabase := w.engine.(inDatabase); isDatabase {
					name = "acme_public_events"
				}
				format := "org.apache.hadoop.mapred.TextInputFormat"
				check.Must(w.Glue.CreateDatabase(w.t.Context(), &glue.CreateDatabaseInput{DatabaseInput: &gluetypes.DatabaseInput{Name: &w.GlueDatabase}}))
				check.Must(w.Glue.CreateTable(w.t.Context(), &glue.CreateTableInput{DatabaseName: &w.GlueDatabase, TableInput: &gluetypes.TableInput{
					Name: &name, Parameters: parameters,
					StorageDescriptor: &gluetypes.StorageDescriptor{Location: new("s3://" + w.Bucket + "/" + folder), InputFormat: &format},
				}}))

				check.Error(w.t, w.apply(), "exists and is "+kind)
				_, err := w.engine.plan(w.config)
				check.Error(w.t, err, "exists and is "+kind)
				live := check.Must(w.Glue.GetTable(w.t.Context(), &glue.GetTableInput{DatabaseName: &w.GlueDatabase, Name: &name}))
				check.Equal(w.t, format, *live.Table.StorageDescriptor.InputFormat, "the table's format")
				w.wantHot("1", "2", "3", "4")
			})
		})
	}
}
