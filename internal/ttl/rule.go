// Package ttl deletes the rows that are past their time to live, from a table and from its archive, and keeps no copy.
// It takes every decision and has the plan's words. An engine counts and removes what it is told to.
//
// Three invariants set the order of the writes:
//
//   - A copy of hot rows loses its matches before the table does, so that no copy is left with rows that seem to have vanished.
//   - A slice is recorded as searched only once it has no match. A lost record costs a search, and nothing else.
//   - No more rows go than the same pass has counted.
package ttl

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Rule says which rows of a table go, and when. It is what a TTL has in every engine.
type Rule struct {
	Table sqlname.Relation `json:"table"`
	// Name tells the rules of one table apart. One of them may have none.
	Name       string              `json:"name,omitempty"`
	TimeColumn sqlname.Identifier  `json:"time_column"`
	TimeFormat period.TimeFormat   `json:"time_format,omitempty"`
	Zone       string              `json:"time_zone"`
	KeepFor    period.Age          `json:"keep_for"`
	Where      condition.Condition `json:"where,omitzero"`
	Suspended  bool                `json:"suspended,omitempty"`
	// MaxPurgeRows refuses a pass that would delete more, from the table and its archive together. Zero is no limit.
	MaxPurgeRows int64             `json:"max_purge_rows,omitempty"`
	Retrieval    archive.Retrieval `json:"retrieval"`
	Reference    trail.Reference   `json:"reference,omitempty"`
}

// The arguments that an InputError can blame.
const (
	ArgTable      report.Argument = "table"
	ArgTimeColumn report.Argument = "time_column"
	ArgTimeFormat report.Argument = "time_format"
	ArgTimeZone   report.Argument = "time_zone"
	ArgWhere      report.Argument = "where"
)

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// ParseName reads a rule's name, in any letter case.
func ParseName(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !validName.MatchString(name) {
		return "", fmt.Errorf("%q cannot name a TTL: use up to 63 letters, digits, - and _, starting with a letter or digit", text)
	}
	return name, nil
}

// ID names the rule in its warehouse or database.
func (r Rule) ID() string {
	return strings.TrimSuffix(r.Table.String()+"/ttl/"+r.Name, "/")
}

var validID = regexp.MustCompile(`^(.+?)/ttl(?:/([^/"]+))?$`)

// ParseID gives a rule that has only its table and its name.
func ParseID(id string, parseTable func(string) (sqlname.Relation, error)) (Rule, error) {
	parts := validID.FindStringSubmatch(strings.TrimSpace(id))
	if parts == nil {
		return Rule{}, fmt.Errorf("%q does not name a TTL: end the id with schema.table/ttl or, if it has a name, with schema.table/ttl/name", id)
	}
	table, err := parseTable(parts[1])
	return Rule{Table: table, Name: strings.ToLower(parts[2])}, err
}

// Calendar cuts time into the rule's days.
func (r Rule) Calendar() (period.Calendar, error) {
	zone, err := period.ParseZone(r.Zone)
	return period.Calendar{Grain: period.Day, Zone: zone}, err
}

// Cutoff gives the first day whose rows stay at an instant.
func (r Rule) Cutoff(now time.Time) (period.Period, error) {
	calendar, err := r.Calendar()
	return calendar.Cutoff(now, r.KeepFor), err
}

// CheckDue refuses a planned cutoff that the real clock has not reached.
func (r Rule) CheckDue(before period.Period, now time.Time) error {
	due, err := r.Cutoff(now)
	if err != nil {
		return err
	}
	if due.Before(before) {
		return report.NotYetDue(before, due)
	}
	return nil
}

// CheckSameTime refuses a rule that tells the time otherwise than its table's archive, whose periods would then not say where the old rows are.
func (r Rule) CheckSameTime(column sqlname.Identifier, format period.TimeFormat, zone string) error {
	const refusal = "the archive of %s has %s = %q, and a TTL must tell the time as the archive does: set the same here"
	switch {
	case r.TimeColumn != column:
		return report.InputErrorf(ArgTimeColumn, refusal, r.Table, ArgTimeColumn, column)
	case r.TimeFormat != format:
		return report.InputErrorf(ArgTimeFormat, refusal, r.Table, ArgTimeFormat, format)
	case r.Zone != zone:
		return report.InputErrorf(ArgTimeZone, refusal, r.Table, ArgTimeZone, zone)
	}
	return nil
}

// CheckNotInFamily refuses a table whose rows have the time of another's, or give theirs to another's.
func (r Rule) CheckNotInFamily(links family.Links) error {
	if link := links[r.Table]; !link.IsZero() {
		return report.InputErrorf(ArgTable, "%s is archived by the time of %s, which a TTL cannot follow: use expire_after of retention_lifecycle_tiers", r.Table, link.Parent)
	}
	if children := links.Children(r.Table); len(children) > 0 {
		return report.InputErrorf(ArgTable, "the rows of %s take their time from %s, and a TTL would leave them with no parent: use expire_after of retention_lifecycle_tiers",
			report.Brief(children), r.Table)
	}
	return nil
}

// CheckMayNegate refuses a negated subquery on a table that may shrink. Rows would come to match that no plan has counted.
func CheckMayNegate(table sqlname.Relation, why archive.Shrinkage) error {
	if why == archive.KeepsItsRows {
		return nil
	}
	return report.InputErrorf(ArgWhere, "%s %s, and NOT IN would take each row that left for one that never was: use IN, or read a table that keeps its rows", table, why)
}

// Sentence says what the rule does, for people who have not read the configuration.
func (r Rule) Sentence() string {
	rows := "Rows"
	if !r.Where.IsZero() {
		rows = "Rows where " + r.Where.String()
	}
	if r.Suspended {
		return fmt.Sprintf("%s would be deleted after %s, but that TTL is suspended.", rows, r.KeepFor)
	}
	return fmt.Sprintf("%s are deleted after %s, and no copy is kept.", rows, r.KeepFor)
}

func (r Rule) checkSize(rows int64) error {
	limits := archive.PurgeLimits{MaxPurgeRows: r.MaxPurgeRows}
	return limits.CheckPurgeSize(rows, "start with a longer keep_for and shorten it in steps")
}
