package dataapi

import (
	"context"
	"maps"

	"golang.org/x/time/rate"

	"terraform-provider-retention/internal/sandbox/redshift"
)

// SQL is a statement that is about to run.
type SQL struct {
	Text   string
	Target redshift.Target
	Batch  []string // everything submitted in the same call; Text is Batch[Index]
	Index  int
}

// A Hook runs before each statement, inside its transaction. It may block until ctx ends, which is when the
// statement is cancelled. An error fails the statement with that text.
type Hook func(ctx context.Context, sql SQL) error

// BeforeSQL adds a hook for the statements that one access key submits.
func (s *Server) BeforeSQL(accessKey string, hook Hook) (remove func()) {
	return s.hooks.Add(accessKey, hook)
}

// Pause makes a cluster or workgroup refuse new statements.
func (s *Server) Pause(clusterOrWorkgroup string) (resume func()) {
	return s.paused.TurnOn(clusterOrWorkgroup)
}

// DisableLongPolling ignores an access key's WaitTimeSeconds, as an endpoint without the feature does.
func (s *Server) DisableLongPolling(accessKey string) (enable func()) {
	return s.plainPolling.TurnOn(accessKey)
}

// EnforceQuotas throttles an access key at AWS's rate for each operation.
func (s *Server) EnforceQuotas(accessKey string) (lift func()) {
	quotas := map[string]*rate.Limiter{}
	for name, op := range s.operations {
		quotas[name] = rate.NewLimiter(op.perSecond, int(op.perSecond))
	}
	return s.quotas.Add(accessKey, quotas)
}

// ExpireStatements forgets an access key's statement ids and client tokens, as the passing of a day does.
// A statement that is still running carries on.
func (s *Server) ExpireStatements(accessKey string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.statements, func(_ string, st *statement) bool { return st.owner.AccessKey == accessKey })
	maps.DeleteFunc(s.tokens, func(_ clientToken, st *statement) bool { return st.owner.AccessKey == accessKey })
}
