package archive_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// byFieldName reads every data file as an Iceberg reader would: by id, under the names of the published schema.
// A row is its name=value pairs but for the nulls, and a file with no ids gives "no ids".
func (w *world) byFieldName() []string {
	var metadata struct {
		Schemas []struct{ Fields []field.Field }
	}
	check.NoError(w.t, json.Unmarshal(check.Must(w.ReadURL(w.lakeSnapshot().MetadataURL)), &metadata))
	var rows []string
	for _, key := range lists.Filter(w.Objects(folder), func(key string) bool { return strings.HasSuffix(key, ".parquet") }) {
		rows = append(rows, readByField(w.t, w.ReadObject(key), metadata.Schemas[len(metadata.Schemas)-1].Fields)...)
	}
	return rows
}

func readByField(t *testing.T, body []byte, schema []field.Field) []string {
	file := check.Must(parquet.OpenFile(bytes.NewReader(body), int64(len(body))))
	columns := file.Root().Columns()
	if columns[0].ID() == 0 {
		return []string{"no ids"}
	}
	rows := make([]parquet.Row, file.NumRows())
	n, _ := file.RowGroups()[0].Rows().ReadRows(rows) // The last row comes with io.EOF.
	check.Equal(t, len(rows), n, "the rows read")
	return lists.Map(rows, func(row parquet.Row) string {
		var pairs []string
		for _, f := range schema {
			i := slices.IndexFunc(columns, func(c *parquet.Column) bool { return c.ID() == f.ID })
			switch {
			case i < 0 || row[i].IsNull():
			case f.Type == field.Timestamp:
				check.Equal(t, "TIMESTAMP(isAdjustedToUTC=false,unit=MICROS)", columns[i].Type().String())
				pairs = append(pairs, time.UnixMicro(row[i].Int64()).UTC().Format("Jan"))
			default:
				pairs = append(pairs, fmt.Sprint(f.Name, "=", row[i]))
			}
		}
		return strings.Join(pairs, " ")
	})
}

func (w *world) wantByFieldName(rows ...string) {
	w.t.Helper()
	check.SameItems(w.t, rows, w.byFieldName(), "the files' rows, by field id")
}

func TestOlderSlicesAreConvertedOnceUnlessTheyAreHeld(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.keepVersions()
		w.engine.exec("INSERT INTO events VALUES (11, '2025-01-10')")
		w.holds = holdOn(time.March, time.March)
		w.tiers = tierAfter(120, bucket.StandardIA)
		check.NoError(w.t, w.apply())
		recorded := len(w.trail())
		tags := w.tagsOf(w.file(time.January))
		size := len(w.ReadObject(w.file(time.January))) + len(w.ReadObject(w.file(time.May)))

		plan := w.planLake()
		check.Contains(w.t, plan.Preview, "will rewrite "+humanize.IBytes(uint64(size)), "The 3 rows of 2025-01-10 and 2025-05-10 stay as they are")
		check.Contains(w.t, plan.Warnings, "the Iceberg table lacks 1 row of 2025-03-10", "is under a legal hold")
		check.NoError(w.t, w.publish())
		w.wantByFieldName("id=1 Jan", "id=11 Jan", "no ids", "id=3 May")
		w.wantServed("1", "11", "2", "3", "4")
		check.Equal(w.t, tags, w.tagsOf(w.file(time.January)), "the tier")
		check.Equal(w.t, 2, w.versions(time.January)+w.versions(time.May), "the versions, drafts included")
		check.Equal(w.t, recorded, len(w.trail()), "the events of the audit trail")
		w.wantLake("1", "11", "3")
		check.Equal(w.t, 0, w.audit().Differences(), "the differences of an audit of both forms")
		check.NoError(w.t, w.erasures().restoreInto(w.config, "both_forms"))
		check.SameItems(w.t, []string{"1", "11", "2"}, w.ttls().idsIn("both_forms"), "the restored rows")
		w.engine.exec("DELETE FROM both_forms WHERE id = 11")

		w.engine.exec("INSERT INTO events VALUES (5, '2025-04-10')")
		w.seenHolds = w.holds
		w.holds = nil
		check.NoError(w.t, w.apply())
		check.NoError(w.t, w.erase(erasing("id", "11")))
		may := w.file(time.May)
		check.NoError(w.t, w.publish())
		w.wantByFieldName("id=1 Jan", "id=2 Mar", "id=5 Apr", "id=3 May")
		check.Equal(w.t, may, w.file(time.May), "the file that was converted before")
	})
}

func TestTheApplyThatPurgesAnOlderCopyConvertsIt(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		w.converge()
		check.NoError(w.t, w.publish())
		w.wantLake()

		w.copyOnly = false
		w.converge()
		w.wantLake("1", "2", "3")
	})
}

func TestTheApplyThatBringsBackAnOlderSliceConvertsIt(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.tiers = tierAfter(120, bucket.DeepArchive)
		w.converge()
		check.NoError(w.t, w.publish())
		w.wantLake("2", "3")

		w.tiers = tierAfter(1200, bucket.DeepArchive)
		w.converge()
		w.wantLake("1", "2", "3")
	})
}

func TestAFrozenOrLockedSliceIsNotConverted(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(nil)
		w.freezeJanuary()
		lock := bucket.Lock{Mode: bucket.Compliance, Until: time.Now().AddDate(1, 0, 0)}
		check.NoError(w.t, w.s3().Lock(w.t.Context(), w.Bucket, []string{w.file(time.March), w.file(time.May)}, lock))
		before := w.Objects(folder)

		check.NoError(w.t, w.publish())
		check.Equal(w.t, before, w.Objects(folder))
		w.wantLake()
		check.Contains(w.t, w.planLake().Warnings, "lacks 1 row of 2025-01-10", "in Glacier", "lacks 2 rows of 2025-03-10 and 2025-05-10", "Object Lock (COMPLIANCE)")
	})
}

func (w *world) denyNewFiles() (allow func()) {
	return w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
		if call.Operation == "PutObject" && strings.HasSuffix(call.Key, ".parquet") {
			return sandbox.Deny
		}
		return sandbox.Proceed
	})
}

func TestAConversionThatFailsDiscardsNoRunOfAnotherProcess(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today})
	w.exec(createEvents, fillEvents)
	w.tiers = tierAfter(120, bucket.DeepArchive)
	w.converge()
	check.NoError(t, w.publish())
	w.exec("INSERT INTO events VALUES (5, '2025-04-10')")
	var hasDied bool
	check.Error(t, w.apply(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		hasDied = hasDied || c.Name == "UNLOAD"
		if hasDied {
			return faulttest.ErrInjected
		}
		return send()
	})), faulttest.ErrInjected.Error())

	w.tiers = tierAfter(1200, bucket.DeepArchive)
	allow := w.denyNewFiles()
	j := w.engine.(inWarehouse).job(w.config)
	check.NoError(t, j.ApplyTiers(t.Context(), j.table, j.tiers, j.cutoffs))
	check.Contains(t, w.plan().Pending, "a run of public.events that has not finished")

	allow()
	w.converge()
	w.wantLake("1", "2", "3", "5")
}

func TestAConversionThatFailsHoldsUpNoExpiry(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.exec("ALTER TABLE events ADD COLUMN price DECIMAL(9,2)")
		check.NoError(w.t, w.apply())
		if !w.isWarehouse() && !sandboxtest.OnlyMySQL() {
			check.Contains(w.t, w.planLake().Warnings, "will see NULL for any NaN or unreal date in price")
		}
		allow := w.denyNewFiles()
		check.Error(w.t, w.publish(), "AccessDenied")

		w.tiers = expireAfter(120)
		check.NoError(w.t, w.apply())
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantServed("2", "3", "4")
		check.Contains(w.t, w.plan().Pending, "with field ids")

		allow()
		w.converge()
		w.wantLake("2", "3")
	})
}

// Redshift alters no type but a VARCHAR's length, so a column is widened by filling another beside it.
func TestAFileWithAColumnAndItsReplacementIsConverted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today})
	w.exec("CREATE TABLE events (id INTEGER, happened_at TIMESTAMP, n INTEGER, wide BIGINT)",
		"INSERT INTO events VALUES (1, '2025-01-10', 10, NULL), (2, '2025-01-10', 20, 20)")
	check.NoError(t, w.apply())
	w.exec("ALTER TABLE events DROP COLUMN n", "ALTER TABLE events RENAME COLUMN wide TO n")
	w.renamedColumns = map[sqlname.Identifier]sqlname.Identifier{"wide": "n"}
	check.NoError(t, w.apply())

	check.NoError(t, w.publish())
	w.wantByFieldName("id=1 Jan n_3=10", "id=2 Jan n_3=20 n=20")
	check.Contains(t, w.planLake().Warnings, "shows the older values of n as n_3")
	check.NoError(t, w.erase(erasing("id", "1")))
	w.wantLake("2")
}

func TestEachEraOfTheColumnsReadsByFieldID(t *testing.T) {
	forEachEngine(t, func(w *world) {
		_, isWarehouse := w.engine.(inWarehouse)
		alter := func(changes ...string) {
			for _, change := range changes {
				w.engine.exec("ALTER TABLE events " + change)
			}
		}
		w.engine.exec("DELETE FROM events")
		alter("ADD COLUMN n INTEGER", "ADD COLUMN code INTEGER", "ADD COLUMN was INTEGER", "ADD COLUMN secret INTEGER")
		w.engine.exec("INSERT INTO events VALUES (1, '2025-01-10', 10, 20, 30, 40)")
		check.NoError(w.t, w.apply())
		check.NoError(w.t, w.publish())

		// n is widened, code is retyped, was is renamed, and secret is kept out.
		alter("DROP COLUMN n", "ADD COLUMN n BIGINT", "DROP COLUMN code", "ADD COLUMN code VARCHAR(9)", "RENAME COLUMN was TO named")
		w.excluded = archive.Exclusion{"secret"}
		w.dropped = []sqlname.Identifier{"code"}
		w.renamedColumns = map[sqlname.Identifier]sqlname.Identifier{"n_2": "n", "code_2": "code", "was": "named"}
		w.engine.exec("INSERT INTO events (id, happened_at, n, code, named, secret) VALUES (2, '2025-03-10', 5000000000, 'x', 31, 41)")
		check.NoError(w.t, w.apply())
		want := []string{"id=1 Jan n=10 code_4=20 was=30", "id=2 Mar n=5000000000 named=31 code=x"}
		if isWarehouse {
			want = []string{"id=1 Jan n=10 code_4=20 named=30", "id=2 Mar n=5000000000 named=31 code=x"}
		}
		w.wantByFieldName(want...)
		check.Contains(w.t, w.planLake().Warnings, "shows the older values of code as code_4")

		// A column that is dropped must leave exclude_columns, and stays hidden.
		alter("DROP COLUMN secret")
		w.excluded = nil
		w.dropped = append(w.dropped, "secret", "n") // From now on only the stored list says that n and n_2 share an id.
		check.NoError(w.t, w.apply())
		check.NoError(w.t, w.publish())
		w.wantByFieldName(want...)

		// The ids outlive the marker, so nothing is rewritten.
		files := []string{w.file(time.January), w.file(time.March)}
		check.NoError(w.t, w.s3().Delete(w.t.Context(), bucket.Location{Bucket: w.Bucket, Prefix: folder}, archive.MarkerName))
		w.deleteLakeEntry()
		w.takeAdoptionCode()
		check.NoError(w.t, w.apply())
		check.NoError(w.t, w.publish())
		check.Equal(w.t, files, []string{w.file(time.January), w.file(time.March)})
		w.wantByFieldName(want...)
	})
}

// newConvertedWarehouse has archived nothing.
func newConvertedWarehouse(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today})
	w.engine.exec("CREATE TABLE events (id INTEGER, happened_at TIMESTAMP, note VARCHAR(65535))")
	check.NoError(t, w.apply())
	check.NoError(t, w.publish())
	return w
}

func TestAnErasureReachesTheDraftsAndPartsOfAKilledCopy(t *testing.T) {
	w := newConvertedWarehouse(t)
	w.keepVersions()
	w.engine.exec("CREATE TABLE digits (d INTEGER)")
	w.engine.exec("INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)")
	// These 90 rows of 64,000 bytes do not compress.
	w.engine.exec("INSERT INTO events SELECT 10 * a.d + b.d, '2025-01-10', LISTAGG(MD5(CAST(a.d AS VARCHAR) || b.d || c.d || e.d || f.d) || MD5(CAST(a.d AS VARCHAR) || b.d || c.d || e.d || f.d || 'x')) " +
		"FROM digits a, digits b, digits c, digits e, digits f WHERE a.d < 9 GROUP BY 1")
	uploads := func() int {
		return len(check.Must(w.S3.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &w.Bucket})).Uploads)
	}

	isKilled := false
	check.Error(t, w.apply(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		isKilled = isKilled || c.Name == "CompleteMultipartUpload"
		if isKilled {
			return faulttest.ErrInjected
		}
		return send()
	})), "injected")
	check.Equal(t, []int{1, 1}, []int{uploads(), w.versions(time.January)}, "the unfinished uploads and the drafts")

	check.NoError(t, w.erase(erasing("id", "7")))
	check.Equal(t, []int{0, 0}, []int{uploads(), w.versions(time.January)}, "the unfinished uploads and the drafts")
}

func TestAFileThatIsFinishedAfterAnErasureIsDeletedByItsWriter(t *testing.T) {
	w := newConvertedWarehouse(t)
	w.keepVersions()
	w.engine.exec("INSERT INTO events VALUES (1, '2025-01-10', 'a')")
	err := w.apply(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if strings.HasPrefix(c.Name, "PutObject") && strings.HasSuffix(c.Name, ".parquet") {
			check.NoError(t, w.erase(erasing("id", "1")))
		}
		return send()
	}))
	check.ErrorIs(t, err, ledger.ErrOvertaken)
	check.Equal(t, 0, w.versions(time.January), "the files with the erased row")
}

func TestADraftThatADefaultRetentionLocksIsReportedAndHoldsUpAnErasure(t *testing.T) {
	w := newConvertedWarehouse(t)
	w.turnOnObjectLock(&s3types.ObjectLockRule{DefaultRetention: &s3types.DefaultRetention{Mode: s3types.ObjectLockRetentionModeCompliance, Days: new(int32(30))}})
	w.engine.exec("INSERT INTO events VALUES (1, '2025-01-10', 'a')")
	w.converge()
	w.wantServed("1")
	check.Contains(t, w.plan().Warnings, "Object Lock keeps 1 discarded file")
	w.wantWaiting(erasing("id", "2"), "Object Lock keeps 1 discarded file")
}

func TestSweepConversion(t *testing.T) {
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 1, func(t *testing.T, trial *faulttest.Trial) {
				w := newWorld(t, start, config{now: today})
				w.keepVersions()
				w.engine.exec(createEvents)
				w.engine.exec("INSERT INTO events VALUES (1, '2025-01-10'), (11, '2025-01-10'), (4, '2025-06-10')")
				check.NoError(t, w.apply())
				recorded := len(w.trail())

				overtake := w.unlessLocked(func() error { return w.publish() })
				err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.publish(option) }, overtake)
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				if name == "Redshift" { // A database's Glue table has neither file for a moment.
					w.wantServed("1", "11", "4")
				}

				if err := w.publish(); !errors.Is(err, ledger.ErrOvertaken) {
					check.NoError(t, err)
				}
				w.converge()
				check.NoError(t, w.publish())
				w.wantServed("1", "11", "4")
				w.wantByFieldName("id=1 Jan", "id=11 Jan")
				check.Equal(t, 1, w.storedFiles(time.January), "the files, drafts included")
				check.Equal(t, nil, w.Objects(folder+"retention_drafts/"))
				check.Equal(t, recorded, len(w.trail()), "the events of the audit trail")
			})
		})
	}
}
