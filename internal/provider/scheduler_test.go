package provider_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

type scheduledCommand struct {
	State     string
	Arguments []string
}

// scheduledCommands evaluates the part of the scheduling module that needs no AWS provider.
// The module's own test holds its state machines to the same output.
func scheduledCommands(t *testing.T, variables string) map[string][]scheduledCommand {
	t.Helper()
	c := newCLI(t, os.Environ())
	for _, name := range []string{"variables.tf", "commands.tf"} {
		text, err := os.ReadFile(filepath.Join(examplesDir, "modules", "scheduler", name))
		check.NoError(t, err)
		c.write(name, string(text))
	}
	c.write("terraform.tfvars", `
image              = "111111111111.dkr.ecr.us-east-1.amazonaws.com/retention:1"
subnet_ids         = []
security_group_ids = []
`+variables)
	c.apply(exitOK)
	return outputOf[map[string][]scheduledCommand](c, "commands")
}

// exactly runs the binary with these arguments and no others.
func (c *cli) exactly(wantExit int, args ...string) output {
	c.t.Helper()
	self, err := os.Executable()
	check.NoError(c.t, err)
	command := exec.CommandContext(c.t.Context(), self, args...)
	command.Env = c.env
	text, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != wantExit {
		c.t.Fatalf("%q exited with %d, want %d:\n%s", args, got, wantExit, text)
	}
	return output{c.t, string(text)}
}

// The commands go by the real clock, by which every row is due.
func TestTheSchedulersCommandsDoAWarehousesWorkStateByState(t *testing.T) {
	w := declaredWorld(t, job{}.String(), `
resource "retention_lifecycle_tiers" "events" {
  external_table = retention_external_table.events.id

  tier {
    after         = "14 months"
    storage_class = "GLACIER_IR"
  }
}`)
	w.Sandbox()
	warehouses := fmt.Sprintf("warehouses = { core = { cluster_identifier = %q, database = %q, db_user = %q } }\n", w.Cluster, w.Database, w.User)
	for _, command := range scheduledCommands(t, warehouses+"dry_run = true")["warehouse-core"] {
		w.exactly(exitOK, command.Arguments...)
	}
	check.Equal(t, nil, w.files(""), "the files after a dry run")

	var got []string
	for _, command := range scheduledCommands(t, warehouses)["warehouse-core"] {
		w.exactly(exitOK, command.Arguments...)
		w.wantEachRowOnce()
		got = append(got, fmt.Sprintf("%s: %d files, %s hot rows, %s periods tiered", command.State, len(w.files("")),
			w.Value("SELECT COUNT(*) FROM public.events"), w.Value("SELECT COUNT(*) FROM "+eventsLedger+" WHERE storage_class <> ''")))
	}
	check.Equal(t, []string{
		"History: 0 files, 5 hot rows, 0 periods tiered",
		"Copy: 4 files, 5 hot rows, 0 periods tiered",
		"Purge: 4 files, 0 hot rows, 0 periods tiered",
		"Maintenance: 4 files, 0 hot rows, 4 periods tiered",
	}, got, "the work of each state")
}

func TestTheCronJobsCommands(t *testing.T) {
	w := declaredWorld(t, job{}.String())
	w.Sandbox()
	workflow, err := os.ReadFile(filepath.Join(examplesDir, "cron", "workflow.yml"))
	check.NoError(t, err)
	joined := strings.ReplaceAll(string(workflow), "\\\n", " ")
	var last output
	for _, line := range regexp.MustCompile(`terraform-provider-retention ([^>\n]*)`).FindAllStringSubmatch(joined, -1) {
		last = w.exactly(exitOK, strings.Fields(replace(t, line[1], "core", w.Cluster, "archiver", w.User))...)
	}
	w.wantHot()
	last.says("public.events", "| ")
}

func TestTheSchedulerRunsEachClientApart(t *testing.T) {
	w := newClientWorld(t)
	w.asOf = "2025-01-01"
	w.configure(w.archive())
	w.apply(exitOK)

	client := fmt.Sprintf(`{ location = %q, secret_arn = "only-for-the-role" }`, w.Location(""))
	jobs := scheduledCommands(t, fmt.Sprintf("clients = { acme = %[1]s, absent = %[1]s }", client))
	check.Equal(t, []int{1, 1}, []int{len(jobs["client-absent"]), len(jobs["client-acme"])}, "the tasks of each client")
	w.exactly(exitError, jobs["client-absent"][0].Arguments...)
	w.wantIDs("issuance", "1 2 3 4")
	w.exactly(exitOK, jobs["client-acme"][0].Arguments...)
	w.wantIDs("issuance", "")
}

// No image is built. The test runs the Containerfile's first command as a builder would.
func TestAnImageIsBuiltOnlyForTheTasksArchitecture(t *testing.T) {
	recipe := string(check.Must(os.ReadFile(filepath.Join(examplesDir, "modules", "scheduler", "Containerfile"))))
	variables := string(check.Must(os.ReadFile(filepath.Join(examplesDir, "modules", "scheduler", "variables.tf"))))
	usual := regexp.MustCompile(`(?s)"cpu_architecture" \{.*?default += "(\w+)"`).FindStringSubmatch(variables)[1]
	check.Contains(t, recipe, "ARG CPU_ARCHITECTURE="+usual+"\n", "GOARCH=$TARGETARCH go build")

	guard := regexp.MustCompile(`(?m)^RUN ((?:.*\\\n)*.*)`).FindStringSubmatch(recipe)[1]
	for pair, want := range map[[2]string]bool{{"X86_64", "amd64"}: true, {"ARM64", "arm64"}: true, {"X86_64", "arm64"}: false, {"ARM64", "amd64"}: false} {
		command := exec.CommandContext(t.Context(), "sh", "-c", guard)
		command.Env = []string{"CPU_ARCHITECTURE=" + pair[0], "TARGETARCH=" + pair[1]}
		check.Equal(t, want, command.Run() == nil, fmt.Sprint("whether it builds for ", pair))
	}
}
