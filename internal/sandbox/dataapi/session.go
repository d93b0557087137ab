package dataapi

import (
	"context"
	"time"

	"github.com/google/uuid"

	"terraform-provider-retention/internal/sandbox/awsjson"
	"terraform-provider-retention/internal/sandbox/caller"
	"terraform-provider-retention/internal/sandbox/redshift"
)

// A session is one database connection. It runs one statement at a time and has no queue.
type session struct {
	key     string // in Server.sessions
	id      string // the key, if the client asked for the session to be kept; otherwise empty
	owner   caller.Identity
	address address
	work    chan *statement

	keepAlive time.Duration
	busy      bool
	pid       int64
}

// claimSession returns the session that will run a submission, marked busy. The caller holds s.mu.
func (s *Server) claimSession(owner caller.Identity, in submission) (*session, error) {
	ses, resumed := s.sessions[in.SessionID]
	if in.SessionID == "" {
		ses = &session{key: uuid.NewString(), owner: owner, address: in.address, work: make(chan *statement, 1)}
		if in.SessionKeepAliveSeconds != nil && *in.SessionKeepAliveSeconds > 0 {
			ses.id = ses.key
		}
	} else if !resumed || ses.owner != owner || ses.busy {
		return nil, invalid("Session is not available.")
	}
	if err := s.checkCapacity(ses.address.warehouse(), !resumed && ses.id != ""); err != nil {
		return nil, err
	}
	if in.SessionKeepAliveSeconds != nil {
		ses.keepAlive = time.Duration(*in.SessionKeepAliveSeconds) * time.Second
	}
	ses.busy = true
	if !resumed {
		s.sessions[ses.key] = ses
		s.workers.Go(func() { s.serve(ses) })
	}
	return ses, nil
}

func (s *Server) checkCapacity(warehouse string, keepsNewSession bool) error {
	var active, kept int
	for _, ses := range s.sessions {
		if ses.address.warehouse() != warehouse {
			continue
		}
		if ses.busy {
			active++
		}
		if ses.id != "" {
			kept++
		}
	}
	switch {
	case s.paused.IsOn(warehouse):
		return invalid("Redshift endpoint is not available: %s is paused.", warehouse)
	case active >= maxActiveStatements:
		return awsjson.Errorf("ActiveStatementsExceededException", "Active statements exceeded the allowed quota (%d).", maxActiveStatements)
	case keepsNewSession && kept >= maxSessions:
		return awsjson.Errorf("ActiveSessionsExceededException", "Active sessions exceeded the allowed quota (%d).", maxSessions)
	}
	return nil
}

// serve is a session's whole life. An open transaction keeps its locks until the end, and is then rolled back.
func (s *Server) serve(ses *session) {
	ctx, cancel := context.WithTimeout(caller.NewContext(s.ctx, ses.owner), lifetime)
	defer cancel()

	st := <-ses.work
	conn, err := s.engine.Connect(ctx, ses.address.target(ses.owner))
	if err != nil {
		s.finish(st, err, false)
		return
	}
	defer conn.Close()
	for st != nil {
		err := s.run(ctx, conn, st)
		if ses.keepAlive == 0 { // Whoever learns that the statement has ended may count on its connection being free.
			conn.Close()
		}
		st = s.next(ctx, ses, s.finish(st, err, true))
	}
}

// finish publishes the outcome and frees the session in one step, and returns how long the session may idle.
func (s *Server) finish(st *statement, err error, connected bool) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	st.end(err)
	ses := st.session
	ses.busy = false
	if !connected || ses.keepAlive == 0 {
		delete(s.sessions, ses.key)
	}
	return ses.keepAlive
}

// next waits for the session's next statement, and returns nil once the session has ended.
func (s *Server) next(ctx context.Context, ses *session, keepAlive time.Duration) *statement {
	select {
	case st := <-ses.work:
		return st
	case <-ctx.Done():
	case <-time.After(keepAlive):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ses.busy { // claimed at the last moment
		return <-ses.work
	}
	delete(s.sessions, ses.key)
	return nil
}

// rollBack ends a failed or cancelled transaction. If that fails the connection is gone, which rolls back too.
func rollBack(ctx context.Context, conn *redshift.Session) {
	_, _ = conn.Exec(context.WithoutCancel(ctx), "ROLLBACK", nil)
}
