package bench_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
)

// ours does a row's work with this provider.
func ours(t *testing.T, work func(w *workspace)) {
	t.Run("retention", func(t *testing.T) { work(newWorkspace(t)) })
}

// dailyTable loads a table of ten rows a day.
func (w *workspace) dailyTable(days int) fleet {
	f := fleet{warehouses: 1, tables: []string{"events"}, grain: "day"}
	w.load(f, 10*days, "day", "n / 10")
	return f
}

func (w *workspace) wantAllArchived(days int) {
	w.t.Helper()
	w.wantValue("SELECT COUNT(DISTINCT event_ts) FROM archive.public_events", days)
	w.wantValue("SELECT COUNT(*) FROM public.events", 0)
}

func TestPartitions(t *testing.T) {
	partitions := scaled(1000)
	heading(t, "One table with %d partitions", partitions)
	var plan cost
	ours(t, func(w *workspace) {
		w.declare(w.dailyTable(partitions))
		first := w.apply().print("plan, create four resources and archive")
		w.printCalls()
		w.wantAllArchived(partitions)
		plan = w.emptyPlan().print("plan")
		w.printCalls()
		target(first.calls <= 200, "a first apply of at most 200 calls")
		target(plan.calls <= 15 && plan.stateBytes < 20_000, "a plan of at most 15 calls, and under 20 KB of state")
	})
	beside(t, func(w *workspace) {
		w.declarePartitions(partitions)
		w.apply().print("AWS provider: register only")
		if theirs := w.emptyPlan().print("AWS provider: plan"); plan.time > 0 {
			target(plan.time*10 <= theirs.time, "a plan in a tenth of its time (%.3f)", plan.time.Seconds()/theirs.time.Seconds())
		}
	})
}

func TestGrowth(t *testing.T) {
	partitions := scaled(1000)
	heading(t, "Unload, register, verify and purge, from a saved plan")
	archive := func(days int) (took cost) {
		ours(t, func(w *workspace) {
			f := w.dailyTable(days)
			f.early = true
			w.declare(f)
			w.apply()
			f.early = false
			w.declare(f)
			w.run("plan", "-out=saved")
			took = w.apply("saved").print(fmt.Sprint(days, " partitions"))
			w.printCalls()
			w.wantAllArchived(days)
		})
		return took
	}
	few, many := archive(partitions), archive(10*partitions)
	if few.time == 0 || many.time == 0 {
		return
	}
	target(few.calls <= 200, "at most 200 calls for %d partitions", partitions)
	target(many.time <= 10*few.time, "ten times the partitions in at most 10 times as long (%.1f)", many.time.Seconds()/few.time.Seconds())
}

func TestStatement(t *testing.T) {
	heading(t, "Short statements")
	measure := func(w *workspace, work string) time.Duration {
		var mu sync.Mutex
		var submitted time.Time
		var longest time.Duration
		w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
			mu.Lock()
			defer mu.Unlock()
			if strings.HasSuffix(call.Operation, "ExecuteStatement") {
				submitted = time.Now()
			} else if call.Operation == "DescribeStatement" && !submitted.IsZero() {
				longest, submitted = max(longest, time.Since(submitted)), time.Time{}
			}
			return sandbox.Proceed
		})
		w.DisableLongPolling()
		w.apply().print(work)
		fmt.Printf("    %d submitted, without long polling; the longest wait for a first poll was %.3f s\n", len(w.Statements()), longest.Seconds())
		return longest
	}
	ours(t, func(w *workspace) {
		w.declare(fleet{warehouses: 1})
		target(measure(w, "create an external schema") < time.Second, "no fixed sleep")
	})
	beside(t, func(w *workspace) {
		w.write("main.tf", fmt.Sprintf(`
resource "aws_redshiftdata_statement" "this" {
  cluster_identifier = %q
  database           = %q
  db_user            = %q
  sql                = "CREATE SCHEMA archive"
}`, w.Cluster, w.Database, w.User))
		measure(w, "AWS provider: one statement")
	})
}

func TestFleet(t *testing.T) {
	const months = 84
	f := fleet{warehouses: 3, grain: "month"}
	for i := range scaled(40) {
		f.tables = append(f.tables, fmt.Sprintf("events_%d", i))
	}
	heading(t, "%d tables of %d months on %d warehouses", len(f.tables), months, f.warehouses)
	ours(t, func(w *workspace) {
		w.load(f, months, "month", "n")
		w.declare(f)
		w.apply().print("create everything")
		w.printCalls()
		f.tiers = true
		w.declare(f)
		w.confirmOnce("add tiers")

		lift := w.EnforceQuotas()
		plan := w.emptyPlan().print("plan, under the Data API's quotas")
		lift()
		w.printCalls()
		target(plan.calls <= 200, "a plan of at most 200 calls")
		target(plan.time < 5*time.Second, "a plan in under 5 s")
		target(plan.providerMiB < 150, "a provider of under 150 MiB")
	})
	if !*full {
		fmt.Printf("  The AWS provider needs %d resources for the partitions alone. FULL=1 plans them.\n", months*len(f.tables))
		return
	}
	beside(t, func(w *workspace) {
		w.adoptPartitions(months * len(f.tables))
		w.emptyPlan().print("AWS provider: plan the partitions only")
	})
}

func TestLifecycle(t *testing.T) {
	tables := scaled(40)
	heading(t, "Lifecycle rules for %d folders of one bucket", tables)
	ours(t, func(w *workspace) {
		w.declare(fleet{warehouses: 1})
		w.apply()
		w.write("tiers.tf", fmt.Sprintf(`
resource "retention_lifecycle_tiers" "this" {
  count = %d

  location     = "%s${count.index}/"
  age_from     = "upload"
  expire_after = "7 years"
}`, tables, w.Location("events_")))
		w.confirmOnce("a resource for each")
	})
	beside(t, func(w *workspace) {
		w.write("main.tf", fmt.Sprintf(`
resource "aws_s3_bucket_lifecycle_configuration" "this" {
  bucket = %q

  dynamic "rule" {
    for_each = range(%d)

    content {
      id     = "events_${rule.key}"
      status = "Enabled"

      filter {
        prefix = "events_${rule.key}/"
      }
      expiration {
        days = 2557
      }
    }
  }
}`, w.Bucket, tables))
		w.apply().print("AWS provider: one resource for all")
	})
}

// confirmOnce applies tiers to a bucket that is slow to settle, as S3's are. It counts the writes of rules that were
// then read at least a dozen times, as it takes to believe them once reads have disagreed.
func (w *workspace) confirmOnce(work string) {
	w.S3Server().StaleLifecycleReads(3, w.Bucket)
	defer w.S3Server().StaleLifecycleReads(0, w.Bucket)
	w.apply().print(work)
	var initials string
	for _, call := range w.Calls() {
		if strings.HasSuffix(call.Operation, "BucketLifecycleConfiguration") {
			initials += call.Operation[:1]
		}
	}
	confirmations := strings.Count(initials, "P"+strings.Repeat("G", 12))
	fmt.Printf("    %d writes of the rules, %d confirmed\n", strings.Count(initials, "P"), confirmations)
	target(confirmations == 1, "one confirmation")
}

func TestMonth(t *testing.T) {
	rows := scaled(500_000)
	heading(t, "One month of %d rows", rows)
	ours(t, func(w *workspace) {
		f := fleet{warehouses: 1, tables: []string{"events"}, grain: "month", early: true}
		w.load(f, rows, "second", "n % 2000000")
		w.Exec("CREATE TABLE public.twins AS SELECT * FROM public.events")
		w.declare(f)
		w.apply()
		f.early = false
		w.declare(f)

		apply := w.apply().print("plan and apply")
		hot, archived := w.statementsOn("public", "events"), w.statementsOn("archive", "public_events")
		fmt.Printf("    %d statements scan the hot range, and %d the archive\n", len(hot), len(archived))
		w.wantValue("SELECT COUNT(*) FROM public.events", 0)
		w.wantValue("SELECT COUNT(*) FROM public.events_all", rows)

		byHand := w.repeatByHand(hot[len(hot)-3:], archived[0]).print("by hand")
		w.wantValue("SELECT COUNT(*) FROM public.twins", 0)
		target(apply.time.Seconds() <= 1.5*byHand.time.Seconds(), "at most 1.5 times by hand (%.2f)", apply.time.Seconds()/byHand.time.Seconds())
	})
}

// repeatByHand sends an apply's own UNLOAD, fingerprint, guard and DELETE for the twin table, one after another.
func (w *workspace) repeatByHand(hot []string, archived string) cost {
	forTwin := strings.NewReplacer(`"events"`, `"twins"`, "public_events", "public_twins", "/events/", "/twins/").Replace
	unload, guard, purge := forTwin(hot[0]), forTwin(hot[1]), forTwin(hot[2])
	run := regexp.MustCompile(`TO '(s3://.*archive_run=([^/]+)/)'`).FindStringSubmatch(unload)
	w.Exec(
		"CREATE EXTERNAL TABLE archive.public_twins (id BIGINT, event_ts TIMESTAMP, account_id BIGINT, kind VARCHAR(32), amount DECIMAL(18,2)) "+
			"PARTITIONED BY (archive_run VARCHAR(64), event_year INT, event_month INT) STORED AS PARQUET LOCATION '"+w.Location("twins/")+"'",
		fmt.Sprintf("ALTER TABLE archive.public_twins ADD PARTITION (archive_run = '%s', event_year = 2023, event_month = 12) LOCATION '%sevent_year=2023/event_month=12/'", run[2], run[1]))

	client := warehouse.New(w.AWS, warehouse.Target{ClusterIdentifier: w.Cluster, Database: w.Database, DBUser: w.User}, 1)
	ctx := w.t.Context()
	w.ResetHistory()
	began := time.Now()
	check.NoError(w.t, client.Exec(ctx, redshiftsql.Statement(unload)))
	inFiles, err := client.Query(ctx, redshiftsql.Statement(forTwin(archived)))
	check.NoError(w.t, err)
	const summaryColumns = 4 // The year, the month, the rows and their sum.
	if len(inFiles) != 1 || !strings.Contains(guard, strings.Join(inFiles[0][:summaryColumns], "/")) {
		w.t.Fatalf("the files have %v, and the guard is %s", inFiles, guard)
	}
	check.NoError(w.t, client.Transact(ctx, redshiftsql.Statement(guard), redshiftsql.Statement(purge)))
	return cost{time: time.Since(began), calls: w.calls()}
}

func (w *workspace) wantValue(query string, want int) {
	w.t.Helper()
	if got := w.Value(query); got != fmt.Sprint(want) {
		w.t.Fatalf("%s gave %s, want %d", query, got, want)
	}
}
