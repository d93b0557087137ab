package provider_test

import (
	"fmt"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func TestADatabaseTableWithAFormatAZoneAndAnExclusion(t *testing.T) {
	w := newClientWorld(t)
	w.db.Exec("ALTER TABLE issuance ALTER created_at TYPE bigint USING extract(epoch FROM created_at)")
	with := func(zone, excluded string) string {
		settings := fmt.Sprintf("purge = \"delete\"\ntime_format = \"epoch_seconds\"\ntime_zone = %q\nexclude_columns = [%q]", zone, excluded)
		return replace(t, w.archive(), `purge       = "delete"`, settings)
	}
	w.configure(with("Asia/Tokyo", "pading"))
	w.plan(exitError).says("Invalid table[0].exclude_columns", "has no column pading to exclude")

	w.db.Exec("CREATE TABLE claims (issuance_id int)")
	w.configure(replace(t, w.archive(), "  table {", `table {
		name            = "public.claims"
		time_column     = "created_at"
		time_format     = "epoch_seconds"
		purge           = "none"
		exclude_columns = ["issuance_id"]
		time_from {
			table = "public.calendar"
			on    = { issuance_id = "id" }
		}
	}
	table {`))
	w.db.Exec("CREATE TABLE calendar (id int PRIMARY KEY, created_at bigint)")
	w.plan(exitError).says("time_from joins by issuance_id")

	w.configure(with("asia/tokyo", "Padding"))
	w.converge().says("will move 1 row before 2025-06-01", "public.issuance (acme): will permanently DELETE the values of padding")
	w.wantIDs("issuance", "2 3 4")
	check.Contains(t, string(w.ReadObject("acme/_declaration.json")), `"format_version":2`)
	w.binary(exitOK, "run", "--as-of", "2025-06-16")
	w.binary(exitOK, "lookup", "--table", "public.issuance", "--where", "id=2", "--from", "2025-06-01").says("Found 1 row")

	w.asOf = "2025-06-16"
	w.loseState()
	w.configure(with("Asia/Tokyo", "padding"), fmt.Sprintf("import {\n to = retention_database_archive.acme\n id = %q\n}\n", w.Location("acme/")))
	w.apply(exitOK).says("1 imported, 0 added, 0 changed")

	w.configure(with("UTC", "padding"))
	w.plan(exitError).says("Invalid table[0].time_zone", `set it to "Asia/Tokyo"`)

	w.asOf = today
	w.db.Exec("INSERT INTO issuance VALUES (5, 1740000000, 'kept')")
	w.configure(replace(t, with("Asia/Tokyo", "padding"), `["padding"]`, "[]"))
	w.apply(exitOK)
	w.binary(exitChanges, "lookup", "--table", "public.issuance", "--where", "padding=kept").says("Found 1 row", "has been in exclude_columns")
}
