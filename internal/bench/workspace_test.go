package bench_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/provider"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// workspace is a Terraform folder with a sandbox world of its own.
type workspace struct {
	*sandboxtest.World
	t   *testing.T
	dir string
}

func newWorkspace(t *testing.T) *workspace {
	w := &workspace{World: sandboxtest.New(t), t: t, dir: t.TempDir()}
	w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
		if !call.FromWarehouse {
			time.Sleep(*latency)
		}
		return sandbox.Proceed
	})
	// With an override nothing is installed, and no command spends its time on a binary's checksum.
	overrides := fmt.Sprintf("%q = %q\n", provider.Address, *binaries)
	if dir := awsProviderDir(); dir != "" {
		overrides += fmt.Sprintf("\"hashicorp/aws\" = %q\n", dir)
	}
	w.write("settings.tfrc", "provider_installation {\n dev_overrides {\n"+overrides+"}\n}\n")
	return w
}

func (w *workspace) write(name, content string) {
	check.NoError(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600))
}

// cost is what one command took.
type cost struct {
	time time.Duration
	// cpu is that of the CLI and its providers, without the sandbox.
	cpu         time.Duration
	calls       int
	stateBytes  int64
	outputLines int
	usage
}

const costFormat = "  %-44s %8v %7v %13v %7v %9v %13v %8v\n"

func (c cost) print(work string) cost {
	fmt.Printf(costFormat, work, fmt.Sprintf("%.2f", c.time.Seconds()), fmt.Sprintf("%.2f", c.cpu.Seconds()), fmt.Sprintf("%.2f", c.providerCPU.Seconds()), c.calls, fmt.Sprintf("%.1f", float64(c.stateBytes)/1000), c.providerMiB, c.cliMiB)
	return c
}

func (w *workspace) apply(args ...string) cost {
	w.t.Helper()
	return w.run(append([]string{"apply", "-auto-approve"}, args...)...)
}

// emptyPlan fails unless there is nothing to do.
func (w *workspace) emptyPlan() cost {
	w.t.Helper()
	return w.run("plan", "-detailed-exitcode")
}

func (w *workspace) command(args ...string) *exec.Cmd {
	command := exec.Command(os.Getenv("TF_ACC_TERRAFORM_PATH"), slices.Insert(args, 1, "-no-color")...)
	command.Dir, command.Env = w.dir, append(w.Env(), "TF_CLI_CONFIG_FILE="+filepath.Join(w.dir, "settings.tfrc"), "TF_INPUT=0")
	return command
}

func (w *workspace) run(args ...string) cost {
	w.t.Helper()
	var output strings.Builder
	command := w.command(args...)
	command.Stdout, command.Stderr = &output, &output

	w.ResetHistory()
	began := time.Now()
	check.NoError(w.t, command.Start())
	stopWatching := watch(command.Process.Pid)
	err := command.Wait()
	c := cost{time: time.Since(began), usage: stopWatching(), calls: w.calls()}
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", args[0], err, output.String()[max(0, output.Len()-4000):])
	}
	c.cpu = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	state, err := os.Stat(filepath.Join(w.dir, "terraform.tfstate"))
	check.NoError(w.t, err)
	c.stateBytes = state.Size()
	c.outputLines = strings.Count(output.String(), "\n")
	return c
}

// calls counts those of the last command, without the warehouse's own.
func (w *workspace) calls() int {
	return len(slices.DeleteFunc(w.Calls(), func(call sandbox.Call) bool { return call.FromWarehouse }))
}

// printCalls breaks the last command's calls down.
func (w *workspace) printCalls() {
	counts := map[string]int{}
	for _, call := range w.Calls() {
		if !call.FromWarehouse {
			counts[call.Operation]++
			if *list {
				fmt.Println("     ", call.Operation, subjectOf(call))
			}
		}
	}
	var parts []string
	for _, operation := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[operation], " ", operation))
	}
	fmt.Println("   ", strings.Join(parts, ", "))
}

// subjectOf gives a call's key in S3, or both ends of each of its statements.
func subjectOf(call sandbox.Call) string {
	var request struct {
		SQL  string
		Sqls []string
	}
	if json.Unmarshal(call.Body, &request) != nil || call.Service == sandbox.S3 {
		return call.Key
	}
	const end = 150
	return strings.Join(lists.Map(append(request.Sqls, request.SQL), func(sql string) string {
		if len(sql) > 2*end {
			return sql[:end] + " … " + sql[len(sql)-end:]
		}
		return sql
	}), "\n          ")
}

// statementsOn lists the last command's statements that read or delete from a table.
func (w *workspace) statementsOn(schema, table string) []string {
	return slices.DeleteFunc(w.Statements(), func(sql string) bool { return !strings.Contains(sql, fmt.Sprintf("FROM %q.%q", schema, table)) })
}
