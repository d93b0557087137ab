package provider_test

import (
	"errors"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-retention/internal/sandbox/check"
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
		"Warning: public.events: will move 3 rows before 2024-05-01",
		"Periods: 2024-01 and 2024-03.",
		"keeps 1 row with no time hot",
	).omits("known after apply")
	w.wantIDs("public.events", 1, 2, 3, 4, 5, 6)
	w.wantSchemas()
	check.Equal(t, nil, w.Objects(""), "the bucket")
	_, err := w.Glue.GetDatabase(t.Context(), &glue.GetDatabaseInput{Name: &w.GlueDatabase})
	if _, absent := errors.AsType[*gluetypes.EntityNotFoundException](err); !absent {
		t.Errorf("looking for the Glue database gave %v, want none to be found", err)
	}

	t.Log("The apply moves the cold rows, and leaves nothing to do.")
	w.apply(exitOK, "saved")
	w.wantHot(4, 5, 6)
	w.wantIDs("archive.events", 1, 2, 3)
	w.plan(exitOK).wantNotices()

	t.Log("A month falls due.")
	w.asOf = `"2025-07-01"`
	w.configure(job{}.String())
	w.converge().says(
		"0 to add, 1 to change, 0 to destroy",
		`archived_before = "2024-05-01" -> "2024-06-01"`,
		"not done yet: archive and delete 2024-05",
		"will move 1 row before 2024-06-01",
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
	check.Equal(t, files, w.files(""), "the files after a destroy")

	t.Log("The next apply brings the history back.")
	w.apply(exitOK).omits("DELETE")
	w.wantHot(5, 6)

	t.Log("Lost state costs nothing.")
	w.loseState()
	w.converge().says("4 to add").omits("DELETE")
	w.wantHot(5, 6)
	check.Equal(t, files, w.files(""), "the files after the state was lost")
}

// wantSchemas looks at the two that the job makes.
func (w *world) wantSchemas(want ...string) {
	w.t.Helper()
	var got []string
	for _, row := range w.Query("SELECT nspname FROM pg_namespace WHERE nspname IN ('archive', 'retention') ORDER BY 1") {
		got = append(got, row[0])
	}
	check.Equal(w.t, want, got, "the schemas")
}

func TestReplacingAndRenamingMovesNoData(t *testing.T) {
	w := archivedWorld(t)
	files := w.files("")

	w.apply(exitOK, "-replace=retention_archive_schema.archive", "-replace=retention_external_table.events", "-replace=retention_policy.events")
	w.wantHot(4, 5)

	w.configure(replace(t, job{}.String(), `name           = "events"`, `name = "history"`, `name          = "archive"`, `name = "cold"`))
	w.converge().says(`"core/archive.events" -> "core/cold.history"`).omits("DELETE")
	w.wantHot(4, 5)
	w.wantIDs("cold.history", 1, 2, 3)
	check.Equal(t, files, w.files(""), "the files")
}

// In both of these, Terraform may destroy the old resource after it has created the new one, and they are one object.
func TestAResourceIsNotDestroyedUnderItsSuccessor(t *testing.T) {
	w := newWorld(t)
	const createFirst = "lifecycle { create_before_destroy = true }"
	w.configure(job{view: createFirst}.withoutPolicy(), periodByHand("march", "2024-03", "delete"))
	w.apply(exitOK)
	w.apply(exitOK, "-replace=retention_external_table.events", "-replace=retention_union_view.events")
	w.wantHot(1, 2, 4, 5)

	w.configure(replace(t, job{}.String(), `" "events" {`, `" "renamed" {`, `" "archive" {`, `" "renamed" {`,
		".archive.id", ".renamed.id", "table.events", "table.renamed", "view.events", "view.renamed"))
	w.apply(exitOK).says("4 added, 0 changed, 4 destroyed")
	w.wantHot(4, 5)
	w.plan(exitOK)
}

func TestPeriodsFollowTheSourcesGrainZoneAndTimeFormat(t *testing.T) {
	w := newWorld(t)
	midnight := time.Date(2024, time.May, 15, 4, 0, 0, 0, time.UTC).UnixMilli() // in New York
	w.Exec("CREATE TABLE public.clicks (id INT, millis BIGINT)", fmt.Sprintf("INSERT INTO public.clicks VALUES (1, %d), (2, %d)", midnight-1, midnight))
	w.asOf = `"2025-06-15T12:00:00Z"`
	w.configure(replace(t, job{source: `
    time_format = "epoch_milliseconds"
    grain       = "day"
    time_zone   = "America/New_York"`}.String(), `"public.events"`, `"public.clicks"`, "event_ts", "millis"))
	w.converge().says("move 1 row before 2024-05-15", "Periods: 2024-05-14.")
	w.wantIDs("public.clicks", 2)
	w.wantIDs("archive.events WHERE event_day = 14", 1)
}

func TestACloneChangesNothingUntilItAdoptsTheArchive(t *testing.T) {
	w := archivedWorld(t)
	original := w.SQL
	w.Cluster = w.Clone("restored")
	w.SQL = w.On(w.Cluster)
	w.asOf = `"2025-07-01"`
	w.configure(job{}.String())
	refusal := w.apply(exitError).says("belongs to another warehouse")
	w.wantHot(4, 5)

	w.configure(job{table: regexp.MustCompile(`adopt = "\w+"`).FindString(unwrapped(refusal.text))}.String())
	w.converge().says("will move 1 row").omits("will fail the apply")
	w.wantHot(5)
	check.Equal(t, "2", original.Value("SELECT COUNT(*) FROM public.events"), "the first warehouse's hot rows")
}
