package bench_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/parquet-go/parquet-go"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
)

// Subject n is this number plus n, which is in no other value.
const firstSubject = 770_000_000

func TestQueue(t *testing.T) {
	const tables, months = 10, 3
	subjects := scaled(5000)
	heading(t, "An erasure queue on %d tables, each with %d archived months and a hot one", tables, months)
	ours(t, func(w *workspace) {
		f := fleet{warehouses: 1, grain: "month"}
		for i := range tables {
			f.tables = append(f.tables, fmt.Sprintf("events_%d", i))
		}
		check.Must(w.S3.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
			Bucket: &w.Bucket, VersioningConfiguration: &s3types.VersioningConfiguration{Status: s3types.BucketVersioningStatusEnabled},
		}))
		// Each of twice as many people as leave has a row in every month of every table.
		people := 2 * subjects
		w.load(f, people*(months+1), "month", fmt.Sprintf("(n / %d - 1)", people))
		for _, table := range f.tables {
			w.Exec(fmt.Sprintf("UPDATE public.%s SET account_id = %d + id %% %d", table, firstSubject, people))
		}
		w.declare(f)
		w.apply()
		w.Exec("CREATE TABLE public.requests (account_id VARCHAR(20))")
		w.write("queue.tf", fmt.Sprintf(`
resource "retention_erasure_queue" "this" {
  requests       = "public.requests"
  subject_column = "account_id"
  max_subjects   = %d
  tables         = { for i in range(%d) : "public.events_${i}" => "account_id" }
}`, subjects, tables))
		w.apply()

		one, _ := w.erase(firstSubject, 1)
		all, planLines := w.erase(firstSubject+1, subjects)
		w.emptyPlan().print("plan, with nothing to erase")
		for _, table := range f.tables {
			w.wantValue("SELECT COUNT(*) FROM public."+table+"_all", (people-subjects-1)*(months+1))
		}
		least, files := w.leastAccountInAnyVersion()
		if least != int64(firstSubject+subjects+1) {
			t.Fatalf("the least account in any version of a file is %d, and the first that stays is %d", least, firstSubject+subjects+1)
		}
		fmt.Printf("    none of the %d versions of a file has an erased value\n", files)
		target(planLines < 200, "a plan of under 200 lines (%d)", planLines)
		target(all.Seconds() <= 1.5*one.Seconds(), "at most 1.5 times the time of one subject (%.2f)", all.Seconds()/one.Seconds())
	})
}

// erase requests some accounts, and gives the time of their plan and apply, and the plan's lines.
func (w *workspace) erase(first, count int) (time.Duration, int) {
	w.Exec(fmt.Sprintf("INSERT INTO public.requests SELECT CAST(account_id AS VARCHAR) FROM public.events_0 WHERE account_id BETWEEN %d AND %d", first, first+count-1))
	subjects := report.Count(count, "subject")
	plan := w.run("plan", "-out=saved").print("plan for " + subjects)
	apply := w.apply("saved").print("erase " + subjects)
	return plan.time + apply.time, plan.outputLines
}

// leastAccountInAnyVersion reads every version of every data file, and counts them.
func (w *workspace) leastAccountInAnyVersion() (least int64, files int) {
	type row struct {
		Account int64 `parquet:"account_id,optional"`
	}
	ctx := w.t.Context()
	least = math.MaxInt64
	for pages := s3.NewListObjectVersionsPaginator(w.S3, &s3.ListObjectVersionsInput{Bucket: &w.Bucket}); pages.HasMorePages(); {
		for _, version := range check.Must(pages.NextPage(ctx)).Versions {
			if !strings.HasSuffix(*version.Key, ".parquet") {
				continue
			}
			object := check.Must(w.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &w.Bucket, Key: version.Key, VersionId: version.VersionId}))
			body := check.Must(io.ReadAll(object.Body))
			check.NoError(w.t, object.Body.Close())
			for _, r := range check.Must(parquet.Read[row](bytes.NewReader(body), int64(len(body)))) {
				least = min(least, r.Account)
			}
			files++
		}
	}
	return least, files
}
