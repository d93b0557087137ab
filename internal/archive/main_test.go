package archive_test

import (
	"flag"
	"log"
	"os"
	"testing"

	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// soak trades time for coverage: every fault of every call, and many random races instead of a few fixed ones.
var soak = os.Getenv("RETENTION_SOAK") != ""

func TestMain(m *testing.M) {
	defaults := map[string]string{"rapid.checks": "6", "rapid.seed": "1", "rapid.nofailfile": "true"}
	if soak {
		defaults = map[string]string{"rapid.checks": "300"}
	}
	for name, value := range defaults { // The command line is parsed later, and wins.
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	sandboxtest.Main(m)
}
