// Package report is what every engine tells its caller: pending work, previews, problems and bad input, and the words for lists and counts.
package report

import (
	"errors"
	"fmt"
	"strings"
)

// Report is what an inspection saw.
type Report struct {
	// Pending says what an apply would do, in sentences that hold no live counts and so can be kept in state.
	Pending []string
	// Problems is damage that an apply cannot mend, each with its remedy.
	Problems []string
	// Preview gives the live figures of the pending work.
	Preview []Notice
	// Warnings need no work, but someone should know.
	Warnings []Notice
}

// IsIdle reports whether there is neither work nor a problem.
func (r Report) IsIdle() bool { return len(r.Pending) == 0 && len(r.Problems) == 0 }

// AddPending adds a sentence to Pending.
func (r *Report) AddPending(format string, args ...any) {
	r.Pending = append(r.Pending, fmt.Sprintf(format, args...))
}

// WithProblem turns a Problem into a finding, so that a plan or a destroy can go on.
func (r Report) WithProblem(err error) (Report, error) {
	if problem, found := errors.AsType[Problem](err); found {
		r.Problems = append(r.Problems, string(problem))
		return r, nil
	}
	return r, err
}

// Problem is an error that only a person can clear. Its text ends with the remedy.
type Problem string

func (p Problem) Error() string { return string(p) }

// Problemf formats a Problem.
func Problemf(format string, args ...any) Problem { return Problem(fmt.Sprintf(format, args...)) }

// AsProblem joins problems into one error, or gives nil for none.
func AsProblem(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return Problem(strings.Join(problems, "\n\n"))
}

// Argument is the path of a resource's argument, with dots between its steps.
type Argument string

// Spelling writes an argument as the user types it, such as db_user in Terraform and --db-user on the command line.
type Spelling func(Argument) string

// InputError means that an argument does not fit the live system.
type InputError struct {
	Argument Argument
	Err      error
}

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// InputErrorf formats an InputError.
func InputErrorf(argument Argument, format string, args ...any) error {
	return &InputError{Argument: argument, Err: fmt.Errorf(format, args...)}
}

// IgnoreInputError is for a caller that leaves bad input to the resource that has it.
func IgnoreInputError(err error) error {
	if _, isInput := errors.AsType[*InputError](err); isInput {
		return nil
	}
	return err
}

// Incomplete is the outcome of an apply that did all it could. It says what is awaited.
type Incomplete string

func (i Incomplete) Error() string { return string(i) }

// IsSettled reports whether an apply did all it could: its outcome is nil or Incomplete.
func IsSettled(outcome error) bool {
	_, mustWait := errors.AsType[Incomplete](outcome)
	return outcome == nil || mustWait
}

// LeftoverError is a failure after which something may be in force that only a destroy removes.
type LeftoverError struct{ Err error }

func (e *LeftoverError) Error() string { return e.Err.Error() }
func (e *LeftoverError) Unwrap() error { return e.Err }
