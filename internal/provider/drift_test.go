package provider_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// partitionOf names the one partition of a month, as ALTER TABLE does.
func (w *world) partitionOf(year, month int) string {
	w.t.Helper()
	run := strings.Split(w.files(fmt.Sprintf("event_year=%d/event_month=%d/", year, month))[0], "/")[1]
	return fmt.Sprintf("PARTITION (archive_run = '%s', event_year = %d, event_month = %d)", strings.TrimPrefix(run, "archive_run="), year, month)
}

func TestDriftIsNamedAndOneApplyMendsIt(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	reader := w.user("reader")
	w.Exec("GRANT SELECT ON public.events TO " + reader)
	grant := fmt.Sprintf("grant { users = [%q] }\n", reader)
	w.configure(job{schema: grant + `owner = "admin"`, view: grant}.String())
	w.apply(exitOK)
	files := w.files("")

	// Each round does several kinds of harm that do not hide each other.
	for _, round := range []struct{ harm, sentences []string }{{
		harm: []string{
			"ALTER TABLE archive.events " + w.partitionOf(2024, 1) + " SET LOCATION '" + w.Location("elsewhere/") + "'",
			"REVOKE USAGE ON SCHEMA archive FROM " + reader,
			"ALTER SCHEMA archive OWNER TO " + w.user("usurper"),
			"CREATE OR REPLACE VIEW public.events_all AS SELECT id, event_ts, amount, note FROM public.events WITH NO SCHEMA BINDING",
		},
		sentences: []string{
			"register the partition of 2024-01, which Glue lacks or has at another location",
			"grant access to user " + reader,
			"change the owner from " + w.Name + "_usurper to admin",
			"replace view public.events_all, whose definition was changed",
		},
	}, {
		harm:      []string{"DROP TABLE archive.events", "REVOKE SELECT ON public.events_all FROM " + reader},
		sentences: []string{"create Glue table events", "register the partition of 2024-01 and 2024-03", "grant access to user " + reader},
	}, {
		harm:      []string{"DROP VIEW public.events_all", "DROP SCHEMA archive DROP EXTERNAL DATABASE CASCADE"},
		sentences: []string{"create view public.events_all", "create external schema archive", "create Glue database " + w.GlueDatabase},
	}} {
		w.Exec(round.harm...)
		w.converge().says(round.sentences...).says("0 to add", "0 to destroy")
		w.wantHot(4, 5)
		w.wantReaders(map[string]bool{reader: true})
	}
	check.Equal(t, "admin", w.schemaOwner(), "the schema's owner")
	check.Equal(t, files, w.files(""), "the files")
}

// Glue takes 100 partitions in one call.
func TestOneDroppedPartitionAmongHundredsIsMended(t *testing.T) {
	const months = 205
	w := newWorld(t)
	var rows [][]string
	for i := range months - 2 {
		rows = append(rows, event(10+i, time.Date(2000, time.Month(1+i), 15, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)))
	}
	w.insert(rows...)
	w.configure(job{}.String())
	w.apply(exitOK)
	check.Equal(t, fmt.Sprint(months), w.Value("SELECT COUNT(*) FROM svv_external_partitions WHERE tablename = 'events'"), "the partitions")

	w.Exec("ALTER TABLE archive.events DROP " + w.partitionOf(2016, 10))
	w.converge().says("register the partition of 2016-10, which")
	w.wantHot(4, 5)
}

func (w *world) glueTable() *gluetypes.Table {
	w.t.Helper()
	found, err := w.Glue.GetTable(w.t.Context(), &glue.GetTableInput{DatabaseName: &w.GlueDatabase, Name: new("events")})
	check.NoError(w.t, err)
	return found.Table
}

func TestANewColumnTakesOneApplyAndKeepsWhatOthersAdded(t *testing.T) {
	w := archivedWorld(t)
	w.Sandbox()
	owner, analyst, role := w.user("owner"), w.user("analyst"), w.Name+"_analysts"
	w.Exec("ALTER USER "+owner+" CREATEUSER PASSWORD 'Sandbox123'", "ALTER TABLE public.events_all OWNER TO "+owner,
		"CREATE ROLE "+role, "GRANT ROLE "+role+" TO "+analyst,
		"GRANT USAGE ON SCHEMA archive TO ROLE "+role, "GRANT SELECT ON public.events TO ROLE "+role, "GRANT SELECT ON public.events_all TO ROLE "+role)
	table := w.glueTable()
	table.Parameters["steward"] = "finance"
	_, err := w.Glue.UpdateTable(t.Context(), &glue.UpdateTableInput{DatabaseName: &w.GlueDatabase, TableInput: &gluetypes.TableInput{
		Name: table.Name, TableType: table.TableType, Parameters: table.Parameters, PartitionKeys: table.PartitionKeys, StorageDescriptor: table.StorageDescriptor,
	}})
	check.NoError(t, err)
	w.plan(exitOK)

	w.Exec("ALTER TABLE public.events ADD COLUMN channel VARCHAR(12)", "UPDATE public.events SET channel = 'web'")
	w.asOf = `"2025-07-01"`
	w.configure(job{}.String())
	w.converge().says("add or update column channel in Glue", "to follow its tables and their columns")

	w.wantHot(5)
	check.Equal(t, [][]string{{sandboxtest.Null}, {sandboxtest.Null}, {sandboxtest.Null}, {"web"}, {"web"}},
		w.As(analyst).Query("SELECT channel FROM public.events_all ORDER BY id"), "the channels")
	check.Equal(t, owner, w.Value("SELECT viewowner FROM pg_views WHERE viewname = 'events_all'"), "the view's owner")
	check.Equal(t, "finance", w.glueTable().Parameters["steward"], "the steward")
}

func TestRenamedAndDroppedColumnsAreAProblemUntilTheConfigurationNamesThem(t *testing.T) {
	w := archivedWorld(t)
	w.Exec("ALTER TABLE public.events RENAME COLUMN note TO remark")
	w.plan(exitChanges).says(`add renamed_columns = { "note" = "new_name" }`).wantNotices("public.events: has a problem that will fail the apply")

	w.configure(job{source: `renamed_columns = { note = "remark" }`}.String())
	w.converge().omits("will fail the apply")
	check.Equal(t, events, w.Query("SELECT id, event_ts, amount, remark FROM public.events_all ORDER BY id"), "the view's rows")

	w.Exec("ALTER TABLE public.events DROP COLUMN amount")
	w.configure(job{source: "renamed_columns = { note = \"remark\" }\ndropped_columns = [\"amount\"]"}.String())
	w.converge().omits("will fail the apply")
	w.wantIDs("public.events_all", 1, 2, 3, 4, 5)
	w.wantIDs("archive.events WHERE amount > 0", 1, 3)
}

func TestAnArchiveOutlivesItsSourceTable(t *testing.T) {
	w := archivedWorld(t)
	w.putRules(scratchRule)
	files := w.files("")
	w.Exec("DROP TABLE public.events")
	w.plan(exitChanges).says("has a problem that will fail the apply", "public.events does not exist")

	w.configure(job{}.tableOnly(), tiers(tier("15 months", "GLACIER")))
	w.converge().says("1 to add, 0 to change, 2 to destroy").omits("will fail the apply")
	w.wantIDs("archive.events", 3)
	w.destroy()
	check.Equal(t, files, w.files(""), "the files")
}

func TestDamagedFilesFailTheApplyUntilTheyAreDealtWith(t *testing.T) {
	w := archivedWorld(t)
	january, march := w.files("event_month=1/")[0], w.files("event_month=3/")[0]
	original := w.ReadObject(january)
	w.WriteObject(january, w.ReadObject(march))
	w.DeleteObject(march)
	w.WriteObject("events/notes.txt", []byte("someone else's"))
	damage := []string{w.Location(january) + " has changed", w.Location(march) + " is missing", "The ledger does not know", "notes.txt"}

	w.plan(exitChanges, "-out=saved").says("has a problem that will fail the apply").says(damage...)
	w.apply(exitError, "saved").says(damage...).says("Put the files back")
	check.Equal(t, "someone else's", string(w.ReadObject("events/notes.txt")), "the foreign file")

	w.WriteObject(january, original)
	w.DeleteObject("events/notes.txt")
	slice := "2024-03/" + strings.TrimPrefix(strings.Split(march, "/")[1], "archive_run=")
	w.plan(exitChanges).says(fmt.Sprintf("add %q to accept_damage", slice)).omits("has changed", "notes.txt")
	w.configure(job{table: fmt.Sprintf("accept_damage = [%q]", slice)}.String())
	w.converge().omits("will fail the apply")
	w.wantIDs("public.events_all", 1, 2, 4, 5)
}

func TestAFileThatWentColdIsAProblemAndDestroyStillWorks(t *testing.T) {
	w := archivedWorld(t)
	march := w.files("event_month=3/")[0]
	w.putRules(types.LifecycleRule{
		ID: new("careless"), Status: types.ExpirationStatusEnabled, Filter: &types.LifecycleRuleFilter{Prefix: &march},
		Transitions: []types.Transition{{Days: new(int32(1)), StorageClass: types.TransitionStorageClassGlacier}},
	})
	w.runLifecycle(3)
	files := w.Objects("")

	w.plan(exitChanges, "-out=saved").says("of 2024-03 is unexpectedly in GLACIER, which Spectrum cannot read")
	w.apply(exitError, "saved").says("Remove the rule that moved it")
	w.destroy()
	check.Equal(t, files, w.Objects(""), "the bucket")
}
