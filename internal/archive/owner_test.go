package archive_test

import (
	"strings"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestACloneChangesNothingUntilItAdoptsTheArchive(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.tiers = tierAfter(60, bucket.StandardIA)
		w.converge()
		clone := *w
		clone.engine = w.engine.clone()
		clone.now = today.AddDate(0, 1, 0)
		objects := w.Objects("")

		check.Error(w.t, clone.apply(), "Nothing is changed")
		clone.wantHot("4")
		check.Equal(w.t, objects, w.Objects(""), "the objects")

		clone.adopt = firstMatch(w.t, `adopt = "(\w+)"`, clone.plan().Problems)
		clone.converge()
		clone.wantHot()
		clone.wantServed("1", "2", "3", "4")
		check.Error(w.t, w.apply(), "Nothing is changed")

		// The former owner's destroy leaves the new owner's rules, settings and Glue table.
		check.NoError(w.t, w.engine.destroy(w.config))
		check.Equal(w.t, nil, clone.plan().Pending, "the new owner's plan")
	})
}

func TestALocationInsideAnArchiveIsRefused(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.WriteObject(archive.MarkerName, []byte(`{"format_version":1}`))
		_, err := w.engine.plan(w.config)
		check.Error(w.t, err, "inside the archive at "+w.Location(""))
		check.Error(w.t, w.apply(), "inside the archive at "+w.Location(""))
		check.Equal(w.t, []string{archive.MarkerName}, w.Objects(""), "the objects")
	})
}

func TestTheArchiveOfAnotherEngineIsRefused(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.converge()
		other := *w
		other.engine = newWarehouse(w.t, w.World)
		if _, same := w.engine.(inWarehouse); same || sandboxtest.OnlyMySQL() {
			other.engine = newDatabase(w.t, w.World)
		}
		other.engine.exec(createEvents)

		err := other.apply()
		check.Error(w.t, err, "holds the archive of a", "Choose another location")
		if strings.Contains(err.Error(), "adopt") {
			w.t.Errorf("an adoption is offered: %v", err)
		}
	})
}

func TestACopyInsideAnArchiveIsRefused(t *testing.T) {
	forEachEngine(t, func(w *world) {
		check.NoError(w.t, w.apply())
		w.bucket = w.newBucket()
		w.copyTo(w.bucket)
		w.takeAdoptionCode()
		check.Must(w.s3().Put(w.t.Context(), w.bucket, archive.MarkerName, []byte(`{"format_version":1}`), bucket.PutOptions{}))

		_, err := w.engine.plan(w.config)
		check.Error(w.t, err, "inside the archive at s3://"+w.bucket+"/")
		check.Error(w.t, w.apply(), "inside the archive at s3://"+w.bucket+"/")
	})
}
