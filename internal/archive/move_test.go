package archive_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
	"terraform-provider-retention/internal/trail"
)

var formerName = sqlname.Relation{Schema: "public", Name: "happenings"}

func (w *world) newBucket() string {
	name := w.Bucket + "-copy"
	check.Must(w.S3.CreateBucket(w.t.Context(), &s3.CreateBucketInput{Bucket: &name}))
	return name
}

// copyTo copies every object. With KMS the same bytes get another ETag.
func (w *world) copyTo(name string) {
	for _, key := range w.Objects("") {
		check.Must(w.s3().Put(w.t.Context(), name, key, w.ReadObject(key), bucket.PutOptions{KMSKey: "alias/other"}))
	}
}

// archiveAndRename archives the table under a former name, and then calls it events.
func (w *world) archiveAndRename() {
	w.engine.exec("ALTER TABLE events RENAME TO happenings")
	w.renamed = formerName
	check.NoError(w.t, w.apply())
	w.engine.exec("ALTER TABLE happenings RENAME TO events")
	w.renamed = sqlname.Relation{}
	w.previous = formerName
}

func TestPreviousTableCarriesTheArchiveOver(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.archiveAndRename()
		w.engine.exec("INSERT INTO events VALUES (5, '2025-05-20')")
		check.Contains(w.t, w.plan().Pending, "carry the archive of public.happenings over to public.events")
		w.converge()
		w.wantHot("4")
		w.wantServed("1", "2", "3", "4", "5")

		// Neither the ledger nor the argument is needed to find the archive again.
		w.previous = sqlname.Relation{}
		head, slices := w.ledgerTables()
		w.engine.exec("DROP TABLE " + head + ", " + slices)
		w.takeAdoptionCode()
		w.tiers = expireAfter(120)
		w.converge()
		w.wantServed("2", "3", "4", "5")
		told := status.ReadTrail(w.t.Context(), w.readTrail, trail.Query{}, []string{"public.events"})
		check.Equal(w.t, []string{
			"public.happenings, purged to S3: 3 rows", "public.events, renamed from public.happenings", "public.events, purged to S3: 1 row",
			"public.events, archive adopted", "public.events, expired from the archive: 1 row",
		}, lists.Map(told.Entries, withoutPeriods), "the trail")

		w.engine.exec("ALTER TABLE events RENAME TO happenings")
		w.renamed = formerName
		check.Error(w.t, w.apply(), `add previous_table = "public.events"`)
		w.previous = events
		w.converge()
	})
}

func TestACopyInAnotherBucketIsAdoptedOnceItIsReadBack(t *testing.T) {
	forEachEngine(t, func(w *world) {
		check.NoError(w.t, w.apply())
		moved := *w
		moved.bucket = w.newBucket()
		check.Error(w.t, moved.apply(), w.Location(folder), "copy")

		w.copyTo(moved.bucket)
		check.Error(w.t, moved.apply(), "is a copy of the one at "+w.Location(folder))
		moved.takeAdoptionCode()
		january := w.file(time.January)
		put := func(content []byte) {
			check.Must(w.s3().Put(w.t.Context(), moved.bucket, january, content, bucket.PutOptions{}))
		}
		put(w.ReadObject(w.file(time.March)))
		check.Error(w.t, moved.apply(), "is not adopted", "2025-01-10")
		w.converge()
		w.wantServed("1", "2", "3", "4")

		put(w.ReadObject(january))
		w.engine.exec("INSERT INTO events VALUES (5, '2025-05-20')")
		moved.converge()
		check.Error(w.t, w.apply(), "an outdated copy")
		for _, key := range w.Objects("") {
			w.DeleteObject(key)
		}
		moved.wantHot("4")
		moved.wantServed("1", "2", "3", "4", "5")
	})
}

func TestAnOutdatedCopyIsNotAdopted(t *testing.T) {
	forEachEngine(t, func(w *world) {
		check.NoError(w.t, w.apply())
		moved := *w
		moved.bucket = w.newBucket()
		w.copyTo(moved.bucket)
		w.engine.exec("INSERT INTO events VALUES (5, '2025-05-20')")
		check.NoError(w.t, w.apply())

		check.Error(w.t, moved.apply(), "an outdated copy")
		w.wantServed("1", "2", "3", "4", "5")
	})
}

func TestSweepRecords(t *testing.T) {
	t.Parallel()
	for event, prepare := range map[string]func(*world){
		"rename": (*world).archiveAndRename,
		"copy": func(w *world) {
			check.NoError(w.t, w.apply())
			w.bucket = w.newBucket()
			w.copyTo(w.bucket)
			w.takeAdoptionCode()
		},
		"lost ledger": func(w *world) {
			check.NoError(w.t, w.apply())
			head, slices := w.ledgerTables()
			w.engine.exec("DELETE FROM " + head)
			w.engine.exec("DROP TABLE " + slices)
			w.takeAdoptionCode()
		},
		"lost receipt": func(w *world) {
			check.NoError(w.t, w.apply())
			w.WriteObject(w.receipts()[0], []byte(archive.ReceiptName))
		},
	} {
		for name, start := range enginesFor(t) {
			t.Run(event+" "+name, func(t *testing.T) {
				faulttest.Sweep(t, 1, func(t *testing.T, trial *faulttest.Trial) {
					w := newWorld(t, start, config{now: today})
					w.engine.exec(createEvents)
					w.engine.exec(fillEvents)
					prepare(w)
					err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.apply(option) }, w.overtake)
					if trial.IsHarmless() {
						check.NoError(t, err)
					}
					w.converge()
					w.wantServed("1", "2", "3", "4")
					trial.WantTrail(t, w.readTrail)
				})
			})
		}
	}
}

// overtake applies while another apply is held up. In a database it would wait its turn, so that one is cut off first.
func (w *world) overtake() error {
	if e, isDatabase := w.engine.(inDatabase); isDatabase {
		e.db.CutOff()
	}
	return w.apply()
}
