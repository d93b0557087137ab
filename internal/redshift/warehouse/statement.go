package warehouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata/types"

	"github.com/cenkalti/backoff/v5"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

const (
	// submitWait is short because a statement cannot be cancelled until the call that submits it returns its id.
	submitWait   = 2
	describeWait = 20
	firstPause   = 20 * time.Millisecond
	longestPause = 2 * time.Second
	// gracePeriod bounds the calls that go on after an interrupt.
	gracePeriod = 20 * time.Second
)

type request struct {
	name        string
	statements  []redshiftsql.Statement
	transaction bool
	// counts are sent in place of statements, as a batch in which each commits alone.
	// Nothing that writes may go that way, since such a batch carries on after a failure.
	counts []redshiftsql.DueCount
}

// contents gives what to send, and the mode of the batch if it is one.
func (r request) contents() ([]redshiftsql.Statement, types.ExecutionMode) {
	switch {
	case len(r.counts) > 0:
		return lists.Map(r.counts, redshiftsql.DueCount.Statement), types.ExecutionModeAutoCommit
	case r.transaction:
		return r.statements, types.ExecutionModeTransaction
	}
	return r.statements, ""
}

// run waits for the statement to finish, and cancels it if ctx ends first. It returns the id of one that was submitted, even with an error.
func (c *Client) run(ctx context.Context, r request) (string, error) {
	id, err := c.runInSlot(ctx, r)
	return id, c.explainRotation(ctx, err)
}

func (c *Client) runInSlot(ctx context.Context, r request) (string, error) {
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer c.slots.Release(1)

	submitting, release := withGrace(ctx)
	defer release()
	id, status, err := c.submit(submitting, r)
	if err != nil {
		return "", fmt.Errorf("submitting a statement: %w", err)
	}
	if status != "" {
		c.longPolls.Store(true)
	}
	if status == types.StatementStatusStringFinished {
		return id, nil
	}
	ended, err := c.await(ctx, id)
	if err != nil {
		// Dropping the client does not stop a statement. The cancel may lose to a commit, so its answer proves nothing.
		_, _ = c.api.CancelStatement(submitting, &redshiftdata.CancelStatementInput{Id: &id})
		return id, fmt.Errorf("waiting for statement %s, which was told to cancel: %w", id, err)
	}
	return id, markPrivate(failureOf(ended), r.statements)
}

// withGrace gives a context that ends a little after its parent.
func withGrace(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(gracePeriod, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}

// submit leaves ClientToken to the SDK, which makes one for each call and repeats it in its own retries.
func (c *Client) submit(ctx context.Context, r request) (string, types.StatementStatusString, error) {
	statements, mode := r.contents()
	sqls := make([]string, len(statements))
	size := 0
	for i, statement := range statements {
		sqls[i] = string(statement)
		size += len(statement)
	}
	if size > MaxBatchBytes {
		return "", "", fmt.Errorf("%d bytes of SQL is past the Data API's limit of %d", size, MaxBatchBytes)
	}
	if len(sqls) > maxBatchStatements {
		return "", "", fmt.Errorf("a transaction of %d statements is past the Data API's limit of %d", len(sqls), maxBatchStatements)
	}
	t := c.target
	if mode != "" {
		out, err := c.api.BatchExecuteStatement(ctx, &redshiftdata.BatchExecuteStatementInput{
			Sqls: sqls, StatementName: optional(r.name), ExecutionMode: mode, WaitTimeSeconds: aws.Int32(submitWait),
			ClusterIdentifier: optional(t.ClusterIdentifier), WorkgroupName: optional(t.WorkgroupName),
			Database: &t.Database, DbUser: optional(t.DBUser), SecretArn: optional(t.SecretARN),
		})
		if err != nil {
			return "", "", err
		}
		return aws.ToString(out.Id), out.Status, nil
	}
	out, err := c.api.ExecuteStatement(ctx, &redshiftdata.ExecuteStatementInput{
		Sql: &sqls[0], StatementName: optional(r.name), WaitTimeSeconds: aws.Int32(submitWait),
		ClusterIdentifier: optional(t.ClusterIdentifier), WorkgroupName: optional(t.WorkgroupName),
		Database: &t.Database, DbUser: optional(t.DBUser), SecretArn: optional(t.SecretARN),
	})
	if err != nil {
		return "", "", err
	}
	return aws.ToString(out.Id), out.Status, nil
}

// await long-polls until the statement ends. The ticks space out the starts of the calls, so there is no pause after
// a long poll, and a growing one where the service answers at once. The first tick is immediate.
func (c *Client) await(ctx context.Context, id string) (*redshiftdata.DescribeStatementOutput, error) {
	ticker := backoff.NewTicker(&backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, MaxInterval: longestPause})
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
		}
		out, err := c.api.DescribeStatement(ctx, &redshiftdata.DescribeStatementInput{Id: &id, WaitTimeSeconds: aws.Int32(describeWait)})
		if err != nil {
			return nil, err
		}
		if hasEnded(out.Status) {
			return out, nil
		}
	}
}

// AwaitNamed waits until no statement of this name is running. It sees only those of the caller's IAM role.
func (c *Client) AwaitNamed(ctx context.Context, name string) error {
	list := &redshiftdata.ListStatementsInput{StatementName: &name, Status: types.StatusStringAll}
	pages := redshiftdata.NewListStatementsPaginator(c.api, list)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("listing the statements named %s: %w", name, err)
		}
		for _, statement := range page.Statements {
			if hasEnded(statement.Status) {
				continue
			}
			_, err := c.await(ctx, aws.ToString(statement.Id))
			if _, expired := errors.AsType[*types.ResourceNotFoundException](err); expired {
				continue
			}
			if err != nil {
				return fmt.Errorf("waiting for statement %s of an earlier attempt: %w", aws.ToString(statement.Id), err)
			}
		}
	}
	return nil
}

func hasEnded(status types.StatusString) bool {
	return status == types.StatusStringFinished || status == types.StatusStringFailed || status == types.StatusStringAborted
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
