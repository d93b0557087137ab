// Package bench_test is make bench: the real CLI against the sandbox, beside the AWS provider doing the nearest same work.
package bench_test

import (
	"flag"
	"fmt"
	"testing"

	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

var (
	binaries = flag.String("bin", "", "the folder that holds the provider; without it nothing is measured")
	latency  = flag.Duration("latency", 0, "time added to each call")
	full     = flag.Bool("full", false, "also have the AWS provider plan the fleet, which takes minutes")
	list     = flag.Bool("calls", false, "list each call, with its SQL or its key")
	scale    = flag.Float64("scale", 1, "multiplies the partitions, tables and rows")
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func scaled(size int) int { return max(1, int(float64(size)**scale)) }

// heading begins a row of the benchmark.
func heading(t *testing.T, format string, args ...any) {
	if *binaries == "" {
		t.Skip("make bench runs this.")
	}
	fmt.Printf("\n"+format+"\n", args...)
	fmt.Printf(costFormat, "", "seconds", "CPU s", "provider's", "calls", "state KB", "provider MiB", "CLI MiB")
}

// target says whether one holds. They are set for the plain sizes.
func target(holds bool, format string, args ...any) {
	if *scale == 1 {
		fmt.Printf("  %s: %s\n", map[bool]string{true: "met", false: "MISSED"}[holds], fmt.Sprintf(format, args...))
	}
}
