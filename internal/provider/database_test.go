package provider_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const databasePassword = "never-in-state"

// clientWorld is a client's PostgreSQL, and a Terraform folder whose provider has no warehouse.
type clientWorld struct {
	*world
	db *sandboxtest.Database
}

func newClientWorld(t *testing.T) clientWorld {
	t.Helper()
	t.Parallel()
	w := clientWorld{world: &world{World: sandboxtest.New(t), t: t, asOf: today}}
	w.Sandbox()
	w.cli, w.db = newCLI(t, append(w.Env(), "PGPASSWORD="+databasePassword)), sandboxtest.NewDatabase(t, w.Name)
	w.db.Exec("CREATE TABLE issuance (id int, created_at timestamptz, padding text); CREATE INDEX ON issuance (created_at)",
		`INSERT INTO issuance SELECT id, at::timestamptz, (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 12000) n)
		FROM (VALUES (1, '2025-01-05Z'), (2, '2025-05-31 23:59Z'), (3, '2025-06-01Z'), (4, '2025-06-10Z')) AS rows (id, at)`)
	return w
}

func (w clientWorld) archive() string {
	return fmt.Sprintf(`
resource "retention_database_archive" "acme" {
  client        = "acme"
  location      = local.root
  glue_database = local.glue_database

  database {
    host = %q
    port = %d
    name = %q
    user = %q
  }

  table {
    name        = "public.issuance"
    time_column = "created_at"
    purge       = "delete"
  }
}
`, w.db.Host, w.db.Port, w.db.Name, w.db.User)
}

func (w clientWorld) configure(resources ...string) {
	w.write("main.tf", w.preamble()+fmt.Sprintf("provider \"retention\" { as_of = %q }\n", w.asOf)+strings.Join(resources, "\n"))
}

func (w clientWorld) wantIDs(table, want string) {
	w.t.Helper()
	check.Equal(w.t, want, w.db.Query("SELECT coalesce(string_agg(id::text, ' ' ORDER BY id), '') FROM " + table)[0][0], "the ids in "+table)
}

// binary runs a command of the provider's binary for the client.
func (w clientWorld) binary(wantExit int, args ...string) output {
	w.t.Helper()
	self, err := os.Executable()
	check.NoError(w.t, err)
	command := exec.CommandContext(w.t.Context(), self, append(args, "--location", strings.TrimSuffix(w.Location(""), "/"), "--client", "ACME")...)
	command.Env = w.env
	text, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantExit {
		w.t.Fatalf("%q ended with %v, want exit code %d:\n%s", args, err, wantExit, text)
	}
	return output{w.t, string(text)}
}

const (
	databaseTiers = `
resource "retention_lifecycle_tiers" "acme" {
  database_archive = retention_database_archive.acme.id

  tier {
    after         = "90 days"
    storage_class = "GLACIER"
  }
}
`
	databaseRestore = `
resource "retention_database_restore" "dispute" {
  database_archive = retention_database_archive.acme.id
  table            = "public.issuance"
  from             = "2025-01-01"
  through          = "2025-05-31"
  into             = "public.dispute"
}
`
)

func TestDatabaseArchiveFromFirstPlanToDestroy(t *testing.T) {
	w := newClientWorld(t)
	w.configure(w.archive(), databaseTiers)
	w.converge().says("public.issuance (acme): will move 2 rows before 2025-06-01", `queryable_from = "2025-03-17"`)
	w.wantIDs("issuance", "3 4")

	w.asOf = "2025-06-16"
	w.configure(replace(t, w.archive(), `"acme"`+"\n", `" Acme"`+"\n", `"public.issuance"`, `"Public.\"issuance\""`, `"delete"`, `"DELETE"`), databaseTiers)
	w.converge().says("public.issuance (acme): will move 1 row before 2025-06-02")
	w.wantIDs("issuance", "4")

	w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)
	w.binary(exitOK, "lookup", "--table", "public.issuance", "--where", "ID = '2'").says("2025-05-31 23:59:00+00", "Found 1 row. Opened 1 of 3 files")
	w.binary(exitChanges, "lookup", "--table", "public.issuance", "--where", "id=1").says("are in Glacier: 2025-01-05")
	restore := replace(t, databaseRestore, "  into", `  where = "id < 3"`+"\n  into")
	w.configure(w.archive(), databaseTiers, restore)
	w.apply(exitOK).says("will search 2 archived rows", "S3 is retrieving 2025-01-05")
	w.S3Server().FinishRestores(w.Bucket)
	w.binary(exitOK, "run", "--step", "restore")
	w.wantIDs("dispute", "1 2")

	stored := w.state()
	for _, path := range w.Objects("") {
		if strings.HasSuffix(path, ".json") {
			stored = append(stored, w.ReadObject(path)...)
		}
	}
	if bytes.Contains(stored, []byte(databasePassword)) {
		t.Error("the password is in the state or in S3")
	}

	w.loseState()
	imports := ""
	for to, id := range map[string]string{"database_archive.acme": "acme", "lifecycle_tiers.acme": "acme/", "database_restore.dispute": "acme/public.issuance/2025-01-01..2025-05-31/public.dispute"} {
		imports += fmt.Sprintf("import {\n to = retention_%s\n id = %q\n}\n", to, w.Location(id))
	}
	w.configure(w.archive(), databaseTiers, restore, imports)
	w.apply(exitOK).says("3 imported, 0 added, 0 changed")

	w.destroy()
	w.wantIDs("dispute", "1 2")
	w.binary(exitError, "run").says("no retention_database_archive is declared")
	w.binary(exitOK, "lookup", "--table", "public.issuance", "--where", "id=3", "--json").says(`"id": "3"`, `"state": "purged"`)
}

func TestRunCopiesAndPurgesAClientInSeparateSteps(t *testing.T) {
	w := newClientWorld(t)
	w.asOf = "2025-01-01"
	w.configure(w.archive(), replace(t, databaseTiers, "\n\n  tier", "\n  expire_after = \"1 year\"\n  tier"))
	w.apply(exitOK)

	w.binary(exitOK, "run", "--as-of", today, "--dry-run").says("will move 2 rows", "will take 1 row before 2025-03-17")
	w.binary(exitOK, "run", "--as-of", today, "--step", "copy", "--table", "public.issuance")
	w.wantIDs("issuance", "1 2 3 4")
	w.binary(exitOK, "run", "--as-of", today, "--step", "purge")
	w.wantIDs("issuance", "3 4")
	w.binary(exitOK, "run", "--as-of", "2026-02-01", "--step", "tier")
	check.Equal(t, nil, w.Objects("acme/public.issuance/2025-01-05/"), "the files of the expired day")
	w.wantIDs("issuance", "3 4")
}

func TestDatabaseMistakesAreNamedAtPlan(t *testing.T) {
	w := newClientWorld(t)
	w.configure(replace(t, w.archive(), w.db.Host, "db.internal:5432", `"public.issuance"`, `"issuance"`, "glue_database = local.glue_database", `lock_timeout = "5"`),
		replace(t, databaseRestore, `"2025-01-01"`, `"2025-01"`, `"2025-05-31"`, `"2025-05"`, "retention_database_archive.acme.id", `"s3://bucket/acme/"`))
	w.plan(exitError).says("Invalid database.host", "Invalid table[0].name", "such as public.issuance", "Invalid lock_timeout", "2025-01 is a month: write days")

	w.configure(replace(t, w.archive(), fmt.Sprintf("name = %q", w.db.Name), `name = "absent"`))
	w.plan(exitError).says("Check name in the database block")
	w.configure(w.archive(), replace(t, databaseRestore, "public.dispute", "audit.dispute"))
	w.plan(exitError).says("Invalid into", "Schema audit does not exist")

	w.configure(replace(t, w.archive(), `"delete"`, `"drop_partition"`, "glue_database = local.glue_database", `max_replica_lag = "1 minute"`))
	w.plan(exitError).says("Invalid table[0].purge", "has no partitions by ranges of created_at")

	w.db.Exec("CREATE UNIQUE INDEX ON issuance (id); CREATE TABLE claims (id int REFERENCES issuance (id) ON DELETE CASCADE)")
	w.configure(w.archive())
	w.plan(exitError).says("Invalid table[0].name", "foreign key claims_id_fkey on public.claims")
}

func TestDestroyingAReplacedDatabasesConfigurationLeavesTheLiveTiers(t *testing.T) {
	old := newClientWorld(t)
	old.configure(old.archive(), databaseTiers)
	old.converge()

	live := clientWorld{world: &world{World: old.World, t: t, asOf: today}, db: sandboxtest.NewDatabase(t, old.Name+"new")}
	live.cli = newCLI(t, old.env)
	live.db.Exec("CREATE TABLE issuance (id int, created_at timestamptz, padding text)")
	live.configure(live.archive(), databaseTiers)
	code := regexp.MustCompile(`adopt = "\w+"`).FindString(live.apply(exitError).text)
	live.configure(replace(t, live.archive(), `purge       = "delete"`, `purge = "delete"`+"\n"+code), databaseTiers)
	live.converge()

	old.run(exitOK, "destroy", "-auto-approve").says("leaves the tiers of")
	live.plan(exitOK)
}

func TestADatabaseTableHasBrakesOnItsPurge(t *testing.T) {
	w := newClientWorld(t)
	with := func(setting string) string {
		return replace(t, w.archive(), `purge       = "delete"`, `purge = "delete"`+"\n"+setting)
	}
	w.configure(with("max_purge_rows = 1"))
	w.apply(exitError).says("max_purge_rows, which is 1 row")
	w.configure(with(`purge_after = "2 days"`))
	w.converge().says("will copy 2 rows")
	w.plan(exitOK).wantNotices()
	w.binary(exitOK, "run", "--as-of", today, "--dry-run").says("waits to delete 2 rows")
	w.wantIDs("issuance", "1 2 3 4")

	w.WriteObject("acme/_declaration.json", bytes.Replace(w.ReadObject("acme/_declaration.json"), []byte(`"purge":`), []byte(`"only_where":"id = 1","purge":`), 1))
	w.binary(exitError, "run").says("only_where", "upgrade")
}
