package provider_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const examplesDir = "../../examples"

// inExample moves to a copy of an example, beside the modules that it uses.
func (c *cli) inExample(dir string) {
	c.t.Helper()
	check.NoError(c.t, os.CopyFS(c.dir, os.DirFS(examplesDir)))
	c.dir = filepath.Join(c.dir, dir)
	// Whoever tried the example may have left their own state and variables there.
	left, err := os.ReadDir(c.dir)
	check.NoError(c.t, err)
	for _, entry := range left {
		if isModule := entry.IsDir() && !strings.Contains(entry.Name(), "."); !isModule && filepath.Ext(entry.Name()) != ".tf" {
			check.NoError(c.t, os.RemoveAll(filepath.Join(c.dir, entry.Name())))
		}
	}
	c.run(exitOK, "get")
}

func TestExamplesAreValid(t *testing.T) {
	t.Parallel()
	var dirs []string
	check.NoError(t, fs.WalkDir(os.DirFS(examplesDir), ".", func(path string, _ fs.DirEntry, err error) error {
		if dir := filepath.Dir(path); filepath.Ext(path) == ".tf" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
		return err
	}))
	if len(dirs) == 0 {
		t.Fatal("there are no examples")
	}
	for _, dir := range dirs {
		t.Run(dir, func(t *testing.T) {
			if needsTheAWSProvider(t, dir) {
				t.Skip("make test-schedule validates this.")
			}
			c := newCLI(t, os.Environ())
			c.inExample(dir)
			c.run(exitOK, "validate")
		})
	}
}

func needsTheAWSProvider(t *testing.T, dir string) bool {
	files, err := filepath.Glob(filepath.Join(examplesDir, dir, "*.tf"))
	check.NoError(t, err)
	return slices.ContainsFunc(files, func(file string) bool {
		text, err := os.ReadFile(file)
		check.NoError(t, err)
		return strings.Contains(string(text), "hashicorp/aws")
	})
}

// loadFactEvents gives each event an age in months. The examples go by the real clock.
func loadFactEvents(sql *sandboxtest.SQL, ages ...int) {
	statements := []string{"CREATE SCHEMA analytics", "CREATE TABLE analytics.fact_events (id INT, event_ts TIMESTAMP)"}
	for _, age := range ages {
		statements = append(statements, fmt.Sprintf("INSERT INTO analytics.fact_events VALUES (%d, '%s')", age, time.Now().AddDate(0, -age, 0).Format(time.DateOnly)))
	}
	sql.Exec(statements...)
}

func TestOneModuleServesThreeWarehouses(t *testing.T) {
	w := newWorld(t)
	w.putRules(scratchRule)
	var warehouses strings.Builder
	names := []string{"core", "finance", "marketing"}
	for i, name := range names {
		loadFactEvents(w.On(w.Cluster+"-"+name), i, 20+i, 50+i)
		fmt.Fprintf(&warehouses, "%s = { cluster_identifier = %q, db_user = %q }\n", name, w.Cluster+"-"+name, w.User)
	}
	w.inExample("many-warehouses")
	w.write("terraform.tfvars", fmt.Sprintf("region = %q\nbucket = %q\nglue_prefix = %q\niam_role = %q\nwarehouses = {\n%s}\n",
		w.AWS.Region, w.Bucket, w.GlueDatabase, w.Role, &warehouses))

	plan := w.converge()
	for i, name := range names {
		plan.says("analytics.fact_events (" + name + "): will move 2 rows")
		sql, hot, archived := w.On(w.Cluster+"-"+name), fmt.Sprint(i), fmt.Sprint(20+i)
		check.Equal(t, [][]string{{hot}}, sql.Query("SELECT id FROM analytics.fact_events"), name+"'s hot rows")
		check.Equal(t, [][]string{{hot}, {archived}}, sql.Query("SELECT id FROM analytics.fact_events_all ORDER BY id"), name+"'s view")
	}
	w.runLifecycle(2)
	for _, name := range names {
		files := slices.DeleteFunc(w.Objects(name+"/"), func(path string) bool { return filepath.Ext(path) != ".parquet" })
		w.wantClass(files[0], types.ObjectStorageClassDeepArchive)
		w.wantClass(files[1], types.ObjectStorageClassStandard)
	}
}

func TestTheDocumentedPrivilegesAreEnoughForTheQuickstart(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	loadFactEvents(w.SQL, 1, 20)
	user := w.Name + "_archiver"
	w.Exec(permissionScript(t, "database.sql", " archiver", " "+user)...)

	w.inExample("quickstart")
	w.write("terraform.tfvars", fmt.Sprintf("region = %q\nbucket = %q\nglue_database = %q\niam_role = %q\ncluster_identifier = %q\ndb_user = %q\n",
		w.AWS.Region, w.Bucket, w.GlueDatabase, w.Role, w.Cluster, user))
	w.converge()
	w.wantIDs("analytics.fact_events", 1)
	w.wantIDs("analytics.fact_events_all", 1, 20)
	w.destroy()
}
