package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
)

// failures are the errors of the tables that a pass has had to leave. It goes on with the other tables.
type failures []error

func (f failures) Error() string { return errors.Join(f...).Error() }

// Unwrap gives only the gravest error, so that one table that merely waits does not make the others' errors pass for a wait.
func (f failures) Unwrap() error {
	return slices.MaxFunc(f, func(a, b error) int { return cmp.Compare(severityOf(a), severityOf(b)) })
}

type severity int

const (
	mustWait severity = iota
	gaveWay
	needsRepair
	unexpected
)

func severityOf(err error) severity {
	switch {
	case NeedsRepair(err):
		return needsRepair
	case errors.As(err, new(report.Incomplete)):
		return mustWait
	case errors.Is(err, ledger.ErrOvertaken):
		return gaveWay
	}
	return unexpected
}

// NeedsRepair reports whether an error says what the user must change in a table or in its settings.
func NeedsRepair(err error) bool {
	_, isProblem := errors.AsType[report.Problem](err)
	_, isInput := errors.AsType[*report.InputError](err)
	return isProblem || isInput
}

// endsPass reports whether an error on one table means that no other may be worked on.
func endsPass(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, ledger.ErrRedeclared))
}
