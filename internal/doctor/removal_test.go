package doctor_test

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/doctor"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/probe"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

func TestAnInterruptLeavesNothing(t *testing.T) {
	t.Parallel()
	for during, probeName := range map[string]string{
		"CREATE SCHEMA":         "ColumnGuard",
		"UNLOAD":                "ColumnGuard",
		"ATTACH MASKING POLICY": "PolicyGuards", // A session holds a lock, and a batch waits for it.
		"GRANT ROLE":            "SecurityAdmin",
	} {
		t.Run(during, func(t *testing.T) {
			w := newWorld(t)
			w.probes = probeNamed(probeName)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
				if strings.HasPrefix(sql.Text, during) {
					interrupt()
				}
				return nil
			})
			checks := w.runUntil(ctx)
			check.Contains(t, describe(checks, doctor.NotChecked), probeName+": The command was interrupted")
			w.wantUntouched(checks)
		})
	}
}

// TestSweepInterrupts interrupts a run as one of its calls arrives. A soak takes every call in turn.
func TestSweepInterrupts(t *testing.T) {
	w := newWorld(t)
	if !faulttest.Soak {
		const last = 150
		check.Equal(t, true, w.interruptAt(last) >= last, "whether the run was interrupted")
		return
	}
	calls := make([]int64, w.interruptAt(0))
	for i := range calls {
		calls[i] = int64(i + 1)
	}
	chosen := faulttest.Part(t, calls)
	for _, last := range chosen {
		t.Run(strconv.FormatInt(last, 10), func(t *testing.T) { newWorld(t).interruptAt(last) })
	}
	t.Logf("interrupting %d of its %d calls", len(chosen), len(calls))
}

// interruptAt wants a run of every probe to leave nothing, and counts its calls. Zero interrupts none.
func (w *world) interruptAt(last int64) int64 {
	w.probes = probe.All
	ctx, interrupt := context.WithCancel(w.t.Context())
	defer interrupt()
	var calls atomic.Int64
	stop := w.Intercept(func(context.Context, sandbox.Call) sandbox.Fault {
		if calls.Add(1) == last {
			interrupt()
		}
		return sandbox.Proceed
	})
	checks := w.runUntil(ctx)
	stop()
	w.wantUntouched(checks)
	return calls.Load()
}

func TestWhatSomeoneBuiltOnTheScratchStays(t *testing.T) {
	w := newWorld(t)
	var once sync.Once
	w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) (err error) {
		if table := regexp.MustCompile(`^INSERT INTO (\S+"role")`).FindStringSubmatch(sql.Text); table != nil {
			once.Do(func() { err = w.TryExec("CREATE VIEW analytics.theirs AS SELECT a FROM " + table[1]) })
		}
		return err
	})
	w.wantBlocked(w.run(), doctor.Failed, "removing schema retention_doctor_", "Remove by hand")
	check.Equal(t, "1", w.Value("SELECT a FROM analytics.theirs"), "their view")
}

func TestAFileThatCannotBeDeletedIsTheOnlyOne(t *testing.T) {
	w := newWorld(t)
	w.probes = probeNamed("FloatHash")
	w.deny(false, "s3:DeleteObjects")
	w.wantBlocked(w.run(), doctor.Failed, "Allow s3:DeleteObject and s3:DeleteObjectVersion", "removing the folder "+w.Location("archive/retention_doctor_"))
	check.Equal(t, 1, len(w.Objects("archive/retention_doctor_")), "the files that are left")
}

func TestAnExistingGlueDatabaseKeepsItsTables(t *testing.T) {
	w := newWorld(t)
	w.probes = probeNamed("ColumnsByName")
	w.change = func(s *doctor.Setup) { s.GlueDatabase = w.GlueDatabase }
	w.deny(false, "glue:DeleteDatabase")
	w.wantBlocked(w.run(), doctor.Failed, "Glue has no database "+w.GlueDatabase)

	theirs := catalog.Table{Name: catalog.TableName{Database: w.GlueDatabase, Name: "samples"}, Location: w.Location("theirs/"), Columns: []catalog.Column{{Name: "a", Type: "int"}}}
	check.NoError(t, catalog.New(w.AWS).EnsureDatabase(t.Context(), w.GlueDatabase))
	check.NoError(t, catalog.New(w.AWS).PutTable(t.Context(), theirs))
	checks := w.run()
	w.wantSafe(checks)
	w.wantUntouched(checks)
	tables := check.Must(w.Glue.GetTables(t.Context(), &glue.GetTablesInput{DatabaseName: &w.GlueDatabase})).TableList
	check.Equal(t, []string{"samples"}, lists.Map(tables, func(table gluetypes.Table) string { return *table.Name }), "the Glue tables")
}

func TestNothingIsWrittenInsideAnArchive(t *testing.T) {
	w := newWorld(t)
	w.WriteObject("archive/"+archive.MarkerName, []byte("{}"))
	w.wantBlocked(w.run(), doctor.Failed, "inside the archive at "+w.Location("archive/"))
	check.Equal(t, 0, len(lists.Filter(w.Calls(), func(call sandbox.Call) bool { return call.Operation == "PutObject" })), "the writes")
}

func TestNothingIsWrittenThatWouldBeLocked(t *testing.T) {
	w := newWorld(t)
	locked := w.Bucket + "-locked"
	check.Must(w.S3.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &locked, ObjectLockEnabledForBucket: new(true)}))
	check.Must(w.S3.PutObjectLockConfiguration(t.Context(), &s3.PutObjectLockConfigurationInput{Bucket: &locked, ObjectLockConfiguration: &s3types.ObjectLockConfiguration{
		ObjectLockEnabled: s3types.ObjectLockEnabledEnabled,
		Rule:              &s3types.ObjectLockRule{DefaultRetention: &s3types.DefaultRetention{Mode: s3types.ObjectLockRetentionModeCompliance, Years: new(int32(7))}},
	}}))
	w.change = func(s *doctor.Setup) { s.Location.Bucket = locked }
	w.wantBlocked(w.run(), doctor.NotChecked, "default retention period", "Give a --location in a bucket without one")
	check.Equal(t, 0, len(lists.Filter(w.Calls(), func(call sandbox.Call) bool { return call.Operation == "PutObject" })), "the writes")
}
