package dataapi

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"terraform-provider-retention/internal/sandbox/awsjson"
)

type describeInput struct {
	longPoll
	ID string `json:"Id"`
}

// report describes a statement or a batch's child. A number that is not known is -1.
type report struct {
	ID              string `json:"Id"`
	Status          status
	Error           string `json:",omitempty"`
	QueryString     string `json:",omitempty"`
	Duration        time.Duration
	HasResultSet    bool
	ResultRows      int64
	ResultSize      int64
	RedshiftQueryID int64 `json:"RedshiftQueryId"`
	CreatedAt       awsjson.Time
	UpdatedAt       awsjson.Time
}

type describeOutput struct {
	report
	address
	ResultFormat    string
	RedshiftPid     int64
	ExecutionMode   string      `json:",omitempty"`
	SessionID       string      `json:"SessionId,omitempty"`
	QueryParameters []parameter `json:",omitempty"`
	SubStatements   []report    `json:",omitempty"`
}

// describeStatement answers for a child id with the parent's id and status, and only that child beneath.
func (s *Server) describeStatement(ctx context.Context, in describeInput) (describeOutput, error) {
	if err := in.validate(); err != nil {
		return describeOutput{}, err
	}
	st, position, err := s.find(ctx, in.ID)
	if err != nil {
		return describeOutput{}, err
	}
	s.await(ctx, st, in.longPoll)

	s.mu.Lock()
	defer s.mu.Unlock()
	out := describeOutput{
		report:          st.report(st.id),
		address:         st.session.address,
		ResultFormat:    st.format,
		RedshiftPid:     st.session.pid,
		ExecutionMode:   st.mode,
		SessionID:       st.session.id,
		QueryParameters: st.parameters,
	}
	if !st.isBatch() {
		st.elements[0].addResultTo(&out.report)
		return out, nil
	}
	out.HasResultSet, out.RedshiftQueryID = st.hasResultSet(), 0
	for i, e := range st.elements {
		if position == 0 || position == i+1 {
			child := e.report(fmt.Sprintf("%s:%d", st.id, i+1))
			e.addResultTo(&child)
			out.SubStatements = append(out.SubStatements, child)
		}
	}
	return out, nil
}

func (p *progress) report(id string) report {
	r := report{
		ID: id, Status: p.status, Error: p.failure,
		Duration: -1, ResultRows: -1, ResultSize: -1, RedshiftQueryID: -1,
		CreatedAt: awsjson.Time(p.created), UpdatedAt: awsjson.Time(p.updated),
	}
	if p.status == finished {
		r.Duration = p.updated.Sub(p.created)
	}
	return r
}

// The service reports 0 rows for COPY, and nothing says that it does better for UNLOAD or CALL.
var uncounted = regexp.MustCompile(`(?is)^(\s|--[^\n]*|/\*.*?\*/)*(COPY|UNLOAD|CALL)\b`)

func (e *element) addResultTo(r *report) {
	r.QueryString = echo(e.sql)
	if e.status != finished {
		return
	}
	r.HasResultSet, r.ResultRows, r.ResultSize = e.result.HasResultSet, e.result.RowsAffected, 0
	switch {
	case e.result.HasResultSet:
		r.ResultRows = int64(len(e.result.Rows))
		for _, row := range e.result.Rows {
			r.ResultSize += rowBytes(row)
		}
	case uncounted.MatchString(e.sql):
		r.ResultRows = 0
	}
}

var credentials = regexp.MustCompile(`(?i)\b(IAM_ROLE|CATALOG_ROLE|CREDENTIALS)(\s*)'[^']*'`)

// echo is the SQL as the service repeats it, with credentials blanked.
func echo(sql string) string { return credentials.ReplaceAllString(sql, "$1$2''") }
