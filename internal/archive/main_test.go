package archive_test

import (
	"flag"
	"log"
	"testing"

	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	defaults := map[string]string{"rapid.checks": "6", "rapid.seed": "1", "rapid.nofailfile": "true"}
	if faulttest.Soak {
		defaults = map[string]string{"rapid.checks": "300"}
	}
	for name, value := range defaults { // The command line is parsed later, and wins.
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	sandboxtest.Main(m)
}
