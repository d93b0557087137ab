package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
)

const coldTiers = `
resource "retention_lifecycle_tiers" "events" {
  external_table = retention_external_table.events.id
  expire_after   = "30 months"
  depends_on     = [retention_policy.events]

  tier {
    after         = "18 months"
    storage_class = "GLACIER_IR"
  }

  tier {
    after         = "2 years"
    storage_class = "DEEP_ARCHIVE"
  }
}
`

// everyAttribute turns a drift check red if a run changes any attribute.
const everyAttribute = `
output "all" {
  value = [retention_external_table.events, retention_union_view.events, retention_policy.events, retention_lifecycle_tiers.events]
}
`

var eventsLedger = store.Table(sqlname.Relation{Schema: "public", Name: "events"}).SQL()

// binaryUntil runs the provider's binary without Terraform, and sends it SIGTERM when the context ends. It gives stdout and stderr.
func (w *world) binaryUntil(ctx context.Context, wantExit int, args ...string) (output, output) {
	w.t.Helper()
	w.Sandbox()
	self, err := os.Executable()
	check.NoError(w.t, err)
	command := exec.CommandContext(ctx, self, append(args, "--cluster-identifier", w.Cluster, "--database", w.Database, "--db-user", w.User)...)
	var log strings.Builder
	command.Env, command.Stderr = w.env, &log
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	text, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		check.NoError(w.t, err)
	}
	if got := command.ProcessState.ExitCode(); got != wantExit {
		w.t.Fatalf("%q exited with %d, want %d:\n%s%s", args, got, wantExit, text, &log)
	}
	return output{w.t, string(text)}, output{w.t, log.String()}
}

func (w *world) binary(wantExit int, args ...string) output {
	w.t.Helper()
	stdout, stderr := w.binaryUntil(w.t.Context(), wantExit, args...)
	return output{w.t, stdout.text + stderr.text}
}

// outcomes runs the run command, and gives each task that was not idle as "table step outcome".
func (w *world) outcomes(wantExit int, args ...string) (found []string) {
	w.t.Helper()
	stdout, _ := w.binaryUntil(w.t.Context(), wantExit, append([]string{"run", "--json"}, args...)...)
	var report struct{ Tasks []runner.Result }
	check.NoError(w.t, json.Unmarshal([]byte(stdout.text), &report))
	for _, task := range report.Tasks {
		if task.Outcome != runner.Idle {
			found = append(found, fmt.Sprint(task.Table, " ", task.Step, " ", task.Outcome))
		}
	}
	return found
}

// declaredWorld was applied before anything was due. Today rows 1 to 3 are.
func declaredWorld(t *testing.T, resources ...string) *world {
	t.Helper()
	w := newWorld(t)
	w.asOf = `"2024-06-01"`
	w.configure(resources...)
	w.apply(exitOK)
	w.asOf = `"` + today + `"`
	w.configure(resources...)
	return w
}

// It runs every third month, and in the soak every month.
func TestSoakTwoYearsOfRunsLeaveEveryPeriodInItsTier(t *testing.T) {
	w := newWorld(t)
	w.Exec("DELETE FROM public.events")
	w.rows = nil
	month := func(n int) time.Time { return time.Date(2023, time.Month(n), 15, 0, 0, 0, 0, time.UTC) }
	add := func(n int) { w.insert(event(n, month(n).Format(time.DateOnly))) }
	for n := 1; n <= 12; n++ {
		add(n)
	}
	w.asOf = `"2023-12-15"`
	w.configure(job{}.String(), coldTiers, everyAttribute)
	w.apply(exitOK)

	for n := 13; n <= 36; n++ {
		add(n)
		if n%3 != 0 && !faulttest.Soak {
			continue
		}
		w.binary(exitOK, "run", "--as-of", month(n).Format(time.DateOnly))
		// Month m ended n-m-1 whole months ago.
		want := [][]string{}
		for m := 1; m <= n-14; m++ {
			state := []string{"purged", ""}
			switch age := n - m - 1; {
			case age >= 30:
				state = []string{"expired", "DEEP_ARCHIVE"}
			case age >= 24:
				state = []string{"cold", "DEEP_ARCHIVE"}
			case age >= 18:
				state = []string{"purged", "GLACIER_IR"}
			}
			want = append(want, append([]string{month(m).Format("2006-01"), "1"}, state...))
		}
		check.Equal(t, want, w.Query("SELECT period, row_count, state, storage_class FROM "+eventsLedger+" ORDER BY 1"), "the ledger in "+month(n).Format("2006-01"))
		check.Equal(t, w.rows[max(n-25, 0):], w.Query("SELECT id, event_ts, amount, note FROM public.events_all ORDER BY id"), "the view's rows")
	}
	check.Equal(t, 17, len(w.files("")), "the number of files")

	w.asOf = `"2025-12-15"`
	w.configure(job{}.String(), coldTiers, everyAttribute)
	w.plan(exitOK)
	w.binary(exitOK, "status", "--as-of", "2025-12-15").says("Rows stay in Redshift for 13 months", "At 2 years they move to DEEP_ARCHIVE",
		"hot 2024-11 to 2025-12 14", "warm 2023-12 to 2024-10 11", "cold 2023-06 to 2023-11 6", "expired 2023-01 to 2023-05 5", "Nothing is overdue")
	w.binary(exitOK, "status", "--as-of", "2026-01-15", "--format", "Markdown").says("## public.events", "| cold | 2023-06 to 2023-11 | 6 |", "- Overdue: archive and delete 2024-11")
	w.binary(exitOK, "status", "--json").says(`"hot_for": "13 months"`, `"tier": "warm"`)
}

func TestRunTakesOneStepAtATime(t *testing.T) {
	w := declaredWorld(t, job{}.String())
	w.ResetHistory()
	w.binary(exitOK, "run", "--as-of", today, "--dry-run").says("will move 3 rows before 2024-05-01", "1 due", "changed nothing", "Move to S3: 3 rows")
	w.binary(exitOK, "run", "--as-of", today, "--dry-run", "--json").says(`"totals": [ { "effect": "move", "rows": 3,`)
	w.binary(exitOK, "run", "--as-of", "2100-01-01", "--dry-run").says("move 5 rows")
	w.binary(exitError, "run", "--as-of", "2100-01-01").says("is in the future")
	w.binary(exitError, "run", "--step", "delete").says("copy, purge, tier")
	w.binary(exitError, "run", "--table", "public.event").says("choose from public.events")
	check.Equal(t, nil, w.outcomes(exitOK, "--as-of", today, "--step", "purge"), "a purge with no copy")
	check.Equal(t, nil, w.files(""), "the files")

	check.Equal(t, []string{"public.events copy done"}, w.outcomes(exitOK, "--as-of", today, "--step", "COPY", "--table", `"Archive".Events`), "the copy")
	check.Equal(t, nil, w.outcomes(exitOK, "--as-of", today, "--step", "copy"), "a second copy")
	w.wantHot(1, 2, 3, 4, 5)

	w.Exec("UPDATE public.events SET note = 'changed' WHERE id = 3")
	w.rows[2] = []string{"3", events[2][1], events[2][2], "changed"}
	_, log := w.binaryUntil(t.Context(), exitOK, "run", "--as-of", today, "--step", "purge")
	log.says(`"msg":"purging","table":"public.events"`)
	w.wantHot(4, 5)
	w.plan(exitOK)
}

func TestRunLeavesADestroyedPolicyAlone(t *testing.T) {
	w := declaredWorld(t, job{}.String())
	w.configure(job{}.withoutPolicy())
	var remove func()
	remove = w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if strings.HasPrefix(sql.Text, "UNLOAD") {
			remove()
			return w.command(t.Context(), "apply", "-auto-approve", "-target=retention_policy.events", "-refresh=false").Run()
		}
		return nil
	})
	check.Equal(t, []string{"public.events archive gave_way"}, w.outcomes(exitOK, "--as-of", today), "the run that was under way")
	check.Equal(t, []string{"public.events upkeep done"}, w.outcomes(exitOK, "--as-of", today), "the next run")
	w.wantHot(1, 2, 3, 4, 5)
	check.Equal(t, nil, w.files(""), "the files")
}

func TestRunGoesOnPastAFailedTable(t *testing.T) {
	other := strings.NewReplacer("events", "clicks").Replace(strings.TrimPrefix(job{}.String(), archiveSchema("")))
	w := newWorld(t)
	w.Exec("CREATE TABLE public.clicks (id INT, event_ts TIMESTAMP)", "INSERT INTO public.clicks VALUES (1, '2023-01-01'), (2, '2024-01-01')")
	w.asOf = `"2024-06-01"`
	w.configure(job{}.String(), other)
	w.apply(exitOK)
	for _, file := range w.Objects("clicks/") {
		if strings.HasSuffix(file, ".parquet") {
			w.DeleteObject(file)
		}
	}
	check.Equal(t, []string{"public.clicks upkeep failed", "public.clicks archive skipped", "public.events archive done"}, w.outcomes(exitError, "--as-of", today), "the outcomes")
	w.wantIDs("public.clicks", 2)
	w.wantHot(4, 5)
}

func TestRunStopsCleanly(t *testing.T) {
	w := declaredWorld(t, job{}.String())
	running, terminate := context.WithCancel(t.Context())
	remove := w.BeforeSQL(func(statement context.Context, sql dataapi.SQL) error {
		if strings.HasPrefix(sql.Text, `DELETE FROM "public"."events"`) {
			terminate()
			<-statement.Done()
		}
		return statement.Err()
	})
	report, log := w.binaryUntil(running, exitError, "run", "--as-of", today)
	report.says("public.events, archive: stopped")
	log.says("the run was interrupted")
	w.wantHot(1, 2, 3, 4, 5)

	w.env = append(w.env, "RETENTION_JOB=nightly")
	report, log = w.binaryUntil(t.Context(), exitOK, "run", "--as-of", today, "--stop-after", "3s")
	report.says("the time of --stop-after ran out")
	log.says(`"msg":"stopped","job":"nightly"`) // The scheduling module's alarm looks for this.
	w.wantHot(1, 2, 3, 4, 5)

	remove()
	w.binary(exitOK, "run", "--as-of", today)
	w.wantHot(4, 5)
	w.plan(exitOK)
}

func TestRunFinishesARestoreAndAnErasure(t *testing.T) {
	archived := job{}.String() + replace(t, coldTiers, `"18 months"`, `"6 months"`, `"2 years"`, `"15 months"`)
	w := newWorld(t)
	w.letSmallFilesFreeze()
	w.configure(archived)
	w.apply(exitOK)
	w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)
	w.configure(archived, erasure(`{ note = ["first instant"] }`), `
resource "retention_restore" "audit" {
  external_table = retention_external_table.events.id
  from           = "2024-01"
  through        = "2024-01"
  into           = "public.audit"
}`)
	w.apply(exitOK).says("is not complete")
	check.Equal(t, []string{"public.events erase waiting", "public.events restore waiting"}, w.outcomes(exitOK, "--as-of", today), "before S3 is ready")

	w.S3Server().FinishRestores(w.Bucket)
	check.Equal(t, []string{"public.events erase done", "public.events restore done"}, w.outcomes(exitOK, "--as-of", today), "once S3 is ready")
	w.wantIDs("public.audit", 2)
	check.Equal(t, nil, w.Query("SELECT name FROM retention.declarations WHERE body LIKE '%first instant%'"), "the declarations with the erased value")

	w.Exec("DROP TABLE public.audit")
	check.Equal(t, nil, w.outcomes(exitOK, "--as-of", today), "after the restored table was dropped")
}
