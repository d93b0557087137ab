package provider_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
)

const notesOfEvents = `
resource "retention_external_table" "notes" {
  archive_schema = retention_archive_schema.archive.id
  name           = "notes"
  location       = "${local.root}notes/"
  source {
    table       = "public.notes"
    time_column = "event_ts"
    time_from {
      table = "public.events"
      on    = { event_id = "id" }
    }
  }
}
`

func TestAFamilyNeedsNoDependsOn(t *testing.T) {
	w := newWorld(t)
	w.Exec("ALTER TABLE public.events ADD PRIMARY KEY (id)",
		"CREATE TABLE public.notes (id INT, event_id INT REFERENCES public.events (id))", "INSERT INTO public.notes VALUES (11, 1), (12, 1), (51, 5)")

	t.Log("The parent alone would leave orphans.")
	w.configure(job{}.String())
	w.plan(exitChanges).says("foreign key notes_event_id_fkey of public.notes refers to it", `time_from { table = "public.events" }`, `accept_risks = ["foreign_keys"]`)

	t.Log("A child that Terraform plans after the policy stops the plan.")
	w.configure(job{}.String(), replace(t, notesOfEvents, "  source {", "  depends_on = [retention_policy.events]\n  source {"))
	w.plan(exitError).says("was planned before public.notes joined its family")

	t.Log("A child has no policy.")
	w.configure(job{}.String(), notesOfEvents, `resource "retention_policy" "notes" {
  external_table = retention_external_table.notes.id`+deletePolicy+"}")
	w.plan(exitError).says("whose policy archives the rows of both: remove the policy of public.notes")

	t.Log("The policy waits for a child that is slow to apply.")
	w.configure(job{}.String(), notesOfEvents)
	w.plan(exitChanges, "-out=saved").says(`joining_tables = [ + "public.notes", ]`, "will move 3 rows", "public.notes: will move 2 rows").omits("foreign key")
	w.BeforeSQL(func(ctx context.Context, sql dataapi.SQL) error {
		if strings.HasPrefix(sql.Text, `UPDATE "retention"."public_notes`) && w.statementsWith("UNLOAD") == 0 {
			w.awaitView(ctx)
		}
		return nil
	})
	w.apply(exitOK, "saved")
	w.wantHot(4, 5)
	w.wantIDs("public.notes", 51)
	w.wantIDs("archive.notes", 11, 12)

	t.Log("A child that comes after its parent's purge is reported, although there is no work.")
	w.Exec("INSERT INTO public.notes VALUES (13, 1)")
	w.plan(exitOK).wantNotices("public.notes: keeps 1 row with no time hot")
	w.Exec("DELETE FROM public.notes WHERE id = 13")

	t.Log("An import finds the link.")
	check.NoError(t, os.Remove(filepath.Join(w.dir, "terraform.tfstate")))
	w.run(exitOK, "import", "retention_external_table.notes", "core/archive.notes")
	w.plan(exitChanges).omits("time_from")
}

// awaitView returns a moment after the union view is declared, which is when Terraform starts the policy.
func (w *world) awaitView(ctx context.Context) {
	for ctx.Err() == nil && w.statementsWith("CREATE OR REPLACE VIEW") == 0 {
		time.Sleep(50 * time.Millisecond)
	}
	time.Sleep(time.Second)
}
