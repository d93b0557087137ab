package archive_test

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
)

// request is the part of an erasure that means the same to every engine.
type request struct {
	id      string
	match   map[sqlname.Identifier][]string
	isExact bool
	// members is set for a table of a family, and table names it.
	members []member
	table   sqlname.Identifier
}

// erasureEngine is an engine's erasures. Each call is a new process.
type erasureEngine interface {
	planErasure(c config, r request) (report.Report, error)
	applyErasure(c config, r request, options ...faulttest.Option) error
	destroyErasure(c config, r request) error
	identifyErasure(c config, r request) (string, error)
	erasureRecord(c config, r request) (erasure.Record, error)
	// restoreInto copies the first quarter into a new table.
	restoreInto(c config, table sqlname.Identifier) error
	// storedText is all that the engine keeps of its erasures outside S3.
	storedText() string
	unfinishedErasures(c config) int
}

func (e inWarehouse) erasureJob(c config, r request, options ...faulttest.Option) (warehouseJob, redshift.Erasure) {
	j := e.job(c, options...)
	if r.members != nil {
		j, _ = lists.Find(e.memberJobs(familyConfig{config: c, members: r.members}, options...), func(j warehouseJob) bool { return j.table.Name.Name == r.table })
	}
	return j, redshift.Erasure{Table: j.table.Name, ID: r.id, Match: r.match, ExactValues: r.isExact, Retrieval: retrieval}
}

func (e inWarehouse) planErasure(c config, r request) (report.Report, error) {
	j, x := e.erasureJob(c, r)
	return j.InspectErasure(e.t.Context(), j.table, x)
}

func (e inWarehouse) applyErasure(c config, r request, options ...faulttest.Option) error {
	j, x := e.erasureJob(c, r, options...)
	return j.ApplyErasure(e.t.Context(), j.table, x)
}

func (e inWarehouse) destroyErasure(c config, r request) error {
	j, x := e.erasureJob(c, r)
	return j.DropErasure(e.t.Context(), x)
}

func (e inWarehouse) identifyErasure(c config, r request) (string, error) {
	j, x := e.erasureJob(c, r)
	return j.IdentifyErasure(e.t.Context(), x)
}

func (e inWarehouse) erasureRecord(c config, r request) (erasure.Record, error) {
	j, x := e.erasureJob(c, r)
	record, err := j.FindErasureRecord(e.t.Context(), x)
	return record.Record, err
}

func (e inWarehouse) restoreInto(c config, table sqlname.Identifier) error {
	j := e.job(c)
	r := j.restore()
	r.Into = public(table)
	return j.ApplyRestore(e.t.Context(), j.table, r)
}

func (e inWarehouse) storedText() string {
	return fmt.Sprint(e.box.On(e.cluster).Query("SELECT name, body FROM retention.declarations"))
}

func (e inWarehouse) unfinishedErasures(c config) int {
	return check.Must(e.job(c).Subjects(e.t.Context(), c.now))[0].UnfinishedErasures
}

func (e inDatabase) erasureJob(c config, r request, options ...faulttest.Option) (*rds.Engine, rds.Archive, rds.Erasure) {
	process, client := e.job(c, options...)
	table := cmp.Or(c.renamed, events)
	if r.members != nil {
		process, client = e.familyJob(familyConfig{config: c, members: r.members}, options...)
	}
	if r.table != "" {
		table = public(r.table)
	}
	return process, client, rds.Erasure{Table: table, ID: r.id, Match: r.match, ExactValues: r.isExact, Retrieval: retrieval, AcceptRisks: risksOf[rds.Risk](c)}
}

func (e inDatabase) planErasure(c config, r request) (report.Report, error) {
	process, client, x := e.erasureJob(c, r)
	return process.InspectErasure(e.t.Context(), client, x)
}

func (e inDatabase) applyErasure(c config, r request, options ...faulttest.Option) error {
	process, client, x := e.erasureJob(c, r, options...)
	return process.ApplyErasure(e.t.Context(), client, x)
}

func (e inDatabase) destroyErasure(c config, r request) error {
	process, client, x := e.erasureJob(c, r)
	return process.DropErasure(e.t.Context(), client, x)
}

func (e inDatabase) identifyErasure(c config, r request) (string, error) {
	process, client, x := e.erasureJob(c, r)
	return process.IdentifyErasure(e.t.Context(), client, x)
}

func (e inDatabase) erasureRecord(c config, r request) (erasure.Record, error) {
	process, client, x := e.erasureJob(c, r)
	return process.FindErasureRecord(e.t.Context(), client, x)
}

func (e inDatabase) restoreInto(c config, table sqlname.Identifier) error {
	process, client := e.job(c)
	r := databaseRestore
	r.Into = public(table)
	return process.ApplyRestore(e.t.Context(), client, r)
}

func (e inDatabase) storedText() string {
	if !e.db.IsMySQL() {
		return fmt.Sprint(e.db.Query("SELECT schema_to_xml('retention', true, false, '')::text"))
	}
	return fmt.Sprint(lists.Map(e.db.Query("SHOW TABLES LIKE 'retention%'"), func(table []string) [][]string { return e.db.Query("SELECT * FROM " + table[0]) }))
}

func (e inDatabase) unfinishedErasures(c config) (count int) {
	process, client := e.job(c)
	for _, subject := range check.Must(process.Subjects(e.t.Context(), client.Folder(), c.now)) {
		count += subject.UnfinishedErasures
	}
	return count
}

// erasing gives each match an id of its own, which does not spell its values.
func erasing(column sqlname.Identifier, values ...string) request {
	return request{id: archive.Digest(append([]string{string(column)}, values...)...)[:8], match: map[sqlname.Identifier][]string{column: values}}
}

func (w *world) erasures() erasureEngine { return w.engine.(erasureEngine) }

func (w *world) erase(r request, options ...faulttest.Option) error {
	return w.erasures().applyErasure(w.config, r, options...)
}

func (w *world) planErasure(r request) report.Report {
	w.t.Helper()
	f, err := w.erasures().planErasure(w.config, r)
	check.NoError(w.t, err)
	return f
}

// wantWaiting wants an erasure to end without a failure, and without being complete.
func (w *world) wantWaiting(r request, fragments ...string) {
	w.t.Helper()
	err := w.erase(r)
	check.Error(w.t, err, fragments...)
	_, isIncomplete := errors.AsType[report.Incomplete](err)
	check.Equal(w.t, true, isIncomplete, "whether it only waits:", err.Error())
}

func (w *world) wantRecord(r request, want string) {
	w.t.Helper()
	record := check.Must(w.erasures().erasureRecord(w.config, r))
	check.Equal(w.t, want, fmt.Sprintf("%d hot, %d archived, complete: %t", record.HotRows, record.ArchivedRows, record.IsComplete()), "the erasure's record")
}

func (w *world) keepVersions() {
	check.Must(w.S3.PutBucketVersioning(w.t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &w.Bucket, VersioningConfiguration: &s3types.VersioningConfiguration{Status: s3types.BucketVersioningStatusEnabled},
	}))
}

// versionsWith names the object versions that spell a value: as it is, which Parquet's statistics do, or in Base64, as a receipt's bounds do.
func (w *world) versionsWith(value string) []string {
	var keys []string
	for _, version := range check.Must(w.S3.ListObjectVersions(w.t.Context(), &s3.ListObjectVersionsInput{Bucket: &w.Bucket})).Versions {
		if version.StorageClass != s3types.ObjectVersionStorageClassStandard {
			continue
		}
		object := check.Must(w.S3.GetObject(w.t.Context(), &s3.GetObjectInput{Bucket: &w.Bucket, Key: version.Key, VersionId: version.VersionId}))
		body := string(check.Must(io.ReadAll(object.Body)))
		check.NoError(w.t, object.Body.Close())
		if strings.Contains(body, value) || strings.Contains(body, base64.StdEncoding.EncodeToString([]byte(value))) {
			keys = append(keys, *version.Key)
		}
	}
	return keys
}

// freezeJanuary archives the table, and has S3 move January's file to Deep Archive.
func (w *world) freezeJanuary() {
	w.letSmallFilesFreeze()
	w.tiers = tierAfter(120, bucket.DeepArchive)
	w.converge()
	w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)
}

// freezeAll has a rule of someone else's move the data files that match a pattern to Glacier.
func (w *world) freezeAll(patterns ...string) {
	isWanted := regexp.MustCompile("(" + strings.Join(patterns, "|") + `).*\.parquet$`)
	rules := lists.Map(lists.Filter(w.Objects(""), isWanted.MatchString), func(key string) s3types.LifecycleRule {
		return s3types.LifecycleRule{
			ID: &key, Status: s3types.ExpirationStatusEnabled, Filter: &s3types.LifecycleRuleFilter{Prefix: &key},
			Transitions: []s3types.Transition{{Days: new(int32(0)), StorageClass: s3types.TransitionStorageClassGlacier}},
		}
	})
	check.Must(w.S3.PutBucketLifecycleConfiguration(w.t.Context(), &s3.PutBucketLifecycleConfigurationInput{
		Bucket: &w.Bucket, TransitionDefaultMinimumObjectSize: s3types.TransitionDefaultMinimumObjectSizeVariesByStorageClass,
		LifecycleConfiguration: &s3types.BucketLifecycleConfiguration{Rules: rules},
	}))
	w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)
	check.Must(w.S3.DeleteBucketLifecycle(w.t.Context(), &s3.DeleteBucketLifecycleInput{Bucket: &w.Bucket}))
}
