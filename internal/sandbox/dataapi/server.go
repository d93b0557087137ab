// Package dataapi serves the Redshift Data API over HTTP, with the real service's limits.
package dataapi

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"terraform-provider-retention/internal/sandbox/awsjson"
	"terraform-provider-retention/internal/sandbox/caller"
	"terraform-provider-retention/internal/sandbox/redshift"
	"terraform-provider-retention/internal/sandbox/scoped"
)

const (
	maxSQLBytes         = 200 << 10 // for a whole batch: AWS does not say that it is per element
	maxBatchSize        = 40
	maxTokenLength      = 64
	maxNameLength       = 2048
	maxKeepAliveSeconds = 86400
	maxWaitSeconds      = 30
	maxRowBytes         = 64 << 10
	maxActiveStatements = 500
	maxSessions         = 500
	maxListResults      = 100

	tokenLifetime = 8 * time.Hour
	lifetime      = 24 * time.Hour // of a running statement, of its result and of a session

	// AWS does not state a page size. A small one shows up a client that ignores NextToken.
	rowsPerPage = 100
)

// Server is an http.Handler. It takes the caller's identity from the request's context.
type Server struct {
	engine     *redshift.Engine
	operations map[string]operation

	hooks        scoped.Set[Hook]
	quotas       scoped.Set[map[string]*rate.Limiter]
	paused       scoped.Switch
	plainPolling scoped.Switch

	ctx     context.Context // statements outlive the request that submits them
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu         sync.Mutex // guards these and all that is mutable in their values
	statements map[string]*statement
	tokens     map[clientToken]*statement
	sessions   map[string]*session
}

type operation struct {
	handler   http.Handler
	perSecond rate.Limit
}

func New(engine *redshift.Engine) *Server {
	s := &Server{
		engine:     engine,
		statements: map[string]*statement{},
		tokens:     map[clientToken]*statement{},
		sessions:   map[string]*session{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.operations = map[string]operation{
		"ExecuteStatement":      {awsjson.Operation(s.executeStatement), 30},
		"BatchExecuteStatement": {awsjson.Operation(s.batchExecuteStatement), 20},
		"DescribeStatement":     {awsjson.Operation(s.describeStatement), 100},
		"GetStatementResult":    {awsjson.Operation(s.getStatementResult), 20},
		"GetStatementResultV2":  {awsjson.Operation(s.getStatementResultV2), 20},
		"CancelStatement":       {awsjson.Operation(s.cancelStatement), 3},
		"ListStatements":        {awsjson.Operation(s.listStatements), 3},
	}
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := awsjson.OperationName(r)
	op, ok := s.operations[name]
	if !ok {
		awsjson.WriteError(w, awsjson.Errorf("UnknownOperationException", "The sandbox's Data API has no operation %q.", name))
		return
	}
	for _, quotas := range s.quotas.In(caller.FromContext(r.Context()).AccessKey) {
		if !quotas[name].Allow() {
			awsjson.WriteError(w, awsjson.Errorf("ThrottlingException", "Rate exceeded"))
			return
		}
	}
	op.handler.ServeHTTP(w, r)
}

// Close cancels running statements and ends all sessions.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.workers.Wait()
}

func invalid(format string, args ...any) error {
	return awsjson.Errorf("ValidationException", format, args...)
}

func notFound(message string) error {
	return awsjson.Errorf("ResourceNotFoundException", "%s", message)
}
