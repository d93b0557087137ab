package dataapi

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/awsjson"
	"terraform-provider-retention/internal/sandbox/caller"
	"terraform-provider-retention/internal/sandbox/redshift"
)

type status string

const (
	submitted status = "SUBMITTED"
	picked    status = "PICKED"
	started   status = "STARTED"
	finished  status = "FINISHED"
	failed    status = "FAILED"
	aborted   status = "ABORTED"
)

func (s status) ended() bool { return s == finished || s == failed || s == aborted }

// progress is what a statement and each element of a batch have in common.
type progress struct {
	status           status
	failure          string
	created, updated time.Time
}

func (p *progress) moveTo(s status) { p.status, p.updated = s, time.Now() }

func (p *progress) settle(err error, cancelled bool) {
	switch {
	case err == nil:
		p.moveTo(finished)
	case cancelled:
		p.moveTo(aborted)
	default:
		p.moveTo(failed)
		p.failure = err.Error()
		if !strings.HasPrefix(p.failure, "ERROR:") && !strings.HasPrefix(p.failure, "FATAL:") {
			p.failure = "ERROR: " + p.failure
		}
	}
}

type element struct {
	progress
	sql    string
	result redshift.Result
}

// A statement is one submission: a batch, or a single element.
type statement struct {
	progress
	id, name   string
	mode       string // empty unless it is a batch
	format     string
	parameters []parameter
	elements   []*element
	owner      caller.Identity
	session    *session

	cancelled context.Context
	cancel    context.CancelFunc
	done      chan struct{}
}

func newStatement(ses *session, in submission, sqls []string, mode string) *statement {
	now := time.Now()
	st := &statement{
		progress:   progress{status: submitted, created: now, updated: now},
		id:         uuid.NewString(),
		name:       in.StatementName,
		mode:       mode,
		format:     cmp.Or(in.ResultFormat, formatJSON),
		parameters: in.Parameters,
		owner:      ses.owner,
		session:    ses,
		done:       make(chan struct{}),
	}
	st.cancelled, st.cancel = context.WithCancel(context.Background())
	for _, sql := range sqls {
		st.elements = append(st.elements, &element{progress: st.progress, sql: sql})
	}
	return st
}

func (st *statement) isBatch() bool { return st.mode != "" }

func (st *statement) hasResultSet() bool {
	return slices.ContainsFunc(st.elements, func(e *element) bool { return e.result.HasResultSet })
}

func (st *statement) sqls() []string {
	return lists.Map(st.elements, func(e *element) string { return e.sql })
}

func (st *statement) end(err error) {
	st.settle(err, st.cancelled.Err() != nil)
	for _, e := range st.elements {
		if !e.status.ended() {
			e.moveTo(aborted)
		}
	}
	close(st.done)
}

var idPattern = regexp.MustCompile(`^([a-z0-9]{8}(?:-[a-z0-9]{4}){3}-[a-z0-9]{12})(?::(\d{1,2}))?$`)

// find resolves an id. The position is that of a batch's child, from 1, or 0 for the statement itself.
func (s *Server) find(ctx context.Context, id string) (st *statement, position int, err error) {
	match := idPattern.FindStringSubmatch(id)
	if match == nil {
		return nil, 0, invalid("id must satisfy regex pattern: %s", idPattern)
	}
	position, _ = strconv.Atoi(match[2])

	s.mu.Lock()
	defer s.mu.Unlock()
	st, ok := s.statements[match[1]]
	switch {
	case !ok, time.Since(st.updated) > lifetime, match[2] != "" && (!st.isBatch() || position < 1 || position > len(st.elements)):
		return nil, 0, notFound("Query does not exist.")
	case st.owner != ownerOf(ctx):
		return nil, 0, awsjson.Errorf("AccessDeniedException", "%s did not submit statement %s.", caller.FromContext(ctx).ARN(), id)
	}
	return st, position, nil
}

type cancelInput struct {
	ID string `json:"Id"`
}

type cancelOutput struct{ Status bool }

// cancelStatement only asks: the statement can still win the race and commit.
func (s *Server) cancelStatement(ctx context.Context, in cancelInput) (cancelOutput, error) {
	st, _, err := s.find(ctx, in.ID)
	if err != nil {
		return cancelOutput{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if st.status.ended() {
		return cancelOutput{}, invalid("Could not cancel a query that is already in %s state with ID: %s", st.status, st.id)
	}
	st.cancel()
	return cancelOutput{Status: true}, nil
}
