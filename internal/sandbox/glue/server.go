// Package glue is an in-memory stand-in for the AWS Glue Data Catalog: databases, tables and partitions,
// with the real service's limits. It accepts any credentials.
package glue

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"terraform-provider-retention/internal/sandbox/awsjson"
	"terraform-provider-retention/internal/sandbox/caller"
	"terraform-provider-retention/internal/sandbox/scoped"
)

// Server is an http.Handler that speaks Glue's JSON protocol.
type Server struct {
	ungranted scoped.Switch

	mu        sync.Mutex
	databases map[string]*database
	// others has the *Server of each other account that a request has named as its CatalogId.
	others sync.Map
}

// New returns an empty catalog.
func New() *Server { return &Server{databases: map[string]*database{}} }

type operation func(*Server) http.Handler

var operations = map[string]operation{
	"CreateDatabase":       serve((*Server).createDatabase),
	"GetDatabase":          serve((*Server).getDatabase),
	"GetDatabases":         serve((*Server).getDatabases),
	"UpdateDatabase":       serve((*Server).updateDatabase),
	"DeleteDatabase":       serve((*Server).deleteDatabase),
	"CreateTable":          serve((*Server).createTable),
	"GetTable":             serve((*Server).getTable),
	"GetTables":            serve((*Server).getTables),
	"GetTableVersions":     serve((*Server).getTableVersions),
	"UpdateTable":          serve((*Server).updateTable),
	"DeleteTable":          serve((*Server).deleteTable),
	"CreatePartition":      serve(onTable((*table).createPartition)),
	"GetPartition":         serve(onTable((*table).getPartition)),
	"GetPartitions":        serve(onTable((*table).getPartitions)),
	"UpdatePartition":      serve(onTable((*table).updatePartition)),
	"DeletePartition":      serve(onTable((*table).deletePartition)),
	"BatchCreatePartition": serve(onTable((*table).batchCreatePartition)),
	"BatchGetPartition":    serve(onTable((*table).batchGetPartition)),
	"BatchUpdatePartition": serve(onTable((*table).batchUpdatePartition)),
	"BatchDeletePartition": serve(onTable((*table).batchDeletePartition)),
}

// serve runs a typed handler under the lock, which also covers encoding since responses point into the catalog.
func serve[In, Out any](handle func(*Server, In) (Out, error)) operation {
	return func(s *Server) http.Handler {
		return awsjson.Operation(func(_ context.Context, in In) (json.RawMessage, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			out, err := handle(s, in)
			if err != nil {
				return nil, err
			}
			return json.Marshal(out)
		})
	}
}

// ServeHTTP answers one Glue request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := awsjson.OperationName(r)
	if operation, ok := operations[name]; ok {
		operation(s.catalogOf(r)).ServeHTTP(w, r)
		return
	}
	awsjson.WriteError(w, awsjson.Errorf("UnknownOperationException", "The sandbox does not implement the Glue operation %q.", name))
}

// catalogOf gives the catalog that a request names, and leaves its body to be read again.
func (s *Server) catalogOf(r *http.Request) *Server {
	body, _ := io.ReadAll(r.Body) // The operation refuses a body that is cut or malformed.
	r.Body = io.NopCloser(bytes.NewReader(body))
	var request struct {
		CatalogID string `json:"CatalogId"`
	}
	_ = json.Unmarshal(body, &request)
	if request.CatalogID == "" || request.CatalogID == caller.Account {
		return s
	}
	other, _ := s.others.LoadOrStore(request.CatalogID, New())
	return other.(*Server)
}

// notFound has one code for a database, a table and a partition.
func notFound(what string) error {
	return awsjson.Errorf("EntityNotFoundException", "%s not found.", what)
}

func alreadyExists(what string) error {
	return awsjson.Errorf("AlreadyExistsException", "%s already exists.", what)
}

func invalidInput(format string, args ...any) error {
	return awsjson.Errorf("InvalidInputException", format, args...)
}

// done is the response of an operation that returns nothing.
type done struct{}

// now is a time as the protocol carries it.
func now() int64 { return time.Now().Unix() }
