package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// usage is what a command's processes used, as far as samples show. It is zero without Linux's /proc.
type usage struct {
	// cliMiB and providerMiB are the most resident memory of the CLI, and of any one provider process.
	cliMiB, providerMiB int
	providerCPU         time.Duration
}

// watch samples each process's own high-water mark. The one that wait reports would include this process's.
func watch(pid int) (stop func() usage) {
	result := make(chan usage)
	done := make(chan struct{})
	go func() {
		var most usage
		cpu := map[string]time.Duration{}
		for {
			select {
			case <-done:
				result <- most
				return
			case <-time.After(50 * time.Millisecond):
			}
			_, mebibytes := peakOf(fmt.Sprint(pid))
			most.cliMiB = max(most.cliMiB, mebibytes)
			for _, child := range childrenOf(pid) {
				// Until it has begun its own program, a child shows its parent's name and memory.
				if name, mebibytes := peakOf(child); strings.HasPrefix(name, "terraform-provi") {
					grown := max(cpuOf(child)-cpu[child], 0)
					cpu[child] += grown
					most.providerMiB, most.providerCPU = max(most.providerMiB, mebibytes), most.providerCPU+grown
				}
			}
		}
	}()
	return func() usage {
		close(done)
		return <-result
	}
}

// A process may end at any moment, so what cannot be read counts as nothing.
func childrenOf(pid int) (children []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		children = append(children, strings.Fields(string(text))...)
	}
	return children
}

func peakOf(pid string) (name string, mebibytes int) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	var kibibytes int
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "Name: %s", &name)
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &kibibytes)
	}
	return name, kibibytes >> 10
}

// cpuOf adds up the user and system time, which the kernel counts in hundredths of a second.
func cpuOf(pid string) time.Duration {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	var user, system time.Duration
	if fields := strings.Fields(string(stat)); len(fields) > 14 {
		_, _ = fmt.Sscan(fields[13]+" "+fields[14], &user, &system)
	}
	return (user + system) * 10 * time.Millisecond
}
