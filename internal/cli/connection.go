package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/warehouse"
)

// connection is the flags that name a warehouse. They mirror the provider's arguments.
type connection struct {
	region, profile string
	target          warehouse.Target
}

func (c *connection) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&c.region, "region", "", "AWS region (default: the environment's or the profile's)")
	flags.StringVar(&c.profile, "profile", "", "profile in the shared AWS configuration")
	flags.StringVar(&c.target.ClusterIdentifier, "cluster-identifier", "", "provisioned cluster")
	flags.StringVar(&c.target.WorkgroupName, "workgroup-name", "", "Serverless workgroup")
	flags.StringVar(&c.target.Database, "database", "", "database (required)")
	flags.StringVar(&c.target.DBUser, "db-user", "", "database user, on a provisioned cluster")
	flags.StringVar(&c.target.SecretARN, "secret-arn", "", "Secrets Manager secret with the user and password")
	command.MarkFlagsOneRequired("cluster-identifier", "workgroup-name")
	command.MarkFlagsOneRequired("database")
	command.MarkFlagsMutuallyExclusive("cluster-identifier", "workgroup-name")
	command.MarkFlagsMutuallyExclusive("db-user", "secret-arn")
	command.MarkFlagsMutuallyExclusive("db-user", "workgroup-name")
}

func (c *connection) engine(command *cobra.Command) (*archive.Engine, error) {
	settings, err := config.LoadDefaultConfig(command.Context(), config.WithRegion(strings.ToLower(c.region)), config.WithSharedConfigProfile(c.profile))
	if err != nil {
		return nil, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	if settings.Region == "" {
		return nil, errors.New("no region is set: give --region, AWS_REGION, or a profile that has one")
	}
	target := c.target
	target.ClusterIdentifier, target.WorkgroupName = strings.ToLower(target.ClusterIdentifier), strings.ToLower(target.WorkgroupName)
	log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	client := warehouse.New(settings, target, warehouse.DefaultConcurrency)
	return archive.New(archive.NewServices(settings, log), client, ledger.NewStore(client)), nil
}
