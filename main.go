// Command terraform-provider-retention is the Terraform plugin and, started by a person, a command-line tool.
package main

import (
	"context"
	"log"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"terraform-provider-retention/internal/cli"
	"terraform-provider-retention/internal/provider"
)

var version = "dev"

func main() {
	// Terraform and OpenTofu set this for every plugin that they start.
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
		os.Exit(cli.Main(version))
	}
	provider.QuietUnlessAsked()
	options := providerserver.ServeOpts{Address: provider.Address}
	if err := providerserver.Serve(context.Background(), provider.New(version), options); err != nil {
		log.Fatal(err)
	}
}
