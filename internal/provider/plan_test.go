package provider_test

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"testing"
	"time"

	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestAQuietPlanWritesNothingAndReadsNoArchivedData(t *testing.T) {
	w := archivedWorld(t)
	// The Data API forgets a statement after a day, and until then echoes it with the role blanked.
	w.ExpireStatements()
	w.asOf = `"2025-06-30T23:59:59Z"`
	w.configure(job{}.String())
	w.insert(event(6, "2025-06-20"))
	w.ResetHistory()

	w.plan(exitOK)
	// The exit code of a refresh-only plan says nothing: Terraform can give 2 for no change, and OpenTofu always gives 0.
	before := w.state()
	w.apply(exitOK, "-refresh-only").says("No changes")
	check.Equal(t, string(before), string(w.state()), "the state after a refresh")
	w.apply(exitOK).says("0 added, 0 changed, 0 destroyed")

	for _, statement := range w.Statements() {
		if s := (output{t, statement}); !s.has("SELECT") || s.has("UNLOAD") || s.has(`"archive"."events"`) {
			t.Errorf("this ran: %s", statement)
		}
	}
	reads := regexp.MustCompile(`^(Get|List|Head|BatchGet)`)
	for _, call := range w.Calls() {
		if call.FromWarehouse || call.Service != sandbox.DataAPI && !reads.MatchString(call.Operation) ||
			call.Operation == "GetObject" && path.Ext(call.Key) == ".parquet" {
			t.Errorf("this was called: %s", call)
		}
	}
}

func TestRespellingPlansNothing(t *testing.T) {
	w := newWorld(t)
	w.Sandbox() // The rule would stay on a real bucket.
	config := job{}.String() + tiers(tier("3 years", "DEEP_ARCHIVE"))
	w.configure(config)
	w.apply(exitOK)

	w.configure(replace(t, config,
		`"13 months"`, `"1 Year 1mo"`,
		`"delete"`, `"DELETE"`,
		`"public.events"`, `"\"public\".EVENTS"`,
		`"event_ts"`, `" Event_TS "
    grain     = "Monthly"
    time_zone = "utc"`,
		`events/"`, `events"`,
		`"public.events_all"`, `"Public.Events_All"`,
		`name          = "archive"`, `name = "ARCHIVE"`,
		`"3 years"`, `"36mo"`,
		`"DEEP_ARCHIVE"`, `"deep_archive"`,
	))
	w.plan(exitOK)
}

// clockInAFile lets time pass between a plan and its apply, as Terraform configures the provider anew for each.
func (w *world) clockInAFile() (set func(day string)) {
	w.asOf = `file("clock")`
	w.write("clock", today)
	return func(day string) { w.write("clock", day) }
}

func TestASavedPlanNeverPassesItsCutoff(t *testing.T) {
	w := newWorld(t)
	setClock := w.clockInAFile()
	w.configure(job{}.String())
	w.apply(exitOK)

	w.insert(event(6, "2024-04-30"))
	w.plan(exitChanges, "-out=saved").says("move 1 row before 2024-05-01")
	setClock("2025-07-02")
	w.apply(exitOK, "saved")
	w.wantHot(4, 5)

	w.converge().says("move 1 row before 2024-06-01")
	w.wantHot(5)
}

func TestASavedPlanThatCreatesAPolicyIsRefusedOnceItsCutoffHasMoved(t *testing.T) {
	w := newWorld(t)
	setClock := w.clockInAFile()
	w.configure(job{}.String())
	w.plan(exitChanges, "-out=saved")
	setClock("2025-07-02")
	w.apply(exitError, "saved").says("archived_before")
	w.wantHot(1, 2, 3, 4, 5)
}

func TestTheClockCanBeThePlansOwnOrTheMachines(t *testing.T) {
	for _, asOf := range []string{"plantimestamp()", "null"} {
		t.Run(asOf, func(t *testing.T) {
			w := newWorld(t)
			w.asOf = asOf
			w.insert(event(6, time.Now().Format(time.DateOnly)))
			w.configure(job{policy: "hot_for = \"2 months\"\npurge = \"delete\""}.String())
			w.converge().says("will move 5 rows")
			w.wantHot(6)
		})
	}
}

func TestAFutureClockIsPlannedAndNeverApplied(t *testing.T) {
	w := archivedWorld(t)
	year := time.Now().Year() + 3
	w.asOf = fmt.Sprintf(`"%d-02-15"`, year)
	w.configure(job{}.String())
	w.plan(exitChanges, "-out=saved").says(fmt.Sprintf("will move 2 rows before %d-01-01", year-1))
	w.apply(exitError, "saved").says("A future value may be planned, never applied")
	w.wantHot(4, 5)

	// Nor does a cutoff that a refresh has stored outlive the setting.
	w.apply(exitOK, "-refresh-only")
	w.asOf = strconv.Quote(today)
	w.configure(job{}.String())
	w.apply(exitError, "-refresh=false").says("Refusing a cutoff")
	w.wantHot(4, 5)
	w.plan(exitOK)
}
