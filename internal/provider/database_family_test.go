package provider_test

import (
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

const (
	withLines = `purge = "delete"
    hot_for = "15 days"
  }

  table {
    name        = "public.lines"
    time_column = "created_at"
    # more
    time_from {
      table = "public.issuance"
      on    = { issuance_id = "id" }
    }`
	linesRestore = `
resource "retention_database_restore" "lines" {
  database_archive = retention_database_archive.acme.id
  table            = "public.lines"
  from             = "2025-01-01"
  through          = "2025-05-31"
}
`
)

func TestADatabaseFamilyFromPlanToRestore(t *testing.T) {
	w := newClientWorld(t)
	w.db.Exec(`ALTER TABLE issuance ADD PRIMARY KEY (id); CREATE TABLE lines (id int, issuance_id int REFERENCES issuance ON DELETE CASCADE);
		INSERT INTO lines VALUES (11, 1), (12, 1), (21, 2), (41, 4)`)
	family := replace(t, w.archive(), `purge       = "delete"`, withLines)
	w.configure(replace(t, family, "# more", `hot_for = "14 days"`+"\n"+`purge = "none"`))
	w.plan(exitError).says("Invalid table[1].hot_for", "Invalid table[1].purge", "leave with those of public.issuance")
	w.configure(replace(t, w.archive(), `purge       = "delete"`, ""))
	w.plan(exitError).says("Invalid table[0].purge", `add purge = "none" or`)

	w.configure(family)
	w.converge().says("public.issuance (acme): will move 1 row before 2025-05-31", "public.lines (acme): will move 2 rows before 2025-05-31")
	w.wantIDs("lines", "21 41")
	check.Contains(t, []string{string(w.ReadObject("acme/_declaration.json"))}, `"format_version":2`)

	w.loseState()
	w.run(exitOK, "import", "retention_database_archive.acme", w.Location("acme/"))
	w.plan(exitOK)

	w.binary(exitOK, "run", "--step", "copy", "--as-of", "2025-06-16")
	w.wantIDs("lines", "21 41")
	w.binary(exitOK, "run", "--step", "purge", "--as-of", "2025-06-16")
	w.wantIDs("lines", "41")

	// Without hot_for, both tables have the default.
	w.configure(replace(t, family, `hot_for = "15 days"`, ""), linesRestore)
	w.converge().says("will restore 2 rows of 2025-01-05 and 2025-05-31 into public.issuance", "will restore 3 rows", `"15 days" -> "14 days"`)
	w.wantIDs("issuance", "1 2 3 4")
	w.wantIDs("lines", "11 12 21 41")
}

func TestADatabaseTableWithNoPolicyLeadsAnotherToItsTime(t *testing.T) {
	w := newClientWorld(t)
	w.db.Exec("CREATE TABLE lines AS SELECT id * 10 AS id, id AS issuance_id FROM issuance; CREATE TABLE notes AS SELECT id * 10 AS id, id AS line FROM lines")
	w.configure(replace(t, w.archive(), `"public.issuance"`, `"public.lines"`, `purge       = "delete"`, `time_from {
      table = "public.issuance"
      on    = { issuance_id = "id" }
    }
  }

  table {
    name        = "public.notes"
    time_column = "created_at"
    purge       = "delete"
    time_from {
      table = "public.lines"
      on    = { line_id = "id" }
    }`))
	w.plan(exitError).says("Invalid table[1].time_from", "has no column named line_id")
	w.db.Exec("ALTER TABLE notes RENAME line TO line_id")
	w.converge().says("public.notes (acme): will move 2 rows")
	w.wantIDs("notes", "300 400")
	w.wantIDs("lines", "10 20 30 40")

	w.loseState()
	w.run(exitOK, "import", "retention_database_archive.acme", w.Location("acme/"))
	w.plan(exitOK)
}
