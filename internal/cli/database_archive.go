package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/sources"
)

// archiveFlags name a database archive. They mirror the resource's arguments.
type archiveFlags struct{ location, client string }

func (c *archiveFlags) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&c.location, "location", "", "the location of a database archive, such as s3://bucket/")
	command.Flags().StringVar(&c.client, "client", "", "the client of that database archive")
}

func (c archiveFlags) isSet() bool { return c != archiveFlags{} }

// warehouseOnlyFlags have no meaning for a database archive.
var warehouseOnlyFlags = []string{"cluster-identifier", "workgroup-name", "database", "db-user", "secret-arn", "max-concurrency", "parallelism"}

func (c archiveFlags) checkNoWarehouse(command *cobra.Command) error {
	for _, name := range warehouseOnlyFlags {
		if c.isSet() && command.Flags().Changed(name) {
			return fmt.Errorf("--%s is for a warehouse, and --location and --client for a database archive: leave out one or the other", name)
		}
	}
	return nil
}

// open returns the engine, and the folder of the archive.
func (c archiveFlags) open(ctx context.Context, account connection, log *slog.Logger) (*rds.Engine, bucket.Location, error) {
	if c.location == "" || c.client == "" {
		return nil, bucket.Location{}, errors.New("a database archive is named by two flags: give --location and --client, as its resource has them")
	}
	location, err := bucket.ParseLocation(c.location)
	if err != nil {
		return nil, location, fmt.Errorf("reading --location: %w", err)
	}
	client, err := rds.ParseClient(c.client)
	if err != nil {
		return nil, location, fmt.Errorf("reading --client: %w", err)
	}
	settings, err := account.awsConfig(ctx)
	if err != nil {
		return nil, location, err
	}
	engine := rds.New(settings, bucket.New(settings), sources.All, log)
	engine.CatalogID = account.options.CatalogID
	return engine, location.Sub(client), nil
}
