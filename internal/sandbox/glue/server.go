// Package glue is an in-memory stand-in for the AWS Glue Data Catalog: databases, tables and partitions,
// with the real service's limits. It accepts any credentials.
package glue

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// TargetPrefix begins the X-Amz-Target header of every Glue request.
const TargetPrefix = "AWSGlue."

// Server is an http.Handler that speaks Glue's JSON protocol.
type Server struct {
	mu        sync.Mutex
	databases map[string]*database
}

// New returns an empty catalog.
func New() *Server { return &Server{databases: map[string]*database{}} }

// An operation turns a JSON request into a JSON response.
type operation func(s *Server, request []byte) ([]byte, error)

var operations = map[string]operation{
	"CreateDatabase":       serve((*Server).createDatabase),
	"GetDatabase":          serve((*Server).getDatabase),
	"GetDatabases":         serve((*Server).getDatabases),
	"UpdateDatabase":       serve((*Server).updateDatabase),
	"DeleteDatabase":       serve((*Server).deleteDatabase),
	"CreateTable":          serve((*Server).createTable),
	"GetTable":             serve((*Server).getTable),
	"GetTables":            serve((*Server).getTables),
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
	return func(s *Server, request []byte) ([]byte, error) {
		var in In
		if err := json.Unmarshal(request, &in); err != nil {
			return nil, &apiError{"SerializationException", err.Error()}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		out, err := handle(s, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}
}

// ServeHTTP answers one Glue request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	response, err := s.answer(r)
	if err != nil {
		refusal, status := asAPIError(err), http.StatusBadRequest
		if refusal.Code == internalError {
			status = http.StatusInternalServerError
		}
		w.Header().Set("X-Amzn-Errortype", refusal.Code)
		w.WriteHeader(status)
		response, _ = json.Marshal(refusal) // two strings always encode
	}
	_, _ = w.Write(response) // the client has gone
}

func (s *Server) answer(r *http.Request) ([]byte, error) {
	name := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), TargetPrefix)
	run, ok := operations[name]
	if !ok {
		return nil, &apiError{"UnknownOperationException", fmt.Sprintf("The sandbox does not implement the Glue operation %q.", name)}
	}
	request, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, fmt.Errorf("reading the request: %w", err)
	}
	return run(s, request)
}

const internalError = "InternalServiceException"

type apiError struct {
	Code    string `json:"__type"`
	Message string
}

func (e *apiError) Error() string { return e.Code + ": " + e.Message }

func asAPIError(err error) *apiError {
	if refusal, ok := errors.AsType[*apiError](err); ok {
		return refusal
	}
	return &apiError{internalError, err.Error()}
}

// notFound has one code for a database, a table and a partition.
func notFound(what string) error { return &apiError{"EntityNotFoundException", what + " not found."} }

func alreadyExists(what string) error {
	return &apiError{"AlreadyExistsException", what + " already exists."}
}

func invalidInput(format string, args ...any) error {
	return &apiError{"InvalidInputException", fmt.Sprintf(format, args...)}
}

// done is the response of an operation that returns nothing.
type done struct{}

// now is a time as the protocol carries it.
func now() int64 { return time.Now().Unix() }
