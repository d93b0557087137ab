package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/console"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// permissionScript gives the statements of one of the manual's scripts, after some replacements.
func permissionScript(t *testing.T, name string, pairs ...string) []string {
	t.Helper()
	script, err := os.ReadFile(filepath.Join(examplesDir, "permissions", name))
	check.NoError(t, err)
	return strings.Split(strings.TrimRight(replace(t, string(script), pairs...), ";\n"), ";\n")
}

// grantArchiver creates a user with the manual's privileges on public.events.
func (w *world) grantArchiver(user string) {
	w.t.Helper()
	w.Exec(permissionScript(w.t, "database.sql", " archiver", " "+user, "analytics.fact_events", "public.events", "analytics", "public")...)
}

// serverlessQuickstart has the quickstart's table in a workgroup, and gives a way to configure the example's provider with more lines.
func serverlessQuickstart(t *testing.T) (w *world, configure func(provider, warehouse string, more ...string)) {
	t.Helper()
	w = newWorld(t)
	w.MoveToWorkgroup()
	loadFactEvents(w.SQL, 1, 20)
	w.inExample("quickstart")
	w.write("terraform.tfvars", fmt.Sprintf("region = %q\nbucket = %q\nglue_database = %q\niam_role = %q\nworkgroup_name = %q\n",
		w.AWS.Region, w.Bucket, w.GlueDatabase, w.Role, w.Workgroup))
	example, err := os.ReadFile(filepath.Join(w.dir, "main.tf"))
	check.NoError(t, err)
	return w, func(provider, warehouse string, more ...string) {
		w.write("main.tf", replace(t, string(example), append(more, "  warehouse {", provider+"\n  warehouse {\n"+warehouse)...))
	}
}

func assumeRole(name string) string {
	return fmt.Sprintf(`assume_role { role_arn = "arn:aws:iam::111111111111:role/%s" }`, name)
}

// envOfRole gives the environment of a job that has assumed a role.
func (w *world) envOfRole(name string) []string {
	w.t.Helper()
	role, err := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(w.AWS), "arn:aws:iam::111111111111:role/"+name).Retrieve(w.t.Context())
	check.NoError(w.t, err)
	return append(slices.Clone(w.env), "AWS_ACCESS_KEY_ID="+role.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+role.SecretAccessKey, "AWS_SESSION_TOKEN="+role.SessionToken)
}

func TestIAMRolesWorkOnServerlessWithTheDocumentedGrants(t *testing.T) {
	w, configure := serverlessQuickstart(t)
	w.Exec("CREATE USER "+w.Name+" PASSWORD DISABLE", "GRANT USAGE ON SCHEMA analytics TO "+w.Name, "GRANT SELECT ON analytics.fact_events TO "+w.Name)
	const view = `name           = "analytics.fact_events_all"`
	withReader := []string{view, view + fmt.Sprintf("\ngrant { users = [%q] }", w.Name)}
	w.Exec(permissionScript(t, "serverless.sql")...)
	configure(assumeRole("RetentionApply"), "", withReader...)
	w.converge()
	w.wantIDs("analytics.fact_events", 1)

	t.Log("Another role is another user, who is told what it lacks.")
	w.Exec(permissionScript(t, "plan-only.sql")[0])
	configure(assumeRole("RetentionPlan"), "", withReader...)
	w.plan(exitError).says("permission denied", "A role that only plans")

	t.Log("With its grants it sees that all is well, and then what is due. It can change nothing.")
	w.Exec(permissionScript(t, "plan-only.sql")[1:]...)
	w.plan(exitOK).omits("Warning: core")
	w.Exec("INSERT INTO analytics.fact_events VALUES (30, DATEADD(month, -30, GETDATE()))")
	w.plan(exitChanges).says("will move 1 row").omits("Refusing")
	w.apply(exitError).says("sys:secadmin")
	w.wantIDs("analytics.fact_events", 1, 30)
	planner := console.Console{API: w.DataAPI, Workgroup: w.Workgroup, Database: w.Database, Secret: sandboxtest.SecretOf("IAMR:RetentionPlan")}
	for _, statement := range []string{"DELETE FROM analytics.fact_events", "DELETE FROM retention.declarations", "DROP VIEW analytics.fact_events_all"} {
		if _, err := planner.Query(t.Context(), statement); err == nil {
			t.Errorf("the role that only plans may run %s", statement)
		}
	}

	t.Log("A cron job in the role that applies does the work.")
	job := *w.cli
	job.env = w.envOfRole("RetentionApply")
	job.exactly(exitOK, "run", "--workgroup-name", w.Workgroup, "--database", w.Database)
	w.wantIDs("analytics.fact_events", 1)
	w.wantIDs("analytics.fact_events_all", 1, 20, 30)
	w.plan(exitOK)
}

func TestTheSchedulerWorksOnServerlessWithTheDocumentedGrants(t *testing.T) {
	w, configure := serverlessQuickstart(t)
	w.Exec(permissionScript(t, "database.sql")...)
	w.Exec(permissionScript(t, "password.sql")...)
	secret := sandboxtest.SecretOf("archiver")
	configure("", fmt.Sprintf("secret_arn = %q", secret))
	w.apply(exitOK)
	w.Exec("INSERT INTO analytics.fact_events VALUES (30, DATEADD(month, -30, GETDATE()))")

	tasks := *w.cli
	tasks.env = w.envOfRole("retention-warehouse-core-task")
	workgroup := "arn:aws:redshift-serverless:us-east-1:111111111111:workgroup/" + w.Workgroup
	warehouses := fmt.Sprintf("warehouses = { core = { workgroup_arn = %q, database = %q, secret_arn = %q } }", workgroup, w.Database, secret)
	for _, command := range scheduledCommands(t, warehouses)["warehouse-core"] {
		tasks.exactly(exitOK, command.Arguments...)
	}
	w.wantIDs("analytics.fact_events", 1)
	w.wantIDs("analytics.fact_events_all", 1, 20, 30)
}

func TestDoctorPassesOnServerlessWithTheDocumentedGrants(t *testing.T) {
	w, _ := serverlessQuickstart(t)
	w.Exec(permissionScript(t, "serverless.sql")...)

	job := *w.cli
	job.env = w.envOfRole("RetentionApply")
	job.exactly(exitOK, "doctor", "--workgroup-name", w.Workgroup, "--database", w.Database,
		"--location", w.Location(""), "--iam-role", w.Role, "--table", "analytics.fact_events").
		says("passed restore", "passed InstantRetrieval", "passed COPY of a file", "0 failed", "Nothing was found that would make a purge unsafe")
}
