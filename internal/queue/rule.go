// Package queue is what an erasure queue decides in every engine: which requests it takes on, which slices it searches and rewrites,
// when a request is complete, and the words of its plan.
//
// A subject is a value of the request table, and names someone who asked to be forgotten. No subject leaves the database,
// so this package knows only their batches and their numbers. Three invariants set the order of its writes:
//
//   - A batch gains no subject once it is admitted, and its number is never used again. So what a mark says of a slice stays true.
//   - The subjects whose rows a slice keeps are recorded before its mark is.
//   - A request is called complete only by a pass that has looked at every table, and has then deleted the old files.
package queue

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Rule is a queue's settings, as they are stored.
type Rule struct {
	Requests      sqlname.Relation   `json:"requests"`
	SubjectColumn sqlname.Identifier `json:"subject_column"`
	// Tables are in order of name.
	Tables         []Listed          `json:"tables"`
	MaxSubjects    int64             `json:"max_subjects"`
	CompleteWithin period.Age        `json:"complete_within"`
	RetrieveEvery  period.Age        `json:"retrieve_every"`
	Retrieval      archive.Retrieval `json:"retrieval"`
	Suspended      bool              `json:"suspended,omitempty"`
	Reference      trail.Reference   `json:"reference,omitempty"`
}

// Listed is a table that subjects leave, and the column that has them.
type Listed struct {
	Table  sqlname.Relation   `json:"table"`
	Column sqlname.Identifier `json:"column"`
	// Previous are the column's names in a database's older files. It is nil if they are not known, and empty if there are none.
	Previous []sqlname.Identifier `json:"previous,omitzero"`
}

// The arguments that an InputError can blame.
const (
	ArgRequests      report.Argument = "requests"
	ArgSubjectColumn report.Argument = "subject_column"
	ArgTables        report.Argument = "tables"
)

const idSeparator = "/queue/"

// ID names the queue in its warehouse or database.
func (r Rule) ID() string { return r.Requests.String() + idSeparator + r.SubjectColumn.String() }

// ParseID gives a rule that has only its request table and its column.
func ParseID(id string, parseTable func(string) (sqlname.Relation, error), parseColumn func(string) (sqlname.Identifier, error)) (Rule, error) {
	table, column, found := strings.Cut(strings.TrimSpace(id), idSeparator)
	if !found {
		return Rule{}, fmt.Errorf("%q does not name an erasure queue: end the id with its request table, /queue/ and its subject column, as in privacy.requests/queue/user_id", id)
	}
	requests, errTable := parseTable(table)
	subject, errColumn := parseColumn(column)
	return Rule{Requests: requests, SubjectColumn: subject}, cmp.Or(errTable, errColumn)
}

// Names gives the listed tables.
func (r Rule) Names() []sqlname.Relation {
	return lists.Map(r.Tables, func(l Listed) sqlname.Relation { return l.Table })
}

// Lists reports whether subjects leave a table.
func (r Rule) Lists(table sqlname.Relation) bool { return slices.Contains(r.Names(), table) }

// OwnTables are those that a queue keeps beside the ledgers.
type OwnTables struct {
	// Progress has each admitted subject, its batch, and when it was received and completed.
	Progress sqlname.Relation
	// Kept has the subjects whose rows a slice keeps under a hold.
	Kept sqlname.Relation
	// Notes has the marks and the last batch, and no subject.
	Notes sqlname.Relation
}

// All lists the three.
func (o OwnTables) All() []sqlname.Relation { return []sqlname.Relation{o.Progress, o.Kept, o.Notes} }

// MySQLPrefix starts the name of each table that a queue keeps in MySQL.
const MySQLPrefix = "retention_queue_"

// Beside gives the tables' names in MySQL, where they share the database of the requests, and a name has at most 64 characters.
func (o OwnTables) Beside(requests sqlname.Relation) OwnTables {
	name := strings.TrimPrefix(string(o.Progress.Name), "queue_")
	digest := strings.LastIndex(name, "_")
	named := func(suffix string) sqlname.Relation {
		return sqlname.Relation{Schema: requests.Schema, Name: sqlname.Identifier(fmt.Sprintf("%s%.29s%s%s", MySQLPrefix, name[:digest], name[digest:], suffix))}
	}
	return OwnTables{Progress: named(""), Kept: named("_kept"), Notes: named("_notes")}
}

const ledgerSchema sqlname.Identifier = "retention"

var unsafeInName = regexp.MustCompile(`[^a-z0-9_]+`)

// OwnTables gives names that are readable, and unique by a digest of the id.
func (r Rule) OwnTables() OwnTables {
	readable := unsafeInName.ReplaceAllString(string(r.Requests.Name+"_"+r.SubjectColumn), "_")
	named := func(suffix string) sqlname.Relation {
		return sqlname.Relation{Schema: ledgerSchema, Name: sqlname.Identifier(fmt.Sprintf("queue_%.38s_%.12s%s", readable, archive.Digest(r.ID()), suffix))}
	}
	return OwnTables{Progress: named(""), Kept: named("_kept"), Notes: named("_notes")}
}

// CheckTables refuses a list that is wrong whatever the tables hold.
func (r Rule) CheckTables() error {
	for i, name := range r.Names() {
		switch {
		case name == r.Requests:
			return fmt.Errorf("%s has the requests, and erasing one would withdraw it before it is complete: take it out, and delete a request yourself once it is complete", name)
		case name.Schema == ledgerSchema:
			return fmt.Errorf("schema %s holds the ledgers: choose tables outside it", ledgerSchema)
		case slices.Index(r.Names(), name) < i:
			return fmt.Errorf("%s is listed twice, in two spellings: keep one", name)
		}
	}
	return nil
}

// checkFamilies refuses to erase the rows by which those of an unlisted table tell their time.
func (r Rule) checkFamilies(links family.Links) error {
	for _, parent := range r.Names() {
		if unlisted := lists.Reject(links.Children(parent), r.Lists); len(unlisted) > 0 {
			return report.InputErrorf(ArgTables, "the rows of %s take their time from %s, and would be left with no parent: list them too, each by its own subject column",
				report.Brief(unlisted), parent)
		}
	}
	return nil
}

// Sentence says what the queue does, for people who have not read the configuration.
func (r Rule) Sentence() string {
	if r.Suspended {
		return fmt.Sprintf("Each %s in %s would be erased from %s, but that queue is suspended.", r.SubjectColumn, r.Requests, report.Brief(r.Names()))
	}
	return fmt.Sprintf("Each %s in %s is erased from %s, within %s.", r.SubjectColumn, r.Requests, report.Brief(r.Names()), r.CompleteWithin)
}

// childrenFirst puts each table after those that refer to it, except within a cycle.
func childrenFirst(tables []Listed, referrers map[sqlname.Relation][]sqlname.Relation) []Listed {
	var ordered []Listed
	isVisited := map[sqlname.Relation]bool{}
	var visit func(Listed)
	visit = func(parent Listed) {
		if isVisited[parent.Table] {
			return
		}
		isVisited[parent.Table] = true
		for _, child := range tables {
			if slices.Contains(referrers[parent.Table], child.Table) {
				visit(child)
			}
		}
		ordered = append(ordered, parent)
	}
	for _, table := range tables {
		visit(table)
	}
	return ordered
}
