package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata/types"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

// countBatchTime bounds what a large or locked table costs the others, since a batch runs its counts one after another.
const countBatchTime = 5 * time.Second

// resultOf is the key under which the cache has the id of a count's result. The id is empty if no batch has finished that count.
type resultOf redshiftsql.Statement

// PrefetchCounts sends a plan's counts in one batch, and leaves their results for Survey to fetch. Each is a transaction of its own,
// so no table stays locked while the next is waited for, which could deadlock a loader.
//
// It has no error: a count that it does not finish runs alone, and reports its own.
func (c *Client) PrefetchCounts(ctx context.Context, counts []redshiftsql.DueCount) {
	// ExecutionMode came to the Data API together with long polling. An endpoint that ignored it would run the batch as one transaction.
	if !c.isPlanning() || !c.longPolls.Load() {
		return
	}
	keys := make([]resultOf, len(counts))
	byKey := map[resultOf]redshiftsql.DueCount{}
	for i, count := range counts {
		keys[i] = resultOf(count.Statement())
		byKey[keys[i]] = count
	}
	memo.Fill(c.cache, keys, func(missing []resultOf) map[resultOf]string {
		if len(missing) < 2 {
			return nil
		}
		return c.countEach(ctx, lists.Map(missing, func(key resultOf) redshiftsql.DueCount { return byKey[key] }))
	})
}

// countEach gives the ids of the results of those counts that finished in time.
func (c *Client) countEach(ctx context.Context, counts []redshiftsql.DueCount) map[resultOf]string {
	bounded, cancel := context.WithTimeout(ctx, countBatchTime)
	defer cancel()
	id, err := c.runInSlot(bounded, request{counts: counts})
	if id == "" {
		return nil
	}
	var finished map[string]bool
	if err != nil {
		finished = c.finishedIn(ctx, id)
	}
	results := map[resultOf]string{}
	for i, count := range counts {
		if child := fmt.Sprintf("%s:%d", id, i+1); err == nil || finished[child] {
			results[resultOf(count.Statement())] = child
		}
	}
	return results
}

// finishedIn tells, by their ids, which statements of a batch are known to have finished.
func (c *Client) finishedIn(ctx context.Context, batch string) map[string]bool {
	out, err := c.api.DescribeStatement(ctx, &redshiftdata.DescribeStatementInput{Id: &batch})
	if err != nil {
		return nil
	}
	finished := map[string]bool{}
	for _, child := range out.SubStatements {
		finished[aws.ToString(child.Id)] = child.Status == types.StatementStatusStringFinished
	}
	return finished
}

// queryCount is QueryShared for a count that a batch may have run.
func (c *Client) queryCount(ctx context.Context, count redshiftsql.Statement) ([]Row, error) {
	return memo.Share(ctx, c.cache, count, func(ctx context.Context) ([]Row, error) {
		id, _ := memo.Share(ctx, c.cache, resultOf(count), func(context.Context) (string, error) { return "", nil })
		if id == "" {
			return c.Query(ctx, count)
		}
		rows, err := c.fetch(ctx, id)
		if err != nil {
			return c.Query(ctx, count)
		}
		return rows, nil
	})
}
