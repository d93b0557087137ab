package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// peaks are the most resident memory, in MiB, of the CLI and of any one provider process. They are zero without Linux's /proc.
type peaks struct{ cli, provider int }

// watchMemory samples each process's own high-water mark. The one that wait reports would include this process's.
func watchMemory(pid int) (stop func() peaks) {
	result := make(chan peaks)
	done := make(chan struct{})
	go func() {
		var most peaks
		for {
			select {
			case <-done:
				result <- most
				return
			case <-time.After(25 * time.Millisecond):
			}
			_, mebibytes := peakOf(fmt.Sprint(pid))
			most.cli = max(most.cli, mebibytes)
			for _, child := range childrenOf(pid) {
				// Until it has begun its own program, a child shows its parent's name and memory.
				if name, mebibytes := peakOf(child); strings.HasPrefix(name, "terraform-provi") {
					most.provider = max(most.provider, mebibytes)
				}
			}
		}
	}()
	return func() peaks {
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
