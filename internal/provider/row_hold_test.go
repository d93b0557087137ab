package provider_test

import (
	"fmt"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func holdWhere(condition string) string {
	return fmt.Sprintf("legal_hold {\n where = %q\n }", condition)
}

func TestAHoldByConditionFromItsPlanToItsLifting(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE public.litigants (id INT)")
	w.Exec("INSERT INTO public.litigants VALUES (1), (5)")
	const inLitigation = "id IN (SELECT id FROM public.litigants)"
	held := job{table: holdWhere(inLitigation)}.String()
	expiry := tiers(`expire_after = "13 months"`)

	w.configure(job{table: "legal_hold {}\nlegal_hold {\n from = \"2024-01\"\n where = \"id = 1\"\n }\n" + holdWhere(" ")}.String())
	w.plan(exitError).says("does not say what to hold", "set both or", "Invalid legal_hold[2].where")
	w.configure(job{table: holdWhere("customer = 1")}.String())
	w.plan(exitError).says("Invalid legal_hold", "public.events has no column customer")

	w.configure(job{}.String())
	w.apply(exitOK)
	w.configure(held, expiry)
	w.converge().says("will put a legal hold on the rows that meet a condition on id", "S3 Object Lock would stop that",
		"hold the rows that meet a condition on id", "public.events: will permanently DELETE 1 archived row before", "A legal hold keeps 1 row of 2024-01")
	w.wantIDs("public.events_all", 1, 4, 5)
	w.wantIDs("archive.events", 1)
	w.binary(exitOK, "status", "--as-of", today, "--fail-on-overdue").says("A legal hold keeps the rows where "+inLitigation, "keeps 1 archived row of public.events past expire_after")
	w.binary(exitOK, "status", "--as-of", today, "--format", "html").says("A legal hold keeps the rows where", `class="held"`)

	w.configure(job{table: holdWhere("(ID in (select id from PUBLIC.litigants))")}.String(), expiry)
	w.plan(exitOK)
	w.loseState()
	w.configure(held, "import {\n to = retention_external_table.events\n id = \"core/archive.events\"\n}", expiry)
	w.apply(exitOK).says("1 imported", "0 changed")

	w.Exec("DROP TABLE public.litigants")
	w.plan(exitChanges).says("does not fit the table", "public.litigants does not exist")
	w.configure(job{}.String(), expiry)
	w.converge().says("will lift the legal hold on the rows that meet a condition on id", "will permanently DELETE 1 archived row before")
	w.wantIDs("public.events_all", 4, 5)
}

func TestADatabasesHoldByCondition(t *testing.T) {
	w := newClientWorld(t)
	const expiry = `
resource "retention_lifecycle_tiers" "acme" {
  database_archive = retention_database_archive.acme.id
  expire_after     = "90 days"
}
`
	with := func(condition string) string {
		return replace(t, w.archive(), `"delete"`, `"delete"`+"\n"+holdWhere(condition))
	}
	w.configure(with("customer = 1"))
	w.plan(exitError).says("Invalid table[0].legal_hold", "has no column customer")
	w.configure(with("id = 1"), expiry)
	w.converge().says("will put a legal hold on the rows that meet a condition on id, in public.issuance")
	check.Equal(t, 2, len(w.Objects("acme/public.issuance/2025-01-05/")), "the held file and its receipt")
	w.binary(exitOK, "status", "--as-of", today, "--fail-on-overdue").says("A legal hold keeps the rows where id = 1")

	w.loseState()
	w.configure(with("id = 1"), fmt.Sprintf("import {\n to = retention_database_archive.acme\n id = %q\n}", w.Location("acme")))
	w.apply(exitOK).says("1 imported, 0 added, 0 changed")

	w.configure(with("id = 1000"), expiry)
	w.converge().says("will lift the legal hold", "It is on the rows where id = 1.", "will permanently DELETE 1 archived row")
	check.Equal(t, nil, w.Objects("acme/public.issuance/2025-01-05/"), "the files of the expired day")
}
