package provider_test

import (
	"os"
	"testing"
)

func TestTheLibrariesStillLogWhenAsked(t *testing.T) {
	t.Parallel()
	c := newCLI(t, append(os.Environ(), "TF_LOG_PROVIDER=trace"))
	c.write("main.tf", requiredProviders+archiveSchema("")+"locals {\n glue_database = \"archive\"\n role = \"default\"\n}\n")
	c.run(exitOK, "validate").says("@module=sdk.framework", "@module=sdk.proto")
}
