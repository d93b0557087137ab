package faulttest

import (
	"flag"
	"log"
)

// SeedProperties gives property tests a few fixed cases or, when soaking, hundreds of random ones. Call it from TestMain.
func SeedProperties() {
	defaults := map[string]string{"rapid.checks": "6", "rapid.seed": "1", "rapid.nofailfile": "true"}
	if Soak {
		defaults = map[string]string{"rapid.checks": "300"}
	}
	for name, value := range defaults { // The command line is parsed later, and wins.
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
}
