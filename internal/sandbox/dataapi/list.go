package dataapi

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/awsjson"
)

const anyStatus status = "ALL"

type listInput struct {
	ClusterIdentifier, WorkgroupName, Database string
	Status                                     status
	StatementName                              string
	MaxResults                                 int
	NextToken                                  string
}

type listItem struct {
	ID               string `json:"Id"`
	Status           status
	StatementName    string      `json:",omitempty"`
	QueryString      string      `json:",omitempty"`
	QueryStrings     []string    `json:",omitempty"`
	QueryParameters  []parameter `json:",omitempty"`
	IsBatchStatement bool
	SessionID        string `json:"SessionId,omitempty"`
	SecretArn        string `json:",omitempty"`
	ResultFormat     string
	CreatedAt        awsjson.Time
	UpdatedAt        awsjson.Time
}

type listOutput struct {
	Statements []listItem
	NextToken  string `json:",omitempty"`
}

// listStatements gives the caller's own statements, newest first. Unless told otherwise, only finished ones.
func (s *Server) listStatements(ctx context.Context, in listInput) (out listOutput, err error) {
	in.Status = cmp.Or(in.Status, finished)
	switch {
	case !slices.Contains([]status{anyStatus, submitted, picked, started, finished, failed, aborted}, in.Status):
		return out, invalid("Status %q is not valid.", in.Status)
	case in.MaxResults < 0 || in.MaxResults > maxListResults:
		return out, invalid("MaxResults must be between 0 and %d.", maxListResults)
	case in.ClusterIdentifier != "" && in.WorkgroupName != "":
		return out, invalid("ClusterIdentifier cannot be specified with WorkgroupName.")
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	items := []listItem{}
	for _, st := range s.statements {
		if st.owner == ownerOf(ctx) && in.matches(st) {
			items = append(items, st.listItem())
		}
	}
	slices.SortFunc(items, func(a, b listItem) int {
		return cmp.Or(time.Time(b.CreatedAt).Compare(time.Time(a.CreatedAt)), strings.Compare(a.ID, b.ID))
	})
	out.Statements, out.NextToken, err = paginate(items, in.NextToken, cmp.Or(in.MaxResults, maxListResults))
	return out, err
}

func (in listInput) matches(st *statement) bool {
	accepts := func(filter, value string) bool { return filter == "" || filter == value }
	at := st.session.address
	return (in.Status == anyStatus || in.Status == st.status) &&
		strings.HasPrefix(st.name, in.StatementName) &&
		accepts(in.ClusterIdentifier, at.ClusterIdentifier) &&
		accepts(in.WorkgroupName, at.WorkgroupName) &&
		accepts(in.Database, at.Database) &&
		time.Since(st.updated) <= lifetime
}

func (st *statement) listItem() listItem {
	item := listItem{
		ID: st.id, Status: st.status, StatementName: st.name, QueryParameters: st.parameters, IsBatchStatement: st.isBatch(),
		SessionID: st.session.id, SecretArn: st.session.address.SecretArn, ResultFormat: st.format,
		CreatedAt: awsjson.Time(st.created), UpdatedAt: awsjson.Time(st.updated),
	}
	if !st.isBatch() {
		item.QueryString = echo(st.elements[0].sql)
		return item
	}
	item.QueryStrings = lists.Map(st.sqls(), echo)
	return item
}
