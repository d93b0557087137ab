package warehouse

import (
	"context"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// A plan takes the columns of its tables, the texts of its views and the warehouse's identity from one query.

// overviewPart turns rows of redshiftsql.OverviewLookup into those of a narrower lookup.
type overviewPart struct {
	lookup redshiftsql.Lookup
	pick   func([]Row) []Row
}

// Where the parts of a row of the overview begin.
const (
	overviewKind     = 2
	overviewColumn   = 3
	overviewView     = 7
	overviewIdentity = 9
)

var (
	columnsPart = overviewPart{redshiftsql.ColumnsLookup, func(rows []Row) []Row {
		return lists.Filter(rows, func(row Row) bool { return row[overviewColumn] != "" })
	}}
	relationPart = overviewPart{redshiftsql.RelationLookup, func(rows []Row) []Row {
		return lists.Map(rows, func(row Row) Row { return Row{row[overviewKind], row[overviewView], row[overviewView+1]} })
	}}
)

func (c *Client) lookUpPart(ctx context.Context, part overviewPart, r sqlname.Relation) ([]Row, error) {
	peers, err := c.peersOf(ctx, r)
	if err != nil {
		return nil, err
	}
	if len(peers) == 0 {
		return c.LookUp(ctx, part.lookup, r)
	}
	rows, err := c.LookUp(ctx, redshiftsql.OverviewLookup, r)
	return part.pick(rows), err
}

// OverviewReads has the overview of a plan's first peers, if it has any.
func (c *Client) OverviewReads(ctx context.Context) Reads {
	peers, _ := c.allPeers(ctx) // The first lookup reports the error.
	if len(peers) == 0 {
		return Reads{}
	}
	return Reads{Others: []redshiftsql.Statement{c.LookupQuery(ctx, redshiftsql.OverviewLookup, peers[0])}}
}

// Identity tells this database from every other, its clones included.
func (c *Client) Identity(ctx context.Context) (string, error) {
	for _, overview := range c.OverviewReads(ctx).Others {
		if rows, _ := c.QueryShared(ctx, overview); len(rows) > 0 { // Else the query below gives the answer, or its own error.
			return identityOf(rows[0][1:][overviewIdentity:]), nil
		}
	}
	rows, err := c.find(ctx, "the warehouse's namespace", redshiftsql.SelectIdentity)
	if err != nil {
		return "", err
	}
	return identityOf(rows[0]), nil
}

func identityOf(row Row) string { return row[0] + "/" + row[1] }
