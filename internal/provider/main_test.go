package provider_test

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	commands "terraform-provider-retention/internal/cli"
	"terraform-provider-retention/internal/provider"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// serveVariable makes the test binary act as the shipped one, so that the CLI can start it and nothing need be built.
const serveVariable = "RETENTION_TEST_SERVE"

var terraformPath = os.Getenv("TF_ACC_TERRAFORM_PATH")

func TestMain(m *testing.M) {
	if os.Getenv(serveVariable) != "" {
		if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
			os.Exit(commands.Main("test"))
		}
		provider.QuietUnlessAsked()
		if err := providerserver.Serve(context.Background(), provider.New("test"), providerserver.ServeOpts{Address: provider.Address}); err != nil {
			log.Fatal(err)
		}
		return
	}
	for _, name := range []string{"terraform", "tofu"} {
		if terraformPath == "" {
			terraformPath, _ = exec.LookPath(name)
		}
	}
	if terraformPath == "" {
		log.Fatal("These tests need terraform or tofu on PATH. make test installs one.")
	}
	if err := errors.Join(
		os.Setenv("TF_ACC_TERRAFORM_PATH", terraformPath),
		os.Setenv("TF_ACC_PROVIDER_HOST", "terraform.local"),
		os.Setenv("TF_ACC_PROVIDER_NAMESPACE", "retention"),
		os.Setenv("TF_CLI_CONFIG_FILE", os.DevNull),
		os.Setenv("CHECKPOINT_DISABLE", "1"),
	); err != nil {
		log.Fatal(err)
	}
	sandboxtest.Main(m)
}
