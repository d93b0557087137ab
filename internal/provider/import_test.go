package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-retention/internal/provider"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestEveryResourceImportsToAnEmptyPlan(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	w.unloadByHand()
	grant := fmt.Sprintf("grant { users = [%q] }\naccept_readers = { \"public.events\" = [%[1]q] }\n", w.user("reader"))
	config := job{
		schema: grant + `owner = "admin"`,
		table:  "max_file_size_mb = 64\nkms_key_id = \"1234abcd-12ab-34cd-56ef-1234567890ab\"",
		source: "time_zone = \"Europe/Paris\"\npartition_prefix = \"at\"",
		view:   grant + "reach = \"10 years\"\npartition_columns = true\nextra_tables = [retention_external_table.legacy.id]",
		policy: "hot_for = \"13mo\"\npurge = \"delete\"\nmax_purge_rows = 100\nmax_periods_per_apply = 9\nlate_rows = \"hold\"\naccept_risks = [\"masking\"]",
	}.String() + periodByHand("may", "2024-05", "none") + legacyTable + legacyYear(2019) + logTiers +
		tiers(tier("3 years", "DEEP_ARCHIVE")+tier("2y", "GLACIER_IR")+`expire_after = "7 years"`)
	ids := map[string]string{
		"retention_archive_schema.archive": "core/archive",
		"retention_external_table.events":  "core/archive.events",
		"retention_external_table.legacy":  "core/archive.legacy",
		"retention_union_view.events":      "core/public.events_all",
		"retention_policy.events":          "core/archive.events",
		"retention_partition.may":          "core/archive.events/2024-05",
		"retention_partition.y2019":        "core/archive.legacy/values=2019",
		"retention_lifecycle_tiers.events": "core/archive.events",
		"retention_lifecycle_tiers.logs":   "core/" + w.Location("logs/"),
	}
	w.configure(config)
	w.apply(exitOK)
	output{t, strings.Join(w.Statements(), "\n")}.says("MAXFILESIZE 64 MB", "KMS_KEY_ID '1234abcd-12ab-34cd-56ef-1234567890ab'")
	w.loseState()

	var imports strings.Builder
	for address, id := range ids {
		fmt.Fprintf(&imports, "import {\nto = %s\nid = %q\n}\n", address, id)
	}
	w.configure(config, imports.String())
	w.converge().says("9 to import, 0 to add, 0 to change, 0 to destroy")
}

func TestImportWritesAConfigurationThatPlansNothing(t *testing.T) {
	w := archivedWorld(t)
	w.loseState()
	imports := func(policy string) string {
		return fmt.Sprintf(`
import {
  to = retention_external_table.events
  id = "core/archive.events"
}

import {
  to = retention_policy.events
  id = %q
}`, policy)
	}
	w.configure(imports("core/archive.evnets"))
	w.plan(exitError, "-generate-config-out=refused.txt").says("Cannot Import core/archive.evnets", "has no record of it")

	w.configure(imports("CORE/Archive.Events"))
	w.plan(exitChanges, "-generate-config-out=generated.tf")
	w.run(exitOK, "import", "retention_external_table.events", "core/archive.events")
	w.converge().says("1 to import, 0 to add, 0 to change, 0 to destroy")

	t.Log("An import under a new address would be destroyed with the old one.")
	generated := string(check.Must(os.ReadFile(filepath.Join(w.dir, "generated.tf"))))
	w.write("generated.tf", replace(t, generated, `"retention_policy" "events"`, `"retention_policy" "renamed"`))
	w.configure(importOf("retention_policy.renamed", "core/archive.events"))
	w.plan(exitError).says("Cannot Import and Destroy core/archive.events", "terraform state rm")

	t.Log("So it would if the old address is given another object. An address may replace what it has imported itself.")
	w.write("generated.tf", generated)
	view := func(address, name string) string {
		return fmt.Sprintf("resource \"retention_union_view\" %q {\nname = %q\nexternal_table = \"core/archive.events\"\n}\n", address, name)
	}
	w.configure(view("first", "public.events_new"), importOf("retention_union_view.first", "core/public.events_all"))
	w.plan(exitChanges).says("1 to import, 1 to add, 0 to change, 1 to destroy")
	w.configure(view("first", "public.events_all"), importOf("retention_union_view.first", "core/public.events_all"))
	w.apply(exitOK)
	w.configure(view("first", "public.events_new"), view("second", "public.events_all"), importOf("retention_union_view.second", "core/public.events_all"))
	w.plan(exitError).says("Cannot Import and Destroy core/public.events_all")
}

// Identity needs Terraform 1.12, so this speaks the plugin protocol itself.
func TestImportByIdentity(t *testing.T) {
	w, ctx := archivedWorld(t), t.Context()
	server, err := providerserver.NewProtocol6WithError(provider.New("test")())()
	check.NoError(t, err)
	schemas, err := server.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	check.NoError(t, err)
	identities, err := server.GetResourceIdentitySchemas(ctx, &tfprotov6.GetResourceIdentitySchemasRequest{})
	check.NoError(t, err)
	for name := range schemas.ResourceSchemas {
		if identities.IdentitySchemas[name] == nil {
			t.Errorf("%s has no identity", name)
		}
	}

	configured, err := server.ConfigureProvider(ctx, &tfprotov6.ConfigureProviderRequest{Config: &tfprotov6.DynamicValue{JSON: fmt.Appendf(nil,
		`{"profile": %s, "warehouse": [{"name": "core", "cluster_identifier": %s, "workgroup_name": %s, "database": %q, "db_user": %s}]}`,
		orNull(w.Profile), orNull(w.Cluster), orNull(w.Workgroup), w.Database, orNull(w.User))}})
	check.NoError(t, err)
	check.Equal(t, nil, configured.Diagnostics, "diagnostics")

	for name, id := range map[string]string{
		"retention_archive_schema": "core/archive", "retention_external_table": "core/archive.events",
		"retention_union_view": "core/public.events_all", "retention_policy": "core/archive.events",
	} {
		imported, err := server.ImportResourceState(ctx, &tfprotov6.ImportResourceStateRequest{
			TypeName: name, Identity: &tfprotov6.ResourceIdentityData{IdentityData: &tfprotov6.DynamicValue{JSON: fmt.Appendf(nil, `{"id": %q}`, id)}},
		})
		check.NoError(t, err)
		if len(imported.Diagnostics) > 0 {
			t.Fatalf("importing %s: %+v", name, imported.Diagnostics[0])
		}
		resource := imported.ImportedResources[0]
		check.Equal(t, id, idIn(t, resource.State, schemas.ResourceSchemas[name].ValueType()), "the id in the state of "+name)
		check.Equal(t, id, idIn(t, resource.Identity.IdentityData, identities.IdentitySchemas[name].ValueType()), "the identity of "+name)
	}
}

func idIn(t *testing.T, encoded *tfprotov6.DynamicValue, of tftypes.Type) (id string) {
	t.Helper()
	value, err := encoded.Unmarshal(of)
	check.NoError(t, err)
	var attributes map[string]tftypes.Value
	check.NoError(t, value.As(&attributes))
	check.NoError(t, attributes["id"].As(&id))
	return id
}

func TestAnImportIDOfTheOtherEngineIsRefused(t *testing.T) {
	w := newWorld(t)
	for name, id := range map[string]string{"policy": "s3://bucket/archive.events", "database_archive": "core/acme"} {
		w.configure(fmt.Sprintf("import {\nto = retention_%s.lost\nid = %q\n}\n", name, id))
		w.plan(exitError, "-generate-config-out="+name+".txt").says("Cannot Import "+id, "is not the id of a retention_"+name)
	}
}
