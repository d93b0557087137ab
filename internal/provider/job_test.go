package provider_test

import (
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// TestArchiveJob uses none of the sandbox's knobs, so it also runs on another S3 and Glue, and on AWS.
func TestArchiveJob(t *testing.T) {
	w := newWorld(t)
	w.insert([]string{"6", sandboxtest.Null, "6.00", "no time"})
	w.configure(job{}.String())

	t.Log("The first plan previews the work and writes nothing.")
	w.plan(exitChanges, "-out=saved").says(
		`id = "core/archive.events"`,
		`archived_before = "2024-05-01"`,
		"Warning: core/archive.events: will archive and DELETE 3 rows before 2024-05-01",
		"2024-01 2 rows 2024-03 1 row",
		"keeps 1 row with no time hot",
	).omits("known after apply")
	w.wantIDs("public.events", 1, 2, 3, 4, 5, 6)
	w.wantSchemas()
	wantSame(t, "the bucket", nil, w.Objects(""))
	_, err := w.Glue.GetDatabase(t.Context(), &glue.GetDatabaseInput{Name: &w.GlueDatabase})
	if _, absent := errors.AsType[*gluetypes.EntityNotFoundException](err); !absent {
		t.Errorf("looking for the Glue database gave %v, want none to be found", err)
	}

	t.Log("The apply moves the cold rows, and leaves nothing to do.")
	w.apply(exitOK, "saved")
	w.wantHot(4, 5, 6)
	w.wantIDs("archive.events", 1, 2, 3)
	w.plan(exitOK).omits("DELETE")

	t.Log("A month falls due.")
	w.asOf = `"2025-07-01"`
	w.configure(job{}.String())
	w.converge().says(
		"0 to add, 1 to change, 0 to destroy",
		`archived_before = "2024-05-01" -> "2024-06-01"`,
		"archive and delete 2024-05",
		"will archive and DELETE 1 row before 2024-06-01",
	)
	w.wantHot(5, 6)
	files := w.files("")

	t.Log("Destroy removes the definitions and keeps the data.")
	w.destroy()
	w.wantSchemas("retention")
	if _, err := w.TryQuery("SELECT id FROM public.events_all"); err == nil {
		t.Error("the view outlived the destroy")
	}
	w.wantIDs("public.events", 5, 6)
	wantSame(t, "the files after a destroy", files, w.files(""))

	t.Log("The next apply brings the history back.")
	w.apply(exitOK).omits("DELETE")
	w.wantHot(5, 6)

	t.Log("Lost state costs nothing.")
	w.loseState()
	w.converge().says("4 to add").omits("DELETE")
	w.wantHot(5, 6)
	wantSame(t, "the files after the state was lost", files, w.files(""))
}

// wantSchemas looks at the two that the job makes.
func (w *world) wantSchemas(want ...string) {
	w.t.Helper()
	var got []string
	for _, row := range w.Query("SELECT nspname FROM pg_namespace WHERE nspname IN ('archive', 'retention') ORDER BY 1") {
		got = append(got, row[0])
	}
	wantSame(w.t, "the schemas", want, got)
}

func TestReplacingAndRenamingResourcesMovesNoData(t *testing.T) {
	w := archivedWorld(t)
	files := w.files("")

	w.apply(exitOK, "-replace=retention_archive_schema.archive", "-replace=retention_external_table.events", "-replace=retention_policy.events")
	w.wantHot(4, 5)

	w.configure(replace(t, job{}.String(), `"events"
  location`, `"events_cold"
  location`))
	w.converge().says(`"core/archive.events" -> "core/archive.events_cold"`).omits("DELETE")
	w.wantHot(4, 5)
	w.wantIDs("archive.events_cold", 1, 2, 3)
	wantSame(t, "the files", files, w.files(""))
}
