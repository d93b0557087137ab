package archive

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
)

// Findings is what an inspection saw.
type Findings struct {
	// Pending says what an apply would do, in sentences that hold no live counts and so can be kept in state.
	Pending []string
	// Problems is damage that an apply cannot mend, each with its remedy.
	Problems []string
	// Preview gives the live figures of the pending work.
	Preview []Notice
	// Warnings need no work, but someone should know.
	Warnings []Notice
}

// Notice is a headline and its explanation.
type Notice struct{ Summary, Detail string }

func (f *Findings) pend(format string, args ...any) {
	f.Pending = append(f.Pending, fmt.Sprintf(format, args...))
}

// noting turns a Problem into a finding, so that a plan or a destroy can go on.
func (f Findings) noting(err error) (Findings, error) {
	var problem Problem
	if errors.As(err, &problem) {
		f.Problems = append(f.Problems, string(problem))
		return f, nil
	}
	return f, err
}

// Problem is an error that only a person can clear. Its text ends with the remedy.
type Problem string

func (p Problem) Error() string { return string(p) }

func problemf(format string, args ...any) Problem { return Problem(fmt.Sprintf(format, args...)) }

func asProblem(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return Problem(strings.Join(problems, "\n\n"))
}

// Argument is the path of a resource's argument, with dots between its steps.
type Argument string

// The arguments that an InputError can blame.
const (
	ArgName            Argument = "name"
	ArgGlueDatabase    Argument = "glue_database"
	ArgLocation        Argument = "location"
	ArgSource          Argument = "source"
	ArgSourceTable     Argument = "source.table"
	ArgTimeColumn      Argument = "source.time_column"
	ArgTimeFormat      Argument = "source.time_format"
	ArgGrain           Argument = "source.grain"
	ArgTimeZone        Argument = "source.time_zone"
	ArgPartitionPrefix Argument = "source.partition_prefix"
	ArgExternalTable   Argument = "external_table"
	ArgExtraTables     Argument = "extra_tables"
	ArgReach           Argument = "reach"
	ArgPeriod          Argument = "period"
	ArgValues          Argument = "values"
	ArgTier            Argument = "tier"
	ArgLegalHold       Argument = "legal_hold"
	ArgFrom            Argument = "from"
	ArgInto            Argument = "into"
	ArgMatch           Argument = "match"
)

// InputError means that an argument does not fit the live system.
type InputError struct {
	Argument Argument
	Err      error
}

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

func blame(argument Argument, format string, args ...any) error {
	return &InputError{Argument: argument, Err: fmt.Errorf(format, args...)}
}

// namedInBrief is how many items a sentence names before it counts the rest.
const namedInBrief = 5

func brief[T any](items []T) string {
	var names []string
	for _, item := range items[:min(len(items), namedInBrief)] {
		names = append(names, fmt.Sprint(item))
	}
	if rest := len(items) - len(names); rest > 0 {
		names = append(names, humanize.Comma(int64(rest))+" more")
	}
	return english.WordSeries(names, "and")
}

// span names periods, which must be in order, with neighbours as a range.
func span(periods []period.Period) string {
	var ranges []string
	for first, last := 0, 0; last < len(periods); last++ {
		if last+1 < len(periods) && (periods[last+1] == periods[last] || periods[last+1] == periods[last].Next()) {
			continue
		}
		name := periods[first].String()
		if periods[last] != periods[first] {
			name += " to " + periods[last].String()
		}
		ranges, first = append(ranges, name), last+1
	}
	return brief(ranges)
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func periodsOf(of []ledger.Slice) []period.Period {
	return mapped(of, func(s ledger.Slice) period.Period { return s.Period })
}

func allIn(state ledger.State, of []ledger.Slice) []ledger.Slice {
	return mapped(of, func(s ledger.Slice) ledger.Slice { return s.In(state) })
}

func spanOf(of []ledger.Slice) string {
	return span(slices.SortedFunc(slices.Values(periodsOf(of)), period.Period.Compare))
}
