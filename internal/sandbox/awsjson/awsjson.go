// Package awsjson is the server side of the AWS JSON 1.1 protocol.
package awsjson

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Error is a fault as the service reports it.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"__type"`
	Message string `json:"Message"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Errorf returns a client fault.
func Errorf(code, format string, args ...any) error {
	return &Error{Status: http.StatusBadRequest, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Time is written as fractional epoch seconds.
type Time time.Time

func (t Time) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(time.Time(t).UnixMilli())/1000, 'f', 3, 64), nil
}

// OperationName returns the operation that a request names.
func OperationName(r *http.Request) string {
	_, name, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return name
}

// Operation serves one typed function.
func Operation[In, Out any](call func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			WriteError(w, Errorf("SerializationException", "%v", err))
			return
		}
		out, err := call(r.Context(), in)
		if err != nil {
			WriteError(w, err)
			return
		}
		write(w, http.StatusOK, out)
	}
}

func WriteError(w http.ResponseWriter, err error) {
	fault, ok := errors.AsType[*Error](err)
	if !ok {
		fault = &Error{Status: http.StatusInternalServerError, Code: "InternalServerException", Message: err.Error()}
	}
	w.Header().Set("X-Amzn-ErrorType", fault.Code)
	write(w, fault.Status, fault)
}

func write[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
}
