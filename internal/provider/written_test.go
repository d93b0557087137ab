package provider_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/sandbox/check"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// writtenDir holds the rows that the jobs in releaseDir start from, and what those jobs store today.
// Edit the latter only for a change that earlier releases can read, such as a new optional field, or for a new version, at which they stop.
const writtenDir = "testdata/written"

func TestRedshiftJobWritesTheReleasedFormats(t *testing.T) {
	w, release := redshiftRelease(t)
	w.ExecFile(filepath.Join(writtenDir, "redshift.sql"))
	release.applyInStages(`"retention_lifecycle_tiers"`, `"retention_erasure"`, `"retention_restore"`)
	release.wantWritten("redshift.txt", w.Query)
}

func TestPostgreSQLJobWritesTheReleasedFormats(t *testing.T) {
	w, release := postgresRelease(t)
	rows, err := os.ReadFile(filepath.Join(writtenDir, "postgresql.sql"))
	check.NoError(t, err)
	w.db.Exec(string(rows))
	release.applyInStages(`"retention_database_restore" "back"`, `"retention_database_restore" "audit"`)
	release.wantWritten("postgresql.txt", w.db.Query)
}

// applyInStages applies the job up to each heading in turn, and then whole, so that the work has one order.
func (a frozenArchive) applyInStages(headings ...string) {
	a.w.t.Helper()
	a.w.letSmallFilesFreeze()
	config := a.read("main.tf")
	for _, heading := range headings {
		stage, _, _ := strings.Cut(config, "resource "+heading)
		a.w.write("main.tf", stage)
		a.w.apply(exitOK)
		// A marker lists runs by id, and the ids of one second sort at random.
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	}
	a.w.write("main.tf", config)
	a.w.apply(exitOK)
}

// wantWritten compares text, not values, as digests of the text are stored.
func (a frozenArchive) wantWritten(golden string, query func(string) [][]string) {
	t := a.w.t
	t.Helper()
	got := slices.Concat(storedTables(query), storedObjects(a.w), storedRules(a.w), storedGlue(a.w))
	for i, line := range got {
		got[i] = masked(line)
	}
	slices.Sort(got)

	golden = filepath.Join(writtenDir, golden)
	text, err := os.ReadFile(golden)
	check.NoError(t, err)
	want := strings.Split(strings.TrimSpace(a.fill(string(text))), "\n")
	slices.Sort(want)
	check.Equal(t, want, got, "what is stored differs from "+golden)
}

// masks hide what differs between two runs of a job, or with the version of the Parquet library.
var masks = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`\d{8}t\d{6}-[a-z2-7]{10}`), "<run>"},
	{regexp.MustCompile(`("<run>":"[0-9a-f]{32}",?)+`), `"<run>":"<etag>", ...`},
	{regexp.MustCompile(`\b[A-Z2-7]{26}\b`), "<token>"},
	{regexp.MustCompile(`/[a-z2-7]{26}\b`), "/<erasure>"},
	{regexp.MustCompile(`"<token>"(, "<token>")+`), `"<token>", ...`},
	{regexp.MustCompile(`(_at": ?")\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`), "$1<time>"},
	{regexp.MustCompile(`((?:verified|happened)_at=)\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+`), "$1<time>"},
	{regexp.MustCompile(`(trail row id=)\d+`), "$1<number>"},
	{regexp.MustCompile(`("etag":"|files_digest=)[0-9a-f]{32}`), "$1<digest>"},
	{regexp.MustCompile(`("size":|"sequence":|"table_id":"|\b(?:bytes|byte_count|sequence_number|partition_oid)=)\d+`), "$1<number>"},
	{regexp.MustCompile(`("stamps": \{"[\d-]+": )\d+`), "$1<number>"},
}

func masked(line string) string {
	for _, mask := range masks {
		line = mask.pattern.ReplaceAllString(line, mask.replacement)
	}
	return line
}

// storedTables gives the columns and the rows of the ledgers and the declarations.
func storedTables(query func(string) [][]string) []string {
	var lines []string
	for _, row := range query("SELECT table_name FROM information_schema.tables WHERE table_schema = 'retention'") {
		table := row[0]
		columns := query(`SELECT column_name, data_type, character_maximum_length, is_nullable FROM information_schema.columns
			WHERE table_schema = 'retention' AND table_name = '` + table + `' ORDER BY ordinal_position`)
		lines = append(lines, fmt.Sprint("table ", table, " columns ", columns))
		for _, fields := range query("SELECT * FROM retention." + table) {
			for i, column := range columns {
				fields[i] = column[0] + "=" + fields[i]
			}
			lines = append(lines, "table "+table+" row "+strings.Join(fields, " "))
		}
	}
	return lines
}

func storedObjects(w *world) []string {
	w.t.Helper()
	var lines []string
	for _, key := range w.Objects("") {
		line := fmt.Sprintf("object %s [%s]", key, tagsOf(w, key))
		if strings.HasSuffix(key, ".json") {
			line += " " + string(w.ReadObject(key))
		}
		lines = append(lines, line)
	}
	return lines
}

func storedRules(w *world) []string {
	w.t.Helper()
	lifecycle, err := w.S3.GetBucketLifecycleConfiguration(w.t.Context(), &s3.GetBucketLifecycleConfigurationInput{Bucket: &w.Bucket})
	check.NoError(w.t, err)
	var lines []string
	for _, rule := range lifecycle.Rules {
		lines = append(lines, "rule "+setFields(w.t, rule))
	}
	return lines
}

func storedGlue(w *world) []string {
	w.t.Helper()
	tables, err := w.Glue.GetTables(w.t.Context(), &glue.GetTablesInput{DatabaseName: &w.GlueDatabase})
	check.NoError(w.t, err)
	var lines []string
	for _, table := range tables.TableList {
		prefix := "glue " + *table.Name
		lines = append(lines,
			prefix+" keys "+setFields(w.t, table.PartitionKeys),
			prefix+" parameters "+setFields(w.t, table.Parameters),
			prefix+" storage "+setFields(w.t, table.StorageDescriptor))
		partitions, err := w.Glue.GetPartitions(w.t.Context(), &glue.GetPartitionsInput{DatabaseName: &w.GlueDatabase, TableName: table.Name})
		check.NoError(w.t, err)
		for _, partition := range partitions.Partitions {
			lines = append(lines, fmt.Sprint(prefix, " partition ", partition.Values, " ", *partition.StorageDescriptor.Location))
		}
	}
	return lines
}

var unsetField = regexp.MustCompile(`,"\w+":(null|"")|"\w+":(null|""),`)

// setFields gives JSON without the unset fields, of which a newer SDK has more.
func setFields(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	check.NoError(t, err)
	return unsetField.ReplaceAllString(string(text), "")
}
