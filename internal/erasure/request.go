// Package erasure is what an erasure decides in every engine: how its values are read, which slices it searches and rewrites,
// what stands in its way, when it is complete, and the words of its plan.
//
// Its values name the people who asked to be forgotten. Whatever is said of them here is a count.
package erasure

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/pasted"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// ArgMatch is the argument that most faults of an erasure are shown on.
const ArgMatch report.Argument = "match"

// Request asks for the removal of the rows in which every column of Match has one of its values.
type Request struct {
	// Table is the table as the engine's records spell it.
	Table string
	// ID tells it from other erasures of the table, also from those with the same match. Identify gives it.
	ID    string
	Match map[sqlname.Identifier][]string
	// ExactValues takes each value as given, even if it is blank or has quotes around it.
	ExactValues bool
	// AcceptsSimilar lets it be complete although rows are left that only a collation takes for matches.
	AcceptsSimilar bool
	Retrieval      archive.Retrieval
	Reference      trail.Reference
}

// Name is that of its record.
func (r Request) Name() string { return r.Table + "/" + r.ID }

// Columns lists those of the match, in order.
func (r Request) Columns() []sqlname.Identifier { return slices.Sorted(maps.Keys(r.Match)) }

func (r Request) matchDigest(recordName string) string {
	return archive.Digest(recordName, fmt.Sprintf("%q %t", r.Match, r.ExactValues))
}

// NewID gives an ID that says nothing of the values.
func NewID() string { return strings.ToLower(rand.Text()) }

// Identify gives the ID for a request that has none: that of an unfinished erasure with the same match, or else a random one.
// A complete record never stands for a new request, since rows may have arrived after it.
func (r Request) Identify(records []Record) string {
	for _, record := range records {
		id, isOfTable := strings.CutPrefix(record.Name, r.Table+"/")
		if isOfTable && record.MatchDigest == r.matchDigest(record.Name) && !record.IsComplete() {
			return id
		}
	}
	return NewID()
}

// Values reads a column's list as people save one: it removes a byte order mark and line endings, and leaves out the blank values.
// It refuses a text that could be meant in two ways, since either guess might erase the wrong rows.
func (r Request) Values(column sqlname.Identifier, isText bool) ([]string, error) {
	if r.ExactValues {
		return r.Match[column], nil
	}
	var clean []string
	for _, value := range r.Match[column] {
		value, err := cleanValue(value, isText)
		if err != nil {
			return nil, fmt.Errorf("a value of column %s %w", column, err)
		}
		if value != "" {
			clean = append(clean, value)
		}
	}
	if len(clean) == 0 {
		return nil, fmt.Errorf("every value of column %s is blank: list at least one. To erase the rows with an empty text, add exact_values = true", column)
	}
	return clean, nil
}

func cleanValue(value string, isText bool) (string, error) {
	const ifMeant = "If the stored text is like that, add exact_values = true"
	line := strings.TrimRight(pasted.TrimLine(value), " ")
	bare := pasted.Unwrap(line)
	switch {
	case strings.ContainsAny(bare, "\r\n"):
		return "", errors.New(`has several lines: make each a value, as split("\n", file("values.txt")) does. ` + ifMeant)
	case bare == "" || bare == line || !isText:
		return bare, nil
	case bare == strings.TrimSpace(line):
		return "", errors.New("has blanks around it: remove them, as trimspace does. " + ifMeant)
	}
	return "", errors.New("has quotes or invisible characters around it: remove them, or read a CSV file with csvdecode. " + ifMeant)
}
