package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func ttlOf(name, arguments string) string {
	return fmt.Sprintf("resource \"retention_ttl\" %q {\n%s\n}\n", name, arguments)
}

func importOf(address, id string) string {
	return fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", address, id)
}

func TestEachPlanHasItsOwnTTL(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE SCHEMA app", "CREATE TABLE app.tenants (id INT, plan VARCHAR(16))", "INSERT INTO app.tenants VALUES (1, 'free'), (2, 'enterprise')",
		"CREATE TABLE app.activity (id INT, tenant_id INT, at TIMESTAMP)",
		"INSERT INTO app.activity VALUES (1, 1, '2024-06-14'), (2, 1, '2024-06-15'), (3, 2, '2018-06-14'), (4, 2, '2018-06-15'), (5, 1, '2025-06-01')")
	recipe := string(check.Must(os.ReadFile(filepath.Join(examplesDir, "resources/retention_ttl/resource.tf"))))

	w.configure(replace(t, recipe, "name        = each.key", ""))
	w.plan(exitError).says("Give each its own name")

	w.configure(recipe)
	w.converge().says("app.activity: will permanently DELETE 1 row, and NO COPY IS KEPT", `deleted_before = "2018-06-15"`)
	w.wantIDs("app.activity", 2, 4, 5)
	check.Equal(t, nil, w.Objects(""), "the bucket's objects")
	check.Equal(t, "2", w.Value("SELECT MIN(format_version) FROM retention.declarations"), "the version that stops the first release")

	w.binary(exitOK, "status", "--as-of", "2025-06-16").says("app.activity", "are deleted after 7 years, and no copy is kept", "Overdue: DELETE the hot rows")
	w.binary(exitOK, "run", "--step", "ttl", "--as-of", "2025-06-16").says("app.activity, deleted by a TTL from the table: 1 row")
	w.wantIDs("app.activity", 5)

	w.loseState()
	w.configure(recipe, importOf(`retention_ttl.activity["free"]`, "core/App.Activity/ttl/free"), importOf(`retention_ttl.activity["enterprise"]`, "core/app.activity/ttl/enterprise"))
	w.converge().says("2 to import, 0 to add, 0 to change, 0 to destroy")

	w.configure(replace(t, recipe, "WHERE plan =", "WHERE id > 2 AND plan ="))
	w.apply(exitOK).says("0 to add, 2 to change, 0 to destroy")
	w.binary(exitOK, "run")
	w.wantIDs("app.activity", 5)
}

func TestATTLAndAnArchiveBeginInOneApply(t *testing.T) {
	w := lockableWorld(t)
	rule := ttlOf("refunds", `
  table       = retention_external_table.events.source.table
  time_column = "event_ts"
  keep_for    = "14 months"
  where       = "amount < 0"`)
	w.configure(job{}.String(), rule)
	w.converge().says("DELETE 1 row, and NO COPY IS KEPT")
	w.wantIDs("public.events_all", 1, 3, 4, 5)
	w.binary(exitOK, "status", "--as-of", today).says("Rows where amount < 0 are deleted after", "Nothing is overdue").omits("They never expire")

	held := job{table: "legal_hold {\n from = \"2024-03\"\n through = \"2024-03\"\n }"}.String()
	w.configure(held, replace(t, rule, "amount < 0", "amount > 0"))
	w.converge().says(`"hold 2024-03"`, "public.events: will permanently DELETE 1 row", "2024-03 is under a legal hold")
	w.wantIDs("public.events_all", 3, 4, 5)
}

func TestMistakesInATTLAreRefusedAtPlan(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE public.clicks (id INT, at BIGINT)", "INSERT INTO public.clicks VALUES (1, 1700000000), (2, 1749000000)")
	w.configure(ttlOf("zero", "table = \"public.events\"\ntime_column = \"event_ts\"\nkeep_for = \"0 days\"\nname = \"a/b\""))
	w.run(exitError, "validate").says("would keep nothing", "cannot name a TTL")

	w.configure(
		ttlOf("table", "table = \"public.evnts\"\ntime_column = \"event_ts\"\nkeep_for = \"1y\""),
		ttlOf("column", "table = \"public.events\"\ntime_column = \"ts\"\nkeep_for = \"1y\""),
		ttlOf("where", "table = \"public.events\"\nname = \"x\"\ntime_column = \"event_ts\"\nkeep_for = \"1y\"\nwhere = \"amont < 0\""))
	w.plan(exitError).says("public.evnts does not exist", "has no column ts", "has no column amont")

	clicks := ttlOf("clicks", "table = \"public.clicks\"\ntime_column = \"at\"\nkeep_for = \"1y\"\ntime_format = \"epoch_milliseconds\"")
	w.configure(clicks)
	w.apply(exitError).says(`Set time_format = "epoch_seconds"`)
	w.wantIDs("public.clicks", 1, 2)
	w.configure(replace(t, clicks, "milliseconds", "seconds"))
	w.apply(exitOK)
	w.wantIDs("public.clicks", 2)
}

func TestADatabaseThatArchivesNothingHasATTL(t *testing.T) {
	w := newClientWorld(t)
	unarchived := regexp.MustCompile(`(?s)\n  table \{.*?\}\n`).ReplaceAllString(w.archive(), "")
	rule := ttlOf("issuance", `
  database_archive = retention_database_archive.acme.id
  table            = "public.issuance"
  time_column      = "created_at"
  keep_for         = "90 days"
  accept_risks     = ["delete_triggers"]`)
	w.configure(unarchived, rule)
	w.converge().says("public.issuance (acme): will permanently DELETE 1 row, and NO COPY IS KEPT")
	w.wantIDs("issuance", "2 3 4")
	check.Contains(t, string(w.ReadObject("acme/_declaration.json")), `"format_version":2`)

	w.loseState()
	w.configure(unarchived, rule, importOf("retention_database_archive.acme", w.Location("acme/")), importOf("retention_ttl.issuance", w.Location("acme/public.issuance/ttl")))
	w.converge().says("2 to import, 0 to add, 0 to change, 0 to destroy")

	w.configure(w.archive(), rule)
	w.apply(exitOK)
	check.Contains(t, string(w.ReadObject("acme/_declaration.json")), `"format_version":2`)
	w.binary(exitOK, "run", "--step", "ttl", "--as-of", "2025-08-31").says("deleted by a TTL from the table: 1 row", "deleted by a TTL from the archive: 1 row")
	w.wantIDs("issuance", "4")
}
