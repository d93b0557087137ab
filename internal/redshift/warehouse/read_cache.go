package warehouse

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// relationsPerLookup keeps a lookup of the longest names inside a batch.
const relationsPerLookup = 100

// Peers lists the relations that a plan will ask about. They are looked up together.
type Peers func(context.Context) ([]sqlname.Relation, error)

// WithCache gives a client for a plan, which repeats no lookup. It shares this client's limit on running statements.
func (c *Client) WithCache(cache *memo.Cache, peers Peers) *Client {
	cached := *c
	cached.cache = cache
	cached.peers = peers
	return &cached
}

// QueryShared is Query, which a client with a cache runs only once.
func (c *Client) QueryShared(ctx context.Context, query redshiftsql.Statement) ([]Row, error) {
	return memo.Share(ctx, c.cache, query, func(ctx context.Context) ([]Row, error) { return c.Query(ctx, query) })
}

// LookUp asks the catalog about a relation. A plan asks about its peers in the same statement.
func (c *Client) LookUp(ctx context.Context, lookup redshiftsql.Lookup, r sqlname.Relation) ([]Row, error) {
	peers, err := c.peersOf(ctx, r)
	if err != nil {
		return nil, err
	}
	if len(peers) == 0 {
		return c.QueryShared(ctx, lookup.Of(r))
	}
	all, err := c.QueryShared(ctx, lookup.OfEach(peers))
	if err != nil {
		return nil, err
	}
	var rows []Row
	for _, row := range all {
		position, err := row.Int(0)
		if err != nil {
			return nil, err
		}
		if peers[position] == r {
			rows = append(rows, row[1:])
		}
	}
	return rows, nil
}

// lookUpEach asks about several relations, many to a statement. One that has no rows is left out.
func (c *Client) lookUpEach(ctx context.Context, lookup redshiftsql.Lookup, all []sqlname.Relation) (map[sqlname.Relation][]Row, error) {
	found := map[sqlname.Relation][]Row{}
	if len(all) == 1 {
		rows, err := c.LookUp(ctx, lookup, all[0])
		if len(rows) > 0 {
			found[all[0]] = rows
		}
		return found, err
	}
	for chunk := range slices.Chunk(all, relationsPerLookup) {
		rows, err := c.QueryShared(ctx, lookup.OfEach(chunk))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			position, err := row.Int(0)
			if err != nil {
				return nil, err
			}
			found[chunk[position]] = append(found[chunk[position]], row[1:])
		}
	}
	return found, nil
}

func (c *Client) isPlanning() bool { return c.peers != nil }

func (c *Client) allPeers(ctx context.Context) ([]sqlname.Relation, error) {
	if !c.isPlanning() {
		return nil, nil
	}
	type key struct{}
	return memo.Share(ctx, c.cache, key{}, c.peers)
}

// peersOf gives the relations that are looked up together, r among them, or none.
func (c *Client) peersOf(ctx context.Context, r sqlname.Relation) ([]sqlname.Relation, error) {
	all, err := c.allPeers(ctx)
	if err != nil {
		return nil, err
	}
	for peers := range slices.Chunk(all, relationsPerLookup) {
		if slices.Contains(peers, r) {
			return peers, nil
		}
	}
	return nil, nil
}
