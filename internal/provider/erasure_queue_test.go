package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
)

func queueOf(name, arguments string) string {
	return fmt.Sprintf("resource \"retention_erasure_queue\" %q {\n%s\n}\n", name, arguments)
}

func TestAnErasureQueueStandsAndNeverShowsASubject(t *testing.T) {
	w := archivedWorld(t)
	w.Exec("CREATE SCHEMA privacy", "CREATE TABLE privacy.requests (user_id VARCHAR(20))", "CREATE SCHEMA shop", "CREATE TABLE shop.customers (customer_id BIGINT)",
		"INSERT INTO shop.customers VALUES (7700001), (7700002), (7700003)", "INSERT INTO privacy.requests VALUES ('7700001')",
		"INSERT INTO public.events (id, event_ts) VALUES (7700001, '2025-06-01')",
		"CREATE USER analyst PASSWORD DISABLE", "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO analyst")
	recipe := string(check.Must(os.ReadFile(filepath.Join(examplesDir, "resources/retention_erasure_queue/resource.tf"))))
	recipe = replace(t, recipe, `"account_id"`, `"id"`)
	const wholeQueue = `output "queue" { value = retention_erasure_queue.gdpr }`
	w.configure(job{}.String(), recipe, wholeQueue)
	w.converge().says(": will permanently ERASE 2 rows", "1 hot, 0 archived").omits("770000")
	w.wantEachRowOnce()
	progress := regexp.MustCompile(`retention\.queue_\w+`).FindString(string(w.state()))
	check.Equal(t, "7700001", w.Value("SELECT subject FROM "+progress+" WHERE completed_at IS NOT NULL"))
	check.Error(t, w.As("analyst").TryExec("SELECT subject FROM "+progress), "permission denied")

	w.Exec("INSERT INTO privacy.requests VALUES ('7700002')")
	w.plan(exitChanges, "-out=saved").says("will permanently ERASE 1 row").omits("770000")
	w.Exec("INSERT INTO privacy.requests VALUES ('7700003')")
	w.apply(exitOK, "saved").says("have arrived since they were counted")
	check.Equal(t, "2", w.Value("SELECT COUNT(*) FROM shop.customers"))
	w.binary(exitOK, "run", "--step", "erase").says("erased from the").omits("770000")
	w.binary(exitOK, "status", "--as-of", today, "--fail-on-overdue").says("3 complete, 0 waiting and 0 blocked")
	check.Equal(t, false, strings.Contains(string(w.state()), "770000"), "whether the state has a subject")
	check.Equal(t, "4", w.Value("SELECT SUM(row_count) FROM ("+w.erasuresInTrail()+") AS erased"))

	w.ResetHistory()
	w.plan(exitOK)
	check.Equal(t, 1, w.statementsWith("FULL JOIN"), "a plan's counts of the requests")
	check.Equal(t, 2, w.statementsWith("retention_subjects"), "its scans: one of each hot table")
	w.configure(job{}.String(), replace(t, recipe, "subject_column", "max_subjects = 77\nsubject_column"))
	w.plan(exitChanges).says("last_batch = 1 -> 2")

	w.loseState()
	w.configure(recipe, importOf("retention_erasure_queue.gdpr", "core/Privacy.Requests/queue/USER_ID"))
	w.converge().says("1 to import, 0 to add, 0 to change, 0 to destroy")
}

// erasuresInTrail selects the erasures from every table of the audit trail.
func (w *world) erasuresInTrail() string {
	tables := slices.Concat(w.Query("SELECT tablename FROM pg_tables WHERE schemaname = 'retention' AND tablename LIKE '%trail'")...)
	return strings.Join(lists.Map(tables, func(name string) string {
		return "SELECT row_count FROM retention." + name + " WHERE action = 'erasure'"
	}), " UNION ALL ")
}

func TestMistakesInAnErasureQueueAreRefusedAtPlan(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE public.requests (id INT, at TIMESTAMP)")
	on := func(name, column, tables string) string {
		return queueOf(name, fmt.Sprintf("requests = \"public.requests\"\nsubject_column = %q\ntables = { %s }", column, tables))
	}
	w.configure(on("itself", "id", `"Public.Requests" = "id"`), on("none", "id", ""))
	w.run(exitError, "validate").says("public.requests has the requests", "list at least one")
	w.configure(on("type", "at", `"public.events" = "id"`), on("column", "id", `"public.events" = "acount_id"`))
	w.plan(exitError).says("Column at of public.requests has type", "public.events has no column acount_id")
}

func TestADatabasesQueueFollowsTypesRenamesAndCascades(t *testing.T) {
	w := newClientWorld(t)
	const ann = "a7700001-0000-4000-8000-00000000000a"
	w.db.Exec("ALTER TABLE issuance ADD COLUMN holder text", "UPDATE issuance SET holder = upper('"+ann+"') WHERE id IN (1, 4)",
		"CREATE TABLE requests (who uuid)", "INSERT INTO requests VALUES ('"+ann+"')",
		"CREATE TABLE people (id uuid PRIMARY KEY)", "INSERT INTO people VALUES ('"+ann+"')",
		"CREATE TABLE posts (id int, author uuid REFERENCES people ON DELETE CASCADE)", "INSERT INTO posts VALUES (1, '"+ann+"')")
	w.configure(w.archive())
	w.apply(exitOK)
	w.db.Exec("ALTER TABLE issuance RENAME holder TO owner")
	rule := queueOf("gdpr", `
  database_archive = retention_database_archive.acme.id
  requests         = "public.requests"
  subject_column   = "who"
  tables           = { "public.issuance" = "owner", "public.people" = "id" }`)
	w.configure(w.archive(), rule)
	w.apply(exitOK).says("cannot search", "previous_columns", "other rows refer to 1 hot row of public.people").omits("7700001")
	w.wantIDs("posts", "1")

	rule = replace(t, rule, `"id" }`, `"id", "public.posts" = "author" }`+"\nprevious_columns = { \"public.issuance\" = [\"holder\"] }")
	w.configure(w.archive(), rule)
	w.converge().says("will permanently ERASE 3 rows", "0 hot, 1 archived").omits("7700001")
	w.binary(exitOK, "status", "--as-of", today).says("1 complete, 0 waiting and 0 blocked")

	w.loseState()
	w.configure(w.archive(), rule, importOf("retention_database_archive.acme", w.Location("acme/")), importOf("retention_erasure_queue.gdpr", w.Location("acme/public.requests/queue/who")))
	w.converge().says("2 to import, 0 to add, 0 to change, 0 to destroy")
}
