package provider_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/dataapi"
)

const heldQuarter = "legal_hold {\n from = \"2024-01\"\n through = \"2024-03\"\n }"

func lockableWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.TurnOnObjectLock()
	return w
}

func TestAnExpiryBeforeTheArchivingIsRefusedAndALaterOneCounted(t *testing.T) {
	w := newWorld(t)
	w.insert(event(6, "2022-02-03"), event(7, "2023-02-03"))
	w.configure(job{}.String(), tiers(`expire_after = "7 months"`))
	w.plan(exitError).says("Invalid expire_after", `expire_after = "20 months"`, `expire_after = "13 months"`)

	w.configure(job{}.String(), tiers(`expire_after = "2 years"`))
	w.converge().says("will permanently DELETE 2 rows before 2023-06-01")
	w.wantIDs("public.events_all", 1, 2, 3, 4, 5)
}

func TestAnExpiryBeforeTheArchivingOfADatabaseIsRefused(t *testing.T) {
	w := newClientWorld(t)
	w.configure(w.archive(), `
resource "retention_lifecycle_tiers" "acme" {
  database_archive = retention_database_archive.acme.id
  expire_after     = "7 days"
}`)
	w.plan(exitError).says("Invalid expire_after", `expire_after = "21 days"`)
}

func TestASavedPlanLiftsNoHoldThatItDidNotShow(t *testing.T) {
	w := lockableWorld(t)
	w.configure(job{}.String())
	w.apply(exitOK)
	w.Exec("ALTER TABLE public.events ADD COLUMN extra INT")
	w.configure(job{}.String(), tiers(`expire_after = "13 months"`))
	w.plan(exitChanges, "-out=saved").says("will permanently DELETE 3 archived rows")

	other := newCLI(t, w.Env())
	other.write("main.tf", w.config(job{table: heldQuarter}.tableOnly()))
	other.apply(exitOK)

	w.apply(exitOK, "saved").says("keeps the legal hold on 2024-01 to 2024-03")
	w.wantEachRowOnce()

	w.converge().says("will lift the legal hold on 2024-01 to 2024-03", "can then reach 3 archived rows", "will permanently DELETE 3 archived rows", "hold_changes")
	w.wantIDs("public.events_all", 4, 5)

	w.configure(job{}.String(), tiers(`expire_after = "5 years"`))
	w.plan(exitChanges).omits("hold_changes")
}

func TestAHoldComesBeforeAnErasureOrAnExpiryInTheSameApply(t *testing.T) {
	// Each depends_on fixes the order of the plan. The table's also makes it wait in the apply.
	for name, destructive := range map[string]struct{ address, block string }{
		"erasure": {"retention_erasure.request", erasure(`{ id = ["1", "3"] }`)},
		"expiry":  {"retention_lifecycle_tiers.events", tiers(`expire_after = "13 months"`)},
	} {
		t.Run(name, func(t *testing.T) {
			w := lockableWorld(t)
			w.configure(job{}.String())
			w.apply(exitOK)
			literal := replace(t, destructive.block, "retention_external_table.events.id", `"core/archive.events"`)

			w.configure(job{table: heldQuarter + "\ndepends_on = [" + destructive.address + "]"}.String(), literal)
			w.plan(exitError).says("does not wait for that", "retention_external_table.<name>.id")

			w.configure(job{table: heldQuarter}.String(), destructive.block)
			w.apply(exitOK).says("hold 2024-01 to 2024-03", "a hold blocks the "+name)
			w.wantEachRowOnce()
		})
	}
}

func TestARunLeavesARestoreThatWasInterrupted(t *testing.T) {
	w := archivedWorld(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	release := w.BeforeSQL(func(ctx context.Context, sql dataapi.SQL) error {
		if !strings.HasPrefix(sql.Text, "COPY") {
			return nil
		}
		interrupt()
		<-ctx.Done()
		return ctx.Err()
	})
	w.configure(job{}.String(), restoreJanuary)
	w.runUntil(ctx, exitError, "apply", "-auto-approve")
	release()

	w.configure(job{}.String())
	w.plan(exitOK).omits("leaves 2024-01")
	w.binary(exitOK, "run", "--as-of", today)
	w.wantHot(4, 5)
}

func TestAFailedCreateOfTiersByUploadAgeLeavesNoRule(t *testing.T) {
	w := newWorld(t)
	w.putRules(scratchRule)
	w.configure(logTiers)

	release := w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if strings.HasPrefix(sql.Text, "INSERT") {
			return errors.New("the disk is full")
		}
		return nil
	})
	w.apply(exitError).says("the disk is full")
	release()
	w.wantRulesFor("scratch/")

	var written atomic.Bool
	release = w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
		if call.Service == sandbox.S3 && written.Load() {
			return sandbox.Deny
		}
		if call.Operation == "PutBucketLifecycleConfiguration" {
			written.Store(true)
		}
		return sandbox.Proceed
	})
	w.apply(exitError)
	release()
	w.wantRulesFor("scratch/", "logs/")
	w.destroy()
	w.wantRulesFor("scratch/")
}

func TestAnExternalSchemaOfAnotherKindIsRefused(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	w.Exec("CREATE EXTERNAL SCHEMA archive FROM HIVE METASTORE DATABASE '" + w.GlueDatabase + "' URI 'metastore.invalid' IAM_ROLE default")
	w.configure(archiveSchema(""))
	w.plan(exitError).says("is not an external schema over Glue")
}

// With a literal id, Terraform may plan the table first and apply it last, or never: here what it waits for fails.
func TestAnErasureIsNotAppliedAheadOfAHoldThatItsPlanCountedOn(t *testing.T) {
	w := lockableWorld(t)
	w.configure(job{}.String())
	w.apply(exitOK)
	w.configure(job{table: heldQuarter + "\ndepends_on = [terraform_data.approval]"}.String(), `
resource "terraform_data" "approval" {
  provisioner "local-exec" { command = "exit 1" }
}
data "retention_largest_tables" "gate" {}
`, replace(t, erasure(`{ id = ["1", "3"] }`), "retention_external_table.events.id", `"core/archive.events"`+"\ndepends_on = [data.retention_largest_tables.gate]"))

	// The data source holds the erasure's plan back until the table's has asked whether the bucket can take a hold.
	tablePlanned, announce := context.WithCancel(t.Context())
	defer announce()
	w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
		if call.Operation == "GetObjectLockConfiguration" {
			announce()
		}
		return sandbox.Proceed
	})
	w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if strings.Contains(sql.Text, "svv_table_info") {
			<-tablePlanned.Done()
		}
		return nil
	})
	w.plan(exitChanges, "-out=saved").says("will permanently ERASE 0 rows")

	w.apply(exitError, "saved").says("hold_changes")
	w.wantEachRowOnce()
}
