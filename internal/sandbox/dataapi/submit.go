package dataapi

import (
	"cmp"
	"context"
	"time"

	"terraform-provider-retention/internal/sandbox/awsjson"
	"terraform-provider-retention/internal/sandbox/caller"
)

type executeInput struct {
	submission
	SQL string `json:"Sql"`
}

type batchInput struct {
	submission
	SQLs          []string `json:"Sqls"`
	ExecutionMode string
}

type executeOutput struct {
	address
	ID        string `json:"Id"`
	CreatedAt awsjson.Time
	SessionID string `json:"SessionId,omitempty"`

	// Only a long-polled call has these. No call has the error.
	Status       status `json:",omitempty"`
	RedshiftPid  int64  `json:",omitempty"`
	HasResultSet *bool  `json:",omitempty"`
}

type clientToken struct {
	owner caller.Identity
	token string
}

func (s *Server) executeStatement(ctx context.Context, in executeInput) (executeOutput, error) {
	return s.submit(ctx, in.submission, []string{in.SQL}, "")
}

func (s *Server) batchExecuteStatement(ctx context.Context, in batchInput) (executeOutput, error) {
	mode := cmp.Or(in.ExecutionMode, modeTransaction)
	if mode != modeTransaction && mode != modeAutoCommit {
		return executeOutput{}, invalid("ExecutionMode must be %s or %s.", modeTransaction, modeAutoCommit)
	}
	return s.submit(ctx, in.submission, in.SQLs, mode)
}

func (s *Server) submit(ctx context.Context, in submission, sqls []string, mode string) (executeOutput, error) {
	if err := in.validate(sqls); err != nil {
		return executeOutput{}, err
	}
	st, err := s.admit(ownerOf(ctx), in, sqls, mode)
	if err != nil {
		return executeOutput{}, err
	}
	waited := s.await(ctx, st, in.longPoll)

	s.mu.Lock()
	defer s.mu.Unlock()
	out := executeOutput{address: st.session.address, ID: st.id, CreatedAt: awsjson.Time(st.created), SessionID: st.session.id}
	if waited {
		out.Status, out.RedshiftPid, out.HasResultSet = st.status, st.session.pid, new(st.hasResultSet())
	}
	return out, nil
}

// admit starts a statement, or finds the one that the client token already started, even if that failed.
func (s *Server) admit(owner caller.Identity, in submission, sqls []string, mode string) (*statement, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if in.ClientToken != nil {
		if first, ok := s.tokens[clientToken{owner, *in.ClientToken}]; ok && time.Since(first.created) < tokenLifetime {
			return first, nil
		}
	}
	ses, err := s.claimSession(owner, in)
	if err != nil {
		return nil, err
	}
	st := newStatement(ses, in, sqls, mode)
	s.statements[st.id] = st
	if in.ClientToken != nil {
		s.tokens[clientToken{owner, *in.ClientToken}] = st
	}
	ses.work <- st
	return st, nil
}

// await holds a long-polled call until the statement ends or the wait runs out. It reports whether it was one.
func (s *Server) await(ctx context.Context, st *statement, poll longPoll) bool {
	if poll.WaitTimeSeconds == nil || s.plainPolling.IsOn(st.owner.AccessKey) {
		return false
	}
	select {
	case <-st.done:
	case <-ctx.Done():
	case <-time.After(time.Duration(*poll.WaitTimeSeconds) * time.Second):
	}
	return true
}

// ownerOf leaves out the role session: a statement belongs to all sessions of the role that submitted it.
func ownerOf(ctx context.Context) caller.Identity {
	owner := caller.FromContext(ctx)
	owner.Session = ""
	return owner
}
