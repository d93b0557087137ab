// Package awsconfig loads the AWS configuration, for the provider and the commands alike.
package awsconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"terraform-provider-retention/internal/report"
)

// The arguments that an error of Load can name.
const (
	ArgRegion            report.Argument = "region"
	ArgProfile           report.Argument = "profile"
	ArgConfigFiles       report.Argument = "shared_config_files"
	ArgCredentialsFiles  report.Argument = "shared_credentials_files"
	ArgAllowedAccounts   report.Argument = "allowed_account_ids"
	ArgForbiddenAccounts report.Argument = "forbidden_account_ids"
)

const productName = "terraform-provider-retention"

// Options are what the user chose. What is empty comes from the standard AWS chain.
type Options struct {
	Region                        string
	Profile                       string
	ConfigFiles, CredentialsFiles []string

	WebIdentity *WebIdentity
	// Roles are assumed in order, each with the credentials of the one before.
	Roles    []Role
	Accounts Accounts

	Endpoints Endpoints
	UseFIPS   *bool
	// CatalogID is the account of the Glue catalog.
	CatalogID  string
	MaxRetries *int

	// Version goes into the User-Agent.
	Version string
	// Log, if set, is told of each call.
	Log *slog.Logger
}

// Load reads the environment and the shared files. It calls nothing, unless it has to check the account.
// A mistake in the options is a *report.InputError, whose remedy names the argument as spell writes it.
func Load(ctx context.Context, options Options, spell report.Spelling) (aws.Config, error) {
	choices, err := options.loadOptions(spell)
	if err != nil {
		return aws.Config{}, err
	}
	settings, err := config.LoadDefaultConfig(ctx, choices...)
	if missing, isMissing := errors.AsType[config.SharedConfigProfileNotExistError](err); isMissing {
		return aws.Config{}, report.InputErrorf(ArgProfile,
			"the shared AWS configuration has no profile %q: correct %s or AWS_PROFILE, or add it with aws configure", missing.Profile, spell(ArgProfile))
	}
	if err != nil {
		return aws.Config{}, err
	}
	if settings.Region == "" {
		return aws.Config{}, report.InputErrorf(ArgRegion, "no region is set: set %s, AWS_REGION, or a profile that has one", spell(ArgRegion))
	}

	// Set any earlier, the policy would also govern the search for credentials, which must give up soon where there are none.
	settings.Retryer = NewRetryer
	if options.WebIdentity != nil {
		settings.Credentials = options.WebIdentity.credentials(settings)
	}
	for _, role := range options.Roles {
		settings.Credentials = role.credentials(settings)
	}
	caller, err := options.Accounts.check(ctx, settings, spell)
	if err != nil {
		return aws.Config{}, err
	}
	settings.ConfigSources = append(settings.ConfigSources, callerARN(cmp.Or(caller, options.lastRole())))
	return settings, nil
}

func (o Options) loadOptions(spell report.Spelling) ([]func(*config.LoadOptions) error, error) {
	configFiles, err := findFiles(o.ConfigFiles)
	if err != nil {
		return nil, report.InputErrorf(ArgConfigFiles, "%w: correct %s", err, spell(ArgConfigFiles))
	}
	credentialsFiles, err := findFiles(o.CredentialsFiles)
	if err != nil {
		return nil, report.InputErrorf(ArgCredentialsFiles, "%w: correct %s", err, spell(ArgCredentialsFiles))
	}
	choices := []func(*config.LoadOptions) error{
		config.WithRegion(o.Region),
		config.WithSharedConfigProfile(o.Profile),
		config.WithSharedConfigFiles(configFiles),
		config.WithSharedCredentialsFiles(credentialsFiles),
		config.WithServiceOptions(o.Endpoints.apply),
		config.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) {
			if client, isSet := role.Client.(*sts.Client); isSet {
				role.Client = o.profileClient(client)
			}
		}),
		config.WithWebIdentityRoleCredentialOptions(func(role *stscreds.WebIdentityRoleOptions) {
			if client, isSet := role.Client.(*sts.Client); isSet {
				role.Client = o.profileClient(client)
			}
		}),
		config.WithAPIOptions(o.apiOptions()),
	}
	if o.MaxRetries != nil {
		choices = append(choices, config.WithRetryMaxAttempts(*o.MaxRetries+1))
	}
	if o.UseFIPS != nil {
		choices = append(choices, config.WithUseFIPSEndpoint(fipsState(*o.UseFIPS)))
	}
	return choices, nil
}

func (o Options) apiOptions() []func(*middleware.Stack) error {
	all := []func(*middleware.Stack) error{awsmiddleware.AddUserAgentKeyValue(productName, cmp.Or(o.Version, "dev")), retryBatches}
	if o.CatalogID != "" {
		all = append(all, inCatalog(o.CatalogID))
	}
	if o.Log != nil {
		all = append(all, logCalls(o.Log))
	}
	return all
}

// profileClient replaces the client with which the SDK assumes the role of a profile or of the environment.
// The SDK makes that one too early to give it the endpoints and the retry policy.
func (o Options) profileClient(client *sts.Client) *sts.Client {
	return sts.New(client.Options(), func(options *sts.Options) {
		options.Retryer = NewRetryer()
		o.Endpoints.apply(sts.ServiceID, options)
	})
}

// findFiles refuses a missing file. The SDK would pass over it, and could then find the credentials of another account.
func findFiles(paths []string) ([]string, error) {
	var found []string
	for _, path := range paths {
		path = expandHome(path)
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("the file %s cannot be read (%w)", path, errors.Unwrap(err))
		}
		found = append(found, path)
	}
	return found, nil
}

func expandHome(path string) string {
	rest, inHome := strings.CutPrefix(filepath.ToSlash(path), "~/")
	home, err := os.UserHomeDir()
	if !inHome || err != nil {
		return path
	}
	return filepath.Join(home, rest)
}
