// Package catalog is the provider's access to the Glue Data Catalog: databases, Parquet tables and their partitions.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/awsconfig"
	"terraform-provider-retention/internal/memo"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"
)

// ErrNotFound means that Glue said the database, table or partition does not exist. A denial is another error,
// although Lake Formation also denies access to tables that do not exist.
var ErrNotFound = errors.New("not in the Glue catalog")

// Error codes, which Glue uses both for a call and for an item of a batch.
const (
	codeNotFound      = "EntityNotFoundException"
	codeAlreadyExists = "AlreadyExistsException"
	codeConflict      = "ConcurrentModificationException"
)

// Client talks to Glue. It is safe for concurrent use. Names may be in any letter case; Glue keeps them in lower case.
type Client struct {
	api *glue.Client
	// cache and peers are nil except in a client that WithCache has made.
	cache *memo.Cache
	peers Peers
}

// New returns a client.
func New(cfg aws.Config) *Client {
	return &Client{api: glue.NewFromConfig(cfg, func(o *glue.Options) {
		o.APIOptions = append(slices.Clone(o.APIOptions), awsconfig.ExplainErrors(explainLakeFormation))
	})}
}

// DatabaseExists reports whether the catalog has the database.
func (c *Client) DatabaseExists(ctx context.Context, name string) (bool, error) {
	_, err := c.api.GetDatabase(ctx, &glue.GetDatabaseInput{Name: folded(name)})
	if hasCode(err, codeNotFound) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading Glue database %s: %w", name, err)
	}
	return true, nil
}

// EnsureDatabase creates the database unless it exists, in which case it needs no right to create one.
func (c *Client) EnsureDatabase(ctx context.Context, name string) error {
	exists, err := c.DatabaseExists(ctx, name)
	if err != nil {
		return err
	}
	if exists {
		return nil
	}
	_, err = c.api.CreateDatabase(ctx, &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: folded(name)}})
	if err != nil && !hasCode(err, codeAlreadyExists) {
		return fmt.Errorf("creating Glue database %s: %w", name, err)
	}
	return nil
}

// DeleteDatabase removes the database and its tables from the catalog, if it is there.
func (c *Client) DeleteDatabase(ctx context.Context, name string) error {
	_, err := c.api.DeleteDatabase(ctx, &glue.DeleteDatabaseInput{Name: folded(name)})
	if err != nil && !hasCode(err, codeNotFound) {
		return fmt.Errorf("deleting Glue database %s: %w", name, err)
	}
	return nil
}

func folded(name string) *string { return new(strings.ToLower(name)) }

func hasCode(err error, code string) bool {
	apiErr, ok := errors.AsType[smithy.APIError](err)
	return ok && apiErr.ErrorCode() == code
}

// markNotFound turns Glue's answer for a missing entity into ErrNotFound.
func markNotFound(err error) error {
	if hasCode(err, codeNotFound) {
		return ErrNotFound
	}
	return err
}
