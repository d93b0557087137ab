package provider_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"terraform-provider-retention/internal/provider"
	"terraform-provider-retention/internal/sandbox/check"
)

// Configurations and states were written against schema.txt, so it must never be regenerated.
func TestReleasedSchemaStillHolds(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/release/schema.txt")
	check.NoError(t, err)
	current := currentSchema(t)
	released := schemaFacts{}
	for line := range strings.Lines(string(text)) {
		path, want, _ := strings.Cut(strings.TrimSpace(line), " ")
		if path == "resource/retention_erasure.match" { // CHANGELOG.md has the step to upgrade.
			want += " sensitive"
		}
		if path == "provider.assume_role" { // One block is written alike in both, and a provider has no state.
			want = "block LIST"
		}
		if path == "resource/retention_database_archive.table.purge" { // A child has its parent's.
			want = "String computed optional"
		}
		released[path] = want
		relaxed := strings.Replace(want, "required", "optional", 1) // That breaks no configuration.
		if got := current[path]; got != want && got != relaxed {
			t.Errorf("%s was released as %q, and is now %q", path, want, got)
		}
	}

	for _, path := range slices.Sorted(maps.Keys(current)) {
		// What lies in a new block or resource binds no one who leaves that out.
		parent := path[:max(0, strings.LastIndex(path, "."))]
		if released[path] != "" || released[parent] == "" {
			continue
		}
		if slices.Contains(strings.Fields(current[path]), "required") {
			t.Errorf("%s is new, and must be optional or computed: %s", path, current[path])
		}
	}
}

// A module's variables are unknown while Terraform validates it, and any of them may turn out to be null.
func TestAModuleMayLeaveTheEngineToItsCaller(t *testing.T) {
	w := newClientWorld(t)
	w.configure(`
variable "warehouse" { default = null }
variable "external_table" { default = null }
variable "database_archive" { default = null }
variable "table" { default = null }

resource "retention_erasure" "request" {
  external_table   = var.external_table
  database_archive = var.database_archive
  table            = var.table
  match            = { id = ["1"] }
}

data "retention_tables" "all" {
  warehouse        = var.warehouse
  database_archive = var.database_archive
  pattern          = "public.*"
  time_columns     = ["at"]
}
`)
	w.run(exitOK, "validate")
	w.run(exitError, "plan", "-var", "external_table=core/archive.events", "-var", "table=public.events").says("external_table already names the table")
}

// schemaFacts describes each schema, block and attribute, by a path such as resource/retention_policy.timeouts.read.
type schemaFacts map[string]string

func currentSchema(t *testing.T) schemaFacts {
	t.Helper()
	server, err := providerserver.NewProtocol6WithError(provider.New("test")())()
	check.NoError(t, err)
	schemas, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	check.NoError(t, err)
	identities, err := server.GetResourceIdentitySchemas(t.Context(), &tfprotov6.GetResourceIdentitySchemasRequest{})
	check.NoError(t, err)
	for _, problem := range slices.Concat(schemas.Diagnostics, identities.Diagnostics) {
		t.Fatalf("%s: %s", problem.Summary, problem.Detail)
	}

	facts := schemaFacts{}
	facts.addSchema("provider", schemas.Provider)
	for name, schema := range schemas.ResourceSchemas {
		facts.addSchema("resource/"+name, schema)
	}
	for name, schema := range schemas.DataSourceSchemas {
		facts.addSchema("data/"+name, schema)
	}
	for name, schema := range identities.IdentitySchemas {
		facts.addIdentity("identity/"+name, schema)
	}
	return facts
}

func (f schemaFacts) add(path, kind string, flags map[string]bool) {
	words := []string{strings.ReplaceAll(kind, "tftypes.", "")}
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		if flags[flag] {
			words = append(words, flag)
		}
	}
	f[path] = strings.Join(words, " ")
}

func (f schemaFacts) addSchema(path string, schema *tfprotov6.Schema) {
	f[path] = fmt.Sprint("version ", schema.Version)
	f.addBlock(path, schema.Block)
}

func (f schemaFacts) addIdentity(path string, schema *tfprotov6.ResourceIdentitySchema) {
	f[path] = fmt.Sprint("version ", schema.Version)
	for _, a := range schema.IdentityAttributes {
		f.add(path+"."+a.Name, a.Type.String(), map[string]bool{"required": a.RequiredForImport, "optional": a.OptionalForImport})
	}
}

func (f schemaFacts) addBlock(parent string, block *tfprotov6.SchemaBlock) {
	f.addAttributes(parent, block.Attributes)
	for _, b := range block.BlockTypes {
		path := parent + "." + b.TypeName
		f.add(path, "block "+b.Nesting.String(), map[string]bool{"required": b.MinItems > 0, fmt.Sprint("max=", b.MaxItems): b.MaxItems > 0})
		f.addBlock(path, b.Block)
	}
}

func (f schemaFacts) addAttributes(parent string, attributes []*tfprotov6.SchemaAttribute) {
	for _, a := range attributes {
		path := parent + "." + a.Name
		flags := map[string]bool{"required": a.Required, "optional": a.Optional, "computed": a.Computed, "sensitive": a.Sensitive, "write-only": a.WriteOnly}
		if a.NestedType == nil {
			f.add(path, a.Type.String(), flags)
			continue
		}
		f.add(path, "nested "+a.NestedType.Nesting.String(), flags)
		f.addAttributes(path, a.NestedType.Attributes)
	}
}
