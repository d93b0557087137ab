package provider_test

import (
	"slices"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

const databaseErasure = `
resource "retention_erasure" "request" {
  database_archive = retention_database_archive.acme.id
  table            = "public.issuance"
  match            = { holder = split("\n", file("people.txt")) }
}

output "erasure" {
  value = { for name in ["id", "complete", "hot_rows", "archived_rows"] : name => retention_erasure.request[name] }
}
`

func TestAnErasureFromADatabaseShowsNoValueAndARunFinishesIt(t *testing.T) {
	const person = "whistler"
	w := newClientWorld(t)
	w.db.Exec("ALTER TABLE issuance ADD holder text, ADD PRIMARY KEY (id)", "UPDATE issuance SET holder = '"+person+"' WHERE id <> 2",
		"CREATE TABLE transfers (issuance int REFERENCES issuance)", "INSERT INTO transfers VALUES (4)")
	w.write("people.txt", "\ufeffnobody\r\n"+person+"\r\n")
	w.configure(w.archive(), replace(t, databaseErasure, `table            = "public.issuance"`, ""))
	w.run(exitError, "validate").says("database archive has several tables")
	w.configure(w.archive())
	w.apply(exitOK)

	w.configure(w.archive(), databaseErasure)
	env := w.env
	w.env = append(slices.Clone(env), "TF_LOG_PROVIDER=trace")
	w.apply(exitOK).says("will permanently ERASE 2 rows", "finds no row for 1 of 2 values of holder", "leaves 1 hot row, which others refer to", "is not complete").omits(person)
	w.env = env
	check.Equal(t, erasureOutcome{Hot: 1, Archived: 1}, outputOf[erasureOutcome](w.cli, "erasure"), "the outcome")
	w.binary(exitOK, "lookup", "--table", "public.issuance", "--where", "id=1").omits(person)
	w.binary(exitOK, "status", "--as-of", today).says("1 erasure could not be finished").omits(person)
	w.binary(exitOK, "run", "--dry-run", "--as-of", today).says("holder is one of 2 values").omits(person)

	w.db.Exec("DELETE FROM transfers")
	w.binary(exitOK, "run", "--as-of", today).omits(person)
	w.converge()
	check.Equal(t, erasureOutcome{Complete: true, Hot: 2, Archived: 1}, outputOf[erasureOutcome](w.cli, "erasure"), "the outcome")
	w.wantIDs("issuance", "")
	w.binary(exitOK, "verify")
	w.run(exitOK, "destroy", "-auto-approve")
}
