package catalog

import (
	"context"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-retention/internal/memo"
)

// The limits of GetTables.
const (
	maxTablesPerPage   = 100
	maxExpressionBytes = 2048
)

// plainName matches the names that stand for themselves in an expression. Glue does not document its dialect.
var plainName = regexp.MustCompile(`^\w+$`)

// Peers lists the tables that a plan will ask about.
type Peers func(context.Context) []TableName

// WithCache gives a client for a plan, whose FindTable reads the peers of one database together, and only once. Writes still read afresh.
func (c *Client) WithCache(cache *memo.Cache, peers Peers) *Client {
	return &Client{api: c.api, cache: cache, peers: peers}
}

// listing is one call of GetTables.
type listing struct{ database, expression string }

// amongPeers gives nil unless a listing has the table. That proves no absence: a listing may be denied, or cut short.
func (c *Client) amongPeers(ctx context.Context, name TableName) *types.Table {
	if c.cache == nil {
		return nil
	}
	type key struct{}
	listings, _ := memo.Share(ctx, c.cache, key{}, func(ctx context.Context) (map[TableName]listing, error) {
		return listingsOf(c.peers(ctx)), nil
	})
	name = name.lowerCase()
	shared, isListed := listings[name]
	if !isListed {
		return nil
	}
	// A failure is shared too, so that it is not tried for each table.
	tables, _ := memo.Share(ctx, c.cache, shared, func(ctx context.Context) (map[string]*types.Table, error) {
		return c.firstPage(ctx, shared), nil
	})
	return tables[name.Name]
}

// firstPage follows no token, since Glue may page through all the other tables of a large database.
func (c *Client) firstPage(ctx context.Context, l listing) map[string]*types.Table {
	out, err := c.api.GetTables(ctx, &glue.GetTablesInput{DatabaseName: &l.database, Expression: &l.expression, MaxResults: aws.Int32(maxTablesPerPage)})
	if err != nil {
		return nil
	}
	tables := map[string]*types.Table{}
	for _, table := range out.TableList {
		tables[aws.ToString(table.Name)] = &table
	}
	return tables
}

// listingsOf deals tables into listings. It leaves out a table that would be alone in one.
func listingsOf(peers []TableName) map[TableName]listing {
	byDatabase := map[string][]string{}
	for _, peer := range peers {
		if name := peer.lowerCase(); plainName.MatchString(name.Name) {
			byDatabase[name.Database] = append(byDatabase[name.Database], name.Name)
		}
	}
	listings := map[TableName]listing{}
	for database, names := range byDatabase {
		for len(names) > 1 {
			together := names[:fitInListing(names)]
			shared := listing{database, strings.Join(together, "|")}
			for _, name := range together {
				listings[TableName{database, name}] = shared
			}
			names = names[len(together):]
		}
	}
	return listings
}

// fitInListing says how many of the first names one listing takes.
func fitInListing(names []string) int {
	size := len(names[0])
	for i := 1; i < len(names); i++ {
		size += len("|") + len(names[i])
		if i == maxTablesPerPage || size > maxExpressionBytes {
			return i
		}
	}
	return len(names)
}

func (n TableName) lowerCase() TableName {
	return TableName{Database: *folded(n.Database), Name: *folded(n.Name)}
}
