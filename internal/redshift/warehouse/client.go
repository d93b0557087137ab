// Package warehouse runs statements through the Redshift Data API and reads the Redshift catalog.
package warehouse

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata/types"

	"golang.org/x/sync/semaphore"

	"terraform-provider-retention/internal/awsconfig"
	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

// MaxBatchBytes is the most SQL that the Data API takes in one call.
const MaxBatchBytes = 200_000

// How many statements a client runs at once, unless the user chooses, and at most.
const (
	DefaultConcurrency = 8
	MaxConcurrency     = 100
)

const maxBatchStatements = 40

// Target is a database and a way to sign in to it.
type Target struct {
	ClusterIdentifier string
	WorkgroupName     string
	Database          string
	DBUser            string
	SecretARN         string
}

// Client runs statements in one database.
type Client struct {
	api    *redshiftdata.Client
	target Target
	// awsIdentity is empty if the configuration does not tell it.
	awsIdentity string
	// slots has one unit for each statement that may run at a time.
	slots *semaphore.Weighted
	// alternate is looked up at the first denial.
	alternate *memo.Value[string]
	// longPolls is set once the endpoint has answered a submission with its status.
	longPolls *atomic.Bool
	// cache is nil except in a client for a plan or for one check.
	cache *memo.Cache
	// peers is nil except in a client for a plan.
	peers Peers
}

// New makes a client that runs at most concurrency statements at a time. It calls nothing.
func New(config aws.Config, target Target, concurrency int) *Client {
	return &Client{
		api: redshiftdata.NewFromConfig(config), target: target, awsIdentity: awsconfig.Identity(config),
		slots: semaphore.NewWeighted(int64(concurrency)), alternate: memo.NewValue[string](), longPolls: new(atomic.Bool),
	}
}

// AWSIdentity is the ARN under which the client calls, if that is known.
func (c *Client) AWSIdentity() string { return c.awsIdentity }

// Exec runs one statement.
func (c *Client) Exec(ctx context.Context, statement redshiftsql.Statement) error {
	return c.ExecNamed(ctx, "", statement)
}

// ExecNamed runs one statement under a name by which AwaitNamed can find it.
func (c *Client) ExecNamed(ctx context.Context, name string, statement redshiftsql.Statement) error {
	_, err := c.run(ctx, request{name: name, statements: []redshiftsql.Statement{statement}})
	return err
}

// Transact runs statements as one transaction. Any error but a *StatementError leaves the outcome unknown.
func (c *Client) Transact(ctx context.Context, statements ...redshiftsql.Statement) error {
	_, err := c.runYielding(ctx, request{statements: statements, transaction: true})
	return err
}

// Query runs one statement and returns all its rows. It repeats a query that another session's DDL has spoilt.
func (c *Client) Query(ctx context.Context, query redshiftsql.Statement) ([]Row, error) {
	var rows []Row
	err := c.QueryEach(ctx, query, func(row Row) error {
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// QueryEach is Query for a result of any size. It holds one page at a time.
func (c *Client) QueryEach(ctx context.Context, query redshiftsql.Statement, receive func(Row) error) error {
	var id string
	err := RetryConflicts(ctx, func() (err error) {
		id, err = c.run(ctx, request{statements: []redshiftsql.Statement{query}})
		return err
	})
	if err != nil {
		return err
	}
	return c.fetchEach(ctx, id, func(record []types.Field) error { return receive(rowOf(record)) })
}

// QueryLast runs statements as one transaction, under a name if one is given, and returns the last one's rows.
func (c *Client) QueryLast(ctx context.Context, name string, statements ...redshiftsql.Statement) ([]Row, error) {
	id, err := c.run(ctx, request{name: name, statements: statements, transaction: true})
	if err != nil {
		return nil, err
	}
	return c.fetch(ctx, fmt.Sprintf("%s:%d", id, len(statements)))
}

func (c *Client) fetch(ctx context.Context, id string) ([]Row, error) {
	return c.fetchAs(ctx, id, rowOf)
}

func (c *Client) fetchAs(ctx context.Context, id string, read func([]types.Field) Row) ([]Row, error) {
	var rows []Row
	err := c.fetchEach(ctx, id, func(record []types.Field) error {
		rows = append(rows, read(record))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func (c *Client) fetchEach(ctx context.Context, id string, receive func([]types.Field) error) error {
	pages := redshiftdata.NewGetStatementResultPaginator(c.api, &redshiftdata.GetStatementResultInput{Id: &id})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("fetching the result of statement %s: %w", id, err)
		}
		for _, record := range page.Records {
			if err := receive(record); err != nil {
				return err
			}
		}
	}
	return nil
}
