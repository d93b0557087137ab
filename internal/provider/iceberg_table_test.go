package provider_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func rowsInIceberg(w *sandboxtest.World, name string) (rows int64) {
	for _, f := range check.Must(w.Iceberg(name)).Files {
		rows += f.Rows
	}
	return rows
}

func TestAnIcebergTableOfAWarehouse(t *testing.T) {
	w := archivedWorld(t)
	example := string(check.Must(os.ReadFile(filepath.Join(examplesDir, "resources/retention_iceberg_table/resource.tf"))))
	lake := replace(t, example, `"core/archive.fact_events"`, "retention_external_table.events.id", `"lake"`, "local.glue_database", `"s3://acme-lake/events/"`, `"${local.root}lake/"`, `= "events"`, `= " Lake_Events"`)

	w.configure(job{}.String(), replace(t, lake, "Lake_Events", "lake.events", `"${local.root}lake/"`, `"s3://acme-lake"`))
	w.run(exitError, "validate").says(`write glue_database = "lake" and name = "events"`, "is a whole bucket")

	w.configure(job{}.String(), lake)
	w.converge().says("public.events: will rewrite")
	check.Equal(t, 3, rowsInIceberg(w.World, "lake_events"))

	check.Must(w.Glue.DeleteTable(t.Context(), &glue.DeleteTableInput{DatabaseName: &w.GlueDatabase, Name: new("lake_events")}))
	w.binary(exitOK, "status", "--as-of", today).says("as the Iceberg table", "Overdue: create Iceberg table")
	w.binary(exitOK, "run", "--as-of", today)
	check.Equal(t, 3, rowsInIceberg(w.World, "lake_events"))

	w.loseState()
	w.configure(job{}.String(), replace(t, lake, "Lake_Events", "history", "}lake/", "}history/"), importOf("retention_iceberg_table.events", "core/Archive.Events/iceberg"))
	w.apply(exitOK).says("1 to import, 4 to add, 1 to change", "will remove "+w.GlueDatabase+".lake_events from Glue")
	check.Equal(t, 0, rowsInIceberg(w.World, "lake_events"))
	check.Equal(t, 3, rowsInIceberg(w.World, "history"))
}

const databaseIceberg = `
resource "retention_iceberg_table" "issuance" {
  database_archive = retention_database_archive.acme.id
  table            = "public.issuance"
  glue_database    = local.glue_database
  name             = "issuance"
  location         = "${local.root}lake/"
}
`

func TestAnIcebergTableBeginsWithItsDatabaseArchive(t *testing.T) {
	w := newClientWorld(t)
	w.configure(w.archive(), databaseIceberg)
	w.converge()
	check.Equal(t, 2, rowsInIceberg(w.World, "issuance"))

	w.db.Exec("ALTER TABLE issuance RENAME padding TO filler")
	w.plan(exitOK).wantNotices("public.issuance (acme): a renamed column reads as two columns in the Iceberg table").says("COALESCE(filler, padding)")
	w.db.Exec("ALTER TABLE issuance RENAME filler TO padding")

	w.loseState()
	w.configure(w.archive(), databaseIceberg, importOf("retention_iceberg_table.issuance", w.Location("acme/public.issuance/iceberg")))
	w.apply(exitOK).says("1 to import, 1 to add, 0 to change")
	files := w.Objects("lake/")
	w.run(exitOK, "destroy", "-auto-approve")
	check.Equal(t, "", check.Must(w.Iceberg("issuance")).MetadataURL)
	check.Equal(t, files, w.Objects("lake/"))

	w.db.Exec("ALTER TABLE issuance RENAME padding TO filler")
	w.configure(w.archive(), databaseIceberg)
	w.plan(exitChanges).says("a renamed column reads as two columns", "Older files have padding")
}
