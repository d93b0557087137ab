package provider_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
)

// statementsWith counts the statements so far that hold a text.
func (w *world) statementsWith(text string) int {
	return len(slices.DeleteFunc(w.Statements(), func(sql string) bool { return !strings.Contains(sql, text) }))
}

func (w *world) autoCommitBatches() int {
	return len(slices.DeleteFunc(w.Calls(), func(call sandbox.Call) bool { return !strings.Contains(string(call.Body), "AUTO_COMMIT") }))
}

func TestAPlanCostsTheSameFewCallsForAnyNumberOfPeriods(t *testing.T) {
	w := newWorld(t)
	var more [][]string
	for day := range 300 {
		more = append(more, event(100+day, fmt.Sprintf("2020-%02d-%02d", 1+day/25, 1+day%25)))
	}
	w.insert(more...)
	w.configure(job{source: `grain = "day"`}.String())
	w.apply(exitOK)
	w.wantEachRowOnce()

	w.ResetHistory()
	w.plan(exitOK)
	// A slow statement is waited for in calls of its own.
	calls := slices.DeleteFunc(w.Calls(), func(call sandbox.Call) bool { return call.FromWarehouse || call.Operation == "DescribeStatement" })
	if len(calls) > 15 || len(w.state()) > 20_000 {
		t.Errorf("the state has %d bytes, and a plan makes %d calls: %v", len(w.state()), len(calls), calls)
	}
	check.Equal(t, 0, w.statementsWith(`FROM "archive"."events"`), "a plan's scans of the archive")
}

func TestTablesShareCatalogReadsAndAreScannedNoMoreThanThePromisesNeed(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE public.orders AS SELECT * FROM public.events")
	events := strings.TrimPrefix(job{}.String(), archiveSchema("")) + `
resource "retention_lifecycle_tiers" "events" {
  external_table = retention_external_table.events.id
  expire_after   = "7 years"
}
`
	w.configure(archiveSchema(""), events, strings.ReplaceAll(events, "events", "orders"))
	w.apply(exitOK)
	w.asOf = `"2025-07-01"`
	w.configure(archiveSchema(""), events, strings.ReplaceAll(events, "events", "orders"))

	w.ResetHistory()
	w.plan(exitChanges, "-out=saved")
	for _, text := range []string{"pg_attribute", "pg_get_viewdef", "svv_rls_relation", "svv_datashare_objects", `FROM "retention"."public_events`, `FROM "public"."events"`} {
		check.Equal(t, 1, w.statementsWith(text), "a plan's statements with "+text)
	}
	check.Equal(t, 1, w.statementsWith("slice_text"), "a plan's reads of a ledger")
	check.Equal(t, 1, w.Count(sandbox.Glue, "GetTables"), "a plan's listings of Glue tables")
	check.Equal(t, 0, w.Count(sandbox.Glue, "GetTable"), "a plan's reads of one Glue table")
	check.Equal(t, 1, w.autoCommitBatches(), "a plan's batches of counts")
	check.Equal(t, 3, w.Count(sandbox.S3, "GetBucketLifecycleConfiguration"), "a plan's reads of the bucket's rules: two that must agree for the tiers, and one for the files")

	w.ResetHistory()
	w.apply(exitOK, "saved")
	check.Equal(t, 0, w.Count(sandbox.Glue, "GetTables"), "an apply's listings of Glue tables")
	check.Equal(t, 0, w.autoCommitBatches(), "an apply's batches that are no transaction")
	check.Equal(t, 1, w.statementsWith(`FROM "retention"."declarations"`)-w.statementsWith(`FROM "retention"."declarations" WHERE`), "an apply's reads of all declarations")
	check.Equal(t, 4, w.statementsWith(`FROM "public"."events"`), "scans of the hot rows (count, UNLOAD, guard, DELETE)")
	check.Equal(t, 1, w.statementsWith(`FROM "archive"."events"`), "scans of the archive (fingerprint)")
}

func TestAPlanWithNoRefreshScansOnlyTheTableThatChanges(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE public.orders AS SELECT * FROM public.events")
	events := strings.TrimPrefix(job{}.String(), archiveSchema(""))
	orders := strings.ReplaceAll(events, "events", "orders")
	w.configure(archiveSchema(""), events, orders)
	w.apply(exitOK)

	w.configure(archiveSchema(""), replace(t, events, "13 months", "12 months"), orders)
	w.ResetHistory()
	w.plan(exitChanges, "-refresh=false", "-parallelism=1").says("public.events: will move")
	check.Equal(t, 0, w.statementsWith(`FROM "public"."orders"`), "the scans of the other table")
}
