package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func TestADatabasesTablesFillItsArchive(t *testing.T) {
	w := newClientWorld(t)
	w.db.Exec(`CREATE TABLE "Claims" (id int, created_at text, seen_on date); INSERT INTO "Claims" VALUES (1, '', '2020-01-01')`,
		"CREATE TABLE parted (id int, created_at timestamp) PARTITION BY RANGE (created_at); CREATE TABLE parted_rest PARTITION OF parted DEFAULT",
		"CREATE TABLE users (id int, born_on date); CREATE TABLE tmp_load (created_at date); CREATE VIEW recent AS SELECT * FROM issuance")
	connection := fmt.Sprintf("database {\n host = %q\n port = %d\n name = %q\n user = %q\n}", w.db.Host, w.db.Port, w.db.Name, w.db.User)
	config := `
data "retention_tables" "public" {
  database_archive = "${local.root}acme/"
  pattern          = " Public.* "
  exclude_tables   = ["public.tmp_*"]
  time_columns     = ["Created_At", "seen_on"]
  ` + connection + `
}

resource "retention_database_archive" "acme" {
  client   = "acme"
  location = local.root
  ` + connection + `

  dynamic "table" {
    for_each = data.retention_tables.public.tables

    content {
      name        = table.key
      time_column = table.value.time_column
      purge       = "delete"
    }
  }
}

output "listing" {
  value = [keys(data.retention_tables.public.tables), data.retention_tables.public.without_time_column, data.retention_tables.public.without_policy]
}
`
	w.configure(config, databaseRestore)
	w.apply(exitOK)
	w.wantIDs(`"Claims"`, "")
	w.wantIDs("dispute", "1 2")

	// The restore's table has a time column too, and is not listed.
	w.apply(exitOK).says("0 added, 0 changed")
	want := [][]string{{`public."Claims"`, "public.issuance", "public.parted"}, {"public.users"}, {"public.users"}}
	check.Equal(t, want, outputOf[[][]string](w.cli, "listing"))

	w.configure(replace(t, config, " Public.* ", "pubic.*"))
	w.plan(exitError).says("Invalid pattern", "no schema pubic")
}

func TestTheModuleCoversASchema(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	check.NoError(t, os.CopyFS(filepath.Join(w.dir, "retention"), os.DirFS(filepath.Join(examplesDir, "modules", "retention"))))
	w.Exec("CREATE SCHEMA segment",
		"CREATE TABLE segment.tracks (id INT, sent_at TIMESTAMP, received_at TIMESTAMP)", "INSERT INTO segment.tracks VALUES (1, '2025-06-01', '2020-01-01'), (2, '2020-01-01', '2025-06-01')",
		"CREATE TABLE segment.pages (id INT, at DATE, ip VARCHAR(16))", "INSERT INTO segment.pages VALUES (1, '2020-01-01', 'a'), (2, '2020-01-01', 'b')",
		"CREATE TABLE segment.users (id INT, born_on DATE)",
		"CREATE TABLE segment.places (received_at TIMESTAMP, shape GEOMETRY)",
		"CREATE TABLE segment.mv_tbl__daily__0 (received_at TIMESTAMP)",
		"CREATE TABLE segment.other_retention_append (received_at TIMESTAMP)")
	config := `
module "retention" {
  source        = "./retention"
  warehouse     = "core"
  glue_database = local.glue_database
  iam_role      = local.role
  location      = local.root

  patterns = {
    "segment.*" = { time_columns = ["received_at", "sent_at"], hot_for = "13 months", purge = "delete", max_purge_rows = 1 }
  }
  tables = {
    "Segment.Pages" = { time_column = "at", hot_for = "13 months", purge = "delete", where = "id = 1", exclude_columns = ["ip"] }
  }
}

resource "retention_ttl" "places" {
  table       = "segment.places"
  time_column = "received_at"
  keep_for    = "1 year"
}

data "retention_tables" "afterwards" {
  pattern      = "segment.*"
  time_columns = ["received_at"]
  depends_on   = [module.retention, retention_ttl.places]
}

output "module" { value = [keys(module.retention.views), module.retention.uncovered, data.retention_tables.afterwards.without_policy] }
`
	w.configure(replace(t, config, "where =", "were ="))
	w.run(exitOK, "get")
	w.plan(exitError).says("Segment.Pages has no setting named were")

	w.configure(config)
	w.apply(exitOK).says("are not archived: segment.places, segment.users")
	check.Equal(t, [][]string{{"Segment.Pages", "segment.tracks"}, {"segment.places", "segment.users"}, {"segment.users"}}, outputOf[[][]string](w.cli, "module"))
	w.wantIDs("segment.tracks", 2)
	w.wantIDs("segment.pages", 2)
	w.wantIDs("segment.pages_all WHERE ip IS NULL", 1)

	// One table is dropped, one is damaged and has a row that is due, and one is new.
	w.Exec("DROP TABLE segment.tracks", "INSERT INTO segment.pages VALUES (1, '2021-01-01', 'c')",
		`CREATE TABLE segment."new-screens" (id INT, sent_at DATE)`, `INSERT INTO segment."new-screens" VALUES (1, '2020-01-01')`)
	for _, file := range w.Objects("Segment/Pages/") {
		if filepath.Ext(file) == ".parquet" {
			w.DeleteObject(file)
		}
	}
	w.apply(exitError).says("Plan: 3 to add, 2 to change, 2 to destroy", "and is left as it is", "core/archive.segment_pages has a problem, which a warning")
	w.wantIDs("segment.pages", 1, 2)
	w.wantIDs(`segment."new-screens"`)
	w.wantIDs(`segment."new-screens_all"`, 1)
	w.wantIDs("archive.segment_tracks", 1)

	// A change of the damaged table's settings is not passed over.
	w.configure(replace(t, config, "where =", "max_file_size_mb = 64, where ="))
	w.apply(exitError).says("is damaged").omits("and is left as it is")
}
