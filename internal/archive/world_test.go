package archive_test

import (
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// Every engine starts with these rows. On this day 14 days keep only the last hot.
var today = time.Date(2025, time.June, 15, 12, 0, 0, 0, time.UTC)

const (
	createEvents = "CREATE TABLE events (id INTEGER, happened_at TIMESTAMP)"
	fillEvents   = "INSERT INTO events VALUES (1, '2025-01-10'), (2, '2025-03-10'), (3, '2025-05-10'), (4, '2025-06-10')"
)

var (
	events = sqlname.Relation{Schema: "public", Name: "events"}
	hotFor = period.Age{Days: 14}
	quiet  = slog.New(slog.DiscardHandler)
)

// config is the part of a configuration that means the same to every engine.
type config struct {
	copyOnly        bool
	suspended       bool
	limits          archive.PurgeLimits
	acceptDamage    []string
	adopt           string
	key             []sqlname.Identifier
	discardVanished bool
	keepBoth        bool
	acceptRisks     []string
	tiers           *archive.Schedule
	now             time.Time
	// renamed and previous are the table's name, if that is no longer events, and its previous_table.
	renamed, previous sqlname.Relation
	// dropped are columns that the table has lost. Only Redshift needs to be told of those, and of the renamedColumns.
	dropped        []sqlname.Identifier
	renamedColumns map[sqlname.Identifier]sqlname.Identifier
	// bucket is set for an archive that has left the world's own.
	bucket                 string
	kmsKey                 string
	where                  condition.Condition
	excluded               archive.Exclusion
	rowHolds, seenRowHolds archive.RowHolds
	// timeFormat and zone are those of happened_at.
	timeFormat period.TimeFormat
	zone       string

	lock *archive.ObjectLock
	// seenHolds are those that the plan of an apply has found declared.
	holds, seenHolds []period.Range
}

// engine is one engine's resources over the table events. Each call is a new process.
type engine interface {
	plan(c config, options ...faulttest.Option) (report.Report, error)
	apply(c config, options ...faulttest.Option) error
	destroy(c config) error
	tasks(c config, scope runner.Scope) ([]runner.Task, error)
	// clone gives the same resources over a copy of the database.
	clone() engine
	// within gives the same engine for another test.
	within(t *testing.T) engine
	exec(statement string)
	// hot and served give ids: of the table, and of the table and all that queries read in S3.
	hot() []string
	served() []string
	// servedNotes is served as id:note, for a table whose third column is a note.
	servedNotes() []string
	// addToDeclaration puts a field into the stored settings, as a later release would.
	addToDeclaration(field string)
}

// folder is the archive's location in either engine's bucket.
const folder = "acme/public.events/"

type world struct {
	*sandboxtest.World
	config
	t      *testing.T
	engine engine
}

// mysqlSample has the tests that make test runs on MySQL too. make test-mysql runs them all.
var mysqlSample = []string{
	"TestRowsFollowTheResultOfTheSubquery", "TestAFamilyLeavesAndComesBackTogether", "TestWithAKeyARowReplacesItsVersionInAnyPeriod",
	"TestATTLDeletesOnlyWhatIsDueAndOnlyWhileItIsDeclared", "TestAHoldKeepsOnlyItsOwnSubjectsOpen", "TestPyIcebergAndPolarsReadEveryValue",
}

type startEngine func(*testing.T, *sandboxtest.World) engine

func enginesFor(t *testing.T) map[string]startEngine {
	if sandboxtest.OnlyMySQL() {
		return map[string]startEngine{"MySQL": newMySQL}
	}
	engines := map[string]startEngine{"Redshift": newWarehouse, "PostgreSQL": newDatabase}
	if slices.Contains(mysqlSample, t.Name()) {
		engines["MySQL"] = newMySQL
	}
	return engines
}

// newWorld starts an engine that has no table yet. It skips the test outside the sandbox.
func newWorld(t *testing.T, start startEngine, c config) *world {
	t.Helper()
	box := sandboxtest.New(t)
	box.Sandbox()
	return &world{World: box, t: t, config: c, engine: start(t, box)}
}

// forEachEngine runs a test against every engine. Nothing has been applied.
func forEachEngine(t *testing.T, test func(*world)) {
	t.Parallel()
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, start, config{now: today})
			w.engine.exec(createEvents)
			w.engine.exec(fillEvents)
			test(w)
		})
	}
}

func withOptions(box *sandboxtest.World, options []faulttest.Option) aws.Config {
	config := box.AWS.Copy()
	config.APIOptions = options
	return config
}

// merge gathers the reports of several resources, up to the first error.
func merge(inspections ...func() (report.Report, error)) (report.Report, error) {
	var all report.Report
	for _, inspect := range inspections {
		f, err := inspect()
		if err != nil {
			return all, err
		}
		all.Pending = append(all.Pending, f.Pending...)
		all.Problems = append(all.Problems, f.Problems...)
		all.Preview = append(all.Preview, f.Preview...)
		all.Warnings = append(all.Warnings, f.Warnings...)
	}
	return all, nil
}

func (w *world) apply(options ...faulttest.Option) error { return w.engine.apply(w.config, options...) }

func (w *world) plan() report.Report {
	w.t.Helper()
	f, err := w.engine.plan(w.config)
	check.NoError(w.t, err)
	return f
}

// converge wants one apply to leave an empty plan.
func (w *world) converge() {
	w.t.Helper()
	check.NoError(w.t, w.apply())
	f := w.plan()
	check.Equal(w.t, nil, slices.Concat(f.Pending, f.Problems), "the plan")
}

// run gives the reasons of the tasks that failed.
func (w *world) run() []string {
	w.t.Helper()
	tasks, err := w.tasks()
	if err != nil {
		return []string{err.Error()}
	}
	results := runner.Runner{Parallelism: 1, Log: quiet}.Run(w.t.Context(), tasks)
	failed := lists.Filter(results, func(r runner.Result) bool { return r.Outcome == runner.Failed })
	return lists.Map(failed, func(r runner.Result) string { return r.Reason })
}

func (w *world) tasks() ([]runner.Task, error) {
	return w.engine.tasks(w.config, runner.Scope{AsOf: w.now})
}

// overdue lists the work that status finds, and wants it to read no archived row.
func (w *world) overdue() (work []string) {
	w.t.Helper()
	tasks := check.Must(w.engine.tasks(w.config, status.Scope(w.now)))
	check.Equal(w.t, 0, w.archiveReads(func() {
		for _, task := range tasks {
			work = append(work, check.Must(task.Inspect(w.t.Context())).Pending...)
		}
	}), "the reads of status")
	return work
}

// wantProblem wants a plan, an apply and a run all to name a problem.
func (w *world) wantProblem(fragments ...string) {
	w.t.Helper()
	check.Contains(w.t, w.plan().Problems, fragments...)
	check.Error(w.t, w.apply(), fragments...)
	check.Contains(w.t, w.run(), fragments...)
}

func (w *world) wantHot(ids ...string) {
	w.t.Helper()
	check.SameItems(w.t, ids, w.engine.hot(), "the hot rows")
}

func (w *world) wantServed(ids ...string) {
	w.t.Helper()
	check.SameItems(w.t, ids, w.engine.served(), "the rows that queries read")
}

// isOfMonth matches the data files of a month of 2025, in either layout.
func isOfMonth(key string, month time.Month) bool {
	return strings.HasSuffix(key, ".parquet") &&
		(strings.Contains(key, fmt.Sprintf("/2025-%02d-", int(month))) || strings.Contains(key, fmt.Sprintf("_month=%d/", int(month))))
}

// file gives the one data file of a month.
func (w *world) file(month time.Month) string {
	w.t.Helper()
	found := lists.Filter(w.Objects(folder), func(key string) bool { return isOfMonth(key, month) })
	check.Equal(w.t, 1, len(found), "the files of", month.String())
	return found[0]
}

// versions counts what S3 has of a month's data files, hidden versions and delete markers included.
func (w *world) versions(month time.Month) int { return len(w.keyOfEachVersion(month)) }

// storedFiles counts a month's files that have any version. An upload that is sent twice leaves two equal versions of one file.
func (w *world) storedFiles(month time.Month) int {
	return len(slices.Compact(slices.Sorted(slices.Values(w.keyOfEachVersion(month)))))
}

func (w *world) keyOfEachVersion(month time.Month) []string {
	w.t.Helper()
	listed := check.Must(w.S3.ListObjectVersions(w.t.Context(), &s3.ListObjectVersionsInput{Bucket: &w.Bucket}))
	keys := slices.Concat(
		lists.Map(listed.Versions, func(v s3types.ObjectVersion) string { return *v.Key }),
		lists.Map(listed.DeleteMarkers, func(m s3types.DeleteMarkerEntry) string { return *m.Key }))
	return lists.Filter(keys, func(key string) bool { return isOfMonth(key, month) })
}

func (w *world) s3() *bucket.Client { return bucket.New(w.AWS) }

func (w *world) tagsOf(key string) []bucket.Tag {
	return check.Must(w.s3().Tags(w.t.Context(), w.Bucket, []string{key}))[0]
}

// addRule gives the bucket a rule of someone else's.
func (w *world) addRule(rule bucket.Rule) {
	w.t.Helper()
	check.NoError(w.t, w.s3().SetRules(w.t.Context(), w.Bucket, rule.ID, []bucket.Rule{rule}))
}

// turnOnObjectLock takes a default retention, or nil.
func (w *world) turnOnObjectLock(defaults *s3types.ObjectLockRule) {
	check.Must(w.S3.PutBucketVersioning(w.t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &w.Bucket, VersioningConfiguration: &s3types.VersioningConfiguration{Status: s3types.BucketVersioningStatusEnabled},
	}))
	check.Must(w.S3.PutObjectLockConfiguration(w.t.Context(), &s3.PutObjectLockConfigurationInput{
		Bucket: &w.Bucket, ObjectLockConfiguration: &s3types.ObjectLockConfiguration{ObjectLockEnabled: s3types.ObjectLockEnabledEnabled, Rule: defaults},
	}))
}

func tierAfter(days int, class bucket.StorageClass) *archive.Schedule {
	return &archive.Schedule{Steps: []archive.Step{{After: period.Age{Days: days}, Class: class}}}
}

func expireAfter(days int) *archive.Schedule {
	return &archive.Schedule{ExpireAfter: period.Age{Days: days}, ForeignRules: true}
}

// firstMatch gives the first group of a pattern in a printed value.
func firstMatch[T any](t *testing.T, pattern string, value T) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(fmt.Sprint(value))
	if match == nil {
		t.Fatalf("%s is not in %v", pattern, value)
	}
	return match[1]
}

// unlessLocked gives the work that overtakes a stalled call. In a database there is none, since the stalled process has the lock.
func (w *world) unlessLocked(overtake func() error) func() error {
	if w.isWarehouse() {
		return overtake
	}
	return func() error { return nil }
}
