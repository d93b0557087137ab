package warehouse

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// Reads are queries that a check is about to put. Each stays a statement of its own, since Redshift cannot mix the catalog's sources in one.
type Reads struct {
	// Empty are those that as a rule find nothing.
	Empty  []redshiftsql.Statement
	Others []redshiftsql.Statement
}

// With gives the reads of both.
func (r Reads) With(more Reads) Reads {
	return Reads{Empty: slices.Concat(r.Empty, more.Empty), Others: slices.Concat(r.Others, more.Others)}
}

// ForCheck gives a client for one check, which repeats no lookup. It must not outlive that check, since it never reads again.
func (c *Client) ForCheck() *Client {
	if c.cache != nil {
		return c
	}
	return c.WithCache(&memo.Cache{}, nil)
}

// Prefetch puts the reads in one batch, and keeps their results for QueryShared. Without a cache it does nothing.
//
// A query takes two calls, and in a batch one. An empty one is sent as a guard and takes none, since the end of the batch proves it empty.
// Prefetch has no error: it keeps only what it has read, and any other query then runs alone and reports its own.
func (c *Client) Prefetch(ctx context.Context, reads Reads) {
	if c.cache == nil {
		return
	}
	memo.Fill(c.cache, slices.Concat(reads.Empty, reads.Others), func(queries []redshiftsql.Statement) map[redshiftsql.Statement][]Row {
		if len(queries) < 2 {
			return nil
		}
		return c.readTogether(ctx, queries, reads.Empty)
	})
}

func (c *Client) readTogether(ctx context.Context, queries, empty []redshiftsql.Statement) map[redshiftsql.Statement][]Row {
	statements := lists.Map(queries, func(query redshiftsql.Statement) redshiftsql.Statement {
		if slices.Contains(empty, query) {
			return redshiftsql.GuardNoRow(query)
		}
		return query
	})
	id, err := c.run(ctx, request{statements: statements, transaction: true})
	if err != nil {
		return nil
	}
	results := map[redshiftsql.Statement][]Row{}
	for i, query := range queries {
		if slices.Contains(empty, query) {
			results[query] = nil
			continue
		}
		if rows, err := c.fetch(ctx, fmt.Sprintf("%s:%d", id, i+1)); err == nil {
			results[query] = rows
		}
	}
	return results
}

// LookupQuery gives the query that LookUp would run.
func (c *Client) LookupQuery(ctx context.Context, lookup redshiftsql.Lookup, r sqlname.Relation) redshiftsql.Statement {
	if peers, _ := c.peersOf(ctx, r); len(peers) > 0 { // LookUp reports the error.
		return lookup.OfEach(peers)
	}
	return lookup.Of(r)
}
