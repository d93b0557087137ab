package provider_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"terraform-provider-retention/internal/provider"
	"terraform-provider-retention/internal/sandbox/check"
)

const (
	warehousesQuery = "examples/recovery/warehouses.tfquery.hcl"
	databasesQuery  = "examples/recovery/databases.tfquery.hcl"
	generatedFile   = "generated.tf"
)

func TestTheRecoveryExampleListsEveryResourceButAnErasure(t *testing.T) {
	t.Parallel()
	server := check.Must(providerserver.NewProtocol6WithError(provider.New("test")())())
	schemas := check.Must(server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{}))
	delete(schemas.ResourceSchemas, "retention_erasure")
	check.Equal(t, slices.Sorted(maps.Keys(schemas.ResourceSchemas)), slices.Sorted(maps.Keys(schemas.ListResourceSchemas)), "the list resources")

	taking := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(schemas.ListResourceSchemas)) {
		for _, argument := range schemas.ListResourceSchemas[name].Block.Attributes {
			taking[argument.Name] = append(taking[argument.Name], name)
		}
	}
	check.Equal(t, taking["warehouse"], mentions(t, `list "(\w+)"`, warehousesQuery), "the lists of "+warehousesQuery)
	check.Equal(t, taking["location"], mentions(t, `list "(\w+)"`, databasesQuery), "the lists of "+databasesQuery)
}

func needsQuery(t *testing.T) {
	t.Helper()
	if os.Getenv("RETENTION_TEST_QUERY") == "" {
		t.Skip("make test-query runs this, with Terraform 1.14 or later.")
	}
}

func (c *cli) useQuery(example string) {
	c.t.Helper()
	c.write("lost.tfquery.hcl", string(check.Must(os.ReadFile(filepath.Join("../..", example)))))
}

// generate replaces the generated configuration, and returns it.
func (c *cli) generate(args ...string) output {
	c.t.Helper()
	path := filepath.Join(c.dir, generatedFile)
	check.NoError(c.t, os.RemoveAll(path))
	c.run(exitOK, append([]string{"query", "-generate-config-out=" + generatedFile}, args...)...)
	return output{c.t, string(check.Must(os.ReadFile(path)))}
}

// managedIDs gives the type and the id of each resource in state.
func (c *cli) managedIDs() (ids []string) {
	c.t.Helper()
	var state struct {
		Resources []struct {
			Type      string
			Instances []struct{ Attributes struct{ ID string } }
		}
	}
	check.NoError(c.t, json.Unmarshal(c.state(), &state))
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			ids = append(ids, resource.Type+" "+instance.Attributes.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// wantOnlyImports shows that no setting was lost or gained: a plan has an update for any that differs from its declaration.
func (c *cli) wantOnlyImports(ids []string) {
	c.t.Helper()
	c.converge().says(fmt.Sprintf("%d to import, 0 to add, 0 to change, 0 to destroy", len(ids)))
	check.Equal(c.t, ids, c.managedIDs(), "the resources in state")
}

func listBlock(typeName, body string) string {
	return fmt.Sprintf("list \"retention_%s\" \"all\" {\nprovider = retention\n%s\n}\n", typeName, body)
}

func TestQueryRebuildsAWarehousesConfiguration(t *testing.T) {
	needsQuery(t)
	w := newWorld(t)
	w.Sandbox()
	w.unloadByHand()
	w.publish("one.csv", []byte("1\n"))
	w.Exec("CREATE TABLE public.notes (id INT, event_id INT, ip VARCHAR(15))", "INSERT INTO public.notes VALUES (11, 1, '10.0.0.1')",
		"CREATE TABLE public.requests (who INT)", "CREATE TABLE public.visits (id INT, at TIMESTAMP)", "CREATE TABLE public.plans (id INT)")
	grant := fmt.Sprintf("grant { users = [%q] }\naccept_readers = { \"public.events\" = [%[1]q], \"public.notes\" = [%[1]q] }\n", w.user("reader"))
	w.configure(job{
		schema: grant,
		table:  holdWhere(`note = 'costs $${1} "net"'`) + "\nlegal_hold {\nfrom = \"2023-01\"\nthrough = \"2023-06\"\nreference = \"2041\"\n}",
		source: `key = ["id"]`,
		view:   grant + "extra_tables = [retention_external_table.legacy.id]",
		policy: deletePolicy + "where = \"amount > 0\"\nmax_purge_rows = 100",
	}.String(),
		replace(t, notesOfEvents, "    time_from {", "    exclude_columns = [\"ip\"]\n    time_from {"), legacyTable, logTiers, systemHistory,
		replace(t, compaction, "EVENTS", "visits"),
		replace(t, periodByHand("may", "2024-05", "none"), "retention_union_view", "retention_policy"),
		tiers(tier("3 years", "GLACIER_IR")+`expire_after = "7 years"`),
		replace(t, restoreJanuary, `"2024-02"`, `"2024-01"`+"\ninto = \"public.audit\"\nwhere = \"id = 1\"\ndepends_on = [retention_policy.events]"),
		replace(t, databaseIceberg, "database_archive = retention_database_archive.acme.id", "external_table = retention_external_table.events.id", `table            = "public.issuance"`, ""),
		replace(t, snapshotLoad, "public.events", "public.plans", `, "note", "amount", "event_ts"`, "", "copy_options", "# copy_options"),
		ttlOf("visits", "table = \"public.visits\"\nname = \"free\"\ntime_column = \"at\"\nkeep_for = \"90d\"\nwhere = \"id < 10\"\nsuspended = true"),
		queueOf("gdpr", "requests = \"public.requests\"\nsubject_column = \"who\"\ntables = { \"public.visits\" = \"id\" }"))
	w.apply(exitOK)
	ids := w.managedIDs()
	w.loseState()
	w.configure()

	t.Log("A query changes nothing, and its configuration only imports.")
	const declarations = "SELECT kind, name, body FROM retention.declarations ORDER BY 1, 2"
	declared, files := w.Query(declarations), w.Objects("")
	w.useQuery(warehousesQuery)
	w.generate().says(`key = ["id"]`, `where = "amount > 0"`, `'costs $${1} \"net\"'`, `through = "2023-06"`, `exclude_columns = ["ip"]`, `purge = "none"`, "suspended = true")
	w.wantOnlyImports(ids)
	check.Equal(t, declared, w.Query(declarations), "the declarations")
	check.Equal(t, files, w.Objects(""), "the files")

	t.Log("A restore that no apply has confirmed is left out.")
	w.Exec(`INSERT INTO retention.declarations SELECT 'tentative_restore', name, format_version, '{"restore":"' || name || '"}' FROM retention.declarations WHERE kind = 'restore'`)
	w.loseState()
	w.generate().omits("retention_restore")

	t.Log("A list is whole, or it fails.")
	w.write("lost.tfquery.hcl", listBlock("external_table", "limit = 2")+listBlock("policy", `config { warehouse = "cor" }`))
	w.run(exitError, "query").says("There are 3, and Terraform takes only 2", `no warehouse named "cor"`)
}

func TestQueryRefusesTheDeclarationsOfASnapshot(t *testing.T) {
	needsQuery(t)
	w := archivedWorld(t)
	snapshot := w.Clone("restored")
	w.configure(job{table: holdWhere("id = 2"), policy: deletePolicy + "suspended = true"}.String())
	w.apply(exitOK)
	w.loseState()
	w.Cluster = snapshot
	w.configure()

	w.write("lost.tfquery.hcl", listBlock("policy", ""))
	w.run(exitError, "query").says("its declarations may be outdated", "belongs to another warehouse", "allow_outdated = true")

	const allowed = "config { allow_outdated = true }"
	w.write("lost.tfquery.hcl", listBlock("policy", allowed)+listBlock("external_table", allowed))
	w.generate().says("suspended = false").omits("legal_hold")
}

func TestQueryRefusesAPlaceWhereNothingIsDeclared(t *testing.T) {
	needsQuery(t)
	w := newWorld(t)
	w.configure()
	w.write("lost.tfquery.hcl", listBlock("policy", "")+listBlock("database_archive", "config { location = "+strconv.Quote(w.Location(""))+" }"))
	w.run(exitError, "query").says("In warehouse core: nothing was ever declared", "No retention_database_archive is declared with the location")

	w.write("lost.tfquery.hcl", listBlock("ttl", `config { client = "acme" }`)+listBlock("erasure_queue", "config {\nwarehouse = \"core\"\nlocation = \"s3://acme/\"\n}"))
	w.run(exitError, "query").says("set location too", "write one block with warehouse, and another with location")
}

func TestQueryRebuildsADatabasesConfiguration(t *testing.T) {
	needsQuery(t)
	w := newClientWorld(t)
	w.db.Exec("ALTER TABLE issuance ADD PRIMARY KEY (id); CREATE TABLE lines (id int, issuance_id int REFERENCES issuance); INSERT INTO lines VALUES (11, 1)",
		`CREATE TABLE requests (who int); CREATE TABLE "Site/Visits" (id int, at timestamptz)`)
	const inArchive = "database_archive = retention_database_archive.acme.id\n"
	hold := holdWhere("id = 2")
	archive := replace(t, w.archive(), `purge       = "delete"`, "key = [\"id\"]\nwhere = \"id <> 3\"\n"+hold+"\n"+withLines)
	other := regexp.MustCompile(`(?s)\n  table \{.*?\}\n`).ReplaceAllString(strings.ReplaceAll(w.archive(), "acme", "globex"), "")
	w.configure(archive, other, databaseIceberg, databaseRestore, replace(t, databaseTiers, "90 days", "3 years"),
		ttlOf("visits", inArchive+`table = "public.\"Site/Visits\""`+"\ntime_column = \"at\"\nkeep_for = \"90d\"\nwhere = \"id < 10\""),
		queueOf("gdpr", inArchive+"requests = \"public.requests\"\nsubject_column = \"who\"\ntables = { \"public.lines\" = \"id\" }"))
	w.apply(exitOK)
	ids := w.managedIDs()
	w.loseState()
	w.configure()

	t.Log("Every client is found, and no copy of one.")
	declaration := w.ReadObject("acme/_declaration.json")
	w.WriteObject("acme-backup/_declaration.json", declaration)
	w.useQuery(databasesQuery)
	location := "-var=location=" + strings.TrimSuffix(w.Location(""), "/")
	w.generate(location).says(`key = ["id"]`, `where = "id <> 3"`, `where = "id = 2"`, `client = "globex"`).omits(databasePassword)
	w.wantOnlyImports(ids)
	check.Equal(t, declaration, w.ReadObject("acme/_declaration.json"), "the declaration")

	t.Log("A hold that an apply has left out and kept is in the configuration.")
	check.NoError(t, os.Remove(filepath.Join(w.dir, generatedFile)))
	w.loseState()
	w.configure(replace(t, archive, hold, ""))
	w.apply(exitOK).says("keeps the legal hold")
	w.configure()

	t.Log("What was applied for another database is not, since it would begin to delete in this one.")
	for _, path := range slices.Concat(w.Objects("acme/_ttl/"), w.Objects("acme/_queue/"), w.Objects("acme/_tiers.json")) {
		w.WriteObject(path, []byte(replace(t, string(w.ReadObject(path)), "/"+w.db.Name, "/another")))
	}
	w.loseState()
	w.generate(location).says(`where = "id = 2"`).omits("retention_ttl", "retention_erasure_queue", "retention_lifecycle_tiers")
}
